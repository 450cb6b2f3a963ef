#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `make deb`: lintian's verdict, installing, a boot under systemd, and purging.
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

lintian_is_clean() {
	natively "$CHECKOUT" lintian --allow-root --fail-on error,warning "$BUILD"/deb/*.changes
}

packages_install() {
	# shellcheck disable=SC2119 # the plain boot
	boot
	guest '! modprobe softib'
	install_with_built_module "$SHARED"
	expect_text "$(guest 'dkms status')" '^softib/.*: installed'
}

configure() {
	configure_veth_pair
	guest 'cat >/etc/softib.conf' <<-EOF
		softib switch add sw0 netdev left description 'from the file'
		rdma link add ib0 type softib netdev left
		rdma link add ib1 type softib netdev right
		rdma link add roce0 type softib_roce netdev right
	EOF
}

devices_return() {
	guest 'systemctl is-active softib' || guest 'journalctl -u softib; false'
	expect_text "$(guest 'softib switch show; ibv_devices')" '^sw0: .*from the file' roce0
	main_job_runs ib0 ib1
	guest 'test -e /dev/infiniband/umad0'
}

restart_follows_an_edit() {
	guest 'sed -i s/ib1/ib2/ /etc/softib.conf; systemctl restart softib'
	expect_text "$(guest 'echo /sys/class/infiniband/*')" '^[a-z/]*/ib0 [a-z/]*/ib2 [a-z/]*/roce0$'
	guest 'echo "softib cable add ib0 to nothing" >>/etc/softib.conf; ! systemctl restart softib'
	expect_text "$(guest 'journalctl --sync; journalctl -u softib')" '/etc/softib.conf: line 5: no earlier line'
	[[ ! $(guest 'ls /sys/class/infiniband; softib switch show') ]]
	guest 'sed -i 5d /etc/softib.conf; systemctl restart softib'
}

packages_are_purged() {
	guest "dpkg --purge ${PACKAGES[*]}"
	[[ ! $(guest 'ls /sys/class/infiniband') ]]
	guest 'rmmod softib; rm /etc/{,dkms/}softib.conf /etc/systemd/network/pair.*'
	guest 'systemctl disable systemd-networkd systemd-network-generator'
	# What was installed before the reboot is in the layer, and not among what this boot wrote.
	# shellcheck disable=SC2016 # for the guest's shell
	expect_none_new "$(cd "$WORK/disk" && find . -printf '%y %P\n' |
		guest 'while read -r type path; do
			if [[ -e /$path || -L /$path ]]; then echo "$type $path"; fi
		done')"
	no_file_is_left
}

begin_script
prepare "make deb builds the packages" build_packages "$CHECKOUT" "$SHARED"
check "lintian has no error or warning" lintian_is_clean
prepare "DKMS builds the module from its package" build_dkms_module "$SHARED"
prepare "the packages install in a fresh guest" packages_install
check "the module, provider, tool, header, manuals and completion work" installation_works
prepare "/etc/softib.conf is written" configure
prepare "the guest boots again, under systemd" reboot_into_systemd
check "its switch and devices are back" devices_return
check "a restart follows an edit, and a bad file leaves nothing" restart_follows_an_edit
check "purging leaves no file" packages_are_purged
check "the kernel reported no fault" lab check
end_script
