#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `softib config`, and the completion of names, on one machine.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

FILE=$WORK/softib.conf

devices() {
	echo /sys/class/infiniband/*
}

everything() {
	softib port show | cut -d : -f 1
	softib fabric show
	devices
}

write_file() {
	softib fabric generate chain 1 hcas 2 >"$WORK/pair.topo"
	cat >"$FILE" <<-EOF
		softib switch add top ports 4 description 'rack "1"; \$x'
		rdma link add wire0 type softib netdev sibveth0
		rdma link add loop0 type softib netdev lo
		rdma link add roce0 type softib_roce netdev sibveth1
		softib router add gate
		softib fabric up pair.topo devices hca0
		softib cable add gate/1 to top/4 rate 10mbit
		softib qos set hca0 ceiling 5mbit
		softib route add gate default via fec0::1
	EOF
	softib hca add bystander
	everything >"$WORK/before"
}

nothing_changed() {
	everything | diff "$WORK/before" -
}

# refused PATTERN
refused() {
	local output status=0

	output=$(softib config up "$WORK/bad.conf" 2>&1) || status=$?
	expect_number "the status" "$status" -eq 1
	expect_text "$output" "^softib: $WORK/bad.conf: $1"
}

# then_refused LINE PATTERN
then_refused() {
	printf '%s\n' "$(<"$FILE")" "$1" >"$WORK/bad.conf"
	refused "line 10: $2"
}

file_is_applied() {
	softib config wait "$FILE"
	softib config up "$FILE"
	expect_text "$(softib switch show top; softib cable show; softib qos show; softib route show; devices)" \
		'description "rack \\"1\\"; [$]x"' '^(top/4|gate/1): .* rate 10mbit' '^wire0/1: netdev sibveth0' \
		'^hca0/1: ceiling 5mbit' '^gate: .* via fec0::1' '/hca0 .*/loop0 .*/roce0 .*/wire0'
	cp "$FILE" "$WORK/bad.conf"
	refused 'line [0-9]: .* exists already'
	test -d /sys/class/infiniband/wire0
}

names_are_completed() {
	[[ $(softib --complete switch delete t) == top && $(softib --complete route add '') == gate ]]
	[[ $(softib --complete cable add hca1 to gate/) == $'gate/1\ngate/2' ]]
	[[ $(softib --complete fabric down '') == pair.topo ]]
}

file_is_removed() {
	softib hca delete loop0
	softib config down "$FILE"
	nothing_changed
}

failures_leave_nothing() {
	then_refused 'softib cable add gate/2 to top/4' ''
	then_refused 'rdma link add wire1 type softib netdev sibveth0' 'cannot add wire1 .*busy'
	then_refused 'rdma link add wire1 type softib netdev sibnone' 'there is no netdev "sibnone"'
	then_refused 'softib hca add bystander' '"bystander" exists already'
	nothing_changed
}

# The tool reads the topology once to check it, and then waits at that line for it again.
signal_leaves_nothing() {
	local tool status=0

	mkfifo "$WORK/slow.topo"
	printf '%s\n' 'softib hca add first' 'softib fabric up slow.topo' >"$WORK/slow.conf"
	softib config up "$WORK/slow.conf" &
	tool=$!
	timeout "$PATIENCE" cp "$WORK/pair.topo" "$WORK/slow.topo"
	wait_until "$PATIENCE" test -d /sys/class/infiniband/first
	# Opening the pipe waits for the tool, so the signal finds it at that line.
	# shellcheck disable=SC2016 # for that shell
	timeout "$PATIENCE" sh -c 'exec >"$1/slow.topo"; kill "$2"; cat "$1/pair.topo"' - "$WORK" "$tool"
	wait "$tool" || status=$?
	expect_number "the status" "$status" -eq 143
	nothing_changed
}

other_drivers_are_spared() {
	rdma link add roce0 type rxe netdev sibveth1 || skip "needs rxe"
	trap 'rdma link del roce0; rmmod rdma_rxe' EXIT
	softib config down "$FILE"
	test -d /sys/class/infiniband/roce0
}

begin_fabric_script
prepare "a file has every kind of line" write_file
prepare "config up makes it all, and only once" file_is_applied
check "nodes, ports and fabrics are completed" names_are_completed
prepare "config down removes what is left of it, and nothing else" file_is_removed
check "a line that fails is named, and nothing stays" failures_leave_nothing
if is_long; then
	check "nor does anything stay after a signal" signal_leaves_nothing
	check "config down spares another driver's device" other_drivers_are_spared
fi
end_script
