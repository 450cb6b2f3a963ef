#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# softib-verbs across the cable and inside one HCA, and the tests of the provider.
# Suites: native native-debug-smp native-veth arm64 i386 rt
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/verbs.sh"

# One program runs over a hundred tests.
RUN_SECONDS=$((3 * RUN_SECONDS))

# The interface has no bearing on the path, so this run also serves for ibv_wr_* and extended CQs.
loopback() {
	start loopback a softib-verbs --device siba --extended --gtest_filter="$1"
	expect_gtest_success loopback
	expect_number "loopback_packets" "$(counter a loopback_packets)" -gt 0
}

provider() {
	start provider a env SOFTIB_DEVICE=siba softib-provider-test
	expect_gtest_success provider
	[[ $(on a softibdv-verify siba | xargs) == "intact damaged" ]] || fail "the example of softibdv.h"
}

# A QP takes two mappings, and the usual limit on those is below twice max_qp.
counts() {
	in_lab || skip "raises vm.max_map_count, and so needs the lab"
	on a sysctl -q vm.max_map_count=262144
	start counts a softib-verbs --device siba --gtest_filter='Counts.*'
	expect_gtest_success counts
}

begin_verbs_script
prepare "the pair comes up" bring_up_pair
if runs_in_full; then
	check "verbs across the cable" run_verbs "-$APART"
	check "extended verbs to the port's own LID" loopback "-$APART:Frames.*:Limits.*"
	check "the provider, and the example of its direct verbs" provider
else
	check "some verbs across the cable" run_some_verbs
fi
if is_long; then
	check "the counts of objects are enforced" counts
	check "messages of 2 GiB" run_verbs 'Long.*'
fi
end_script
