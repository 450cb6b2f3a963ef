# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The verdict on the guests' kernels.

FAULTS='\bBUG\b|WARNING|KASAN:|UBSAN:|ODEBUG:|Oops|Kernel panic|Call Trace:|lockdep is turned off'
FAULTS+='|turning off the locking|blocked for more than|rcu.*stall|soft lockup|unreferenced object'
FAULTS+='|unregister_netdevice: waiting|kmemleak.*disabled'
# After these a kernel may hold locks for ever, so nothing waits for it.
CRASHES='Oops|Kernel panic|kernel BUG at|BUG: (KASAN|kernel NULL|unable to handle)|general protection fault'
FAULTS+="|$CRASHES"

# name_fault LOG: the first fault's own line, and the first functions that its report names.
name_fault() {
	grep -aE -m 1 -A 60 "$FAULTS" "$1" | awk '
		{ sub(/^\[[ 0-9.]+\] */, ""); sub(/\r$/, "") }
		NR == 1 { printf "%s", $0; next }
		!/^\? / && match($0, /[A-Za-z0-9_.]+\+0x/) && ++functions <= 12 {
			printf "%s%s", functions == 1 ? " in " : ", ", substr($0, RSTART, RLENGTH - 3)
		}
		END { print "" }'
}

check_log() {
	local log=$SOFTIB_LAB/$1.sifted

	awk -f "$LAB_HOME/lib/set-aside.awk" "$SOFTIB_LAB/$1.log" >"$log" || return
	sed -n "s/^set aside: lockdep/guest $1: lockdep/p" "$log"
	grep -aqE "$FAULTS" "$log" || return 0
	echo "the kernel of guest $1 reported: $(name_fault "$log")"
	grep -aE -A 60 "$FAULTS" "$log" | sed -n 1,200p >&2
	return 1
}

has_crashed() {
	grep -aqE "$CRASHES" "$SOFTIB_LAB"/?.log
}

# await_crash [CONDITION]: returns a second after a kernel has crashed, when its report is whole,
# or after CONDITION holds.
# shellcheck disable=SC2120
await_crash() {
	until has_crashed || "${1:-false}"; do
		[[ -d $SOFTIB_LAB ]] || return
		sleep 0.5
	done
	sleep 1
}

# Prints a line for each failure, and for a checker that has ended. Reports go to standard error.
check_guest() {
	local name=$1 log=$SOFTIB_LAB/$1.log verdict=0

	if [[ -e $SOFTIB_LAB/$name.started ]] && ! has_crashed; then
		if guest_is_gone "$name"; then
			echo "guest $name crashed, or reached its limit of $LIFETIME s"
			verdict=1
		elif ! (SSH_SECONDS=300 guest_exec "$name" /.lab/scripts/scan-leaks) >>"$log" </dev/null; then
			echo "guest $name could not be checked for leaks"
			verdict=1
		fi
	fi
	check_log "$name" || verdict=1
	return "$verdict"
}

record_verdict() {
	check_guest "$1" >"$SOFTIB_LAB/$1.verdict" 2>"$SOFTIB_LAB/$1.report"
}

check_guests() {
	local verdict=0

	each_guest record_verdict || verdict=1
	cat "$SOFTIB_LAB"/*.report >&2
	cat "$SOFTIB_LAB"/*.verdict
	return "$verdict"
}

guests_are_quiet() {
	local name

	for name in $(guest_names); do
		! grep -aqE "$FAULTS" "$SOFTIB_LAB/$name.log" || return
	done
}
