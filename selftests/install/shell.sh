#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `make shell`, as another project's CI would use it.
# shellcheck disable=SC2016,SC2317 # the guests' shells expand; check calls the cases

# shellcheck source-path=SCRIPTDIR/..
{
	source "${0%/*}/../lab/lib/common.sh"
	source "$CHECKOUT/selftests/kselftest/lib/ktap.sh"
}

PROJECT="$WORK/it's a, project"

# ends_with STATUS ARGUMENT...: runs the script in the project, and keeps its standard output.
ends_with() {
	local status=0

	env -C "$PROJECT" "$LAB_DIR/shell" --memory 1024 "${@:2}" >"$WORK/said" || status=$?
	expect_number "the status" "$status" -eq "$1"
}

one_guest() {
	ends_with 7 --guests 1 -- sh -c 'cat; echo "$1" >made; ibstat -l; sminfo; exit 7' - '$HOME "x"' <<<piped
	expect_text "$(<"$WORK/said")" '^piped$' '^ib0$' '^ib1$' SMINFO_MASTER
	[[ $(head -n 1 "$WORK/said") == piped && $(<"$PROJECT/made") == '$HOME "x"' ]]
}

two_guests_by_make() {
	make -C "$CHECKOUT" shell DIR="$PROJECT" RUN='echo "$(ssh b hostname) $(ibhosts | wc -l)" >made'
	[[ $(<"$PROJECT/made") == "b 2" ]]
}

three_guests() {
	ends_with 0 --guests 3 -- bash -ec 'ibswitches
		ssh b timeout 60 ibv_rc_pingpong -n 50 >/dev/null &
		until ssh b ss -Hltn sport = 18515 | grep -q .; do kill -0 $!; done
		ssh c timeout 60 ibv_rc_pingpong -n 50 b
		wait $!'
	expect_text "$(<"$WORK/said")" '^Switch.*sw0' '^50 iters'
}

interactive_shell() {
	local status=0

	need_packages bsdutils
	env -C "$PROJECT" SHELL=/bin/sh SCRIPT="$LAB_DIR/shell" script -qec '"$SCRIPT" --guests 1' /dev/null \
		<<<'tty >made; exit 3' || status=$?
	expect_number "the status" "$status" -eq 3
	[[ $(<"$PROJECT/made") == /dev/pts/* ]]
}

# uses_backend NAME RELEASE OPTION...
uses_backend() {
	ends_with 0 "${@:3}" --env GIVEN=1 -- sh -ec 'uname -r; ssh b "echo \$GIVEN \$PWD"; ping -c 1 b-ib
		sleep 1000 &' 2>"$WORK/told"
	expect_text "$(<"$WORK/told")" "the backend is $1$"
	expect_text "$(<"$WORK/said")" "$2" "^1 $PROJECT$"
}

lab_failures() {
	ends_with 125 --backend native --kernel 6.1 -- true
	ends_with 125 --guests 17 -- true
	ends_with 125 --share / -- true
	ends_with 125 --share missing -- true
	ends_with 125 --guests 1 -- sh -c 'echo "<0>BUG: made up by a test" >/dev/kmsg'
}

trap 'rm -rf "$WORK"' EXIT
mkdir "$PROJECT"
echo "KTAP version 1"
check "one guest: two HCAs, opensm, the directory, input, output and status" one_guest
check "two guests, by make" two_guests_by_make
check "three guests meet at a switch" three_guests
check "without a command, there is a shell on a terminal" interactive_shell
check "the native backend" uses_backend native '-native$' --backend native
check "a stock kernel gets QEMU" uses_backend '(kvm|emulation)' '^6\.1\.' --kernel 6.1
check "bad options and kernel faults end with 125" lab_failures
end_script
