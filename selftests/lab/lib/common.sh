# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths, messages and host packages: shared by the lab and the scripts that drive it.

CHECKOUT=$(realpath "${BASH_SOURCE[0]%/*}/../../..")
LAB_DIR=$CHECKOUT/selftests/lab
CACHE=$(realpath -m "${SOFTIB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/softib}")
BUILD=$(realpath -m "${SOFTIB_BUILD:-$CHECKOUT/build}")
JOBS=${SOFTIB_JOBS:-$(nproc)}
export CHECKOUT LAB_DIR CACHE BUILD JOBS

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

lab() {
	"$LAB_DIR/lab" "$@"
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
		sleep 0.1
	done
}

# slow_step TITLE LOG COMMAND...: sends COMMAND's output to LOG, showing its
# latest line every 15 s and its end on failure.
slow_step() {
	local title=$1 log=$2 start=$SECONDS shown=$SECONDS pid

	shift 2
	say "$title"
	"$@" >"$log" 2>&1 &
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		sleep 0.2
		((SECONDS - shown >= 15)) || continue
		shown=$SECONDS
		say "  $((SECONDS - start)) s: $(tail -n 1 "$log" | cut -c -70)"
	done
	wait "$pid" && return
	tail -n 60 "$log" >&2
	die "failed: $title (see $log)"
}

# need_packages PACKAGE...: installs those that the host lacks.
need_packages() {
	local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600)

	command -v apt-get >/dev/null || die "this needs Debian's apt-get, to install: $*"
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	if ((EUID)); then
		command -v sudo >/dev/null || die "sudo is missing: install these packages as root"
		apt=(sudo "${apt[@]}")
	fi
	"${apt[@]}" update >&2 || say "some package lists could not be updated"
	"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 ||
		die "could not install ${missing[*]}"
}
