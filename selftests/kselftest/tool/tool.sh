#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every command of the softib tool that reaches the module, on one machine.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/pair.sh"

NAMESPACE=sibtool
NO_AUTOLOAD=/run/modprobe.d/softib-selftest.conf
DEVICES=/sys/class/infiniband
export LC_ALL=C

# says 'WORDS' PATTERN...: uses bash's own matching, because a process is slow to start in an
# emulated guest.
says() {
	local output pattern words

	read -ra words <<<"$1"
	output=$(softib "${words[@]}") || fail "softib $1 failed"
	for pattern in "${@:2}"; do
		[[ $output =~ $pattern ]] || fail "$output"$'\n'"softib $1 does not match: $pattern"
	done
}

eventually_says() {
	wait_until "$PATIENCE" quietly_says "$@" || says "$@"
}

quietly_says() {
	(says "$@") 2>/dev/null
}

# refused PATTERN WORD...
refused() {
	local output status=0

	output=$(softib "${@:2}" 2>&1) || status=$?
	[[ $status == 1 && $output =~ ^softib:\ .*$1 ]] ||
		fail "$output"$'\n'"softib ${*:2} ended with $status, and should refuse with: $1"
}

# holds FILE TEXT
holds() {
	[[ $(<"$DEVICES/$1") == "$2" ]] || fail "$1 holds '$(<"$DEVICES/$1")', not '$2'"
}

nothing_is_left() {
	eventually_says "fabric show" '^$'
	says "-j port show" '^\[\]$'
	[[ $(echo "$DEVICES"/*) == "$FIRST_DEVICES" ]] || fail "devices remain:" "$DEVICES"/*
}

module_is_missing() {
	mkdir -p "${NO_AUTOLOAD%/*}"
	echo "blacklist softib" >"$NO_AUTOLOAD"
	refused "modprobe softib" switch show
}

module_is_loaded_on_use() {
	rm "$NO_AUTOLOAD"
	says "-j switch show" '^\[\]$'
	test -d /sys/module/softib
}

nodes_are_made() {
	softib switch add top ports 8 guid 0002:c903:0000:0100 description "rack 1"
	softib hca add left guid 0x0002c90300000200
	softib hca add right ports 2
	softib hca add quiet device off
	says "switch show" '^top: guid 0x0002c90300000100 ports 8 .*description "rack 1"$'
	says "-j hca show" '"name":"right"[^}]*"ports":2,"device":true' '"name":"quiet"[^}]*"device":false'
	holds left/node_guid 0002:c903:0000:0200
	test -d "$DEVICES/right/ports/2"
	test ! -e "$DEVICES/quiet"
}

nodes_are_changed() {
	softib switch set top description "rack 2"
	softib hca set quiet guid 0x0002c90300000300
	softib hca set left description "left hand"
	says "switch show top" 'description "rack 2"$'
	says "hca show quiet" '^quiet: guid 0x0002c90300000300 '
	holds left/node_desc "left hand"
}

cables_are_made() {
	softib cable add left to top width 2x speed HDR rate 1.5gbit
	softib cable add top/5 to right/2
	eventually_says "port show left/1" 'state ACTIVE phys-state LinkUp width 2x speed HDR lid 1 ' $'\n    [A-Za-z_]+ [0-9]+\n'
	eventually_says "-j port show right" '"port":2[^}]*"ACTIVE"[^}]*"lid":5,[^}]*"peer_node":"top","peer_port":5[^}]*"counters":\{"'
	says "-j cable show" '^\[\{[^}]*\},\{[^}]*\}\]$'
	says "cable show top/1" '^top/1: to left/1 rate 1500mbit state ACTIVE'
	holds left/ports/1/rate "100 Gb/sec (2X HDR)"
}

cables_are_changed() {
	softib cable set left rate off width 4x
	softib port set top/1 speed FDR
	says "cable show left" '^left/1: to top/1 state .* width 4x speed FDR max-speed HDR$'
	softib cable pull top/1
	eventually_says "cable show left" ' pulled state DOWN'
	softib cable plug left
	eventually_says "cable show left" 'top/1 state ACTIVE'
}

bad_requests_change_nothing() {
	local before

	before=$(softib switch show && softib hca show && softib cable show)
	refused "name" switch add left
	refused "GUID" hca add twin guid 0x0002c90300000200
	refused "19" hca add a-name-of-twenty-chr
	refused "8 ports" hca add wide ports 9
	refused "netdev" switch add lost netdev sibmissing
	refused "node" hca show nobody
	refused "switch" hca delete top
	refused "is an HCA" switch set left description x
	refused "is an HCA, not a switch" switch show left
	refused "cable" cable add quiet to top/1
	refused "port" cable add quiet to top/9
	refused "port" port show top/9
	refused "cable" cable pull quiet
	refused "name one of its ports" cable pull top
	refused "fabric" fabric down nothing
	[[ $(softib switch show && softib hca show && softib cable show) == "$before" ]]
}

user_only_looks() {
	softib() { setpriv --reuid 65534 --regid 65534 --clear-groups softib "$@"; }
	says "switch show" '^top: '
	says "port show left/1" 'state ACTIVE'
	says "fabric show" '^$'
	refused CAP_NET_ADMIN switch add mine
	refused CAP_NET_ADMIN hca set left description mine
	refused CAP_NET_ADMIN hca delete left
	refused CAP_NET_ADMIN cable add quiet to top
	refused CAP_NET_ADMIN cable pull left
	refused CAP_NET_ADMIN cable delete left
	refused CAP_NET_ADMIN fabric up - <<<'Switch 2 "mine"'
	refused CAP_NET_ADMIN fabric down any
}

descriptions_stay_text() {
	local longest

	softib switch set top description $'-j"\e[2J\n%s\\\xff\xc3\xa9'
	[[ $(softib switch show top) == *' description "-j\"\x1b[2J\x0a%s\\\xff'$'\xc3\xa9"' ]]
	[[ $(softib -j switch show top) == *'"description":"-j\"\u001b[2J\n%s\\\ufffd\u00e9"}]' ]]
	printf -v longest %064d 7
	softib hca set left description "$longest"
	says "hca show left" "description \"$longest\"\$"
	softib hca set left description ""
	says "hca show left" 'description ""$'
}

nodes_are_deleted() {
	softib cable delete right/2
	says "cable show right" '^$'
	softib switch delete top
	says "cable show" '^$'
	softib hca delete left
	softib hca delete right
	softib hca delete quiet
	nothing_is_left
}

loopback_hca_is_shown() {
	rdma link add sibloop type softib netdev lo
	says "switch show local" ' ports 64 '
	says "cable show sibloop" '^sibloop/1: to local/1 '
	softib hca delete sibloop
	nothing_is_left
}

segment_is_joined() {
	softib switch add top ports 4 netdev "${NETDEV[a]}" fabric 7 guid 0x100
	rdma link add sibb type softib netdev "${NETDEV[b]}"
	softib port set sibb fabric 7 peer 0x100
	eventually_says "cable show sibb" "netdev ${NETDEV[b]} fabric-number 7 pinned-guid 0x0+100 peer-guid 0x0+100 .*ACTIVE"
	softib port set sibb peer any
	says "cable show sibb" "fabric-number 7 (peer-guid|state)"
	refused "cable" cable delete sibb
	rdma link del sibb
	softib switch set top fabric 8
	softib hca add left device off
	softib cable add left netdev "${NETDEV[b]}" fabric 8
	eventually_says "cable show left" "peer-guid 0x0+100 .*ACTIVE"
	softib hca delete left
	softib switch delete top
	nothing_is_left
}

# The namespace isolates the two UDP sockets from the rest of the machine.
udp_cables_are_made() {
	ip netns add "$NAMESPACE"
	ip -n "$NAMESPACE" link set lo up
	softib() { nsenter --net="/run/netns/$NAMESPACE" softib "$@"; }
	softib hca add left device off ports 2
	softib hca add right device off ports 2
	softib cable add left udp 127.0.0.1 port 4002 local-port 4001 mtu 1300
	softib cable add right udp 127.0.0.1 port 4001 local-port 4002
	eventually_says "cable show left" \
		"left/1: address 127.0.0.1 udp-port 4002 local-udp-port 4001 mtu 1300 [^/]*ACTIVE"
	if [[ -d /proc/sys/net/ipv6 ]]; then
		softib cable add left udp ::1 port 4003
		softib cable add right udp ::1 local-port 4003
		eventually_says "cable show left" \
			"left/2: address ::1 udp-port 4003 local-udp-port 21321 mtu 9216 [^/]*ACTIVE"
	else
		note "skipped IPv6, which the kernel lacks"
	fi
	unset -f softib
	nothing_is_left
	ip netns del "$NAMESPACE"
}

file_is_kept() {
	cat >"$WORK/two racks.topo" <<-'EOF'
		Switch 4 "S-0002c90300000100" # "rack 1"
		[3] "spine"[7] # 12xXDR
		[4] "H-0002c90300000200"[2](2c90300000299) # 1xDDR
		Switch 8 "spine"
		[1] "alpha"[1]
		Ca 2 "H-0002c90300000200" # "gpu7 mlx5_0"
		Ca 1 "alpha"
	EOF
	softib hca add hca0 device off
	softib -j fabric up "$WORK/two racks.topo" devices "gpu7 mlx5_0" rate 1gbit >"$WORK/json" 2>"$WORK/warnings"
	expect_text "$(<"$WORK/json")" '"devices":\[\{"name":"hca1","guid":"0x0002c90300000200"[^}]*\}\]'
	[[ ! -s $WORK/warnings ]] || fail "$(<"$WORK/warnings")"
	says "fabric show" '^two_racks.topo: nodes 4$'
	says "switch show sw0" 'guid 0x0002c90300000100 ports 4 .*fabric two_racks.topo description "rack 1"'
	eventually_says "cable show sw0" "sw0/3: to spine/7 rate 1gbit state INIT [^/]*12x speed XDR" \
		"sw0/4: to hca1/2 rate 1gbit state INIT [^/]*1x speed DDR"
	holds hca1/node_desc "gpu7 mlx5_0"
	holds hca1/ports/2/gids/0 fe80:0000:0000:0000:0002:c903:0000:0299
	test ! -e "$DEVICES/alpha"
}

failed_fabric_is_undone() {
	local before

	before=$(softib fabric show && softib port show)
	refused "name" fabric up "$WORK/two racks.topo"
	refused 'cannot add "S-0002c90300000100": .*GUID' fabric up - <<<$'Ca 1 "first"\nSwitch 1 "S-0002c90300000100"'
	refused 'no HCA .* "second"' fabric up - devices second <<<'Ca 1 "first"'
	[[ $(softib fabric show && softib port show) == "$before" ]]
	test ! -e "$DEVICES/first"
}

fabrics_go_down() {
	says "fabric up -" $'^fabric: 1 switches, 1 HCAs, 0 routers, 1 cables\nbeta: guid 0x[0-9a-f]{16} description "beta"$' \
		<<<$'Ca 1 "beta"\nSwitch 2 "top"\n[2] "beta"[1]'
	eventually_says "port show beta" "state ACTIVE .* lid 2 "
	refused "name one of the 2 fabrics: .*two_racks.topo" fabric down
	softib fabric down fabric
	softib fabric down
	refused "there is no fabric" fabric down
	softib hca delete hca0
	nothing_is_left
}

# Stops the tool among the cables: its first three requests are not for nodes.
killed_fabric_is_undone() {
	hash strace || skip "needs strace"
	softib fabric generate chain 2 >"$WORK/chain"
	strace -D -o /dev/null -e inject=sendto:signal=STOP:when=8 softib fabric up "$WORK/chain" &
	eventually_says "cable show" " to "
	says "fabric show" '^chain: nodes 4 pending$'
	test -d "$DEVICES/hca1"
	kill -9 $!
	eventually_says "hca show" '^$'
	wait_until "$PATIENCE" test ! -e "$DEVICES/hca0" -a ! -e "$DEVICES/hca1"
	nothing_is_left
}

# The listing takes many netlink messages.
large_fabric_shows_progress() {
	hash strace || skip "needs strace"
	softib fabric generate chain 2 hcas 100 >"$WORK/chain"
	strace --seccomp-bpf -f -o /dev/null -e trace=sendto -e inject=sendto:delay_exit=1s:when=5 \
		softib fabric up "$WORK/chain" devices hca199 2>"$WORK/progress"
	expect_text "$(<"$WORK/progress")" "^softib: [0-9]+ of 202 nodes$"
	expect_number "the number of HCAs" "$(softib hca show | sort -u | wc -l)" -eq 200
	expect_number "the number of cables" "$(softib cable show | wc -l)" -eq 201
	softib fabric down
	nothing_is_left
}

# Hundreds of short commands are quicker without a round trip to the guest for each.
if in_lab; then
	rm -rf "$WORK"
	exec "$LAB_DIR/lab" exec a env SOFTIB_SLOW="$SOFTIB_SLOW" "$(realpath "$0")"
fi

begin_script
trap 'rm -f "$NO_AUTOLOAD"; ip netns del "$NAMESPACE" 2>/dev/null; clean_up' EXIT
FIRST_DEVICES=$(echo "$DEVICES"/*)
check "a missing module is named" module_is_missing
prepare "the module is loaded on first use" module_is_loaded_on_use
prepare "switches and HCAs are made" nodes_are_made
check "their GUIDs and descriptions are set" nodes_are_changed
check "cables are made, and listed once" cables_are_made
check "a cable is set, pulled and plugged" cables_are_changed
check "bad requests are refused in words, and change nothing" bad_requests_change_nothing
check "an unprivileged user looks, but changes nothing" user_only_looks
check "descriptions stay text" descriptions_stay_text
check "cables and nodes are deleted" nodes_are_deleted
check "an HCA on lo is shown with its switch" loopback_hca_is_shown
check "fabric numbers and pinned peers are set on a segment" segment_is_joined
check "UDP cables are made, and stay in their namespace" udp_cables_are_made
check "fabric up keeps what the file says" file_is_kept
check "a fabric up that fails leaves nothing" failed_fabric_is_undone
check "fabric down removes the named fabric, or the only one" fabrics_go_down
check "a fabric up that is killed leaves nothing" killed_fabric_is_undone
check "a slow fabric up shows progress, and is listed whole" large_fabric_shows_progress
end_script
