// SPDX-License-Identifier: GPL-2.0
// `softib route`: adds, deletes and lists the routes of routers.
#include "cli/listing.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

Request request_for(softib_command command, const Arguments& arguments) {
    const Prefix prefix = to_prefix(arguments.text("PREFIX"));
    return new_request(command)
        .put_string(SOFTIB_A_NODE, to_node(arguments.text("ROUTER")))
        .put_number<uint64_t>(SOFTIB_A_PREFIX, prefix.bits)
        .put_number<uint8_t>(SOFTIB_A_PREFIX_LENGTH, prefix.length);
}

void add(const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_ROUTE_NEW, arguments);
    if (!arguments.find("via")) {
        throw UsageError("a route needs via GID, the next router's port");
    }
    const std::string gateway = to_gid(arguments.text("via"));
    request.put_bytes(SOFTIB_A_GATEWAY, gateway.data(), gateway.size());
    Module().change(request);
}

void remove(const Arguments& arguments) {
    const Request request = request_for(SOFTIB_CMD_ROUTE_DEL, arguments);
    Module().change(request);
}

Entry describe(const Reply& route) {
    const std::string prefix =
        prefix_text({route.number(SOFTIB_A_PREFIX),
                     static_cast<uint8_t>(route.number(SOFTIB_A_PREFIX_LENGTH))});
    Entry entry{.line = fmt::format("{}: {}", escape_controls(route.text(SOFTIB_A_NODE)), prefix)};
    entry.json.set("router", route.text(SOFTIB_A_NODE));
    entry.json.set("prefix", prefix);
    if (route.has(SOFTIB_A_GATEWAY)) {
        entry.add("via", address_text(route.bytes(SOFTIB_A_GATEWAY)));
    }
    entry.copy_number("port", route, SOFTIB_A_PORT);
    entry.add_flag("unreachable", !route.has(SOFTIB_A_PORT));
    return entry;
}

void show(const Arguments& arguments) {
    Request request = new_request(SOFTIB_CMD_ROUTE_GET);
    if (const auto name = arguments.find("ROUTER")) {
        request.put_string(SOFTIB_A_NODE, to_node(*name));
    }
    Listing listing(arguments.json);
    Module().dump(request, [&](const Reply& route) { listing.add(describe(route)); });
    listing.print();
}

}  // namespace

Command route_object() {
    const Operand router{"ROUTER", "The name of a router"};
    const Operand prefix{"PREFIX", "Such as fec0:0:0:3::/64, or default"};
    return {.name = "route",
            .summary = "The routes of routers",
            .subcommands = {
                {.name = "add",
                 .summary = "Send the packets for a prefix to another router",
                 .operands = {router, prefix},
                 .keywords = {{"via", "GID", "That router's port, in a subnet of this one"}},
                 .run = add},
                {.name = "delete",
                 .summary = "Remove a route that was added",
                 .operands = {router, prefix},
                 .run = remove},
                {.name = "show",
                 .summary = "List routes, those to the routers' own subnets first",
                 .operands = {{.name = router.name, .help = router.help, .optional = true}},
                 .run = show},
            }};
}

}  // namespace softib
