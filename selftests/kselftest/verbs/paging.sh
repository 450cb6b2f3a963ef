#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On-demand paging: under swap and injected faults, in the tools, and with faults that never end.
# Suites: native-veth native-debug-smp
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/verbs.sh"

SWAP=/dev/ram0

stop_swap() {
	on_shell "$1" "swapoff $SWAP; rmmod brd"
}

start_swap() {
	on_shell "$1" "modprobe brd rd_nr=1 rd_size=65536; mkswap $SWAP; swapon $SWAP"
}

churn() {
	! on a grep -q '^brd ' /proc/modules || skip "needs the module brd to itself"
	each_machine start_swap
	trap 'each_machine stop_swap' EXIT
	run_verbs 'Churn.*'
	log_of requester
}

# with_fault FILTER FAULT...: the checked transfers of FILTER, all on on-demand memory.
with_fault() {
	local side

	trap 'on a softib fault clear siba; on b softib fault clear sibb' EXIT
	for side in a b; do
		on "$side" softib fault set "sib$side" "${@:2}"
	done
	run_verbs "$1" --on-demand
	expect_number "the fault's hits" "$(on b softib -j fault show sibb | jq '[.. | .hits? // 0] | add')" -gt 0
}

start_perftest() {
	serve "$(tcp_listens "$PERFTEST_PORT")" ib_write_bw -d siba --odp --run_infinitely -F
	start client b chrt --idle 0 ib_write_bw -d sibb --odp --run_infinitely -F -t 4 "$SERVER"
}

tools_show_faults() {
	trap 'kill_jobs; on a softib fault clear siba' EXIT
	on a softib fault set siba page-delay 3600s
	start_perftest
	await_true a "softib -j qp show siba | grep -q page_fault"
	expect_text "$(on a softib fault show siba)" "page-delay"
	expect_text "$(on a rdma -dd resource show mr dev siba)" "odp explicit"
	await_true a "rdma statistic show mr | grep -q 'page_faults [1-9]'"
	expect_text "$(on a rdma statistic show link siba/1)" "page_faults [1-9]"
}

has_no_fault_thread() {
	! on a pgrep '^softib-odp/'
}

# stuck COMMAND...: runs COMMAND while the job stuck waits for page faults that never end.
stuck() {
	start stuck a softib-verbs --device siba --gtest_filter='Stuck.*'
	await_line stuck "the faults are stuck"
	# shellcheck disable=SC2064 # the process is known now
	trap "on a kill $(log_of stuck | grep -oP 'process \K[0-9]+')" EXIT
	await_true a "pgrep '^softib-odp/'"
	"$@"
	wait_until "$PATIENCE" has_no_fault_thread || fail "a fault's thread is left"
}

kill_owner() {
	kill_job stuck
	expect_no_rc_qp a "$PATIENCE"
}

remove_module() {
	unload_module a
	expect_gtest_success stuck
}

begin_verbs_script
prepare "the pair comes up" bring_up_pair
check "transfers stay right while pages are discarded, remapped and swapped" churn
check "every access faults" with_fault 'Rc.SeededMixture:Ud.Sizes*:Uc.Sizes*:Atomics.Repeated*' page-fault 100%
check "page faults are slow" with_fault 'Rc.SeededMixture:Xrc.TargetServes*' page-delay 50ms
check "softib and rdma show page faults" tools_show_faults
check "a fault that never ends does not keep its process's QPs" stuck kill_owner
check "nor the module" stuck remove_module
end_script
