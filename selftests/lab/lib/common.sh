# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Paths and host packages: shared by the lab and the scripts that drive it.

CHECKOUT=$(realpath "${BASH_SOURCE[0]%/*}/../../..")
LAB_DIR=$CHECKOUT/selftests/lab
# shellcheck source-path=SCRIPTDIR/../../..
source "$CHECKOUT/userspace/lab/lib/base.sh"
BUILD=$(realpath -m "${SOFTIB_BUILD:-$CHECKOUT/build}")
JOBS=${SOFTIB_JOBS:-$(nproc)}
# Another checkout, or another build directory, finds the same objects.
CCACHE_SETTINGS=(CCACHE_DIR="$CACHE/ccache" CCACHE_BASEDIR="$CHECKOUT" CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=2G)

lab() {
	"$LAB_DIR/lab" "$@"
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
	for name in SOFTIB_{SLOW,LONG,TORTURE,TOPOLOGIES} ROUNDS SEED DURATION STRIDE DEVICE_KINDS; do
		[[ ! -v $name ]] || SIZES+=("$name=${!name}")
	done
}

is_long() {
	[[ ${SOFTIB_LONG:-0} == 1 ]]
}

# perftest_gave_up LOG...: true if a run failed through one of perftest's own races. A busy host
# disturbs the calibration of its clock. With -R, its client may connect before its server listens,
# and perftest 4.5 crashes when it tries again.
perftest_gave_up() {
	grep -qE 'Correlation coefficient|RDMA_CM_EVENT_(REJECTED; error: 8|UNREACHABLE; error: 1)\.' "$@"
}

# retry_perftest LOG LOG COMMAND...: runs COMMAND, which writes both logs, until perftest does not
# give up, and returns the status of that run. PERFTEST_SPARE_RUNS, 0 by default, is how many runs
# that fail for any other reason are repeated too.
retry_perftest() {
	local attempt status spare=${PERFTEST_SPARE_RUNS:-0}

	for attempt in {1..16}; do
		status=0
		"${@:3}" || status=$?
		perftest_gave_up "$1" "$2" || ((status != 0 && spare-- > 0)) || return "$status"
		say "perftest gave up in attempt $attempt"
	done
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

need_package_lists() {
	[[ $(apt-get indextargets) ]] || update_package_lists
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
