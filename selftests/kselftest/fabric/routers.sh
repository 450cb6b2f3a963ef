#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The example of routers.md, and a second router that closes a loop.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

stop_managers() {
	local file pid

	for file in "$WORK"/sm?/pid; do
		[[ -s $file ]] || continue
		pid=$(<"$file")
		kill -9 "$pid"
		wait_until "$PATIENCE" test ! -e "/proc/$pid/fd/0"
		rm -f "$file"
	done
}

# first_hop DEVICE GID: the LID that the SA gives for the path.
first_hop() {
	local path

	path=$(saquery -C "$1" --sgid-to-dgid "$(attribute "$1" gids/0)-$2")
	[[ $path =~ dlid\.+([0-9]+) ]] || fail "$path"
	echo "${BASH_REMATCH[1]}"
}

gid_of() {
	softib -j port show "$1" | jq -r '.[0].gid'
}

example() {
	expect_text "$(run_example routers)" '^gate: fec0:0:0:2::/64 port 2$' '^ 65536 +100 '
	expect_text "$(ibnetdiscover -C hca1)" '^Rt[[:space:]]2 '
	expect_text "$(softib -j router show)" '"name":"gate","type":"router"'
}

# The example's first burst may be more than can wait for the SA's answer.
checked_data() {
	local overflowed

	overflowed=$(total gate drop_no_neighbor)
	cross hca1 hca2 --via "$(first_hop hca1 fec0:0:0:2::200)" --peer-via "$(first_hop hca2 fec0:0:0:1::100)"
	expect_number "the router's drops" "$(total gate '^drop_')" -eq "$overflowed"
}

# refuses WORDS ARGUMENT...
refuses() {
	expect_text "$(softib "${@:2}" 2>&1 || true)" "$1"
}

routes_are_edited() {
	expect_text "$(run_example routers 2)" '^gate: fec0:0:0:3::/64 via fec0:0:0:2::901 port 2$' \
		'^gate: default via fec0:0:0:1::801 port 1$'
	refuses "has a route to that prefix" route add gate fec0:0:0:3:: via fec0:0:0:2::1
	refuses "beyond its length" route add gate fec0:0:0:3::/48 via fec0:0:0:2::1
	refuses "never routed" route add gate fe80::/64 via fec0:0:0:2::1
	refuses "subnet's own prefix" route add gate default via fe80::1
	refuses "not a router" route add sw1 default via fec0:0:0:2::1
	refuses "not a router" route show sw1
	refuses "no such route" route delete gate default
	refuses "is a router" switch delete gate
	softib route delete gate fec0:0:0:3::/64
	softib route add gate default via fec0:0:0:9::1
	expect_text "$(softib -j route show gate)" '"prefix":"default","via":"fec0:0:0:9::1","unreachable":true'
	softib route delete gate default
}

has_two_subnets() {
	(($(softib route show "$1" | wc -l) == 2))
}

loop_ends() {
	printf '%s\n' 'Rt 2 "other"' | softib fabric up -
	softib cable add other/1 to sw1
	softib cable add other/2 to sw2
	wait_until "$PATIENCE" has_two_subnets other
	softib route add gate fec0:0:0:3::/64 via "$(gid_of other/2)"
	softib route add other fec0:0:0:3::/64 via "$(gid_of gate/1)"
	softib-verbs --device hca1 --via "$(first_hop hca1 fec0:0:0:3::1)" --gtest_filter='UnknownSubnet.*'
	wait_until "$PATIENCE" has_ended_loop
	expect_number "packets that went round" "$(count other/1 tx_packets)" -gt 126
}

has_ended_loop() {
	(($(total gate drop_hop_limit) + $(total other drop_hop_limit) > 0))
}

begin_fabric_script
trap 'stop_managers; kill_jobs; clean_up' EXIT
prepare "a router joins two subnets" example
check "RC and UD data cross it intact, by paths from the SAs" checked_data
check "routes are added, shown, refused and deleted" routes_are_edited
check "a loop of two routers ends at the hop limit" loop_ends
end_script
