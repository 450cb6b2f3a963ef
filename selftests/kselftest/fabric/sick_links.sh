#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Widths, speeds and bit errors as the stock diagnostics set and show them, and adaptive routing.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

# link_info SWITCH PORT
link_info() {
	iblinkinfo --line | grep -E "^\S+ \" *$1\" +[0-9]+ +$2\["
}

tree_is_up() {
	build_fabric "fat-tree 8 radix 4" devices hca0,hca7
	start_manager opensm hca0
	await_line opensm "SUBNET UP"
}

# lowers WORDS RESULT: runs ibportstate on an uplink, as one would by hand.
lowers() {
	local words

	read -ra words <<<"$1"
	ibportstate -D 0,1 3 "${words[@]}"
	await_port sw0/3 "ACTIVE phys-state LinkUp $2"
	ibportstate -D 0,1 3 reset
	sleep 0.3
	await_port sw0/3 "ACTIVE phys-state LinkUp $2"
	expect_text "$(link_info leaf0 3)" "Could be"
	ibportstate -D 0,1 3 reset
	await_port sw0/3 "ACTIVE phys-state LinkUp width 4x speed EDR"
}

path_rate() {
	saquery -p --src-to-dst "$(lid hca0):$(lid hca7)" | sed -n 's/.*rate\.\.*//p'
}

has_path_rate() {
	[[ $(path_rate) == "$1" ]]
}

# The SA's rate codes 0x90 and 0x82 are 100 and 2.5 Gbit/s.
a_slow_cable_is_noticed() {
	has_path_rate 0x90
	softib cable set hca7 width 1x speed SDR
	await_port hca7/1 ACTIVE
	expect_text "$(link_info leaf3 2)" "1X +2.5 Gbps Active.*Could be 4X Could be 25.78125 Gbps"
	expect_text "$(attribute hca7 rate)" "^2.5 Gb/sec \(1X SDR\)"
	wait_until "$PATIENCE" has_path_rate 0x82
	softib cable set hca7 width 4x speed EDR
	wait_until "$PATIENCE" has_path_rate 0x90
	expect_text "$(log_of opensm)" "num:128"
}

optional_counters_are_answered() {
	local lid option

	lid=$(switch_lid leaf0)
	start server a ib_write_bw -d hca7 -F -n 16 -s 64K --sl 5
	wait_until "$PATIENCE" is_listening "$PERFTEST_PORT"
	ib_write_bw -d hca0 -F -n 16 -s 64K --sl 5 localhost || true # its clock does not matter here
	expect_text "$(perfquery -X "$(lid hca0)")" "^XmtDataSL5:\.+26[0-9]{4}$" "^XmtDataSL4:\.+0$"
	expect_text "$(perfquery -S "$lid" 1)" "^RcvDataSL5:\.+26[0-9]{4}$"
	for option in -c -T -D -E --vlxmitcounters --swportvlcong --rcvcc --slrcvfecn --slrcvbecn; do
		expect_text "$(perfquery "$option" "$lid" 1 2>&1)" "^PortSelect:\.+1$"
	done
	perfquery -X -R "$(lid hca0)"
	expect_text "$(perfquery -X "$(lid hca0)")" "^XmtDataSL5:\.+0$"
}

bit_errors_reach_the_counters() {
	softib fault set hca7 ber 2e-7
	expect_text "$(softib fault show)" "^hca7/1: ber 2e-7 seed"
	cross hca0 hca7
	await_line opensm "num:129"
	softib fault clear hca7 ber
	expect_text "$(perfquery -T "$(lid hca7)" 1)" "RS-FEC Active" "^PortFECCorrectedSymbolCtr:\.+[1-9]"
	expect_text "$(perfquery -x "$(lid hca7)")" "^SymbolErrorCounter:\.+$(count hca7/1 symbol_errors)$"
	expect_number "sysfs's receive errors" "$(attribute hca7 counters/port_rcv_errors)" -eq "$(count hca7/1 drop_icrc)"
	expect_number "its link recoveries" "$(attribute hca7 counters/link_error_recovery)" -ge 1
	softib fault set hca7 ber 1e-4
	port_is hca7/1 "DOWN phys-state Polling"
	softib fault clear hca7
	await_port hca7/1 "ACTIVE phys-state LinkUp width 4x"
}

# forces OPTION RESULT
forces() {
	kill_jobs
	echo "$1" >"$WORK/opensm.conf"
	sweep hca0
	rm "$WORK/opensm.conf"
	# ERR 5401 is for the sweep that the links' traps have started when opensm exits.
	! grep ERR "$WORK/opensm.log" | grep -v 'ERR 5401' || fail "opensm has logged errors"
	expect_number "the cables at $2" "$(softib cable show | grep -c "ACTIVE.* $2")" -eq 16
}

forces_when_fresh() {
	build_fabric "fat-tree 8 radix 4" devices hca0
	forces "$@"
}

doctor_finds() {
	[[ $(softib doctor interval 0.1 2>&1) == *"$1"* ]]
}

both_ends_of_ethernet_change() {
	remove_fabric
	ip link add sibrate0 type veth peer name sibrate1
	trap 'ip link delete sibrate0' EXIT
	ip link set sibrate0 up
	ip link set sibrate1 up
	rdma link add left type softib netdev sibrate0
	rdma link add right type softib netdev sibrate1
	await_active left right
	softib port set left speed HDR
	await_port right/1 "ACTIVE phys-state LinkUp width 4x speed HDR"
	softib cable set right width 2x
	await_port left/1 "ACTIVE phys-state LinkUp width 2x max-width 4x speed HDR"
	ibportstate -C left -D 0 1 espeed 1 || true # it may ask the peer while the link retrains
	await_port right/1 "LinkUp width 2x max-width 4x speed FDR"
	sweep left # ibportstate has set an SM LID, which ends self-start
	cross left right
	softib port set right speed EDR
	ibportstate -C right -D 0 1 width 2 || true
	ibportstate -C left -D 0 1 width 1 || true
	await_port left/1 Polling
	wait_until "$PATIENCE" doctor_finds no_common_rate
}

# No opensm runs, so nothing else can route round the cables. Ports 3 and 4 are the uplinks.
adaptive_routing_needs_no_sweep() {
	local used=3

	build_fabric "fat-tree 8 radix 4" devices hca0,hca7 adaptive
	sweep hca0
	start_traffic_between hca0 hca7
	(($(count leaf0/3 tx_bytes) > $(count leaf0/4 tx_bytes))) || used=4
	softib fault set "leaf0/$used" ber 1e-9
	await_rise "leaf0/$((7 - used))" tx_bytes 1000000
	softib cable pull "leaf0/$((7 - used))"
	await_rise "leaf0/$used" tx_bytes 1000000
	stop_traffic
	expect_number "moves" "$(total leaf0 '^adaptive_moves$')" -ge 2
	softib fabric set adaptive off
	! softib switch show | grep -w adaptive || fail "a switch is still adaptive"
}

begin_fabric_script
prepare "the tree is up" tree_is_up
check "ibportstate lowers a width under opensm" lowers "width 1" "width 1x max-width 4x speed EDR"
check "ibportstate lowers a speed under opensm" lowers "espeed 1" "width 4x speed FDR"
check "a slow cable shows in iblinkinfo, sysfs and the SA" a_slow_cable_is_noticed
check "perfquery's optional counters" optional_counters_are_answered
check "bit errors reach perfquery, sysfs and opensm's log" bit_errors_reach_the_counters
check "force_link_speed lowers a running fabric" forces "force_link_speed 3" "speed DDR"
check "force_link_width lowers a fresh one" forces_when_fresh "force_link_width 1" "width 1x"
check "both ends of a cable over Ethernet change" both_ends_of_ethernet_change
check "adaptive routing leaves a sick and a dead cable without a sweep" adaptive_routing_needs_no_sweep
end_script
