#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Hosts on a segment that elect a switch, and that form one fabric again when they lose their switch.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/hosts.sh"

RESTART_SECONDS=8

# by_guid HOST...: prints them, the lowest port GUID first.
by_guid() {
	local host

	for host; do
		echo "$(port_guid "sib$host") $host"
	done | sort | cut -d ' ' -f 2 | xargs
}

await_no_switch() {
	local host

	for host; do
		await_shown "$host" "switch show" '. == []'
	done
}

# await_election HOST...: until they are all on one switch, which the lowest GUID's host has made.
await_election() {
	local hosts

	read -ra hosts <<<"$(by_guid "$@")"
	await_switch "${hosts[0]}" auto0 "$@"
	await_no_switch "${hosts[@]:1}"
	expect_distinct_lids "$@"
}

# elect COUNT: the hosts hear each other all at once. Sets HOSTS to them, the elected one first, and
# LIDS and DOWNS to their LIDs and the sum of their link_downed.
elect() {
	new_segment "$1"
	ip -n sibnet link set bridge down
	mapfile -t HOSTS < <(seq "$1")
	add_hcas "${HOSTS[@]}"
	read -ra HOSTS <<<"$(by_guid "${HOSTS[@]}")"
	ip -n sibnet link set bridge up
	await_election "${HOSTS[@]}"
	LIDS=$(lids_of "${HOSTS[@]}")
	DOWNS=$(sum_of link_downed "${HOSTS[@]}")
}

four_hosts_elect() {
	elect 4
	await_shown "${HOSTS[0]}" "switch show" 'map([.name, .ports, .elected]) == [["auto0", 64, true]]'
	talk "${HOSTS[@]}"
	await_sound "${HOSTS[@]}"
	sweep "sib${HOSTS[3]}"
	expect_number "hosts" "$(ibhosts -C sib1 | grep -c '^Ca')" -eq 4
	expect_lids "$LIDS" "${HOSTS[@]}"
}

# Two of them pair before the switch is elected.
no_link_drops() {
	elect 3
	expect_number link_downed "$DOWNS" -eq 0
}

# newcomer_joins RANK [late]: the newcomer has the lowest GUID if RANK is 0, and the highest if it
# is 2. A late one hears nothing at first, as behind a bridge port that STP still blocks.
newcomer_joins() {
	local hosts newcomer lids

	new_segment 3
	ip -n sibnet link set bridge down
	add_hcas 1 2 3
	read -ra hosts <<<"$(by_guid 1 2 3)"
	newcomer=${hosts[$1]}
	unset "hosts[$1]"
	hosts=("${hosts[@]}")
	rdma link del "sib$newcomer"
	ip -n sibnet link set bridge up
	await_pair "${hosts[@]}"
	await_no_switch 1 2 3
	lids=$(lids_of "${hosts[@]}")
	start_flow "${hosts[@]}"
	if [[ ${2:-} ]]; then
		ip -n sibnet link set "to$newcomer" nomaster
		add_hcas "$newcomer"
		sleep 0.5
		ip -n sibnet link set "to$newcomer" master bridge
	else
		add_hcas "$newcomer"
	fi
	await_election 1 2 3
	finish_flow "${hosts[1]}"
	expect_lids "$lids" "${hosts[@]}"
	expect_none link_downed 1 2 3
	talk "$newcomer" "${hosts[@]}"
}

name_is_taken() {
	local host hosts

	new_segment 3
	for host in 1 2 3; do
		at "$host" softib switch add auto0 ports 2
	done
	add_hcas 1 2 3
	read -ra hosts <<<"$(by_guid 1 2 3)"
	await_switch "${hosts[0]}" auto1 1 2 3
}

added_switch_wins() {
	elect 3
	start_flow "${HOSTS[0]}" "${HOSTS[1]}"
	at "${HOSTS[2]}" softib switch add sw0 netdev eth0
	await_switch "${HOSTS[2]}" sw0 1 2 3
	finish_flow "${HOSTS[1]}"
	await_no_switch "${HOSTS[0]}"
	await_shown "${HOSTS[2]}" "switch show" 'map(.elected // false) == [false]'
	expect_lids "$LIDS" "${HOSTS[@]}"
	expect_number link_downed "$(sum_of link_downed 1 2 3)" -eq "$DOWNS"
	await_sound 1 2 3
	! is_logged "another subnet" || fail "$(new_log)"$'\n'"the log reports a split"
}

hosts_return_in_another_order() {
	local host

	elect 4
	for host in "${HOSTS[@]:1}"; do
		rdma link del "sib$host"
	done
	for host in "${HOSTS[3]}" "${HOSTS[2]}" "${HOSTS[1]}"; do
		add_hcas "$host"
		await_hosts "$host"
	done
	expect_lids "$LIDS" "${HOSTS[@]}"
}

switch_outlives_its_hca() {
	local downs

	elect 3
	downs=$(sum_of link_downed "${HOSTS[@]:1}")
	start_flow "${HOSTS[@]:1}"
	rdma link del "sib${HOSTS[0]}"
	sleep 1
	await_switch "${HOSTS[0]}" auto0 "${HOSTS[@]:1}"
	finish_flow "${HOSTS[2]}"
	expect_number link_downed "$(sum_of link_downed "${HOSTS[@]:1}")" -eq "$downs"
	add_hcas "${HOSTS[0]}"
	await_election 1 2 3
	expect_lids "$LIDS" "${HOSTS[@]}"
}

switch_is_deleted() {
	elect 3
	at "${HOSTS[0]}" softib switch delete auto0
	await_election 1 2 3
	expect_lids "$LIDS" "${HOSTS[@]}"
	talk "${HOSTS[@]}"
	ip -n "sibh${HOSTS[0]}" link del eth0
	await_no_switch "${HOSTS[0]}"
}

elected_hosts_leave() {
	elect 4
	ip netns del "sibh${HOSTS[0]}"
	await_election "${HOSTS[@]:1}"
	expect_lids "${LIDS#* }" "${HOSTS[@]:1}"
	talk "${HOSTS[@]:1}"

	ip netns del "sibh${HOSTS[1]}"
	await_pair "${HOSTS[@]:2}"
	await_no_switch "${HOSTS[@]:2}"
	expect_lids "${LIDS#* * }" "${HOSTS[@]:2}"
	talk "${HOSTS[@]:2}"
	await_sound "${HOSTS[@]:2}"
}

elected_host_falls_silent() {
	elect 4
	ip -n sibnet link set "to${HOSTS[0]}" nomaster
	PATIENCE=$((PATIENCE + 10)) await_election "${HOSTS[@]:1}"
	expect_lids "${LIDS#* }" "${HOSTS[@]:1}"
	talk "${HOSTS[@]:1}"

	ip -n sibnet link set "to${HOSTS[0]}" master bridge
	await_election 1 2 3 4
	expect_lids "$LIDS" "${HOSTS[@]}"
	talk "${HOSTS[@]}"
	await_sound 1 2 3 4
}

add_switch_host() {
	at 1 softib switch add sw0 netdev eth0
	add_hcas 1
}

# The hosts join in an order that neither their numbers nor a second start would give.
four_hosts_on_a_switch() {
	local host

	new_segment 4
	at 1 softib switch add sw0 netdev eth0
	for host in 3 1 4 2; do
		add_hcas "$host"
		await_switch 1 sw0 "$host"
	done
}

# remove_switch_host SECONDS
remove_switch_host() {
	rdma link del sib1
	at 1 softib switch delete sw0
	sleep "$1"
}

# await_whole_fabric LIDS
await_whole_fabric() {
	await_switch 1 sw0 1 2 3 4
	expect_lids "$1" 1 2 3 4
	talk 1 2 3 4
	await_no_switch 2 3 4
	await_sound 1 2 3 4
}

switch_host_restarts() {
	local lids

	four_hosts_on_a_switch
	lids=$(lids_of 1 2 3 4)
	remove_switch_host 0
	await_election 2 3 4
	expect_lids "${lids#* }" 2 3 4
	add_switch_host
	await_whole_fabric "$lids"
}

# A server that waits for its client has a QP.
switch_host_restarts_among_qps() {
	local host lids

	four_hosts_on_a_switch
	for host in 2 3 4; do
		start "holder$host" a ibv_rc_pingpong -d "sib$host" -p $((PERFTEST_PORT + host))
		wait_until "$PATIENCE" is_listening $((PERFTEST_PORT + host))
	done
	lids=$(lids_of 1 2 3 4)
	remove_switch_host "$RESTART_SECONDS"
	expect_lids "${lids#* }" 2 3 4
	add_switch_host
	await_whole_fabric "$lids"
}

add_ipoib() {
	ip link set dev "$(ls "/sys/class/infiniband/sib$1/device/net")" netns "sibh$1" name ipoib
	ip -n "sibh$1" address add "192.168.77.$1/24" dev ipoib
	ip -n "sibh$1" link set ipoib up
}

all_ping() {
	local pair

	for pair in 1:2 1:3 1:4 2:3 2:4 3:4; do
		wait_until "$PATIENCE" at "${pair%:*}" ping -qc 1 -W 0.5 "192.168.77.${pair#*:}" ||
			fail "host ${pair%:*} does not reach host ${pair#*:} over IPoIB"
	done
}

start_opensm_on_host_1() {
	start_manager opensm sib1
	await_line opensm "SUBNET UP"
}

# opensm forgets the LIDs that it gave, as it does when /var/cache is not kept.
manager_host_restarts() {
	local host lids

	[[ ! -d /sys/module/ib_ipoib ]] || skip "IPoIB is in use"
	four_hosts_on_a_switch
	start_opensm_on_host_1
	# IPoIB leaves its groups while opensm still answers.
	trap 'rmmod ib_ipoib; kill_jobs' EXIT
	modprobe ib_ipoib
	for host in 1 2 3 4; do
		add_ipoib "$host"
	done
	all_ping
	lids=$(lids_of 1 2 3 4)

	ip -n sibh1 link set ipoib down
	kill_job opensm
	rm -f "$WORK"/guid2*
	remove_switch_host "$RESTART_SECONDS"
	for host in 2 3 4; do
		expect_text "$(attribute "sib$host" state)" INIT
	done
	await_problem 2 no_manager
	add_switch_host
	await_shown 1 "cable show sw0" 'map(select(.peer_guid)) | length == 4'
	start_opensm_on_host_1
	add_ipoib 1
	await_whole_fabric "$lids"
	all_ping
}

begin_fabric_script
check "four hosts elect the lowest GUID, and form one subnet" four_hosts_elect
check "no link goes down when three hosts hear each other at once" no_link_drops
check "a pair in use survives a newcomer that is elected" newcomer_joins 0
check "a switch that the user adds replaces an elected one, under traffic" added_switch_wins
check "hosts that return in another order get their LIDs" hosts_return_in_another_order
check "when the elected host leaves, three elect again and two pair, with their LIDs" elected_hosts_leave
check "four hosts with QPs return with their LIDs after $RESTART_SECONDS s without their switch" \
	switch_host_restarts_among_qps
check "also with opensm on the switch's host, and IPoIB up" manager_host_restarts
is_long || end_script
check "also with no QP, as soon as they have elected another switch" switch_host_restarts
check "a pair in use survives a newcomer that is not elected" newcomer_joins 2
check "and a newcomer that hears nothing at first" newcomer_joins 0 late
check "an elected switch takes a free name" name_is_taken
check "an elected switch outlives its host's HCA" switch_outlives_its_hca
check "a deleted one is elected again, and goes with its netdev" switch_is_deleted
check "a host that falls silent is replaced, and joins when it is heard again" elected_host_falls_silent
end_script
