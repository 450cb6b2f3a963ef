#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The examples of qos.md and congestion.md. Shares are counted in bytes, not timed.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/flows.sh"

weights() {
	local shares

	expect_number "flows of the example" "$(run_example qos | grep -c '^ 65536')" -eq 2
	flood 0 1:0:0 2:0:1
	read -ra shares < <(sample sw0/1 4000000)
	note "bytes on SL 0 and SL 1: ${shares[*]:1:2}"
	expect_number "SL 1's share of SL 0's, in percent" $((100 * shares[2] / shares[1])) -ge 255
	expect_number "SL 1's share of SL 0's, in percent" $((100 * shares[2] / shares[1])) -le 345
}

floor_overrules_weights() {
	local shares

	softib qos set sw0/1 vl 0 floor 75%
	read -ra shares < <(sample sw0/1 4000000)
	expect_number "SL 0's share, in percent" $((100 * shares[1] / (shares[1] + shares[2]))) -ge 70
	expect_text "$(softib qos set sw0/1 vl 3 floor 26% 2>&1 || true)" "add up to more than 100%"
	softib qos set sw0/1 vl 0 floor off
	kill_jobs
}

limits_are_shown() {
	expect_text "$(run_example qos 2)" '^hca1/1: ceiling 20mbit$' '^hca1/1: sl 3 ceiling 5mbit$' \
		'^sw0/1: vl 9 floor 30%$'
	expect_text "$(softib -j qos show hca1)" '"sl":3,"ceiling":5000000'
	expect_text "$(smpdump -C hca0 "$(lid hca1)" 0xff11 1)" '^0000 0000 0000 0000 0000 0000 0000 1388'
	expect_text "$(softib qos set sw0/1 sl 1 ceiling 1gbit 2>&1 || true)" "only an HCA"
	cross hca1 hca0 --sl 3 --gtest_filter=Rc.GlobalRoute
	softib qos set hca1 ceiling off
	softib qos set hca1 sl 3 ceiling off
	[[ ! $(softib qos show hca1) ]] || fail "a ceiling is left"
}

policy_picks_an_sl() {
	printf '%s\n' qos-ulps "default : 0" "any, target-port-guid $(port_guid hca3) : 5" end-qos-ulps \
		>"$WORK/policy.conf"
	start_manager opensm hca0 --qos_policy_file "$WORK/policy.conf" --sweep 0
	await_line opensm "SUBNET UP"
	expect_text "$(saquery -C hca0 --src-to-dst "$(lid hca1):$(lid hca3)")" 'sl\.+0x5'
	expect_text "$(smpquery -C hca0 vlarb "$(lid hca1)")" 'WEIGHT: \|0x40\|0xC0'
}

congestion() {
	local switch

	kill_jobs
	softib fabric down
	expect_text "$(run_example congestion)" 'CCTI_Timer:\.+20000'
	switch=$(softib -j switch show sw1 | jq '.[0].lid')
	flood 0 1:4 6:4
	await_rise hca6/1 becns_received 10
	expect_text "$(ibccquery -C hca0 CongestionLog "$switch")" "DLID:\.+$(lid hca4)$"
	expect_text "$(ibccquery -C hca0 CongestionLog "$(lid hca6)")" "Remote_LID_CN_Entry:\.+$(lid hca4)$"
	expect_text "$(ibccquery -C hca0 CongestionControlTable "$(lid hca6)")" 'CCT_Multiplier:\.+63'
	ibccconfig -C hca0 SwitchPortCongestionSetting "$switch" 1 1 0 3 4 5
	expect_text "$(ibccquery -C hca0 SwitchPortCongestionSetting "$switch" 1)" 'Threshold:\.+0x03' 'Rate:\.+5'
	expect_text "$(ibccquery -C hca0 SwitchCongestionSetting "$switch")" '^Threshold:\.+0x0c'
	for attribute in ClassPortInfo CongestionInfo CongestionKeyInfo Timestamp; do
		ibccquery -C hca0 "$attribute" "$switch"
	done
}

begin_fabric_script
prepare "lanes that opensm weighs 1:3 share a link so" weights
check "a floor overrules the weights, and floors past the link are refused" floor_overrules_weights
check "ceilings and floors are shown, and removed" limits_are_shown
check "a policy file picks a path's SL" policy_picks_an_sl
check "opensm sets up congestion control, and the stock tools read and change it" congestion
end_script
