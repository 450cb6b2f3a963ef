#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Hosts on a segment with a switch that the user adds, and segments that hold two subnets.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/hosts.sh"

SPLIT_LOG="another subnet on this segment has the same fabric number"

pair_in_use_moves() {
	local lids

	new_segment 3
	add_hcas 1 2
	await_pair 1 2
	lids=$(lids_of 1 2)
	start_flow 1 2
	at 1 softib switch add sw0 netdev eth0
	await_switch 1 sw0 1 2
	finish_flow 2
	expect_lids "$lids" 1 2
	expect_none link_downed 1 2
}

three_hosts_talk() {
	add_hcas 3
	await_switch 1 sw0 1 2 3
	expect_number "the new HCA's LID" "$(lid sib3)" -eq "$(cable_of 3 peer_port)"
	cross sib1 sib2
	cross sib2 sib3
	cross sib3 sib1
	await_sound 1 2 3
}

host_returns_to_its_port() {
	local lid port

	lid=$(lid sib2)
	port=$(cable_of 2 peer_port)
	rdma link del sib2
	add_hcas 2
	await_hosts 2
	expect_lids "$lid" 2
	expect_number "the switch's port" "$(cable_of 2 peer_port)" -eq "$port"
}

opensm_manages_the_segment() {
	sweep sib2
	expect_number "hosts" "$(ibhosts -C sib3 | grep -c '^Ca')" -eq 3
	cross sib3 sib1
}

switch_loses_its_netdev() {
	ip -n sibh1 link del eth0
	wait_until "$PATIENCE" is_gone sib1
	await_shown 1 "cable show sw0" 'all(.state == "DOWN")'
	at 1 softib switch delete sw0
}

switch_is_full() {
	new_segment 4
	at 1 softib switch add sw0 ports 2 netdev eth0
	add_hcas 1 2
	await_switch 1 sw0 1 2
	add_hcas 3 4
	await_problem 3 switch_full
	await_problem 4 switch_full
	expect_polling 3
	expect_polling 4
	rdma link del sib4
	rdma link del sib2
	await_switch 1 sw0 1 3
	await_sound 3
}

# Hosts 1 and 2 each have a switch. Hosts 3 and 4 have only an HCA.
two_switches() {
	local host

	new_segment 4
	at 1 softib switch add sw0 netdev eth0
	at 2 softib switch add sw0 netdev eth0
	add_hcas 1 2 3 4
	await_hosts 1 2 3 4
	for host in 1 2 3 4; do
		await_problem "$host" split_fabric
	done
	await_log "$SPLIT_LOG"
}

one_switch_is_renumbered() {
	at 2 softib switch set sw0 fabric 7
	await_switch 1 sw0 1 2 3 4
	expect_distinct_lids 1 2 3 4
	await_sound 1 3 4
}

one_switch_is_deleted() {
	at 2 softib switch set sw0 fabric 0
	await_problem 1 split_fabric
	at 2 softib switch delete sw0
	await_switch 1 sw0 1 2 3 4
	expect_distinct_lids 1 2 3 4
	await_sound 1 2 3 4
}

switches_are_cabled() {
	at 2 softib switch add sw0 netdev eth0
	await_problem 1 split_fabric
	at 1 softib cable add sw0 netdev eth0 peer "$(query 2 "switch show sw0" '.[0].guid')"
	await_shown 1 "cable show sw0" 'any(.pinned_guid and .peer_guid == .pinned_guid)'
	sweep sib3
	expect_number "switches" "$(ibswitches -C sib3 | grep -c '^Switch')" -eq 2
	await_sound 1 2 3 4
}

pinned_pair_stays() {
	new_segment 4
	add_hcas 1 2
	at 1 softib port set sib1 peer "$(port_guid sib2)"
	await_pair 1 2
	sum_of link_downed 1 2 >"$WORK/downs"
	start_flow 1 2
	add_hcas 3
	await_log 'sib3/1: staying in Polling'
	await_problem 3 no_switch pinned
	expect_polling 3
	await_pair 1 2
	finish_flow 2
	expect_number "the pair's downs" "$(sum_of link_downed 1 2)" -eq "$(<"$WORK/downs")"
}

pinned_pair_is_beside_a_subnet() {
	local host

	add_hcas 4
	await_hosts 3 4
	for host in 1 2 3 4; do
		await_problem "$host" split_fabric
	done
	await_log "$SPLIT_LOG"
	await_pair 1 2
	expect_number "the pair's downs" "$(sum_of link_downed 1 2)" -eq "$(<"$WORK/downs")"
}

pair_is_renumbered() {
	at 1 softib port set sib1 fabric 7
	at 2 softib port set sib2 fabric 7
	await_pair 1 2
	await_sound 1 2 3 4
}

begin_fabric_script
prepare "a pair in use moves to a new switch, and keeps its LIDs and its traffic" pair_in_use_moves
prepare "a third host joins, and all three exchange data" three_hosts_talk
check "a host that returns gets its port and its LID again" host_returns_to_its_port
check "opensm manages the segment" opensm_manages_the_segment
check "the switch outlives its netdev" switch_loses_its_netdev
check "HCAs wait for a port of a full switch, and doctor says so" switch_is_full
check "two switches with one fabric number are reported on every host" two_switches
check "another fabric number for one of them mends that" one_switch_is_renumbered
check "so does deleting one" one_switch_is_deleted
check "so does a cable between them" switches_are_cabled
check "a third HCA does not disturb a pinned pair, and doctor says why it waits" pinned_pair_stays
check "a pinned pair beside another subnet is reported on every host" pinned_pair_is_beside_a_subnet
check "another fabric number for the pair mends that" pair_is_renumbered
end_script
