// SPDX-License-Identifier: GPL-2.0
// `softib fabric`
#include "cli/listing.hpp"
#include "cli/values.hpp"
#include "cmd/node.hpp"
#include "cmd/objects.hpp"
#include "topology/create.hpp"
#include "topology/plan.hpp"
#include "topology/read.hpp"
#include "topology/write.hpp"
#include "util/error.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"
#include "watch/dot.hpp"
#include "watch/gather.hpp"
#include "watch/interval.hpp"

namespace softib {
namespace {

void print_devices(const Plan& plan, bool as_json) {
    std::string text = fmt::format("{}: {}\n", plan.fabric, summary(plan.topology));
    Json devices = Json::array();
    for (const size_t index : plan.devices) {
        const Node& node = plan.topology.nodes[index];
        Entry entry{.line = plan.names[index] + ":"};
        entry.json.set("name", plan.names[index]);
        entry.add("guid", guid_text(node.guid));
        entry.json.set("id", node.name);
        entry.add_quoted("description", node.description);
        text += entry.line + "\n";
        devices.append(std::move(entry.json));
    }
    Json json = summary_json(plan.topology);
    json.set("name", plan.fabric);
    json.set("devices", std::move(devices));
    fmt::print("{}", as_json ? json.dump() + "\n" : text);
}

void up(const Arguments& arguments) {
    const std::string& file = arguments.text("FILE");
    Plan plan{.fabric = to_name(arguments.find("name").value_or(fabric_name_for(file))),
              .bit_rate = to_bit_rate(arguments.find("rate").value_or("off")),
              .topology = read_topology_file(file, report)};
    Module module;
    plan.names = name_nodes(plan.topology, names_in_use(module));
    plan.devices = choose_devices(plan.topology, plan.names, arguments.find("devices"));
    install(module, plan);
    print_devices(plan, arguments.json);
    if (const size_t count = rdma_devices().size(); count > visible_devices) {
        report(fmt::format("warning: there are {} RDMA devices, and opensm sees only {}", count,
                           visible_devices));
    }
}

std::string only_fabric(Module& module) {
    std::vector<std::string> names;
    module.dump(new_request(SOFTIB_CMD_FABRIC_GET),
                [&](const Reply& fabric) { names.emplace_back(fabric.text(SOFTIB_A_FABRIC)); });
    if (names.empty()) {
        throw Error("there is no fabric");
    }
    if (names.size() > 1) {
        throw Error("name one of the {} fabrics: {}", names.size(), join(names, ", "));
    }
    return names[0];
}

void down(const Arguments& arguments) {
    const bool named = arguments.values.contains("NAME");
    const std::string name = named ? to_name(arguments.text("NAME")) : "";
    Module module;
    module.change(new_request(SOFTIB_CMD_FABRIC_DEL)
                      .put_string(SOFTIB_A_FABRIC, named ? name : only_fabric(module)));
}

void show(const Arguments& arguments) {
    Listing listing(arguments.json);
    Module().dump(new_request(SOFTIB_CMD_FABRIC_GET), [&](const Reply& fabric) {
        Entry entry{.line = escape_controls(fabric.text(SOFTIB_A_FABRIC)) + ":"};
        entry.json.set("name", fabric.text(SOFTIB_A_FABRIC));
        entry.copy_number("nodes", fabric, SOFTIB_A_NODE_COUNT);
        entry.add_flag("pending", fabric.has(SOFTIB_A_PENDING));
        listing.add(entry);
    });
    listing.print();
}

void check(const Arguments& arguments) {
    const Topology topology = read_topology_file(arguments.text("FILE"), report);
    if (arguments.json) {
        fmt::print("{}\n", (arguments.details ? to_json(topology) : summary_json(topology)).dump());
    } else {
        fmt::print("{}", arguments.details ? to_text(topology) : summary(topology) + "\n");
    }
}

Drawing draw_running_fabric(double interval) {
    Module module;
    const Snapshot before = take_snapshot(module);
    sleep_until(seconds_now() + interval);
    return drawing_of(Activity(before, take_snapshot(module)));
}

void draw(const Arguments& arguments) {
    const std::string format = arguments.find("format").value_or("dot");
    const auto file = arguments.find("file");
    if (format != "dot" && format != "svg") {
        throw UsageError("format must be dot or svg, not {}", quote(format));
    }
    if (arguments.json && arguments.find("format")) {
        throw UsageError("give either -j or a format");
    }
    if (file && arguments.find("interval")) {
        throw UsageError("a file has no counters to compare over an interval");
    }
    const Drawing drawing = file ? drawing_of(read_topology_file(*file, report))
                                 : draw_running_fabric(interval_of(arguments));
    if (arguments.json) {
        fmt::print("{}\n", to_json(drawing).dump());
    } else {
        const std::string dot = to_dot(drawing, arguments.details);
        fmt::print("{}", format == "svg" ? to_svg(dot) : dot);
    }
}

// Runs `verb`. If memory runs out at any stage, the message names the topology file.
template <void (*verb)(const Arguments&)>
void naming_file(const Arguments& arguments) {
    const auto file = arguments.find("FILE") ? arguments.find("FILE") : arguments.find("file");
    if (file) {
        working_on(topology_source(*file), [&] { verb(arguments); });
    } else {
        verb(arguments);
    }
}

}  // namespace

Command fabric_object() {
    const Operand file{"FILE", "ibnetdiscover output or an ibsim net file; - is stdin"};
    return {
        .name = "fabric",
        .summary = "Whole fabrics and their topology files",
        .subcommands = {
            {.name = "up",
             .summary = "Build the fabric of a topology file, all or nothing",
             .operands = {file},
             .keywords =
                 {{"name", "NAME", "Of the fabric (default: the file's base name)"},
                  {"devices", "HCA,...",
                   "Names, descriptions or GUIDs of the RDMA devices (default: the first 32 HCAs)"},
                  {"rate", "RATE", "Pace every cable, as in 100mbit or 1gbit"}},
             .run = naming_file<up>},
            {.name = "down",
             .summary = "Remove a fabric and its nodes",
             .operands =
                 {{.name = "NAME", .help = "Needless if there is only one", .optional = true}},
             .run = down},
            {.name = "show", .summary = "List the fabrics that are up", .run = show},
            {.name = "check",
             .summary = "Check a topology file and count its parts; -d prints it as read",
             .operands = {file},
             .run = naming_file<check>},
            {.name = "generate",
             .summary = "Write a topology file to standard output",
             .subcommands = fabric_shapes()},
            {.name = "draw",
             .summary = "Write a picture to standard output; -d folds nothing in a large one",
             .keywords = {{"format", "dot|svg", "SVG needs graphviz (default dot)"},
                          {"file", "FILE", "A topology file, in place of the running fabric"},
                          interval_keyword()},
             .run = naming_file<draw>},
        }};
}

}  // namespace softib
