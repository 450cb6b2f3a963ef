#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the stock diagnostics say of a fat tree: four leaves, two spines and eight HCAs.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

tree_is_up() {
	build_fabric "fat-tree 8 radix 4 speed HDR width 2x" devices hca0,hca7
	start_manager opensm hca0
	await_line opensm "SUBNET UP"
}

# Each line of a topology, after the line that names its node; in order. opensm has chosen the LIDs.
canonical() {
	softib -d fabric check "$1" | sed 's/lid [0-9]*/lid/g' |
		awk '/^(Switch|Ca)/ { node = $3 } /^(Switch|Ca|\[)/ { print node, $0 }' | sort
}

discovery_matches_file() {
	ibnetdiscover -C hca0 >"$WORK/found.topo"
	expect_text "$(softib fabric check "$WORK/found.topo")" "^6 switches, 8 HCAs, 0 routers, 16 cables$"
	expect_text "$(canonical "$WORK/found.topo")" "2xHDR"
	diff <(canonical "$WORK/fabric.topo") <(canonical "$WORK/found.topo")
}

tools_list_the_fabric() {
	expect_number "switches" "$(ibswitches -C hca0 | grep -c '^Switch')" -eq 6
	expect_number "hosts" "$(ibhosts -C hca0 | grep -c '^Ca')" -eq 8
	expect_number "Active ends" "$(iblinkinfo -C hca0 | grep -c 'Active/  LinkUp')" -eq 32
	expect_number "node records" "$(saquery -C hca7 NR | grep -c 'NodeRecord dump')" -eq 14
	expect_text "$(sminfo -C hca7)" "sm lid $(lid hca0) .*SMINFO_MASTER"
	expect_text "$(ibroute -C hca0 "$(switch_lid sw0)")" "^14 valid lids dumped" \
		"^$(printf '0x%04x' "$(lid hca0)") 001 "
	expect_text "$(ibqueryerrors -C hca0)" "14 nodes checked, 0 bad nodes found"
}

# Prints "GUID/PORT BYTES" for each port of each switch.
transmitted() {
	local guid lid

	softib -j switch show | jq -r '.[] | "\(.guid) \(.lid)"' | while read -r guid lid; do
		perfquery -C hca0 -x -a -l "$lid" |
			awk -F '[.]+' -v guid="$guid" '/^PortSelect/ { port = $2 }
				/^PortXmitData/ { print guid "/" port, 4 * $2 }'
	done | sort
}

only_the_traced_ports_carry_data() {
	local size=$((5 << 20)) traced busy

	traced=$(ibtracert -C hca0 "$(lid hca0)" "$(lid hca7)" |
		awk -F '[][{}]' '/^\[/ { if (guid) print guid "/" $2; guid = $4 }' | sort)
	transmitted >"$WORK/before"
	start server a ib_write_bw -d hca7 -F -n 80 -s 64K
	wait_until "$PATIENCE" is_listening "$PERFTEST_PORT"
	ib_write_bw -d hca0 -F -n 80 -s 64K localhost || true # its clock does not matter here
	busy=$(join "$WORK/before" <(transmitted) | awk -v size="$size" '
		{ rise = $3 - $2 }
		rise >= size && rise < size * 1.05 { print $1; next }
		rise > size / 20 { print $1, "rose by", rise }')
	expect_number "the ports traced" "$(wc -l <<<"$traced")" -eq 3
	diff <(echo "$traced") <(echo "$busy")
}

ibportstate_switches_a_port() {
	local lid

	lid=$(switch_lid sw0)
	expect_text "$(ibportstate -C hca0 "$lid" 2 query)" "^LinkState:\.+Active" "^LinkWidthActive:\.+2X"
	ibportstate -C hca0 "$lid" 2 disable
	wait_until "$PATIENCE" port_is sw0/2 Disabled
	port_is hca1/1 DOWN
	ibportstate -C hca0 "$lid" 2 enable
	wait_until "$PATIENCE" port_is hca1/1 ACTIVE
	expect_text "$(ibqueryerrors -C hca0 || true)" "port 2: \[LinkDownedCounter == 1( \(1.000\))?\]"
	perfquery -C hca0 -R "$lid" 2
	expect_text "$(perfquery -C hca0 "$lid" 2)" "^LinkDownedCounter:\.+0$"
}

ibdiagnet_finds_the_fabric() {
	local report

	hash ibdiagnet 2>/dev/null || skip "needs ibutils"
	mkdir "$WORK/ibdiagnet"
	report=$(timeout "$RUN_SECONDS" ibdiagnet -i 1 -o "$WORK/ibdiagnet" 2>&1) || true
	expect_text "$report" "14 nodes \(6 Switches & 8 CA-s\) discovered" "No bad Guids were found"
}

begin_fabric_script
prepare "the tree is up" tree_is_up
check "ibnetdiscover prints the fabric that the file described" discovery_matches_file
check "ibswitches, ibhosts, iblinkinfo, saquery, sminfo, ibroute and ibqueryerrors" tools_list_the_fabric
check "PortXmitData rises only on the ports that ibtracert names" only_the_traced_ports_carry_data
check "ibdiagnet finds the fabric" ibdiagnet_finds_the_fabric
check "ibportstate disables and enables a port" ibportstate_switches_a_port
end_script
