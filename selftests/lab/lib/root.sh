# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest roots and the kernels, built on first use.

build_root() {
	need_packages mmdebstrap uidmap xz-utils
	[[ $(apt-get indextargets) ]] || update_package_lists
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
		KVER="$RELEASE" KDIR="${MODULES#"$ROOT"}/build" "$@"
}

# root_package PACKAGE FIELD
root_package() {
	dpkg-query --admindir="$ROOT/var/lib/dpkg" -W -f "\${$2}" "$1"
}

build_debug_kernel() {
	slow_step "building the debug kernel, once (about 16 minutes on 2 cores)" "$2" \
		in_root "$LAB_DIR/make-debug-kernel" "$1" "$JOBS"
}

print_debug_config() {
	cat "$LAB_DIR/debug.config"
}

print_kcsan_config() {
	sed '/LOCALVERSION/d; /^# Storage/,$d' "$LAB_DIR/debug.config"
	cat "$LAB_DIR/kcsan.config"
}

# The recipe reads the debug.config that lies beside it. The kernel itself is not instrumented,
# so every report is about a module that was built for it later.
build_kcsan_kernel() {
	cp "$LAB_DIR/make-debug-kernel" "$1"
	print_kcsan_config >"$1/debug.config"
	slow_step "building the KCSAN kernel, once (about 8 minutes on 2 cores)" "$2" \
		in_root env KCSAN_SANITIZE=n "$1/make-debug-kernel" "$1" "$JOBS"
}

# select_own_kernel debug|kcsan
select_own_kernel() {
	KERNEL_TREE=$CACHE/$1-$({
		cat "$LAB_DIR/make-debug-kernel"
		"print_$1_config"
		root_package linux-source-6.12 Version
	} | recipe_hash)
	cached "$KERNEL_TREE" "build_$1_kernel"
	RELEASE=$(ls "$KERNEL_TREE/usr/lib/modules")
}

# select_stock_kernel head|tail: the older or the newer of the root's two.
select_stock_kernel() {
	KERNEL_TREE=$ROOT
	RELEASE=$(find "$ROOT/usr/lib/modules" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V | "$1" -n 1)
}

# prepare_kernel NAME: sets ROOT, RELEASE, KERNEL_TREE (which holds boot/ and
# usr/lib/modules/) and MODULES.
prepare_kernel() {
	local debian select

	case $1 in
	6.1) debian=bookworm select=(select_stock_kernel head) ;;
	6.12) debian=bookworm select=(select_stock_kernel tail) ;;
	debug | kcsan) debian=bookworm select=(select_own_kernel "$1") ;;
	trixie) debian=trixie select=(select_stock_kernel head) ;;
	7.3) debian=trixie select=(select_stock_kernel tail) ;;
	*) die "unknown kernel '$1': choose 6.1, 6.12, debug, kcsan, trixie or 7.3" ;;
	esac
	prepare_root "$debian"
	"${select[@]}"
	export MODULES=$KERNEL_TREE/usr/lib/modules/$RELEASE
}
