#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Paths that are slow, long or narrow. The cases check counts; the benchmark measures speeds.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/hosts.sh"

ethernet_pair() {
	new_segment 2
	add_hcas 1 2
	await_hosts 1 2
}

udp_pair() {
	new_routed_network 2
	add_udp_pair 10.1.0.2 10.2.0.2 "$@"
}

run_write_bw() {
	local command=(ib_write_bw -F -p "$PERFTEST_PORT" "$@")

	start server a "${command[@]}" -d sib2
	wait_until "$PATIENCE" is_listening "$PERFTEST_PORT"
	start client a "${command[@]}" -d sib1 localhost
	wait_until "$RUN_SECONDS" has_ended client
}

# write_bw OPTION...: WRITEs of 64 KiB from host 1 to host 2.
write_bw() {
	retry_perftest "$WORK"/{server,client}.log run_write_bw "$@" || true
	expect_stock_success
}

# watch_cpu NUMBER: the job cpuNUMBER succeeds once that CPU has stood still for 80 ms. Together
# with a round trip of 50 ms, that reaches RC's shortest timeout.
watch_cpu() {
	# shellcheck disable=SC2016 # for the inner shell
	start "cpu$1" a taskset -c "$1" chrt -f 1 bash -c 'exec <> <(:)
		while before=${EPOCHREALTIME/./}; read -t 0.01; ((${EPOCHREALTIME/./} - before < 80000)); do :; done'
}

# write_bw_once OPTION...: as write_bw, and RC must send no packet twice. RC is right to do so when
# a busy host stops this machine's CPUs, so the case is then skipped.
write_bw_once() {
	local cpu

	keep_order
	for cpu in $(seq 0 $(($(nproc) - 1))); do
		watch_cpu "$cpu"
	done
	write_bw "$@"
	kill_jobs
	if (($(sum_of rc_retransmits 1 2))) && grep -qx 0 "$WORK"/cpu*.status; then
		skip "RC resent packets, but a CPU stood still meanwhile"
	fi
	expect_none rc_retransmits 1 2
}

# shaped PAIR NAMESPACE/NETDEV MESSAGES TBF_OPTION...
shaped() {
	modprobe sch_tbf || skip "this kernel has no tbf"
	"$1"
	tc -n "${2%/*}" qdisc add dev "${2#*/}" root tbf burst 32kbit "${@:4}"
	write_bw_once -n "$3"
	expect_resends_under 5
}

queue_is_deep() {
	ethernet_pair
	tc -n sibh1 qdisc add dev eth0 root netem rate 10mbit limit 100000
	write_bw_once -q 8 -n 5
	expect_none cable_resends 1 2
	expect_none rc_duplicate_requests 2
}

delay_each_way() {
	tc -n sibnet qdisc add dev to1 root netem delay "$1" limit 100000
	tc -n sibnet qdisc add dev to2 root netem delay "$1" limit 100000
}

cable_is_long() {
	new_segment 2
	delay_each_way 25ms
	add_hcas 1 2
	await_hosts 1 2
	write_bw_once -n 50
	expect_resends_under 2
	expect_number rtt_us "$(cable_of 1 rtt_us)" -ge 45000
	expect_number cwnd "$(cable_of 1 cwnd)" -gt 0
}

roce_is_long() {
	local host

	new_segment 2
	for host in 1 2; do
		at "$host" sh -ec "ip address add 10.0.9.$host/24 dev eth0
			ip neighbour add 10.0.9.$((3 - host)) lladdr $(mac_of $((3 - host))) dev eth0
			rdma link add sib$host type softib_roce netdev eth0"
	done
	await_hosts 1 2
	delay_each_way 25ms
	write_bw_once -n 50 -x 1
	expect_none rc_early_resends 1 2
	expect_none rc_duplicate_requests 2
}

# set_mtus HOSTS_MTU TO1_MTU TO2_MTU
set_mtus() {
	ip -n sibnet link set to1 mtu "$2"
	ip -n sibnet link set to2 mtu "$3"
	ip -n sibh1 link set eth0 mtu "$1"
	ip -n sibh2 link set eth0 mtu "$1"
}

# await_path_mtu LEAST [MOST]
await_path_mtu() {
	await_cable 1 ".path_mtu >= $1 and .path_mtu <= ${2:-$1}"
	await_cable 2 ".path_mtu >= $1 and .path_mtu <= ${2:-$1}"
}

expect_no_fragments() {
	expect_text "$(at "$1" nstat -asz IpFragCreates Ip6FragCreates)" '^IpFragCreates +0 '
	! at "$1" nstat -as Ip6FragCreates | grep Frag || fail "host $1 has made fragments"
}

plain_paths_are_filled() {
	ethernet_pair
	await_path_mtu 1500
	udp_pair
	await_path_mtu 1472
	expect_number "the default limit" "$(cable_of 1 mtu)" -eq 9216
	udp_pair mtu 1300
	await_path_mtu 1300
}

# A veth or a bridge passes 4 bytes more than its MTU, for a VLAN tag.
ethernet_is_narrow() {
	new_segment 2
	set_mtus 9000 1500 1500
	add_hcas 1 2
	await_hosts 1 2
	write_bw -n 20
	cross sib1 sib2
	await_path_mtu 1400 1504
	expect_none link_downed 1 2
}

# The router answers host 1's long datagrams by ICMP, and drops those of host 2 in silence.
# udp_is_narrow ADDRESS_OF_1 ADDRESS_OF_2 LARGEST_PAYLOAD
udp_is_narrow() {
	new_routed_network 2
	[[ $1 != *:* ]] || add_ipv6 1 2
	set_mtus 9000 9000 1500
	add_udp_pair "$1" "$2"
	write_bw -n 20
	cross sib1 sib2
	await_path_mtu 1350 $(($3 + 4))
	expect_no_fragments 1
	expect_no_fragments 2
	expect_none link_downed 1 2
}

# path_shrinks PAIR HEADER_BYTES
path_shrinks() {
	"$1"
	start_flow 1 2
	set_mtus 9000 9000 9000
	await_path_mtu $((9000 - $2))
	await_more 2 rx_packets 200
	set_mtus 9000 9000 1500
	await_path_mtu 1200 $((1504 - $2))
	finish_flow 2
	expect_none link_downed 1 2
}

# netdev_shrinks PAIR HEADER_BYTES
netdev_shrinks() {
	"$1"
	await_path_mtu $((1500 - $2))
	start_flow 1 2
	ip -n sibh1 link set eth0 mtu 1300
	await_path_mtu 1200 $((1304 - $2))
	finish_flow 2
	expect_none link_downed 1 2
}

mac_changes() {
	ethernet_pair
	start_flow 1 2
	ip -n sibh1 link set eth0 address "$(mac_of 8)"
	await_more 2 rx_packets 200
	ip -n sibh2 link set eth0 address "$(mac_of 9)"
	finish_flow 2
	expect_none link_downed 1 2
}

begin_fabric_script
check "tbf at 10 Mbit/s on the sender: few resends, and none by RC" \
	shaped ethernet_pair sibh1/eth0 100 rate 10mbit latency 50ms
check "the same at 100 Mbit/s, with a queue of 5 ms" \
	shaped ethernet_pair sibh1/eth0 200 rate 100mbit latency 5ms
check "8 QPs behind a slow, deep queue resend nothing" queue_is_deep
check "a cable measures a round trip of 50 ms, and resends little" cable_is_long
check "RoCE resends nothing at a round trip of 50 ms" roce_is_long
check "the path MTU grows to the netdev's, or to the cable's limit" plain_paths_are_filled
check "data crosses a bridge of MTU 1500 between hosts of MTU 9000" ethernet_is_narrow
check "and such a router, unfragmented" udp_is_narrow 10.1.0.2 10.2.0.2 1472
check "and such a router over IPv6" udp_is_narrow fd01::2 fd02::2 1452
check "an Ethernet path grows and shrinks under traffic, with the link up" path_shrinks ethernet_pair 0
check "so does a UDP path" path_shrinks udp_pair 28
check "a netdev's MTU shrinks under traffic, with the link up" netdev_shrinks ethernet_pair 0
check "also under a UDP cable" netdev_shrinks udp_pair 28
check "a connection survives a new MAC address at each end" mac_changes
is_long || end_script
check "tbf at 10 Mbit/s in a bridge, with a queue of 10 frames" \
	shaped ethernet_pair sibnet/to2 100 rate 10mbit limit 15140
check "tbf at 100 Mbit/s in a router, over UDP" \
	shaped udp_pair sibnet/to2 200 rate 100mbit latency 5ms
end_script
