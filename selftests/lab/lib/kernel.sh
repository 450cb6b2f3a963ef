# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guests' kernels: Debian's stock ones, and those that are built on first use.

# shellcheck source-path=SCRIPTDIR
source "${BASH_SOURCE[0]%/*}/root.sh"

# Only a recent User Mode Linux has several CPUs.
UML_SOURCE=linux-source-7.3
UML_SOURCE_SUITE=trixie-backports

declare -A KERNEL_FRAGMENTS=(
	[native]="base drivers native"
	[native-debug]="base drivers native checkers native-debug"
	[debug]="base drivers linux-6.12 qemu huge-pages checkers"
	[kcsan]="base qemu kcsan"
)
declare -A KERNEL_MINUTES=([native]=5 [native-debug]=9 [debug]=16 [kcsan]=8)

# apt checks the archive's signature, and works in a directory of its own, so the host's stays as it is.
download_native_source() {
	local apt=(apt-get -o Dir::State="$1/apt" -o Dir::Cache="$1/apt" -o Dir::Etc::SourceList="$1/apt/list"
		-o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root)
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	mkdir -p "$1/apt/lists/partial" &&
		echo "deb [signed-by=$keyring] $(debian_mirror Debian) $UML_SOURCE_SUITE main" >"$1/apt/list" &&
		"${apt[@]}" update --error-on=any &&
		env -C "$1/apt" "${apt[@]}" download "$UML_SOURCE" &&
		dpkg-deb --field "$1"/apt/*.deb Version >"$1/version" &&
		dpkg-deb --extract "$1"/apt/*.deb "$1/apt/unpacked" &&
		mv "$1/apt/unpacked/usr/src/$UML_SOURCE.tar.xz" "$1/source.tar.xz" &&
		rm -r "$1/apt"
}

fetch_native_source() {
	need_packages debian-archive-keyring
	need_package_lists
	slow_step "fetching $UML_SOURCE from Debian's $UML_SOURCE_SUITE, once" "$2" download_native_source "$1"
}

# The KCSAN kernel itself is not instrumented, so every report is about a module built for it later.
build_kernel() {
	local archive=$ROOT/usr/src/linux-source-6.12.tar.xz

	if [[ $KERNEL_ARCH == um ]]; then
		cached "$CACHE/$UML_SOURCE" fetch_native_source || return
		archive=$CACHE/$UML_SOURCE/source.tar.xz
		cp "$CACHE/$UML_SOURCE/version" "$1/source-version"
	fi
	slow_step "building the $name kernel, once (about ${KERNEL_MINUTES[$name]} minutes on 2 cores)" "$2" \
		in_root env KCSAN_SANITIZE=n KBUILD_BUILD_USER=softib KBUILD_BUILD_HOST=lab \
		"$LAB_DIR/kernel/make-kernel" "$1" "$JOBS" "$KERNEL_ARCH" "$archive" "${fragments[@]}"
}

# select_own_kernel NAME
select_own_kernel() {
	local name=$1 fragment fragments=() source

	for fragment in ${KERNEL_FRAGMENTS[$name]}; do
		fragments+=("$LAB_DIR/kernel/$fragment.config")
	done
	if [[ $KERNEL_ARCH == um ]]; then
		source=$UML_SOURCE$'\n'$(<"$LAB_DIR/kernel/edit-um-source")
	else
		source=$(root_package linux-source-6.12 Version)
	fi
	KERNEL_TREE=$CACHE/$name-$(cat "$LAB_DIR/kernel/make-kernel" "${fragments[@]}" - <<<"$source" | recipe_hash)
	cached "$KERNEL_TREE" build_kernel
	RELEASE=$(ls "$KERNEL_TREE/usr/lib/modules")
}

# select_stock_kernel head|tail: the older or the newer of the root's two.
select_stock_kernel() {
	KERNEL_TREE=$ROOT
	RELEASE=$(find "$ROOT/usr/lib/modules" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V | "$1" -n 1)
}

# prepare_kernel NAME: sets ROOT, KERNEL_ARCH, RELEASE, KERNEL_TREE (which holds boot/ and
# usr/lib/modules/) and MODULES.
prepare_kernel() {
	local debian=bookworm select

	KERNEL_ARCH=x86
	case $1 in
	native | native-debug) KERNEL_ARCH=um select=(select_own_kernel "$1") ;;
	debug | kcsan) select=(select_own_kernel "$1") ;;
	6.1) select=(select_stock_kernel head) ;;
	6.12) select=(select_stock_kernel tail) ;;
	trixie) debian=trixie select=(select_stock_kernel head) ;;
	7.3) debian=trixie select=(select_stock_kernel tail) ;;
	*) die "unknown kernel '$1': choose native, native-debug, 6.1, 6.12, debug, kcsan, trixie or 7.3" ;;
	esac
	prepare_root "$debian"
	"${select[@]}"
	export MODULES=$KERNEL_TREE/usr/lib/modules/$RELEASE
}
