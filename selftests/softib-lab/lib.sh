# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Runs softib-lab in the script `container`.
set -uo pipefail

# shellcheck source-path=SCRIPTDIR
{
	source "${BASH_SOURCE[0]%/*}/hosts.sh"
	source "$CHECKOUT/selftests/kselftest/lib/ktap.sh"
}

CONTAINER=$CHECKOUT/selftests/softib-lab/container
export SCRATCH=$BUILD/softib-lab-scratch
PROJECT=$SCRATCH/project

# ends_with STATUS COMMAND...: keeps its standard output in OUT, and its standard error in ERR.
ends_with() {
	local status=0

	timeout -k 10 "${RUN_SECONDS:-120}" "$CONTAINER" "${@:2}" >"$WORK/out" 2>"$WORK/err" || status=$?
	OUT=$(<"$WORK/out")
	ERR=$(<"$WORK/err")
	((status == $1)) || fail "$OUT"$'\n'"$ERR"$'\n'"the status is $status, not $1"
}

begin_script() {
	trap 'rm -rf "$WORK" "$SCRATCH"' EXIT
	rm -rf "$SCRATCH"
	install -d -m 1777 "$SCRATCH/tmp" "$PROJECT"
	echo "KTAP version 1"
	prepare_usual_host
}
