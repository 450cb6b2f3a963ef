#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checks what make and dkms.conf say of an unsuitable kernel, and what `make deps` installs. The
# headers and apt are mocks, so nothing is compiled or installed. Prints KTAP.
# shellcheck disable=SC2317 # check calls the cases
set -uo pipefail

# shellcheck source-path=SCRIPTDIR/..
{
	source "${0%/*}/../lab/lib/common.sh"
	source "${0%/*}/../kselftest/lib/ktap.sh"
}

trap 'rm -r "$WORK"' EXIT
OPTIONS=(64BIT MODULES INFINIBAND INFINIBAND_USER_ACCESS NET_UDP_TUNNEL CRC32)
export MOCK=$WORK/mock

# headers RELEASE [ABSENT_OPTION...]: makes a tree whose Makefile only says that it ran, and sets KDIR.
headers() {
	local option

	KDIR=$WORK/modules/$1/build
	rm -rf "$KDIR"
	mkdir -p "$KDIR"/include/{config,generated}
	printf 'modules:\n\t@echo compiling\n' >"$KDIR/Makefile"
	echo "#define UTS_RELEASE \"$1\"" >"$KDIR/include/generated/utsrelease.h"
	echo symbol >"$KDIR/Module.symvers"
	for option in "${OPTIONS[@]}"; do
		[[ " ${*:2} " == *" $option "* ]] || echo "CONFIG_$option=m"
	done >"$KDIR/include/config/auto.conf"
}

run_make() {
	env -u MAKEFLAGS -u MAKELEVEL make -s -C "$CHECKOUT" BUILD="$WORK/build" KDIR="$KDIR" "$@" 2>&1
}

# make_says SENTENCE: beside make's own line, that is all of the output.
make_says() {
	local output

	! output=$(run_make) || fail "make succeeded: $output"
	[[ $(grep -v '^make: ' <<<"$output") == "$1" ]] || fail "make said: $output"
}

suitable_kernels_build() {
	local release

	for release in 6.1.0-9-amd64 6.1.0-rc1 6.10.3 6.6.87.2-microsoft-standard-WSL2 7.0.0 10.0.1+; do
		headers "$release"
		run_make check-kernel
	done
	expect_text "$(run_make module)" '^compiling$'
}

old_kernels_are_refused() {
	local release

	for release in 4.19.0 5.15.0-1051-azure 6.0.19; do
		headers "$release"
		make_says "softib needs Linux 6.1 or later, but this kernel is $release."
	done
}

kernel_of_32_bits_is_refused() {
	headers 6.1.0-9-armmp 64BIT
	make_says "softib needs a 64-bit kernel, but Linux 6.1.0-9-armmp is 32-bit."
}

missing_options_are_named() {
	local option lacks="softib needs a kernel with options that Linux 6.8.0 lacks:"

	for option in MODULES INFINIBAND INFINIBAND_USER_ACCESS CRC32; do
		headers 6.8.0 "$option"
		make_says "$lacks CONFIG_$option."
	done
	headers 6.8.0 MODULES NET_UDP_TUNNEL
	make_says "$lacks CONFIG_MODULES, CONFIG_NET_UDP_TUNNEL (which CONFIG_VXLAN selects)."
}

unbuilt_trees_are_refused() {
	headers 6.8.0
	rm "$KDIR/Module.symvers"
	make_says "softib needs the headers of a built kernel, but $KDIR has no Module.symvers."
	rm -r "${KDIR:?}/include"
	make_says "softib needs the headers of a built kernel, but $KDIR is not configured."
}

# The next three functions have the names, variables and scopes with which DKMS sources a dkms.conf.
# shellcheck disable=SC2034,SC1091,SC2154
safe_source() (
	set +u
	source "$WORK/source/dkms.conf"
	[[ $kernelver =~ ${BUILD_EXCLUSIVE_KERNEL:-.} ]] && echo -n builds || echo -n excluded
	echo ", autoinstall=$AUTOINSTALL"
)

# shellcheck disable=SC2034
read_conf_or_die() {
	local kernelver=$1 kernel_source_dir=$install_tree/$1/build

	safe_source
}

autoinstall() {
	read_conf_or_die "$1"
}

# dkms_reads ACTION KERNEL_OF_THE_ACTION KERNEL_THAT_IS_READ_FOR OUTPUT
# shellcheck disable=SC2034
dkms_reads() {
	local action=$1 kernelver=$2 install_tree=$WORK/modules ksourcedir_fromcli='' output
	local reader=read_conf_or_die

	[[ $action != autoinstall ]] || reader=autoinstall
	output=$("$reader" "$3" 2>&1)
	[[ $output == "$4" ]] || fail "dkms $1 for $2 got: $output"
}

dkms_skips_only_unsuitable_kernels() {
	local old=$'softib needs Linux 6.1 or later, but this kernel is 5.10.0.\nexcluded, autoinstall='

	mkdir "$WORK/source"
	cp "$CHECKOUT/debian/softib-dkms.dkms" "$WORK/source/dkms.conf"
	ln -s "$CHECKOUT/drivers" "$WORK/source"
	headers 5.10.0
	headers 6.12.0
	dkms_reads build 6.12.0 6.12.0 "builds, autoinstall=yes"
	dkms_reads build 5.10.0 5.10.0 "$old"
	dkms_reads add 5.10.0 5.10.0 "builds, autoinstall=yes"
	dkms_reads autoinstall 5.10.0 6.12.0 "$old"
	dkms_reads autoinstall 6.12.0 5.10.0 "builds, autoinstall=yes"
	dkms_reads autoinstall 6.13.0 6.13.0 "builds, autoinstall=yes"
}

mock() {
	printf '#!/bin/bash\n%s\n' "$2" >"$MOCK/bin/$1"
	chmod +x "$MOCK/bin/$1"
}

# machine RELEASE [PACKAGE_IN_THE_ARCHIVE...]: has no headers, no packages and no package lists.
# shellcheck disable=SC2016 # for the mocks' shell
machine() {
	KVER=$1 KDIR=$MOCK/headers
	rm -rf "$MOCK"
	mkdir -p "$MOCK/bin"
	printf '%s\n' "${@:2}" >"$MOCK/archive"
	touch "$MOCK"/{installed,lists}
	ln -s -t "$MOCK/bin" /usr/bin/{cat,cp,env,grep,make,nproc,realpath,uname}
	mock sudo '"$@"'
	mock modinfo '[[ -e $MOCK/ib_uverbs ]]'
	mock dpkg-query 'grep -qFx -- "${!#}" "$MOCK/installed" && echo installed'
	mock apt-cache 'grep -F -- "$2" "$MOCK/lists"'
	mock apt-get '[[ ${!#} != update ]] || exec cp "$MOCK"/{archive,lists}
		while [[ $1 != install ]]; do shift; done
		for word in "${@:2}"; do
			[[ $word != linux-* ]] || grep -qFx -- "$word" "$MOCK/lists" || exit 100
			[[ $word == -* ]] || echo "$word" >>"$MOCK/installed"
		done'
}

make_deps() {
	PATH=$MOCK/bin run_make deps KVER="$KVER"
}

# expect_installed PACKAGE...: the user-space packages, and of the kernel's exactly these.
expect_installed() {
	expect_text "$(<"$MOCK/installed")" '^cmake$' '^libibverbs-dev$' '^kmod$'
	[[ $(grep -E '^(linux|gcc)-' "$MOCK/installed" | xargs) == "$*" ]] || fail "$(<"$MOCK/installed")"
}

deps_installs_headers() {
	local output

	machine 6.1.0-9-amd64 linux-headers-6.1.0-9-amd64
	output=$(make_deps)
	expect_installed linux-headers-6.1.0-9-amd64
	[[ $output != *softib-lab* ]]
}

deps_explains_missing_headers() {
	local output

	machine 6.8.0-1 linux-headers-6.8.0-10 linux-modules-extra-6.8.0-1
	output=$(make_deps)
	expect_installed
	expect_text "$output" 'apt has no linux-headers-6.8.0-1;' "container .* host" 'softib-lab .* no headers'
	machine 6.6.87.2-microsoft-standard-WSL2
	output=$(make_deps)
	expect_installed
	expect_text "$output" 'linux-msft-wsl-6\.6\.87\.2 ' 'KDIR=' 'softib-lab .* no headers'
}

deps_completes_a_cloud_kernel() {
	local release=6.8.0-1021-azure

	machine "$release" linux-{headers,modules-extra}-"$release" gcc-12
	headers "$release"
	echo 'CONFIG_CC_VERSION_TEXT=x86_64-linux-gnu-gcc-12 (Ubuntu 12.3.0-1) 12.3.0' \
		>>"$KDIR/include/config/auto.conf"
	echo linux-modules-"$release" >"$MOCK/installed"
	touch "$MOCK/ib_uverbs"
	make_deps
	expect_installed linux-modules-"$release" gcc-12
	rm "$MOCK/ib_uverbs"
	make_deps
	expect_installed linux-modules-"$release" gcc-12 linux-modules-extra-"$release"
}

deps_fails_with_apt() {
	machine 6.1.0-9-amd64
	mock apt-get 'exit 100'
	expect_refusal 'could not install .*cmake' make_deps
}

deps_lists_packages_without_apt() {
	machine 6.15.4-200.fc42.x86_64
	rm "$MOCK"/bin/{apt-*,dpkg-query}
	expect_refusal 'there is no apt-get' make_deps
	expect_text "$(make_deps)" '^  cmake$' '^  libibverbs-dev$' '^  linux-headers-6\.15\.4'
}

echo "KTAP version 1"
check "make builds for suitable kernels" suitable_kernels_build
check "make refuses a kernel that is too old" old_kernels_are_refused
check "make refuses a 32-bit kernel" kernel_of_32_bits_is_refused
check "make names the options that a kernel lacks" missing_options_are_named
check "make refuses a kernel tree that was not built" unbuilt_trees_are_refused
check "dkms.conf excludes only unsuitable kernels, and says why" dkms_skips_only_unsuitable_kernels
check "make deps installs the kernel's headers" deps_installs_headers
check "where apt has no headers, it installs the rest and says what to do" deps_explains_missing_headers
check "it adds the compiler and the RDMA core of a cloud kernel" deps_completes_a_cloud_kernel
check "it fails if apt does" deps_fails_with_apt
check "without apt, it lists what is needed" deps_lists_packages_without_apt
end_script
