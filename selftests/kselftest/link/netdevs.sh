#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Netdevs that cannot carry a cable, and segments on which no link can come up.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/hosts.sh"

# add_master bridge|bond: makes up0 on host 1, with no port yet.
add_master() {
	local options=()

	if [[ $1 == bond ]]; then
		modprobe bonding max_bonds=0 || skip "this kernel has no bonding"
		options=(mode active-backup)
	fi
	new_segment 2
	ip -n sibh1 link add up0 up type "$1" "${options[@]}"
}

# A bond takes only a netdev that is down.
enslave() {
	[[ $1 != bond ]] || ip -n sibh1 link set eth0 down
	ip -n sibh1 link set eth0 master up0
	ip -n sibh1 link set eth0 up
}

# expect_netdev_refused NETDEV ERRNO_TEXT MESSAGE
expect_netdev_refused() {
	expect_refusal "$2" at 1 rdma link add sib1 type softib netdev "$1"
	await_log "$3"
	is_gone sib1
	expect_refusal "$3" at 1 softib switch add sw0 netdev "$1"
	at 1 softib hca add spare device off
	expect_refusal "$3" at 1 softib cable add spare netdev "$1"
	at 1 softib hca delete spare
	await_shown 1 "port show" '. == []'
}

# port_is_refused bridge|bond
port_is_refused() {
	add_master "$1"
	enslave "$1"
	expect_netdev_refused eth0 "already connected" "eth0 is a port of up0: use up0"
	at 1 rdma link add sibroce type softib_roce netdev eth0
	rdma link del sibroce
	at 1 rdma link add sib1 type softib netdev up0
	add_hcas 2
	await_pair 1 2
	talk 1 2
}

# enslaved_later bridge|bond
enslaved_later() {
	add_master "$1"
	add_hcas 1 2
	await_pair 1 2
	enslave "$1"
	await_log "eth0 is a port of up0: use up0"
	await_cable 1 '.state == "DOWN"'
	await_problem 1 wrong_netdev "eth0 is a port of up0"
	ip -n sibh1 link set eth0 nomaster
	ip -n sibh1 link set eth0 up
	await_hosts 1 2

	enslave "$1"
	await_problem 1 wrong_netdev
	at 1 sh -c "$(remedy_for wrong_netdev)"
	await_pair 1 2
	talk 1 2
	await_sound 1 2
}

ipvlan_is_refused() {
	modprobe ipvlan || skip "this kernel has no ipvlan"
	new_segment 1
	ip -n sibh1 link add child link eth0 up type ipvlan mode l2
	expect_netdev_refused child "Wrong medium type" "ipvlan.*eth0.*(UDP|udp)"
}

clones_share_a_mac() {
	new_segment 2
	ip -n sibh2 link set eth0 address "$(mac_of 1)"
	add_hcas 1 2
	await_problem 1 duplicate_mac "$(mac_of 1)"
	await_problem 2 duplicate_mac "$(mac_of 1)"
	await_log "its own MAC address"
	expect_polling 1
	ip -n sibh2 link set eth0 address "$(mac_of 2)"
	await_hosts 1 2
	await_pair 1 2
	talk 1 2
	await_sound 1 2
}

# Broadcasts the hello of version 2 of the cable protocol, ten times a second.
OLD_HOST='
import socket, struct, time, zlib
hello = struct.pack(">HBBHHIQIIHBBQ", 0x4942, 2, 0, 44, 4, 0, 0x0253490000000100, 1, 0, 1500, 1, 1, 0)
ethernet = b"\xff" * 6 + bytes.fromhex("020000007a02") + b"\x88\xb5"
port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
port.bind(("eth0", 0))
while True:
    port.send(ethernet + struct.pack(">I", zlib.crc32(hello)) + hello)
    time.sleep(0.1)'

peer_is_older() {
	new_segment 2
	add_hcas 1
	start old a ip netns exec sibh2 python3 -c "$OLD_HOST"
	await_log "the other end speaks version 2 of the cable protocol"
	await_problem 1 version_mismatch "version 2"
	expect_polling 1
	kill_job old
	add_hcas 2
	await_pair 1 2
	await_sound 1
}

begin_fabric_script
check "a bridge's port is refused with the bridge's name, and the bridge works" port_is_refused bridge
check "a bond's slave is refused with the bond's name, and the bond works" port_is_refused bond
check "a link is down while its netdev is in a bridge, and doctor names the bridge" enslaved_later bridge
check "a link is down while its netdev is in a bond, and doctor names the bond" enslaved_later bond
check "ipvlan is refused with its parent's name" ipvlan_is_refused
check "doctor names the MAC address that two clones share, and a new one mends it" clones_share_a_mac
check "the log and doctor name a peer's older cable protocol" peer_is_older
end_script
