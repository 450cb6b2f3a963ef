#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A switch that listens on a UDP port, on host 1, and the keys of cables.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/hosts.sh"

KEY=$WORK/key
OTHER_KEY=$WORK/other-key

# listen HOSTS OPTION...
listen() {
	new_routed_network "$1"
	at 1 softib switch add sw0 listen key "$KEY" "${@:2}"
}

# join HOST...
join() {
	local host

	for host; do
		at "$host" softib hca add "sib$host" udp 10.1.0.2 key "$KEY"
	done
}

bad_listeners_are_refused() {
	new_routed_network 1
	expect_refusal key at 1 softib switch add sw0 listen
	expect_refusal netdev at 1 softib switch add sw0 listen key "$KEY" netdev eth0
	expect_refusal missing at 1 softib switch add sw0 listen key "$WORK/missing"
	head -c 31 "$KEY" >"$WORK/short"
	expect_refusal 32 at 1 softib switch add sw0 listen key "$WORK/short"
	expect_refusal 32 at 1 softib hca add sib1 udp 10.2.0.2 key "$WORK/short"
	await_shown 1 "port show" '. == []'
	[[ ! $(at 1 ss -Huan) ]] || fail "a socket is open"
}

hosts_join() {
	listen 4
	add_ipv6 1 4
	at 1 softib hca add sib1
	at 1 softib cable add sib1 to sw0
	join 2 3
	at 4 softib hca add sib4 udp fd01::2 key "$KEY"
	await_switch 1 sw0 2 3 4
	expect_distinct_lids 1 2 3 4
	cross sib2 sib4
	talk 1 2 3 4
	await_cable 2 '.keyed and .path_mtu == 1472'
	await_cable 4 '.keyed and .path_mtu == 1452'
	await_shown 1 "switch show sw0" '.[0].local_udp_port == 21321'
	await_sound 1 2 3 4
	sweep sib2
	expect_number "hosts" "$(ibhosts -C sib3 | grep -c '^Ca')" -eq 4
}

key_is_never_shown() {
	local host object shown

	listen 2
	join 2
	await_hosts 2
	shown=$(
		for host in 1 2; do
			for object in switch hca port cable; do
				at "$host" softib "$object" show
				at "$host" softib -j "$object" show
			done
		done
		new_log
	)
	expect_text "$shown" keyed
	[[ ${shown,,} != *"$(head -c 8 "$KEY")"* ]] || fail "$shown"$'\n'"the key is shown"
}

port_and_fabric_are_chosen() {
	listen 2 port 4001 fabric 7
	await_shown 1 "switch show sw0" '.[0] | [.local_udp_port, .fabric_number] == [4001, 7]'
	at 2 softib hca add sib2 udp 10.1.0.2 port 4001 key "$KEY" fabric 7
	await_switch 1 sw0 2
	at 1 softib switch delete sw0
	[[ ! $(at 1 ss -Huan) ]] || fail "the socket outlives its switch"
}

# behind_one_nat [FLAG]
behind_one_nat() {
	listen 4
	masquerade "$@"
	join 2 3 4
	await_switch 1 sw0 2 3 4
	await_shown 1 "cable show sw0" 'map(select(.peer_guid and .address == "10.1.0.1").udp_port) | unique | length == 3'
	expect_distinct_lids 2 3 4
	talk 2 3 4
}

nat_forgets() {
	behind_one_nat random
	start_flow 2 3
	in_network conntrack --flush
	finish_flow 3
	talk 4 2
	expect_none link_downed 2 3 4
}

address_changes() {
	listen 3
	ip -n sibh1 address add 10.1.0.3/24 dev eth0
	join 2
	at 3 softib hca add sib3 udp 10.1.0.3 key "$KEY"
	await_switch 1 sw0 2 3
	start_flow 2 3
	replace_address 2 10.2.0.9
	await_shown 1 "cable show sw0" 'any(.address == "10.2.0.9" and .state == "ACTIVE")'
	finish_flow 3
	expect_none link_downed 2 3
}

hosts_and_switch_restart() {
	local lids

	new_routed_network 3
	join 3
	at 1 softib switch add sw0 listen key "$KEY"
	await_hosts 3
	join 2
	await_hosts 2
	lids=$(lids_of 2 3)
	at 3 softib hca delete sib3
	join 3
	await_hosts 3
	expect_lids "$lids" 2 3
	at 1 softib switch delete sw0
	at 1 softib switch add sw0 listen key "$KEY"
	await_shown 1 "cable show sw0" 'map(select(.state == "ACTIVE")) | length == 2'
	await_switch 1 sw0 2 3
	expect_lids "$lids" 2 3
	talk 2 3
}

# The hosts share a host name, so HCAs of one name get one default GUID.
add_clone() {
	at "$1" softib hca add ib0 device off udp 10.1.0.2 key "$KEY"
	query "$1" "port show" '.[0].guid'
}

clones_join() {
	local guids

	new_routed_network 3
	guids="$(add_clone 2) $(add_clone 3)"
	expect_number "host 2's GUID" "${guids% *}" != "${guids#* }"
	at 1 softib switch add sw0 listen key "$KEY"
	await_shown 1 "cable show sw0" \
		"map(select(.state == \"ACTIVE\").peer_guid) | sort == (\"$guids\" / \" \" | sort)"
	at 3 softib hca delete ib0
	expect_number "host 3's GUID after a restart" "$(add_clone 3)" = "${guids#* }"
}

# expect_key_problem HOST NODE
expect_key_problem() {
	await_problem "$1" key_mismatch
	await_shown "$1" "port show $2" 'map(.counters.drop_frame_key) | add > 0'
}

# stranger_stays_out [OPTION...]: it has the GUID of a host that is connected.
stranger_stays_out() {
	listen 4
	join 2 3
	await_switch 1 sw0 2 3
	start_flow 2 3
	at 4 softib hca add sib4 guid "$(port_guid sib2)" udp 10.1.0.2 "$@"
	expect_key_problem 1 sw0
	expect_key_problem 4 sib4
	finish_flow 3
	expect_polling 4
	expect_none link_downed 2 3

	at 4 softib hca delete sib4
	join 4
	await_switch 1 sw0 2 3 4
	await_sound 4
}

two_keyed_cables() {
	new_routed_network 2
	add_udp_pair 10.1.0.2 10.2.0.2 key "$KEY"
	cross sib1 sib2
	expect_none drop_frame_key 1 2
	await_sound 1 2
}

# ends_differ [OPTION...]
ends_differ() {
	new_routed_network 2
	at 1 softib hca add sib1 udp 10.2.0.2 key "$KEY"
	at 2 softib hca add sib2 udp 10.1.0.2 "$@"
	expect_key_problem 1 sib1
	expect_key_problem 2 sib2
	expect_polling 1
	expect_polling 2
}

begin_fabric_script
(
	umask 077
	echo 5eed0f1b00112233445566778899aabb >"$KEY"
	echo 5eed0f1b00112233445566778899aabc >"$OTHER_KEY"
)
check "a listener needs a valid key, and takes no netdev" bad_listeners_are_refused
check "hosts join with one command each, over IPv4 and IPv6" hosts_join
check "neither the tool nor the log shows the key" key_is_never_shown
check "a listener takes a port and a fabric number, and closes its socket" port_and_fabric_are_chosen
check "three hosts join from behind one NAT" behind_one_nat
check "their connections survive a NAT that forgets its ports" nat_forgets
check "a host joins by the listener's second address, and another changes its own" address_changes
check "either end may start first or restart, and the LIDs stay" hosts_and_switch_restart
check "clones with one host name join with different, stable GUIDs" clones_join
check "a host with another key stays out, and doctor says why at both ends" stranger_stays_out key "$OTHER_KEY"
check "so does a host with no key" stranger_stays_out
check "two cables with one key carry data" two_keyed_cables
check "two cables with different keys stay down, and doctor says why" ends_differ key "$OTHER_KEY"
check "so do a cable with a key and one without" ends_differ
end_script
