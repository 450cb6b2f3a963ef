#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Tests the parts of a container: network namespaces, the rdma cgroup and unprivileged users.
#
#   namespace sibhome-a                  namespace sibhome-b
#   meet, 10.77.0.1 ==================== meet, 10.77.0.2      where programs find each other
#   siba -- sibveth0 =================== sibveth1 -- sibb     made outside the namespaces
# Suites: native-veth
# shellcheck disable=SC2034,SC2119,SC2120,SC2317 # check calls the cases, and lib/ uses NAMESPACES

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

# shellcheck disable=SC2034 # lib/fabric.sh makes and removes them
NAMESPACES=(sibhome-a sibhome-b)
CGROUPS=$WORK.cgroups
CGROUP=$CGROUPS/softib-test
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
CHECKED=--gtest_filter=Rc.GlobalRoute

# inside SIDE COMMAND...
inside() {
	ip netns exec "sibhome-$1" "${@:2}"
}

make_namespaces() {
	ip netns add sibhome-a
	ip netns add sibhome-b
	ip -n sibhome-a link add meet up type veth peer name meet netns sibhome-b
	ip -n sibhome-a address add 10.77.0.1/24 dev meet
	ip -n sibhome-b address add 10.77.0.2/24 dev meet
	ip -n sibhome-b link set meet up
}

# set_mode shared|exclusive: the core refuses while any namespace exists, or is still being freed.
set_mode() {
	wait_until "$PATIENCE" rdma system set netns "$1"
}

# expect_devices 'NAME...' [WRAPPER...]: those of the two that libibverbs finds.
expect_devices() {
	local found

	found=$("${@:2}" ibv_devices | grep -ow 'sib[ab]' | sort | xargs) || true
	[[ $found == "$1" ]] || fail "the devices are '$found', not '$1'"
}

start_between_namespaces() {
	start responder a ip netns exec sibhome-b softib-verbs --device sibb --listen 10.77.0.2 "$@"
	start requester a ip netns exec sibhome-a softib-verbs --device siba --connect 10.77.0.2 "$@"
}

data_crosses_namespaces() {
	start_between_namespaces "$CHECKED"
	expect_gtest_success requester
	expect_gtest_success responder
}

# data_crosses [WRAPPER...]
# shellcheck disable=SC2120 # check passes the wrapper
data_crosses() {
	expect_text "$("$@" softib-verbs --device siba --peer-device sibb "$CHECKED" 2>&1)" "PASSED +\] 1 test"
}

ucx_finds_verbs() {
	expect_text "$(inside a ucx_info -d | grep -B 1 'Device: siba:1')" "Transport: "{rc,ud}_verbs
}

devices_are_shared() {
	make_namespaces
	expect_devices "siba sibb" inside a
	data_crosses_namespaces
}

devices_are_exclusive() {
	remove_namespaces
	set_mode exclusive
	make_namespaces
	expect_devices "" inside a
	rdma dev set siba netns sibhome-a
	rdma dev set sibb netns sibhome-b
	expect_devices ""
	expect_devices siba inside a
	expect_devices sibb inside b
	data_crosses_namespaces
}

device_is_taken_back() {
	start_between_namespaces --traffic
	await_line requester "traffic flows"
	ip netns attach sibhost $$
	inside a rdma dev set siba netns sibhost
	ip netns del sibhost
	await_end requester 1 "$PATIENCE"
	kill_jobs
	expect_devices siba
}

device_outlives_namespace() {
	remove_namespaces
	wait_until "$PATIENCE" test -e /sys/class/infiniband/sibb
	await_active siba sibb
	data_crosses
	# The RDMA core handles a move as a removal and an addition. It reads this counter with a
	# MAD.
	expect_number "the bytes that the agent has counted" "$(bytes_sent b)" -gt 0
}

has_two_devices() {
	[[ $(rdma dev | grep -c ': sib') == 2 ]]
}

# The RDMA core moves the device back to the initial namespace while softib deletes it for the loss
# of its netdev.
device_goes_with_netdev() {
	make_namespaces
	inside a rdma link add sibinner type softib netdev meet
	rdma dev set sibinner netns sibhome-a
	inside a ibv_devinfo -d sibinner
	remove_namespaces
	set_mode shared
	wait_until "$PATIENCE" has_two_devices
}

make_cgroup() {
	mkdir "$CGROUPS"
	mount -t cgroup2 none "$CGROUPS"
	echo +rdma >"$CGROUPS/cgroup.subtree_control"
	mkdir "$CGROUP"
}

# shellcheck disable=SC2016 # for the inner shell
CONFINED=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP")

# refused MESSAGE COMMAND...
refused() {
	local output

	! output=$(LC_ALL=C timeout "$PATIENCE" "${@:2}" 2>&1) || fail "it was allowed: ${*:2}"
	expect_text "$output" "$1"
}

is_charged() {
	grep -q "^siba hca_handle=$1 hca_object=$2 " "$CGROUP/rdma.current"
}

# ibv_rc_pingpong makes four objects: a PD, an MR, a CQ and, last, a QP.
cgroup_limits_hold() {
	make_cgroup
	echo "siba hca_handle=1 hca_object=3" >"$CGROUP/rdma.max"
	refused "Couldn't create QP" "${CONFINED[@]}" ibv_rc_pingpong -d siba
	echo "siba hca_object=4" >"$CGROUP/rdma.max"
	serve "$(tcp_listens "$PERFTEST_PORT")" "${CONFINED[@]}" ibv_rc_pingpong -d siba -n 5 -e
	is_charged 1 4 || fail "$(<"$CGROUP/rdma.current")"
	refused "Failed to open device" "${CONFINED[@]}" ibv_devinfo -d siba
	"${CONFINED[@]}" ibv_devinfo -d sibb
	run_client ibv_rc_pingpong -d sibb -n 5 -e "$SERVER"
	expect_stock_success
	wait_until "$PATIENCE" is_charged 0 0
}

locked_memory_is_limited() {
	refused "Couldn't register MR" prlimit --memlock=1048576 "${NOBODY[@]}" ibv_rc_pingpong -d siba -s 2097152
}

# fabric_is_protected WRAPPER...
fabric_is_protected() {
	refused "not permitted" "$@" rdma link del siba
	refused "not permitted" "$@" rdma link add sibnew type softib netdev lo
	refused "not permitted|root|CAP_NET_ADMIN" "$@" softib switch add sibswitch
	refused "can't open UMAD port" "$@" smpquery -C siba -D nodeinfo 0
}

restore_machine() {
	kill_jobs
	remove_namespaces
	ip netns del sibhost
	set_mode shared
	# A limit that outlives its cgroup makes Linux touch freed memory when the device goes.
	echo "siba hca_handle=max hca_object=max" >"$CGROUP/rdma.max"
	rmdir "$CGROUP"
	umount "$CGROUPS"
	rmdir "$CGROUPS"
} &>/dev/null

in_lab || [[ $(rdma system) == *"netns shared"* && $(lsns -n -t net | wc -l) == 1 && ! $(ip netns) ]] ||
	skip_script "changes the RDMA core's mode, and so needs a machine without network namespaces"
begin_fabric_script
trap 'restore_machine; clean_up' EXIT
prepare "the pair comes up" bring_up_pair
check "shared mode: data crosses between namespaces" devices_are_shared
check "shared mode: ucx_info in a namespace lists rc_verbs and ud_verbs" ucx_finds_verbs
check "exclusive mode: each namespace has its own device, and data crosses" devices_are_exclusive
check "exclusive mode: ucx_info in a namespace lists rc_verbs and ud_verbs" ucx_finds_verbs
check "a device is taken out of its namespace, during traffic" device_is_taken_back
check "a device returns from a deleted namespace, and works" device_outlives_namespace
check "a device goes with the namespace of its netdev" device_goes_with_netdev
check "the rdma cgroup counts and limits handles and objects" cgroup_limits_hold
check "an unprivileged user moves data" data_crosses prlimit --memlock=268435456 "${NOBODY[@]}"
check "an unprivileged user cannot pass the locked-memory limit" locked_memory_is_limited
check "an unprivileged user cannot change the fabric" fabric_is_protected "${NOBODY[@]}"
check "root of a user namespace moves data" \
	data_crosses prlimit --memlock=268435456 "${NOBODY[@]}" unshare --map-root-user --net
end_script
