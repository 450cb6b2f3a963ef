# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2317 # the scripts that source this use it
# Sets up the two sides as RoCE devices, in the lab. Source pair.sh too.

# The GIDs of eth0's first addresses.
BY_IPV6=(--gid-index 0)
BY_IPV4=(--gid-index 1)

# add_roce SIDE [TYPE]
add_roce() {
	on_shell "$1" "modprobe rdma_ucm; rdma link add sib$1 type ${2:-softib_roce} netdev ${NETDEV[$1]}
		echo 0 >$(port_directory "$1")/hw_counters/lifespan"
	await_state "$1" ACTIVE
}

# An address that is still being checked for duplicates cannot be used.
await_addresses() {
	await_true "$1" "! ip -6 address show tentative | grep -q ."
}

joined() {
	(IFS=: && echo "$*")
}

# rping_between SERVER_SIDE CLIENT_SIDE ADDRESS
rping_between() {
	start server "$1" rping -s -a "$3" -C 5 -S 30000 -V
	await_true "$1" "$CM_LISTENS"
	start client "$2" rping -c -a "$3" -C 5 -S 30000 -V
	await_end client 0 "$PATIENCE"
	await_end server 0 "$PATIENCE"
}

clean_up_roce() {
	# shellcheck disable=SC2119 # no job is spared
	kill_jobs
	both on sh -c 'ip -all netns delete; ip link del vlan7; ip link del hub; ip link del above
		ip address flush to 10.0.8.0/24; ip address flush to fd08::/64; rdma link del siba
		rdma link del sibb; rmmod rdma_rxe rdma_ucm rdma_cm iw_cm ib_cm; umount /run/softib-store'
	clean_up
} >/dev/null 2>&1

begin_roce_script() {
	in_lab || {
		echo "KTAP version 1"
		skip_script "needs two guests"
	}
	begin_script
	trap clean_up_roce EXIT
}
