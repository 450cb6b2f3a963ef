#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fabrics under opensm: its routing engines, its failure, and a pulled cable.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

hcas_on_lo() {
	rdma link add sib1 type softib netdev lo
	rdma link add sib2 type softib netdev lo
	await_active sib1 sib2
	cross sib1 sib2
	expect_number "the packets through the switch" "$(count local/2 tx_packets)" -gt 0
	rdma link del sib1
	rdma link del sib2
	[[ ! $(softib switch show) ]] || fail "the switch outlives its HCAs"
}

# The service level is the subnet administrator's, since some engines route by lanes.
# engine NAME 'SHAPE...' LAST_HCA OPTION...
engine() {
	local path

	build_fabric "$2" devices "hca0,$3"
	start_manager opensm hca0 --routing_engine "$1,no_fallback" "${@:4}"
	await_line opensm "SUBNET UP"
	expect_text "$(log_of opensm)" "$1 tables configured on all switches"
	path=$(saquery -C hca0 --src-to-dst "$(lid hca0):$(lid "$3")")
	[[ $path =~ [[:space:]]sl\.+(0x[0-9A-Fa-f]+) ]] || fail "$path"
	cross hca0 "$3" --sl "$((BASH_REMATCH[1]))"
}

standby_takes_over() {
	build_fabric "fat-tree 8 radix 4" devices hca0,hca7
	printf '%s\n' "sminfo_polling_timeout 500" "polling_retry_number 2" >"$WORK/opensm.conf"
	start_manager master hca0 --priority 2
	await_line master "SUBNET UP"
	start_manager standby hca7 --priority 1
	await_line standby "Entering STANDBY state"
	start_traffic_between hca0 hca7
	kill_job master
	await_line standby "SUBNET UP"
	expect_number "the manager's LID" "$(($(attribute hca0 sm_lid)))" -eq "$(lid hca7)"
	stop_traffic
	expect_number "timeouts and drops" "$(total hca0 'rc_timeouts|drop_tx|link_downed')" -eq 0
	rm "$WORK/opensm.conf"
}

# Periodic sweeps are off, so only the trap can make opensm reroute.
cable_is_pulled() {
	local uplink

	build_fabric "fat-tree 8 radix 4" devices hca0,hca7
	start_manager opensm hca0 --sweep 0
	await_line opensm "SUBNET UP"
	start_traffic_between hca0 hca7 --ack-timeout 18
	uplink=$(ibtracert -C hca0 -n "$(lid hca0)" "$(lid hca7)" | sed -nE '3s/^\[([0-9]+)\].*/\1/p')
	await_rise "sw0/$uplink" tx_bytes 100000
	softib cable pull "sw0/$uplink"
	await_line opensm "num:128"
	await_rise hca7/1 rx_bytes 300000
	stop_traffic
}

long_chain() {
	build_fabric "chain 60" devices hca0,hca59
	sweep hca0
	cross hca0 hca59
	expect_number "the packets in the middle" "$(total sw30 '^tx_packets$')" -gt 0
}

several_lids() {
	local base

	build_fabric "fat-tree 8 radix 4" devices hca0,hca7
	sweep hca0 --lmc 2
	base=$(lid hca7)
	expect_text "$(smpquery -C hca0 portinfo $((base + 3)))" "^Lid:\.+$base$" "^LMC:\.+2$"
	cross hca0 hca7
}

# Checks a switch, an HCA that is an RDMA device, and an HCA that is not.
mkey_guards_every_node() {
	local route

	build_fabric "chain 1 hcas 3" devices hca0,hca1
	printf '%s\n' "m_key 0x1234" "m_key_protection_level 2" >"$WORK/opensm.conf"
	sweep hca0
	rm "$WORK/opensm.conf"
	for route in 0,1 0,1,2 0,1,3; do
		! smpquery -C hca0 -t 100 -D portinfo "$route" || fail "$route answers without the key"
		expect_text "$(smpquery -C hca0 -y 0x1234 -D portinfo "$route")" \
			"^MkeyViolations:\.+[1-9]" "^ProtectBits:\.+2$"
	done
}

begin_fabric_script
check "two HCAs on lo talk without opensm" hcas_on_lo
check "data crosses a chain of 60 switches" long_chain
if runs_in_full; then
	check "opensm routes around a pulled cable, and the transfer is intact" cable_is_pulled
	check "minhop routes a chain" engine minhop "chain 3" hca2
	check "updn routes a fat tree" engine updn "fat-tree 16 radix 8" hca15
	check "ftree routes a fat tree of three levels" engine ftree "fat-tree 16 radix 4" hca15
	check "lash routes a torus" engine lash "torus 5x3" hca8 --qos
	check "dfsssp routes a ring" engine dfsssp "ring 6" hca4 --qos
	check "a standby opensm takes over, and traffic goes on" standby_takes_over
	check "LMC gives a port several LIDs" several_lids
	check "M_Key guards every kind of node" mkey_guards_every_node
fi
end_script
