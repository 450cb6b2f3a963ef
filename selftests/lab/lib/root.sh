# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest root and the kernels, built on first use.

build_root() {
	need_packages mmdebstrap uidmap xz-utils
	[[ $(apt-get indextargets) ]] || update_package_lists
	slow_step "building the guest root, once (about 2 minutes)" "$2" "$LAB_DIR/make-root" "$1"
}

# Sets ROOT.
prepare_root() {
	[[ $(uname -m) == x86_64 ]] || die "the lab needs an x86-64 host"
	ROOT=$CACHE/root-$(cat "$LAB_DIR"/{make-root,root.packages} | recipe_hash)
	cached "$ROOT" build_root
}

in_root() {
	local namespaces=(--mount)

	((EUID == 0)) || namespaces+=(--map-root-user)
	mkdir -p "$BUILD"
	env CHECKOUT="$CHECKOUT" BUILD="$BUILD" CACHE="$CACHE" \
		unshare "${namespaces[@]}" "$LAB_DIR/enter-root" "$ROOT" "$@"
}

# root_package PACKAGE FIELD
root_package() {
	dpkg-query --admindir="$ROOT/var/lib/dpkg" -W -f "\${$2}" "$1"
}

build_debug_kernel() {
	slow_step "building the debug kernel, once (about 13 minutes on 2 cores)" "$2" \
		in_root "$LAB_DIR/make-debug-kernel" "$1" "$JOBS"
}

select_debug_kernel() {
	KERNEL_TREE=$CACHE/debug-$({
		cat "$LAB_DIR"/{make-debug-kernel,debug.config}
		root_package linux-source-6.12 Version
	} | recipe_hash)
	cached "$KERNEL_TREE" build_debug_kernel
	RELEASE=$(ls "$KERNEL_TREE/usr/lib/modules")
}

# select_stock_kernel META_PACKAGE
select_stock_kernel() {
	KERNEL_TREE=$ROOT
	RELEASE=$(root_package "$1" Depends | sed -E 's/^linux-image-([^ ,]+).*/\1/')
}

# prepare_kernel NAME: sets ROOT, RELEASE, KERNEL_TREE (which holds boot/ and
# usr/lib/modules/) and MODULES.
prepare_kernel() {
	local select

	case $1 in
	6.1) select=(select_stock_kernel linux-image-amd64) ;;
	6.12) select=(select_stock_kernel linux-image-6.12-amd64) ;;
	debug) select=(select_debug_kernel) ;;
	*) die "unknown kernel '$1': choose 6.1, 6.12 or debug" ;;
	esac
	prepare_root
	"${select[@]}"
	export MODULES=$KERNEL_TREE/usr/lib/modules/$RELEASE
}
