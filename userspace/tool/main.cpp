// SPDX-License-Identifier: GPL-2.0
// The entry point of softib(8): lists the objects, runs the command, and sets the exit status.
#include "cmd/objects.hpp"
#include "util/error.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"

int main(int argc, char** argv) {
    using namespace softib;
    report_uncaught_out_of_memory();
    try {
        const Command root{
            .name = "softib",
            .summary = "Manage software InfiniBand fabrics",
            .subcommands = {up_object(), down_object(), container_object(), switch_object(),
                            hca_object(), router_object(), cable_object(), port_object(),
                            qos_object(), route_object(), fabric_object(), node_object(),
                            config_object(), capture_object(), qp_object(), fault_object(),
                            strict_object(), top_object(), doctor_object()}};
        dispatch(root, std::span(argv, argc).subspan(argc > 0 ? 1 : 0));
        flush_output();
        return 0;
    } catch (const UsageError& error) {
        report(error.what());
        return 2;
    } catch (const std::exception& error) {
        report(message_of(error));
        return 1;
    }
}
