# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2317 # the scripts that source this use it
# Hosts on one machine, each with a device of both link types, for softib-soak.
#
#   namespace sibhost1               this namespace          namespace sibhost2 ...
#   sibib1, sibroce1 -- end ======== sibhub, sibsw ======== end -- sibib2, sibroce2
#                  10.79.0.1                                10.79.0.2

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "${BASH_SOURCE[0]%/*}/fabric.sh"

SEED=${SEED:-1}

# begin_hosts_script COUNT
begin_hosts_script() {
	begin_fabric_script
	mapfile -t HOSTS < <(seq "$1")
	NAMESPACES=("${HOSTS[@]/#/sibhost}")
	trap 'kill_jobs; remove_namespaces; ip link del sibhub; clean_up' EXIT
	prepare "$1 hosts come up" add_hosts
}

# A lost ARP request would fail ibv_modify_qp, so the ARP entries are static.
print_host_settings() {
	local n

	echo "address add 10.79.0.$1/24 dev end"
	echo "link set end address 02:00:00:00:79:0$1 up"
	for n in "${HOSTS[@]}"; do
		echo "neighbour add 10.79.0.$n lladdr 02:00:00:00:79:0$n dev end"
	done
}

add_hosts() {
	local n

	ip link add sibhub address 02:00:00:00:79:ff up type bridge
	softib switch add sibsw ports 8 netdev sibhub
	for n in "${HOSTS[@]}"; do
		ip netns add "sibhost$n"
		ip link add "sibport$n" up master sibhub type veth peer name end netns "sibhost$n"
		print_host_settings "$n" | on_host "$n" sh -ec "ip -batch -
			rdma link add sibib$n type softib netdev end
			rdma link add sibroce$n type softib_roce netdev end"
	done
	await_active "${HOSTS[@]/#/sibib}" "${HOSTS[@]/#/sibroce}"
}

# on_host N COMMAND...
on_host() {
	ip netns exec "sibhost$1" "${@:2}"
}

# lose_frames PERCENT: of those that each host sends.
lose_frames() {
	local n

	for n in "${HOSTS[@]}"; do
		tc -n "sibhost$n" qdisc replace dev end root netem loss "$1%"
	done
}

# hw_count DEVICE COUNTER
hw_count() {
	attribute "$1" "hw_counters/$2"
}

# start_soak mixed|writes QPS PATH...
start_soak() {
	start soak a softib-soak "$1" "$2" "$SEED" "${@:3}"
	PATIENCE=$((PATIENCE + $2 / 4)) await_line soak "traffic flows"
}

stop_soak() {
	signal soak TERM || true
	await_end soak 0 "$((2 * RUN_SECONDS))"
	note "$(log_of soak | tail -n 1)"
}
