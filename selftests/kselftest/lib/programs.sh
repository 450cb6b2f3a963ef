# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Programs that run on the two sides: background jobs, clients and servers, and softib-verbs.

PERFTEST_PORT=18515

# start JOB SIDE COMMAND...: the first line of the job's log names its side and process.
start() {
	local job=$WORK/$1

	! is_running "$1" || kill_job "$1"
	rm -f "$job.status"
	: >"$job.log"
	{
		status=0
		# shellcheck disable=SC2016 # for the shell on that side
		on "$2" env "${SIZES[@]}" sh -c 'echo "$0 $$"; exec "$@"' "${@:2}" || status=$?
		echo "$status" >"$job.status"
	} >>"$job.log" 2>&1 </dev/null &
}

has_ended() {
	[[ -s $WORK/$1.status ]]
}

is_running() {
	[[ -s $WORK/$1.log ]] && ! has_ended "$1"
}

log_of() {
	tail -n +2 "$WORK/$1.log"
}

# signal JOB SIGNAL
signal() {
	local side pid

	read -r side pid <"$WORK/$1.log"
	on "$side" sh -c "kill -$2 $pid"
}

kill_job() {
	signal "$1" KILL || true
	wait_until "$PATIENCE" has_ended "$1"
}

# kill_jobs [JOB_TO_SPARE]
# shellcheck disable=SC2120
kill_jobs() {
	local log

	for log in "$WORK"/*.log; do
		log=$(basename "$log" .log)
		[[ $log == "${1:-}" ]] || ! is_running "$log" || kill_job "$log"
	done
}

# await_end JOB STATUS [SECONDS]
await_end() {
	wait_until "${3:-$RUN_SECONDS}" has_ended "$1" || fail "$(log_of "$1")"$'\n'"$1 did not end"
	[[ $(<"$WORK/$1.status") == "$2" ]] ||
		fail "$(log_of "$1")"$'\n'"$1 ended with status $(<"$WORK/$1.status"), not $2"
}

has_said_or_ended() {
	local log

	read -rd '' log <"$WORK/$1.log" || true
	[[ $log =~ $2 ]] || has_ended "$1"
}

# await_line JOB PATTERN
await_line() {
	wait_until "$((2 * PATIENCE))" has_said_or_ended "$@" || true
	expect_text "$(log_of "$1")" "$2"
}

show_state() {
	on_shell "$1" "rdma resource show qp; rdma statistic; ss -tn; ps -eo stat,wchan,args | grep 'd sib'" |
		sed "s/^/$1: /"
}

# await_true SIDE CONDITION: a shell condition, tried on that side until it holds.
await_true() {
	on "$1" timeout "$PATIENCE" sh -c "until $2; do sleep 0.05; done"
}

# Conditions under which a server is ready.
CM_LISTENS="rdma resource show cm_id | grep -q 'state LISTEN'"

# tcp_listens PORT
tcp_listens() {
	echo "ss -Hltn 'sport = $1' | grep -q ."
}

# serve CONDITION COMMAND...: the job server, on side a.
serve() {
	start server a stdbuf -oL "${@:2}"
	await_true a "$1" || fail "$(log_of server)"$'\n'"$2 does not listen"
}

# run_client COMMAND...: the job client, on side b, to its end.
run_client() {
	start client b stdbuf -oL "$@"
	wait_until "$RUN_SECONDS" has_ended client || each_machine show_state
}

# run_stock PROGRAM OPTION...: a server and its client, which meet at SERVER.
run_stock() {
	local ready

	ready=$(tcp_listens "$PERFTEST_PORT")
	[[ " $* " != *" -R "* ]] || ready=$CM_LISTENS
	serve "$ready" "$@" -d siba
	run_client "$@" -d sibb "$SERVER"
	perftest_gave_up "$WORK/client.log" || wait_until "$PATIENCE" has_ended server || true
}

expect_stock_success() {
	wait_until "$PATIENCE" has_ended server || true
	log_of server
	await_end client 0 1
	await_end server 0 1
}

# run_perftest LAST_SIZE PROGRAM OPTION...
run_perftest() {
	local iterations=${PERFTEST_ITERATIONS:-5} qps=1

	[[ ! " $* " =~ \ -q\ ([0-9]+) ]] || qps=${BASH_REMATCH[1]}
	# If every attempt gave up, expect_stock_success fails and shows the logs of the last.
	retry_perftest "$WORK"/{server,client}.log run_stock "${@:2}" -F -n "$iterations" || true
	expect_stock_success
	expect_text "$(log_of client)" "Link type +: ${PERFTEST_LINK:-IB}" "^ *$1 +$((iterations * qps)) +[0-9]"
}

# check_perftest PROGRAM TRANSPORT OPTION...: one case, with messages of several packets if it can.
check_perftest() {
	local size=(-s 10000)

	[[ $2 != UD ]] || size=(-s 2048)
	[[ $1 != ib_atomic_* ]] || size=()
	PERFTEST_ITERATIONS=100 check "$1 -c ${*:2}" run_perftest "${size[1]:-8}" "$1" -c "${@:2}" "${size[@]}"
}

# run_pingpong PROGRAM SIZE [OPTION...]
run_pingpong() {
	run_stock "$1" -s "$2" -n 50 -c "${@:3}"
	expect_stock_success
	expect_text "$(log_of client)" "^50 iters in"
	! grep 'invalid data' "$WORK"/{server,client}.log || fail "$1 found wrong bytes"
}

# expect_gtest_success JOB
expect_gtest_success() {
	wait_until "$RUN_SECONDS" has_ended "$1" || true
	report_subtests "$WORK/$1.log"
	sed -i -E '/^\[( RUN| +OK|-+)/d; /^$/d' "$WORK/$1.log"
	await_end "$1" 0 1
}

# start_verbs OPTION...: the jobs responder, on side b, and requester, on side a.
start_verbs() {
	local address=$SERVER

	! in_lab || address=10.0.0.2
	start responder b softib-verbs --device sibb --netdev "${NETDEV[b]}" --listen "$address" "$@"
	start requester a softib-verbs --device siba --netdev "${NETDEV[a]}" --connect "$address" "$@"
}

# run_verbs FILTER OPTION...
run_verbs() {
	start_verbs --gtest_filter="$1" "${@:2}"
	expect_gtest_success requester
	expect_gtest_success responder
}

start_traffic() {
	start_verbs --traffic "$@"
	await_line requester "traffic flows"
}

# Stops the traffic of start_traffic, and fails unless it was still flowing and all its data was
# right.
stop_traffic() {
	signal requester TERM || true
	await_end requester 0 "$((2 * PATIENCE))"
	await_end responder 0 "$PATIENCE"
}

# start_opensm [OPTION...]: on side a, and on that side's port alone.
start_opensm() {
	local guid

	guid=0x$(guid_of a)
	# shellcheck disable=SC2016 # for the shell on side a
	start opensm a sh -c 'mkdir -p "$0" && OSM_TMP_DIR=$0 OSM_CACHE_DIR=$0 exec opensm "$@"' \
		"$WORK/opensm" --config /dev/null --guid "$guid" --log_file stdout -d 2 \
		--timeout "$(scaled 1000 5000)" "$@"
	await_line opensm "SUBNET UP"
	both await_state ACTIVE
}
