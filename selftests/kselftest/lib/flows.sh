# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2317 # the scripts that source this use it
# Starts ib_write_bw flows that saturate paced cables, and samples how they share a port.

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "${BASH_SOURCE[0]%/*}/fabric.sh"

# flood SL FROM:TO[:SL]...: leaves 256 MiB of WRITEs posted at each sender. It is then stopped, so
# that its polling takes no CPU from the fabric.
flood() {
	local flow from to sl command=(ib_write_bw -F -s 64K -n 4096 -t 4096 -u 20)
	local -A before

	for flow in "${@:2}"; do
		IFS=: read -r from to sl <<<"$flow"
		before[$flow]=$(attribute "hca$from" hw_counters/tx_bytes)
		start "sink$flow" a "${command[@]}" --sl "${sl:-$1}" -d "hca$to" -p "$(port_of "$flow")"
	done
	for flow in "${@:2}"; do
		wait_until "$PATIENCE" is_listening "$(port_of "$flow")"
	done
	for flow in "${@:2}"; do
		IFS=: read -r from to sl <<<"$flow"
		start "source$flow" a "${command[@]}" --sl "${sl:-$1}" -d "hca$from" -p "$(port_of "$flow")" localhost
	done
	for flow in "${@:2}"; do
		wait_until "$((3 * PATIENCE))" has_sent "hca${flow%%:*}" "${before[$flow]}"
		signal "source$flow" STOP
	done
}

port_of() {
	echo $((PERFTEST_PORT + 1 + ${1%%:*}))
}

# has_sent DEVICE BYTES_BEFORE: a deadlock may let out no more than one buffer.
has_sent() {
	(($(attribute "$1" hw_counters/tx_bytes) > $2 + 20000))
}

# sample SWITCH/EXIT BYTES [COUNTER]: prints what each port of the switch has received in the time
# that the port EXIT takes to send BYTES more.
sample() {
	local before

	before=$(softib -j port show "${1%/*}")
	await_rise "$1" tx_bytes "$2"
	softib -j port show "${1%/*}" | jq -r --argjson before "$before" --arg name "${3:-rx_bytes}" \
		'[., $before] | transpose | map(.[0].counters[$name] - .[1].counters[$name]) | @tsv'
}
