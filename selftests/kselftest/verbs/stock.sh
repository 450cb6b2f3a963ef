#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short run for Debian's own kernels: ib_write_bw under opensm, some verbs, and what a native
# guest lacks, which is the kernel's CRC driver, huge pages, and threads that run at once.
# Suites: 6.1 6.12 veth arm64 arm64-64k arm64-x86 i386 rt cloud
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
source "$(dirname "$0")/../lib/verbs.sh"

SOME+=(Regions.MayLieInHugePages)

crcs_agree() {
	if ! on a grep -qw pclmulqdq /proc/cpuinfo || on b grep -qw pclmulqdq /proc/cpuinfo; then
		skip "needs a lab with mixed CPUs"
	fi
	run_verbs Rc.SizesAroundEachPathMtu
	expect_number drop_icrc "$(counter_sum drop_icrc)" -eq 0
}

begin_verbs_script
prepare "the pair comes up" bring_up_pair
check "some verbs across the cable" run_some_verbs
if in_lab && [[ $(on a uname -m) == x86_64 ]]; then
	check "the ICRCs of CPUs with and without carry-less multiply agree" crcs_agree
fi
check "opensm takes over" start_opensm
check "ib_write_bw" run_perftest 65536 ib_write_bw
end_script
