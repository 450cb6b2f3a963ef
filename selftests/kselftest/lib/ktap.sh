# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Test cases, and their results in KTAP.

EXIT_SKIP=4
CASES=0
FAILED=0
WORK=$(mktemp -d)

skip_script() {
	echo "1..0 # SKIP $*"
	rm -rf "$WORK"
	exit "$EXIT_SKIP"
}

# check NAME COMMAND...: one case. It fails at the first command that fails.
check() {
	local start=$SECONDS status

	rm -f "$WORK"/{subtests,notes,skipped}
	(
		set -eE
		trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
		"${@:2}"
	) >"$WORK/output" 2>&1 </dev/null
	status=$?
	CASES=$((CASES + 1))
	[[ ! -e $WORK/subtests ]] || cat "$WORK/subtests"
	[[ ! -e $WORK/notes ]] || cat "$WORK/notes"
	((SECONDS - start < 5)) || echo "# took $((SECONDS - start)) s"
	# A skip in a subshell ends only that subshell, so the case may still fail after it.
	if ((status != 0)); then
		tail -n 150 "$WORK/output" | sed 's/^/# /'
		echo "not ok $CASES $1"
		FAILED=1
	elif [[ -e $WORK/skipped ]]; then
		echo "ok $CASES $1 # SKIP $(<"$WORK/skipped")"
	else
		echo "ok $CASES $1"
	fi
	return "$status"
}

# Like check, for a case that the rest of the script depends on.
prepare() {
	local status

	# As a condition, the case would run without `set -e`.
	check "$@"
	status=$?
	((status == 0)) && return
	echo "Bail out! $1"
	exit 1
}

end_script() {
	echo "1..$CASES"
	exit "$FAILED"
}

# The rest is for use inside a case.

skip() {
	echo "$*" >"$WORK/skipped"
	exit 0
}

fail() {
	echo "$*" >&2
	exit 1
}

note() {
	echo "# $*" >>"$WORK/notes"
}

# expect_text TEXT PATTERN...: each extended regular expression matches a line of TEXT.
expect_text() {
	local pattern

	for pattern in "${@:2}"; do
		grep -qE -- "$pattern" <<<"$1" || fail "$1"$'\n'"no line above matches: $pattern"
	done
}

# expect_refusal PATTERN COMMAND...
expect_refusal() {
	local output

	! output=$("${@:2}" 2>&1) || fail "it was accepted: ${*:2}"
	expect_text "$output" "$1"
}

# expect_number WHAT ACTUAL OPERATOR LIMIT: the operator is one of test(1).
expect_number() {
	test "${@:2}" || fail "$1 is '$2', which is not $3 $4"
}

# report_subtests LOG: shows the tests of a GoogleTest program under the current case.
report_subtests() {
	awk '
		BEGIN { print "  KTAP version 1" }
		/^\[ +(OK|FAILED|SKIPPED) +\] .* ms\)$/ {
			print ($2 == "FAILED" ? "  not ok" : "  ok"), ++count, $4 ($2 == "SKIPPED" ? " # SKIP" : "")
		}
		END { print "  1.." count + 0 }
	' "$1" >"$WORK/subtests"
}
