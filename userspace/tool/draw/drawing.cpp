// SPDX-License-Identifier: GPL-2.0
#include "draw/drawing.hpp"

#include <algorithm>

#include "topology/plan.hpp"

namespace softib {
namespace {

Box box_for(const std::string& name, const std::string& description, NodeType type) {
    Box box{.name = name, .description = description};
    if (type != NodeType::Hca) {
        box.kind = type == NodeType::Switch ? Box::Switch : Box::Router;
    }
    return box;
}

Condition condition_of(const Activity& activity, End near) {
    Condition condition{.forward_rate = activity.at(near).tx_rate,
                        .backward_rate = activity.at(near).rx_rate};
    const auto add = [&](End end) {
        const LivePort& port = activity.now().at(end);
        condition.state = std::min(condition.state, port.state);
        condition.pulled |= port.cable && port.cable->pulled;
        condition.faulty |= port.faulty;
        condition.stalled = std::max(condition.stalled, activity.at(end).stalled);
        condition.errors += count_errors(port.counters);
        condition.new_errors += count_errors(activity.at(end).rises);
    };
    add(near);
    if (const auto far = activity.now().at(near).peer()) {
        add(*far);
    }
    return condition;
}

// Adds a box for it, unless another wire has.
End far_end(Drawing& drawing, std::map<std::string, size_t>& known, const Cabling& cable) {
    Box box{.name = cable.netdev + cable.address, .kind = Box::Network};
    if (cable.peer_guid != 0) {
        box = {.name = guid_text(cable.peer_guid), .kind = Box::Remote};
    }
    const auto [entry, is_new] = known.emplace(box.name, drawing.boxes.size());
    if (is_new) {
        drawing.boxes.push_back(box);
    }
    return {entry->second, cable.peer_port};
}

Json cable_json(const Drawing& drawing, const Stroke& cable) {
    Json ends = Json::array();
    for (const End end : {cable.a, cable.b}) {
        Json json;
        json.set("node", drawing.boxes[end.node].name);
        if (end.port != 0) {
            json.set("port", end.port);
        }
        if (const auto& condition = cable.condition) {
            json.set("tx_rate",
                     end == cable.a ? condition->forward_rate : condition->backward_rate);
        }
        ends.append(std::move(json));
    }
    Json json;
    json.set("ends", std::move(ends));
    if (!cable.carrier.empty()) {
        json.set("carrier", cable.carrier);
    }
    if (const auto& condition = cable.condition) {
        json.set("state", name_of(condition->state));
        json.set("pulled", condition->pulled);
        json.set("fault", condition->faulty);
        json.set("stalled_percent", condition->stalled);
        json.set("errors", condition->errors);
        json.set("new_errors", condition->new_errors);
    }
    return json;
}

}  // namespace

Drawing drawing_of(const Activity& activity) {
    const Snapshot& now = activity.now();
    Drawing drawing;
    for (const LiveNode& node : now.nodes) {
        drawing.boxes.push_back(
            box_for(node.name, node.roce ? "RoCE" : node.description, node.type));
    }
    std::map<std::string, size_t> outside;
    for (const End end : now.ends()) {
        const auto& cable = now.at(end).cable;
        if (!cable || now.is_spare(end) || (cable->peer && *cable->peer < end)) {
            continue;
        }
        drawing.cables.push_back(
            {.a = end,
             .b = cable->peer ? *cable->peer : far_end(drawing, outside, *cable),
             .carrier = cable->netdev + cable->address,
             .condition = condition_of(activity, end)});
    }
    return drawing;
}

Drawing drawing_of(const Topology& topology) {
    const std::vector<std::string> names = name_nodes(topology, {});
    Drawing drawing;
    for (size_t i = 0; i < names.size(); i++) {
        const Node& node = topology.nodes[i];
        drawing.boxes.push_back(box_for(names[i], node.description, node.type));
    }
    for (const Cable& cable : topology.cables) {
        drawing.cables.push_back({.a = cable.a, .b = cable.b});
    }
    return drawing;
}

Json to_json(const Drawing& drawing) {
    const std::array<std::string_view, 5> kinds{name_of(NodeType::Hca), name_of(NodeType::Switch),
                                                name_of(NodeType::Router), "remote", "network"};
    Json nodes = Json::array();
    for (const Box& box : drawing.boxes) {
        Json json;
        json.set("name", box.name);
        json.set("type", kinds[box.kind]);
        json.set("description", box.description);
        nodes.append(std::move(json));
    }
    Json cables = Json::array();
    for (const Stroke& cable : drawing.cables) {
        cables.append(cable_json(drawing, cable));
    }
    Json json;
    json.set("nodes", std::move(nodes));
    json.set("cables", std::move(cables));
    return json;
}

}  // namespace softib
