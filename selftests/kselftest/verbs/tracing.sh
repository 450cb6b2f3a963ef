#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module's tracepoints: the example of tracing.md, and the events of a cable.
# Suites: veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

TRACEFS=$WORK/tracefs

mount_tracefs() {
	grep -qw tracefs /proc/filesystems || skip "the kernel has no tracing"
	mkdir -p "$TRACEFS"
	mountpoint -q "$TRACEFS" || mount -t tracefs none "$TRACEFS"
	mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
}

# expect_events COUNT REGEX
expect_events() {
	expect_number "events like '$2'" "$(grep -cE "$2" "$WORK/events")" -eq "$1"
}

# Two QPs each send two messages of 64 bytes, and receive two.
example() {
	mount_tracefs
	run_example tracing >"$WORK/events"
	rdma link del ib0
	expect_events 2 'softib_qp_state: .* old=2 new=3$'
	expect_events 4 'softib_post_send: .* opcode=2 length=64$'
	expect_events 4 'softib_post_recv: .* length=64$'
	expect_events 4 'softib_completion: .* opcode=0 status=0 length=64$'
	expect_events 4 'softib_completion: .* opcode=128 status=0 length=64$'
	expect_events 4 'softib_packet: .* loop .* opcode=0x04 .* length=88$'
}

cable_events() {
	mount_tracefs
	echo 1 | tee "$TRACEFS"/events/softib/softib_{cable_*,drop,packet}/enable
	bring_up_pair
	softib fault set siba loss 20% below
	run_pingpong ibv_rc_pingpong 4096
	softib fault clear siba
	softib cable pull siba
	await_state a DOWN
	cat "$TRACEFS/trace" >"$WORK/events"
	echo 0 >"$TRACEFS/events/softib/enable"
	expect_text "$(<"$WORK/events")" 'softib_cable_state: .* link is up$'
	expect_events 1 'softib_cable_state: .* link is down: the cable was pulled$'
	expect_events "$(counter_sum cable_resends)" 'softib_cable_resend: .* seq=[0-9]+$'
	expect_number "resent frames" "$(counter_sum cable_resends)" -gt 0
	expect_events "$(counter a drop_fault)" 'softib_drop: .* reason=drop_fault$'
	expect_events "$(counter_sum tx_packets)" 'softib_packet: .* tx vl='
	expect_events "$(counter_sum rx_packets)" 'softib_packet: .* rx vl='
}

begin_fabric_script
trap 'umount -q "$TRACEFS"; kill_jobs; clean_up' EXIT
check "perf records the states, WQEs, packets and CQEs of a ping-pong" example
check "a cable's events agree with its counters" cable_events
end_script
