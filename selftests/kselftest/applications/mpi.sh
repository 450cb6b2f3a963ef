#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Middleware between two guests: Open MPI over UCX, ucx_perftest, libfabric and qperf.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
{
	source "$(dirname "$0")/../lib/ipoib.sh"
	source "$(dirname "$0")/../lib/roce.sh"
}

UCX=("UCX_TLS=rc_verbs,ud_verbs,self")
SSH_PORT=2222
LARGEST=$(scaled $((SOFTIB_LONG ? 4 << 20 : 256 << 10)) $((64 << 10)))

# mpirun, on side a, starts side b's ranks through ssh. That and its own messages go over Ethernet.
start_sshd() {
	start sshd b dropbear -F -E -B -r /run/lab.key -P "$WORK.pid" -p "10.0.0.2:$SSH_PORT"
	await_true b "$(tcp_listens "$SSH_PORT")"
}

# run_mpi [NAME=VALUE...]: two ranks share each guest's CPU, so they must yield it. Open MPI 5
# cannot place ranks on its own host if that is given by address.
run_mpi() {
	local before setting exports=()

	for setting in "${UCX[@]}" "$@"; do
		exports+=(-x "$setting")
	done
	before=$(bytes_sent b)
	start mpirun a mpirun --allow-run-as-root --host a:2,10.0.0.2:2 --bind-to none \
		--mca plm_rsh_args "-p $SSH_PORT -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null" \
		--mca oob_tcp_if_include "${NETDEV[a]}" --mca mpi_yield_when_idle 1 \
		--mca pml ucx --mca osc ucx --mca btl self --mca pml_ucx_tls any --mca pml_ucx_devices any \
		"${exports[@]}" softib-mpi "$LARGEST"
	await_end mpirun 0 $((2 * RUN_SECONDS))
	expect_text "$(log_of mpirun)" "^4 ranks on 2 hosts" \
		"^"{point-to-point,all-reduce,all-to-all,"put and get",atomics}": right"
	expect_number "what side b's port sent" $(($(bytes_sent b) - before)) -ge $((4 * LARGEST))
}

# UCX registers the whole address space once, and falls back to no other method.
mpi_on_demand() {
	local before

	before=$(counter b page_faults)
	run_mpi UCX_IB_REG_METHODS=odp
	expect_number "side b's page faults" $(($(counter b page_faults) - before)) -gt 0
}

# run_ucx_perftest TEST OPTION...: the client tells the server what to run. For a UCT test that
# includes the device's name, which differs here: so these are UCP tests.
run_ucx_perftest() {
	local program=(env "${UCX[@]}" ucx_perftest)

	# A ucx_perftest that was built with MPI assumes that it is an MPI rank, unless told
	# otherwise.
	[[ $(on a ucx_perftest -h 2>&1) != *"MPI mode"* ]] || program+=(-P 0)
	serve "$(tcp_listens 13337)" "${program[@]}"
	run_client "${program[@]}" "$SERVER" -n 50 -w 5 -t "$@"
	expect_stock_success
	expect_text "$(log_of client)" "^Final: +50 "
}

# run_fi_pingpong ENDPOINT SIZE OPTION...
run_fi_pingpong() {
	local options=(-p verbs -e "$1" -S "$2" -I 10 -c "${@:3}")

	serve "$(tcp_listens 47592)" fi_pingpong "${options[@]}"
	run_client fi_pingpong "${options[@]}" "${IPV4[a]}"
	expect_stock_success
	expect_text "$(log_of client)" "^[0-9.]+[km]? +10 +=10 "
}

# run_qperf 'OPTION...' TEST...: each test must report a result above zero. On a debug kernel, qperf
# may spend a second on posting its first 1,024 READs.
run_qperf() {
	local options

	read -ra options <<<"$1"
	serve "$(tcp_listens 19765)" qperf
	run_client qperf "${IPV4[a]}" --time "$(scaled 1 4)" --timeout "$PATIENCE" "${options[@]}" "${@:2}" quit
	expect_stock_success
	log_of client
	! grep -i 'mismatch' "$WORK/client.log" || fail "qperf found wrong values"
	expect_number "the number of results" \
		"$(grep -cE '^ +(bw|recv_bw|latency|msg_rate) += +[0-9.]*[1-9]' "$WORK/client.log")" -eq $(($# - 1))
}

change_to_roce() {
	each_machine unload_ipoib
	kill_job opensm
	both delete_link
	both add_roce
}

check_all_of_ucx_perftest() {
	local test

	for test in tag_lat tag_sync_lat ucp_put_lat stream_lat ucp_am_lat ucp_{add,fadd,swap,cswap}; do
		check "ucx_perftest $test" run_ucx_perftest "$test"
	done
	for test in ucp_put_bw ucp_get stream_bw ucp_am_bw; do
		check "ucx_perftest $test" run_ucx_perftest "$test" -s 100000
	done
}

begin_ipoib_script
prepare "IPoIB comes up" bring_up_ipoib
prepare "side b accepts ssh" start_sshd
check "Open MPI: 4 ranks get right results" run_mpi
check "Open MPI with UCX's implicit on-demand MR" mpi_on_demand
check "ucx_perftest tag_bw" run_ucx_perftest tag_bw -s 100000
check "fi_pingpong on a connected endpoint" run_fi_pingpong msg 65536
if is_long; then
	check "Open MPI on UD alone" run_mpi UCX_TLS=ud_verbs,self
	check_all_of_ucx_perftest
	check "fi_pingpong on a connected endpoint, at every size" run_fi_pingpong msg all
	check "fi_pingpong on a reliable datagram endpoint" run_fi_pingpong rdm 65536 -m tagged
	check "fi_pingpong on a datagram endpoint" run_fi_pingpong dgram 1024
	check "qperf on RC" run_qperf "" rc_{bw,bi_bw,lat} rc_rdma_{read,write}_{bw,lat} rc_rdma_write_poll_lat
	check "qperf's atomics" run_qperf "" {rc_compare_swap,rc_fetch_add}_mr ver_rc_{compare_swap,fetch_add}
	check "qperf on UC" run_qperf "" uc_{bw,bi_bw,lat} uc_rdma_write_{bw,lat,poll_lat}
	check "qperf on UD" run_qperf "" ud_{bw,bi_bw,lat}
	check "qperf through rdma_cm" run_qperf "--use_cm 1" rc_{bw,lat}
else
	check "qperf" run_qperf "" rc_bw ver_rc_fetch_add
fi
prepare "the devices are RoCE" change_to_roce
check "ucx_perftest tag_bw on RoCE over IPv4" run_ucx_perftest tag_bw
! is_long || check "Open MPI on RoCE over IPv4" run_mpi
end_script
