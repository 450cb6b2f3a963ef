#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs a program and a peer that misbehave, and checks the guarantees of
# Documentation/guide/security.md.
#
#   siba -- sibveth0 ========== sibveth1 -- sibb     a third user's checked traffic
#   sibhca, sibroce -- sibport0 ==== sibpeer0       where the peer speaks by a packet socket
#   sibinner -- sibswitch -- sibport1 ==== sibpeer1
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

THIRD_USER=(prlimit --memlock=8388608 setpriv --reuid 65532 --regid 65532 --clear-groups)
MAP_LIMIT=/proc/sys/vm/max_map_count
! is_torture || RUN_SECONDS=$(scaled 2400 7200)

start_third_user() {
	bring_up_pair
	softib port set siba peer "0x$(guid_of b)"
	softib port set sibb peer "0x$(guid_of a)"
	start responder a "${THIRD_USER[@]}" softib-verbs --device sibb --listen 127.0.0.1 --traffic
	start requester a "${THIRD_USER[@]}" softib-verbs --device siba --connect 127.0.0.1 --traffic
	await_line requester "traffic flows"
}

# run_misbehaving program|peer FILTER
run_misbehaving() {
	start misbehaving a "softib-misbehaving-$1" --gtest_filter="$2"
	wait_until "$RUN_SECONDS" has_ended misbehaving || true
	sed -n 's/^figure: /# /p' "$WORK/misbehaving.log" >>"$WORK/notes"
	expect_gtest_success misbehaving
}

# A QP takes two mappings, and the usual limit on those is below twice max_qp.
misbehaving_program() {
	local before

	before=$(attribute sibb hw_counters/rx_packets)
	# shellcheck disable=SC2064 # the old value is wanted
	trap "echo $(<$MAP_LIMIT) >$MAP_LIMIT" EXIT
	! is_torture || echo 262144 >"$MAP_LIMIT"
	run_misbehaving program '*'
	expect_number "the traffic's packets" "$(attribute sibb hw_counters/rx_packets)" -gt "$before"
}

has_no_objects() {
	[[ $(rdma resource show siba) == *" qp 2 "*" mr 0 ctx 0 srq 0"* ]]
}

nothing_is_left() {
	stop_traffic
	wait_until "$PATIENCE" has_no_objects || fail "$(rdma resource show siba)"
}

# The peer reads one packet from each frame, and answers no ARP.
make_target_devices() {
	ip -batch - <<-EOF
		link add sibport0 address 02:00:00:00:79:01 gso_max_segs 1 up type veth peer name sibpeer0
		link add sibport1 up type veth peer name sibpeer1
		link set sibpeer0 up
		link set sibpeer1 up
		address add 10.79.0.1/24 dev sibport0
		neighbour add 10.79.0.2 lladdr 02:00:00:00:79:02 dev sibport0
	EOF
	rdma link add sibhca type softib netdev sibport0
	rdma link add sibroce type softib_roce netdev sibport0
	softib switch add sibswitch ports 16 netdev sibport1
	softib hca add sibinner
	softib cable add sibinner to sibswitch/1
	await_active sibroce sibinner
}

remove_target_devices() {
	ip link del sibport0
	ip link del sibport1
} &>/dev/null

begin_fabric_script
trap 'kill_jobs; remove_target_devices; clean_up' EXIT
prepare "a third user's traffic flows" start_third_user
check "a program that misbehaves harms only itself" misbehaving_program
check "a third host on the segment cannot disconnect the pinned pair" run_misbehaving peer 'ThirdHost.*'
check "the traffic was right, and no object is left" nothing_is_left
prepare "an HCA, a RoCE device and a switch are connected to the peer" make_target_devices
check "a peer that misbehaves harms only its own connections" run_misbehaving peer '-ThirdHost.*'
end_script
