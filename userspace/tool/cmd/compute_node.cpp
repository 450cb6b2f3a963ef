// SPDX-License-Identifier: GPL-2.0
// `softib node`: lists the compute nodes of fabrics, and runs commands in them.
#include "cmd/compute_node.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/aliases.hpp"
#include "cli/values.hpp"
#include "cluster/enter.hpp"
#include "cluster/system.hpp"
#include "cmd/objects.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

struct Found {
    ClusterState state;
    std::string name;
};

// The uverbs device names its HCA even where the RDMA core hides that.
std::vector<std::string> hcas_of(const ClusterState& state, const std::string& node) {
    std::vector<std::string> names;
    for (const std::string& parent : state.hca_parents(node)) {
        const std::string verbs = fmt::format("/sys/{}/infiniband_verbs/", parent);
        for (const std::string& device : entries_of(verbs)) {
            names.push_back(first_line_of(verbs + device + "/ibdev"));
        }
    }
    return names;
}

// A node is also found by the name, description or GUID of one of its HCAs.
Found find_node(const std::string& word) {
    std::vector<Found> nodes;
    std::vector<Aliases> names;
    for (const ClusterState& state : ClusterState::all()) {
        for (const std::string& name : state.nodes()) {
            if (name == word) {
                return {state, name};
            }
            nodes.push_back({state, name});
            names.push_back({name});
        }
    }
    if (nodes.empty()) {
        throw Error("there are no nodes; 'softib fabric up FILE nodes all' makes them");
    }
    std::string hca;
    try {
        hca = Module().resolve(word);
    } catch (const Error&) {
        hca.clear();
    }
    const auto owner = std::ranges::find_if(nodes, [&](const Found& node) {
        return std::ranges::count(hcas_of(node.state, node.name), hca) != 0;
    });
    return owner != nodes.end() ? *owner : nodes[find_by_alias(names, word, "node")];
}

// MPI's launchers pass what ssh would give to a shell, with quotes and assignments. Their first
// word is then not the name of a program.
bool is_shell_text(const std::string& word) {
    return word.find_first_of(" \t\n\"'\\=;&|<>()$`") != std::string::npos &&
           access(word.c_str(), X_OK) != 0;
}

void exec(const Arguments& arguments) {
    const auto [state, name] = find_node(to_node(arguments.text("HOST")));
    std::vector<std::string> words = arguments.rest;
    if (words.empty()) {
        const char* shell = std::getenv("SHELL");
        words = {shell != nullptr ? shell : "/bin/sh"};
    } else if (is_shell_text(words[0])) {
        words = {"/bin/sh", "-c", join(words, " ")};
    }
    enter_node(state, name);
    configure_mpi(state);
    exec_program(std::move(words));
}

void show(const Arguments& arguments) {
    Listing listing(arguments.json);
    if (const auto word = arguments.find("HOST")) {
        const auto [state, name] = find_node(to_node(*word));
        listing.add(describe_compute_node(state, name));
    } else {
        for (const ClusterState& state : ClusterState::all()) {
            for (const std::string& name : state.nodes()) {
                listing.add(describe_compute_node(state, name));
            }
        }
    }
    listing.print();
}

}  // namespace

Entry describe_compute_node(const ClusterState& state, const std::string& name) {
    Entry entry{.line = name + ":"};
    entry.json.set("name", name);
    entry.add("fabric", state.fabric());
    entry.add("address", first_line_of(state.node_path(name, "address")));
    entry.add("ipoib_address", first_line_of(state.node_path(name, "ipoib_address")));
    const std::vector<std::string> hcas = hcas_of(state, name);
    Json list = Json::array();
    for (const std::string& hca : hcas) {
        list.append(Json(hca));
    }
    entry.json.set("hcas", std::move(list));
    entry.line += hcas.empty() ? "" : " hcas " + escape_controls(join(hcas, ","));
    return entry;
}

Command node_object() {
    const Operand host{"HOST", "A node's name, or one of its HCAs"};
    return {.name = "node",
            .summary = "Hosts of a fabric, as namespaces",
            .subcommands = {
                {.name = "exec",
                 .summary = "Run a command in a node",
                 .operands = {host},
                 .rest = Operand{"COMMAND", "A program and its arguments; by default a shell"},
                 .run = exec},
                {.name = "show",
                 .summary = "List nodes, with their addresses and HCAs",
                 .operands = {{.name = host.name, .help = host.help, .optional = true}},
                 .run = show},
            }};
}

}  // namespace softib
