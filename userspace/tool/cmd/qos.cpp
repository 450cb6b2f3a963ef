// SPDX-License-Identifier: GPL-2.0
// `softib qos`: sets and lists the ceilings of ports and SLs, and the floors of VLs.
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "cmd/port.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr unsigned max_sl = 15;
constexpr unsigned max_data_vl = 14;

uint8_t to_percent(std::string_view text) {
    if (text == "off") {
        return 0;
    }
    if (!text.ends_with('%')) {
        throw UsageError("floor must be like 30%, or off, not {}", quote(text));
    }
    return to_number("a floor's percentage", text.substr(0, text.size() - 1), 0, 100);
}

Request ceiling_request(const Arguments& arguments) {
    if (arguments.find("vl")) {
        throw UsageError("a ceiling is for a port or an sl, not for a vl");
    }
    Request request = new_request(SOFTIB_CMD_CEILING_SET);
    request.put_number<uint64_t>(SOFTIB_A_CEILING, to_bit_rate(arguments.text("ceiling")));
    if (const auto sl = arguments.find("sl")) {
        request.put_number<uint8_t>(SOFTIB_A_SL, to_number("sl", *sl, 0, max_sl));
    }
    return request;
}

Request floor_request(const Arguments& arguments) {
    if (arguments.find("sl") || !arguments.find("vl")) {
        throw UsageError("a floor is for a vl: name one, and no sl");
    }
    return new_request(SOFTIB_CMD_FLOOR_SET)
        .put_number<uint8_t>(SOFTIB_A_VL, to_number("vl", arguments.text("vl"), 0, max_data_vl))
        .put_number<uint8_t>(SOFTIB_A_FLOOR, to_percent(arguments.text("floor")));
}

void set(const Arguments& arguments) {
    const bool is_ceiling = arguments.values.contains("ceiling");
    if (is_ceiling == arguments.values.contains("floor")) {
        throw UsageError("give just one of: ceiling, floor");
    }
    change_port(is_ceiling ? ceiling_request(arguments) : floor_request(arguments), arguments);
}

void list_limits(Listing& listing, const Reply& port) {
    if (port.has(SOFTIB_A_CEILING)) {
        Entry entry = identify_port(port);
        entry.add_rate("ceiling", port.number(SOFTIB_A_CEILING));
        listing.add(entry);
    }
    for (uint64_t sl = 0; const auto ceiling : port.numbers<uint64_t>(SOFTIB_A_SL_CEILINGS)) {
        if (ceiling != 0) {
            Entry entry = identify_port(port);
            entry.add("sl", sl);
            entry.add_rate("ceiling", ceiling);
            listing.add(entry);
        }
        sl++;
    }
    for (uint64_t vl = 0; const auto percent : port.numbers<uint8_t>(SOFTIB_A_FLOORS)) {
        if (percent != 0) {
            Entry entry = identify_port(port);
            entry.add("vl", vl);
            entry.add("floor", percent);
            entry.line += '%';
            listing.add(entry);
        }
        vl++;
    }
}

void show(const Arguments& arguments) {
    Listing listing(arguments.json);
    dump_ports(arguments, [&](const Reply& port) { list_limits(listing, port); });
    listing.print();
}

}  // namespace

Command qos_object() {
    return {.name = "qos",
            .summary = "Ceilings and floors for what ports send",
            .subcommands = {
                {.name = "set",
                 .summary = "Set the ceiling of a port or an SL, or the floor of a VL",
                 .operands = {one_port()},
                 .keywords = {{"sl", "N", "The service level that the ceiling is for"},
                              {"ceiling", "RATE|off", "The most to send, such as 100mbit"},
                              {"vl", "N", "The virtual lane that the floor is for"},
                              {"floor", "N%|off", "The least share of the link"}},
                 .run = set},
                {.name = "show",
                 .summary = "List ceilings and floors",
                 .operands = {some_ports()},
                 .run = show},
            }};
}

}  // namespace softib
