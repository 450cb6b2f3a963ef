// SPDX-License-Identifier: GPL-2.0
// Creates and removes the namespaces, netdevs and files of compute nodes, mostly with ip(8).
#include "cluster/nodes.hpp"

#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "cluster/enter.hpp"
#include "cluster/system.hpp"
#include "util/descriptor.hpp"
#include "util/files.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

namespace fs = std::filesystem;

constexpr unsigned own_host_number = 254;
constexpr unsigned set_up_seconds = 60;

// The IPoIB netdev of port n of a node, counted over all its HCAs, is named ib<n>.
unsigned port_count(const Plan& plan, const ComputeNode& node) {
    unsigned count = 0;
    for (const size_t hca : node.hcas) {
        count += plan.topology.nodes[hca].ports;
    }
    return count;
}

// Network 1 is for each node's first cabled port, and the other ports follow in their order.
unsigned network_of(unsigned port, unsigned first_cabled) {
    return port == first_cabled ? 1 : port + (port < first_cabled ? 2 : 1);
}

void require_free(const Plan& plan, const ClusterState& state) {
    const std::string management = state.management_name();
    for (const ComputeNode& node : plan.compute_nodes) {
        if (node.name == management || exists(netns_path(node.name))) {
            throw Error("a network namespace {} exists already", node.name);
        }
        if (port_count(plan, node) >= ClusterState::networks) {
            throw Error("{} has more than the limit of {} ports", node.name,
                        ClusterState::networks - 1);
        }
    }
    if (exists(netns_path(management)) || exists("/sys/class/net/" + management)) {
        throw Error("a network namespace or a netdev {} exists already", management);
    }
}

// The tool as it was started: by a name that PATH finds, or by a path.
std::string own_command() {
    const fs::path command = program_invocation_name;
    return command.has_parent_path() ? fs::absolute(command) : command;
}

void write_files(const ClusterState& state, const Plan& plan) {
    std::string hosts;
    std::string hydra;
    std::string open_mpi;
    for (unsigned number = 1; const ComputeNode& node : plan.compute_nodes) {
        fs::create_directories(state.node_path(node.name, "shm"));
        fs::permissions(state.node_path(node.name, "shm"), fs::perms::all | fs::perms::sticky_bit);
        write_file(state.node_path(node.name, "address"), state.address(0, number));
        write_file(state.node_path(node.name, "ipoib_address"), state.address(1, number));
        write_file(state.node_path(node.name, "hcas"),
                   join(node.hcas, "\n", [&](size_t hca) { return parent_of(plan.names[hca]); }));
        hosts += fmt::format("{0} {2}\n{1} {2}-ib\n", state.address(0, number),
                             state.address(1, number), node.name);
        hydra += node.name + "\n";
        open_mpi += node.name + " slots=1\n";
        number++;
    }
    write_file(state.path("hosts"), hosts + contents_of("/etc/hosts"));
    write_file(state.path("hydra.hosts"), hydra);
    write_file(state.path("openmpi.hosts"), open_mpi);
    write_file(state.path("rsh"),
               fmt::format("#!/bin/sh\nexec {} node exec \"$@\"\n", shell_word(own_command())));
    fs::permissions(state.path("rsh"), fs::perms::owner_all);
    fs::create_directory(state.path("sys"));
    check_call(mount("/sys", state.path("sys").c_str(), nullptr, MS_BIND, nullptr), "bind /sys");
    // Or the mounts over /sys in a node would appear here too.
    check_call(mount(nullptr, state.path("sys").c_str(), nullptr, MS_PRIVATE, nullptr),
               "make a mount private");
}

// The names of the fabric's network namespaces, each with the file that keeps it. The name may pass
// to another namespace, if a user deletes it.
std::map<std::string, std::string> namespaces_of(const ClusterState& state) {
    std::map<std::string, std::string> files{{state.management_name(), state.path("management")}};
    for (const std::string& node : state.nodes()) {
        files.emplace(node, state.node_path(node, "net"));
    }
    return files;
}

// The bridge has a namespace of its own, where this machine's firewall does not filter it.
void create_management_network(const ClusterState& state, const Plan& plan) {
    const std::string name = state.management_name();
    std::string here = fmt::format(
        "netns add {0}\nlink add {0} type veth peer name host netns {0}\n"
        "address add {1}/24 dev {0}\nlink set {0} up\n",
        name, state.address(0, own_host_number));
    std::string there = "link add br0 up type bridge\nlink set host master br0 up\n";
    for (unsigned number = 1; const ComputeNode& node : plan.compute_nodes) {
        here += fmt::format("netns add {}\n", node.name);
        there += fmt::format("link add node{0} master br0 up type veth peer name eth0 netns {1}\n",
                             number++, node.name);
    }
    ip("", here);
    for (const auto& [netns, file] : namespaces_of(state)) {
        write_file(file, "");
        check_call(mount(netns_path(netns).c_str(), file.c_str(), nullptr, MS_BIND, nullptr),
                   "keep the namespace {}", netns);
    }
    ip(name, there);
}

// Programs use shared memory in place of the fabric if they have the same IPC namespace. Returns
// the cookie of the node's network namespace.
uint64_t create_ipc_namespace(const ClusterState& state, const std::string& node) {
    const std::string path = state.node_path(node, "ipc");
    write_file(path, "");
    const ProcessResult result = run_in_child(
        [&] {
            check_call(unshare(CLONE_NEWIPC), "create an IPC namespace");
            check_call(mount("/proc/self/ns/ipc", path.c_str(), nullptr, MS_BIND, nullptr),
                       "keep an IPC namespace");
            join_namespace(netns_path(node), CLONE_NEWNET);
            fmt::print("{}", netns_cookie());
        },
        set_up_seconds);
    if (!result.succeeded) {
        throw Error("{}", result.error_text);
    }
    return parse_number(result.output).value();
}

// In exclusive mode the RDMA core shows a device in one namespace only, so it has to move. Its
// IPoIB netdevs are then made anew: in the node by recent kernels, and here by older ones.
void give_hcas(Module& module, const ClusterState& state, const Plan& plan, const ComputeNode& node,
               bool is_exclusive) {
    const uint64_t cookie = create_ipc_namespace(state, node.name);
    const std::vector<std::string> parents = state.hca_parents(node.name);
    std::string moves;
    for (size_t i = 0, first_port = 0; i < node.hcas.size(); i++) {
        const std::string& name = plan.names[node.hcas[i]];
        module.change(new_request(SOFTIB_CMD_NODE_SET)
                          .put_string(SOFTIB_A_NODE, name)
                          .put_number<uint64_t>(SOFTIB_A_NETNS_COOKIE, cookie));
        if (is_exclusive) {
            run_required({"rdma", "dev", "set", name, "netns", node.name});
        }
        const std::string netdevs = fmt::format("/sys/{}/net/", parents[i]);
        for (const std::string& netdev : entries_of(netdevs)) {
            const auto port = parse_number(first_line_of(netdevs + netdev + "/dev_port"));
            moves += fmt::format("link set dev {} netns {} name ib{}\n", netdev, node.name,
                                 first_port + port.value_or(0));
        }
        first_port += plan.topology.nodes[node.hcas[i]].ports;
    }
    if (!moves.empty()) {
        ip("", moves);
    }
}

// IPv6 is left off, since its multicast would raise error counters in an idle fabric.
void configure_netdevs(const ClusterState& state, const Plan& plan, const ComputeNode& node,
                       unsigned number) {
    std::string commands = fmt::format(
        "link set lo up\naddress add {}/24 dev eth0\nlink set eth0 up\n", state.address(0, number));
    const unsigned first_cabled = first_cabled_port(plan, node).value_or(0);
    for (unsigned port = 0; port < port_count(plan, node); port++) {
        commands += fmt::format(
            "address add {0}/24 dev ib{1}\nlink set ib{1} addrgenmode none\nlink set ib{1} up\n",
            state.address(network_of(port, first_cabled), number), port);
    }
    ip(node.name, commands);
}

}  // namespace

std::optional<unsigned> first_cabled_port(const Plan& plan, const ComputeNode& node) {
    for (unsigned index = 0; const size_t hca : node.hcas) {
        for (PortId end{hca, 1}; end.port <= plan.topology.nodes[hca].ports; end.port++, index++) {
            if (std::ranges::any_of(plan.topology.cables, [&](const Cable& cable) {
                    return cable.a == end || cable.b == end;
                })) {
                return index;
            }
        }
    }
    return std::nullopt;
}

void create_nodes(Module& module, const ClusterState& state, const Plan& plan) {
    require_free(plan, state);
    const bool is_exclusive =
        run_required({"rdma", "system", "show"}).find("exclusive") != std::string::npos;
    write_files(state, plan);
    create_management_network(state, plan);
    for (unsigned number = 1; const ComputeNode& node : plan.compute_nodes) {
        require_uninterrupted();
        give_hcas(module, state, plan, node, is_exclusive);
        configure_netdevs(state, plan, node, number++);
    }
}

// A port that opensm has not made Active, such as one whose cable is pulled, is not waited for.
void await_ipoib(const ClusterState& state, const Plan& plan) {
    for (const ComputeNode& node : plan.compute_nodes) {
        const ProcessResult result = run_in_child(
            [&] {
                enter_node(state, node.name);
                for (const std::string& netdev : entries_of("/sys/class/net")) {
                    const std::string path = "/sys/class/net/" + netdev;
                    const auto hcas = entries_of(path + "/device/infiniband");
                    const auto port = parse_number(first_line_of(path + "/dev_port"));
                    const auto is_ready = [&] {
                        return first_line_of(path + "/carrier") == "1" ||
                               !first_line_of(fmt::format("{}/device/infiniband/{}/ports/{}/state",
                                                          path, hcas[0], port.value_or(0) + 1))
                                    .ends_with("ACTIVE");
                    };
                    if (!hcas.empty() && !await(std::chrono::seconds(set_up_seconds), is_ready)) {
                        throw Error("{} has not joined IPoIB's broadcast group", netdev);
                    }
                }
            },
            0);
        require_uninterrupted();
        if (!result.succeeded) {
            throw Error("{}: {}", node.name, result.error_text);
        }
    }
}

void remove_nodes(const ClusterState& state) {
    if (state.nodes().empty()) {
        return;
    }
    std::set<FileIdentity> namespaces;
    std::string commands;
    if (exists("/sys/class/net/" + state.management_name())) {
        commands = fmt::format("link delete {}\n", state.management_name());
    }
    for (const auto& [name, file] : namespaces_of(state)) {
        // The file is missing only if `fabric up` has failed while it made the namespaces.
        const auto named = identity_of(netns_path(name));
        if (const auto own = exists(file) ? identity_of(file) : named) {
            namespaces.insert(*own);
            commands += named == own ? fmt::format("netns delete {}\n", name) : "";
        }
    }
    kill_processes([&](const std::string& process) {
        const auto identity = identity_of(process + "/ns/net");
        return identity && namespaces.contains(*identity);
    });
    if (!commands.empty()) {
        ip("", commands);
    }
}

}  // namespace softib
