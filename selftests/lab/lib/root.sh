# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest roots, built on first use.

# shellcheck source-path=SCRIPTDIR
{
	source "${BASH_SOURCE[0]%/*}/../../../userspace/lab/lib/cache.sh"
	source "${BASH_SOURCE[0]%/*}/../../../userspace/lab/lib/debian.sh"
}

# Architectures go by Debian's names. This gives their GNU names.
declare -A TRIPLETS=([amd64]=x86_64-linux-gnu [arm64]=aarch64-linux-gnu [i386]=i686-linux-gnu)

case $(uname -m) in
x86_64) HOST_ARCH=amd64 ;;
aarch64) HOST_ARCH=arm64 ;;
*) die "the lab needs an x86-64 or arm64 host" ;;
esac
# The architectures of the guests' programs and of their kernel.
GUEST_ARCH=$HOST_ARCH
KERNEL_MACHINE=$HOST_ARCH
# The root that builds for the guests, if that is not their own.
CROSS_ROOT=

# root_path KIND: where the cache keeps that kind of root, of those that make-root knows.
root_path() {
	echo "$CACHE/root-$({
		echo "$DEBIAN $1 $GUEST_ARCH"
		cat "$LAB_DIR"/{make-root,{root,applications,tools,libraries}.packages} "$LAB_DIR/$DEBIAN"*.packages
	} | recipe_hash)"
}

build_root() {
	need_packages mmdebstrap uidmap xz-utils
	need_package_lists
	slow_step "building the $kind $DEBIAN root for $GUEST_ARCH, once (about 2 minutes)" "$2" \
		"$LAB_DIR/make-root" "$1" "$DEBIAN" "$kind" "$GUEST_ARCH"
}

# need_root KIND
need_root() {
	local kind=$1

	cached "$(root_path "$kind")" build_root
}

# prepare_root [DEBIAN_SUITE [ARCH]]: sets DEBIAN, GUEST_ARCH, ROOT, CROSS_ROOT, and ROOT_BUILD, the
# directory under BUILD for what is built for that root. A build for another architecture does not
# need ROOT, so that is made only when a guest boots.
prepare_root() {
	DEBIAN=${1:-bookworm}
	GUEST_ARCH=${2:-$HOST_ARCH}
	ROOT_BUILD=lab
	[[ $DEBIAN == bookworm ]] || ROOT_BUILD+=/$DEBIAN
	if [[ $GUEST_ARCH == "$HOST_ARCH" ]]; then
		ROOT=$(root_path whole) CROSS_ROOT=
		need_root whole
	else
		ROOT=$(root_path unpacked) CROSS_ROOT=$(root_path cross)
		ROOT_BUILD+=/$GUEST_ARCH
		need_root cross
	fi
}

in_root() {
	local namespaces=(--mount)

	((EUID == 0)) || namespaces+=(--map-root-user)
	mkdir -p "$BUILD"
	env CHECKOUT="$CHECKOUT" BUILD="$BUILD" CACHE="$CACHE" \
		unshare "${namespaces[@]}" "$LAB_DIR/enter-root" "${CROSS_ROOT:-$ROOT}" "$@"
}

# make_in_root MAKE_ARGUMENT...: builds for RELEASE. Paths and flags are the same for every
# checkout, and for the linters, so that they all share one cache. Stock headers are named by
# their path within the root: under any other, a recent Kbuild writes the module into them. CXX is
# set because ccache has no link there for CMake's default, c++.
make_in_root() {
	local compilers=(CXX=g++)

	[[ ! $CROSS_ROOT ]] || compilers=(CXX="${TRIPLETS[$GUEST_ARCH]}-g++" CROSS_COMPILE="${TRIPLETS[$KERNEL_MACHINE]}-")
	in_root env HOME=/tmp PATH=/usr/lib/ccache:/usr/sbin:/usr/bin "${CCACHE_SETTINGS[@]}" "${compilers[@]}" \
		make -C /source -j"$JOBS" --no-print-directory BUILD="/build/$ROOT_BUILD" W=1 \
		ARCH="$KERNEL_ARCH" KVER="$RELEASE" KDIR="${MODULES#"$ROOT"}/build" "$@"
}

# root_package PACKAGE FIELD
root_package() {
	dpkg-query --admindir="$ROOT/var/lib/dpkg" -W -f "\${$2}" "$1"
}
