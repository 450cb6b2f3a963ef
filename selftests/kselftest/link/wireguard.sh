#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The example of security.md: a cable over WireGuard.
#
#   guest a                                                          guest b
#   ib0 -- wg0, 10.99.0.1 -- eth0, 10.0.0.1 ==== eth0, 10.0.0.2 -- wg0, 10.99.0.2 -- ib0
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/pair.sh"

LIBRARY=$(realpath "$(dirname "$0")/../lib/fabric.sh")
PORT=/sys/class/infiniband/ib0/ports/1
declare -A NUMBER=([a]=1 [b]=2) OTHER=([a]=b [b]=a)

# follow_page SIDE BLOCK [VARIABLE=VALUE...]
follow_page() {
	on "$1" env "${@:3}" bash -c "source '$LIBRARY' && run_example security $2"
}

make_key() {
	follow_page "$1" 1 >"$WORK/key-$1"
}

make_tunnel() {
	local other=${OTHER[$1]}

	follow_page "$1" 2 HERE="${NUMBER[$1]}" THERE="${NUMBER[$other]}" UPLINK=eth0 \
		PEER_KEY="$(<"$WORK/key-$other")" PEER_ADDRESS="10.0.0.${NUMBER[$other]}"
}

come_up() {
	on a modinfo wireguard >/dev/null || skip "this kernel has no WireGuard"
	both make_key
	# If both ends start a handshake at once, WireGuard retries only after 5 s.
	make_tunnel a
	make_tunnel b
	both await_true "grep -q ACTIVE $PORT/state"
}

fragments_made() {
	on a nstat -asz IpFragCreates | awk '$1 == "IpFragCreates" { print $2 }'
}

data_takes_the_tunnel() {
	local options=(--device ib0 --gtest_filter='Rc.GlobalRoute:Ud.Sizes*') sent fragments

	fragments=$(fragments_made)
	# WireGuard's MTU of 1420, less the IP and UDP headers.
	both await_true "softib cable show ib0 | grep -q 'path-mtu 1392 '"
	start responder b softib-verbs --listen 10.0.0.2 "${options[@]}"
	start requester a softib-verbs --connect 10.0.0.2 "${options[@]}"
	expect_gtest_success requester
	expect_gtest_success responder
	mapfile -t sent < <(on_shell a "cat $PORT/hw_counters/tx_bytes /sys/class/net/wg0/statistics/tx_bytes")
	expect_number "the port's bytes" "${sent[0]}" -gt 10000
	expect_number "the tunnel's bytes" "${sent[1]}" -gt "${sent[0]}"
	expect_number "the count of fragments" "$(fragments_made)" -eq "$fragments"
}

# Sends a datagram from the tunnel's address, outside the tunnel. A port that receives it counts it
# in drop_frame_truncated, because a cable looks at datagrams from any port of its peer's address.
forge() {
	on b bash -c 'echo forged >/dev/udp/10.0.0.1/21321'
}

forgery_is_filtered() {
	local drops=$PORT/hw_counters/drop_frame_truncated before

	on_shell b "ip route add 10.0.0.1 dev eth0 src 10.99.0.2 table 99; ip rule add dport 21321 table 99"
	before=$(on a cat "$drops")
	forge
	await_true a "nstat -as TcpExtIPReversePathFilter | grep -q Filter"
	expect_number "datagrams that reached the port" "$(on a cat "$drops")" -eq "$before"

	on a sysctl -q net.ipv4.conf.{all,eth0}.rp_filter=0
	forge
	await_true a "[ \$(cat $drops) -gt $before ]"
}

nothing_leaves_without_the_tunnel() {
	on_shell a "ip route add default via 10.0.0.2; ip link del wg0"
	expect_text "$(on a ip route get 10.99.0.2 2>&1 || true)" "No route to host"
}

remove_tunnel() {
	on "$1" sh -c "ip link del wg0; ip route del unreachable 10.99.0.0/24; ip route del default
		ip rule del table 99; ip route flush table 99; rm /etc/wireguard/softib.key
		sysctl net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.eth0.rp_filter=0"
} &>/dev/null

in_lab || {
	echo "KTAP version 1"
	skip_script "needs two guests"
}
begin_script
trap 'both remove_tunnel; clean_up' EXIT
prepare "the page's commands bring the cable up" come_up
[[ ! -e $WORK/skipped ]] || end_script
check "checked data crosses, all of it in the tunnel and unfragmented" data_takes_the_tunnel
check "a forged datagram beside the tunnel reaches the port only without the filter" forgery_is_filtered
check "without the tunnel, the peer has no route" nothing_leaves_without_the_tunnel
end_script
