# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The verdict on the guests' kernels.

FAULTS='\bBUG\b|WARNING|KASAN:|UBSAN:|ODEBUG:|Oops|Kernel panic|Call Trace:|lockdep is turned off'
FAULTS+='|turning off the locking|blocked for more than|rcu.*stall|soft lockup|unreferenced object'
FAULTS+='|unregister_netdevice: waiting|kmemleak.*disabled'

check_guest() {
	local name=$1 log=$SOFTIB_LAB/$1.log verdict=0

	if [[ -e $SOFTIB_LAB/$name.started ]]; then
		if guest_is_gone "$name"; then
			say "guest $name crashed, or reached its limit of $TIME_LIMIT s"
			verdict=1
		elif ! timeout 300 "$LAB_DIR/lab" exec "$name" "$LAB_DIR/guest/scan-leaks" >>"$log" </dev/null; then
			say "guest $name could not be checked for leaks"
			verdict=1
		fi
	fi
	if grep -aqE "$FAULTS" "$log"; then
		say "the kernel of guest $name reported a fault:"
		grep -aE -A 60 "$FAULTS" "$log" | sed -n 1,200p >&2
		verdict=1
	fi
	return "$verdict"
}

check_guests() {
	local name pid pids=() verdict=0

	for name in $(guest_names); do
		check_guest "$name" 2>"$SOFTIB_LAB/$name.verdict" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || verdict=1
	done
	cat "$SOFTIB_LAB"/*.verdict >&2
	return "$verdict"
}
