#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The packages of the released version, with devices in use, are upgraded to those of this tree.
# shellcheck disable=SC2016,SC2317 # the guest's shell expands; check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

# The commit of version 0.1.0.
RELEASED=10f80d4
OLD=$SHARED/old
NEW=$SHARED/new

released_packages_are_built() {
	need_packages git
	mkdir "$WORK/released"
	git -C "$CHECKOUT" archive "$RELEASED" | tar -x -C "$WORK/released"
	build_packages "$WORK/released" "$OLD"
	build_dkms_module "$OLD"
}

packages_are_built() {
	build_packages "$CHECKOUT" "$NEW"
	build_dkms_module "$NEW"
	dpkg --compare-versions "$(version_in "$NEW")" gt "$(version_in "$OLD")"
}

version_in() {
	dpkg-deb --field "$1"/softib-dkms_*.deb Version
}

released_version_runs() {
	boot --init systemd
	install_with_built_module "$OLD"
	configure_veth_pair
	guest 'cat >/etc/rack.topo' <<-EOF
		Switch 8 "rack1"
		[1] "alpha"[1]
		[2] "beta"[1]      # 4xHDR

		caguid=0x0002c90300a1b2c0
		Hca 1 "alpha"
		Hca 2 "beta"
	EOF
	guest 'cat >/etc/softib.conf' <<-EOF
		softib switch add sw0 netdev left description 'from the file'
		rdma link add ib0 type softib netdev left
		rdma link add ib1 type softib netdev right
		rdma link add roce0 type softib_roce netdev right
		softib fabric up rack.topo
	EOF
	guest 'systemctl restart systemd-networkd; systemctl start softib' || guest 'journalctl -u softib; false'
	main_job_runs ib0 ib1
	list_devices >"$WORK/devices"
	expect_text "$(<"$WORK/devices")" '/ib0/' '/roce0/' ':0002:c903:00a1:b2c0$'
	guest 'sha256sum /etc/softib.conf /etc/rack.topo' >"$WORK/sums"
}

# Prints the name and the GUID of each device. A GUID that follows a veth's address differs in each boot.
list_devices() {
	guest 'grep . /sys/class/infiniband/*/node_guid' | sed -E '/\/(ib[01]|roce0)\//s/:.*//'
}

# A device that is made again gets a new index, and a QP that is made again a new number.
print_state() {
	guest 'rdma dev show; rdma link show; systemctl show -p InvocationID -p ActiveState softib
		rdma resource show qp | grep -o ".* lqpn [0-9]* .*type RC state RTS"'
}

# traffic_flows: the pingpong programs end at their first error.
traffic_flows() {
	guest 'counter=/sys/class/infiniband/ib0/ports/1/counters/port_rcv_packets
		pair=$(cat /run/pingpong)
		before=$(<$counter)
		kill -CONT $pair
		timeout 60 sh -c "until [ \$(cat $counter) -gt $((before + 1000)) ]; do sleep 0.2; done"
		for pid in $pair; do kill -STOP "$pid"; done'
}

# The programs are stopped while dpkg runs, to leave it the emulated CPUs.
connection_is_open() {
	guest 'pingpong="ibv_rc_pingpong --events --iters 2000000000"
		$pingpong -d ib0 &>/run/server.log &
		echo $! >/run/pingpong
		timeout 60 sh -c "until ss -Hltn sport = 18515 | grep -q .; do sleep 0.2; done"
		$pingpong -d ib1 127.0.0.1 &>/run/client.log &
		echo $! >>/run/pingpong'
	traffic_flows
	print_state >"$WORK/state"
}

devices_are_undisturbed() {
	print_state | diff "$WORK/state" -
	traffic_flows
	guest 'kill -KILL $(cat /run/pingpong)'
}

old_module_is_gone() {
	expect_text "$(guest 'dkms status | xargs')" "^softib/$(version_in "$NEW"), [^/]*: installed$"
	[[ ! $(guest "find /usr/src /var/lib/dkms -path '*softib[-/]$(version_in "$OLD")*'") ]]
	[[ $(guest 'find /usr/lib/modules -name "softib.ko*" | wc -l') == 1 ]]
}

# At shutdown, the new tool meets the old module.
service_stops() {
	guest 'systemctl stop softib; ! systemctl is-failed softib' || guest 'journalctl -u softib; false'
	[[ ! $(guest 'ls /sys/class/infiniband') ]]
}

devices_return() {
	guest 'systemctl is-active softib' || guest 'journalctl -u softib; false'
	guest 'sha256sum --check' <"$WORK/sums"
	list_devices | diff "$WORK/devices" -
	expect_text "$(guest 'softib switch show')" '^sw0: .*from the file' rack1
	main_job_runs ib0 ib1
}

# The kernel shows the note that holds the build ID of the module that is loaded.
new_module_is_loaded() {
	guest "objcopy -O binary -j .note.gnu.build-id $NEW/softib.ko /tmp/note
		cmp /tmp/note /sys/module/softib/notes/.note.gnu.build-id"
}

begin_script
git -C "$CHECKOUT" cat-file -e "$RELEASED" || skip_script "this checkout lacks the history back to $RELEASED"
prepare "the released version's packages are built" released_packages_are_built
prepare "this tree's packages are built, with a higher version" packages_are_built
prepare "the released version serves /etc/softib.conf and a topology file" released_version_runs
prepare "two programs hold a connection" connection_is_open
prepare "the packages are upgraded" install_with_built_module "$NEW"
check "the devices and the connection are undisturbed" devices_are_undisturbed
check "DKMS has only the new version" old_module_is_gone
check "the service stops" service_stops
prepare "the guest boots again" reboot_into_systemd
check "the devices are back" devices_return
check "the new module runs them" new_module_is_loaded
check "the kernel reported no fault" lab check
end_script
