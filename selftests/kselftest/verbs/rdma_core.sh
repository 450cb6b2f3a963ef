#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdma-core's own tests, without those for particular cards, under opensm and with IPoIB up.
# Suites: native arm64 i386 rt
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source=/dev/null # following it takes shellcheck 0.9 minutes; it is checked by itself
{
	source "$(dirname "$0")/../lib/ipoib.sh"
	source "$(dirname "$0")/../lib/roce.sh"
}

INSTALLED=/usr/share/doc/rdma-core/tests
LINKED=$WORK.tests

# Each family of tests, in under a minute of emulation.
USUAL_TESTS=(
	test_{addr,cq,cq_events,device,fork,parent_domain,pd,qp,shared_pd,tag_matching}
	test_cqex.{CQEXAPITest,CqExTestCase.test_ud_traffic_cq_ex}
	test_mr.{DeviceMemoryAPITest,DeviceMemoryTest,MRTest,MWTest}
	test_odp.OdpTestCase.test_odp_{rc_rdma_read,implicit_sync_prefetch_rc_traffic,ud_traffic}
	test_qpex.QpExTestCase.test_qp_ex_{rc_atomic_write,rc_bind_mw,rc_rdma_read,ud_send_imm,xrc_send}
	test_qpex.QpExTestCase.test_{full_rq,post_{send,receive}_qp_state}_bad_flow
	test_rdmacm.CMTestCase.test_rdmacm_{sync,async_udp,async_ex_multicast}_traffic
	test_relaxed_ordering.RoTestCase.test_ro_rc_traffic
)

# A newer suite takes its IP address from the netdev that `rdma link` names. Here that is the
# carrier, whose addresses are not InfiniBand's. Told of none, the suite finds IPoIB's in sysfs.
hide_carrier() {
	on_shell a "mkdir -p $LINKED/bin
		echo '#!/bin/sh' >$LINKED/bin/rdma
		echo \"\$(command -v rdma)\" '\"\$@\" | sed s/netdev/carrier/g' >>$LINKED/bin/rdma
		chmod +x $LINKED/bin/rdma"
}

# The suite loads every file beside it, so it runs from a directory of links.
set_up_suite() {
	hide_carrier
	on_shell a "mkdir -p $LINKED/tests
		cd $LINKED/tests
		ln -s $INSTALLED/* .
		rm -f test_mlx5* test_efa* test_cuda*"
	[[ $WORD_BITS == 64 ]] || on a rm "$LINKED/tests/test_atomic.py"
	[[ ! $HUGE_PAGES ]] || on a sysctl -q vm.nr_hugepages=$((HUGE_PAGES + 8))
}

clean_up_suite() {
	kill_jobs opensm
	on a rm -rf "$LINKED"
	[[ ! $HUGE_PAGES ]] || on a sysctl -q vm.nr_hugepages="$HUGE_PAGES"
	clean_up_ipoib
} >/dev/null 2>&1

# Turns unittest's verbose output into KTAP. A test's verdict ends its last line.
report_unittest() {
	log_of suite | awk '
		BEGIN { print "  KTAP version 1" }
		/^test_[a-z0-9_]+ \(tests\./ { name = substr($2, 8, length($2) - 8) }
		name && match($0, /(^|\.\.\. )(ok|FAIL|ERROR|skipped .*)$/) {
			verdict = substr($0, RSTART)
			sub(/^\.\.\. /, "", verdict)
			print (verdict ~ /^[A-Z]/ ? "  not ok" : "  ok"), ++count, name \
				(sub(/^skipped/, "", verdict) ? " # SKIP" verdict : "")
			name = ""
		}
		END { print "  1.." count + 0 }
	' >"$WORK/subtests"
}

passed_tests() {
	awk '$1 == "ok" && !/# SKIP/ { print $3 }' "$WORK/subtests" | sort
}

# attempt_suite LEAST_PASSED [TEST...]: tests may fail, but the suite must give a verdict on each.
attempt_suite() {
	local passed

	start suite a env PATH="$LINKED/bin:$(on a printenv PATH)" \
		python3 "$LINKED/tests/run_tests.py" --dev siba -v --buffer "${@:2}"
	wait_until "$((3 * RUN_SECONDS))" has_ended suite || true
	report_unittest
	passed=$(passed_tests | wc -l)
	note "$passed passed, $(grep -c '# SKIP' "$WORK/subtests" || true) skipped"
	expect_text "$(log_of suite)" "^Ran $(grep -cE '^  (not )?ok' "$WORK/subtests" || true) tests"
	((passed >= $1)) || fail "$(log_of suite)"$'\n'"$passed tests passed, of at least $1 expected"
}

# run_suite LEAST_PASSED [TEST...]: no test may fail.
run_suite() {
	attempt_suite "$@"
	await_end suite 0 1
}

# rxe must pass its usual share too, or there would be nothing to compare with.
roce_matches_rxe() {
	in_lab || skip "needs the lab's eth0"
	kill_jobs
	on_shell a "rdma link del siba; modprobe rdma_rxe"
	add_roce a rxe
	note "rxe, and then softib:"
	attempt_suite 80
	passed_tests >"$WORK/rxe.passed"
	on_shell a "rdma link del siba; rmmod rdma_rxe"
	add_roce a
	run_suite 80
	passed_tests | comm -13 - "$WORK/rxe.passed" >"$WORK/only-rxe"
	! grep . "$WORK/only-rxe" || fail "only rxe passed those"
}

on a test -e "$INSTALLED/run_tests.py" || skip_script "needs rdma-core's tests: install python3-pyverbs"
begin_ipoib_script_anywhere
HUGE_PAGES=$(on a sysctl -n vm.nr_hugepages 2>/dev/null)
WORD_BITS=$(on a getconf LONG_BIT)
trap clean_up_suite EXIT
prepare "IPoIB comes up" bring_up_ipoib
prepare "the suite is set up" set_up_suite
if [[ $WORD_BITS == 64 ]]; then
	USUAL_TESTS+=(test_atomic)
else
	check "the tests of atomics" skip "pyverbs passes their operands as a long, which has $WORD_BITS bits"
fi
if is_long; then
	check "the whole suite" run_suite $((WORD_BITS == 64 ? 145 : 135))
	check "the whole suite on RoCE, and all that rxe passes" roce_matches_rxe
else
	# One of them needs huge pages.
	check "tests of each family" run_suite $((${#HUGE_PAGES} ? 90 : 89)) "${USUAL_TESTS[@]}"
fi
end_script
