# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Paths, messages and waiting.

LAB_HOME=$(realpath "${BASH_SOURCE[0]%/*}/..")
CACHE=$(realpath -m "${SOFTIB_CACHE:-${XDG_CACHE_HOME:-${HOME:-}/.cache}/softib}")

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

require_count() {
	[[ $2 =~ ^[1-9][0-9]*$ ]] || die "$1 must be a positive whole number, not '$2'"
}

# wait_until SECONDS COMMAND...: fails if COMMAND has not succeeded by then.
wait_until() {
	local deadline=$((SECONDS + $1))

	shift
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep "${POLL_SECONDS:-0.1}"
	done
}

# show_progress LOG: shows the latest line of LOG every 15 s, until standard input ends.
show_progress() {
	local start=$SECONDS

	until read -r -t 15 || (($? == 1)); do
		say "  $((SECONDS - start)) s: $(tail -n 1 "$1" | cut -c -70)"
	done
}

# quiet_step TITLE LOG COMMAND...: shows only progress, and the end of LOG on failure.
quiet_step() {
	local title=$1 log=$2

	shift 2
	# shellcheck disable=SC2094 # the pipe only tells show_progress when the command ends
	"$@" 3>&1 >"$log" 2>&1 | show_progress "$log" && return
	tail -n 60 "$log" >&2
	say "failed: $title (see $log)"
	return 1
}

# As quiet_step, but prints TITLE first. It is for steps that are known to take long.
slow_step() {
	say "$1"
	quiet_step "$@"
}

# quoted WORD...: prints the words, each after a space, as any POSIX shell reads them back.
quoted() {
	local word

	for word; do
		printf " '%s'" "${word//\'/\'\\\'\'}"
	done
}
