# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Measures the costs of traffic: system calls, wake-ups, CPU time, and the slowdown of other tasks.

IDLE_SECONDS=5
FLOOD_SECONDS=7
TRACING=/sys/kernel/debug/tracing

# transfer CONTENDER SIZE PERFTEST [OPTION...] COUNT
transfer() {
	if [[ $1 == sockets ]]; then
		lab exec b timeout 120 iperf3 -c "$SERVER" -l "$2" -k "${*: -1}"
	else
		perftest "$1" 1 1 "${@:2:$#-2}" -n "${*: -1}"
	fi >/dev/null
}

# marginal METER UNITS COUNT COMMAND...: what COUNT more of COMMAND add to METER, for each unit.
# Starting and calibrating cost the same in both runs, and drop out.
marginal() {
	local base=$(($3 / 10)) readings

	"${@:4}" "$base"
	readings=$(
		"$1"
		"${@:4}" "$base"
		"$1"
		"${@:4}" $((base + $3))
		"$1"
	)
	awk -v units="$2" '{ at[NR] = $1 } END { printf "%f\n", (at[3] - 2 * at[2] + at[1]) / units }' <<<"$readings"
}

events_traced() {
	lab exec b cat "$TRACING/per_cpu/cpu0/stats" | awk '/^(entries|overrun):/ { sum += $2 } END { print sum }'
}

# events_each EVENT COUNT COMMAND...
events_each() {
	lab exec b sh -c "echo $1 >$TRACING/set_event"
	marginal events_traced "$2" "${@:2}"
	lab exec b sh -c "echo >$TRACING/set_event"
}

busy_seconds() {
	on_each_guest cat /proc/uptime | awk '{ sum += $1 - $2 } END { print sum }'
}

system_calls() {
	events_each raw_syscalls:sys_enter 10000 transfer "$1" 64 ib_write_bw
}

wakeups() {
	events_each sched:sched_wakeup 1000 transfer "$1" 2 ib_send_lat
}

cpu_time() {
	marginal busy_seconds 0.125 2048 transfer "$1" "$BULK" ib_send_bw -e
}

# The guest's load with the link Active, less that with its cable pulled.
idle_load() {
	local with without

	with=$(probe idle "$IDLE_SECONDS")
	on_each_guest softib cable pull ib0/1
	# shellcheck disable=SC2016 # for the guest's shell, which starts no program meanwhile
	without=$(lab exec a bash -c 'exec 3<> <(:); read -rt 1 -u 3; read -r before </proc/uptime
		read -rt "$0" -u 3; read -r after </proc/uptime; echo "$before $after"' "$IDLE_SECONDS" |
		awk '{ print 100 * (1 - ($4 - $2) / ($3 - $1)) }')
	on_each_guest softib cable plug ib0/1
	wait_active ib0
	awk -v with="$with" -v without="$without" 'BEGIN { printf "%.3f\n", with - without }'
}

work() {
	lab exec a softib-probe work 2
}

# work_beside COMMAND...: COMMAND floods for FLOOD_SECONDS.
work_beside() {
	"$@" >/dev/null &
	sleep 3
	work
	wait $!
}

# tcp_flood GUEST: from that guest to guest a.
tcp_flood() {
	lab exec "$1" iperf3 -c "$SERVER" -i 0 -t "$FLOOD_SECONDS"
}

# work_in_own_flood CONTENDER: both ends of the flood are in the task's guest.
work_in_own_flood() {
	if [[ $1 == sockets ]]; then
		work_beside tcp_flood a
	else
		probe flood 2
	fi
}

# work_in_peer_flood CONTENDER
work_in_peer_flood() {
	if [[ $1 == sockets ]]; then
		work_beside tcp_flood b
	else
		work_beside bandwidth softib "$BULK" ib_write_bw -D "$FLOOD_SECONDS"
	fi
}

# share_of_speed COMMAND...: COMMAND prints a task's speed, which is compared with that at rest.
share_of_speed() {
	local rest flooded

	rest=$(work)
	flooded=$("$@")
	awk -v rest="$rest" -v flooded="$flooded" 'BEGIN { printf "%f\n", flooded / rest }'
}
