#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Programs that connect through rdma_cm: its own examples, rsockets, and perftest -R.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/ipoib.sh"

SERVER=${IPV4[a]}
PRELOAD=$(on_shell a 'echo /usr/lib/*/rsocket/librspreload.so')
WRAPPER=()
COUNT=$(scaled $((SOFTIB_LONG ? 200 : 20)) 5)

# run_rping ADDRESS SIZE [OPTION...]: the server READs each message and WRITEs it back.
run_rping() {
	local options=(-a "$1" -S "$2" -C "$COUNT" -V "${@:3}")

	serve "$CM_LISTENS" rping -s "${options[@]}"
	run_client rping -c -d "${options[@]}"
	expect_stock_success
	! grep 'data mismatch' "$WORK/client.log" || fail "rping found wrong bytes"
	expect_number "the number of messages" "$(grep -c '^recv completion' "$WORK/client.log")" -eq $((2 * COUNT))
}

# run_example PROGRAM ADDRESS OPTION...: ucmatose or udaddy.
run_example() {
	serve "$CM_LISTENS" "$1" -b "$2" "${@:3}"
	run_client "$1" -s "$2" "${@:3}"
	expect_stock_success
	expect_text "$(log_of client)" "^data transfers complete" "^return status 0"
}

# `rdma` counts an identifier that has a GID for its address, but does not list it.
connects_by_gid() {
	local CM_LISTENS="rdma resource show siba | grep -q 'cm_id [1-9]'"

	run_example ucmatose "$(port a gids/0)" -f gid -P ib
}

# run_mckey GROUP [OPTION...]: each side waits 3 s after it has joined.
run_mckey() {
	local options=(-m "$1" -C "$COUNT" -S 2048 "${@:2}")

	start server a stdbuf -oL mckey -b "${IPV4[a]}" "${options[@]}"
	await_line server "joined dgid"
	run_client mckey -s -b "${IPV4[b]}" "${options[@]}"
	expect_stock_success
	expect_text "$(log_of server)" "^data transfers complete" "^return status 0"
}

# The sender asks for no completion, and destroys its address handle and QP right after it posts.
mckey_on_a_long_path() {
	with_impairment delay 10ms
	run_mckey 239.77.0.3
}

# run_rstream PROGRAM SIZE OPTION...: not -T a, which fails if it sees the last data and the
# hang-up in one poll.
run_rstream() {
	local options=(-T v -S "$2" -I 2 -C "$((COUNT / 5))" "${@:3}")

	serve "$CM_LISTENS" "${WRAPPER[@]}" "$1" "${options[@]}"
	run_client "${WRAPPER[@]}" "$1" -s "$SERVER" "${options[@]}"
	expect_stock_success
	expect_text "$(log_of client)" "^custom .*s +[0-9.]+ +[0-9.]+$"
	! grep 'verification failed' "$WORK"/{server,client}.log || fail "$1 found wrong bytes"
}

# With -T s, rstream makes only libc's socket calls.
# The library falls back to TCP in silence, which here would go over IPoIB.
sockets_are_preloaded() {
	local port_before ipoib_before

	port_before=$(bytes_sent b)
	ipoib_before=$(interface_bytes_sent b "${IPOIB[b]}")
	local WRAPPER=(env "LD_PRELOAD=$PRELOAD")
	run_rstream rstream 200000 -T s -T b
	expect_number "what the port sent" $(($(bytes_sent b) - port_before)) -ge 400000
	expect_number "what IPoIB sent" $(($(interface_bytes_sent b "${IPOIB[b]}") - ipoib_before)) -lt 10000
}

nobody_listens() {
	run_client rping -c -a "$SERVER" -p 7999 -C 1
	await_end client 255 1
	expect_text "$(log_of client)" "RDMA_CM_EVENT_REJECTED, error 8"
}

# perftest refuses -R with UC, XRC and multicast.
check_all_of_perftest() {
	local program

	for program in ib_{send,write,read,atomic}_{bw,lat}; do
		check_perftest "$program" RC -R
	done
	for program in ib_{send,write,read,atomic}_bw; do
		check_perftest "$program" RC -R -b -q 16
	done
	check_perftest ib_send_bw RC -R --use-srq -e
	check_perftest ib_send_bw UD -R
	check_perftest ib_send_lat UD -R
}

begin_ipoib_script
prepare "IPoIB comes up" bring_up_ipoib
check "rping -V" run_rping "$SERVER" 10000
check "ucmatose" run_example ucmatose "$SERVER" -c 4 -C 10 -S 10000
check "udaddy" run_example udaddy "$SERVER" -c 4 -C 10 -S 2048
check "mckey" run_mckey 239.77.0.1
check "mckey at a round trip of 20 ms" mckey_on_a_long_path
check "rstream -T v" run_rstream rstream 100000 -T b
check "plain sockets through rsockets' preload library" sockets_are_preloaded
if is_long; then
	check "rping -V over IPv6, at its largest size" run_rping "${IPV6[a]}" 65535
	check "rping -V with a QP of its own making" run_rping "$SERVER" 100 -q
	check "a connection to a closed port is rejected" nobody_listens
	check "ucmatose with 100 connections that migrate" run_example ucmatose "$SERVER" -c 100 -m
	check "ucmatose by GID" connects_by_gid
	check "udaddy over IPv6" run_example udaddy "${IPV6[a]}" -f ipv6
	check "mckey in IPoIB's port space" run_mckey 239.77.0.2 -p 0x0002
	check "rstream -T v, not blocking" run_rstream rstream 1000000 -T n
	check "riostream -T v" run_rstream riostream 100000
	check_all_of_perftest
else
	check_perftest ib_read_bw RC -R
fi
end_script
