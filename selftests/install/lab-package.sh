#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `make lab-deb`: lintian's verdict, and the package's own files on a host that has what it depends on.
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/../softib-lab/lib.sh"

DEBS=$BUILD/deb

lintian_is_clean() {
	need_packages lintian
	lintian --allow-root --fail-on error,warning "$DEBS"/softib-lab_*.deb
}

unpack() {
	make -C "$CHECKOUT" lab-deb
	dpkg -x "$DEBS"/softib-lab_*.deb "$WORK/package"
	rm -rf "$INSTALLED"
	mv "$WORK/package/usr" "$INSTALLED"
}

fabric_works() {
	ends_with 0 bash -ec "$(recipe rping | grep -v '^sudo'); softib-lab run --guests 1 -- softib doctor"
	expect_text "$OUT" '^ping data: rdma-ping-9:' sound
}

manual_has_every_option() {
	local option

	ends_with 0 softib-lab --help
	grep -oE '^--[a-z-]+' <<<"$OUT" | while read -r option; do
		zcat "$INSTALLED/share/man/man1/softib-lab.1.gz" | tr -d "\\\\" | grep -F -- ".BI $option "
	done
	ls "$INSTALLED"/share/doc/softib-lab/{lab.md.gz,examples/{ceph.sh,test_write.py}}
}

begin_script
prepare "make lab-deb builds the package" unpack
check "lintian has no error or warning" lintian_is_clean
check "an unprivileged user gets a fabric from it" fabric_works
check "its manual has every option, and the recipes and examples are there" manual_has_every_option
end_script
