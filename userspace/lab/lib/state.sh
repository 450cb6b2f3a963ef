# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the drivers use the settings
# A running lab: the directory SOFTIB_LAB, and the guests that live in it.

GUESTS=2
MEMORY=2048
TIME_LIMIT=1800
LOGS=
SHARE=
CPUS=alike
INIT=lab
MTU=9000
KERNEL_ARGUMENTS=
# A directory that guests may read at the same path.
READ_ONLY=

ALL_GUESTS=({a..p})
SOCKET_DIRECTORY='^/[[:alnum:]/._-]{0,79}$'

# existing_directory OPTION PATH
existing_directory() {
	[[ -d $2 ]] || die "$1 needs a directory, not '$2'"
	realpath -- "$2"
}

can_be_shared() {
	[[ ! $1 =~ ^/(etc|run|usr|var|usr/(bin|lib|sbin)|(dev|proc|sys)(/.*)?)?$ ]]
}

# Sets the variables above, and COMMAND to what follows "--". Any other option goes to the
# caller's function parse_own_option OPTION VALUE, which fails if it does not know it either.
parse_lab_options() {
	while (($#)) && [[ $1 != -- ]]; do
		[[ $1 == -* ]] || die "'$1' is no option: a command follows --"
		[[ $1 != *=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
		case $1 in
		--guests) GUESTS=${2:-} ;;
		--memory) MEMORY=${2:-} ;;
		--time-limit) TIME_LIMIT=${2:-} ;;
		--logs) LOGS=$(realpath -m -- "${2:-}") ;;
		--share) SHARE=$(existing_directory "$1" "${2:-}") || exit ;;
		*) parse_own_option "$1" "${2:-}" || die "unknown option '$1': see '${0##*/} help'" ;;
		esac
		shift 2 || die "$1 needs a value"
	done
	COMMAND=("${@:2}")
	[[ $GUESTS =~ ^([1-9]|1[0-6])$ ]] || die "--guests must be from 1 to 16, not '$GUESTS'"
	[[ $CPUS =~ ^(alike|mixed)$ ]] || die "--cpus must be alike or mixed, not '$CPUS'"
	[[ ! $SHARE ]] || can_be_shared "$SHARE" || die "--share cannot be $SHARE, which would hide the guests' own"
	require_count --memory "$MEMORY"
	((${#MEMORY} < 8 && MEMORY >= 128)) || die "--memory is in MiB, from 128 to 9999999, not '$MEMORY'"
	require_count --time-limit "$TIME_LIMIT"
	((${#TIME_LIMIT} < 10)) || die "--time-limit must be at most 999999999, not '$TIME_LIMIT'"
	[[ ! $LOGS ]] || mkdir -p "$LOGS" || die "--logs cannot make $LOGS"
	LIFETIME=$TIME_LIMIT
}

guest_names() {
	printf '%s\n' "${ALL_GUESTS[@]:0:GUESTS}"
}

guest_number() {
	guest_names | grep -nxF "$1" | cut -d : -f 1
}

# each_guest FUNCTION ARGUMENT...: calls FUNCTION GUEST ARGUMENT... for all guests at once.
each_guest() {
	local name pid pids=() status=0

	for name in $(guest_names); do
		"$1" "$name" "${@:2}" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || status=1
	done
	return "$status"
}

# Guests see the subdirectory settings as /.lab/settings.
create_state() {
	local parent=/tmp

	if [[ ${SOFTIB_LAB:-} ]]; then
		SOFTIB_LAB=$(realpath -m "$SOFTIB_LAB")
		[[ $SOFTIB_LAB =~ $SOCKET_DIRECTORY ]] ||
			die "SOFTIB_LAB holds sockets: keep it to 80 letters, digits and /._-"
		mkdir -m 700 "$SOFTIB_LAB" || die "SOFTIB_LAB must name a directory that is not there yet"
	else
		[[ ! ${TMPDIR:-.}/softib-lab.XXXXXX =~ $SOCKET_DIRECTORY ]] || parent=$TMPDIR
		SOFTIB_LAB=$(mktemp -d "$(realpath -m "$parent")/softib-lab.XXXXXX") ||
			die "set TMPDIR to a writable directory with a short, plain path"
	fi
	export SOFTIB_LAB
	mkdir "$SOFTIB_LAB/settings"
}

load_state() {
	[[ ${SOFTIB_LAB:-} ]] || die "SOFTIB_LAB is not set: it names the directory that 'lab up' printed"
	[[ -f $SOFTIB_LAB/state ]] || die "no lab is up in $SOFTIB_LAB"
	SOFTIB_LAB=$(realpath "$SOFTIB_LAB")
	# shellcheck source=/dev/null
	source "$SOFTIB_LAB/state"
}

# Boots the kernel RELEASE of KERNEL_TREE on BACKEND. The guests' root is ROOT, under the
# subdirectory layer of the state.
boot_guests() {
	local name

	DRIVER=qemu
	[[ $BACKEND != native ]] || DRIVER=native
	ssh_environment
	"${DRIVER}_prepare"
	declare -p "${!NATIVE_@}" GUESTS CPUS MEMORY MTU LIFETIME LOGS SHARE READ_ONLY INIT BACKEND DRIVER ROOT \
		KERNEL_TREE RELEASE KERNEL_ARGUMENTS SSH_ENVIRONMENT | sed 's/^declare -[^ ]* //' >"$SOFTIB_LAB/state"
	for name in $(guest_names); do
		guest_launch "$name"
	done
	# Only a single guest is ever booted again, and it must be this shell's child.
	if ((GUESTS == 1)); then guest_connect a; else each_guest guest_connect || exit; fi
}

tear_down() {
	local name

	for name in $(guest_names) ethernet; do
		guest_is_gone "$name" || guest_kill "$name"
	done
	if [[ $LOGS && -e $SOFTIB_LAB/a.log ]]; then
		install -m 644 -t "$LOGS" "$SOFTIB_LAB"/*.log || say "could not keep the logs in $LOGS"
	fi
	rm -rf "$SOFTIB_LAB"
}
