#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One installation of the provider, with the libibverbs of several releases of rdma-core. Side b uses
# each release in turn, and side a always that of its own root.
# CONDA_RELEASES names releases to take from conda-forge, such as "57 61". The default is its newest.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
{
	source "$(dirname "$0")/../lib/ipoib.sh"
	rmdir "$WORK" # the next library makes another
	source "$(dirname "$0")/../lib/verbs.sh"
	source "$(dirname "$0")/../../lab/lib/root.sh"
}

# One program runs over a hundred tests.
RUN_SECONDS=$((3 * RUN_SECONDS))
# Where a native guest sees the host's files.
HOST=/.lab/host
LIBRARIES=/usr/lib/$(on b uname -m)-linux-gnu
# The command that runs another with the release under test.
WITH=()

# As auditwheel does, this changes the name of a copy of the library, and also its soname.
renamed_library() {
	local script='if True:
		import ctypes, sys
		libraries = [ctypes.CDLL(name) for name in sys.argv[1:]]
		for verbs in libraries:
			verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.c_void_p)
			verbs.ibv_open_device.restype = verbs.ibv_alloc_pd.restype = ctypes.c_void_p
			context = ctypes.c_void_p(verbs.ibv_open_device(ctypes.c_void_p(verbs.ibv_get_device_list(None)[0])))
			print(verbs.ibv_dealloc_pd(ctypes.c_void_p(verbs.ibv_alloc_pd(context))), verbs.ibv_close_device(context))'
	local copy=/run/libibverbs-0.so

	on_shell b "LC_ALL=C sed 's/libibverbs\.so\.1/${copy##*/}/' $LIBRARIES/libibverbs.so.1 >$copy"
	# The providers of rdma-core's own would load the library under its usual name.
	set -- unshare -m sh -ec 'mount -t tmpfs none /etc/libibverbs.d; RDMAV_DRIVERS=softib exec "$@"' sh \
		python3 -c "$script" "$copy"
	[[ $(on b "$@" | xargs) == "0 0" ]] || fail "the copy alone"
	[[ $(on b "$@" libibverbs.so.1 | xargs) == "0 0 0 0" ]] || fail "the copy beside the original"
	on b rm "$copy"
}

# loads RELEASE_PATTERN: softib's programs and rping get that release of libibverbs.
loads() {
	local program file

	for program in softib-verbs softib-provider-test softibdv-verify rping; do
		# shellcheck disable=SC2016 # for the shell on side b
		file=$(on b "${WITH[@]}" sh -c 'realpath $(ldd $(command -v $0) | grep -o "/[^ ]*libibverbs[^ ]*")' "$program")
		expect_text "$file" "^$1"
	done
	note "$file"
}

verbs() {
	local options=("--gtest_filter=-$APART:Frames.*")

	start responder b "${WITH[@]}" softib-verbs --device sibb --listen 10.0.0.2 "${options[@]}" "$@"
	start requester a softib-verbs --device siba --connect 10.0.0.2 "${options[@]}" "$@"
	expect_gtest_success responder
	expect_gtest_success requester
}

loopback() {
	start loopback b "${WITH[@]}" softib-verbs --device sibb --extended \
		--gtest_filter="-$APART:Frames.*:Limits.*:Multicast.*"
	expect_gtest_success loopback
}

provider() {
	start provider b "${WITH[@]}" env SOFTIB_DEVICE=sibb softib-provider-test
	expect_gtest_success provider
}

direct_verbs() {
	[[ $(on b "${WITH[@]}" softibdv-verify sibb | xargs) == "intact damaged" ]] || fail "the example of softibdv.h"
}

stock_program() {
	local options=(-a "${IPV4[a]}" -S 10000 -C 20 -V)

	serve "$CM_LISTENS" rping -s "${options[@]}"
	run_client "${WITH[@]}" rping -c -d "${options[@]}"
	expect_stock_success
	! grep 'data mismatch' "$WORK/client.log" || fail "rping found wrong bytes"
	expect_number "the number of messages" "$(grep -c '^recv completion' "$WORK/client.log")" -eq 40
}

# check_release NAME LIBRARY_PATTERN [SET_UP...]
check_release() {
	check "$1: libibverbs is in place" set_up_release "${@:2}"
	# shellcheck disable=SC2181 # as a condition, the case would run without `set -e`
	(($? == 0)) && [[ ! -e $WORK/skipped ]] || return
	check "$1: verbs across the cable" verbs
	check "$1: extended verbs to the port's own LID" loopback
	check "$1: the provider" provider
	check "$1: the example of the direct verbs" direct_verbs
	check "$1: its own rping -V" stock_program
}

set_up_release() {
	"${2:-true}" "${@:3}"
	loads "$1"
}

need_host_files() {
	on b test -d "$HOST" || skip "needs a native guest, which sees the host's files"
}

# The chroot gets the installed provider and test programs, and the one library of theirs that
# Debian 13 lacks.
make_chroot() {
	need_host_files
	prepare_root trixie
	on_shell b "mkdir -p /run/trixie && cd /run/trixie && mkdir upper work root
		mount -t overlay -o lowerdir=$HOST$ROOT,upperdir=upper,workdir=work overlay root
		for each in dev proc sys; do mount --rbind /\$each root/\$each; mount --make-rslave root/\$each; done
		cp -a --parents $LIBRARIES/libsoftibdv.so.1 $LIBRARIES/libibverbs/libsoftib-* $LIBRARIES/libfmt.so.* \
			/etc/libibverbs.d/softib.driver /usr/local/bin/softib* root"
}

# install_from_conda PACKAGE DIRECTORY
install_from_conda() {
	need_host_files
	hash micromamba 2>/dev/null || skip "needs micromamba"
	micromamba create -q -y -p "$2" --override-channels -c conda-forge "$1"
}

begin_ipoib_script
prepare "IPoIB comes up" bring_up_ipoib
check "a libibverbs under another name, as in a Python wheel" renamed_library
if is_long; then
	check_release "the guests' own release" "$LIBRARIES/"

	WITH=(env -u RDMAV_DRIVERS chroot /run/trixie/root)
	check_release "Debian 13 in a chroot" '.*\.56\.[0-9]+$' make_chroot
	on b sh -c 'umount -R /run/trixie/root; rm -rf /run/trixie' &>/dev/null

	for release in ${CONDA_RELEASES:-newest}; do
		prefix=$WORK/conda-$release
		package=rdma-core=$release
		# shellcheck disable=SC2016 # for the shell on side b
		WITH=(env "LD_LIBRARY_PATH=$HOST$prefix/lib" "RDMAV_DRIVERS=$LIBRARIES/libibverbs/libsoftib"
			sh -c 'PATH=$0:$PATH exec "$@"' "$HOST$prefix/bin")
		check_release "conda-forge's $release" "$HOST$prefix/" install_from_conda "${package%=newest}" "$prefix"
	done
fi
end_script
