// SPDX-License-Identifier: GPL-2.0
// Sends the netlink requests that create a fabric's nodes and cables, and then commits it.
#include "topology/create.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "cli/settings.hpp"
#include "util/error.hpp"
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

Request node_request(const Plan& plan, size_t index) {
    const Node& node = plan.topology.nodes[index];
    Request request = fabric_request(SOFTIB_CMD_NODE_NEW, plan);
    request.put_string(SOFTIB_A_NODE, plan.names[index])
        .put_number<uint8_t>(SOFTIB_A_TYPE, code_of(node.type))
        .put_number<uint8_t>(SOFTIB_A_PORT_COUNT, node.ports)
        .put_number<uint64_t>(SOFTIB_A_GUID, node.guid)
        .put_number<uint64_t>(SOFTIB_A_SYSTEM_GUID, node.system_guid)
        .put_bytes(SOFTIB_A_DESCRIPTION, node.description.data(), node.description.size());
    if (!node.is_switch()) {
        request.put_bytes(SOFTIB_A_PORT_GUIDS, node.port_guids.data(),
                          node.port_guids.size() * sizeof(Guid));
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
    if (cable.rate.width) {
        put_width(request, *cable.rate.width);
    }
    if (cable.rate.speed) {
        put_speed(request, *cable.rate.speed);
    }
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

void warn_of_unsupported(const Topology& topology) {
    if (std::ranges::any_of(topology.cables,
                            [](const Cable& cable) { return cable.rate.speed == Speed::Xdr; })) {
        warn_of_xdr();
    }
    const auto odd = std::ranges::find_if(topology.nodes, [](const Node& node) {
        return node.is_switch() && node.port_guid(0) != node.guid;
    });
    if (odd != topology.nodes.end()) {
        report(fmt::format("warning: a switch's port GUID will be its node GUID, unlike that of {}",
                           quote(odd->name)));
    }
}

}  // namespace

void create_fabric(Module& module, const Plan& plan) {
    module.change(fabric_request(SOFTIB_CMD_FABRIC_NEW, plan));
    warn_of_unsupported(plan.topology);
    try {
        Progress progress;
        add_nodes(module, plan, progress);
        add_cables(module, plan, progress);
        module.change(fabric_request(SOFTIB_CMD_FABRIC_COMMIT, plan));
    } catch (const std::exception&) {
        // Closing the socket also removes an uncommitted fabric, but possibly after the tool has
        // exited.
        try {
            module.change(fabric_request(SOFTIB_CMD_FABRIC_DEL, plan));
        } catch (const Error& error) {
            report(fmt::format("cannot remove {}: {}", plan.fabric, error.what()));
        }
        throw;
    }
}

}  // namespace softib
