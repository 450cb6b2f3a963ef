#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checked traffic in shards on two CPUs, between two HCAs on lo: shared CQs and SRQs, windows,
# deregistration and the destruction of QPs.
# Suites: native-veth native-debug-smp kcsan arm64 rt
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/fabric.sh"

add_hcas() {
	rdma link add siba type softib netdev lo
	rdma link add sibb type softib netdev lo
	await_active siba sibb
}

# Each side is a process, since the threads of one process take turns in a native guest.
# shard_tests_pass DEVICE DEVICE OPTION...
shard_tests_pass() {
	start responder a softib-verbs --device "$2" --listen 127.0.0.1 --gtest_filter='Shards.*' "${@:3}"
	start requester a softib-verbs --device "$1" --connect 127.0.0.1 --gtest_filter='Shards.*' "${@:3}"
	expect_gtest_success requester
	expect_gtest_success responder
}

# Each query is a control operation or a MAD, and so recalls the connections.
while_queried() {
	trap kill_jobs EXIT
	start queries a sh -c 'while softib qp show && perfquery -C siba; do sleep 0.01; done >/dev/null'
	"$@"
	is_running queries || fail "$(log_of queries)"
}

begin_fabric_script
prepare "two HCAs come up" add_hcas
check "between two HCAs" shard_tests_pass siba sibb
check "within one HCA, while it is queried" while_queried shard_tests_pass siba siba --extended
end_script
