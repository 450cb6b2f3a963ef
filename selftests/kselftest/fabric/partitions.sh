#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the example of Documentation/guide/partitions.md, and checks that P_Keys are enforced.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

# write FROM TO: in the partition that each has beside the default one.
write() {
	local command=(ib_write_bw -F -n 5 -s 64 -u 14 --pkey_index 1 -p "$PERFTEST_PORT") status=0

	start sink a "${command[@]}" -d "$2"
	wait_until "$PATIENCE" is_listening "$PERFTEST_PORT"
	"${command[@]}" -d "$1" localhost 2>&1 || status=$?
	kill_job sink
	return "$status"
}

# expect_stopped FROM TO VIOLATIONS_AT_LID [PORT]
expect_stopped() {
	expect_text "$(write "$1" "$2" || true)" "Failed status 12"
	expect_text "$(smpquery -C server portinfo "${@:3}")" '^PkeyViolations:\.+[1-9]'
}

# manage ENFORCEMENT
manage() {
	kill_jobs
	echo "part_enforce $1" >"$WORK/opensm.conf"
	start_manager opensm server --Pconfig "$WORK/partitions.conf" --sweep 0
	await_line opensm "SUBNET UP"
}

full_meets_limited() {
	expect_text "$(run_example partitions)" ' 0x7fff 0x0001 '
	write server left
	write right server
}

switch_stops_others() {
	local switch

	manage both
	switch=$(softib -j switch show top | jq '.[0].lid')
	expect_stopped left right "$switch" 3
	expect_stopped guest server "$switch" 1
	await_line opensm "num:259"
	expect_number "violations at the HCA" "$(count right/1 pkey_violations)" -eq 0
}

hcas_stop_others() {
	manage off
	expect_stopped left right "$(lid right)"
	await_line opensm "Bad P_Key:0x1 on SL:0 from LID1:$(lid left) .* to LID2:$(lid right) "
	expect_stopped guest server "$(lid server)"
	await_line opensm "Bad P_Key:0x8002 "
}

begin_fabric_script
prepare "a full member and a limited one talk" full_meets_limited
check "a switch stops limited members and non-members, and tells opensm" switch_stops_others
check "HCAs stop them, where the switch does not" hcas_stop_others
end_script
