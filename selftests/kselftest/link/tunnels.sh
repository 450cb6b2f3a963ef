#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Batches of a cable's frames inside a tunnel. The native kernel has no VXLAN.
# Suites: veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/hosts.sh"

# add_tunnel HOST REMOTE
add_tunnel() {
	ip -n "sibh$1" link add tunnel up type vxlan id 7 remote "$2" dstport 4789 udpcsum dev eth0
}

# Batches for host 1 are segmented inside the tunnel, after the NAT. Those for host 2 leave the
# tunnel whole, and are segmented behind a bridge.
vxlan_through_nat() {
	modprobe vxlan || skip "this kernel has no VXLAN"
	new_routed_network 2
	masquerade
	in_network nft add rule ip nat prerouting iifname to1 udp dport 4789 dnat to 10.2.0.2
	in_network ethtool -K to1 tx off tx-gso-list off >/dev/null
	add_tunnel 1 10.1.0.1
	add_tunnel 2 10.1.0.2
	ip -n sibh2 -batch - <<-EOF
		link add bridge up type bridge
		link add outer up master bridge type veth peer name inner
		link set inner up
		link set tunnel master bridge
	EOF
	at 2 ethtool -K outer tx-gso-list off >/dev/null
	keep_order
	at 1 rdma link add sib1 type softib netdev tunnel
	at 2 rdma link add sib2 type softib netdev inner
	await_pair 1 2
	cross sib1 sib2 --gtest_filter=Rc.SizesAroundEachPathMtu
	cross sib2 sib1 --gtest_filter=Rc.SizesAroundEachPathMtu
	expect_resends_under 2 1
	expect_resends_under 2 2
	expect_none drop_icrc 1 2
}

begin_fabric_script
check "checked transfers cross VXLAN, a NAT and a bridge, with few resends" vxlan_through_nat
end_script
