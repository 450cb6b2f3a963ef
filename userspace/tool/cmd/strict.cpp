// SPDX-License-Identifier: GPL-2.0
// `softib strict`: sets and shows the strict mode of devices.
#include "cli/listing.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

void set(const Arguments& arguments) {
    const bool strict = to_flag("strict mode", arguments.text("on|off"));
    Request request = new_request(SOFTIB_CMD_STRICT_SET);
    request.put_string(SOFTIB_A_NODE, to_node(arguments.text("DEV")))
        .put_number<uint8_t>(SOFTIB_A_STRICT, strict);
    Module().change(request);
}

void show(const Arguments& arguments) {
    const auto device = arguments.find("DEV");
    Request request = new_request(SOFTIB_CMD_STATUS_GET);
    if (device) {
        request.put_string(SOFTIB_A_NODE, to_node(*device));
    }
    Listing listing(arguments.json);
    Module().dump(request, [&](const Reply& port) {
        if (device && !port.has(SOFTIB_A_STRICT)) {
            throw Error("{} is not an RDMA device", *device);
        }
        // Every port of a device reports the same mode, so only port 1 is listed.
        if (port.has(SOFTIB_A_STRICT) && port.number(SOFTIB_A_PORT) == 1) {
            const bool strict = port.number(SOFTIB_A_STRICT) != 0;
            Entry entry{.line =
                            fmt::format("{}: strict {}", escape_controls(port.text(SOFTIB_A_NODE)),
                                        strict ? "on" : "off")};
            entry.json.set("node", port.text(SOFTIB_A_NODE));
            entry.json.set("strict", strict);
            listing.add(entry);
        }
    });
    listing.print();
}

}  // namespace

Command strict_object() {
    return {.name = "strict",
            .summary = "Expose programs that work only by luck",
            .subcommands = {
                {.name = "set",
                 .summary = "Choose the mode of the queues that are made from now on",
                 .operands = {{"DEV", "An RDMA device"},
                              {"on|off", "Whether it takes the liberties that a card may"}},
                 .run = set},
                {.name = "show",
                 .summary = "List devices with their modes",
                 .operands = {{.name = "DEV", .help = "Only this device", .optional = true}},
                 .run = show},
            }};
}

}  // namespace softib
