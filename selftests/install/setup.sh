#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ci/setup-softib and the steps of action.yml, in fresh native guests that load the module.
# shellcheck disable=SC2016,SC2317 # the guest's shell expands; check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/setup-lib.sh"

SETUP=(./setup-softib --url file:///srv/softib --prefix /usr/local --cache "$SHARED/builds")

boot_fresh_guest() {
	power_off
	boot_native --share "$JOB_CACHE"
	guest 'git clone -q softib.bundle /srv/softib; ! modprobe softib'
}

# set_up [ARGUMENT...]: as root, as in GitLab.
set_up() {
	guest "$(quoted "${WITH_CCACHE[@]}" "${SETUP[@]}" "$@")"
}

bad_input_is_refused() {
	expect_refusal 'must be auto, module or lab' set_up --mode kernel
	expect_refusal "unknown option '--fast'" set_up --fast
	expect_refusal 'follow --' set_up hcas 3
	expect_refusal "could not fetch 'missing'" set_up --ref missing
	expect_refusal 'give --url' guest ./setup-softib
	expect_refusal 'give a --prefix' set_up --prefix /proc/none
}

# refused_because PATTERN SCRIPT [PREFIX]: SCRIPT changes the mounts that the set-up sees.
refused_because() {
	expect_refusal "no module can be loaded: $1" guest "unshare --mount sh -ec '$2
		${3:-} /srv/softib/ci/setup-softib --mode module --prefix /tmp/\$\$ --cache /tmp/none'"
}

obstacles_are_named() {
	refused_because 'this user is not root' : 'setpriv --reuid 65534'
	refused_because 'root lacks CAP_SYS_MODULE' : 'setpriv --bounding-set -sys_module'
	refused_because '.*modules disabled' 'echo 1 >/tmp/one; mount --bind /tmp/one /proc/sys/kernel/modules_disabled'
	refused_because '.*Secure Boot' 'mount -t tmpfs none /sys/kernel; mkdir /sys/kernel/security
		echo "none [integrity] confidentiality" >/sys/kernel/security/lockdown'
	refused_because '/lib/modules/.* is missing' 'mount -t tmpfs none /lib/modules'
	refused_because 'the RDMA core' 'mount -t tmpfs none /lib/modules/*/kernel/drivers/infiniband'
	refused_because 'there are no headers' 'mount -t tmpfs none /lib/modules/*/build'
	refused_because 'the module does not build' 'mount -t tmpfs none /lib/modules/*/build/include/rdma'
	guest '[[ ! -e /sys/module/softib && ! -e /usr/local/bin/softib ]]'
}

first_run_builds() {
	set_up --ref "$(git -C "$CHECKOUT" bundle list-heads "$SHARED/softib.bundle" | cut -d ' ' -f 1)" >"$WORK/first"
	expect_outputs "$(<"$WORK/first")" module 2 true
}

example_runs() {
	expect_text "$(guest "$(example_command)")" '^ping data: rdma-ping-9:'
}

second_run_is_the_same() {
	set_up | diff <(sed s/built=true/built=false/ "$WORK/first") -
}

other_build_is_kept() {
	guest 'echo >>/srv/softib/Kbuild'
	refused_because 'another build of softib is loaded' :
	guest 'git -C /srv/softib checkout -q Kbuild'
}

damaged_cache_is_rebuilt() {
	guest 'softib down; rmmod softib'
	truncate -s -1000 "$SHARED"/builds/*
	set_up >"$WORK/out" 2>"$WORK/err" || fail "$(<"$WORK/err")"
	expect_text "$(<"$WORK/err")" 'is damaged'
	diff "$WORK/first" "$WORK/out"
	gzip -t "$SHARED"/builds/*
}

# The worker, which starts each step of a job, has a name by which the script finds it.
write_job() {
	need_packages yq
	mkdir "$SHARED/job"
	yq -r '.runs.steps[] | select(.id == "keys").run' "$CHECKOUT/action.yml" >"$SHARED/job/keys"
	yq -r '.runs.steps[] | select(.id == "setup").run' "$CHECKOUT/action.yml" >"$SHARED/job/setup"
	yq -r '.jobs[].steps[-1].run' "$CHECKOUT/ci/examples/github.yml" >"$SHARED/job/test"
	printf '%s\n' 'Switch 8 "sw"' '[1] "x"[1]' '[2] "y"[1]' '[3] "z"[1]' 'Hca 1 "'{x,y,z}'"' \
		>"$SHARED/job/a \$(b) *.topo"
	cat >"$SHARED/job/worker" <<-'EOF'
		echo -n Runner.Worker >/proc/$$/comm
		export GITHUB_ACTION_PATH=/srv/softib GITHUB_PATH=$PWD/path RUNNER_TEMP=$PWD/temp
		GITHUB_OUTPUT=keys.out bash -eo pipefail keys
		GITHUB_OUTPUT=setup.out MODE=auto DEBIAN_MIRROR= UP_ARGUMENTS='topology "a $(b) *.topo"' bash -eo pipefail setup
		bash -c 'ulimit -l' >limit
		PATH=$(<path):$PATH bash -e test
	EOF
}

# Files on the host have lost their owners and their setuid bits.
action_runs_from_the_cache() {
	write_job
	boot_fresh_guest
	guest 'rm /usr/bin/{cmake,*-linux-gnu-{gcc,g++,as,ld}*}
		useradd -m runner; echo "runner ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers
		chown -R 0:0 /usr/bin/sudo /usr/libexec/sudo /etc/sudo*; chmod 4755 /usr/bin/sudo
		mkdir -p ~runner/{.cache,temp}; cp -r builds ~runner/.cache/softib-action; cp job/* ~runner
		chown -R runner ~runner'
	guest 'cd ~runner; ulimit -l 8192
		setpriv --reuid runner --regid runner --clear-groups --reset-env bash -e worker' >"$WORK/out"
	expect_text "$(<"$WORK/out")" '^ping data: rdma-ping-9:'
	expect_outputs "$(guest 'cat ~runner/setup.out')" module 3 false
	expect_text "$(guest 'cat ~runner/limit')" '^unlimited$'
	ls "$SHARED/builds/$(guest 'sed -n s/^key=//p ~runner/keys.out')-module.tar.gz"
}

begin_script
prepare "the source is in a repository" offer_source
prepare "a fresh guest boots" boot_fresh_guest
check "bad input is refused" bad_input_is_refused
check "each reason why no module can be loaded is named" obstacles_are_named
prepare "given a git URL, the script builds, installs and brings up a fabric" first_run_builds
check "the example's rping -V passes" example_runs
check "a second run builds nothing, and gives the same fabric" second_run_is_the_same
check "a loaded module of another build is left alone" other_build_is_kept
check "a damaged cache is rebuilt" damaged_cache_is_rebuilt
check "the kernel reported no fault" lab check
check "in a fresh guest without a compiler, the action's steps use the cache and lift the limit" \
	action_runs_from_the_cache
check "that kernel reported no fault" lab check
end_script
