#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The addresses that opensm hands out, with checked data on each.
#
#   left  [1] [2] ===+
#   right [1] [2] ===+=== top --- [1] third, where opensm runs
#
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

DEVICES=(--device left --peer-device right --third-device third)

fabric_is_up() {
	cat >"$WORK/fabric.topo" <<-EOF
		Switch 8 "top"
		[1] "left"[1]
		[2] "left"[2]
		[3] "right"[1]
		[4] "right"[2]
		[5] "third"[1]
		Hca 2 "left"
		Hca 2 "right"
		Hca 1 "third"
	EOF
	softib fabric up "$WORK/fabric.topo"
	await_active left right third
}

start_tests() {
	start tests a softib-verbs "${DEVICES[@]}" --gtest_filter="$1"
}

# A test skips if the fabric lacks what it needs. This fabric has everything, so a skip is a
# failure.
expect_tests_passed() {
	expect_gtest_success tests
	! log_of tests | grep -B 3 SKIPPED || fail "a test was skipped"
}

run_tests() {
	start_tests "$1"
	expect_tests_passed
}

# counters DEVICE xmit|rcv: prints words and packets, once sysfs and perfquery agree on them.
counters() {
	local sysfs

	sysfs="$(attribute "$1" "counters/port_$2_data") $(attribute "$1" "counters/port_$2_packets")"
	[[ $(perfquery -C "$1" -P 1 -x) =~ Port${2^}Data:\.+([0-9]+).*Port${2^}Pkts:\.+([0-9]+) ]]
	[[ ${BASH_REMATCH[*]:1} == "$sysfs" ]] || fail "perfquery says ${BASH_REMATCH[*]:1}, and sysfs $sysfs"
	echo "$sysfs"
}

# UC sends nothing but the message: 98 packets, each with an LRH, a BTH and an ICRC, the last padded.
counters_add_up() {
	local packets=98 words before after

	words=$(((100001 + 3 + packets * (8 + 12 + 4)) / 4))
	before="$(counters left xmit) $(counters right rcv)"
	run_tests Uc.SendOf100001Bytes
	after="$(counters left xmit) $(counters right rcv)"
	read -ra before <<<"$before"
	expect_text "$after" \
		"^$((before[0] + words)) $((before[1] + packets)) $((before[2] + words)) $((before[3] + packets))$"
}

# With the default partition, these fill a port's P_Key table.
print_partitions() {
	local key

	echo "Default=0x7fff : ALL=full;"
	echo "limited=0x1 : ALL=limited;"
	echo "mixed=0x2 : ALL=limited, $(port_guid right)=full;"
	for ((key = 3; key < 32; key++)); do
		echo "full$key=$key : ALL=full;"
	done
}

# The switch admits every P_Key, so that the HCAs' own checks are what is tested.
manager_takes_over() {
	local event

	print_partitions >"$WORK/partitions.conf"
	printf '%s\n' "subnet_prefix 0xfec0000000001234" "part_enforce off" >"$WORK/opensm.conf"
	expect_text "$(attribute left gids/0)" "^fe80:0000:0000:0000:"
	start events a stdbuf -oL ibv_asyncwatch -d right
	await_line events "async event FD"
	start_manager opensm third --lmc 2 --Pconfig "$WORK/partitions.conf" --sweep 0
	await_line opensm "SUBNET UP"
	for event in LID_CHANGE PKEY_CHANGE SM_CHANGE CLIENT_REREGISTER; do
		await_line events "IBV_EVENT_$event \([0-9]+\), port 1"
	done
	kill_job events
}

new_prefix() {
	expect_text "$(attribute left gids/0)" "^fec0:0000:0000:1234:"
	run_tests 'Rc.GlobalRoute:Ud.Sizes*'
}

manager_knows() {
	[[ $(saquery -C third NR "$(lid left)") == *"$1"* ]]
}

# Periodic sweeps are off, so only the trap can make opensm read the description.
description_is_reported() {
	softib hca set left description "a new description"
	wait_until "$PATIENCE" manager_knows "a new description"
}

cable_is_pulled() {
	start_tests 'Managed.TrafficMoves*'
	await_line tests "now pull"
	softib cable pull left/1
	await_line tests "now plug"
	softib cable plug left/1
	expect_tests_passed
}

begin_fabric_script
prepare "the fabric is up" fabric_is_up
check "sysfs and perfquery count a message's bytes and headers in words" counters_add_up
prepare "opensm takes over, and a program gets an event for each change" manager_takes_over
check "GIDs and packets have the new subnet prefix" new_prefix
check "LMC and path bits" run_tests 'Managed.*Lid*'
check "a full table of P_Keys" run_tests 'Managed.EveryPKey*'
check "alias GUIDs from the SA" run_tests 'Managed.EveryAlias*'
check "multicast among three HCAs" run_tests 'Managed.SwitchCopies*'
check "a new node description reaches opensm" description_is_reported
check "traffic migrates to the second port when a cable is pulled, and back" cable_is_pulled
end_script
