#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The packages in a fresh native guest, where DKMS compiles the module.
# shellcheck disable=SC2016,SC2317 # the guest's shell expands; check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

packages_install() {
	# shellcheck disable=SC2119 # the plain boot
	boot_native
	guest '! modprobe softib'
	guest 'dpkg -i ./*.deb' || guest 'tail -n 40 /var/lib/dkms/softib/*/build/make.log; false'
	expect_text "$(guest 'dkms status')" '^softib/.*-native, .*: installed'
	expect_text "$(guest 'cat /var/lib/dkms/softib/*/"$(uname -r)"/*/log/make.log')" 'CC \[M\] .*softib/main.o'
	expect_text "$(guest 'modinfo -n softib')" '/updates/dkms/softib.ko'
}

packages_are_purged() {
	guest "softib down; dpkg --purge ${PACKAGES[*]}"
	[[ ! $(guest 'dkms status; find /usr/lib/modules /usr/src /var/lib/dkms -name "*softib*"') ]]
}

begin_script
prepare "make deb builds the packages" build_packages "$CHECKOUT" "$SHARED"
prepare "they install in a fresh guest, and DKMS compiles the module there" packages_install
check "the module, provider, tool, header, manuals and completion work" installation_works
check "rping works after softib up" rping_runs
check "purging removes what DKMS built" packages_are_purged
check "the kernel reported no fault" lab check
end_script
