#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Paced cables under more load than they carry. Shares are counted in bytes, not timed.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/flows.sh"

RATE=$(scaled 8mbit 2mbit)
SAMPLE=$(scaled 2000000 500000)

incast() {
	local senders flows shares least most

	senders=$(scaled 8 3)
	build_fabric "chain 1 hcas $((senders + 2))" rate "$RATE"
	mapfile -t flows < <(seq -f %g:0 2 $((senders + 1)))
	flood 0 "${flows[@]}"
	read -ra shares < <(sample sw0/1 "$SAMPLE")
	read -r least most < <(printf '%s\n' "${shares[@]:2:senders}" | sort -n | sed -n '1p; $p' | xargs)
	note "bytes from each sender: ${shares[*]:2:senders}"
	expect_number "the smallest share" "$least" -gt $((most * 8 / 10))
	expect_number "drops in the switch" "$(total sw0 '^drop_')" -eq 0
	expect_number "retransmissions" "$(total hca2 rc_retransmits)" -eq 0
	expect_text "$(perfquery -C hca1 "$(lid hca2)" 1)" "^PortXmitWait:\.+[1-9]"
}

# Lanes weigh the same, so one flow gets as much as the whole incast.
other_lane() {
	local shares all

	flood 1 1:0
	read -ra shares < <(sample sw0/1 "$SAMPLE")
	all=$(($(IFS=+ && echo "${shares[*]:1}")))
	note "bytes on the other lane: ${shares[1]} of $all"
	expect_number "the other lane's share" "${shares[1]}" -gt $((all * 4 / 10))
}

# ring_total PATTERN
ring_total() {
	local switch

	for switch in sw{0..6}; do
		softib -j port show "$switch"
	done | sum_counters "$1"
}

# Reading seven switches takes far longer than a packet does.
ring_stands_still() {
	[[ $(ring_total '^tx_bytes$') == "$(ring_total '^tx_bytes$')" ]]
}

# minhop sends each flow three hops the same way round, so each lane waits for the next.
credit_loop() {
	build_fabric "ring 7" rate "$RATE"
	printf '%s 20\n' packet_life_time {,leaf_}head_of_queue_lifetime >"$WORK/opensm.conf"
	sweep hca0
	rm "$WORK/opensm.conf"
	flood 0 0:3 1:4 2:5 3:6 4:0 5:1 6:2
	wait_until "$((2 * PATIENCE))" ring_stands_still
	await_rise hca0/1 tx_wait_us 500000
	ring_stands_still
	expect_number "drops without lifetimes" "$(ring_total '^drop_')" -eq 0

	sweep hca0
	await_rise hca3/1 rx_bytes 100000
	expect_number "packets past their lifetime" "$(ring_total '_lifetime$')" -gt 0
}

# The responder serves its QPs in turn, and one round takes longer than all of a reader's retries.
many_readers() {
	kill_jobs
	softib fabric down
	rdma link add siba type softib netdev lo
	rdma link add sibb type softib netdev lo
	await_active siba sibb
	softib cable set siba/1 rate 10mbit
	run_perftest 65536 ib_read_bw -q 32 -s 65536
	expect_number "timeouts" "$(total sibb rc_timeouts)" -eq 0
}

begin_fabric_script
prepare "senders into one receiver lose nothing, and share its cable" incast
check "a flow on another lane is not held up" other_lane
! is_long || check "a credit loop deadlocks, until lifetimes clear it" credit_loop
check "READs of 32 QPs on a slow cable wait their turn" many_readers
end_script
