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
		on "$2" env SOFTIB_SLOW="$SOFTIB_SLOW" SOFTIB_LONG="$SOFTIB_LONG" \
			sh -c 'echo "$0 $$"; exec "$@"' "${@:2}" || status=$?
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

kill_jobs() {
	local log

	for log in "$WORK"/*.log; do
		log=$(basename "$log" .log)
		! is_running "$log" || kill_job "$log"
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

# run_stock PROGRAM OPTION...: a server on side a, and its client on side b.
run_stock() {
	start server a stdbuf -oL "$@" -d siba
	on a timeout "$PATIENCE" sh -c "until ss -Hltn 'sport = $PERFTEST_PORT' | grep -q .; do sleep 0.05; done" ||
		fail "$(log_of server)"$'\n'"$1 does not listen"
	start client b stdbuf -oL "$@" -d sibb "$SERVER"
	wait_until "$RUN_SECONDS" has_ended client || each_machine show_state
	wait_until "$PATIENCE" has_ended server || true
}

expect_stock_success() {
	log_of server
	await_end client 0 1
	await_end server 0 1
}

# run_perftest LAST_SIZE PROGRAM OPTION...: perftest gives up when a busy host disturbs the
# calibration of its clock. Only such a run is repeated.
run_perftest() {
	local attempt

	for attempt in 1 2 3 4 5; do
		run_stock "${@:2}" -F -n 5
		grep -q 'Correlation coefficient' "$WORK"/{server,client}.log || break
		note "$2 could not calibrate its clock in attempt $attempt"
	done
	expect_stock_success
	expect_text "$(log_of client)" "Link type +: IB" "^ *$1 +5 +[0-9]"
}

# run_pingpong PROGRAM SIZE
run_pingpong() {
	run_stock "$1" -s "$2" -n 50 -c -e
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

# The traffic still moves, and all of it was right.
stop_traffic() {
	signal requester TERM || true
	await_end requester 0 "$((2 * PATIENCE))"
	await_end responder 0 "$PATIENCE"
}

# Starts opensm on side a, and on that side's port alone.
start_opensm() {
	local guid

	guid=0x$(guid_of a)
	# shellcheck disable=SC2016 # for the shell on side a
	start opensm a sh -c 'mkdir -p "$0" && OSM_TMP_DIR=$0 OSM_CACHE_DIR=$0 exec opensm "$@"' \
		"$WORK/opensm" --config /dev/null --guid "$guid" --log_file stdout -d 2
	await_line opensm "SUBNET UP"
	both await_state ACTIVE
}
