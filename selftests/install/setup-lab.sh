#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ci/setup-softib as an unprivileged user in a container, where it falls back to softib-lab.
# shellcheck disable=SC2016,SC2317 # the job's shell expands; check calls the cases

# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/..
{
	source "${0%/*}/setup-lib.sh"
	source "$CHECKOUT/selftests/lab/lib/kernel.sh"
}

SETUP=(/tmp/setup-softib --url file:///tmp/softib --prefix /tmp/prefix --cache /tmp/builds)

# job SCRIPT
job() {
	HOST_ROOT=$ROOT SCRATCH=$SHARED SOFTIB_BUILD=$BUILD "$CHECKOUT/selftests/softib-lab/container" \
		"${WITH_CCACHE[@]}" SOFTIB_CACHE=/tmp/cache SOFTIB_LAB_OPTIONS='--memory 1024 --time-limit 600' \
		bash -ec "PATH+=:/tmp/prefix/bin; $1"
}

# set_up [ARGUMENT...]
set_up() {
	job "$(quoted "${SETUP[@]}" "$@")" >"$WORK/out" 2>"$WORK/err" || fail "$(<"$WORK/err")"
}

container_is_made() {
	offer_source
	install -d -m 1777 "$SHARED"/{tmp,project} "$BUILD/softib-lab"
	mv "$SHARED"/{setup-softib,softib.bundle} "$SHARED/tmp"
	job 'git clone -q /tmp/softib.bundle /tmp/softib; mkdir -p /tmp/cache/own-compiler'
}

# Like an Ubuntu image, this one has no Debian archive in apt's lists.
mirror_is_asked_for() {
	expect_refusal 'give --debian-mirror' set_up
}

# A long run has the script fetch and compile the kernel. Otherwise it finds the lab's in its cache.
first_run_builds() {
	if is_long; then
		set_up --debian-mirror "$(debian_mirror Debian)"
	else
		(prepare_kernel native && ln -s "$KERNEL_TREE" "$SHARED/tmp/cache/own-compiler")
		set_up
	fi
	expect_text "$(<"$WORK/err")" 'using softib-lab, because no module can be loaded: .'
	expect_outputs "$(<"$WORK/out")" lab 2 true
}

example_runs() {
	expect_text "$(job "$(example_command)")" '^ping data: rdma-ping-9:'
}

command_is_run_as_on_the_host() {
	local status=0

	job 'echo input | GIVEN="a '\''b" softib-run sh -c "cat >made; echo \"\$GIVEN \$0\"; exit 7" "c  d"' \
		>"$WORK/out" || status=$?
	[[ $status == 7 && $(<"$WORK/out") == "a 'b c  d" && $(<"$SHARED/project/made") == input ]]
}

# The guest has exactly the devices and addresses that the variables name.
second_run_uses_the_cache() {
	set_up -- hcas 3 roce
	expect_outputs "$(<"$WORK/out")" lab 3 false
	job 'softib-run sh -ec '\''
		[ "$SOFTIB_MODE $SOFTIB_DEVICES" = "lab $(ls /sys/class/infiniband | xargs)" ]
		for address in $SOFTIB_ADDRESSES; do ip address | grep "inet $address/"; done'\'
}

bad_arguments_leave_no_fabric() {
	expect_refusal 'softib: .*missing.topo' set_up -- topology missing.topo
	expect_refusal 'has not succeeded' job 'softib-run true'
}

installed_lab_is_used() {
	job "mv /tmp/prefix/lib/softib-run/lab /tmp/installed; rm -r /tmp/builds
		PATH+=:/tmp/installed/bin $(quoted "${SETUP[@]}")" >"$WORK/out"
	expect_outputs "$(<"$WORK/out")" lab 2 false
	example_runs
}

begin_script
prepare "a container has the source" container_is_made
check "where apt knows no Debian archive, the script asks for one" mirror_is_asked_for
prepare "it says why no module can be loaded, and builds softib-lab" first_run_builds
check "the example's rping -V passes" example_runs
check "a command keeps its words, variables, input, directory and status" command_is_run_as_on_the_host
check "a second run builds nothing, and follows the arguments of softib up" second_run_uses_the_cache
check "bad arguments fail the set-up, and then softib-run" bad_arguments_leave_no_fabric
check "a softib-lab that is installed is used" installed_lab_is_used
end_script
