# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# One guest: its process, and the SSH connection over its serial port.
#
# DRIVER, which is native or qemu, starts the names of these functions:
#   _prepare               once, before any guest
#   _launch GUEST          starts it, with its kernel's log in GUEST.log
#   _control_address GUEST prints the host's end of its serial port, as socat names it
#   _may_boot_again GUEST  succeeds if a failed boot was the driver's fault

BOOT_SECONDS=300
BOOT_ATTEMPTS=3
# A command prefix that kills a process when its parent exits. It is set for a lab that must not
# outlive its shell.
WITH_PARENT=()

# start_process NAME COMMAND...: in a session of its own, and for no longer than the lab may live.
# NAME.pid gets its id, and NAME.starttime the field of that name in /proc/PID/stat.
# A native guest holds a descriptor for each of the host's files that it has cached.
start_process() {
	rm -f "$SOFTIB_LAB/$1.pid"
	# shellcheck disable=SC2016 # for the inner shell
	env -C "$SOFTIB_LAB" setsid "${WITH_PARENT[@]}" timeout -s KILL "$LIFETIME" "${WITH_PARENT[@]}" \
		sh -c 'ulimit -c 0; ulimit -n "$(ulimit -Hn)"
			cut -d " " -f 22 /proc/$$/stat >"$0.starttime"; echo $$ >"$0.pid"; exec "$@"' "$@" \
		</dev/null >>"$SOFTIB_LAB/$1.host" 2>&1 &
	disown
	POLL_SECONDS=0.005 wait_until 30 test -s "$SOFTIB_LAB/$1.pid" || die "could not start $2"
}

# Fails if the process has ended. Its start time tells it from a later process of that id. Its
# command line cannot, because that reads as empty during each execve().
guest_pid() {
	local pid stat fields

	{ read -r pid <"$SOFTIB_LAB/$1.pid" && read -r stat <"/proc/$pid/stat"; } 2>/dev/null || return 1
	read -ra fields <<<"${stat##*) }"
	[[ ${fields[0]} != [ZX] && ${fields[19]} == "$(<"$SOFTIB_LAB/$1.starttime")" ]] && echo "$pid"
}

guest_is_gone() {
	! guest_pid "$1" >/dev/null
}

# A native guest leads a process group, which holds a process for each of its programs.
guest_signal() {
	local pid

	pid=$(guest_pid "$1") || die "guest $1 is not running"
	kill "-$2" -- "-$pid" "$pid" 2>/dev/null || true
}

guest_mac() {
	printf '52:54:00:00:00:%02x' "$(guest_number "$1")"
}

# Prints the part of the kernel's command line that all drivers share.
guest_arguments() {
	echo -n "loglevel=5 oops=panic panic=-1 lab_name=$1 lab_init=$INIT $KERNEL_ARGUMENTS"
	((GUESTS == 1)) || echo " lab_address=10.0.0.$(guest_number "$1")/24"
}

guest_launch() {
	rm -f "$SOFTIB_LAB/$1.ssh"
	touch "$SOFTIB_LAB/$1".{started,log}
	echo "lab: booting" >>"$SOFTIB_LAB/$1.log"
	"${DRIVER}_launch" "$1"
}

# When init fails, its own message says more than the panic that follows.
boot_failed() {
	sed -s '/Attempted to kill init/,$d' "$SOFTIB_LAB/$1".{host,log} | tail -n 40 >&2
	die "guest $1 did not boot"
}

# The log holds the guest's earlier boots as well.
guest_is_serving() {
	[[ $(grep -aoE 'lab: (booting|serving)' "$SOFTIB_LAB/$1.log") == *serving ]]
}

boot_has_ended() {
	guest_is_serving "$1" || guest_is_gone "$1"
}

# ssh refuses to run for a user id that has no name, as is common in containers.
ssh_environment() {
	SSH_ENVIRONMENT=(SHELL=/bin/sh)
	! getent passwd "$EUID" >/dev/null || return 0
	echo "user:x:$EUID:$EUID::/:/bin/sh" >"$SOFTIB_LAB/passwd"
	SSH_ENVIRONMENT+=(LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD="$SOFTIB_LAB/passwd"
		NSS_WRAPPER_GROUP=/etc/group)
}

# Opens the SSH master connection. The serial port occasionally loses a wake-up; keep-alives end
# such a stall, and their limit is so high that they never close the connection.
guest_open_ssh() {
	POLL_SECONDS=0.02 wait_until "$BOOT_SECONDS" boot_has_ended "$1" && guest_is_serving "$1" &&
		env "${SSH_ENVIRONMENT[@]}" setsid -w timeout "$BOOT_SECONDS" \
			ssh -F none -f -N -M -S "$SOFTIB_LAB/$1.ssh" \
			-o "ProxyCommand=socat -t 0 - $("${DRIVER}_control_address" "$1")" \
			-o KexAlgorithms=curve25519-sha256 -o HostKeyAlgorithms=ssh-ed25519 \
			-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes \
			-o ServerAliveInterval=2 -o ServerAliveCountMax=100000 \
			-o LogLevel=ERROR "root@$1" </dev/null >>"$SOFTIB_LAB/$1.host" 2>&1
}

guest_connect() {
	local attempt=1

	until guest_open_ssh "$1"; do
		if ((attempt == BOOT_ATTEMPTS)) || ! "${DRIVER}_may_boot_again" "$1"; then
			boot_failed "$1"
		fi
		mv "$SOFTIB_LAB/$1.log" "$SOFTIB_LAB/$1.dead-$attempt.log"
		say "guest $1 died before its init started (see $1.dead-$attempt.log): booting it again"
		attempt=$((attempt + 1))
		guest_launch "$1"
	done
}

# guest_ssh NAME ARGUMENT...: replaces this process, so that signals reach ssh itself.
# SSH_SECONDS limits it.
guest_ssh() {
	[[ -S $SOFTIB_LAB/$1.ssh ]] || {
		say "guest $1 is not running"
		exit 255
	}
	exec env "${SSH_ENVIRONMENT[@]}" ${SSH_SECONDS:+timeout --foreground "$SSH_SECONDS"} \
		ssh -F none -S "$SOFTIB_LAB/$1.ssh" -o ProxyCommand=false -o LogLevel=ERROR "root@$1" "${@:2}"
}

guest_exec() {
	[[ ! -t 0 ]] || exec </dev/null
	# The trailing exit keeps the remote shell alive, so that it turns a death by signal into a status.
	guest_ssh "$1" -T "$(quoted "${@:2}"); exit"
}

guest_kill() {
	guest_signal "$1" KILL
	POLL_SECONDS=0.005 wait_until 30 guest_is_gone "$1" || die "guest $1 did not end"
	rm -f "$SOFTIB_LAB/$1".{started,pid,starttime,ssh}
}
