#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `make deb DEB_ARCH=arm64`, and the packages' files in an arm64 guest. That guest's root is only
# unpacked, so the packages are too, and the module is the one that the lab cross-builds.
# shellcheck disable=SC2317 # check calls the cases

# shellcheck source-path=SCRIPTDIR
source "${0%/*}/lib.sh"

LAYER=$WORK/layer

packages_are_built() {
	prepare_root bookworm arm64
	ROOT=$CROSS_ROOT natively "$CHECKOUT" env -u CXX make -C /source deb BUILD=/build/arm64 DEB_ARCH=arm64
	ls "$BUILD"/arm64/deb/{softib,libsoftibdv1,libsoftibdv-dev}_*_arm64.deb
}

guest_boots() {
	local package

	lab build arm64 install-module
	mkdir -p "$LAYER/usr/lib"
	cp -a "$BUILD/../../lab/arm64/layer/usr/lib/modules" "$LAYER/usr/lib"
	ln -s usr/lib "$LAYER/lib"
	for package in "$BUILD"/arm64/deb/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x -C "$LAYER" --no-same-owner --keep-directory-symlink
	done
	lab up --kernel arm64 --guests 1 --share "$SHARED" --layer "$LAYER"
	expect_text "$(guest 'uname -m; command -v softib')" '^aarch64$' '^/usr/bin/softib$'
}

trap 'power_off; rm -rf "$WORK"' EXIT
mkdir "$SHARED"
echo "KTAP version 1"
prepare "make deb cross-builds the packages" packages_are_built
prepare "an arm64 guest boots with their files" guest_boots
check "the provider needs only an old glibc" \
	"$CHECKOUT/selftests/provider/loading/check-needs" "$LAYER/usr/lib/aarch64-linux-gnu/libsoftibdv.so.1"
check "rping works after softib up" rping_runs
check "the kernel reported no fault" lab check
end_script
