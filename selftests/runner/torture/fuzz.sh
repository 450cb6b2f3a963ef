# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The parts `fuzz` and `coverage` of `make torture`: run the fuzzers, and measure line coverage.

PROTOCOL_FUZZERS=(frames management packets rings roce)
ALL_FUZZERS=("${PROTOCOL_FUZZERS[@]}" config topology)
FUZZERS=${FUZZERS:-${ALL_FUZZERS[*]}}
FUZZ_SECONDS=${FUZZ_SECONDS:-600}
COVERED_LAYERS=(wire link mgmt switch router transport)
LEAST_COVERAGE=90

# Prints the directories of a fuzzer's inputs. It adds to the first.
inputs_of() {
	mkdir -p "$WORK/corpus/$1"
	find "$WORK/corpus" "$CHECKOUT/selftests/fuzz/inputs" -maxdepth 1 -name "$1"
}

# The time is CPU time, so a busy machine fuzzes no less.
run_fuzzer() {
	local log=$WORK/$1.log TIMEFORMAT='%0U %0S' spent=0 times inputs

	mapfile -t inputs < <(inputs_of "$1")
	: >"$log"
	while ((spent < FUZZ_SECONDS)); do
		if ! times=$({ time "$WORK/libfuzzer/selftests/fuzz/softib-fuzz-$1" "${inputs[@]}" \
			-max_total_time=$((FUZZ_SECONDS - spent + 10)) -max_len=4096 -len_control=20 -timeout=60 \
			-artifact_prefix="$WORK/$1-" -print_final_stats=1 >>"$log" 2>&1; } 2>&1); then
			tail -n 60 "$log"
			return 1
		fi
		spent=$((spent + ${times/ /+}))
	done
	awk -v what="$1: $spent s," '/number_of_executed_units/ { runs += $2 }
		END { print what, runs, "inputs" }' "$log"
}

part_fuzz() {
	local name running=0 status=0

	require_choices FUZZERS "${ALL_FUZZERS[@]}"
	require_count FUZZ_SECONDS "$FUZZ_SECONDS"
	need_packages clang libclang-rt-dev llvm
	# shellcheck disable=SC2046,SC2086 # one target for each word
	CC=clang CXX=clang++ build_on_host "$WORK/libfuzzer" libfuzzer $(printf 'softib-fuzz-%s ' $FUZZERS) ||
		return
	for name in $FUZZERS; do
		((running++ < JOBS)) || wait -n || status=1
		run_fuzzer "$name" &
	done
	for ((running = running < JOBS ? running : JOBS; running; running--)); do
		wait -n || status=1
	done
	return "$status"
}

# Runs the simulator's tests and all inputs that the fuzzers have kept. Unit tests do not count.
part_coverage() {
	local build=$WORK/coverage name layer inputs status=0

	need_packages gcovr
	build_on_host "$build" coverage softib-sim-test "${PROTOCOL_FUZZERS[@]/#/softib-fuzz-}" || return
	find "$build" -name '*.gcda' -delete
	"$build/selftests/sim/softib-sim-test" >/dev/null || return
	for name in "${PROTOCOL_FUZZERS[@]}"; do
		mapfile -t inputs < <(inputs_of "$name")
		"$build/selftests/fuzz/softib-fuzz-$name" 0 "${inputs[@]}" >/dev/null || return
	done
	for layer in "${COVERED_LAYERS[@]}"; do
		gcovr --root "$CHECKOUT" --filter "$CHECKOUT/drivers/softib/$layer/" --print-summary \
			--fail-under-line "$LEAST_COVERAGE" --output "$WORK/coverage-$layer.txt" \
			"$build/selftests/sim/shim" | sed -n "s/^lines/$layer/p" || status=1
	done
	return "$status"
}
