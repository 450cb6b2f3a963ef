#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perftest and the pingpong programs, on a self-started pair and then under opensm.
# Suites: 6.1 6.12
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/lib/sides.sh"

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
	check "ibv_rc_pingpong $1" run_pingpong ibv_rc_pingpong 8192
	check "ibv_ud_pingpong $1" run_pingpong ibv_ud_pingpong 4096
}

begin_script
prepare "the pair comes up" bring_up_pair
check_programs "without opensm" "$(scaled ib_write_bw '')"
check "opensm takes over" start_opensm
check_programs "under opensm"
check "every byte is right under opensm" run_verbs 'Rc.SizesAroundEachPathMtu:Rc.AllServiceLevelsAtOnce:Ud.Sizes*'
end_script
