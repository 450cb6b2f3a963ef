# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153,SC2154 # selftests/run sets the variables
# What each suite builds and runs.

# A suite's kernel, and its number of guests.
declare -A LAB_SUITES=(
	[native]="native 2" [native-veth]="native 1"
	[native-debug]="native-debug 2" [native-debug-smp]="native-debug 1"
	[6.1]="6.1 2" [6.12]="6.12 2" [veth]="6.12 1" [debug]="debug 2" [debug-smp]="debug 1"
	[kcsan]="kcsan 1" [trixie]="trixie 2" [7.3]="7.3 2"
	[arm64]="arm64 1" [arm64-64k]="arm64-64k 1" [arm64-x86]="arm64 2" [i386]="i386 1"
	[rt]="rt 1" [cloud]="cloud 1"
)
# The kernel of guest b, where it is another than guest a's.
declare -A KERNELS_OF_B=([arm64-x86]=6.12)
# A suite in QEMU that is asked for by name also takes the scripts of the native suite like it.
declare -A NATIVE_LIKE=(
	[6.1]=native [6.12]=native [veth]=native-veth [debug]=native-debug [debug-smp]=native-debug-smp
)
DEBIAN_13_SUITES=(trixie 7.3)

RUNNER=$CHECKOUT/selftests/runner
SESSIONS=$CHECKOUT/selftests/softib-lab
declare -A IS_BUILT=()
# The path of each script in selftests/kselftest, by its name in SCRIPTS.
declare -A SCRIPT_PATHS=()

# run_ktap SUITE NAME COMMAND...
run_ktap() {
	local title="$1: $2" log=$RESULTS/$1/$2.ktap start=$SECONDS status=0 watcher

	shift 2
	echo "=== $title"
	: >"$log"
	timeout -k 30 "$SCRIPT_SECONDS" "$@" </dev/null >>"$log" 2>&1 &
	running=$!
	{ [[ ${SOFTIB_LAB:-} ]] && await_crash && kill "$running"; } &>/dev/null &
	watcher=$!
	# A trap interrupts wait, but not a command in the foreground.
	tail -n +1 -f -s 0.05 --pid="$running" "$log" &
	wait $!
	kill "$watcher" 2>/dev/null || true
	wait "$running" || status=$?
	running=
	echo "=== $title took $((SECONDS - start)) s"
	record_all "$title" < <(awk -v status="$status" -f "$RUNNER/ktap.awk" "$log")
}

run_ctest() {
	local report=$RESULTS/host/ctest.xml failures=${#FAILURES[@]} status=0

	ctest --test-dir "$BUILD/host" -j "$JOBS" --timeout "$SCRIPT_SECONDS" --no-tests=error \
		--output-on-failure --output-junit "$report" || status=$?
	record_all host < <(awk -f "$RUNNER/junit.awk" "$report")
	((status == 0 || ${#FAILURES[@]} > failures)) || record fail "host: ctest exited with status $status"
}

run_host_suite() {
	run_ktap host runner "$RUNNER/self-test"
	run_ktap host lab "$LAB_DIR/self-test"
	run_ktap host systemd "$CHECKOUT/selftests/tool/systemd-test"
	run_ktap host build-checks "$CHECKOUT/selftests/install/build-checks.sh"
	run_ktap host models "$CHECKOUT/selftests/models/run"
	run_ctest
}

run_softib_lab_suite() {
	local name

	for name in command recipes; do
		run_ktap softib-lab "$name" "$SESSIONS/$name.sh"
	done
}

# run_script SUITE NAME
run_script() {
	local command=(env)

	[[ ${LAB_SUITES[$1]} == *2 ]] || command=("$LAB_DIR/lab" exec a env "${SIZES[@]}")
	[[ ! $1 =~ debug|kcsan ]] || command+=(SOFTIB_SLOW=1)
	run_ktap "$@" "${command[@]}" "${SCRIPT_PATHS[$2]}"
}

# check_kernels TITLE: the closing lines give the cause, for they may be all that is kept of a run.
check_kernels() {
	local findings

	echo "=== $1"
	if findings=$(lab check); then
		record pass "$1"
		[[ ! $findings ]] || record skip "$1: $findings"
	else
		record fail "$1: ${findings//$'\n'/; }"
	fi
	[[ ! $findings ]] || say "$findings"
}

# run_boot SUITE LAB_OPTION...: takes scripts from the array queue until one fails, which may leave
# the guests unfit for the next, or a kernel makes a report. Lockdep makes only one.
run_boot() {
	local suite=$1 failures=${#FAILURES[@]} first=${queue[0]} last limit=$((SCRIPT_SECONDS * (${#queue[@]} + 1)))
	local logs=$RESULTS/$suite/$first.boot status=0

	SOFTIB_LAB=$(lab up "${@:2}" --time-limit "$limit" --logs "$logs" 2>"$logs.messages") || status=$?
	cat "$logs.messages" >&2
	if ((status)); then
		record fail "$suite: boot: $(tail -n 4 "$logs.messages" | paste -sd ';')"
		queue=()
		return
	fi
	export SOFTIB_LAB
	while ((${#queue[@]} && ${#FAILURES[@]} == failures)); do
		last=${queue[0]}
		queue=("${queue[@]:1}")
		run_script "$suite" "$last"
		lab quiet || break
	done
	check_kernels "$suite: kernel logs, from $first to $last"
	if has_crashed; then
		: >"$RESULTS/$suite/crashed"
		exit
	fi
	lab down
	unset SOFTIB_LAB
}

# belongs_in_suite SCRIPT SUITE: a script may name its suites. That keeps the default run short, so
# longer runs and Debian 13 take every script. The KCSAN kernel has too few drivers for that.
belongs_in_suite() {
	local named

	[[ " ${DEBIAN_13_SUITES[*]} " != *" $2 "* ]] || return 0
	[[ $2 == kcsan || $SOFTIB_LONG$SOFTIB_TORTURE == 00 ]] || return 0
	named=$(sed -n 's/^# Suites: //p' "${SCRIPT_PATHS[$1]}")
	[[ " ${named:-${DEFAULT_SUITES[*]}} " =~ \ ("$2"|"${NATIVE_LIKE[$2]:-$2}")\  ]]
}

# Sets the caller's array queue to the scripts of that suite.
fill_queue() {
	local script

	queue=()
	for script in "${scripts[@]}"; do
		! belongs_in_suite "$script" "$1" || queue+=("$script")
	done
}

run_lab_suite() {
	local queue cpus=alike kernel guests

	read -r kernel guests <<<"${LAB_SUITES[$1]}"
	# Each side's CRC then checks the other's.
	[[ $kernel =~ debug|native|arm64 || $guests == 1 ]] || cpus=mixed
	fill_queue "$1"
	while ((${#queue[@]})); do
		run_boot "$1" --kernel "$kernel" --guests "$guests" --cpus "$cpus" --memory "$GUEST_MEMORY" \
			${KERNELS_OF_B[$1]:+--kernel-of-b "${KERNELS_OF_B[$1]}"}
	done
}

clean_up() {
	[[ ! ${running:-} ]] || kill "$running" || true
	[[ ! ${SOFTIB_LAB:-} ]] || lab down
}

build_suite() {
	local queue kernel

	case $1 in
	host) build_on_host "$BUILD/host" sanitizers all ;;
	softib-lab) "$SESSIONS/install" ;;
	cross) lab build arm64 install CMAKE_FLAGS='-DSOFTIB_GUEST_TESTS=OFF -DSOFTIB_WERROR=ON' ;;
	*)
		fill_queue "$1"
		for kernel in ${LAB_SUITES[$1]% *} ${KERNELS_OF_B[$1]:-}; do
			[[ ${queue[*]} && ! ${IS_BUILT[$kernel]:-} ]] || continue
			lab build "$kernel" || return
			IS_BUILT[$kernel]=1
		done
		;;
	esac
}

# For a process of its own. It leaves its results in the file tally of the suite's directory, and
# the file crashed beside it if a kernel did.
run_suite() {
	keep_tally_in "$RESULTS/$1/tally"
	trap clean_up EXIT
	# A signal to the whole process group arrives twice, for the runner passes it on.
	trap 'trap "" HUP INT TERM; exit 1' HUP INT TERM
	case $1 in
	host) run_host_suite ;;
	softib-lab) run_softib_lab_suite ;;
	cross) record pass "cross: the module, the provider and the tool build for arm64" ;;
	*) run_lab_suite "$1" ;;
	esac
}
