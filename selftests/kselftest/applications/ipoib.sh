#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# IPoIB between two guests: both modes, a second partition, and removal of the device under traffic.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/ipoib.sh"

CHILD=ipoibchild
CHILD_PKEY=0x8011
declare -A CHILD_IPV4=([a]=192.168.78.1 [b]=192.168.78.2)
PORT=5201
COPY_BYTES=$(scaled $((SOFTIB_LONG ? 64 << 20 : 2 << 20)) $((256 << 10)))

# The second partition's group has the largest MTU, 4096.
bring_up_with_partitions() {
	on_shell a "printf '%s\n' 'Default=0x7fff, ipoib: ALL=full;' \
		'Second=$CHILD_PKEY, ipoib, mtu=5: ALL=full;' >$WORK.partitions"
	bring_up_ipoib --Pconfig "$WORK.partitions"
}

# answers ADDRESS PING_OPTION...: ping reports wrong bytes only in its output, not in its status.
answers() {
	local output

	output=$(on b ping -A -c 3 -w "$PATIENCE" "${@:2}" "$1" 2>&1) || fail "$output"
	! grep -E 'wrong data|BAD CHECKSUM|truncated|DUP' <<<"$output" || fail "a reply was wrong"
}

# carries_packets_of ADDRESS MTU: unfragmented.
carries_packets_of() {
	local headers=28

	[[ $1 != *:* ]] || headers=48
	answers "$1" -M 'do' -s $(($2 - headers))
}

# copy_file LISTEN_ADDRESS CONNECT_ADDRESS: socat sends random bytes from side b to side a.
copy_file() {
	local sent

	sent=$(on_shell b "head -c $COPY_BYTES /dev/urandom | tee $WORK.sent | sha256sum")
	serve "$(tcp_listens $PORT)" socat -u -b 65536 "$1,reuseaddr" "CREATE:$WORK.received"
	run_client socat -u -b 65536 "OPEN:$WORK.sent,unlink-late" "$2"
	expect_stock_success
	[[ $(on_shell a "sha256sum <$WORK.received; rm $WORK.received") == "$sent" ]] || fail "the copy differs"
}

# copy_reaches ADDRESS INTERFACE
copy_reaches() {
	local before version=4 address=$1

	[[ $1 != *:* ]] || version=6 address="[$1]"
	before=$(interface_bytes_sent b "$2")
	copy_file "TCP$version-LISTEN:$PORT" "TCP$version:$address:$PORT"
	expect_number "what $2 sent" $(($(interface_bytes_sent b "$2") - before)) -ge "$COPY_BYTES"
}

# iperf3 ends once its last write returns, so it sends more than both sockets can hold.
# run_iperf ADDRESS OPTION...
run_iperf() {
	serve "$(tcp_listens $PORT)" iperf3 --server --one-off
	run_client iperf3 --client "$1" --window 128K --bytes $((COPY_BYTES + (1 << 20))) "${@:2}"
	expect_stock_success
	expect_text "$(log_of client)" " [1-9][0-9.]* [KMG]Bytes .* receiver"
}

# set_mode SIDE MODE MTU
set_mode() {
	on_shell "$1" "echo $2 >/sys/class/net/${IPOIB[$1]}/mode; ip link set ${IPOIB[$1]} mtu $3"
}

has_connection() {
	[[ $(on b rdma resource show qp link sibb/1) == *"type RC state RTS"* ]]
}

datagrams_cross() {
	carries_packets_of "${IPV4[a]}" 2044
	carries_packets_of "${IPV6[a]}" 2044
	answers "${IPV4[a]}" -s 20000
	! has_connection || fail "datagram mode made a connection"
}

connections_cross() {
	both set_mode connected 65520
	carries_packets_of "${IPV4[a]}" 65520
	carries_packets_of "${IPV6[a]}" 65520
	has_connection || fail "connected mode made no connection"
}

add_child() {
	on_shell "$1" "ip link add link ${IPOIB[$1]} name $CHILD up type ipoib pkey $CHILD_PKEY
		ip address add ${CHILD_IPV4[$1]}/24 dev $CHILD"
	await_carrier "$1" $CHILD
}

children_cross() {
	both add_child
	carries_packets_of "${CHILD_IPV4[a]}" 4092
}

children_connect() {
	both on_shell "ip link set $CHILD type ipoib mode connected; ip link set $CHILD mtu 65520"
	carries_packets_of "${CHILD_IPV4[a]}" 65520
}

modes_mix() {
	set_mode b datagram 2044
	carries_packets_of "${IPV4[a]}" 2044
	set_mode b connected 65520
}

all_nodes_answer() {
	answers "ff02::1%${IPOIB[b]}" -L
}

start_flood() {
	start flood b stdbuf -oL ping -i "$(scaled 0.01 0.2)" -s 30000 "${IPV4[a]}"
	await_line flood "bytes from"
}

# Side b keeps its stale connection, until a send on it fails.
interface_returns() {
	start_flood
	on_shell a "ip link set ${IPOIB[a]} down; ip link set ${IPOIB[a]} up"
	await_carrier a "${IPOIB[a]}"
	kill_job flood
	PATIENCE=$((3 * PATIENCE)) carries_packets_of "${IPV4[a]}" 65520
}

forget_neighbours() {
	on "$1" ip neighbour flush dev "${IPOIB[$1]}"
}

# A new opensm knows no group, and asks the ports to join again.
manager_returns() {
	kill_job opensm
	start_opensm --Pconfig "$WORK.partitions"
	forget_neighbours b
	wait_until "$PATIENCE" answers_again
}

answers_again() {
	on b ping -c 1 -W 1 "${IPV4[a]}"
}

connections_end() {
	both on_shell "ip link del $CHILD"
	both set_mode datagram 2044
	each_machine expect_no_rc_qp "$PATIENCE"
}

# The link is slowed, so that sends are still outstanding when the interface stops.
# removed_under_iperf COMMAND...: on side b.
removed_under_iperf() {
	local before

	both set_mode connected 65520
	answers "${IPV4[a]}"
	serve "$(tcp_listens $PORT)" iperf3 --server --one-off
	on b softib cable set sibb/1 rate 10mbit
	before=$(bytes_sent b)
	start client b iperf3 --client "${IPV4[a]}" --time 0
	wait_until "$PATIENCE" has_sent b $((before + (512 << 10))) || fail "$(log_of client)"
	has_connection || fail "connected mode made no connection"
	on b timeout "$PATIENCE" "$@"
	kill_job client
	kill_job server
	! on b ip link show "${IPOIB[b]}" || fail "the interface outlived its device"
	! on b dmesg | grep -E "WARNING|timing out" || fail "IPoIB has complained"
}

# has_sent SIDE BYTES
has_sent() {
	(($(bytes_sent "$1") >= $2))
}

# Side a joins again too. IPoIB waits 2 s if it tries before the RDMA core has the SM's address, and
# an ARP that began meanwhile may have no probe left.
device_returns() {
	load_module b
	add_link b
	add_ipoib b
	await_carrier a "${IPOIB[a]}"
	both forget_neighbours
}

begin_ipoib_script
prepare "IPoIB comes up" bring_up_with_partitions
check "datagram mode: ping, over IPv4 and IPv6" datagrams_cross
check "datagram mode: a file is copied" copy_reaches "${IPV4[a]}" "${IPOIB[b]}"
check "a child on another P_Key: ping" children_cross
if is_long; then
	check "datagram mode: IPv6 multicast" all_nodes_answer
	check "datagram mode: a file is copied over IPv6" copy_reaches "${IPV6[a]}" "${IPOIB[b]}"
	check "datagram mode: iperf3" run_iperf "${IPV4[a]}"
	check "datagram mode: iperf3 over IPv6, reversed" run_iperf "${IPV6[a]}" --reverse
	check "the child: a file is copied" copy_reaches "${CHILD_IPV4[a]}" $CHILD
	check "the child: iperf3" run_iperf "${CHILD_IPV4[a]}"
fi
check "connected mode: ping, over IPv4 and IPv6" connections_cross
check "connected mode: a file is copied over IPv6" copy_reaches "${IPV6[a]}" "${IPOIB[b]}"
check "connected mode: iperf3" run_iperf "${IPV4[a]}"
if is_long; then
	check "connected mode: iperf3 over IPv6, both ways" run_iperf "${IPV6[a]}" --bidir
	check "the child in connected mode: ping" children_connect
	check "the child in connected mode: a file is copied" copy_reaches "${CHILD_IPV4[a]}" $CHILD
	check "one side in each mode" modes_mix
	check "an interface goes down and up, during traffic" interface_returns
	check "opensm is killed and returns" manager_returns
fi
check "back in datagram mode, the connections end" connections_end
check "rdma link del, under iperf3 in connected mode" removed_under_iperf rdma link del sibb
prepare "the device returns" device_returns
check "rmmod, under iperf3 in connected mode" removed_under_iperf rmmod softib
end_script
