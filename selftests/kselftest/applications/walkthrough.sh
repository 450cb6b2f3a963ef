#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Follows the walk-through of Documentation/guide/twins.md, block by block.
# Suites: native-veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

BLOCKS=6

# The job goes on until the test lets it end, so that it spans the whole decay.
write_job() {
	printf '#!/bin/sh\nexec softib-mpi 16384 %q\n' "$PWD/go-on" >job
	chmod +x job
	touch go-on
}

# run_block N: in this shell, which keeps its background jobs.
run_block() {
	eval "$(shell_block twins "$1")" >"block$1" 2>&1 || fail "$(<"block$1")"$'\n'"block $1 has failed"
}

rounds() {
	grep -c '^atomics: right' job.log || true
}

has_run() {
	(($(rounds) >= $1))
}

await_rounds() {
	wait_until "$RUN_SECONDS" has_run "$1" || fail "$(<job.log)"$'\n'"the job does not go on"
}

has_lost_packets() {
	port_is leaf7/4 "ACTIVE phys-state LinkUp width 1x" &&
		(($(count hca14/1 rx_remote_errors) + $(count hca15/1 rx_remote_errors) > 0))
}

tools_show_the_cable() {
	eval "$(shell_block twins 4)" >>block4 2>&1 || true
	expect_text "$(<block4)" \
		'^Errors for .* "leaf7"' 'port 4: \[SymbolErrorCounter == ' \
		'leaf7.* 4\[.*1X .*Could be 4X' \
		'^-W- link with .*=1x found at direct path' \
		'ERR 54.*SymbolErrorCounter.* node "leaf7" [^:]*:[^:]*: port 4 ' \
		'^node_infiniband_port_receive_remote_physical_errors_total\{device="hca1[45]".*\} [1-9]'
}

follows_the_page() {
	local block

	mkdir "$WORK/page"
	cd "$WORK/page" || exit
	expect_number "the softib commands" \
		"$(for ((block = 1; block <= BLOCKS; block++)); do shell_block twins "$block"; done | grep -c '^softib ')" -le 5
	write_job
	trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
	run_block 1
	run_block 2
	await_rounds 1
	run_block 3
	wait_until "$RUN_SECONDS" has_lost_packets || fail "$(softib port show leaf7/4)"
	(tools_show_the_cable 2>/dev/null) || (tools_show_the_cable 2>/dev/null) || tools_show_the_cable
	run_block 5
	await_port leaf7/4 Disabled
	await_rounds $(($(rounds) + 2))
	rm go-on
	run_block 6
	expect_text "$(<block6)" "^16 ranks on 16 hosts" "^"{point-to-point,all-reduce,all-to-all,"put and get",atomics}": right"
	expect_number "the nodes and devices that are left" "$({ ip netns && ls /sys/class/infiniband; } | wc -l)" -eq 0
}

begin_fabric_script
for program in mpirun softib-mpi ibdiagnet prometheus-node-exporter; do
	hash "$program" 2>/dev/null || skip_script "needs $program"
done
check "a job on 16 nodes outlives a cable that decays, and five tools show that cable" follows_the_page
rmmod ib_ipoib
end_script
