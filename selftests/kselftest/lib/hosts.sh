# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2317 # the scripts that source this use it
# Hosts on one machine, and the network between them. Host N is the namespace sibhN, with the netdev
# eth0 and the device sibN. The namespace sibnet is the network.
#
#   new_segment                                new_routed_network
#
#   sibh1 -- to1 --+                           sibh1 ----------- to1 --+
#   sibh2 -- to2 --+-- bridge                  10.1.0.2     10.1.0.1   +-- sibnet routes
#   sibh3 -- to3 --+                           sibh2 ----------- to2 --+
#                                              10.2.0.2     10.2.0.1

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "${BASH_SOURCE[0]%/*}/fabric.sh"

NAMESPACES=(sibnet sibh{1..5})
export LC_ALL=C

# at HOST COMMAND...
at() {
	ip netns exec "sibh$1" "${@:2}"
}

in_network() {
	ip netns exec sibnet "$@"
}

mac_of() {
	echo "02:00:00:00:7a:0$1"
}

# Unloading the module removes its nodes at once, and a deleted namespace does so only later.
new_hosts() {
	local host

	kill_jobs
	rmmod softib
	modprobe softib
	rm -f "$WORK"/guid2*
	printf 'netns del %s\n' "${NAMESPACES[@]}" | ip -force -batch - &>/dev/null || true
	{
		echo "netns add sibnet"
		for ((host = 1; host <= $1; host++)); do
			echo "netns add sibh$host"
			echo "link add to$host netns sibnet type veth peer name eth0 address $(mac_of "$host") netns sibh$host"
		done
	} | ip -batch -
	mark_log
}

# new_segment HOSTS
new_segment() {
	local host

	new_hosts "$1"
	{
		echo "link add bridge up type bridge"
		seq -f 'link set to%g up master bridge' "$1"
	} | ip -n sibnet -batch -
	for ((host = 1; host <= $1; host++)); do
		ip -n "sibh$host" link set eth0 up
	done
}

# new_routed_network HOSTS
new_routed_network() {
	local host

	new_hosts "$1"
	in_network sysctl -q net.ipv4.ip_forward=1
	for ((host = 1; host <= $1; host++)); do
		printf '%s\n' "link set to$host up" "address add 10.$host.0.1/24 dev to$host" | ip -n sibnet -batch -
		printf '%s\n' "link set eth0 up" "address add 10.$host.0.2/24 dev eth0" \
			"route add default via 10.$host.0.1" | ip -n "sibh$host" -batch -
	done
}

# add_ipv6 HOST...: gives host N of a routed network the address fd0N::2.
add_ipv6() {
	local host

	[[ -d /proc/sys/net/ipv6 ]] || skip "the kernel has no IPv6"
	in_network sysctl -q net.ipv6.conf.all.forwarding=1
	for host; do
		ip -n sibnet address add "fd0$host::1/64" dev "to$host" nodad
		ip -n "sibh$host" address add "fd0$host::2/64" dev eth0 nodad
		ip -n "sibh$host" route add default via "fd0$host::1"
	done
}

# replace_address HOST ADDRESS: in a routed network.
replace_address() {
	printf '%s\n' "address del 10.$1.0.2/24 dev eth0" "address add $2/24 dev eth0" \
		"route replace default via 10.$1.0.1" | ip -n "sibh$1" -batch -
}

# masquerade [FLAG]: hides the other hosts of a routed network from host 1, behind 10.1.0.1.
masquerade() {
	hash nft conntrack || skip "needs nftables and conntrack"
	modprobe -a nft_masq nft_chain_nat || skip "this kernel has no NAT"
	ip -n sibh1 route del default
	in_network nft -f - <<-EOF
		table ip nat {
			chain prerouting { type nat hook prerouting priority dstnat; }
			chain postrouting { type nat hook postrouting priority srcnat; oifname to1 masquerade $*; }
		}
	EOF
}

# A veth queues a frame on the CPU that sends it, so a sender that changes CPUs has its frames
# reordered. The cases that count resends need a path that keeps order, and steer all to one CPU.
keep_order() {
	local namespace

	for namespace in sibnet sibh1 sibh2; do
		ip netns exec "$namespace" sh -c 'echo 1 | tee /sys/class/net/*/queues/rx-*/rps_cpus' >/dev/null
	done
}

# add_hcas HOST...
add_hcas() {
	local host

	for host; do
		at "$host" rdma link add "sib$host" type softib netdev eth0
	done
}

# await_hosts HOST...: until their ports are Active.
await_hosts() {
	await_active "${@/#/sib}"
}

# add_udp_pair ADDRESS_OF_1 ADDRESS_OF_2 OPTION...: cables host 1 to host 2, in that order.
add_udp_pair() {
	at 1 softib hca add sib1 udp "$2" "${@:3}"
	at 2 softib hca add sib2 udp "$1" "${@:3}"
	await_hosts 1 2
}

is_gone() {
	[[ ! -e /sys/class/infiniband/$1 ]]
}

# expect_polling HOST
expect_polling() {
	expect_text "$(attribute "sib$1" phys_state)" Polling
}

# The tool's view

# query HOST 'WORDS' FILTER: prints what a jq filter makes of the JSON of `softib WORDS`.
query() {
	local words

	read -ra words <<<"$2"
	at "$1" softib -j "${words[@]}" | jq -r "$3"
}

shows() {
	[[ $(query "$@") == true ]]
}

# await_shown HOST 'WORDS' FILTER: until the filter gives true.
await_shown() {
	wait_until "$PATIENCE" shows "$@" ||
		fail "$(query "$1" "$2" 'del(.[].counters)')"$'\n'"on host $1, softib $2 does not satisfy: $3"
}

# cable_of HOST FIELD
cable_of() {
	query "$1" "cable show sib$1" ".[0].$2"
}

# await_cable HOST FILTER
await_cable() {
	await_shown "$1" "cable show sib$1" ".[0] | $2"
}

# await_switch HOST SWITCH MEMBER...: until the HCAs of those hosts are Active on that switch.
await_switch() {
	local guid member

	await_shown "$1" "switch show" "any(.name == \"$2\")"
	guid=$(query "$1" "switch show $2" '.[0].guid')
	for member in "${@:3}"; do
		await_cable "$member" ".peer_guid == \"$guid\" and .state == \"ACTIVE\""
	done
}

# await_pair HOST HOST
await_pair() {
	await_cable "$1" ".peer_guid == \"$(port_guid "sib$2")\" and .state == \"ACTIVE\""
	await_cable "$2" ".peer_guid == \"$(port_guid "sib$1")\" and .state == \"ACTIVE\""
}

# doctor_finds HOST FILTER: sets REPORT.
doctor_finds() {
	REPORT=$(at "$1" softib -j doctor interval 0.05 2>/dev/null) || true
	[[ $(jq "$2" <<<"$REPORT") == true ]]
}

# await_problem HOST KIND [PATTERN]: the pattern matches the problem's text and command.
await_problem() {
	wait_until "$PATIENCE" doctor_finds "$1" \
		"any(.problem == \"$2\" and (.text + \" \" + .command | test(\"${3:-}\")))" ||
		fail "$REPORT"$'\n'"doctor on host $1 does not report $2: ${3:-}"
}

# The command of that kind of problem in the last report.
remedy_for() {
	jq -r --arg kind "$1" 'map(select(.problem == $kind))[0].command' <<<"$REPORT"
}

# await_sound HOST...
await_sound() {
	local host

	for host; do
		wait_until "$PATIENCE" doctor_finds "$host" '. == []' ||
			fail "$REPORT"$'\n'"doctor on host $host still has findings"
	done
}

# The kernel's log

mark_log() {
	dmesg | tail -n 1 >"$WORK/log-mark"
}

# Prints the lines since mark_log, or since the hosts were made.
new_log() {
	dmesg | tac | awk -v mark="$WORK/log-mark" 'BEGIN { getline last <mark } $0 == last { old = 1 } !old' | tac
}

is_logged() {
	grep -qE -- "$1" <<<"$(new_log)"
}

await_log() {
	wait_until "$PATIENCE" is_logged "$1" || expect_text "$(new_log)" "$1"
}

# Counters and traffic

# sum_of COUNTER HOST...
sum_of() {
	local host sum=0

	for host in "${@:2}"; do
		sum=$((sum + $(attribute "sib$host" "hw_counters/$1")))
	done
	echo "$sum"
}

# expect_none COUNTER HOST...
expect_none() {
	expect_number "$1 of hosts ${*:2}" "$(sum_of "$@")" -eq 0
}

# expect_resends_under PERCENT [HOST]: of the frames of host 1, or of HOST.
expect_resends_under() {
	local resends frames

	resends=$(sum_of cable_resends "${2:-1}")
	frames=$(sum_of tx_frames "${2:-1}")
	note "the cable resent $resends of $frames frames"
	expect_number "cable_resends" "$resends" -lt $((frames * $1 / 100))
	expect_none link_downed 1 2
}

has_passed() {
	(($(sum_of "$2" "$1") > $3))
}

# await_more HOST COUNTER AMOUNT
await_more() {
	wait_until "$PATIENCE" has_passed "$1" "$2" "$(($(sum_of "$2" "$1") + $3))" ||
		fail "$2 of host $1 did not rise by $3"
}

# start_flow HOST HOST: checked traffic, for finish_flow. RC gives up after about 2 s of silence.
start_flow() {
	start_traffic_between "sib$1" "sib$2" --ack-timeout "$(scaled 16 18)"
}

# finish_flow HOST: the traffic still reaches that host, and all its data was right.
finish_flow() {
	(await_more "$1" rx_packets 200) || fail "$(log_of requester)"
	stop_traffic
}

# talk HOST HOST...: a short checked transfer from the first host to each other.
talk() {
	local host

	for host in "${@:2}"; do
		cross "sib$1" "sib$host" --gtest_filter=Rc.GlobalRoute
	done
}

# lids_of HOST...
lids_of() {
	local host lids=()

	for host; do
		lids+=("$(lid "sib$host")")
	done
	echo "${lids[*]}"
}

# expect_lids LIDS HOST...
expect_lids() {
	expect_number "the LIDs of hosts ${*:2}" "$(lids_of "${@:2}")" = "$1"
}

expect_distinct_lids() {
	expect_number "the number of different LIDs in $(lids_of "$@")" \
		"$(lids_of "$@" | tr ' ' '\n' | grep -vx 0 | sort -u | wc -l)" -eq $#
}
