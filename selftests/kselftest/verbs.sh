#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# softib-verbs across the cable and inside one HCA, and the tests of the provider.
# Suites: 6.1 6.12 debug-smp veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/lib/sides.sh"

# One program runs over a hundred tests.
RUN_SECONDS=$((3 * RUN_SECONDS))

# These have cases or scripts of their own.
APART='Counts.*:Long.*:Managed.*:Astray.*'
# These need a guest of two CPUs.
! in_lab || APART+=':Order.*'

# For the debug kernel: those that make, share, replace and free the most kinds of object.
SOME=(
	Rc.SeededMixture 'Ud.Sizes*' 'Errors.Bad*Key' 'Events.Overrun*' 'States.ErrorFlushes*' 'Frames.*'
	'Uc.Undeliverable*' 'Xrc.TargetServes*' 'Atomics.Repeated*' 'Multicast.PassesBy*'
	'Migration.HappensWhen*' 'Windows.GiveEach*' 'Windows.SendInvalidates*' 'Regions.ReregistrationGives*'
	'Regions.AndRings*' 'Srq.Resizing*' 'Srq.Fault*' 'Cq.Resizing*' 'Cq.Moderation*' 'Extended.Another*'
	'Direct.*' 'Order.*' 'Leniency.Empty*' 'Leniency.EveryRead*'
)

# allow_huge_pages SIDE MORE
allow_huge_pages() {
	local limit=/proc/sys/vm/nr_overcommit_hugepages

	on_shell "$1" "echo \$((\$(cat $limit) + $2)) >$limit"
}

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

# The same library, under the name of a later release.
upgraded_libibverbs() {
	local output

	# shellcheck disable=SC2016 # the side's shell expands these
	! output=$(on_shell a 'directory=$(mktemp -d) && trap "rm -r $directory" EXIT &&
		library=$(ldd "$(command -v ibv_devinfo)" | grep -o "/[^ ]*libibverbs[^ ]*") &&
		cp "$library" "$directory/libibverbs.so.1.0.999.0" &&
		ln -s libibverbs.so.1.0.999.0 "$directory/libibverbs.so.1" &&
		LD_LIBRARY_PATH=$directory ibv_devinfo -d siba' 2>&1) || fail "siba opened: $output"
	expect_text "$output" "libibverbs is from rdma-core 999. Build and install"
}

# A QP takes two mappings, and the usual limit on those is below twice max_qp.
counts() {
	in_lab || skip "raises vm.max_map_count, and so needs the lab"
	on a sysctl -q vm.max_map_count=262144
	start counts a softib-verbs --device siba --gtest_filter='Counts.*'
	expect_gtest_success counts
}

begin_script
each_machine allow_huge_pages 4
trap 'each_machine allow_huge_pages -4; clean_up' EXIT
prepare "the pair comes up" bring_up_pair
if runs_in_full; then
	check "verbs across the cable" run_verbs "-$APART"
	check "extended verbs to the port's own LID" loopback "-$APART:Frames.*:Limits.*"
	check "the provider, and the example of its direct verbs" provider
	check "the provider refuses a libibverbs that it was not built for" upgraded_libibverbs
else
	check "some verbs across the cable" run_verbs "$(IFS=: && echo "${SOME[*]}")"
fi
if is_long; then
	check "the counts of objects are enforced" counts
	check "messages of 2 GiB" run_verbs 'Long.*'
fi
end_script
