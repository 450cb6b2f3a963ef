#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every RC operation on many QPs, checked, while packets are lost and links flap. A quarter of
# the QPs each use Ethernet cables, RoCE, cables in memory, and both kinds of cable in a row.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/stress.sh"

if is_torture; then
	QPS=1000 DURATION=${DURATION:-1800} SAMPLES=180
	# RC's retries last longer than the short flaps, but not the long one.
	FLAPS=("for 100ms every 17s" "for 200ms every 23s" "for 3s every 131s")
else
	QPS=64 DURATION=3 SAMPLES=6
	FLAPS=("for 50ms every 2s" "for 50ms every 2s" "for 1500ms every 60s")
fi
PATHS=(sibib1:sibib2 sibib2:sibib1 sibroce1:sibroce2 sibroce2:sibroce1
	siba:sibb sibb:siba siba:sibib2 sibib1:sibb)

add_local_hosts() {
	local device

	for device in siba sibb; do
		softib hca add "$device"
		softib cable add "$device" to sibsw
	done
	await_active siba sibb
}

set_faults() {
	lose_frames 1
	softib fault set sibsw loss 0.5% seed "$SEED"
	on_host 1 softib fault set sibroce1 duplicate 0.5% seed "$SEED"
	on_host 2 softib fault set sibib2 reorder 0.5% seed "$SEED"
	# shellcheck disable=SC2086 # each is several words
	{
		on_host 1 softib fault set sibib1 flap ${FLAPS[0]}
		on_host 2 softib fault set sibroce2 flap ${FLAPS[1]}
		softib fault set sibb flap ${FLAPS[2]}
	}
}

# In KiB: what the kernel's allocators have given out, and all that is neither free nor cache.
sample_memory() {
	awk '
		FILENAME ~ /meminfo/ { kib[$1] = $2 }
		$1 == "count:" { listed += 4 * $2 }
		END {
			free = kib["MemFree:"] + listed + kib["Cached:"] - kib["Shmem:"] + kib["SReclaimable:"]
			print kib["SUnreclaim:"] + kib["VmallocUsed:"], kib["MemTotal:"] - free
		}' /proc/meminfo /proc/zoneinfo
}

traffic_is_right() {
	local sample start

	start_soak mixed "$QPS" "${PATHS[@]}"
	set_faults
	start=$SECONDS
	for ((sample = 1; sample <= SAMPLES; sample++)); do
		until ((SECONDS - start >= sample * DURATION / SAMPLES)) || has_ended soak; do
			sleep 0.5
		done
		sample_memory >>"$WORK/memory"
	done
	stop_soak
	note "$QPS QPs for $((SECONDS - start)) s"
}

# expect_count DEVICE COUNTER
expect_count() {
	note "$2 of $1: $(hw_count "$@")"
	expect_number "$2 of $1" "$(hw_count "$@")" -gt 0
}

faults_took_effect() {
	local device

	expect_count sibib1 cable_resends
	for device in sibib1 sibroce2 sibb; do
		expect_count "$device" rc_retransmits
		expect_count "$device" link_downed
	done
}

# Packets in flight come and go, so this compares the least of the first third and of the last.
# stays_flat COLUMN KIB
stays_flat() {
	local first last

	first=$(head -n $((SAMPLES / 3)) "$WORK/memory" | cut -d ' ' -f "$1" | sort -n | sed -n 1p)
	last=$(tail -n $((SAMPLES / 3)) "$WORK/memory" | cut -d ' ' -f "$1" | sort -n | sed -n 1p)
	note "from $first KiB to $last KiB"
	expect_number "the growth in KiB" $((last - first)) -le "$2"
}

begin_hosts_script 2
prepare "two more are cabled in memory" add_local_hosts
prepare "no byte is wrong, and no completion lost or doubled" traffic_is_right
check "packets were lost, and links flapped" faults_took_effect
# In a short run memory use has not settled, so only a full run checks it.
if is_torture; then
	check "the kernel's allocations stay flat" stays_flat 1 1024
	check "all memory stays flat" stays_flat 2 4096
fi
end_script
