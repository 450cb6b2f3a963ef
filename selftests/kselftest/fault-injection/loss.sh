#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two hosts write into one MR of a third, over a network that loses up to 10% of frames or packets.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/stress.sh"

# The least number of retransmissions that each writer must have made.
REPAIRS=$((SOFTIB_TORTURE ? 200 : 5))

# The cable retransmits lost Ethernet frames, so to test RC's retries this drops packets above it.
lose_packets() {
	local n

	for n in "${HOSTS[@]}"; do
		on_host "$n" softib fault set "sibib$n" loss "$1%" seed "$SEED$n"
	done
}

has_repaired() {
	has_ended soak || (($(hw_count "$1" "$2") >= $3))
}

# writes_arrive DEVICE_PREFIX COUNTER HOW PERCENT
writes_arrive() {
	local n goals=()

	"$3" "$4"
	for n in 1 2; do
		goals[n]=$(($(hw_count "$1$n" "$2") + REPAIRS))
	done
	start_soak writes 8 "${1}1:${1}3" "${1}2:${1}3"
	for n in 1 2; do
		wait_until "$((4 * RUN_SECONDS))" has_repaired "$1$n" "$2" "${goals[n]}" ||
			fail "$2 of $1$n did not rise by $REPAIRS"
	done
	stop_soak
}

had_no_lockup() {
	! dmesg | tail -n +"$LOG_START" | grep -E 'soft lockup|rcu.*stall' || fail "a CPU was held up"
}

begin_hosts_script 3
LOG_START=$(dmesg | wc -l)
LOSSES=(1 10)
! is_torture || LOSSES=({1..10})
for loss in "${LOSSES[@]}"; do
	check "RoCE, with $loss% of frames lost" writes_arrive sibroce rc_retransmits lose_frames "$loss"
	check "InfiniBand, with $loss% of frames lost" writes_arrive sibib cable_resends lose_frames "$loss"
done
prepare "frames are lost no more" lose_frames 0
for loss in "${LOSSES[@]}"; do
	check "InfiniBand, with $loss% of packets lost" writes_arrive sibib rc_retransmits lose_packets "$loss"
done
check "no CPU locked up" had_no_lockup
end_script
