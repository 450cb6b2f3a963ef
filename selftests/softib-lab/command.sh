#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# softib-lab as a command: statuses, streams, signals, roots, topologies and sandboxes.
# shellcheck disable=SC2016,SC2317 # the guests' shells expand; check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

RUN=(softib-lab run --memory 256)

# Every process of a lab has the container's root.
processes() {
	local root

	for root in /proc/[0-9]*/root; do
		[[ ! $root/tmp -ef $SCRATCH/tmp ]] || tr '\0' ' ' <"${root%/*}/cmdline"
	done 2>/dev/null
}

nothing_is_left() {
	[[ ! $(ls -A "$SCRATCH/tmp")$(processes) ]]
}

expect_nothing_left() {
	wait_until 20 nothing_is_left || fail "left behind: $(ls -A "$SCRATCH/tmp") $(processes)"
}

streams_and_status() {
	head -c 300000 /dev/urandom >"$WORK/input"
	ends_with 7 "${RUN[@]}" -- sh -c 'cat >copy; od -An -tx1 copy; printf %s "$1" >made; echo own >&2
		sleep 1000 & ssh b sleep 1000 & exit 7' - $'$HOME "x\' \n*' <"$WORK/input"
	cmp "$WORK/input" "$PROJECT/copy"
	[[ $OUT == "$(od -An -tx1 "$WORK/input")" && $ERR == own ]] || fail "the streams differ: $ERR"
	[[ $(<"$PROJECT/made") == $'$HOME "x\' \n*' ]]
	expect_nothing_left
}

variables_and_directory() {
	local script='echo "$(hostname)|$PWD|$GIVEN|$MEMORY|${ABSENT-unset}|${SECRET-unset}"'

	ends_with 0 env MEMORY=passed SECRET=1 "${RUN[@]}" --guests 3 --env 'GIVEN=a $b'\' --env=MEMORY \
		--env ABSENT -- sh -ec "$script"'; ssh c "$0"; ssh b "ssh c-ib hostname"
		echo lost >/usr/bin/written; scp -q /usr/bin/written b:/etc; ssh b cat /etc/written
		ibswitches; softib doctor' "$script"
	expect_text "$OUT" "^"{a,c}"\|/home/it's a, project\|a \\\$b'\|passed\|unset\|unset$" '^c$' '^lost$' sw0
	[[ ! -e $HOST_ROOT/usr/bin/written && ! -e $HOST_ROOT/etc/written && ! $ERR ]]
}

# Touched in this order, each page is a mapping of its own on the host, which allows 65,530.
memory_is_scattered() {
	ends_with 0 softib-lab run --guests 1 --memory 512 --time-limit 100 -- python3 -c 'import mmap
pages = range(70000, 0, -1)
memory = mmap.mmap(-1, 70001 << 12, flags=mmap.MAP_PRIVATE)
for page in pages: memory[page << 12] = page % 251
assert all(memory[page << 12] == page % 251 for page in pages)'
}

times_out() {
	ends_with 124 "${RUN[@]}" --guests 1 --time-limit 1 -- sleep 1000
	expect_text "$ERR" '^softib-lab: timed out: .* 1 s$'
	expect_nothing_left
}

crash_ends_the_run() {
	ends_with 125 "${RUN[@]}" --logs logs -- ssh b 'echo "<0>Oops: made up by a test" >/dev/kmsg; sleep 1000'
	expect_text "$ERR" 'the kernel of guest b reported: Oops: made up'
	grep -q 'made up' "$PROJECT/logs/b.log"
}

lost_guest_ends_the_run() {
	rm -f "$PROJECT/ready"
	ends_with 125 bash -c '"$@" & until [[ -e ready ]]; do sleep 0.1; done
		kill -KILL "$(</tmp/softib-lab.*/b.pid)"; wait $!' - "${RUN[@]}" -- sh -c ': >ready; sleep 1000'
	expect_text "$ERR" '^guest b crashed'
}

# signal_ends_guests SIGNAL
signal_ends_guests() {
	local status=0

	rm -f "$PROJECT/ready"
	env --default-signal "$CONTAINER" "${RUN[@]}" -- sh -c ': >ready; sleep 1000' &
	wait_until 60 test -e "$PROJECT/ready"
	[[ $(processes) == *vmlinux* ]]
	kill "-$1" $!
	wait $! || status=$?
	expect_number "the status" "$status" -eq $((128 + $(kill -l "$1")))
	expect_nothing_left
}

# As a CI runner may, when it cancels a job.
state_is_removed() {
	rm -f "$PROJECT/ready"
	"$CONTAINER" "${RUN[@]}" -- sh -c ': >ready; sleep 1000' &
	wait_until 60 test -e "$PROJECT/ready"
	rm -r "$SCRATCH"/tmp/*
	kill $!
	expect_nothing_left
}

reader_goes_away() {
	ends_with 141 bash -o pipefail -c '"$@" | head -n 1' - "${RUN[@]}" --guests 1 -- yes
	expect_nothing_left
}

shell_has_a_terminal() {
	ends_with 3 env SHELL=/bin/sh script -qec 'softib-lab shell --guests 1 --memory 256' /dev/null \
		<<<'tty >made; exit 3'
	[[ $(<"$PROJECT/made") == /dev/pts/* ]]
}

# refuses PATTERN ARGUMENT...
refuses() {
	ends_with 125 softib-lab "${@:2}"
	expect_text "$ERR" "$1"
	[[ ! $OUT ]]
}

bad_options() {
	refuses '^Usage' start
	refuses 'needs a command' run
	refuses 'follows --' run true
	refuses 'takes no command' shell -- true
	refuses "unknown option '--fast'" run --fast -- true
	refuses 'from 1 to 16' run --guests 17 -- true
	refuses 'in MiB' run --memory 2 -- true
	refuses 'positive whole number' run --time-limit 1m -- true
	refuses 'NAME=VALUE' run --env 'A B' -- true
	refuses 'cannot be /,' run --share / -- true
	refuses 'file that can be read' run --topology missing -- true
	refuses 'needs --topology' run --nodes all -- true
	refuses 'not the root of a system' run --root . -- true
	refuses 'names of Debian packages' run --packages 'a;b' -- true
	refuses 'not both' run --root / --packages fio -- true
	refuses 'SOFTIB_CACHE' run --packages fio -- true
	refuses '/dev/shm has room for 64 MiB.*Lower --memory' run --memory 9999999 -- true
	ends_with 0 softib-lab --help
	expect_text "$OUT" '^--topology FILE'
	expect_nothing_left
}

# A pingpong's server needs no word that it is ready: its client tries again.
other_root() {
	prepare_image
	MOUNTS="mkdir /image; mount --bind '$IMAGE' /image" ends_with 0 "${RUN[@]}" --root /image -- sh -ec '
		test ! -e /usr/sbin/ip
		softib hca show
		ssh b ibv_rc_pingpong -e -n 10 -c >/dev/null &
		until ibv_rc_pingpong -e -n 10 -c b; do kill -0 $!; done'
	expect_text "$OUT" '^ib0: guid' '^10 iters'
}

names_what_is_missing() {
	prepare_image
	cp -r "$IMAGE" "$PROJECT/bare"
	chmod -R a+rX "$PROJECT/bare"
	rm "$PROJECT"/bare/usr/lib/x86_64-linux-gnu/libibverbs.so*
	MOUNTS='mount --bind /dev/null /usr/sbin/opensm' ends_with 125 "${RUN[@]}" --guests 1 --root bare -- true
	expect_text "$ERR" 'opensm is missing.*apt install opensm' 'libibverbs is missing.*apt install libibverbs1'
}

# Saved as on Windows, with a description that a shell would act on.
guests_take_a_topology() {
	printf '%s\r\n' 'Switch 8 "top"' '[1] "left"[8]' '[2] "right"[8]' 'Switch 8 "left"' '[1] "one"[1]' \
		'[2] "two"[1]' 'Switch 8 "right"' '[1] "three"[2](0x77) # 12xHDR' '[2] "four"[1]' 'Hca 1 "one"' \
		'Hca 1 "two"' 'caguid=0x33' 'Hca 2 "three" # "it'\''s $(false) "x""' 'Hca 1 "four"' >"$PROJECT/my tree"
	ends_with 0 "${RUN[@]}" --guests 3 --topology 'my tree' -- sh -ec 'ibnetdiscover
		for guest in a b c; do ssh $guest ls /sys/class/infiniband; done | xargs
		ssh c rping -s -C 3 -V >/dev/null &
		until rping -c -a c-ib -C 3 -V; do kill -0 $!; done'
	expect_text "$OUT" '^one two three$' '^Ca.*"four"' \
		'^\[1\].*"H-0+33"\[2\]\(77\).*"it'\''s \$\(false\) "x"" lid [0-9]+ 12xHDR'
}

bad_topology() {
	printf '%s\n' 'Switch 8 "top"' '[1] "one"[1]' 'Hca 1 "one"' >"$PROJECT/small"
	refuses 'has 1 HCAs, too few for 2 guests' run --memory 256 --topology small -- true
	echo '[1] "absent"[1]' >>"$PROJECT/small"
	refuses 'small: line 4' run --memory 256 --guests 1 --topology small -- true
}

# A user without a name, a /tmp that is noexec, and no seccomp filters.
falls_back() {
	cp "${0%/*}/deny.py" "$PROJECT"
	USER_ID=54321 MOUNTS='mount -o remount,bind,noexec /tmp' \
		ends_with 0 ./deny.py seccomp,personality "${RUN[@]}" --guests 1 -- sh -c 'nproc; ibstat -l'
	[[ $(xargs <<<"$OUT") == "1 ib0 ib1" && ! $ERR ]] || fail "$OUT $ERR"
}

names_what_is_forbidden() {
	cp "${0%/*}/deny.py" "$PROJECT"
	ends_with 125 ./deny.py seccomp,ptrace "${RUN[@]}" -- true
	expect_text "$ERR" 'forbids both seccomp filters and ptrace'
	MOUNTS='for path in /tmp /var/tmp /home/*; do mount -o remount,bind,noexec "$path"; done' \
		ends_with 125 "${RUN[@]}" -- true
	expect_text "$ERR" '/tmp is mounted noexec.*set TMPDIR'
	expect_nothing_left
}

packages_are_cached() {
	local command=(env SOFTIB_CACHE=cache "${RUN[@]}" --packages 'hello,ed' -- sh -ec 'hello; ed -V; ibstat -l')

	prepare_host fakechroot fakeroot mmdebstrap
	# The container has this machine's view of the archive.
	cp -rL /etc/apt /etc/hosts /etc/resolv.conf "$SCRATCH"
	mkdir "$SCRATCH/lists"
	find /var/lib/apt/lists -maxdepth 1 -name '*_*' -exec cp -t "$SCRATCH/lists" {} +
	export MOUNTS='for name in apt hosts resolv.conf; do mount --bind "$0/$name" "/etc/$name"; done
		mount --bind "$0/lists" /var/lib/apt/lists'
	RUN_SECONDS=500 ends_with 0 "${command[@]}"
	expect_text "$OUT" 'Hello, world' '^GNU ed' '^ib0$'
	ends_with 0 "${command[@]}"
	[[ ! $ERR ]] || fail "$ERR"
}

begin_script
check "streams and status are the command's, though it leaves servers running" streams_and_status
check "three guests have the variables and the directory, and the host's root stays as it is" \
	variables_and_directory
check "a program has more scattered pages than the host has mappings" memory_is_scattered
check "a time-out has its own status and message" times_out
check "an oops ends the run at once" crash_ends_the_run
check "so does a guest that the host kills" lost_guest_ends_the_run
for signal in INT KILL $(! is_long || echo HUP TERM); do
	check "SIG$signal ends the guests, and leaves nothing" signal_ends_guests "$signal"
done
check "so does a reader that goes away" reader_goes_away
check "so does a signal after the lab's files are gone" state_is_removed
check "shell has a terminal" shell_has_a_terminal
check "bad options are refused with their cause" bad_options
check "--root takes a bare image" other_root
check "a missing opensm and libibverbs are named, with their packages" names_what_is_missing
check "guests are the first HCAs of a topology" guests_take_a_topology
check "a topology that is too small or wrong is refused" bad_topology
check "a narrow sandbox gets ptrace, and memory elsewhere" falls_back
check "a sandbox that is too narrow is named" names_what_is_forbidden
! is_long || check "--packages builds a root without privilege, once" packages_are_cached
end_script
