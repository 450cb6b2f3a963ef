# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Client-server programs in a lab: a serves.

SERVER=10.0.0.1
CLIENT_GUEST=b
PERFTEST_PORT=18515

ports_are_active() {
	local guest

	for guest in a "$CLIENT_GUEST"; do
		lab exec "$guest" grep -q ACTIVE "/sys/class/infiniband/$1/ports/1/state" || return
	done
}

# wait_active DEVICE
wait_active() {
	wait_until 60 ports_are_active "$1" || die "the ports of $1 did not become Active"
}

server_listens() {
	[[ $(lab exec a ss -Hltn "sport = $1") ]]
}

run_perftest_once() {
	local server status=0

	# shellcheck disable=SC2016 # for the guest's shell
	lab exec a sh -c 'echo $$ >/tmp/perftest.pid; exec timeout 120 "$@"' - "${@:3}" -d "$1" \
		>"$SOFTIB_LAB/server.out" 2>&1 &
	server=$!
	{
		wait_until 30 server_listens "$PERFTEST_PORT" &&
			lab exec "$CLIENT_GUEST" timeout 120 "${@:3}" -d "$2" "$SERVER"
	} >"$SOFTIB_LAB/client.out" 2>&1 || status=1
	# Over rdma_cm, a server waits for ever for a client that has given up.
	((status == 0)) || lab exec a pkill --pidfile /tmp/perftest.pid || true
	wait "$server" && return "$status"
}

# run_perftest SERVER_DEVICE CLIENT_DEVICE COMMAND...: prints the client's output.
run_perftest() {
	if ! retry_perftest "$SOFTIB_LAB"/{server,client}.out run_perftest_once "$@"; then
		tail -n 40 "$SOFTIB_LAB"/{server,client}.out >&2
		return 1
	fi
	# An emulated CPU has no true frequency; perftest goes by the one it measured.
	grep -v '^Conflicting CPU frequency' "$SOFTIB_LAB/client.out"
}
