#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fabrics that span hosts, each host a network namespace.
#
#   sibh1 --+                                  sibh1 ------- sibnet ------- sibh2
#   sibh2 --+-- a bridge in sibnet                  10.1.0.0/24    10.2.0.0/24
#   sibh3 --+                                        fd01::/64      fd02::/64
#
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

# shellcheck disable=SC2034 # the library removes them
NAMESPACES=(sibnet sibh1 sibh2 sibh3)

# at NUMBER COMMAND...
at() {
	ip netns exec "sibh$1" "${@:2}"
}

join_hosts() {
	local host

	ip netns add sibnet
	ip -n sibnet link add bridge up type bridge
	for host in 1 2 3; do
		ip netns add "sibh$host"
		ip -n sibnet link add "to$host" up master bridge type veth peer name eth0 netns "sibh$host"
		ip -n "sibh$host" link set eth0 up
	done
}

add_hca() {
	at "$1" rdma link add "sib$1" type softib netdev eth0
}

# How many lines of the kernel's log match.
logged() {
	dmesg | grep -c "$1" || true
}

is_logged_again() {
	(($(logged "$1") > $2))
}

third_host_waits() {
	local hint='sib3/1: staying in Polling.*softib switch add' before

	before=$(logged "$hint")
	add_hca 1
	add_hca 2
	await_active sib1 sib2
	add_hca 3
	wait_until "$PATIENCE" is_logged_again "$hint" "$before"
	expect_text "$(attribute sib3 phys_state)" Polling
	expect_number "the pair's downs" "$(attribute sib1 hw_counters/link_downed)" -eq 0
}

switch_has() {
	[[ $(at 1 softib cable show sw0 | grep -c ACTIVE) == "$1" ]]
}

pair_in_use_stays() {
	local hint='sib1/1: a switch offers ports.*softib cable pull' before

	before=$(logged "$hint")
	start_traffic_between sib1 sib2
	at 1 softib switch add sw0 netdev eth0
	wait_until "$PATIENCE" is_logged_again "$hint" "$before"
	await_active sib3
	switch_has 1
	stop_traffic
}

three_hosts_talk() {
	wait_until "$PATIENCE" switch_has 3
	await_active sib1 sib2 sib3
	cross sib1 sib2
	cross sib2 sib3
	cross sib3 sib1
}

host_returns_to_its_port() {
	local before

	before=$(lid sib2)
	rdma link del sib2
	add_hca 2
	await_active sib2
	expect_number "the LID" "$(lid sib2)" -eq "$before"
}

opensm_manages_the_segment() {
	sweep sib2
	expect_number "hosts" "$(ibhosts -C sib3 | grep -c '^Ca')" -eq 3
	cross sib3 sib1
}

is_gone() {
	[[ ! -e /sys/class/infiniband/$1 ]]
}

switch_loses_its_netdev() {
	ip -n sibh1 link del eth0
	wait_until "$PATIENCE" is_gone sib1
	wait_until "$PATIENCE" switch_has 0
	at 1 softib switch delete sw0
	rdma link del sib2
	rdma link del sib3
}

add_router() {
	local host

	ip -n sibnet link del bridge
	ip -n sibnet link add to1 up type veth peer name eth0 netns sibh1
	ip -n sibh1 link set eth0 up
	ip netns exec sibnet sysctl -q net.ipv4.ip_forward=1
	for host in 1 2; do
		ip -n sibnet address add "10.$host.0.1/24" dev "to$host"
		ip -n "sibh$host" address add "10.$host.0.2/24" dev eth0
		ip -n "sibh$host" route add default via "10.$host.0.1"
		at "$host" softib hca add "sib$host"
	done
	[[ ! $(at 1 ss -Huan) ]] || fail "a socket is open before any UDP cable"
}

# over_udp ADDRESS1 ADDRESS2 OPTION...
over_udp() {
	at 1 softib cable add sib1 udp "$2" "${@:3}"
	at 2 softib cable add sib2 udp "$1" "${@:3}"
	await_active sib1 sib2
	cross sib1 sib2
}

remove_udp_cables() {
	at 1 softib cable delete sib1
	at 2 softib cable delete sib2
	[[ ! $(at 1 ss -Huan) ]] || fail "the socket outlives its cable"
}

has_dropped_third_host() {
	(($(attribute sib1 hw_counters/drop_frame_stranger) > $1))
}

ipv4() {
	local before

	over_udp 10.1.0.2 10.2.0.2
	before=$(attribute sib1 hw_counters/drop_frame_stranger)
	ip netns exec sibnet bash -c 'echo hello >/dev/udp/10.1.0.2/21321'
	wait_until "$PATIENCE" has_dropped_third_host "$before"
	remove_udp_cables
}

# The frames are longer than the path's MTU.
ipv6() {
	local host

	[[ -d /proc/sys/net/ipv6 ]] || skip "the kernel has no IPv6"
	ip netns exec sibnet sysctl -q net.ipv6.conf.all.forwarding=1
	for host in 1 2; do
		ip -n sibnet address add "fd0$host::1/64" dev "to$host" nodad
		ip -n "sibh$host" address add "fd0$host::2/64" dev eth0 nodad
		ip -n "sibh$host" route add default via "fd0$host::1"
	done
	over_udp fd01::2 fd02::2 mtu 4000
	remove_udp_cables
}

namespace_takes_its_nodes() {
	over_udp 10.1.0.2 10.2.0.2
	at 1 rdma link add sib3 type softib netdev lo
	ip netns del sibh1
	wait_until "$PATIENCE" is_gone sib1
	wait_until "$PATIENCE" is_gone sib3
}

begin_fabric_script
prepare "three hosts share a bridge" join_hosts
prepare "a third HCA disturbs nothing, and the log says what to do" third_host_waits
prepare "a pair in use stays off a new switch, and the log names the command" pair_in_use_stays
prepare "once idle it moves, and all three exchange data" three_hosts_talk
check "a host that returns gets its port again" host_returns_to_its_port
check "opensm manages the segment" opensm_manages_the_segment
prepare "the switch outlives its netdev" switch_loses_its_netdev
prepare "two hosts share a router" add_router
check "data crosses it over IPv4, and frames of a third host are dropped" ipv4
check "data crosses it over IPv6" ipv6
check "a deleted namespace takes its nodes along" namespace_takes_its_nodes
end_script
