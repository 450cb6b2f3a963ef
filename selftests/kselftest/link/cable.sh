#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A cable that loses, damages or stops carrying frames.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/pair.sh"

TRANSFERS='Rc.SizesAroundEachPathMtu:Rc.SeededMixture:Ud.SizesUpToTheMtu'

frames_are_lost() {
	local resends retransmits

	resends=$(counter_sum cable_resends)
	retransmits=$(counter_sum rc_retransmits)
	with_impairment loss 5%
	run_verbs "$TRANSFERS"
	resends=$(($(counter_sum cable_resends) - resends))
	note "the cable resent $resends frames"
	expect_number cable_resends "$resends" -gt 0
	expect_number rc_retransmits "$(counter_sum rc_retransmits)" -eq "$retransmits"
}

frames_are_shuffled() {
	with_impairment delay 2ms 2ms duplicate 5%
	run_verbs Rc.SizesAroundEachPathMtu
	expect_number drop_frame_duplicate "$(counter_sum drop_frame_duplicate)" -gt 0
}

icrc_has_failed() {
	(($(counter_sum drop_icrc) >= 5))
}

frames_are_corrupted() {
	start_traffic --ack-timeout "$(scaled 15 17)"
	with_impairment corrupt 2%
	wait_until "$((2 * PATIENCE))" icrc_has_failed
	stop_traffic
	expect_number rc_retransmits "$(counter_sum rc_retransmits)" -gt 0
}

# await_path_mtu SIDE BYTES
await_path_mtu() {
	await_true "$1" "softib cable show sib$1 | grep -q 'path-mtu $2 '" ||
		fail "$(on "$1" softib cable show)"$'\n'"the path MTU of side $1 is not $2"
}

# The mean frame that side b receives during large transfers shows the cable's MTU.
# change_mtu MTU LEAST_MEAN
change_mtu() {
	local downs frames bytes mean

	downs=$(counter a link_downed)
	both set_mtu "$1"
	both await_path_mtu "$1"
	frames=$(counter b rx_frames)
	bytes=$(counter b rx_bytes)
	run_verbs 'Rc.SizesAroundEachPathMtu:Rc.LargeMessages:Ud.SizesUpToTheMtu'
	mean=$((($(counter b rx_bytes) - bytes) / ($(counter b rx_frames) - frames)))
	expect_number "the mean frame" "$mean" -le "$1"
	expect_number "the mean frame" "$mean" -ge "$2"
	expect_number link_downed "$(counter a link_downed)" -eq "$downs"
}

mtu_is_too_small() {
	set_mtu a 1279
	await_state a DOWN
	both set_mtu 1500
	both await_state ACTIVE
}

netdev_goes_down() {
	on a ip link set "${NETDEV[a]}" down
	await_state a DOWN
	on a ip link set "${NETDEV[a]}" up
	both await_state ACTIVE
	run_verbs Rc.GlobalRoute
}

guest_is_paused() {
	local downs

	in_lab || skip "needs two guests"
	downs=$(counter_sum link_downed)
	start_traffic
	lab pause b
	sleep 5
	lab resume b
	stop_traffic
	expect_number link_downed "$(counter_sum link_downed)" -eq "$downs"
}

# On one machine, a cable that carries nothing stands in for a dead peer.
peer_is_killed() {
	start_traffic --ack-timeout "$(scaled 16 17)"
	if in_lab; then lab kill b; else both impair loss 100%; fi
	await_end requester 1 "$((2 * PATIENCE))"
	expect_text "$(log_of requester)" '"transport retry counter exceeded"; all [0-9]+ after it were flushed'
	await_state a DOWN
}

peer_returns() {
	if in_lab; then
		lab start b
		load_module b
		add_link b
	else
		kill_jobs
		both repair
	fi
	both await_state ACTIVE
	run_verbs Rc.GlobalRoute
}

begin_script
prepare "the pair comes up" bring_up_pair
# This case comes first, because killing guest b would hide the leaks of earlier cases from
# kmemleak.
check "a killed peer ends requests in RETRY_EXC and flushes, and the link goes Down" peer_is_killed
prepare "the link retrains when the peer returns" peer_returns
check "a guest paused for 5 s keeps its link and its traffic" guest_is_paused
check "the cable repairs 5% loss each way, and RC retransmits nothing" frames_are_lost
check "reordered and duplicated frames do no harm" frames_are_shuffled
check "the ICRC catches corrupted frames, and RC repairs them" frames_are_corrupted
check "Ethernet MTU 1280 carries IB MTU 4096, and the link stays up" change_mtu 1280 1
check "Ethernet MTU 9000 is used, and the link stays up" change_mtu 9000 1501
check "an MTU below 1280 takes the link down until it is raised" mtu_is_too_small
check "the link follows its netdev down and up" netdev_goes_down
end_script
