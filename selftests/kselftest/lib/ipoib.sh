# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2317 # the scripts that source this use it
# For the scripts that need a subnet manager, IPoIB and rdma_cm.
#
#   side a: opensm                             side b
#   ipoiba -- siba ==================== sibb -- ipoibb
#   192.168.77.1, fd77::1                      192.168.77.2, fd77::2

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "${BASH_SOURCE[0]%/*}/pair.sh"

declare -A IPOIB=([a]=ipoiba [b]=ipoibb)
declare -A IPV4=([a]=192.168.77.1 [b]=192.168.77.2)
declare -A IPV6=([a]=fd77::1 [b]=fd77::2)

# await_carrier SIDE INTERFACE: IPoIB has one once it has joined its broadcast group.
await_carrier() {
	on "$1" timeout "$((2 * PATIENCE))" sh -c "until read -r carrier </sys/class/net/$2/carrier &&
		[ \$carrier = 1 ]; do sleep 0.05; done" ||
		fail "$(on "$1" ip -d link show "$2")"$'\n'"$2 has no carrier"
}

# add_ipoib SIDE: names and addresses the interface that IPoIB makes for that side's device.
add_ipoib() {
	on_shell "$1" "modprobe -a ib_ipoib rdma_ucm
		cd /sys/class/infiniband/sib$1/device/net
		ip link set dev * name ${IPOIB[$1]} up
		ip address add ${IPV4[$1]}/24 dev ${IPOIB[$1]}
		ip address add ${IPV6[$1]}/64 dev ${IPOIB[$1]} nodad"
	await_carrier "$1" "${IPOIB[$1]}"
}

# bring_up_ipoib [OPENSM_OPTION...]
bring_up_ipoib() {
	bring_up_pair
	start_opensm "$@"
	both add_ipoib
}

# interface_bytes_sent SIDE INTERFACE
interface_bytes_sent() {
	on "$1" cat "/sys/class/net/$2/statistics/tx_bytes"
}

# IPoIB leaves its groups while opensm still answers. Later scripts find no client of the devices.
unload_ipoib() {
	on "$1" timeout "$PATIENCE" rmmod ib_ipoib rdma_ucm rdma_cm iw_cm ib_cm
}

clean_up_ipoib() {
	kill_jobs opensm
	each_machine unload_ipoib
	clean_up
} >/dev/null 2>&1

# Use this in place of begin_script, for programs that name their device themselves.
begin_ipoib_script_anywhere() {
	[[ ! -d /sys/module/ib_ipoib ]] || in_lab || skip_script "loads and unloads IPoIB, which is in use"
	begin_script
	trap clean_up_ipoib EXIT
}

# Within one machine, IP would take the loopback and prove nothing.
begin_ipoib_script() {
	in_lab || skip_script "needs the two guests of a lab"
	begin_ipoib_script_anywhere
}
