#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# softib-verbs across the cable and inside one HCA, and the tests of the provider.
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/lib/sides.sh"

loopback() {
	start loopback a softib-verbs --device siba --gtest_filter="$1"
	expect_gtest_success loopback
	expect_number "loopback_packets" "$(counter a loopback_packets)" -gt 0
}

provider() {
	start provider a env SOFTIB_DEVICE=siba softib-provider-test
	expect_gtest_success provider
}

# A QP takes two mappings, and the usual limit on those is below twice max_qp.
counts() {
	in_lab || skip "raises vm.max_map_count, and so needs the lab"
	on a sysctl -q vm.max_map_count=262144
	start counts a softib-verbs --device siba --gtest_filter='Counts.*'
	expect_gtest_success counts
}

begin_script
prepare "the pair comes up" bring_up_pair
if runs_in_full; then
	check "verbs across the cable" run_verbs '-Counts.*:Long.*'
	check "verbs to the port's own LID" loopback '-Counts.*:Long.*:Frames.*:Limits.*'
	check "the provider" provider
else
	check "some verbs across the cable" run_verbs \
		'Rc.SeededMixture:Ud.Sizes*:Errors.Bad*Key:Events.Overrun*:States.ErrorFlushes*:Frames.*'
fi
if [[ $SOFTIB_LONG == 1 ]]; then
	check "the counts of objects are enforced" counts
	check "messages of 2 GiB" run_verbs 'Long.*'
fi
end_script
