#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The hosts of a topology as namespaces, in both of the RDMA core's namespace modes.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

write_hosts() {
	cat >"$WORK/hosts.topo" <<-'EOF'
		Switch 8 "top"
		[1] "ha"[2]
		[2] "hb"[1]
		[3] "hc"[1]
		[4] "hd"[1]
		Hca 2 "ha" # "gpu1.example mlx5_0"
		Hca 1 "hb" # "gpu2 mlx5_0"
		Hca 1 "hc" # "gpu2 mlx5_1"
		Hca 1 "hd" # "store mlx5_0"
	EOF
}

machine_state() {
	ip netns
	ip -brief link | cut -d ' ' -f 1
	ls /sys/class/infiniband /run/softib-fabrics 2>/dev/null || true
	grep softib /proc/mounts || true
	pgrep -x 'opensm|sleep' -r D,R,S || true
}

expect_nothing_left() {
	diff "$WORK/clean" <(machine_state)
}

node() {
	softib node exec "$@"
}

nodes_are_up() {
	wait_until "$PATIENCE" rdma system set netns "$1"
	machine_state >"$WORK/clean"
	expect_text "$(softib fabric up "$WORK/hosts.topo" nodes gpu1,gpu2 managed)" \
		"^node gpu2: .* hcas hb,hc$" "^opensm logs to /"
	expect_text "$(softib hca show hd)" "ports 1 lid"
}

each_has_its_own() {
	[[ $(node gpu2 hostname) == gpu2 && $(node 'gpu1.example mlx5_0' hostname) == gpu1 ]]
	[[ $(node gpu2 ibstat -l | sort | xargs) == "hb hc" ]]
	[[ $(node gpu1 ibv_devices | awk 'NR > 2 { print $1 }') == ha ]]
	[[ $(node gpu1 softib node exec gpu2 ibv_devices | awk 'NR > 2 { print $1 }' | sort | xargs) == "hb hc" ]]
	node gpu1 touch /dev/shm/one
	node gpu1 test -e /dev/shm/one
	node gpu2 test ! -e /dev/shm/one
	expect_number "what sysfs counts" "$(node gpu1 cat /sys/class/infiniband/ha/ports/2/counters/port_rcv_packets)" -gt 0
	node gpu1 ping -c 1 -W 5 gpu2
	node gpu1 ping -c 1 -W 5 gpu2-ib
	ping -c 1 -W 5 "$(softib -j node show gpu2 | jq -r '.[0].address')"
}

rping_crosses() {
	start server a softib node exec gpu2 rping -s -C 5 -V
	wait_until "$PATIENCE" node gpu1 rping -c -a gpu2-ib -C 5 -V
	await_end server 0
}

tools_are_right() {
	expect_text "$(softib doctor interval 0.1)" "sound, and so is the fabric of 5 nodes"
	expect_text "$(node gpu2 softib doctor interval 0.1)" "sound, and so is the fabric of 2 nodes"
	start responder a softib node exec gpu2 softib-verbs --device hb --listen 0.0.0.0 --traffic
	start requester a softib node exec gpu2 softib-verbs --device hc --connect 127.0.0.1 --traffic
	await_line requester "traffic flows"
	expect_text "$(node gpu2 softib qp show)" "^hb/1 qp .*type RC" "^hc/1 qp .*type RC"
	expect_text "$(softib qp show hb)" "^hb/1 qp .*type RC"
	expect_text "$(node gpu2 softib top interval 0.2)" "^Ports: 2 of 2" "^hc/1 +ACTIVE +0 +[0-9]"
	expect_text "$(softib top interval 0.2)" "^top/3 +ACTIVE +0 +[0-9]"
	expect_text "$(node gpu2 softib capture hb -c 5 -w /dev/null 2>&1)" "5 packets captured"
	expect_text "$(softib capture hb -c 5 -w /dev/null 2>&1)" "5 packets captured"
	expect_refusal 'no node has .* "hb"' node gpu1 softib capture hb -w /dev/null
	stop_traffic
	softib cable pull hc
	expect_refusal "hc/1" node gpu2 softib doctor interval 0.1
}

down_leaves_nothing() {
	node gpu1 setsid -f sleep 1000 >/dev/null 2>&1
	softib fabric down
	expect_nothing_left
}

# shellcheck disable=SC2016 # nothing is to expand these here
words_stay_words() {
	[[ $(node gpu1 printf '%s|' 'a b' '$HOME;' -h --) == 'a b|$HOME;|-h|--|' ]]
	[[ $(node gpu1 'X="a b";' echo '"$X"') == 'a b' ]]
	[[ $(node gpu1 -- sh -c 'exit 7' || echo $?) == 7 ]]
	expect_refusal 'cannot run "absent"' node gpu1 absent
	expect_refusal 'the nearest is gpu2$' node gpu22 true
}

# NCCL zeroes three of the last four characters of a path, and merges the HCAs that then have one.
hcas_are_told_apart() {
	expect_number "the paths" "$(realpath /sys/class/infiniband/*/device | sed 's/....$//' | sort -u | wc -l)" -eq 3
	expect_text "$(node gpu2 cat /sys/class/infiniband/hb/device/{numa_node,local_cpulist} | xargs)" "^(-1|[0-9]+) [0-9]"
}

failures_leave_nothing() {
	ip netns add gpu2
	expect_refusal "namespace gpu2 exists already" softib fabric up "$WORK/hosts.topo" nodes all
	ip netns delete gpu2
	echo "routing_engine ftree,no_fallback" >"$WORK/unroutable.conf"
	start up a softib fabric up "$WORK/hosts.topo" nodes all managed opensm-config "$WORK/unroutable.conf"
	wait_until "$PATIENCE" pgrep -x opensm
	signal up TERM
	await_end up 143
	wait_until "$PATIENCE" test ! -e /sys/class/infiniband/ha
	expect_refusal "absent.conf: No such file" softib fabric up "$WORK/hosts.topo" nodes all managed opensm-config absent.conf
	expect_nothing_left
}

a_namespace_of_the_same_name_is_spared() {
	softib fabric up "$WORK/hosts.topo" nodes gpu1
	ip netns delete gpu1
	ip netns add gpu1
	start stranger a ip netns exec gpu1 sleep 1000
	node gpu1 ip link show ib0
	softib fabric down
	is_running stranger || fail "its process was killed"
	expect_refusal "mount namespace of its own" ip netns exec gpu1 softib fabric up "$WORK/hosts.topo" managed
	kill_jobs
	ip netns delete gpu1
	expect_nothing_left
}

nodes_go_after_the_module() {
	softib fabric up "$WORK/hosts.topo" nodes store managed
	rmmod softib
	modprobe softib
	softib fabric down
	expect_nothing_left
}

begin_fabric_script
write_hosts
for mode in exclusive shared; do
	prepare "$mode mode: the nodes are up" nodes_are_up "$mode"
	check "$mode mode: each has its name, HCAs, shared memory and networks" each_has_its_own
	check "$mode mode: rping crosses" rping_crosses
	if [[ $mode == shared ]]; then
		check "a command's words stay as they are" words_stay_words
		check "HCAs have paths of their own, and a NUMA node" hcas_are_told_apart
	fi
	check "$mode mode: doctor, top, qp show and capture, inside and outside" tools_are_right
	check "$mode mode: fabric down leaves nothing" down_leaves_nothing
done
check "a failure or a signal leaves nothing" failures_leave_nothing
check "fabric down spares another namespace that has taken a node's name" a_namespace_of_the_same_name_is_spared
check "fabric down removes the nodes of a module that was unloaded" nodes_go_after_the_module
rmmod ib_ipoib
end_script
