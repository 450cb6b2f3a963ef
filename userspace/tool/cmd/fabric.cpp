// SPDX-License-Identifier: GPL-2.0
// `softib fabric`: generates, checks and draws topology files, and creates, saves and removes
// their fabrics.
#include <algorithm>

#include "cli/listing.hpp"
#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "cluster/cluster.hpp"
#include "cmd/compute_node.hpp"
#include "cmd/objects.hpp"
#include "draw/dot.hpp"
#include "module/nodes.hpp"
#include "topology/create.hpp"
#include "topology/generate.hpp"
#include "topology/plan.hpp"
#include "topology/read.hpp"
#include "topology/save.hpp"
#include "topology/write.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"
#include "watch/interval.hpp"
#include "watch/snapshot.hpp"

namespace softib {
namespace {

Style style_of(const Arguments& arguments) {
    Style style{.prefix = arguments.find("prefix").value_or("")};
    const auto [width, speed] = to_rate(arguments);
    style.rate = {width ? width : style.rate.width, speed ? speed : style.rate.speed};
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
    if (const auto state = ClusterState::find(plan.fabric)) {
        Json nodes = Json::array();
        for (const ComputeNode& node : plan.compute_nodes) {
            Entry entry = describe_compute_node(*state, node.name);
            text += "node " + entry.line + "\n";
            nodes.append(std::move(entry.json));
        }
        json.set("nodes", std::move(nodes));
        if (plan.managed) {
            text += fmt::format("opensm logs to {}\n", state->opensm_log());
            json.set("opensm_log", state->opensm_log());
        }
    }
    fmt::print("{}", as_json ? json.dump() + "\n" : text);
}

// To choose a port, opensm lists all that it sees in an array of 64, and writes past its end.
void warn_of_opensm_limits() {
    constexpr size_t max_listed_ports = 64;
    const std::vector<std::string> devices = rdma_devices();
    const size_t limit = installed_umad_limits().devices;
    size_t ports = 0;
    for (const std::string& device : devices) {
        ports += entries_of("/sys/class/infiniband/" + device + "/ports").size();
    }
    if (devices.size() > limit) {
        report(fmt::format("warning: there are {} RDMA devices, and opensm sees only {}",
                           devices.size(), limit));
    } else if (ports > max_listed_ports) {
        report(
            fmt::format("warning: there are {} RDMA ports, and opensm can choose among only {}; "
                        "start it with --guid, or use 'managed'",
                        ports, max_listed_ports));
    }
}

void up(const Arguments& arguments) {
    Plan plan = read_plan(arguments, report);
    Module module;
    complete_plan(plan, arguments, names_in_use(module));
    create_fabric(module, plan);
    print_devices(plan, arguments.json);
    if (!plan.managed) {
        warn_of_opensm_limits();
    }
}

// Compute nodes outlive their fabric if the module is unloaded, and `down` removes them too.
std::string only_fabric(std::set<std::string> names) {
    for (const ClusterState& state : ClusterState::all()) {
        if (state.is_of_this_namespace()) {
            names.insert(state.fabric());
        }
    }
    if (names.empty()) {
        throw Error("there is no fabric");
    }
    if (names.size() > 1) {
        throw Error("name one of the {} fabrics: {}", names.size(), join(names, ", "));
    }
    return *names.begin();
}

void down(const Arguments& arguments) {
    const bool named = arguments.values.contains("NAME");
    std::string name = named ? to_name(arguments.text("NAME")) : "";
    Module module;
    const std::set<std::string> fabrics = fabrics_of(module);
    name = named ? name : only_fabric(fabrics);
    if (!fabrics.contains(name) && ClusterState::find(name)) {
        remove_cluster(name);
    } else {
        destroy_fabric(module, name);
    }
}

std::optional<std::string> chosen_fabric(Module& module, const Arguments& arguments) {
    auto name = arguments.find("name");
    if (name && !fabrics_of(module).contains(*name)) {
        throw Error("no fabric has the name {}", quote(*name));
    }
    return name;
}

void set(const Arguments& arguments) {
    const bool adaptive = to_flag("adaptive", arguments.text("adaptive"));
    Module module;
    const auto fabric = chosen_fabric(module, arguments);
    std::vector<std::string> switches;
    module.dump(new_request(SOFTIB_CMD_NODE_GET), [&](const Reply& node) {
        if (node.number(SOFTIB_A_TYPE) == SOFTIB_NODE_SWITCH && is_in_fabric(node, fabric)) {
            switches.emplace_back(node.text(SOFTIB_A_NODE));
        }
    });
    if (switches.empty()) {
        throw Error("there is no switch");
    }
    for (const std::string& name : switches) {
        module.change(new_request(SOFTIB_CMD_NODE_SET)
                          .put_string(SOFTIB_A_NODE, name)
                          .put_number<uint8_t>(SOFTIB_A_ADAPTIVE, adaptive));
    }
}

void save(const Arguments& arguments) {
    if (arguments.json) {
        throw UsageError("a topology file is not JSON; 'fabric check -d -j' converts one");
    }
    Module module;
    const Topology topology = read_live_topology(module, chosen_fabric(module, arguments), report);
    if (topology.nodes.empty()) {
        throw Error("there is no node to save");
    }
    if (const std::string file = arguments.find("FILE").value_or("-"); file != "-") {
        write_file(file, to_text(topology));
    } else {
        fmt::print("{}", to_text(topology));
    }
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
    Topology topology = read_topology_file(arguments.text("FILE"), report);
    read_directives(topology, topology_source(arguments.text("FILE")));
    if (arguments.json) {
        fmt::print("{}\n", (arguments.details ? to_json(topology) : summary_json(topology)).dump());
    } else {
        fmt::print("{}", arguments.details ? to_text(topology) : summary(topology) + "\n");
    }
}

Drawing draw_running_fabric(double interval) {
    Module module;
    Baseline before = take_baseline(module);
    sleep_until(seconds_now() + interval);
    const Snapshot after = take_snapshot(module);
    const Activity activity(before, after);
    before = {};  // the drawing reuses its memory
    return drawing_of(activity);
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
        print_text(json_text(drawing) + "\n");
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
    const Operand file{"FILE",
                       "Output of ibnetdiscover or iblinkinfo, or an ibsim net file; - is stdin"};
    const Keyword one_fabric{"name", "NAME", "Only this fabric (default: all nodes)"};
    return {
        .name = "fabric",
        .summary = "Whole fabrics and their topology files",
        .subcommands = {
            {.name = "up",
             .summary = "Build the fabric of a topology file, all or nothing",
             .operands = {file},
             .keywords = {{"name", "NAME", "Of the fabric (default: the file's base name)"},
                          {"devices", "HCA,...",
                           "Names, descriptions or GUIDs of the RDMA devices (default: the first "
                           "32 to 128)"},
                          {"rate", "RATE", "Pace every cable, as in 100mbit or 1gbit"},
                          {"nodes", "HOST,...|all", "Make these hosts namespaces, for 'node exec'"},
                          {"managed", "", "Start opensm, and wait until the subnet is up"},
                          {"opensm-config", "FILE", "The options of that opensm (default: none)"},
                          {"adaptive", "", "Turn on adaptive routing in every switch"}},
             .run = with_file_in_errors<up>},
            {.name = "down",
             .summary = "Remove a fabric and its nodes",
             .operands =
                 {{.name = "NAME", .help = "Needless if there is only one", .optional = true}},
             .run = down},
            {.name = "set",
             .summary = "Change every switch",
             .keywords = {settings({"adaptive"}).front(), one_fabric},
             .run = set},
            {.name = "save",
             .summary = "Write the running fabric as a topology file that 'up' restores",
             .operands =
                 {{.name = "FILE", .help = "By default, or as -, stdout", .optional = true}},
             .keywords = {one_fabric},
             .run = save},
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
