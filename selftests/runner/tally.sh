# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Counts results, and prints the closing line.

PASSED=0
SKIPPED=0
FAILURES=()
TALLY_FILE=

# record pass|skip|fail NAME
record() {
	[[ ! $TALLY_FILE ]] || echo "$1 $2" >>"$TALLY_FILE"
	case $1 in
	pass) PASSED=$((PASSED + 1)) ;;
	skip) SKIPPED=$((SKIPPED + 1)) ;;
	*) FAILURES+=("$2") ;;
	esac
}

# record_all PREFIX: records each line "RESULT NAME" of standard input.
record_all() {
	local result name

	while read -r result name; do
		record "$result" "$1: $name"
	done
}

# keep_tally_in FILE: a subshell's results reach its parent through that file and add_tally.
keep_tally_in() {
	TALLY_FILE=$1
	: >"$1"
}

add_tally() {
	local result name

	while read -r result name; do
		record "$result" "$name"
	done <"$1"
}

# record_status NAME COMMAND...
record_status() {
	if "${@:2}"; then
		record pass "$1"
	else
		record fail "$1"
	fi
}

# Succeeds if something passed and nothing failed.
print_total() {
	local skipped=

	echo
	((${#FAILURES[@]} == 0)) || printf 'FAILED %s\n' "${FAILURES[@]}"
	((SKIPPED == 0)) || skipped=", $SKIPPED skipped"
	echo "$PASSED passed, ${#FAILURES[@]} failed$skipped"
	((PASSED > 0 && ${#FAILURES[@]} == 0))
}
