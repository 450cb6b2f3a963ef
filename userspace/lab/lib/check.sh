# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Checks the guests' kernel logs for warnings, crashes and memory leaks.

KERNEL_ERRORS='\bBUG\b|WARNING|KASAN:|UBSAN:|ODEBUG:|Oops|Kernel panic|Call Trace:|lockdep is turned off'
KERNEL_ERRORS+='|turning off the locking|blocked for more than|rcu.*stall|soft lockup|unreferenced object'
KERNEL_ERRORS+='|unregister_netdevice: waiting|kmemleak.*disabled'
# After one of these the kernel may never release its locks, so the lab does not wait for the guest.
CRASHES='Oops|Kernel panic|kernel BUG at|BUG: (KASAN|kernel NULL|unable to handle)|general protection fault'
KERNEL_ERRORS+="|$CRASHES"

# describe_kernel_error LOG: prints the first error's line, and the first functions in its report.
describe_kernel_error() {
	grep -aE -m 1 -A 60 "$KERNEL_ERRORS" "$1" | awk '
		{ sub(/^\[[ 0-9.]+\] */, ""); sub(/\r$/, "") }
		NR == 1 { printf "%s", $0; next }
		!/^\? / && match($0, /[A-Za-z0-9_.]+\+0x/) && ++functions <= 12 {
			printf "%s%s", functions == 1 ? " in " : ", ", substr($0, RSTART, RLENGTH - 3)
		}
		END { print "" }'
}

check_log() {
	local log=$SOFTIB_LAB/$1.filtered

	awk -f "$LAB_HOME/lib/filter-known-reports.awk" "$SOFTIB_LAB/$1.log" >"$log" || return
	sed -n "s/^set aside: lockdep/guest $1: lockdep/p" "$log"
	grep -aqE "$KERNEL_ERRORS" "$log" || return 0
	echo "the kernel of guest $1 reported: $(describe_kernel_error "$log")"
	grep -aE -A 60 "$KERNEL_ERRORS" "$log" | sed -n 1,200p >&2
	return 1
}

has_crashed() {
	grep -aqE "$CRASHES" "$SOFTIB_LAB"/?.log
}

# await_crash [CONDITION]: waits until a kernel has crashed or CONDITION holds, and then one more
# second, so that the crash report is complete.
# shellcheck disable=SC2120
await_crash() {
	until has_crashed || "${1:-false}"; do
		[[ -d $SOFTIB_LAB ]] || return
		sleep 0.5
	done
	sleep 1
}

# Prints a line for each failure, and one if lockdep has turned itself off. The kernel's reports go
# to standard error.
check_guest() {
	local name=$1 log=$SOFTIB_LAB/$1.log failed=0

	if [[ -e $SOFTIB_LAB/$name.started ]] && ! has_crashed; then
		if guest_is_gone "$name"; then
			echo "guest $name crashed, or reached its limit of $LIFETIME s"
			failed=1
		elif ! (SSH_SECONDS=300 guest_exec "$name" /.lab/scripts/scan-leaks) >>"$log" </dev/null; then
			echo "guest $name could not be checked for leaks"
			failed=1
		fi
	fi
	check_log "$name" || failed=1
	return "$failed"
}

record_result() {
	check_guest "$1" >"$SOFTIB_LAB/$1.result" 2>"$SOFTIB_LAB/$1.report"
}

check_guests() {
	local failed=0

	each_guest record_result || failed=1
	cat "$SOFTIB_LAB"/*.report >&2
	cat "$SOFTIB_LAB"/*.result
	return "$failed"
}

guests_are_quiet() {
	local name

	for name in $(guest_names); do
		! grep -aqE "$KERNEL_ERRORS" "$SOFTIB_LAB/$name.log" || return
	done
}
