#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Creates devices, checks each refusal of `rdma link add`, and removes devices that programs use.
# Suites: native-veth native-debug-smp rt
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/pair.sh"

log_lines() {
	on a dmesg | grep -c softib || true
}

# refused ERROR NAME NETDEV [LOG_LINES]
refused() {
	local devices lines output

	devices=$(on a ls /sys/class/infiniband)
	lines=$(log_lines)
	! output=$(on a env LC_ALL=C rdma link add "$2" type softib netdev "$3" 2>&1) || fail "it was accepted"
	expect_text "$output" "$1"
	expect_number "the number of new log lines" "$(($(log_lines) - lines))" -eq "${4:-1}"
	[[ $(on a ls /sys/class/infiniband) == "$devices" ]] || fail "a device was left behind"
}

make_spare_netdevs() {
	on_shell a "modprobe tun
		ip tuntap add sibtun mode tun
		ip link add sibspare0 mtu 1279 type veth peer name sibspare1 mtu 1500"
}

delete_spare_netdevs() {
	on a sh -c "ip link del sibtun; ip link del sibspare0; ip link del sibbond" &>/dev/null
}

# The job ends by itself, with an error and not a crash.
expect_removal_noticed() {
	await_end "$1" 1 "$PATIENCE"
	expect_text "$(log_of "$1")" "removed|Flushed|Input/output error"
}

netdev_is_lost() {
	on_shell a "ip link set sibspare0 mtu 1500 up
		ip link set sibspare1 up
		rdma link add sibspare0 type softib netdev sibspare0
		rdma link add sibspare1 type softib netdev sibspare1"
	wait_until "$PATIENCE" spares_are 2 "state ACTIVE"
	start responder a softib-verbs --traffic --device sibspare0 --listen 127.0.0.1
	start requester a softib-verbs --traffic --device sibspare1 --connect 127.0.0.1
	await_line requester "traffic flows"
	on a timeout "$PATIENCE" ip link del sibspare0
	wait_until "$PATIENCE" spares_are 0 ""
	expect_removal_noticed requester
	expect_removal_noticed responder
}

# A bond takes the type of its first slave.
# keeps_its_netdev_ethernet TYPE
keeps_its_netdev_ethernet() {
	on a modprobe bonding max_bonds=0 || skip "this kernel has no bonding"
	on_shell a "ip link add sibbond type bond mode active-backup
		rdma link add sibbonded type $1 netdev sibbond"
	! on a ip link set sibtun master sibbond || fail "the bond has changed its type"
	on_shell a "rdma link del sibbonded; ip link set sibtun master sibbond; ip link del sibbond"
}

# spares_are COUNT PATTERN
spares_are() {
	[[ $(on a rdma link | grep -c "^link sibspare.*$2") == "$1" ]]
}

# program_is_killed JOB
program_is_killed() {
	start_traffic
	signal "$1" KILL
	await_end "$1" 137 "$PATIENCE"
	kill_jobs
	each_machine expect_no_rc_qp "$PATIENCE"
}

# link_is_deleted SIDE JOB OTHER_SIDE
link_is_deleted() {
	start_traffic
	delete_link "$1"
	expect_removal_noticed "$2"
	await_state "$3" DOWN "$(scaled 5 8)"
	kill_jobs
	add_link "$1"
	both await_state ACTIVE
}

# The programs are stopped, so they cannot release their objects.
unloaded_while_held() {
	start_traffic
	signal requester STOP
	signal responder STOP
	each_machine unload_module
	on a test ! -e /sys/class/infiniband/siba
	signal requester CONT
	signal responder CONT
	expect_removal_noticed requester
	expect_removal_noticed responder
}

unloaded_during_traffic() {
	bring_up_pair
	start_traffic
	each_machine unload_module
	await_end requester 1 "$PATIENCE"
	await_end responder 1 "$PATIENCE"
}

begin_script
trap 'delete_spare_netdevs; clean_up' EXIT
prepare "the pair comes up" bring_up_pair
prepare "spare netdevs are made" make_spare_netdevs
check "a duplicate name is refused" refused "File exists" siba sibspare1
check "kill -9 of the requester during traffic" program_is_killed requester
check "rdma link del under the requester" link_is_deleted a requester b
if runs_in_full; then
	check "a missing netdev is refused" refused "No such device" sibnew sibmissing 0
	check "a netdev that is not Ethernet is refused" refused "Wrong medium type" sibnew sibtun
	check "a netdev in use is refused" refused "Device or resource busy" sibnew "${NETDEV[a]}"
	check "an MTU below 1280 is refused" refused "Message too long" sibnew sibspare0
	check "a name of 20 characters is refused" refused "File name too long" sib45678901234567890 sibspare1
	check "a bond under an HCA stays Ethernet" keeps_its_netdev_ethernet softib
	check "a bond under a RoCE device stays Ethernet" keeps_its_netdev_ethernet softib_roce
	check "a device goes with its netdev, during traffic" netdev_is_lost
	check "kill -9 of the responder during traffic" program_is_killed responder
	check "rdma link del under the responder" link_is_deleted b responder a
fi
check "rmmod while programs hold the devices" unloaded_while_held
check "rmmod during traffic" unloaded_during_traffic
end_script
