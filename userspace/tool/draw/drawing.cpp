// SPDX-License-Identifier: GPL-2.0
// Builds the graph of a fabric from snapshots or from a topology, and writes it as JSON.
#include "draw/drawing.hpp"

#include <algorithm>

#include "cli/json_writer.hpp"
#include "topology/plan.hpp"

namespace softib {
namespace {

Vertex vertex_for(const std::string& name, const std::string& description, NodeType type) {
    Vertex vertex{.name = name, .description = description};
    if (type != NodeType::Hca) {
        vertex.kind = type == NodeType::Switch ? Vertex::Switch : Vertex::Router;
    }
    return vertex;
}

CableStatus status_of(const Activity& activity, PortId near) {
    CableStatus status{.forward_rate = activity.at(near).tx_rate,
                       .backward_rate = activity.at(near).rx_rate};
    const auto add = [&](PortId end) {
        const LivePort& port = activity.now().at(end);
        status.state = std::min(status.state, port.state);
        status.pulled |= port.cable && port.cable->pulled;
        status.faulty |= port.faulty;
        status.stalled = std::max(status.stalled, activity.at(end).stalled);
        status.errors += count_errors(port.counters);
        status.new_errors += count_errors(activity.at(end).deltas);
    };
    add(near);
    if (const auto far = activity.now().at(near).peer()) {
        add(*far);
    }
    return status;
}

// Returns the far end of a cable that leaves this host, and adds its vertex if there is none yet.
PortId far_end(Drawing& drawing, std::map<std::string, size_t>& known, const LiveCable& cable) {
    Vertex vertex{.name = cable.carrier(), .kind = Vertex::Network};
    if (cable.peer_guid != 0) {
        vertex = {.name = guid_text(cable.peer_guid), .kind = Vertex::Remote};
    }
    const auto [entry, is_new] = known.emplace(vertex.name, drawing.vertices.size());
    if (is_new) {
        drawing.vertices.push_back(vertex);
    }
    return {entry->second, cable.peer_port};
}

void write_end(JsonWriter& json, const Drawing& drawing, const Edge& cable, PortId end) {
    json.set("node", drawing.vertices[end.node].name);
    if (end.port != 0) {
        json.set("port", end.port);
    }
    if (const auto& status = cable.status) {
        json.set("tx_rate", end == cable.a ? status->forward_rate : status->backward_rate);
    }
}

void write_cable(JsonWriter& json, const Drawing& drawing, const Edge& cable) {
    json.array("ends", [&] {
        for (const PortId end : {cable.a, cable.b}) {
            json.object([&] { write_end(json, drawing, cable, end); });
        }
    });
    if (!cable.carrier.empty()) {
        json.set("carrier", cable.carrier);
    }
    if (const auto& status = cable.status) {
        json.set("state", name_of(status->state));
        json.set("pulled", status->pulled);
        json.set("fault", status->faulty);
        json.set("stalled_percent", status->stalled);
        json.set("errors", status->errors);
        json.set("new_errors", status->new_errors);
    }
}

void write_vertex(JsonWriter& json, const Vertex& vertex) {
    const std::array<std::string_view, 5> kinds{name_of(NodeType::Hca), name_of(NodeType::Switch),
                                                name_of(NodeType::Router), "remote", "network"};
    json.set("name", vertex.name);
    json.set("type", kinds[vertex.kind]);
    json.set("description", vertex.description);
}

}  // namespace

Drawing drawing_of(const Activity& activity) {
    const Snapshot& now = activity.now();
    const std::vector<PortId> ends = now.port_ids();
    Drawing drawing;
    drawing.vertices.reserve(now.nodes.size());
    drawing.cables.reserve(ends.size() / 2);
    for (const LiveNode& node : now.nodes) {
        drawing.vertices.push_back(
            vertex_for(node.name, node.roce ? "RoCE" : node.description, node.type));
    }
    std::map<std::string, size_t> outside;
    for (const PortId end : ends) {
        const auto& cable = now.at(end).cable;
        if (!cable || now.is_unused(end) || (cable->peer && *cable->peer < end)) {
            continue;
        }
        drawing.cables.push_back(
            {.a = end,
             .b = cable->peer ? *cable->peer : far_end(drawing, outside, *cable),
             .carrier = cable->carrier(),
             .status = status_of(activity, end)});
    }
    return drawing;
}

Drawing drawing_of(const Topology& topology) {
    const std::vector<std::string> names = name_nodes(topology, {});
    Drawing drawing;
    for (size_t i = 0; i < names.size(); i++) {
        const Node& node = topology.nodes[i];
        drawing.vertices.push_back(vertex_for(names[i], node.description, node.type));
    }
    for (const Cable& cable : topology.cables) {
        drawing.cables.push_back({.a = cable.a, .b = cable.b});
    }
    return drawing;
}

std::string json_text(const Drawing& drawing) {
    constexpr size_t expected_item_bytes = 192;
    JsonWriter json((drawing.vertices.size() + drawing.cables.size()) * expected_item_bytes);
    json.object([&] {
        json.array("nodes", [&] {
            for (const Vertex& vertex : drawing.vertices) {
                json.object([&] { write_vertex(json, vertex); });
            }
        });
        json.array("cables", [&] {
            for (const Edge& cable : drawing.cables) {
                json.object([&] { write_cable(json, drawing, cable); });
            }
        });
    });
    return json.finish();
}

}  // namespace softib
