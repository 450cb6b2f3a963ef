# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# User space built with the host's own compiler.

# configure_on_host DIRECTORY CMAKE_OPTION...
configure_on_host() {
	need_packages ccache cmake g++ graphviz make libbenchmark-dev libcli11-dev libdeflate-dev libfmt-dev \
		libgmock-dev libgtest-dev libibmad-dev libibumad-dev libibverbs-dev libisal-dev libmnl-dev \
		libopenmpi-dev librdmacm-dev nlohmann-json3-dev zlib1g-dev
	export "${CCACHE_SETTINGS[@]}"
	cmake -S "$CHECKOUT" -B "$1" --log-level=WARNING -DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache "${@:2}"
}

# build_on_host DIRECTORY INSTRUMENT TARGET...: CMakeLists.txt says what an INSTRUMENT may be.
build_on_host() {
	configure_on_host "$1" -DSOFTIB_HOST_TESTS=ON "-DSOFTIB_INSTRUMENT=$2" &&
		cmake --build "$1" -j "$JOBS" --target "${@:3}"
}
