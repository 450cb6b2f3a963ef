#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The verbs of kernel users, through the module in selftests/module.
# Suites: 6.1 6.12 native native-debug-smp arm64 arm64-64k rt cloud
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

RESULTS=/sys/kernel/debug/softib_test

# run_module PEER
run_module() {
	local results

	modinfo softib_test &>/dev/null || skip "needs 'make install-tests'"
	mountpoint -q "${RESULTS%/*}" || skip "needs debugfs"
	modprobe softib_test device=siba peer="$1"
	trap 'rmmod softib_test' EXIT
	results=$(<"$RESULTS")
	echo "  ${results//$'\n'/$'\n'  }" >"$WORK/subtests"
	expect_text "$results" '^1\.\.[1-9]'
	[[ $results != *"not ok"* ]] || fail "a case of the module failed"
}

within_one_port() {
	run_module siba
	expect_number loopback_packets "$(counter a loopback_packets)" -gt 0
}

across_a_cable() {
	run_module sibb
	expect_number rx_bytes "$(counter b rx_bytes)" -gt $((2 << 20))
}

begin_fabric_script
prepare "the pair comes up" bring_up_pair
check "a kernel user within one port" within_one_port
check "a kernel user across a cable" across_a_cable
check "softib unloads" unload_module a
end_script
