#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short run for Debian's own kernels: ib_write_bw under opensm, some verbs, and what a native
# guest lacks, which is the kernel's CRC driver, huge pages, and threads that run at once.
# Suites: 6.1 6.12 veth
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/verbs.sh"

SOME+=(Regions.MayLieInHugePages)

# /proc/crypto counts one reference of its own.
crc_users() {
	on "$1" cat /proc/crypto | awk '/^driver/ { driver = $3 } /^refcnt/ && driver == "crc32-pclmul" { users = $3 - 1 }
		END { print users + 0 }'
}

crcs_agree() {
	if ! on a grep -qw pclmulqdq /proc/cpuinfo || on b grep -qw pclmulqdq /proc/cpuinfo; then
		skip "needs a lab with mixed CPUs"
	fi
	# Later kernels have no such driver: their crc32_le() multiplies by itself.
	if on a modinfo crc32-pclmul >/dev/null 2>&1; then
		expect_number "users of carry-less multiply on side a" "$(crc_users a)" -eq 1
		expect_number "users of carry-less multiply on side b" "$(crc_users b)" -eq 0
	fi
	run_verbs Rc.SizesAroundEachPathMtu
	expect_number drop_icrc "$(counter_sum drop_icrc)" -eq 0
}

begin_verbs_script
prepare "the pair comes up" bring_up_pair
check "some verbs across the cable" run_some_verbs
if in_lab; then
	check "the ICRCs of CPUs with and without carry-less multiply agree" crcs_agree
	check "opensm takes over" start_opensm
	check "ib_write_bw" run_perftest 65536 ib_write_bw
fi
end_script
