# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2317 # the scripts that source this use it
# The base library of every script: runs commands on the two sides, a and b, and manages the device
# of each. A side is a guest of the lab, or one end of a veth pair.
#
#   In the lab (SOFTIB_LAB is set)             On one machine
#
#   guest a                 guest b            side a                     side b
#   siba -- eth0 ======== eth0 -- sibb         siba -- sibveth0 ==== sibveth1 -- sibb
#         10.0.0.1      10.0.0.2               programs meet at 127.0.0.1

set -uo pipefail

# shellcheck source-path=SCRIPTDIR
{
	source "${BASH_SOURCE[0]%/*}/../../lab/lib/common.sh"
	source "${BASH_SOURCE[0]%/*}/ktap.sh"
	source "${BASH_SOURCE[0]%/*}/programs.sh"
}

SOFTIB_SLOW=${SOFTIB_SLOW:-0}
SOFTIB_LONG=${SOFTIB_LONG:-0}
SOFTIB_TORTURE=${SOFTIB_TORTURE:-0}
collect_sizes

in_lab() {
	[[ ${SOFTIB_LAB:-} ]]
}

# Whether side a runs User Mode Linux.
is_native() {
	on a grep -q 'User Mode Linux' /proc/cpuinfo
}

# Starting a program is slow in an emulated guest, so sleep is a timed read from an empty pipe.
exec {SILENCE}<> <(:)
sleep() {
	read -rt "$1" -u "$SILENCE" || true
}

# scaled USUAL SLOW
scaled() {
	if [[ $SOFTIB_SLOW == 1 ]]; then echo "$2"; else echo "$1"; fi
}

# The debug kernel is slow, and gets the whole of a script only with SOFTIB_LONG=1.
runs_in_full() {
	[[ $SOFTIB_SLOW != 1 || $SOFTIB_LONG == 1 ]]
}

is_torture() {
	[[ $SOFTIB_TORTURE == 1 ]]
}

# The timeout, in seconds, for anything that should happen at once. It allows for a busy host.
PATIENCE=$(scaled 20 60)
# How long a test program may run, in seconds.
RUN_SECONDS=$((SOFTIB_LONG ? 1200 : 4 * PATIENCE))

if in_lab; then
	declare -A NETDEV=([a]=eth0 [b]=eth0)
	MACHINES=(a b)
	SERVER=10.0.0.1
else
	declare -A NETDEV=([a]=sibveth0 [b]=sibveth1)
	MACHINES=(a)
	SERVER=127.0.0.1
fi

# on SIDE COMMAND...
on() {
	if in_lab; then lab exec "$@"; else "${@:2}"; fi
}

# on_shell SIDE SCRIPT: runs several commands in one round trip to the guest.
on_shell() {
	on "$1" sh -ec "$2"
}

# both FUNCTION ARGUMENT...: calls FUNCTION SIDE ARGUMENT... for the two sides at once.
both() {
	local other

	"$1" a "${@:2}" &
	other=$!
	"$1" b "${@:2}"
	wait "$other"
}

# each_machine FUNCTION ARGUMENT...: like both, but calls FUNCTION only once if the sides share a
# kernel.
each_machine() {
	if in_lab; then both "$@"; else "$1" a "${@:2}"; fi
}

port_directory() {
	echo "/sys/class/infiniband/sib$1/ports/1"
}

# port SIDE FILE
port() {
	on "$1" cat "$(port_directory "$1")/$2"
}

guid_of() {
	port "$1" gids/0 | cut -d : -f 5- | tr -d :
}

# counter SIDE NAME
counter() {
	port "$1" "hw_counters/$2"
}

# bytes_sent SIDE: prints the bytes that its port has sent, headers included.
bytes_sent() {
	echo $((4 * $(port "$1" counters/port_xmit_data)))
}

# await_state SIDE DOWN|INIT|ACTIVE [SECONDS]
await_state() {
	on "$1" timeout "${3:-$PATIENCE}" sh -c "until grep -q ': $2\$' $(port_directory "$1")/state; do sleep 0.05; done" ||
		fail "the port of side $1 is not $2 but $(port "$1" state)"
}

has_no_rc_qp() {
	local qps

	qps=$(on "$1" rdma resource show qp type RC) && [[ ! $qps ]]
}

# expect_no_rc_qp SIDE [SECONDS]: on any device of its kernel.
expect_no_rc_qp() {
	wait_until "${2:-0}" has_no_rc_qp "$1" || fail "side $1 still has an RC QP"
}

load_module() {
	on "$1" modprobe softib "${@:2}"
}

# With a lifespan of 0, the RDMA core does not cache hw_counters.
add_link() {
	on_shell "$1" "rdma link add sib$1 type softib netdev ${NETDEV[$1]}
		echo 0 >$(port_directory "$1")/hw_counters/lifespan"
}

delete_link() {
	on "$1" timeout "$PATIENCE" rdma link del "sib$1"
}

unload_module() {
	on "$1" timeout "$PATIENCE" rmmod softib
}

bring_up_pair() {
	each_machine load_module
	both add_link
	both await_state ACTIVE
}

# impair SIDE NETEM_OPTION...: acts on the frames that SIDE sends.
impair() {
	on "$1" tc qdisc replace dev "${NETDEV[$1]}" root netem "${@:2}"
}

repair() {
	on "$1" tc qdisc del dev "${NETDEV[$1]}" root
}

set_mtu() {
	on "$1" ip link set "${NETDEV[$1]}" mtu "$2"
}

with_impairment() {
	trap 'both repair' EXIT
	both impair "$@"
}

counter_sum() {
	echo $(($(counter a "$1") + $(counter b "$1")))
}

restore_side() {
	on "$1" sh -c "tc qdisc del dev ${NETDEV[$1]} root; ip link set ${NETDEV[$1]} mtu 1500 up; rmmod softib"
}

clean_up() {
	# shellcheck disable=SC2119 # no job is spared
	kill_jobs
	each_machine restore_side
	in_lab || ip link del sibveth0
	rm -rf "$WORK"
} >/dev/null 2>&1

begin_script() {
	echo "KTAP version 1"
	if ! in_lab; then
		((EUID == 0)) || skip_script "needs root"
		modinfo softib &>/dev/null || skip_script "needs the softib module installed"
		[[ ! -d /sys/module/softib ]] || skip_script "loads and unloads softib: run 'rmmod softib' first"
		hash rdma softib-verbs 2>/dev/null || skip_script "needs iproute2 and 'make install-tests'"
		modprobe -a ib_uverbs ib_umad
		ip link add sibveth0 up type veth peer name sibveth1 || skip_script "cannot make a veth pair"
		ip link set sibveth1 up
	fi
	trap clean_up EXIT
}
