# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The part `seeds` of `make torture`: runs the simulator's seeded tests with many seeds.

SEEDS=${SEEDS:-100000}
# Those of the simulator's seeded tests that hold memory and completions to a model.
SCENARIOS=(CableHidesTheLossOfFiveFramesInAHundred CableHidesBadFramesFromRc RcRepairsBadPackets
	RcOutlastsInjectedFaults TreesOfSwitchesLoseNothing RcOutlastsPulledCablesInTrees RoceRepairsABadNetwork
	RcQpsShareAnSrq UcDeliversOnlyWholeMessagesAndLosesNoReceive ConnectionsMigrateInMidTraffic
	ShardsInterleaveWithRecalls ShardsInterleaveWithChangesOfKeysAndQueues)

# run_seeds BUILD COUNT: shares COUNT seeds among the scenarios.
run_seeds() {
	local each=$((($2 + ${#SCENARIOS[@]} - 1) / ${#SCENARIOS[@]})) name status=0

	# shellcheck disable=SC2016 # for the inner shell
	printf '%s\n' "${SCENARIOS[@]}" | SOFTIB_SIM_SEEDS=$each xargs -n 1 -P "$JOBS" sh -c \
		'timeout 7200 "$0/selftests/sim/softib-sim-test" "--gtest_filter=Seeded.$1" >"$0/$1.log" 2>&1' \
		"$1" || status=1
	for name in "${SCENARIOS[@]}"; do
		echo "$name: $(grep -c '^SOFTIB_SIM_SEED=' "$1/$name.log") runs"
		grep -qF '[  PASSED  ] 1 test.' "$1/$name.log" && continue
		tail -n 20 "$1/$name.log"
		status=1
	done
	return "$status"
}

# Sanitizers cost several times the simulation, so they run on one seed in fifty.
part_seeds() {
	require_count SEEDS "$SEEDS"
	build_on_host "$WORK/none" none softib-sim-test && run_seeds "$WORK/none" "$SEEDS" &&
		build_on_host "$BUILD/host" sanitizers softib-sim-test &&
		run_seeds "$BUILD/host" $((SEEDS / 50 + 1))
}
