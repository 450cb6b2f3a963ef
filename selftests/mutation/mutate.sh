# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The part `mutants` of `make torture`: plants each bug of mutants.sh in a copy of the tree, and
# checks that the host's tests catch it.

MUTANT_TARGETS=(softib-unit-test softib-sim-test "${PROTOCOL_FUZZERS[@]/#/softib-fuzz-}")

# Builds the copy at the place where the original's is, so that the compiler's cache serves both.
build_copy() {
	local CHECKOUT=$WORK/tree CCACHE_SETTINGS=("${CCACHE_SETTINGS[@]}" CCACHE_BASEDIR="$WORK/tree")

	build_on_host "$CHECKOUT/build/torture/none" none "${MUTANT_TARGETS[@]}"
}

# Prints the first test that fails, crashes or hangs.
first_failure() {
	ctest --test-dir "$WORK/tree/build/torture/none" -j "$JOBS" --timeout 120 --stop-on-failure \
		-R '^(unit|sim|fuzz)\.' -E 'fuzz\.(config|topology)' 2>&1 |
		sed -nE 's/^\s+[0-9]+ - (.*)/\1/p' | grep -v '(Skipped)' | sed -n 1p
}

# plant TITLE FILE OLD NEW
plant() {
	local file=$WORK/tree/drivers/softib/$2 text catcher

	[[ $1 == *${MUTANTS:-}* ]] || return 0
	text=$(<"$file")
	if [[ $text != *"$3"* || $text == *"$3"*"$3"* ]]; then
		record fail "$1: $2 does not hold its code just once"
		return
	fi
	printf '%s\n' "${text/"$3"/"$4"}" >"$file"
	if ! build_copy >"$WORK/mutant.log" 2>&1; then
		record fail "$1: it does not compile"
	elif catcher=$(first_failure) || true && [[ $catcher ]]; then
		echo "$1: caught by $catcher"
		record pass "$1"
	else
		record fail "$1: it survived"
	fi
	printf '%s\n' "$text" >"$file"
}

part_mutants() {
	local catcher

	need_packages rsync
	rsync -rlpc --delete --exclude=/.git --exclude=/build --exclude="/${BUILD#"$CHECKOUT"/}" \
		"$CHECKOUT/" "$WORK/tree" && build_copy || return
	catcher=$(first_failure) || true
	[[ ! $catcher ]] || { say "$catcher fails with no bug planted" && return 1; }
	# shellcheck source=SCRIPTDIR/mutants.sh
	source "$CHECKOUT/selftests/mutation/mutants.sh"
}
