# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # guest.sh uses the settings
# A session: guests on a managed fabric, a command or a shell in guest a, and the end of them all.
# `softib-lab` and `make shell` are sessions.

# The statuses that timeout(1) and env(1) use, which tell the lab's failures from the command's.
TIMED_OUT=124
LAB_FAILED=125

SCRIPTS_IN_GUEST=/.lab/scripts
# The most time that booting, setting up the fabric and the final check take together.
SET_UP_SECONDS=900

TIME_LIMIT=86400
TOPOLOGY=
NODES=
VARIABLES=()

print_session_options() {
	cat <<-EOF
		--guests N            a, b, c and so on, up to 16 ($GUESTS)
		--topology FILE       the fabric; the guests are its first HCAs
		--nodes HOST,...|all  those hosts of the topology are namespaces in one guest
		--share DIRECTORY     writable in every guest, and where COMMAND starts (this one)
		--env NAME[=VALUE]    a variable for COMMAND and for ssh between guests; may be repeated
		--memory MIB          of each guest ($MEMORY)
		--time-limit SECONDS  after which COMMAND is ended, with status $TIMED_OUT ($TIME_LIMIT)
		--logs DIRECTORY      keep the kernel logs there
	EOF
}

# parse_session_option OPTION VALUE
parse_session_option() {
	case $1 in
	--topology)
		[[ -r $2 && ! -d $2 ]] || die "--topology needs a file that can be read, not '$2'"
		TOPOLOGY=$2
		;;
	--nodes)
		[[ $2 ]] || die "--nodes needs hosts of the topology, or all"
		NODES=$2
		;;
	--env) add_variable "$2" ;;
	*) return 1 ;;
	esac
}

# add_variable NAME[=VALUE]: this shell's own variables may hide those that the caller passed to it.
add_variable() {
	local passed

	[[ $1 =~ ^[A-Za-z_][A-Za-z0-9_]*(=|$) ]] || die "--env needs NAME or NAME=VALUE, not '$1'"
	if [[ $1 == *=* ]]; then
		VARIABLES+=("$1")
	elif IFS= read -rd '' passed < <(grep -z "^$1=" "/proc/$$/environ"); then
		VARIABLES+=("$passed")
	fi
}

# From here on, any failure ends with LAB_FAILED.
begin_session() {
	local signal

	unset SOFTIB_LAB
	STATUS=$LAB_FAILED
	trap end_session EXIT
	for signal in HUP INT PIPE TERM; do
		# shellcheck disable=SC2064 # each has its own number
		trap "STATUS=$((128 + $(kill -l "$signal"))); exit" "$signal"
	done
}

end_session() {
	local jobs

	trap '' HUP INT PIPE TERM
	set +e
	[[ ! ${SOFTIB_LAB:-} ]] || tear_down
	[[ ! ${WATCHDOG:-} ]] || kill -KILL -- "-$WATCHDOG" 2>/dev/null
	mapfile -t jobs < <(jobs -pr)
	((${#jobs[@]} == 0)) || kill "${jobs[@]}" 2>/dev/null
	exit "$STATUS"
}

# Removes the state if this shell gets SIGKILL, even with its whole process group.
start_watchdog() {
	set -m
	{
		tail --pid=$$ -s 0.2 -f /dev/null
		tear_down
	} </dev/null &>/dev/null &
	WATCHDOG=$!
	disown
	set +m
}

# The command starts in the caller's directory even if that is one, such as /, that cannot be shared.
select_directory() {
	DIRECTORY=${SHARE:-$(pwd -P)}
	[[ ! $SHARE ]] || return 0
	if can_be_shared "$DIRECTORY"; then
		SHARE=$DIRECTORY
	elif [[ -w $DIRECTORY ]]; then
		say "guests cannot share $DIRECTORY, so what they write there is lost: see --share"
	fi
}

write_settings() {
	local settings=$SOFTIB_LAB/settings

	guest_names >"$settings/guests"
	{
		echo "cd $(quoted "$DIRECTORY") 2>/dev/null || cd /"
		((${#VARIABLES[@]} == 0)) || echo "export $(quoted "${VARIABLES[@]}")"
	} >"$settings/environment"
	echo "exec $(quoted "${COMMAND[@]}")" >"$settings/command"
	[[ $TOPOLOGY ]] || return 0
	[[ ! $NODES ]] || printf %s "$NODES" >"$settings/nodes"
	mkdir "$settings/topology"
	# One byte more than the tool takes is enough for it to refuse.
	head -c $((64 * 1024 * 1024 + 1)) -- "$TOPOLOGY" >"$settings/topology/${TOPOLOGY##*/}"
}

# run_script GUEST SCRIPT ARGUMENT...: runs a script of guest/, which prints its own errors.
run_script() (
	SSH_SECONDS=$BOOT_SECONDS guest_exec "$1" "$SCRIPTS_IN_GUEST/$2" "${@:3}"
)

# Guest a builds the whole fabric, and then gives each other guest one of its HCAs.
build_topology() {
	local name

	run_script a topology build || return
	for name in $(guest_names | tail -n +2); do
		run_script a topology give "$(guest_number "$name")" | run_script "$name" topology take || return
	done
}

build_fabric() {
	run_script a check-root &&
		each_guest run_script join-fabric &&
		{ [[ ! $TOPOLOGY ]] || build_topology; } || return
	[[ $NODES ]] || { run_script a start-opensm && each_guest run_script start-ipoib; }
}

start_command() {
	if ((${#COMMAND[@]})); then
		# The guest's SSH server does not learn that the reader of its output has gone.
		guest_exec a "$SCRIPTS_IN_GUEST/login" ". /.lab/settings/command" | { cat || kill -PIPE $$; }
	elif [[ -t 0 ]]; then
		say "you are root in guest a of: $(guest_names | xargs). Leaving this shell ends them all."
		guest_ssh a -t "$SCRIPTS_IN_GUEST/login"
	else
		guest_exec a "$SCRIPTS_IN_GUEST/login"
	fi
}

# The host may kill a guest, as when it has no memory left, and then its log says nothing.
a_guest_is_gone() {
	local name

	for name in $(guest_names); do
		! guest_is_gone "$name" || return 0
	done
	return 1
}

# Runs the command, and sets RESULT when it ends, when its time is over, or when a guest dies.
run_command() {
	local job timer first

	start_command <&0 &
	job=$!
	timeout "$TIME_LIMIT" tail --pid=$$ -s 0.2 -f /dev/null </dev/null &>/dev/null &
	timer=$!
	await_crash a_guest_is_gone </dev/null &>/dev/null &
	RESULT=0
	wait -n -p first "$job" "$timer" $! || RESULT=$?
	if ((first == timer)); then
		say "timed out: the command had not ended after $TIME_LIMIT s"
		RESULT=$TIMED_OUT
	fi
}

# run_session MAKE_LAYER: runs a whole session. MAKE_LAYER is a function that creates, at the path
# that it is given, the directory or link that guests see on top of their root.
run_session() {
	[[ ! $NODES || $TOPOLOGY ]] || die "--nodes needs --topology"
	[[ ! $NODES ]] || GUESTS=1
	LIFETIME=$((TIME_LIMIT + SET_UP_SECONDS))
	WITH_PARENT=(setpriv --pdeathsig KILL)
	create_state
	start_watchdog
	"$1" "$SOFTIB_LAB/layer"
	write_settings
	boot_guests </dev/null >&2
	build_fabric </dev/null >&2 &
	if ! wait $!; then
		check_guests >&2 || true
		die "the fabric could not be set up"
	fi
	run_command
	check_guests >&2 || exit
	STATUS=$RESULT
}
