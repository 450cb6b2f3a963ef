// SPDX-License-Identifier: GPL-2.0
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "error.hpp"
#include "objects.hpp"
#include "text.hpp"

int main(int argc, char** argv) {
    using namespace softib;
    try {
        const Command root{.name = "softib",
                           .summary = "Manage software InfiniBand fabrics",
                           .subcommands = {switch_object(), hca_object(), cable_object(),
                                           port_object(), fabric_object()}};
        dispatch(root, std::span(argv, argc).subspan(argc > 0 ? 1 : 0));
        if (std::fflush(stdout) != 0) {
            throw Error("cannot write to standard output: {}", std::strerror(errno));
        }
        return 0;
    } catch (const UsageError& error) {
        report(error.what());
        return 2;
    } catch (const std::exception& error) {
        report(error.what());
        return 1;
    }
}
