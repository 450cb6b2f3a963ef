# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guests' kernels: Debian's stock ones, and those that are unpacked or built on first use.

# shellcheck source-path=SCRIPTDIR
{
	source "${BASH_SOURCE[0]%/*}/root.sh"
	source "${BASH_SOURCE[0]%/*}/kernel_packages.sh"
}

# The source of all kernels but those for x86 in QEMU. Only a recent User Mode Linux has several CPUs.
NEW_SOURCE=linux-source-7.3
NEW_SOURCE_SUITE=trixie-backports

declare -A KERNEL_FRAGMENTS=(
	[native]="base drivers native"
	[native-debug]="base drivers native checkers native-debug"
	[debug]="base drivers linux-6.12 qemu huge-pages checkers"
	[kcsan]="base qemu kcsan"
	[arm64-64k]="base arm64-64k"
)
declare -A KERNEL_MINUTES=([native]=5 [native-debug]=9 [debug]=16 [kcsan]=8 [arm64-64k]=5)

download_new_source() {
	use_own_apt "$1/apt" "$HOST_ARCH" "$(debian_mirror Debian) $NEW_SOURCE_SUITE" &&
		own_apt download "$NEW_SOURCE" &&
		dpkg-deb --field "$1"/apt/*.deb Version >"$1/version" &&
		dpkg-deb --extract "$1"/apt/*.deb "$1/apt/unpacked" &&
		mv "$1/apt/unpacked/usr/src/$NEW_SOURCE.tar.xz" "$1/source.tar.xz" &&
		rm -r "$1/apt"
}

fetch_new_source() {
	need_packages debian-archive-keyring
	need_package_lists
	slow_step "fetching $NEW_SOURCE from Debian's $NEW_SOURCE_SUITE, once" "$2" download_new_source "$1"
}

# The KCSAN kernel itself is not instrumented, so every report is about a module built for it later.
build_kernel() {
	local archive=$ROOT/usr/src/linux-source-6.12.tar.xz

	if [[ $KERNEL_ARCH != x86 ]]; then
		cached "$CACHE/$NEW_SOURCE" fetch_new_source || return
		archive=$CACHE/$NEW_SOURCE/source.tar.xz
		cp "$CACHE/$NEW_SOURCE/version" "$1/source-version"
	fi
	slow_step "building the $name kernel, once (about ${KERNEL_MINUTES[$name]} minutes on 2 cores)" "$2" \
		in_root env KCSAN_SANITIZE=n KBUILD_BUILD_USER=softib KBUILD_BUILD_HOST=lab \
		${CROSS_ROOT:+CROSS_COMPILE="${TRIPLETS[$KERNEL_MACHINE]}-"} \
		"$LAB_DIR/kernel/make-kernel" "$1" "$JOBS" "$KERNEL_ARCH" "$archive" "${fragments[@]}"
}

# select_own_kernel NAME
select_own_kernel() {
	local name=$1 fragment fragments=() source

	for fragment in ${KERNEL_FRAGMENTS[$name]}; do
		fragments+=("$LAB_DIR/kernel/$fragment.config")
	done
	case $KERNEL_ARCH in
	x86) source=$(root_package linux-source-6.12 Version) ;;
	um) source=$NEW_SOURCE$'\n'$(<"$LAB_DIR/kernel/edit-um-source") ;;
	*) source=$NEW_SOURCE ;;
	esac
	KERNEL_TREE=$CACHE/$name-$(cat "$LAB_DIR/kernel/make-kernel" "${fragments[@]}" - <<<"$source" | recipe_hash)
	cached "$KERNEL_TREE" build_kernel
	RELEASE=$(ls "$KERNEL_TREE/usr/lib/modules")
}

# select_stock_kernel head|tail: the older or the newer of the root's two.
select_stock_kernel() {
	KERNEL_TREE=$ROOT
	RELEASE=$(find "$ROOT/usr/lib/modules" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V | "$1" -n 1)
}

# prepare_kernel NAME: sets ROOT, RELEASE, KERNEL_TREE (which holds boot/ and usr/lib/modules/),
# MODULES, and the kernel's architecture: KERNEL_ARCH as Kbuild names it, KERNEL_MACHINE as Debian does.
prepare_kernel() {
	local debian=bookworm arch=$HOST_ARCH select

	case $1 in
	native | native-debug | debug | kcsan) select=(select_own_kernel "$1") ;;
	6.1) select=(select_stock_kernel head) ;;
	6.12) select=(select_stock_kernel tail) ;;
	trixie) debian=trixie select=(select_stock_kernel head) ;;
	7.3) debian=trixie select=(select_stock_kernel tail) ;;
	rt | cloud) select=(select_packaged_kernel "6.12-$1-$arch") ;;
	arm64) arch=arm64 select=(select_packaged_kernel 6.12-arm64) ;;
	arm64-64k) arch=arm64 select=(select_own_kernel "$1") ;;
	i386) arch=i386 select=(select_packaged_kernel 6.12-amd64) ;;
	*) die "unknown kernel '$1': see 'lab help'" ;;
	esac
	[[ $HOST_ARCH == amd64 || ! $1 =~ native|debug|kcsan|i386 ]] || die "the kernel $1 needs an x86-64 host"
	KERNEL_MACHINE=${arch/i386/amd64}
	KERNEL_ARCH=${KERNEL_MACHINE/amd64/x86}
	[[ $1 != native* ]] || KERNEL_ARCH=um
	prepare_root "$debian" "$arch"
	"${select[@]}"
	export MODULES=$KERNEL_TREE/usr/lib/modules/$RELEASE
}
