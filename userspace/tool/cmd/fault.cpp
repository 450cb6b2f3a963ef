// SPDX-License-Identifier: GPL-2.0
// `softib fault`: sets, clears and lists the faults that are injected on ports.
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "cmd/port.hpp"
#include "module/faults.hpp"

namespace softib {
namespace {

constexpr const char* target = "DEV|PORT";

void describe(Entry& entry, const Fault& fault) {
    entry.line += " " + fault_text(fault);
    entry.json.set("kind", fault_kind_text(fault.kind));
    if (fault.kind == SOFTIB_FAULT_COMPLETION || fault.kind == SOFTIB_FAULT_EVENT) {
        entry.json.set(fault.kind == SOFTIB_FAULT_EVENT ? "event" : "status",
                       fault_value_text(fault.kind, fault.value.value_or(0)));
    }
    if (fault.opcodes) {
        entry.json.set("opcode", opcodes_text(*fault.opcodes));
    }
    for (const FaultField& field : fault_fields) {
        if (const Fault::Number number = fault.*field.member; number && field.key != nullptr) {
            entry.json.set(field.key, *number);
        }
    }
    if (fault.ber) {
        entry.json.set("ber", ber_text(*fault.ber));
    }
    if (fault.final_ber) {
        entry.json.set("to", ber_text(*fault.final_ber));
    }
    entry.json.set("below", fault.below);
}

void set(const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_FAULT_NEW, to_port_name(arguments.text(target)));
    const Fault fault = to_fault(arguments);
    request.put_nested(SOFTIB_A_FAULT, [&](Request& nest) { put_fault(nest, fault); });
    Module().change(request);
}

void clear(const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_FAULT_DEL, to_port_name(arguments.text(target)));
    if (const auto kind = arguments.find("KIND")) {
        request.put_number<uint8_t>(SOFTIB_A_FAULT_KIND, to_fault_kind(*kind));
    }
    Module().change(request);
}

void show(const Arguments& arguments) {
    const auto name = arguments.find(target);
    const Request request = name ? request_for(SOFTIB_CMD_FAULT_GET, to_port_name(*name))
                                 : new_request(SOFTIB_CMD_FAULT_GET);
    Listing listing(arguments.json);
    Module().dump(request, [&](const Reply& port) {
        const Reply nest = port.nested(SOFTIB_A_FAULT);
        Entry entry = identify_port(port);
        describe(entry, get_fault(nest));
        if (nest.has(SOFTIB_FAULT_A_FINAL_BER)) {
            entry.add("now", ber_text(nest.number(SOFTIB_FAULT_A_CURRENT_BER)));
        }
        entry.add("seen", nest.number(SOFTIB_FAULT_A_SEEN));
        entry.add("hits", nest.number(SOFTIB_FAULT_A_HITS));
        listing.add(entry);
    });
    listing.print();
}

}  // namespace

Command fault_object() {
    const Operand ports{target, "A device, switch or router, or one port as DEV/N"};
    return {.name = "fault",
            .summary = "Break things on purpose",
            .subcommands = {
                {.name = "set",
                 .summary = "Add a fault to ports; give one kind, from loss to ber",
                 .operands = {ports},
                 .keywords = fault_keywords(),
                 .run = set},
                {.name = "clear",
                 .summary = "Remove faults",
                 .operands =
                     {ports,
                      {.name = "KIND", .help = "Only this kind, such as loss", .optional = true}},
                 .run = clear},
                {.name = "show",
                 .summary = "List faults, and how often each has struck",
                 .operands = {{.name = target,
                               .help = "Only this one, or its port DEV/N",
                               .optional = true}},
                 .run = show},
            }};
}

}  // namespace softib
