#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Removes devices, netdevs and the module under traffic, in seeded order. Then removes a device
# while a target holds it, under a flood of SMPs, and while the SA does not answer. ROUNDS and SEED
# choose another run.
# Suites: native-veth native-debug-smp kcsan rt
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

SEED=${SEED:-1}
# Only the full run on a stock kernel limits the time of an action. Other runs only detect a hang.
LIMIT=$((3 * PATIENCE))
if is_torture; then
	ROUNDS=${ROUNDS:-$(scaled 1000 100)}
	LIMIT=$(scaled 5 "$LIMIT")
fi
ROUNDS=${ROUNDS:-$(scaled 10 3)}
# The race with the MAD layer is narrow: it may take dozens of removals to meet it.
REMOVALS=$((SOFTIB_TORTURE ? $(scaled 150 20) : $(scaled 10 2)))
ADDRESS=10.78.1.1
NOBODYS_LID=77
KCSAN=/sys/kernel/debug/kcsan

rounds_pass() {
	local line

	start rounds a softib-teardown "$ROUNDS" "$SEED" "$LIMIT"
	await_end rounds 0 $((RUN_SECONDS + ROUNDS * PATIENCE))
	while read -r line; do
		note "$line"
	done < <(log_of rounds | tail -n 12)
	unload_module a
}

# Only softib is instrumented, so all of KCSAN's watchpoints were in softib.
kcsan_was_active() {
	note "$(grep -E 'setup_watchpoints|data_races' "$KCSAN" | xargs)"
	expect_text "$(<"$KCSAN")" "^enabled: 1" "^setup_watchpoints: [1-9]"
}

is_answering() {
	(($(attribute "$1" hw_counters/tx_packets) > 100))
}

# The flood keeps the MAD layer's handler running while the RDMA core removes the device. The lab
# checks the kernel log afterwards.
removed_under_smp_flood() {
	local left

	trap 'kill_jobs; rdma link del sibb' EXIT
	rdma link add sibb type softib netdev "${NETDEV[b]}"
	start flood a softib-smp-flood sibb
	for ((left = REMOVALS; left; left--)); do
		rdma link add siba type softib netdev "${NETDEV[a]}"
		wait_until "$PATIENCE" is_answering siba || fail "$(log_of flood)"$'\n'"siba does not answer"
		timeout "$LIMIT" rdma link del siba
	done
}

# Linux asks the SA a second after it learns of a new SM. The queries overlap, and none is answered.
# removed_during_sa_queries COMMAND...
removed_during_sa_queries() {
	local device

	trap 'kill_jobs; [[ ! -d /sys/module/softib ]] || unload_module a' EXIT
	for device in siba sibb; do
		rdma link add "$device" type softib netdev lo
	done
	rdma link add sibroce type softib_roce netdev "${NETDEV[a]}"
	await_active siba sibb
	sleep 2
	for device in siba sibb; do
		ibportstate -C "$device" -D 0 1 smlid "$NOBODYS_LID" >/dev/null
		sleep 1.3
	done
	start removal a "$@"
	await_end removal 0 "$LIMIT"
}

add_roce_target() {
	modprobe rdma_ucm
	ip address replace "$ADDRESS/24" dev "${NETDEV[a]}"
	rdma link add siba type softib_roce netdev "${NETDEV[a]}"
	await_active siba
}

add_infiniband_target() {
	rdma link add siba type softib netdev lo
	start_manager opensm siba
	await_line opensm "SUBNET UP"
	modprobe -a ib_ipoib rdma_ucm
	on_shell a "cd /sys/class/infiniband/siba/device/net
		ip link set dev * name sibipoib up
		ip address add $ADDRESS/24 dev sibipoib"
	await_true a "grep -q 1 /sys/class/net/sibipoib/carrier"
}

# Like a storage target that ignores RDMA_CM_EVENT_DEVICE_REMOVAL, the stopped server keeps its
# listener, a connection, and all their objects.
# removed_while_held ADD_TARGET COMMAND...
removed_while_held() {
	trap kill_jobs EXIT
	"$1"
	serve "$CM_LISTENS" rping -s -P -V -a "$ADDRESS"
	start client a stdbuf -oL rping -c -v -V -a "$ADDRESS"
	await_line client "ping data"
	signal server STOP
	expect_text "$(rdma resource show qp)" "type RC state RTS .* comm rping"
	start removal a "${@:2}"
	await_end removal 0 "$LIMIT"
	wait_until "$LIMIT" test ! -e /sys/class/infiniband/siba
	is_running server || fail "the target did not hold on"
	kill_job server
}

is_holding() {
	[[ $(</sys/module/softib_test/parameters/holding) == Y ]]
}

# hold additions|rtnl: until the case ends.
hold() {
	modinfo softib_test &>/dev/null || skip "needs 'make install-tests'"
	modprobe softib_test hold="$1"
	trap 'rmmod softib_test; wait_until "$LIMIT" has_ended change' EXIT
}

namespace_ends_during_change() {
	hold additions
	start change a rdma link add siba type softib netdev lo
	wait_until "$PATIENCE" is_holding
	ip netns add sibother
	ip link add sibwitness type veth peer name end netns sibother
	ip netns del sibother
	wait_until "$PATIENCE" test ! -e /sys/class/net/sibwitness || fail "the namespace did not end"
}

# is_blocked JOB
is_blocked() {
	local pid

	read -r _ pid <"$WORK/$1.log" && grep -qE 'rtnl|segment' "/proc/$pid/stack"
}

socket_closes_during_change() {
	hold rtnl
	wait_until "$PATIENCE" is_holding
	start change a softib switch add sibswitch netdev "${NETDEV[a]}"
	wait_until "$PATIENCE" is_blocked change || fail "the change does not wait for RTNL"
	start other a genl ctrl get name nlctrl
	await_end other 0 "$PATIENCE"
}

clean_up_teardown() {
	kill_jobs
	rmmod ib_ipoib rdma_ucm rdma_cm iw_cm ib_cm
	clean_up
} >/dev/null 2>&1

[[ ! -d /sys/module/ib_ipoib ]] || in_lab || skip_script "loads and unloads IPoIB, which is in use"
begin_fabric_script
trap clean_up_teardown EXIT
check "$ROUNDS rounds of seed $SEED, each action within $LIMIT s" rounds_pass
check "an HCA is removed $REMOVALS times under a flood of SMPs" removed_under_smp_flood
if is_torture; then
	check "an HCA is removed while the SA is silent" removed_during_sa_queries rdma link del siba
	check "the module is unloaded while the SA is silent" removed_during_sa_queries rmmod softib
fi
if [[ -e $KCSAN ]]; then
	check "KCSAN was active during those" kcsan_was_active
elif runs_in_full; then
	check "an HCA is removed while a target holds it" removed_while_held add_infiniband_target rdma link del siba
	check "a RoCE device is removed while a target holds it" removed_while_held add_roce_target rdma link del siba
	! is_torture || check "its netdev is removed while a target holds it" removed_while_held add_roce_target ip link del "${NETDEV[a]}"
fi
if [[ ! -e $KCSAN ]] && ! is_torture; then
	check "another namespace ends while a change waits" namespace_ends_during_change
	check "another program's netlink socket closes while a change waits" socket_closes_during_change
fi
end_script
