#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RoCE against rxe, which checks softib's packets against another implementation. Side a is the
# requester, and softib and rxe each take that side in turn.
# Suites: native
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
{
	source "$(dirname "$0")/../lib/storage.sh"
	source "$(dirname "$0")/../lib/roce.sh"
}

# shellcheck disable=SC2034 # of storage.sh
TARGET=$SERVER
RELIABLE=(
	'Rc.SizesAround*' Rc.SeededMixture 'Rc.PsnWraps*' 'Atomics.Return*' 'Rnr.*'
	Windows.SendInvalidatesTheSecondType
)
OTHERS=('Uc.SizesAround*' 'Ud.Sizes*' Errors.BadRemoteKey)

# pair_up SOFTIB_SIDE RXE_SIDE
pair_up() {
	both on sh -c 'rdma link del siba; rdma link del sibb; rmmod rdma_rxe; true'
	both set_mtu 9000
	on "$2" modprobe rdma_rxe
	add_roce "$1"
	add_roce "$2" rxe
	both await_addresses
}

on_impaired_link() {
	! is_native || ! on a test -d /sys/module/rdma_rxe ||
		skip "in a native guest rxe fails one run in six as the requester, against itself too"
	with_impairment loss 2% duplicate 2% delay 100us reorder 2%
	run_verbs "$@" --ack-timeout 14 --spare-rxe
	rping_between b a 10.0.0.2
	# As an NVMe host on such a wire, rxe keeps losing its connection, to rxe too.
	on b test -d /sys/module/rdma_rxe || carries_data nvme nvme_drop
}

# Where rxe departs from the IBA: Documentation/guide/roce.md gives the reasons.
normalize_rxe_transcript() {
	sed -E '
		/ local-(key|range) /s/^([^|]*)\|Work Request Flushed Error/\1|local protection error/
		/ receive-key /s/local QP operation error/local protection error/
		/ short-receive /s/remote operation error/remote invalid request error/
		/ rc .* short-receive /s/\|local QP operation error\|/|local length error|/
		/ uc .* short-receive /s/\|local QP operation error\|/|nothing|/
		/ misaligned /s/refused/remote invalid request error/
		/ rc write-imm remote-/s/error\|remote access error/error|local access error/'
}

transcripts_agree() {
	local seeds=$((SOFTIB_LONG ? 1000 : 40))

	on a softib-transcript siba 1 "$seeds" >"$WORK/softib.transcript" &
	on b softib-transcript sibb 1 "$seeds" | normalize_rxe_transcript >"$WORK/rxe.transcript"
	wait $!
	note "$(wc -l <"$WORK/softib.transcript") requests, $(grep -vc ' good ' "$WORK/softib.transcript") of them bad"
	diff "$WORK"/{softib,rxe}.transcript
}

# softib sends GSO packets to a macvlan, and the kernel segments them for eth0.
# gso_packets_reach_rxe OWN_ADDRESS RXE_ADDRESS PREFIX_LENGTH [OPTION]
gso_packets_reach_rxe() {
	local frames packets

	on_shell b "rdma link del sibb; ip link del above || true
		ip link add above link eth0 up type macvlan
		ip address add $1/$3 dev above ${4:-}
		rdma link add sibb type softib_roce netdev above"
	on_shell a "ip address replace $2/$3 dev eth0 ${4:-}"
	await_state b ACTIVE
	# IPv6 solicits its neighbours from the link-local address.
	[[ $1 != *:* ]] || await_addresses b
	rping_between a b "$2"
	frames=$(counter b tx_frames)
	packets=$(on b cat "$(port_directory b)/counters/port_xmit_packets")
	expect_number "buffers for $packets packets" "$frames" -lt "$packets"
}

# run_reads COUNT SIZE OPTION...: side b is the client. It asks for as many at once as side a offers.
run_reads() {
	PERFTEST_LINK=Ethernet PERFTEST_ITERATIONS=$1 run_perftest "$2" ib_read_bw -x 1 -s "${@:2}"
}

# check_pair TITLE
check_pair() {
	check "$1, over IPv4" run_verbs "$(joined "${RELIABLE[@]}" "${OTHERS[@]}")" "${BY_IPV4[@]}"
	check "$1, with rping" rping_between b a 10.0.0.2
	if is_long; then
		check "$1, with NVMe over Fabrics the other way" carries_data nvme nvme_drop
		check "$1, over IPv6" run_verbs "$(joined "${RELIABLE[@]}" "${OTHERS[@]}")" "${BY_IPV6[@]}"
		check "$1, with loss, duplicates and reordering" on_impaired_link "$(joined "${RELIABLE[@]}")" "${BY_IPV4[@]}"
	fi
}

begin_roce_script
prepare "softib is on side a" pair_up a b
prepare "the target has a disk" mount_store
check "seeded requests, good and bad, end alike on both" transcripts_agree
check_pair "softib asks rxe"
# rxe keeps only 128 PSNs under way, so it would never have four longer READs out.
check "rxe rounds a READ depth of 3 up, and softib serves that" run_reads 100 131072 -o 3
prepare "softib is on side b" pair_up b a
check_pair "rxe asks softib"
check "ib_read_bw with rxe's 128 READs" run_reads 200 4096
check "rxe accepts segmented GSO packets over IPv4" gso_packets_reach_rxe 10.0.8.2 10.0.8.1 24
check "rxe accepts segmented GSO packets over IPv6" gso_packets_reach_rxe fd08::2 fd08::1 64 nodad
end_script
