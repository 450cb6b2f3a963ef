# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The native backend: each guest is a User Mode Linux process. guest.sh lists what a driver provides.
# NATIVE_ETHERNET is the path of the program that ethernet.cpp builds.

native_kernel() {
	echo "$KERNEL_TREE/boot/vmlinux-$RELEASE"
}

# native_probe DIRECTORY on|off: runs the kernel's own checks of the host, with or without seccomp.
# With so little memory, it gives up right after them.
native_probe() {
	(
		ulimit -c 0
		env -i TMPDIR="$1" setsid -w timeout -s KILL 20 "$(native_kernel)" mem=1 "seccomp=$2" || true
	) </dev/null 2>&1
}

# A guest's memory is an unlinked file, and the guest dies if that file cannot grow. This sets
# NATIVE_MEMORY_DIRECTORY, and stores the output of native_probe in the caller's variable probed.
select_memory_directory() {
	local directory free_mib reasons=

	for directory in /dev/shm ${TMPDIR:+"$TMPDIR"} /tmp /var/tmp ${SHARE:+"$SHARE"}; do
		if [[ ! -d $directory || ! -w $directory ]]; then
			reasons+="; $directory is not writable"
			continue
		fi
		free_mib=$(($(stat -f -c '%a * %S' -- "$directory") >> 20))
		if ((free_mib < GUESTS * MEMORY)); then
			reasons+="; $directory has room for $free_mib MiB"
			continue
		fi
		probed=$(native_probe "$directory" on)
		if [[ $probed == *noexec* ]]; then
			reasons+="; $directory is mounted noexec"
			continue
		fi
		NATIVE_MEMORY_DIRECTORY=$(realpath -- "$directory")
		return
	done
	say "no place for the guests' $((GUESTS * MEMORY)) MiB of memory: ${reasons#; }." \
		"Lower --memory, or set TMPDIR to a directory that has room and allows execution"
	return 1
}

# Finds how this host lets guests run, or says why it does not. The kernel catches its programs'
# system calls with a seccomp filter or else with ptrace, which is slower and has only one CPU.
native_works() {
	local passed='Too few physical memory' probed

	select_memory_directory || return
	NATIVE_SECCOMP=on
	[[ $probed != *"$passed"* ]] || return 0
	NATIVE_SECCOMP=off
	probed=$(native_probe "$NATIVE_MEMORY_DIRECTORY" off)
	[[ $probed != *"$passed"* ]] || return 0
	if [[ $probed == *ptrace* ]]; then
		say "this sandbox forbids both seccomp filters and ptrace, and native guests need one of them"
	else
		say "the native kernel does not start here: ${probed##*$'\n'}"
	fi
	return 1
}

# The kernel's command line cannot hold every path, so guests reach directories by these links.
native_prepare() {
	local names

	[[ ${NATIVE_SECCOMP:-} ]] || native_works || exit
	mkdir "$SOFTIB_LAB/mount"
	ln -s "$ROOT" "$SOFTIB_LAB/root"
	ln -s "$KERNEL_TREE" "$SOFTIB_LAB/kernel"
	ln -s "$LAB_HOME/guest" "$SOFTIB_LAB/scripts"
	[[ ! $READ_ONLY ]] || ln -s "$READ_ONLY" "$SOFTIB_LAB/read-only"
	[[ ! $SHARE ]] || ln -s "$SHARE" "$SOFTIB_LAB/share"
	grep -m 1 '^cpu MHz' /proc/cpuinfo >"$SOFTIB_LAB/settings/clock" || die "/proc/cpuinfo gives no clock rate"
	((GUESTS > 1)) || return 0
	mapfile -t names < <(guest_names)
	names=("${names[@]/#/$SOFTIB_LAB/}")
	start_process ethernet "$NATIVE_ETHERNET" serve "${names[@]/%/.cable}"
	POLL_SECONDS=0.005 wait_until 30 test -S "${names[-1]}.cable" ||
		die "could not join the guests: $(<"$SOFTIB_LAB/ethernet.host")"
}

# The kernel gets its cable as descriptor 3, its serial port as 4 and 5, and its console as 6.
# io_uring is off because its use by Debian 13's CMake ends User Mode Linux with "Bad page map".
native_launch() {
	local stem=$SOFTIB_LAB/$1 attach=() cpus=1 arguments

	read -ra arguments <<<"$(guest_arguments "$1")"
	if ((GUESTS > 1)); then
		attach=("$NATIVE_ETHERNET" attach "$stem.cable")
		arguments+=("vec0:transport=fd,fd=3,depth=512,mtu=$MTU,mac=$(guest_mac "$1")")
	elif [[ $NATIVE_SECCOMP == on ]]; then
		cpus=2
	fi
	rm -f "$stem".{in,out}
	mkfifo "$stem".{in,out}
	start_process "$1" env -i TMPDIR="$NATIVE_MEMORY_DIRECTORY" "${attach[@]}" "$(native_kernel)" \
		"mem=${MEMORY}M" "ncpus=$cpus" "seccomp=$NATIVE_SECCOMP" "uml_dir=$SOFTIB_LAB" \
		con=null con0=null,fd:6 console=tty0 ssl=null ssl0=fd:4,fd:5 \
		sysctl.kernel.io_uring_disabled=2 "${arguments[@]}" \
		root=/dev/root rootfstype=hostfs ro init=/bin/sh -- "$SOFTIB_LAB/scripts/mount-host" "$SOFTIB_LAB" \
		4<>"$stem.in" 5<>"$stem.out" 6>>"$stem.log"
}

native_control_address() {
	echo "OPEN:$SOFTIB_LAB/$1.out,rdonly,nonblock!!OPEN:$SOFTIB_LAB/$1.in,wronly,nonblock"
}

native_may_boot_again() {
	false
}
