// SPDX-License-Identifier: GPL-2.0
// `softib fabric`: generates, checks and draws topology files, and creates and removes their
// fabrics.
#include <algorithm>

#include "cli/listing.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "draw/dot.hpp"
#include "module/nodes.hpp"
#include "topology/create.hpp"
#include "topology/generate.hpp"
#include "topology/plan.hpp"
#include "topology/read.hpp"
#include "topology/write.hpp"
#include "util/error.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"
#include "watch/interval.hpp"
#include "watch/snapshot.hpp"

namespace softib {
namespace {

Style style_of(const Arguments& arguments) {
    Style style{.prefix = arguments.find("prefix").value_or("")};
    if (const auto width = arguments.find("width")) {
        style.rate.width = to_width(*width);
    }
    if (const auto speed = arguments.find("speed")) {
        style.rate.speed = to_speed(*speed);
    }
    return style;
}

std::vector<unsigned> parse_sizes(const std::string& text) {
    std::vector<unsigned> sizes;
    for (const std::string_view part : split(text, "xX")) {
        const auto size = parse_number(part);
        if (!size) {
            throw UsageError("SIZES must be like 4x4 or 3x3x3, not {}", quote(text));
        }
        sizes.push_back(std::min<uint64_t>(*size, max_nodes + 1));
    }
    return sizes;
}

void print_topology(const Topology& topology, const Arguments& arguments) {
    fmt::print("{}", arguments.json ? to_json(topology).dump() + "\n" : to_text(topology));
}

void generate_fat_tree(const Arguments& arguments) {
    FatTree tree{.hcas = arguments.number("HCAS")};
    tree.radix = arguments.number("radix", tree.radix);
    if (arguments.find("levels")) {
        tree.levels = arguments.number("levels");
    }
    print_topology(generate(tree, style_of(arguments)), arguments);
}

void generate_grid(Grid grid, const Arguments& arguments) {
    grid.hcas_per_switch = arguments.number("hcas", grid.hcas_per_switch);
    print_topology(generate(grid, style_of(arguments)), arguments);
}

void generate_torus(const Arguments& arguments) {
    generate_grid({.sizes = parse_sizes(arguments.text("SIZES")), .wraps = true}, arguments);
}

void generate_ring(const Arguments& arguments) {
    generate_grid({.sizes = {arguments.number("SWITCHES")}, .wraps = true}, arguments);
}

void generate_chain(const Arguments& arguments) {
    generate_grid({.sizes = {arguments.number("SWITCHES")}, .wraps = false}, arguments);
}

std::vector<Keyword> with_style(std::vector<Keyword> keywords) {
    keywords.push_back({"width", "WIDTH", width_names() + " (default 4x)"});
    keywords.push_back({"speed", "SPEED", speed_names() + " (default EDR)"});
    keywords.push_back({"prefix", "TEXT", "Starts each description, and changes the GUIDs"});
    return keywords;
}

std::vector<Command> fabric_shapes() {
    const auto grid_keywords = with_style({{"hcas", "N", "HCAs on each switch (default 1)"}});
    const Operand switches{"SWITCHES", "Number of switches"};
    return {
        {.name = "fat-tree",
         .summary = "A non-blocking fat tree",
         .operands = {{"HCAS", "Number of HCAs"}},
         .keywords = with_style({{"radix", "PORTS", "Ports of each switch (default 36)"},
                                 {"levels", "N", "2 or 3 (default: the fewest that suffice)"}}),
         .run = generate_fat_tree},
        {.name = "torus",
         .summary = "A grid of switches that wraps around",
         .operands = {{"SIZES", "Switches along each dimension, as in 4x4 or 3x3x3"}},
         .keywords = grid_keywords,
         .run = generate_torus},
        {.name = "ring",
         .summary = "A circle of switches",
         .operands = {switches},
         .keywords = grid_keywords,
         .run = generate_ring},
        {.name = "chain",
         .summary = "A line of switches",
         .operands = {switches},
         .keywords = grid_keywords,
         .run = generate_chain},
    };
}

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
    create_fabric(module, plan);
    print_devices(plan, arguments.json);
    if (const size_t count = rdma_devices().size(); count > max_opensm_devices) {
        report(fmt::format("warning: there are {} RDMA devices, and opensm sees only {}", count,
                           max_opensm_devices));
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
void with_file_in_errors(const Arguments& arguments) {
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
             .run = with_file_in_errors<up>},
            {.name = "down",
             .summary = "Remove a fabric and its nodes",
             .operands =
                 {{.name = "NAME", .help = "Needless if there is only one", .optional = true}},
             .run = down},
            {.name = "show", .summary = "List the fabrics that are up", .run = show},
            {.name = "check",
             .summary = "Check a topology file and count its parts; -d prints it as read",
             .operands = {file},
             .run = with_file_in_errors<check>},
            {.name = "generate",
             .summary = "Write a topology file to standard output",
             .subcommands = fabric_shapes()},
            {.name = "draw",
             .summary = "Write a picture to standard output; -d folds nothing in a large one",
             .keywords = {{"format", "dot|svg", "SVG needs graphviz (default dot)"},
                          {"file", "FILE", "A topology file, in place of the running fabric"},
                          interval_keyword()},
             .run = with_file_in_errors<draw>},
        }};
}

}  // namespace softib
