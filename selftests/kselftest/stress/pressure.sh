#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Storage traffic keeps moving when memory is short.
# Suites: none
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/storage.sh"

FAILSLAB=/sys/kernel/debug/failslab
FAILURES_ALLOWED=1000000000
HUNG_TASK=kernel.hung_task_timeout_secs

# Side b swaps to the target, so reclaim can free memory only if softib moves data. Huge pages
# take the rest of its memory, without the time that filling it would take. The debug kernel
# swaps only some 200 KiB a second, so one direct reclaim may hold a pipe's lock for minutes.
swaps_to_target() {
	local out in hung excess=$((SOFTIB_TORTURE && !SOFTIB_SLOW ? 512 : 24)) free=$((SOFTIB_TORTURE ? 64 : 96))

	on b test -e /proc/swaps || skip "this kernel cannot swap"
	on b test -e /proc/sys/vm/nr_hugepages || skip "this kernel has no huge pages"
	trap 'set +e; steps b "sysctl vm.nr_hugepages=0; umount $STORE; swapoff $DISK"; take_down nvme' EXIT
	on a truncate -s $((excess + 384))M "$BACKING"
	nvme_serve
	nvme_attach
	hung=$(on b sysctl -n "$HUNG_TASK")
	RUN_SECONDS=$((RUN_SECONDS + $(scaled 2 60) * excess)) steps b "mkswap $DISK; swapon $DISK
		sysctl $HUNG_TASK=$((hung * $(scaled 1 30)))
		mkdir -p $STORE; mount -t tmpfs -o size=1g tmpfs $STORE
		sysctl vm.nr_hugepages=\$(awk '/^MemFree/ { print int((\$2 / 1024 - $free) / 2) }' /proc/meminfo)
		sysctl vm.swappiness=200
		written=\$(head -c $((free + excess))M /dev/urandom | tee $STORE/hog | cksum)
		[ \"\$(cksum <$STORE/hog)\" = \"\$written\" ]"
	read -r _ _ in _ _ _ out _ < <(on b cat "/sys/block/${DISK##*/}/stat")
	note "$((out >> 11)) MiB went out and $((in >> 11)) MiB came back"
	expect_number "the sectors that went out" "$out" -ge $((excess << 10))
	expect_number "the sectors that came back" "$in" -ge $((excess << 10))
	steps b "sysctl vm.nr_hugepages=0 vm.swappiness=60 $HUNG_TASK=$hung; umount $STORE; swapoff $DISK"
	take_down nvme
	trap - EXIT
	on a rm "$BACKING"
}

# fail_atomic SIDE PERCENT: of the allocations that cannot wait, as those of frames.
fail_atomic() {
	on_shell "$1" "cd $FAILSLAB; echo 0 >verbose; echo $FAILURES_ALLOWED >times; echo $2 >probability"
}

expect_failures() {
	local count=$((FAILURES_ALLOWED - $(on "$1" cat "$FAILSLAB/times")))

	note "$count allocations failed on side $1"
	expect_number "the failures on side $1" "$count" -gt 0
}

survives_failing_allocations() {
	local before

	on a test -d "$FAILSLAB" || skip "this kernel has no fault injection"
	trap 'set +e; both fail_atomic 0; take_down nvme' EXIT
	on a truncate -s "$BACKING_SIZE" "$BACKING"
	nvme_serve
	nvme_attach
	before=$(counter_sum cable_resends)
	both fail_atomic 10
	start io b softib-disk-check "$DISK" "$THREADS" 20 "$IMAGE"
	await_line io "I/O flows"
	signal io TERM
	await_end io 0
	both expect_failures
	both fail_atomic 0
	expect_image
	expect_number "the count of frames that were sent again" "$(counter_sum cable_resends)" -gt "$before"
	take_down nvme
	trap - EXIT
	on a rm "$BACKING"
}

begin_ipoib_script
prepare "IPoIB comes up" bring_up_storage
check "NVMe carries the swap of a host that is out of memory" swaps_to_target
check "NVMe keeps its data while a tenth of atomic allocations fail" survives_failing_allocations
check "nothing is left, and softib unloads" all_unloads
end_script
