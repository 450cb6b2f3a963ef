// SPDX-License-Identifier: GPL-2.0
// `softib fabric`
#include <algorithm>
#include <filesystem>

#include "error.hpp"
#include "install.hpp"
#include "listing.hpp"
#include "objects.hpp"
#include "plan.hpp"
#include "text.hpp"
#include "topology/generate.hpp"
#include "topology/read.hpp"
#include "topology/write.hpp"
#include "values.hpp"

namespace softib {
namespace {

std::set<std::string> rdma_devices() {
    std::set<std::string> names;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator("/sys/class/infiniband", absent)) {
        names.insert(entry.path().filename());
    }
    return names;
}

std::set<std::string> names_in_use(Module& module) {
    std::set<std::string> names = rdma_devices();
    module.dump(Request(SOFTIB_CMD_NODE_GET),
                [&](const Reply& node) { names.emplace(node.text(SOFTIB_A_NODE)); });
    return names;
}

void refuse_routers(const Topology& topology) {
    const auto router = std::ranges::find(topology.nodes, NodeType::Router, &Node::type);
    if (router != topology.nodes.end()) {
        throw Error("{} is a router, and softib cannot build routers", quote(router->name));
    }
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
    refuse_routers(plan.topology);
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
    size_t count = 0;
    std::string names;
    module.dump(Request(SOFTIB_CMD_FABRIC_GET), [&](const Reply& fabric) {
        names.append(count++ == 0 ? "" : ", ").append(fabric.text(SOFTIB_A_FABRIC));
    });
    if (count == 0) {
        throw Error("there is no fabric");
    }
    if (count > 1) {
        throw Error("name one of the {} fabrics: {}", count, names);
    }
    return names;
}

void down(const Arguments& arguments) {
    const bool named = arguments.values.contains("NAME");
    const std::string name = named ? to_name(arguments.text("NAME")) : "";
    Module module;
    module.change(Request(SOFTIB_CMD_FABRIC_DEL)
                      .put_string(SOFTIB_A_FABRIC, named ? name : only_fabric(module)));
}

void show(const Arguments& arguments) {
    Listing listing(arguments.json);
    Module().dump(Request(SOFTIB_CMD_FABRIC_GET), [&](const Reply& fabric) {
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

void print(const Topology& topology, const Arguments& arguments) {
    fmt::print("{}", arguments.json ? to_json(topology).dump() + "\n" : to_text(topology));
}

void generate_fat_tree(const Arguments& arguments) {
    FatTree tree{.hcas = arguments.number("HCAS")};
    tree.radix = arguments.number("radix", tree.radix);
    if (arguments.find("levels")) {
        tree.levels = arguments.number("levels");
    }
    print(generate(tree, style_of(arguments)), arguments);
}

void generate_grid(Grid grid, const Arguments& arguments) {
    grid.hcas_per_switch = arguments.number("hcas", grid.hcas_per_switch);
    print(generate(grid, style_of(arguments)), arguments);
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

std::vector<Command> shapes() {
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
             .run = up},
            {.name = "down",
             .summary = "Remove a fabric and its nodes",
             .operands =
                 {{.name = "NAME", .help = "Needless if there is only one", .optional = true}},
             .run = down},
            {.name = "show", .summary = "List the fabrics that are up", .run = show},
            {.name = "check",
             .summary = "Check a topology file and count its parts; -d prints it as read",
             .operands = {file},
             .run = check},
            {.name = "generate",
             .summary = "Write a topology file to standard output",
             .subcommands = shapes()},
        }};
}

}  // namespace softib
