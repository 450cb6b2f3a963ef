#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perftest and the pingpong programs, on a self-started pair and then under opensm.
# perftest's -R is in cm.sh.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/pair.sh"

# perftest spends a quarter of a second on its clock for each size, so all twelve
# runs of every size take minutes, and are left to SOFTIB_LONG=1.
# check_programs CONDITION [PROGRAM_TO_RUN_WITH_EVERY_SIZE]
check_programs() {
	local program

	for program in ib_{write,read,send}_{bw,lat}; do
		if [[ $program == "${2:-}" || $SOFTIB_LONG == 1 ]]; then
			check "$program -a $1" run_perftest 8388608 "$program" -a
		else
			check "$program -s 16384 $1" run_perftest 16384 "$program" -s 16384
		fi
	done
	check "ibv_rc_pingpong $1" run_pingpong ibv_rc_pingpong 8192 -e
	check "ibv_ud_pingpong $1" run_pingpong ibv_ud_pingpong 4096 -e
}

# The transports on which perftest runs each verb.
declare -A TRANSPORTS=([send]="RC UC UD XRC" [write]="RC UC XRC" [read]="RC XRC" [atomic]="RC XRC")

# check_perftest_options PROGRAM TRANSPORT: each option that the program takes, and all at once.
check_perftest_options() {
	local option options=()

	[[ $1 != *_bw ]] || options+=(-b "-q 16")
	[[ $1 != ib_send_* ]] || options+=(--use-srq)
	[[ $1 == ib_write_* ]] || options+=(-e)
	# perftest gives 16 QPs one QP's receives on an SRQ, and waits for ever for a dropped message.
	[[ $1$2 == ib_send_bwU? ]] || ((${#options[@]} < 2)) || options+=("${options[*]}")
	[[ $1 != ib_atomic_* ]] || options+=("-A CMP_AND_SWAP")
	for option in "" "${options[@]}"; do
		# shellcheck disable=SC2086 # an option may be several words
		check_perftest "$1" "$2" $option
	done
}

check_all_of_perftest() {
	local verb transport

	for verb in send write read atomic; do
		for transport in ${TRANSPORTS[$verb]}; do
			check_perftest_options "ib_${verb}_bw" "$transport"
			check_perftest_options "ib_${verb}_lat" "$transport"
		done
	done
	check_perftest ib_send_bw UD -g
	check_perftest ib_send_lat UD -g
}

check_some_of_perftest() {
	check_perftest ib_atomic_bw XRC -b
	check_perftest ib_send_bw RC -b -q 16 --use-srq -e
	check_perftest ib_send_lat UC --use-srq -e
	check_perftest ib_send_bw UD -g
}

# ibv_xsrq_pingpong reports its exchanges differently, and its -c is the number of clients.
run_xsrq_pingpong() {
	run_stock ibv_xsrq_pingpong -s 8192 -n 50 "$@"
	expect_stock_success
	expect_text "$(log_of client)" "^success"
}

# check_pingpongs [OPTION...]
check_pingpongs() {
	check "ibv_uc_pingpong $*" run_pingpong ibv_uc_pingpong 8192 "$@"
	check "ibv_srq_pingpong $*" run_pingpong ibv_srq_pingpong 8192 "$@"
	check "ibv_xsrq_pingpong $*" run_xsrq_pingpong "$@"
}

begin_script
prepare "the pair comes up" bring_up_pair
check_programs "without opensm" "$(scaled ib_write_bw '')"
check "opensm takes over" start_opensm
! is_long || check_programs "under opensm"
check "every byte is right under opensm" run_verbs 'Rc.SizesAroundEachPathMtu:Rc.AllServiceLevelsAtOnce:Ud.Sizes*'
check_pingpongs -e
if is_long; then
	check_pingpongs -g 0
	check "ibv_ud_pingpong -g 0" run_pingpong ibv_ud_pingpong 4096 -g 0
	check "ibv_rc_pingpong -g 0" run_pingpong ibv_rc_pingpong 8192 -g 0
	check "ibv_rc_pingpong with ibv_wr_* and timestamps" run_pingpong ibv_rc_pingpong 8192 -N -t
	check "ib_read_bw on 1,024 QPs" run_perftest 65536 ib_read_bw -q 1024 -t 1 -s 65536
	check_all_of_perftest
else
	check_some_of_perftest
fi
end_script
