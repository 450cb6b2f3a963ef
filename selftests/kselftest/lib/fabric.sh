# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2317 # the scripts that source this use it
# For the scripts that build whole fabrics on one machine.

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "${BASH_SOURCE[0]%/*}/pair.sh"

export OSM_TMP_DIR=$WORK OSM_CACHE_DIR=$WORK
NAMESPACES=()

remove_namespaces() {
	local namespace

	for namespace in "${NAMESPACES[@]}"; do
		ip netns del "$namespace"
	done
} 2>/dev/null

remove_nodes() {
	[[ ! -d /run/softib-fabrics ]] || softib fabric down
}

begin_fabric_script() {
	# Short commands are quicker without a round trip to the guest for each.
	if in_lab; then
		rm -rf "$WORK"
		exec "$LAB_DIR/lab" exec a env "${SIZES[@]}" "$(realpath "$0")"
	fi
	begin_script
	trap 'kill_jobs; remove_nodes; remove_namespaces; clean_up' EXIT
	modprobe softib
}

remove_fabric() {
	kill_jobs
	[[ ! $(softib fabric show) ]] || softib fabric down
	rm -f "$WORK"/guid2*
}

# build_fabric 'SHAPE...' [OPTION...]: replaces the fabric with a generated one.
build_fabric() {
	local shape

	read -ra shape <<<"$1"
	remove_fabric
	softib fabric generate "${shape[@]}" >"$WORK/fabric.topo"
	softib fabric up "$WORK/fabric.topo" "${@:2}"
}

# shell_block PAGE N: prints the Nth shell block of Documentation/guide/PAGE.md.
shell_block() {
	awk -v wanted="$2" '/^```/ { inside = /sh$/ && ++block == wanted; next } inside' \
		"${BASH_SOURCE[0]%/*}/../../../Documentation/guide/$1.md"
}

# run_example PAGE [N]: runs that block, in $WORK.
run_example() {
	local script

	script=$(shell_block "$1" "${2:-1}")
	rm -f "$WORK"/guid2*
	(cd "$WORK" && timeout "$((3 * PATIENCE))" bash -ec "${script:?}")
}

# attribute DEVICE FILE
attribute() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/$2")"
}

lid() {
	echo $(($(attribute "$1" lid)))
}

port_guid() {
	local gid

	gid=$(attribute "$1" gids/0)
	gid=${gid//:/}
	echo "0x${gid:16}"
}

is_active() {
	local device

	for device; do
		[[ $(attribute "$device" state) == *ACTIVE ]] || return
	done
}

await_active() {
	wait_until "$PATIENCE" is_active "$@" || fail "$(rdma link)"$'\n'"not all are Active: $*"
}

# start_manager JOB DEVICE OPTION...: its settings are in $WORK/opensm.conf, if that exists.
start_manager() {
	touch "$WORK/opensm.conf"
	start "$1" a opensm --config "$WORK/opensm.conf" --guid "$(port_guid "$2")" \
		--log_file stdout -d 2 --timeout "$(scaled 1000 5000)" "${@:3}"
}

# sweep DEVICE OPTION...: runs opensm once. Its log is then `log_of opensm`.
sweep() {
	start_manager opensm "$1" --once "${@:2}"
	await_end opensm 0
	expect_text "$(log_of opensm)" "SUBNET UP"
}

# cross DEVICE DEVICE [OPTION...]: runs checked transfers between the two devices.
cross() {
	softib-verbs --device "$1" --peer-device "$2" \
		--gtest_filter="$(scaled Rc.SizesAroundEachPathMtu:Ud.Sizes\* Rc.GlobalRoute)" "${@:3}"
}

# start_traffic_between DEVICE DEVICE [OPTION...]: for stop_traffic.
start_traffic_between() {
	start responder a softib-verbs --device "$2" --listen 127.0.0.1 --traffic "${@:3}"
	start requester a softib-verbs --device "$1" --connect 127.0.0.1 --traffic "${@:3}"
	await_line requester "traffic flows"
}

# count NODE/PORT COUNTER: prints that counter of the port.
count() {
	[[ $(softib -j port show "$1") =~ \"$2\":\ *([0-9]+) ]] || fail "$1 has no counter $2"
	echo "${BASH_REMATCH[1]}"
}

# sum_counters PATTERN: over all the ports on standard input, and the counters that match.
sum_counters() {
	awk -v RS='[,{}]' -F '[": \t\n]+' -v pattern="$1" '
		$2 ~ pattern { sum += $3; found = 1 }
		END { if (found) printf "%d\n", sum }'
}

# total NODE PATTERN: prints the sum of the matching counters over the node's ports.
total() {
	softib -j port show "$1" | sum_counters "$2"
}

switch_lid() {
	softib -j switch show "$1" | jq '.[0].lid'
}

# port_is NODE/PORT TEXT
port_is() {
	[[ $(softib port show "$1") == *"$2"* ]]
}

await_port() {
	wait_until "$PATIENCE" port_is "$@" || fail "$(softib port show "$1" | head -n 1)"$'\n'"it is not: $2"
}

exceeds() {
	(($(count "$1" "$2") > $3))
}

# await_rise NODE/PORT COUNTER AMOUNT
await_rise() {
	wait_until "$((2 * PATIENCE))" exceeds "$1" "$2" "$(($(count "$1" "$2") + $3))" ||
		fail "$2 of $1 did not rise by $3"
}

is_listening() {
	[[ $(ss -Hltn "sport = $1") ]]
}
