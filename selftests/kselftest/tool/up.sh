#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `softib up` and `softib down`: what works at once, what a second run mends, and what is left.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

machine_state() {
	cut -d ' ' -f 1 /proc/modules | sort
	ip -brief link | cut -d ' ' -f 1
	ip -4 route show table all
	ls -d /sys/class/infiniband/* /dev/infiniband/* /run/softib-up* /run/softib-fabrics 2>/dev/null || true
	grep softib /proc/mounts || true
	pgrep -x opensm -r D,R,S || true
}

# Each case starts without softib, and notes the state to which it must return.
begin_case() {
	softib down
	[[ ! -d /sys/module/softib ]] || rmmod softib
	note_state
}

note_state() {
	machine_state >"$WORK/before"
}

expect_nothing_left() {
	diff "$WORK/before" <(machine_state)
}

down_leaves_nothing() {
	softib down
	expect_nothing_left
}

# The pipe ends only if opensm does not hold it.
up() {
	softib -j up "$@" 2>&1 | cat >"$WORK/up.json" || fail "$(<"$WORK/up.json")"
}

# device INDEX KEY
device() {
	jq -er ".devices[$1].$2" "$WORK/up.json"
}

# rping_to INDEX [CLIENT_OPTION...]: the client has one try.
rping_to() {
	local address

	address=$(device "$1" address)
	start server a "${NOBODY[@]}" rping -s -a "$address" -C 3 -V
	await_true a "$CM_LISTENS"
	timeout "$PATIENCE" "${NOBODY[@]}" rping -c -a "$address" -C 3 -V "${@:2}"
	await_end server 0
}

# rping_crosses SERVER_INDEX CLIENT_INDEX
rping_crosses() {
	rping_to "$1" -I "$(device "$2" address)"
}

pingpong() {
	start server a "${NOBODY[@]}" ibv_rc_pingpong -d "$(device 0 name)" -n 10 "$@"
	wait_until "$PATIENCE" is_listening 18515
	timeout "$PATIENCE" "${NOBODY[@]}" ibv_rc_pingpong -d "$(device 1 name)" -n 10 "$@" localhost
	await_end server 0
}

programs_work() {
	rping_crosses 0 1
	rping_to 0
	pingpong "$@"
	start server a "${NOBODY[@]}" ib_write_bw -R -F -n 10 -d "$(device 0 name)"
	await_true a "$CM_LISTENS"
	timeout "$PATIENCE" "${NOBODY[@]}" ib_write_bw -R -F -n 10 -d "$(device 0 name)" "$(device 0 address)"
	await_end server 0
}

# with_strict_arp COMMAND...: as on machines that filter by the reverse path.
with_strict_arp() {
	local file=/proc/sys/net/ipv4/conf/all/rp_filter

	# shellcheck disable=SC2064 # the value is that of now
	trap "echo $(<"$file") >$file" EXIT
	echo 1 >"$file"
	"$@"
}

infiniband_works() {
	begin_case
	up
	programs_work
	[[ $(device '' name | xargs) == "softib0 softib1" ]]
	expect_text "$(softib up hcas 2)" "^softib1: port 1 netdev $(device 1 netdev) address 198.19.255.2$"
}

# up_again ARGUMENT...
up_again() {
	diff "$WORK/up.json" <(softib -j up "$@")
}

a_second_run_changes_nothing() {
	machine_state >"$WORK/first"
	up_again
	expect_refusal "'softib up hcas 2' is in effect; run 'softib down' first" softib up hcas 3
	expect_refusal "run 'softib down' first" softib up roce
	expect_refusal "needs root" "${NOBODY[@]}" softib down
	diff "$WORK/first" <(machine_state)
}

a_second_run_mends() {
	kill -KILL "$(pgrep -f '^opensm --config /run/softib-fabrics/')"
	ip address flush dev "$(device 0 netdev)"
	rm /dev/infiniband/rdma_cm
	wait_until "$PATIENCE" sh -c '! pgrep -x opensm -r D,R,S'
	up_again
	rping_crosses 0 1
	rmmod softib
	up_again
	rping_crosses 0 1
	down_leaves_nothing
	down_leaves_nothing
}

roce_works() {
	begin_case
	up roce hcas 3 subnet 192.168.50.8/29
	programs_work -g "$(device 0 gid_index)"
	[[ $(device '' address | xargs) == "192.168.50.9 192.168.50.10 192.168.50.11" ]]
	[[ $(attribute softib2 link_layer) == Ethernet ]]
	expect_text "$(ibv_devinfo -d softib2)" "active_mtu:.*4096"
	down_leaves_nothing
}

a_roce_device_is_restored() {
	begin_case
	up roce hcas 3
	pingpong -g 0
	rdma link del softib1
	up_again roce hcas 3
	rping_crosses 1 2
	down_leaves_nothing
}

a_topology_works() {
	begin_case
	cat >"$WORK/two.topo" <<-'EOF'
		Switch 4 "left"
		[1] "right"[1]
		[2] "ha"[2]
		Switch 4 "right"
		[2] "hb"[1]
		Hca 2 "ha"
		Hca 1 "hb"
	EOF
	up topology "$WORK/two.topo"
	[[ $(device 0 name)/$(device 0 port) == ha/2 ]]
	rping_crosses 0 1
	up_again topology - <"$WORK/two.topo"
	sed -i s/hb/hc/ "$WORK/two.topo"
	expect_refusal "run 'softib down' first" softib up topology "$WORK/two.topo"
	down_leaves_nothing
}

other_devices_are_left_alone() {
	begin_case
	modprobe softib self_start=0
	rdma link add softib0 type softib netdev lo
	ip address add 198.19.255.77/24 dev sibveth0
	note_state
	expect_refusal "198.19.0.0/16 is in use, by the route .*sibveth0" softib up subnet 198.19.0.0/16
	expect_nothing_left
	up
	[[ $(device 0 name) == softib1 && $(device 0 address) == 198.19.254.1 ]]
	rping_crosses 0 1
	[[ $(attribute softib0 state) == *INIT ]]
	down_leaves_nothing
	ip address flush dev sibveth0
}

modules_in_use_stay() {
	begin_case
	up roce
	ip netns add later
	ip -netns later link add mine type dummy
	softib down
	ip -netns later link show mine
	[[ ! -d /sys/module/softib ]]
	up roce
	ip netns exec later softib switch add mine
	softib down
	ip netns exec later softib switch show mine
	ip netns delete later
}

two_runs_at_once_agree() {
	begin_case
	start other a softib -j up
	up
	await_end other 0
	diff "$WORK/up.json" <(log_of other)
	down_leaves_nothing
}

# with_program NAME SCRIPT COMMAND...: runs the command with that script in place of a program.
with_program() {
	local directory

	directory=$(mktemp -d -p "$WORK")
	printf '#!/bin/sh\n%s\n' "$2" >"$directory/$1"
	chmod +x "$directory/$1"
	PATH=$directory:$PATH "${@:3}"
}

# shellcheck disable=SC2016 # the scripts expand these
failures_leave_nothing() {
	local modprobe without_ipoib

	begin_case
	modprobe=$(command -v modprobe)
	without_ipoib="[ \"\$2\" != ib_ipoib ] && exec $modprobe \"\$@\""
	[[ -d /sys/module/ib_ipoib ]] ||
		expect_refusal "no module ib_ipoib; 'softib up roce' needs neither" \
			with_program modprobe "$without_ipoib" softib up
	mkdir "$WORK/path"
	ln -s "$modprobe" "$(command -v ip)" "$WORK/path"
	expect_refusal "opensm is not in PATH" env PATH="$WORK/path" "$(command -v softib)" up
	expect_refusal "opensm has ended: no luck" with_program opensm 'echo no luck' softib up
	expect_refusal "addresses for 2 devices, not 3" softib up hcas 3 subnet 10.77.0.0/30
	echo "MemAvailable: 20480 kB" >"$WORK/meminfo"
	expect_refusal "2 RDMA devices would take 42 MiB of memory, and 20 MiB are" \
		unshare --mount sh -ec 'mount --bind "$0" /proc/meminfo; softib up' "$WORK/meminfo"
	expect_refusal "needs root" "${NOBODY[@]}" softib up
	expect_nothing_left
	ip link add softib-up type bridge
	expect_refusal "netdev softib-up exists already" softib up roce
	ip link delete softib-up
	expect_nothing_left
}

# shellcheck disable=SC2016 # the script expands these
signals_leave_nothing() {
	local status=0

	begin_case
	with_program opensm '[ "$1" = --version ] || { kill -TERM $PPID; exec sleep 100; }' softib up || status=$?
	expect_number "the status" "$status" -eq 143
	expect_nothing_left
	with_program opensm '[ "$1" = --version ] || kill -KILL $PPID' softib up || status=$?
	expect_number "the status" "$status" -eq 137
	down_leaves_nothing
}

# The kernel makes device files only in devtmpfs.
# shellcheck disable=SC2016 # for the inner shell
device_files_are_made() {
	begin_case
	mkdir "$WORK/dev"
	cp -a /dev/null "$WORK/dev"
	unshare --mount bash -ec 'mount --bind "$0" /dev; umask 077; softib up roce; "$@"; softib down' \
		"$WORK/dev" "${NOBODY[@]}" ibv_devinfo -d softib1
	[[ $(ls "$WORK/dev") == null ]]
	expect_nothing_left
}

begin_fabric_script
# shellcheck disable=SC2034 # the library removes these
NAMESPACES=(later)
prepare "InfiniBand: stock programs work at once, without privilege" with_strict_arp infiniband_works
check "a second run changes nothing" a_second_run_changes_nothing
check "a second run restores opensm, an address, a device file and the module" a_second_run_mends
check "RoCE: stock programs work at once" with_strict_arp roce_works
check "other devices, their names and their subnets are left alone" other_devices_are_left_alone
if [[ $SOFTIB_LONG == 1 ]]; then
	check "RoCE: GID 0 works too, and a deleted device is restored" a_roce_device_is_restored
	check "a topology file" a_topology_works
	check "two runs at once agree" two_runs_at_once_agree
	check "device files are made where the kernel makes none" device_files_are_made
	check "a failure names its cause, and leaves nothing" failures_leave_nothing
	check "SIGTERM leaves nothing, and down removes what SIGKILL leaves" signals_leave_nothing
	check "down keeps the modules that others have come to use" modules_in_use_stay
fi
softib down
modprobe -qr dummy macvlan rdma_ucm
end_script
