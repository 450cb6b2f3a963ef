# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Paths, messages and host packages: shared by the lab and the scripts that drive it.

CHECKOUT=$(realpath "${BASH_SOURCE[0]%/*}/../../..")
LAB_DIR=$CHECKOUT/selftests/lab
CACHE=$(realpath -m "${SOFTIB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/softib}")
BUILD=$(realpath -m "${SOFTIB_BUILD:-$CHECKOUT/build}")
JOBS=${SOFTIB_JOBS:-$(nproc)}
# Another checkout, or another build directory, finds the same objects.
CCACHE_SETTINGS=(CCACHE_DIR="$CACHE/ccache" CCACHE_BASEDIR="$CHECKOUT" CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=2G)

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

# require_choices VARIABLE CHOICE...: VARIABLE holds one or more words, each a CHOICE.
require_choices() {
	local word words

	read -ra words <<<"${!1}"
	for word in "${words[@]:-}"; do
		[[ " ${*:2} " == *" $word "* ]] || die "$1 takes ${*:2}; not '$word'"
	done
}

# Sets the array SIZES, by which env tells a program in a guest how much to test.
collect_sizes() {
	local name

	SIZES=()
	for name in SOFTIB_SLOW SOFTIB_LONG SOFTIB_TORTURE ROUNDS SEED DURATION STRIDE DEVICE_KINDS; do
		[[ ! -v $name ]] || SIZES+=("$name=${!name}")
	done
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

# show_progress LOG: shows the latest line of LOG every 15 s, until standard input ends.
show_progress() {
	local start=$SECONDS

	until read -r -t 15 || (($? == 1)); do
		say "  $((SECONDS - start)) s: $(tail -n 1 "$1" | cut -c -70)"
	done
}

# slow_step TITLE LOG COMMAND...: shows only progress, and the end of LOG on failure.
slow_step() {
	local title=$1 log=$2

	shift 2
	say "$title"
	# shellcheck disable=SC2094 # the pipe only tells show_progress when the command ends
	"$@" 3>&1 >"$log" 2>&1 | show_progress "$log" && return
	tail -n 60 "$log" >&2
	say "failed: $title (see $log)"
	return 1
}

apt_get() {
	local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)

	if ((EUID)); then
		command -v sudo >/dev/null || die "sudo is missing. As root, run: apt-get $*"
		command=(sudo "${command[@]}")
	fi
	"${command[@]}" "$@" >&2
}

update_package_lists() {
	apt_get update || say "some package lists could not be updated"
}

# need_packages PACKAGE...: installs those that the host lacks.
need_packages() {
	local package missing=()

	command -v apt-get >/dev/null || die "this needs Debian's apt-get, to install: $*"
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	update_package_lists
	apt_get install -y --no-install-recommends "${missing[@]}" || die "could not install ${missing[*]}"
}
