# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# User space built with the host's own compiler.

# configure_on_host DIRECTORY CMAKE_OPTION...
configure_on_host() {
	need_packages cmake g++ make libcli11-dev libfmt-dev libgmock-dev libgtest-dev \
		libibmad-dev libibumad-dev libibverbs-dev libmnl-dev nlohmann-json3-dev zlib1g-dev
	cmake -S "$CHECKOUT" -B "$1" --log-level=WARNING "${@:2}"
}
