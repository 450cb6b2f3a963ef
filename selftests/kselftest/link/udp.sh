#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Cables over UDP between two configured ends: across a router, through NAT, and between clones.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/hosts.sh"

expect_no_socket() {
	[[ ! $(at 1 ss -Huan) ]] || fail "$1"
}

# across_the_router ADDRESS_OF_1 ADDRESS_OF_2 OPTION...
across_the_router() {
	at 1 softib hca add sib1
	at 2 softib hca add sib2
	expect_no_socket "a socket is open before any UDP cable"
	at 1 softib cable add sib1 udp "$2" "${@:3}"
	at 2 softib cable add sib2 udp "$1" "${@:3}"
	await_hosts 1 2
	cross sib1 sib2
}

remove_cables() {
	at 1 softib cable delete sib1
	at 2 softib cable delete sib2
	expect_no_socket "the socket outlives its cable"
}

ipv4() {
	local before

	new_routed_network 2
	across_the_router 10.1.0.2 10.2.0.2
	before=$(sum_of drop_frame_stranger 1)
	in_network bash -c 'echo hello >/dev/udp/10.1.0.2/21321'
	wait_until "$PATIENCE" has_passed 1 drop_frame_stranger "$before"
	remove_cables
}

# The cable's limit is above the path's MTU.
ipv6() {
	new_routed_network 2
	add_ipv6 1 2
	across_the_router fd01::2 fd02::2 mtu 4000
	remove_cables
}

namespace_takes_its_nodes() {
	new_routed_network 2
	add_udp_pair 10.1.0.2 10.2.0.2
	at 1 rdma link add sib3 type softib netdev lo
	ip netns del sibh1
	wait_until "$PATIENCE" is_gone sib1
	wait_until "$PATIENCE" is_gone sib3
}

failed_cable_takes_its_hca() {
	new_routed_network 1
	at 1 softib hca add sib1 udp 10.2.0.2 port 4002 local-port 4001 mtu 1300 fabric 7
	await_cable 1 '[.udp_port, .local_udp_port, .mtu, .fabric_number] == [4002, 4001, 1300, 7]'
	await_problem 1 no_peer "10.2.0.2.*4002"
	expect_refusal "another cable" at 1 softib hca add sib2 udp 10.2.0.2 port 4002 local-port 4001
	await_shown 1 "hca show" 'map(.name) == ["sib1"]'
	is_gone sib2
}

third_host_is_ignored() {
	new_routed_network 3
	add_udp_pair 10.1.0.2 10.2.0.2
	start_flow 1 2
	at 3 softib hca add sib3 udp 10.1.0.2
	await_more 1 drop_frame_stranger 3
	finish_flow 2
	expect_polling 3
	expect_none link_downed 1 2
}

second_address() {
	new_routed_network 2
	ip -n sibh1 address add 10.1.0.3/24 dev eth0
	add_udp_pair 10.1.0.3 10.2.0.2
	talk 1 2
	await_sound 1 2
}

address_changes() {
	new_routed_network 2
	add_udp_pair 10.1.0.2 10.2.0.2
	start_flow 1 2
	replace_address 2 10.2.0.9
	finish_flow 2
	expect_none link_downed 1 2
}

# through_nat FIRST_HOST [FLAG]: host 1 is public, and knows host 2 by the router's address.
through_nat() {
	local peers=([1]=10.1.0.1 [2]=10.1.0.2) second=$((3 - $1))

	new_routed_network 2
	masquerade "${@:2}"
	at "$1" softib hca add "sib$1" udp "${peers[$1]}"
	await_more "$1" tx_frames 1
	at "$second" softib hca add "sib$second" udp "${peers[second]}"
	await_hosts 1 2
	talk 1 2
	await_sound 1 2
}

nat_forgets() {
	through_nat 2 random
	start_flow 1 2
	in_network conntrack --flush
	await_more 2 rx_packets 200
	in_network conntrack --flush
	finish_flow 2
	expect_none link_downed 1 2
}

# The hosts share a host name, so HCAs of one name get one default GUID. Only one of them can be an
# RDMA device, because they also share a kernel.
add_clone() {
	local device=(on off)

	at "$1" softib hca add ib0 device "${device[$1 - 1]}"
	at "$1" softib cable add ib0 udp "10.$((3 - $1)).0.2"
}

# Waits for the link, and prints the two GUIDs.
clone_guids() {
	await_shown 1 "cable show" '.[0].state == "ACTIVE"'
	await_shown 2 "cable show" '.[0].state == "ACTIVE"'
	echo "$(query 1 "port show" '.[0].guid') $(query 2 "port show" '.[0].guid')"
}

clones_get_stable_guids() {
	local guids host

	new_routed_network 2
	add_clone 1
	add_clone 2
	guids=$(clone_guids)
	expect_number "host 1's GUID" "${guids% *}" != "${guids#* }"
	expect_number "the GUID in sysfs" "$(port_guid ib0)" = "${guids% *}"
	expect_number link_downed "$(attribute ib0 hw_counters/link_downed)" -eq 0
	await_sound 1 2

	at 1 softib hca delete ib0
	at 2 softib hca delete ib0
	add_clone 2
	add_clone 1
	expect_number "the GUIDs after both have restarted" "$(clone_guids)" = "$guids"
	for host in 1 2; do
		at "$host" softib hca delete ib0
		add_clone "$host"
		expect_number "the GUIDs after host $host has restarted" "$(clone_guids)" = "$guids"
	done
}

# add_renamed_clone HOST: sibN, with the default GUID of an HCA named ib0.
add_renamed_clone() {
	at "$1" softib hca add ib0
	rdma dev set ib0 name "sib$1"
}

clones_talk() {
	new_routed_network 2
	add_renamed_clone 1
	add_renamed_clone 2
	expect_number "the default GUID" "$(port_guid sib1)" = "$(port_guid sib2)"
	at 1 softib cable add sib1 udp 10.2.0.2
	at 2 softib cable add sib2 udp 10.1.0.2
	await_hosts 1 2
	await_pair 1 2
	talk 1 2
}

other_guids_stay() {
	local guids

	new_routed_network 2
	at 1 softib hca add sib1
	at 2 softib hca add sib2
	guids="$(port_guid sib1) $(port_guid sib2)"
	at 1 softib cable add sib1 udp 10.2.0.2
	at 2 softib cable add sib2 udp 10.1.0.2
	await_hosts 1 2
	expect_number "the GUIDs" "$(port_guid sib1) $(port_guid sib2)" = "$guids"
}

given_guids_collide() {
	local guid=0x0002c90300000100 host

	new_routed_network 2
	for host in 1 2; do
		at "$host" softib hca add "sib$host" guid "$guid" udp "10.$((3 - host)).0.2"
	done
	for host in 1 2; do
		await_problem "$host" duplicate_guid
		expect_number "host $host's GUID" "$(port_guid "sib$host")" = "$guid"
	done
	at 2 softib hca set sib2 guid 0x0002c90300000200
	await_pair 1 2
	await_sound 1 2
}

switch_sees_one_guid_twice() {
	local host

	new_routed_network 3
	at 1 softib switch add sw0
	for host in 2 3; do
		at 1 softib cable add sw0 udp "10.$host.0.2"
		at "$host" softib hca add "sib$host" guid 0x0002c90300000100 udp 10.1.0.2
	done
	await_hosts 2 3
	await_problem 1 duplicate_guid 0x0002c90300000100
}

begin_fabric_script
check "data crosses a router over IPv4, and other datagrams are dropped" ipv4
check "data crosses it over IPv6" ipv6
check "a deleted namespace takes its nodes along" namespace_takes_its_nodes
check "hca add makes the cable too, or nothing" failed_cable_takes_its_hca
check "a third host's cable does not disturb a pair" third_host_is_ignored
check "a cable to a host's second address comes up" second_address
check "a connection survives a new IP address" address_changes
check "a cable crosses masquerade, the public end first" through_nat 1
check "and the private end first" through_nat 2
check "and masquerade random, the public end first" through_nat 1 random
check "a connection survives a NAT that forgets its ports" nat_forgets
check "clones with one host name get different GUIDs, and the same after a restart" clones_get_stable_guids
check "such clones exchange data" clones_talk
check "GUIDs that do not collide stay" other_guids_stay
check "GUIDs that the user gave stay, and doctor reports that they collide" given_guids_collide
check "doctor reports one GUID on two cables of a switch" switch_sees_one_guid_twice
end_script
