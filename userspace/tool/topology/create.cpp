// SPDX-License-Identifier: GPL-2.0
// Sends the netlink requests that create a fabric's nodes and cables, and then commits it.
#include "topology/create.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "cli/settings.hpp"
#include "cluster/cluster.hpp"
#include "util/blocked_signals.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// Prints progress. On a terminal it rewrites one line; otherwise it prints a line each second.
class Progress {
public:
    Progress() = default;
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() {
        if (shown_ && terminal_) {
            std::fputs("\r\033[K", stderr);
        }
    }

    void update(size_t done, size_t total, const char* things) {
        if (Clock::now() < due_) {
            return;
        }
        std::fprintf(stderr, "%ssoftib: %zu of %zu %s%s", terminal_ ? "\r" : "", done, total,
                     things, terminal_ ? "\033[K" : "\n");
        due_ = Clock::now() + std::chrono::milliseconds(terminal_ ? 100 : 1000);
        shown_ = true;
    }

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point due_ = Clock::now() + std::chrono::seconds(1);
    bool terminal_ = isatty(STDERR_FILENO) != 0;
    bool shown_ = false;
};

Request fabric_request(softib_command command, const Plan& plan) {
    return new_request(command).put_string(SOFTIB_A_FABRIC, plan.fabric);
}

void put_end_ports(Request& request, const Node& node) {
    std::vector<uint16_t> lids;
    std::vector<uint8_t> lmcs;
    for (unsigned port = 1; port <= node.port_guids.size(); port++) {
        lids.push_back(node.lid(port).base);
        lmcs.push_back(node.lid(port).lmc);
    }
    request.put_bytes(SOFTIB_A_PORT_GUIDS, node.port_guids.data(), lids.size() * sizeof(Guid))
        .put_bytes(SOFTIB_A_LIDS, lids.data(), lids.size() * sizeof(uint16_t))
        .put_bytes(SOFTIB_A_LMCS, lmcs.data(), lmcs.size());
}

Request node_request(const Plan& plan, size_t index) {
    const Node& node = plan.topology.nodes[index];
    Request request = fabric_request(SOFTIB_CMD_NODE_NEW, plan);
    request.put_string(SOFTIB_A_NODE, plan.names[index])
        .put_number<uint8_t>(SOFTIB_A_TYPE, code_of(node.type))
        .put_number<uint8_t>(SOFTIB_A_PORT_COUNT, node.ports)
        .put_number<uint64_t>(SOFTIB_A_GUID, node.guid)
        .put_number<uint64_t>(SOFTIB_A_SYSTEM_GUID, node.system_guid.value_or(node.guid))
        .put_bytes(SOFTIB_A_DESCRIPTION, node.description.data(), node.description.size())
        .put_number<uint32_t>(SOFTIB_A_VENDOR_ID, node.vendor_id)
        .put_number<uint16_t>(SOFTIB_A_DEVICE_ID, node.device_id);
    put_end_ports(request, node);
    if (node.enhanced_port0) {
        request.put_flag(SOFTIB_A_ENHANCED_PORT0);
    }
    if (node.is_switch() && plan.adaptive) {
        request.put_number<uint8_t>(SOFTIB_A_ADAPTIVE, 1);
    }
    if (plan.devices.contains(index)) {
        request.put_flag(SOFTIB_A_DEVICE);
    }
    return request;
}

Request cable_request(const Plan& plan, const Cable& cable) {
    Request request = new_request(SOFTIB_CMD_CABLE_NEW);
    request.put_number<uint8_t>(SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_MEMORY)
        .put_string(SOFTIB_A_NODE, plan.names[cable.a.node])
        .put_number<uint8_t>(SOFTIB_A_PORT, cable.a.port)
        .put_string(SOFTIB_A_PEER_NODE, plan.names[cable.b.node])
        .put_number<uint8_t>(SOFTIB_A_PEER_PORT, cable.b.port);
    put_port_rate(request, {std::max(cable.rate.width, cable.could_be.width),
                            std::max(cable.rate.speed, cable.could_be.speed)});
    put_cable_rate(request, cable.rate);
    if (plan.bit_rate != 0) {
        request.put_number<uint64_t>(SOFTIB_A_RATE, plan.bit_rate);
    }
    return request;
}

void add_nodes(Module& module, const Plan& plan, Progress& progress) {
    const auto& nodes = plan.topology.nodes;
    // Self-start is turned off for such a fabric: each switch would assign the same LIDs, and a
    // router needs subnet prefixes from an SM.
    const bool needs_sm =
        plan.topology.count(NodeType::Switch) > 1 || plan.topology.count(NodeType::Router) > 0;
    for (size_t i = 0; i < nodes.size(); i++) {
        progress.update(i, nodes.size(), "nodes");
        Request request = node_request(plan, i);
        if (needs_sm) {
            request.put_flag(SOFTIB_A_NO_SELF_START);
        }
        try {
            module.change(std::move(request));
        } catch (const Error& error) {
            throw Error("cannot add {}: {}", quote(nodes[i].name), error.what());
        }
    }
}

void add_cables(Module& module, const Plan& plan, Progress& progress) {
    const auto& [nodes, cables] = plan.topology;
    for (size_t i = 0; i < cables.size(); i++) {
        progress.update(i, cables.size(), "cables");
        try {
            module.change(cable_request(plan, cables[i]));
        } catch (const Error& error) {
            throw Error("cannot cable port {} of {}: {}", cables[i].a.port,
                        quote(nodes[cables[i].a.node].name), error.what());
        }
    }
}

uint64_t available_bytes() {
    constexpr std::string_view key = "MemAvailable:";
    const std::string text = read_file("/proc/meminfo", SIZE_MAX);
    return std::stoull(text.substr(text.find(key) + key.size())) << 10;
}

// If IPoIB is built with connected mode, it fills an SRQ with buffers of 64 KiB for each new port.
// The kernel would kill processes to find that memory.
void require_memory_for_ipoib(const Plan& plan) {
    constexpr uint64_t other_bytes_of_port = 5 << 20;
    const std::string parameters = "/sys/module/ib_ipoib/parameters/";
    if (!exists(parameters + "max_nonsrq_conn_qp")) {
        return;
    }
    const uint64_t buffers =
        parse_number(first_line_of(parameters + "recv_queue_size")).value_or(0);
    uint64_t needed = 0;
    for (const size_t hca : plan.devices) {
        needed += plan.topology.nodes[hca].ports * ((buffers << 16) + other_bytes_of_port);
    }
    if (const uint64_t available = available_bytes(); needed > available) {
        throw Error("with IPoIB, {} would take {} MiB of memory, and {} MiB are available",
                    counted(plan.devices.size(), "RDMA device"), needed >> 20, available >> 20);
    }
}

void add_nodes_and_cables(Module& module, const Plan& plan) {
    Progress progress;
    add_nodes(module, plan, progress);
    add_cables(module, plan, progress);
}

}  // namespace

void create_fabric(Module& module, const Plan& plan) {
    module.change(fabric_request(SOFTIB_CMD_FABRIC_NEW, plan));
    try {
        load_rdma_modules(plan);
        require_memory_for_ipoib(plan);
        add_nodes_and_cables(module, plan);
        run_directives(plan.directives, plan.names);
        create_cluster(module, plan);
        module.change(fabric_request(SOFTIB_CMD_FABRIC_COMMIT, plan));
    } catch (const std::exception&) {
        // Closing the socket also removes an uncommitted fabric, but possibly after the tool has
        // exited.
        try {
            destroy_fabric(module, plan.fabric);
        } catch (const Error& error) {
            report(fmt::format("cannot remove {}: {}", plan.fabric, error.what()));
        }
        throw;
    }
}

void destroy_fabric(Module& module, const std::string& name) {
    const BlockedSignals blocked;
    // If the nodes went first, IPoIB would wait in vain for opensm to confirm that it has left.
    module.change(new_request(SOFTIB_CMD_FABRIC_DEL).put_string(SOFTIB_A_FABRIC, name));
    remove_cluster(name);
}

}  // namespace softib
