# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # networks uses the variables
# An RDMA flow and a TCP flow from guest b to guest a, which run until they are stopped.

DEVICE=ib0
IPERF3_PORT=5201
FLOW_PIDS=/tmp/flows.pids
WARM_UP_SECONDS=1
MESSAGE_BYTES=65536
TCP_BUFFER_BYTES=$((64 << 20))

# TCP may fill any path, and remembers nothing of the previous one.
set_up_flows() {
	on_each_guest sh -ec "modprobe softib; cd /proc/sys/net/ipv4
		echo cubic >tcp_congestion_control
		echo 1 >tcp_no_metrics_save
		echo 4096 131072 $TCP_BUFFER_BYTES | tee tcp_rmem >tcp_wmem"
}

# add_device TYPE: sets PATH_MTU. rxe is loaded only while it is in use, because softib_roce needs
# the same UDP port.
add_device() {
	[[ $1 != rxe ]] || on_each_guest modprobe rdma_rxe
	on_each_guest rdma link add "$DEVICE" type "$1" netdev "$NETDEV"
	wait_active "$DEVICE"
	PATH_MTU=$(lab exec a ibv_devinfo -d "$DEVICE" | awk '$1 == "active_mtu:" { print $2 }')
}

# remove_device TYPE
remove_device() {
	on_each_guest rdma link del "$DEVICE"
	[[ $1 != rxe ]] || on_each_guest rmmod rdma_rxe
}

sender_counter() {
	lab exec b cat "/sys/class/infiniband/$DEVICE/ports/1/hw_counters/$1"
}

# in_guest GUEST FUNCTION ARGUMENT...: FUNCTION can call only programs and read_receiver.
in_guest() {
	lab exec "$1" bash -c "$(declare -f "$2" read_receiver); \"\$@\"" - "${@:2}"
}

# Runs in guest a. Prints the time, the PSN that the RC QP expects, the time again, and the bytes
# that TCP has received in order. Neither count includes duplicates. An absent flow gives -1.
read_receiver() {
	local psn=-1 bytes=-1

	[[ ! $(rdma resource show qp type RC) =~ state\ RT[RS]\ rq-psn\ ([0-9]+) ]] || psn=${BASH_REMATCH[1]}
	echo -n "$EPOCHREALTIME $psn "
	# iperf3's control connection receives less than 10,000 bytes.
	[[ ! $(ss -Hti state established) =~ bytes_received:([0-9]{5,}) ]] || bytes=${BASH_REMATCH[1]}
	echo "$EPOCHREALTIME $bytes"
}

# await_data FIELD: runs in guest a, until that field of read_receiver advances or 20 s have passed.
await_data() {
	local before=-1 now

	while ((SECONDS < 20)); do
		read -ra now < <(read_receiver)
		((before < 0 || now[$1] == before)) || return 0
		before=${now[$1]}
		sleep 0.05
	done
	return 1
}

# read_interval SECONDS: runs in guest a.
read_interval() {
	read_receiver
	sleep "$1"
	read_receiver
}

# start_program GUEST COMMAND...
start_program() {
	# shellcheck disable=SC2016 # for the guest's shell
	lab exec "$1" sh -c '"$@" </dev/null >>/tmp/flows.log 2>&1 & echo $! >>"$0"' "$FLOW_PIDS" "${@:2}"
}

# start_server PORT COMMAND...
start_server() {
	start_program a "${@:2}"
	wait_until 30 server_listens "$1" || die "${*:2} did not start"
}

# warm_up NAME FIELD: a flow that another one starves is a result, so it is not an error.
warm_up() {
	in_guest a await_data "$2" || {
		say "$1 has delivered nothing"
		on_each_guest tail -n 5 /tmp/flows.log >&2
	}
	sleep "$WARM_UP_SECONDS"
}

# start_rdma PERFTEST_OPTION...: as in take-samples, kernel threads come before the program's polling.
start_rdma() {
	local command=(chrt --idle 0 ib_write_bw -d "$DEVICE" -s "$MESSAGE_BYTES" -N -n 100000000 "$@")

	start_server "$PERFTEST_PORT" "${command[@]}"
	start_program b "${command[@]}" "$SERVER"
	warm_up ib_write_bw 1
}

# start_tcp IPERF3_OPTION...
start_tcp() {
	start_server "$IPERF3_PORT" iperf3 -s -i 0
	start_program b iperf3 -c "$SERVER" -i 0 -t 0 "$@"
	warm_up iperf3 3
}

# end_programs PID_FILE: runs in a guest.
end_programs() {
	local pid

	while read -r pid; do
		kill -KILL "$pid" 2>/dev/null
		while [[ -e /proc/$pid ]]; do sleep 0.02; done
	done <"$1"
	rm "$1"
}

# The receiver ends first, so that it resets the TCP connection and the sender's buffer is dropped.
stop_flows() {
	in_guest a end_programs "$FLOW_PIDS"
	in_guest b end_programs "$FLOW_PIDS"
}

# measure_goodput SECONDS: sets RDMA_MBIT and TCP_MBIT, over one interval. Every RDMA packet is full,
# because a message is a multiple of the path MTU.
measure_goodput() {
	local rates

	rates=$(in_guest a read_interval "$1" | paste -s | awk -v mtu="${PATH_MTU:-0}" '{
		packets = $2 < 0 || $6 < 0 ? 0 : ($6 - $2 + 2 ^ 24) % 2 ^ 24
		bytes = $4 < 0 || $8 < 0 ? 0 : $8 - $4
		printf "%f %f", 8e-6 * packets * mtu / ($5 - $1), 8e-6 * bytes / ($7 - $3) }')
	read -r RDMA_MBIT TCP_MBIT <<<"$rates"
}
