#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RoCE with softib at both ends.
# Suites: native native-debug
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
{
	source "$(dirname "$0")/../lib/pair.sh"
	source "$(dirname "$0")/../lib/roce.sh"
}

# These need a cable, a subnet manager, LIDs, P_Keys or InfiniBand's own capabilities.
NOT_ON_ROCE=(
	'Counts.*' 'Long.*' 'Managed.*' 'UnknownSubnet.*' 'Frames.*' 'Migration.*' 'UdErrors.WrongPKey*'
	Limits.{EveryCapabilityHasTests,ReportedAsDocumented} 'Multicast.BadAttachments*'
	Ud.CompletionTellsTheServiceLevel
)
SOME=(Rc.SeededMixture 'Ud.Sizes*' 'Uc.SendOf*' 'Xrc.TargetServes*' 'Multicast.SkipsOther*' Errors.RetriesRunOut)

udp_sockets() {
	on a ss -Hlun 'sport = 4791' | wc -l
}

# expect_refusal NETDEV ERROR LOG_LINE
expect_refusal() {
	expect_text "$(on a rdma link add other type softib_roce netdev "$1" 2>&1 || true)" "$2"
	expect_text "$(on a dmesg)" "cannot add other on $1: $3"
}

port_is_held_only_in_use() {
	load_module a
	expect_number "sockets without a device" "$(udp_sockets)" -eq 0
	# An older rxe takes the port when it is loaded, a newer one with its first device.
	on_shell a "modprobe rdma_rxe; rdma link add holder type rxe netdev lo"
	expect_refusal eth0 "Address already in use" ".*rdma_rxe"
	on_shell a "rdma link del holder; rmmod rdma_rxe"
	expect_refusal lo "Wrong medium type" "RoCE needs an Ethernet"
	add_roce a
	expect_number "sockets with a device" "$(udp_sockets)" -eq 2
	expect_refusal eth0 "busy" "it already carries"
	delete_link a
	expect_number "sockets after the device" "$(udp_sockets)" -eq 0
}

follows_netdev() {
	both add_roce
	expect_text "$(on a ibv_devinfo -d siba)" "link_layer:.*Ethernet" "active_mtu:.*1024"
	on a ip link set eth0 down
	await_state a DOWN
	on a ip link set eth0 up
	both set_mtu 9000
	both await_state ACTIVE
	expect_text "$(on a ibv_devinfo -d siba)" "active_mtu:.*4096"
	both await_addresses
}

stays_off_the_wire() {
	local frames

	frames=$(counter a tx_frames)
	start loopback a softib-verbs --device siba "${BY_IPV4[@]}" --gtest_filter='Rc.SeededMixture:Ud.Sizes*'
	expect_gtest_success loopback
	expect_number tx_frames "$(counter a tx_frames)" -eq "$frames"
}

survives_impaired_link() {
	with_impairment loss 2% duplicate 2% delay 100us reorder 2%
	run_verbs 'Rc.SeededMixture:Rc.SizesAround*:Atomics.Racing*' "${BY_IPV4[@]}"
	expect_number rc_sequence_naks_sent "$(counter_sum rc_sequence_naks_sent)" -gt 0
}

marks_cause_cnps() {
	with_impairment loss 5% ecn
	run_verbs Rc.LargeMessages "${BY_IPV4[@]}"
	expect_number ecn_marks_received "$(counter_sum ecn_marks_received)" -gt 0
	expect_number cnps_received "$(counter_sum cnps_received)" -gt 0
}

# expect_counted COUNTER PRINTF_FORMAT
expect_counted() {
	on b bash -c "printf '$2' >/dev/udp/10.0.0.1/4791"
	await_true a "[ \$(cat $(port_directory a)/hw_counters/$1) -gt 0 ]"
}

bad_packets_are_counted() {
	local rest='\x00\xff\xff\x00\x00\x00\x11\x00\x00\x00\x01icrc'

	expect_counted drop_length 'short'
	expect_counted drop_icrc "\\x04$rest"
	expect_counted drop_opcode "\\x1f$rest"
}

add_addresses() {
	local host=1

	[[ $1 == a ]] || host=2
	on_shell "$1" "ip link add vlan7 link eth0 up type vlan id 7
		ip address add 10.0.7.$host/24 dev vlan7
		ip address add fd07::$host/64 dev vlan7 nodad"
	await_addresses "$1"
	on_shell "$1" "echo 1 >/sys/module/softib/parameters/roce_v1; rdma link del sib$1"
	add_roce "$1"
}

gid_count() {
	on a ibv_devinfo -v -d siba | grep -c 'GID\['
}

# Both sides add their addresses in one order, so an index means the same on each.
every_gid_works() {
	local index

	both add_addresses
	expect_number "GIDs of two versions, two netdevs and three kinds" "$(gid_count)" -eq 10
	on_shell b "tc qdisc add dev eth0 ingress
		tc filter add dev eth0 ingress protocol 802.1Q flower vlan_prio 3 action pass"
	for index in {0..9}; do
		run_verbs 'Rc.GlobalRoute:Ud.Sizes*' --gid-index "$index" --sl 3
	done
	rping_between a b 10.0.7.1
	expect_text "$(on b tc -s filter show dev eth0 ingress)" "Sent [1-9][0-9]* bytes"
	on b tc qdisc del dev eth0 ingress
	on a ip link del vlan7
	await_true a "[ \$(ibv_devinfo -v -d siba | grep -c 'GID\[') = 4 ]"
}

# Prints, for text2pcap, the RoCE frames that side a sees during some traffic.
capture() {
	local index

	start capture a python3 -uc '
import socket
ETH_P_ALL, SO_RCVBUFFORCE = 3, 33
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 26)
print("listening")
while True:
    print("", tap.recv(1 << 16).hex(" "))'
	await_line capture listening
	for index in {0..3}; do
		run_verbs 'Rc.GlobalRoute:Ud.Inline*:Atomics.FenceWaits*' --gid-index "$index" >&2
	done
	await_true a "ss -H0 | awk '\$2 != 0 { exit 1 }'"
	kill_job capture
	log_of capture | awk '/^ / && ($13 $14 == "8915" || $37 $38 == "12b7" || $57 $58 == "12b7") { print "000000" $0 }'
}

count_frames() {
	tshark -r "$WORK/roce.pcap" --disable-protocol rpcordma -Y "$1" 2>/dev/null | wc -l
}

decoders_read_the_packets() {
	local version

	need_packages tshark python3-scapy
	capture | text2pcap -q -F pcap - "$WORK/roce.pcap"
	for version in 'eth.type == 0x8915' ip ipv6; do
		expect_number "frames with $version" "$(count_frames "infiniband.bth && $version")" -gt 10
	done
	expect_number "malformed frames" "$(count_frames '_ws.malformed || !infiniband.bth')" -eq 0
	expect_number "packets without MigReq" "$(count_frames 'infiniband.bth.m == 0')" -eq 0
	/usr/bin/python3 -c '
import sys
from scapy.all import IP, Ether, rdpcap
from scapy.contrib.roce import BTH
frames = [Ether(bytes(frame)) for frame in rdpcap(sys.argv[1]) if IP in frame]
sent = [bytes(frame[IP]) for frame in frames]
for frame in frames:
    frame[BTH].icrc = None
sys.exit(not frames or sent != [bytes(frame[IP]) for frame in frames])' "$WORK/roce.pcap"
}

# The bridge floods no group that it has not learnt.
multicast_among_three() {
	local n

	# shellcheck disable=SC2016 # for the shell on side a
	on_shell a 'ip link add hub type bridge mcast_snooping 1 mcast_query_response_interval 10
		ip link set hub up type bridge mcast_querier 1
		for n in 3 4 5; do
			ip netns add n$n
			ip link add spoke$n up master hub type veth peer name end netns n$n
			bridge link set dev spoke$n mcast_flood off
			ip netns exec n$n sh -ec "ip link set end up; ip address add 10.2.0.$n/24 dev end
				rdma link add r$n type softib_roce netdev end"
		done'
	for n in 3 4; do
		start "member$n" a nsenter --net="/run/netns/n$n" stdbuf -oL mckey -m 239.7.0.1 -b "10.2.0.$n"
		await_line "member$n" "joined dgid"
	done
	on a nsenter --net=/run/netns/n5 timeout "$PATIENCE" mckey -s -m 239.7.0.1 -b 10.2.0.5
	for n in 3 4; do
		await_end "member$n" 0 "$PATIENCE"
	done
}

#   left: r1 (10.1.1.1) ==== this host routes ==== (10.1.2.1) r2 :right
add_routed_namespaces() {
	# shellcheck disable=SC2016 # for the shell on side a
	on_shell a 'echo 0 >/sys/module/softib/parameters/roce_v1; echo 1 >/proc/sys/net/ipv4/ip_forward
		for n in 1 2; do
			ip netns add n$n
			ip link add gate$n up type veth peer name end netns n$n
			ip address add 10.1.$n.254/24 dev gate$n
			ip netns exec n$n sh -ec "ip link set end up; ip address add 10.1.$n.1/24 dev end
				ip route add default via 10.1.$n.254; rdma link add r$n type softib_roce netdev end"
		done'
}

namespace_goes_mid_transfer() {
	add_routed_namespaces
	start server a nsenter --net=/run/netns/n1 rping -s -a 10.1.1.1 -V
	await_true a "ip netns exec n1 $CM_LISTENS"
	start client a nsenter --net=/run/netns/n2 stdbuf -oL rping -c -a 10.1.1.1 -V -v
	await_line client "rdma-ping-3:"
	on a ip link del gate2
	await_true a "! test -e /sys/class/infiniband/r2"
	kill_jobs
	on a ip -all netns delete
	await_true a "! test -e /sys/class/infiniband/r1"
}

begin_roce_script
prepare "the UDP port is held only while a device exists, and refusals say why" port_is_held_only_in_use
prepare "state and MTU follow the netdev" follows_netdev
if is_long; then
	check "verbs over IPv4" run_verbs "-$(joined "${NOT_ON_ROCE[@]}")" "${BY_IPV4[@]}"
	check "verbs over IPv6" run_verbs "-$(joined "${NOT_ON_ROCE[@]}")" "${BY_IPV6[@]}"
else
	check "some verbs over IPv4" run_verbs "$(joined "${SOME[@]}")" "${BY_IPV4[@]}"
fi
check "bad packets are counted by reason" bad_packets_are_counted
if runs_in_full; then
	check "QPs of one device stay off the wire" stays_off_the_wire
	check "RC survives loss, duplicates and reordering" survives_impaired_link
	check "ECN marks cause CNPs" marks_cause_cnps
	check "every GID works: v1 and v2, IPv4 and IPv6, and on a VLAN with the SL as priority" every_gid_works
fi
if is_long; then
	check "tshark and scapy read the packets" decoders_read_the_packets
fi
check "rping crosses a router between namespaces, which may go meanwhile" namespace_goes_mid_transfer
! is_long || check "mckey among three nodes behind a snooping bridge" multicast_among_three
end_script
