# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest roots, built on first use.

# shellcheck source-path=SCRIPTDIR
{
	source "${BASH_SOURCE[0]%/*}/../../../userspace/lab/lib/cache.sh"
	source "${BASH_SOURCE[0]%/*}/../../../userspace/lab/lib/debian.sh"
}

build_root() {
	need_packages mmdebstrap uidmap xz-utils
	need_package_lists
	slow_step "building the $DEBIAN guest root, once (about 2 minutes)" "$2" \
		"$LAB_DIR/make-root" "$1" "$DEBIAN"
}

# prepare_root [DEBIAN_SUITE]: sets DEBIAN, ROOT, and ROOT_BUILD, the directory under BUILD
# for what that root's compiler makes.
prepare_root() {
	[[ $(uname -m) == x86_64 ]] || die "the lab needs an x86-64 host"
	DEBIAN=${1:-bookworm}
	ROOT_BUILD=lab
	[[ $DEBIAN == bookworm ]] || ROOT_BUILD+=/$DEBIAN
	ROOT=$CACHE/root-$({
		echo "$DEBIAN"
		cat "$LAB_DIR"/{make-root,root.packages} "$LAB_DIR/$DEBIAN"*.packages
	} | recipe_hash)
	cached "$ROOT" build_root
}

in_root() {
	local namespaces=(--mount)

	((EUID == 0)) || namespaces+=(--map-root-user)
	mkdir -p "$BUILD"
	env CHECKOUT="$CHECKOUT" BUILD="$BUILD" CACHE="$CACHE" \
		unshare "${namespaces[@]}" "$LAB_DIR/enter-root" "$ROOT" "$@"
}

# make_in_root MAKE_ARGUMENT...: builds for RELEASE. Paths and flags are the same for every
# checkout, and for the linters, so that they all share one cache. Stock headers are named by
# their path within the root: under any other, a recent Kbuild writes the module into them.
make_in_root() {
	in_root env HOME=/tmp PATH=/usr/lib/ccache:/usr/sbin:/usr/bin "${CCACHE_SETTINGS[@]}" \
		make -C /source -j"$JOBS" --no-print-directory BUILD="/build/$ROOT_BUILD" W=1 \
		ARCH="$KERNEL_ARCH" KVER="$RELEASE" KDIR="${MODULES#"$ROOT"}/build" "$@"
}

# root_package PACKAGE FIELD
root_package() {
	dpkg-query --admindir="$ROOT/var/lib/dpkg" -W -f "\${$2}" "$1"
}
