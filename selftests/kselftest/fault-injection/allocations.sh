#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fails each kernel allocation in turn, while each kind of object is created. kmemleak looks for
# leaks afterwards, when the lab checks the guest.
# Suites: native-debug
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

FAILSLAB=/sys/kernel/debug/failslab
FAIL_PAGE=/sys/kernel/debug/fail_page_alloc
NO_ORDER=99
# Which allocations fail: the first few, every nth, and the last few.
EVERY=(0 1 1)
# A device takes thousands, nearly all in the RDMA core's loops. softib's own come first and last.
if is_torture; then
	OF_DEVICES=(60 "${STRIDE:-1}" 20)
	NODES=(switch router ethernet-cable udp-cable fault fabric)
	read -ra DEVICES <<<"${DEVICE_KINDS:-hca local-hca roce}"
	OBJECTS=(pd cq srq rc-qp ud-qp mr odp-mr dmabuf-mr dm dm-mr tm-srq tm-qp)
else
	OF_DEVICES=(12 1000000 0)
	NODES=(switch)
	DEVICES=(hca)
	OBJECTS=(rc-qp)
fi

# Turns off the stack dump for each failure, and exempts the slabs of kmemleak and debugobjects,
# which would only add to the count.
set_up_injection() {
	local cache

	echo 0 | tee {"$FAILSLAB","$FAIL_PAGE"}/{verbose,ignore-gfp-wait} "$FAIL_PAGE/ignore-gfp-highmem"
	echo 1 >"$FAILSLAB/cache-filter"
	for cache in /sys/kernel/slab/*; do
		[[ $cache =~ kmemleak|debug_objects ]] || echo 1 >"$cache/failslab"
	done
	echo "$NO_ORDER" >"$FAIL_PAGE/min-order"
}

end_injection() {
	echo 1 | tee {"$FAILSLAB","$FAIL_PAGE"}/ignore-gfp-wait "$FAIL_PAGE"/{ignore-gfp-highmem,min-order}
	echo 0 >"$FAILSLAB/cache-filter"
} >/dev/null

# sweep_with PLACE FIRST STRIDE LAST OBJECT...
sweep_with() {
	local line

	start sweep a softib-fail-each "$@"
	await_end sweep 0 "$((SOFTIB_TORTURE ? 14400 : RUN_SECONDS))"
	while read -r line; do
		note "$line"
	done < <(log_of sweep)
}

# Slabs allocate pages only now and then, which would shift the count. So page allocations are
# failed in a separate pass.
# sweep_pages PLACE OBJECT...
sweep_pages() {
	trap 'echo "$NO_ORDER" >"$FAIL_PAGE/min-order"; echo 0 >"$FAILSLAB/ignore-gfp-wait"' EXIT
	echo 0 >"$FAIL_PAGE/min-order"
	echo 1 >"$FAILSLAB/ignore-gfp-wait"
	sweep_with "$1" "${EVERY[@]}" "${@:2}"
}

expect_refusals() {
	! log_of sweep | grep -v ENOMEM || fail "no failure reached those"
}

# sweep_slabs PLACE OBJECT...
sweep_slabs() {
	sweep_with "$1" "${EVERY[@]}" "${@:2}"
	expect_refusals
}

sweep_device() {
	sweep_with "${NETDEV[a]}" "${OF_DEVICES[@]}" "$1"
	expect_refusals
}

add_device() {
	rdma link add siba type softib netdev lo
	await_active siba
}

# A leaked reference to the netdev or to the module would block these commands.
all_unloads() {
	timeout "$PATIENCE" ip link del "${NETDEV[a]}"
	unload_module a
}

begin_fabric_script
[[ -d $FAILSLAB && -d $FAIL_PAGE ]] || skip_script "needs a kernel with fault injection"
trap 'end_injection; clean_up' EXIT
prepare "allocations can be failed" set_up_injection
check "${NODES[*]}" sweep_slabs "${NETDEV[a]}" "${NODES[@]}"
for kind in "${DEVICES[@]}"; do
	check "a device: $kind" sweep_device "$kind"
done
if is_torture; then
	check "the first node of a namespace" sweep_slabs lo first-node
	check "the pages of nodes" sweep_pages "${NETDEV[a]}" "${NODES[@]}"
fi
prepare "a device is made" add_device
check "${OBJECTS[*]}" sweep_slabs siba "${OBJECTS[@]}"
if is_torture; then
	check "their pages" sweep_pages siba "${OBJECTS[@]}"
	check "the device still carries data" cross siba siba
fi
check "nothing holds the netdev or the module" all_unloads
end_script
