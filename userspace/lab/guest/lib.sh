# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2034 # the scripts that source this use its variables
# What the scripts in a guest share. They run in the user's root, which may lack bash.
set -eu

SCRIPTS=/.lab/scripts
SETTINGS=/.lab/settings
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/.lab/bin
read -r GUEST </proc/sys/kernel/hostname

fail() {
	echo "guest $GUEST: $*" >&2
	exit 1
}

# await SECONDS FAILURE COMMAND...
await() {
	local now deadline failure="$2"

	IFS=. read -r now _ </proc/uptime
	deadline=$((now + $1))
	shift 2
	until "$@"; do
		IFS=. read -r now _ </proc/uptime
		[ "$now" -lt "$deadline" ] || fail "$failure"
		sleep 0.02
	done
}

# Sets PORT to the directory of the first port, by name, whose link is up.
find_port() {
	PORT=$(grep -ls LinkUp /sys/class/infiniband/*/ports/*/phys_state | sort -V | head -n 1)
	PORT=${PORT%/*}
	[ "$PORT" ]
}

# Prints the GUID of PORT, in hexadecimal digits.
port_guid() {
	cut -d : -f 5- "$PORT/gids/0" | tr -d :
}
