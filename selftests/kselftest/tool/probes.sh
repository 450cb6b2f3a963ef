#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Tests the commands `softib capture`, `softib qp`, `softib fault` and `softib strict`.
#
#   On side a, in memory:  hca0 -- 1 sw0 2 -- hca1        And the two sides:  siba ==== sibb
#
# Suites: native native-debug
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
{
	source "$(dirname "$0")/../lib/fabric.sh"
	source "$(dirname "$0")/../lib/roce.sh"
}

CAPTURES=/run/softib-captures
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# on_a FUNCTION ARGUMENT...: short commands are quicker without a round trip to the guest for each.
on_a() {
	on a env "${SIZES[@]}" "$(realpath "$0")" "$@"
}

set_up() {
	bring_up_pair
	on_shell a "mkdir -p $CAPTURES; softib fabric generate chain 1 hcas 2 | softib fabric up -"
	on_a await_active hca0 hca1
}

tear_down() {
	on a rm -rf "$CAPTURES"
	! in_lab || on b rdma link del sibb
	clean_up
} >/dev/null 2>&1

# Captures, which the host reads.

require_tshark() {
	command -v tshark || skip "needs tshark"
}

# start_capture JOB NODE|PORT OPTION...
start_capture() {
	start "$1" a softib capture "$2" -w "$CAPTURES/$1" "${@:3}"
	await_line "$1" "capturing on $2"
}

# decode JOB: ends it. Leaves a line for each packet in $WORK/JOB.fields, and none is malformed.
decode() {
	local fields=$WORK/$1.fields

	signal "$1" INT
	await_end "$1" 0 "$PATIENCE"
	on a cat "$CAPTURES/$1" | tshark -r - -T fields -E separator=';' -E occurrence=f -e erf.flags.cap \
		-e infiniband.bth.opcode -e infiniband.bth.psn -e erf.ehdr.flowid.sourceid -e frame.protocols \
		-e _ws.malformed >"$fields"
	expect_text "$(log_of "$1")" "^softib: $(wc -l <"$fields") packets captured, 0 dropped"
	! grep -vE ':infiniband[^;]*;$' "$fields" || fail "those packets are malformed, or not InfiniBand"
}

# expect_packets JOB DIRECTION OPCODE:COUNT...: all but ACKs. One that was sent again counts once.
expect_packets() {
	local found

	found=$(awk -F ';' -v direction="$2" '
		$1 == direction && $2 != "" && $2 != 17 && !seen[$2, $3]++ { count[$2]++ }
		END { for (opcode = 0; opcode < 256; opcode++) if (count[opcode]) printf " %d:%d", opcode, count[opcode] }
	' "$WORK/$1.fields")
	[[ $found == " ${*:3}" ]] || fail "$1 has$found in direction $2, not ${*:3}"
}

packets_moved() {
	on a softib -j port show "$1" | sum_counters '^[rt]x_packets$'
}

captures_in_memory() {
	local before requests=(0:1 1:2 2:1 6:1 7:2 8:1 12:1) responses=(13:1 14:2 15:1)

	require_tshark
	before=$(packets_moved hca0/1)
	start_capture device hca0
	start_capture exit sw0/2
	on a softib-post hca0 hca1 send write read
	decode device
	expect_packets device 0 "${requests[@]}"
	expect_packets device 1 "${responses[@]}"
	expect_number packets "$(wc -l <"$WORK/device.fields")" -eq $(($(packets_moved hca0/1) - before))
	decode exit
	expect_packets exit 0 "${requests[@]}"
	expect_packets exit 1 "${responses[@]}"
	expect_number "the port" "$(cut -d ';' -f 4 "$WORK/exit.fields" | sort -u)" -eq 2
}

captures_loopback() {
	require_tshark
	start_capture looped hca0
	on a softib-post hca0 hca0 write
	decode looped
	expect_packets looped 2 6:1 7:2 8:1
}

# capture_pingpong OPTION...: 50 SENDs of four packets go each way.
capture_pingpong() {
	run_pingpong ibv_rc_pingpong 4096 -m 1024 -e "$@"
	decode pingpong
	expect_packets pingpong 0 0:50 1:100 2:50
	expect_packets pingpong 1 0:50 1:100 2:50
}

captures_a_wire() {
	require_tshark
	start_capture pingpong siba --flow-control
	capture_pingpong
	expect_text "$(<"$WORK/pingpong.fields")" '^0;.*:infiniband_link' '^1;.*:infiniband_link'
}

# captures_roce GID_INDEX PROTOCOL
captures_roce() {
	start_capture pingpong siba
	capture_pingpong -g "$1"
	! grep -v ":$2:.*infiniband" "$WORK/pingpong.fields" || fail "those packets lack $2"
}

change_to_roce() {
	on_shell "$1" "modprobe softib; rdma link del sib$1 || true"
	add_roce "$1"
	await_addresses "$1"
}

repairs_below_the_cable() {
	local resends

	resends=$(counter a cable_resends)
	on a softib fault set siba loss 10% below
	run_pingpong ibv_rc_pingpong 4096 -e
	expect_text "$(on a softib fault show siba)" "below seen [0-9]+ hits [1-9]"
	on a softib fault clear siba
	expect_number cable_resends "$(counter a cable_resends)" -gt "$resends"
	expect_number "gaps that RC saw" "$(counter b rc_sequence_naks_sent)" -eq 0
}

correct_programs_pass() {
	both set_strict on
	run_pingpong ibv_rc_pingpong 4096 -e
	PERFTEST_ITERATIONS=500 run_perftest 4096 ib_write_bw -s 4096
	both set_strict off
}

set_strict() {
	on "$1" softib strict set "sib$1" "$2"
}

unloads_in_use() {
	start_capture device siba
	start_capture switch sw0
	on_shell a "softib fault set siba delay 3600s; softib fault set sw0 flap for 1s every 5s"
	start post a softib-post -k siba siba write
	await_line post posted
	delete_link a
	await_end device 0 "$PATIENCE"
	expect_text "$(log_of device)" "siba is gone"
	! is_running post || kill_job post
	# The capture is stopped during the unload, so that its next request finds no module.
	signal switch STOP
	unload_module a
	signal switch CONT
	await_end switch 0 "$PATIENCE"
	expect_text "$(log_of switch)" "sw0 is gone"
}

# The following functions run on side a, through on_a.

# refused PATTERN COMMAND...
refused() {
	local output status=0

	output=$("${@:2}" 2>&1) || status=$?
	[[ $status == 1 && $output =~ $1 ]] || fail "$output"$'\n'"${*:2} ended with $status, not with: $1"
}

capture_refusals() {
	local file=$CAPTURES/kept

	echo precious >"$file"
	chmod 666 "$file"
	refused "needs CAP_NET_ADMIN and CAP_NET_RAW" "${NOBODY[@]}" softib capture hca0 -w "$file"
	refused "no node has that name" softib capture nowhere -w "$file"
	[[ $(<"$file") == precious ]]
	refused "is a terminal" softib capture hca0 -w /dev/ptmx
	start_capture kept hca0 -c 3
	softib-post hca0 hca1 write
	await_end kept 0 "$PATIENCE"
	expect_text "$(log_of kept)" "3 packets captured"
	expect_number "the file's mode" "$(stat -c %a "$file")" -eq 600
}

capture_ends_with_its_pipe() {
	timeout "$PATIENCE" softib capture hca0 -w - 2>"$WORK/said" | head -c 24 >/dev/null
	expect_text "$(<"$WORK/said")" "0 packets captured"
}

capture_counts_drops() {
	local before

	before=$(packets_moved hca0/1)
	start full a softib capture hca0 -w /dev/null
	await_line full capturing
	signal full STOP
	softib-post -n 300 -s 65536 hca0 hca1 write
	signal full TERM
	signal full CONT
	await_end full 0 "$PATIENCE"
	[[ $(log_of full) =~ ([1-9][0-9]*)\ packets\ captured,\ ([1-9][0-9]*)\ dropped ]] || fail "$(log_of full)"
	expect_number packets $((BASH_REMATCH[1] + BASH_REMATCH[2])) -eq $(($(packets_moved hca0/1) - before))
}

# hold REQUEST...: the job post, whose QPs are QP on hca0 and PEER on hca1.
hold() {
	start post a softib-post -k hca0 hca1 "$@"
	await_line post posted
	read -r _ QP _ PEER < <(log_of post)
}

qp_says() {
	[[ $(softib qp show hca0 "$QP") =~ $1 ]]
}

await_qp() {
	wait_until "$PATIENCE" qp_says "$1" || fail "$(softib qp show hca0)"$'\n'"QP $QP never shows: $1"
}

# waits_for PHRASE 'NODE FAULT...' REQUEST...
waits_for() {
	local fault

	read -ra fault <<<"$2"
	[[ ! $2 ]] || softib fault set "${fault[@]}"
	hold "${@:3}"
	await_qp "waits for $1"
	kill_job post
	[[ ! $2 ]] || softib fault clear "${fault[0]}"
}

waiting_reasons() {
	waits_for "an acknowledgement" "hca1 loss 100% opcode ack" write
	waits_for "the RNR timer" "" unexpected-send
	is_long || return 0
	waits_for "end-to-end credit" "hca1 loss 100% opcode ack" write unexpected-send
	waits_for "a READ slot" "hca1 loss 100% opcode read-response" read read
}

stall_holds_link_credit() {
	softib fault set hca0 stall lane 0
	hold write write
	await_qp "waits for link credit"
	softib -j qp show hca0 "$QP" | jq -e --argjson peer "$PEER" '.[0] | .state == "RTS" and
		.waits_for == "link_credit" and .dest_qp == $peer and .send_posted == 2 and .next_psn == 0'
	softib fault clear hca0 stall
	await_line post delivered
	await_qp "next-psn 8 unacked-psn 8"
}

# explains REQUEST PATTERN: on the side that refused, and beside the requester's error.
explains() {
	hold "$1"
	await_line post "remote access error"
	await_qp "state ERR.*failed \(remote_.*its peer hca1/1 qp $PEER failed $2"
	kill_job post
	expect_text "$(softib qp show hca1 "$PEER")" " gone$" "failed $2"
}

causes() {
	explains bad-range '\(key_range\): .*0x'
	expect_text "$("${NOBODY[@]}" softib qp show hca1 "$PEER")" "\(key_range\); root sees the details$"
	is_long || return 0
	explains bad-key '\(key_unknown\): .*0x'
	explains bad-right '\(key_right\): .*0x'
	refused "hca0 has no QP 16777214" softib qp show hca0 0xfffffe
}

# survives NODE COUNTER FAULT...: applies the fault to the second of a WRITE's four packets.
survives() {
	local before

	before=$(count "$1/1" "$2")
	softib fault set hca0 "${@:3}" opcode write nth 2
	timeout "$PATIENCE" softib-post hca0 hca1 write
	expect_text "$(softib fault show hca0)" "^hca0/1: $3 .*opcode write nth 2 seed [0-9]+ seen [0-9]+ hits 1$"
	expect_number "$2 after $3" "$(count "$1/1" "$2")" -gt "$before"
	softib fault clear hca0
}

packet_faults() {
	survives hca0 drop_fault loss 100%
	survives hca1 rc_sequence_naks_sent reorder 100% hold 3600s
	is_long || return 0
	survives sw0 drop_icrc corrupt 100%
	survives hca1 rc_duplicate_requests duplicate 100%
}

delay_holds_packets() {
	local before

	survives hca1 rx_packets delay 5ms
	before=$(count hca1/1 rx_packets)
	softib fault set hca0 delay 3600s
	hold write
	await_qp "waits for an acknowledgement"
	expect_number "packets that arrived" "$(count hca1/1 rx_packets)" -eq "$before"
	softib fault clear hca0
	await_line post delivered
}

# Duplicates change nothing of what the port sends next.
hits_with_seed() {
	softib fault set hca0 duplicate 30% opcode write seed "$1"
	softib-post -n 4 -s 65536 hca0 hca1 write >&2
	softib -j fault show hca0 | jq '.[0] | select(.chance_ppb == 300000000 and .seen == 256) | .hits'
	softib fault clear hca0
}

seeds_repeat() {
	local hits

	hits=$(hits_with_seed 7)
	expect_number hits "$hits" -gt 40
	expect_number hits "$hits" -lt 120
	expect_number "hits with the same seed" "$(hits_with_seed 7)" -eq "$hits"
}

faults_are_narrowed() {
	softib fault set hca0 loss 100% qp 0xfffffe
	softib fault set hca0 loss 100% lane 3
	softib fault set hca0 loss 100% opcode send,read
	timeout "$PATIENCE" softib-post hca0 hca1 write
	expect_number "faults that did nothing" "$(softib fault show | grep -c 'hits 0$')" -eq 3
	softib fault clear hca0 loss
	[[ $(softib -j fault show) == "[]" ]]
	refused CAP_NET_ADMIN "${NOBODY[@]}" softib fault set hca0 fatal
	refused "Ethernet or UDP" softib fault set hca0 loss 1% below
}

forced_errors() {
	softib fault set hca0 completion retry-exc-err opcode write nth 5
	refused "retry counter exceeded" timeout "$PATIENCE" softib-post -n 2 hca0 hca1 write
	softib fault clear hca0
	hold write
	softib fault set hca0 event sm-change
	await_line post "event: SM change"
	softib fault set hca0 event comm-est qp "$QP"
	await_line post "event: communication established"
	softib fault set hca0 fatal
	await_line post "event: local catastrophic error"
	await_qp "state ERR"
	softib fault clear hca0
}

is_down() {
	[[ $(attribute "$1" state) == *DOWN ]]
}

link_flaps() {
	softib fault set hca0 flap
	wait_until "$PATIENCE" is_down hca0
	softib fault clear hca0
	await_active hca0 hca1
	softib fault set hca0 flap for 10ms every 500ms
	await_rise hca0/1 link_downed 1
	softib fault clear hca0
	await_active hca0 hca1
	timeout "$PATIENCE" softib-post hca0 hca1 write
}

strict_examples() {
	local name
	local -A complaints=(
		[late-completion]="one poll found nothing"
		[reused-buffer]="the wrong data arrived"
		[overfull-queue]="the receive queue is full"
		[unsignalled-sends]="the send queue is full"
		[early-deregistration]="a region in use was deregistered"
	)

	softib strict set hca1 on
	expect_text "$(softib strict show)" "^hca0: strict off$" "^hca1: strict on$"
	for name in "${!complaints[@]}"; do
		timeout "$PATIENCE" "softib-example-$name" hca0
		refused "${complaints[$name]}" timeout "$PATIENCE" "softib-example-$name" hca1
	done
	expect_number strict_reports "$(count hca1/1 strict_reports)" -eq 1
	expect_text "$(softib qp show hca1)" "failed .*deregistered"
	softib strict set hca1 off
	timeout "$PATIENCE" softib-example-overfull-queue hca1
}

if (($#)); then
	set -eE
	trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
	trap 'kill_jobs; rm -rf "$WORK"' EXIT
	"$@"
	exit
fi

begin_script
trap tear_down EXIT
! in_lab || need_packages tshark
prepare "a pair and a fabric come up" set_up
if runs_in_full; then
	check "tshark reads every packet of a device and of a switch's port" captures_in_memory
	check "RC survives faults in its packets" on_a packet_faults
	check "tshark reads every packet on a wire, and flow control" captures_a_wire
	check "QPs say what they wait for" on_a waiting_reasons
	check "a refused access is explained on both sides" on_a causes
	check "each example passes, and fails in strict mode" on_a strict_examples
fi
if is_long; then
	check "a capture is private, ends at its count, and harms no file when refused" on_a capture_refusals
	check "a stall makes a QP wait for link credit" on_a stall_holds_link_credit
	check "delayed packets arrive only after their time" on_a delay_holds_packets
	check "completion errors, events and a fatal error can be forced" on_a forced_errors
	check "a link flaps" on_a link_flaps
	check "the cable repairs a loss below it" repairs_below_the_cable
	check "correct programs pass in strict mode" correct_programs_pass
	check "a capture has what a port sends to itself" captures_loopback
	check "a capture ends when its pipe closes" on_a capture_ends_with_its_pipe
	check "a capture counts what it had to drop" on_a capture_counts_drops
	check "a seed repeats its choices" on_a seeds_repeat
	check "a fault spares other QPs, lanes and opcodes" on_a faults_are_narrowed
fi
check "a device and the module go, with captures and faults in place" unloads_in_use
if in_lab && is_long; then
	prepare "the sides change to RoCE" both change_to_roce
	check "tshark reads every packet of RoCE over IPv4" captures_roce 1 ip
	check "tshark reads every packet of RoCE over IPv6" captures_roce 0 ipv6
fi
end_script
