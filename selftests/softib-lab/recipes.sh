#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the recipes of Documentation/guide/lab.md on a host that has only their packages.
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

RUN_SECONDS=500

# Stands before the real command, and notes what guest a's port has carried when a recipe's command ends.
write_meter() {
	mkdir "$PROJECT/bin"
	cat >"$PROJECT/bin/softib-lab" <<-'EOF'
		#!/bin/bash
		while [[ $1 != -- ]]; do options+=("$1") && shift; done
		exec /opt/bin/softib-lab "${options[@]}" -- \
			sh -c '"$@" && cat /sys/class/infiniband/ib0/ports/1/counters/port_*_data >words' - "${@:2}"
	EOF
	chmod a+rx "$PROJECT/bin" "$PROJECT/bin/softib-lab"
}

# follows HEADING LEAST_BYTES PATTERN...: a program that fell back on TCP would leave the port too idle.
follows() {
	local commands

	commands=$(recipe "$1" | grep -v '^sudo apt install')
	rm -f "$PROJECT/words"
	# shellcheck disable=SC2016 # for the container's shell
	ends_with 0 bash -ec 'PATH=$PWD/bin:$PATH;'"$commands"
	expect_text "$OUT" "${@:3}"
	expect_number "what the port carried" $((4 * ($(paste -sd + "$PROJECT/words")))) -ge "$2"
}

follows_on_own_host() {
	prepare_host "$(recipe_packages "$1")"
	follows "$@"
}

# A subshell, so that a failed expectation ends only this attempt.
follows_perftest() (
	follows perftest $((65536 * 5000)) '^ 65536 +5000 +[0-9.]+ +[1-9][0-9.]*'
)

write_cluster() {
	local i

	echo 'Switch 8 "top"'
	for i in 0 1 2 3; do
		echo "[$((i + 1))] \"ib$i\"[1]"
	done
	for i in 0 1 2 3; do
		echo "Hca 1 \"ib$i\" # \"gpu$i mlx5_0\""
	done
}

begin_script
write_meter
write_cluster >"$PROJECT/cluster.topo"
cp "$CHECKOUT"/userspace/examples/lab/* "$PROJECT"
cp "$CHECKOUT/selftests/mpi/main.cpp" "$PROJECT/job.cpp"
MPI_RESULTS=("^4 ranks on 4 hosts" "^"{point-to-point,all-reduce,all-to-all,"put and get",atomics}": right")
check "rping -V" follows rping 50000 '^ping data: rdma-ping-9:'
check "ib_write_bw prints figures" retry_perftest "$WORK"/{out,err} follows_perftest
check "a pytest suite with pyverbs" follows "pytest and pyverbs" 65536 ' 4 passed'
check "an MPICH job on four guests" follows MPICH 1000000 "${MPI_RESULTS[@]}"
check "an MPICH job on four nodes of a topology" follows "A cluster's nodes" 1000000 "${MPI_RESULTS[@]}"
if is_long; then
	check "an Open MPI job on four guests" follows_on_own_host "Open MPI" 1000000 "${MPI_RESULTS[@]}"
	check "libfabric" follows_on_own_host libfabric 655360 '^64k +10 +=10 '
	check "fio" follows_on_own_host fio $((64 << 20)) 'WRITE: .*io=64.0MiB'
	check "QEMU migrates a machine" follows_on_own_host QEMU 100000 'Migration status: completed'
	check "Ceph stores an object and returns it" follows_on_own_host Ceph $((4 << 20)) '^the object came back whole'
fi
end_script
