// SPDX-License-Identifier: GPL-2.0
// Formats the nodes and cables of a topology as ibnetdiscover's lines and as JSON.
#include "topology/write.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "util/text.hpp"

namespace softib {
namespace {

struct Spelling {
    char initial;
    std::string_view guid_key;
    std::string_view keyword;
};

const Spelling& spelling(const Node& node) {
    static constexpr std::array<Spelling, 3> by_type{
        {{'S', "switchguid", "Switch"}, {'H', "caguid", "Ca"}, {'R', "rtguid", "Rt"}}};
    return by_type.at(static_cast<size_t>(node.type));
}

std::string identifier(const Node& node) {
    return fmt::format("\"{}-{:016x}\"", spelling(node).initial, node.guid);
}

std::string lid_text(PortLid lid) {
    return fmt::format("lid {} lmc {}", lid.base, lid.lmc);
}

std::string node_lines(const Node& node) {
    std::string text = fmt::format("\nvendid={:#x}\ndevid={:#x}\n", node.vendor_id, node.device_id);
    if (const Guid system_guid = node.system_guid.value_or(node.guid); system_guid != 0) {
        text += fmt::format("sysimgguid={:#x}\n", system_guid);
    }
    text += fmt::format("{}={:#x}", spelling(node).guid_key, node.guid);
    if (node.is_switch()) {
        text += fmt::format("({:x})", node.port_guid(0));
    }
    text += fmt::format("\n{}\t{} {}\t\t# \"{}\"", spelling(node).keyword, node.ports,
                        identifier(node), blank_controls(node.description));
    if (node.is_switch()) {
        text += fmt::format(" {} port 0 {}", node.enhanced_port0 ? "enhanced" : "base",
                            lid_text(node.lid(0)));
    }
    return text + "\n";
}

std::string port_label(const Node& node, unsigned port, std::string_view before_guid = "") {
    return node.is_switch() ? fmt::format("[{}]", port)
                            : fmt::format("[{}]{}({:x}) ", port, before_guid, node.port_guid(port));
}

// The port line for `cable.a`. ibnetdiscover puts a space before the peer's port GUID unless the
// line is a switch's.
std::string port_line(const Topology& topology, const Cable& cable) {
    const Node& node = topology.nodes[cable.a.node];
    const Node& peer = topology.nodes[cable.b.node];
    const auto& [width, speed] = cable.rate;
    return fmt::format("{}\t{}{}\t\t# {}\"{}\" lid {} {}{}\n", port_label(node, cable.a.port),
                       identifier(peer),
                       port_label(peer, cable.b.port, node.is_switch() ? "" : " "),
                       node.is_switch() ? "" : lid_text(node.lid(cable.a.port)) + " ",
                       blank_controls(peer.description), peer.lid(cable.b.port).base,
                       width ? name_of(*width) : "??", speed ? name_of(*speed) : "???");
}

Json node_json(const Node& node) {
    Json port_guids = Json::array();
    Json lids = Json::array();
    Json lmcs = Json::array();
    for (unsigned port = 1; port <= node.port_guids.size(); port++) {
        port_guids.append(Json(guid_text(node.port_guid(port))));
        lids.append(Json(unsigned{node.lid(port).base}));
        lmcs.append(Json(unsigned{node.lid(port).lmc}));
    }
    Json json;
    json.set("type", name_of(node.type));
    json.set("name", node.name);
    json.set("description", node.description);
    json.set("ports", node.ports);
    json.set("guid", guid_text(node.guid));
    json.set("system_guid", guid_text(node.system_guid.value_or(node.guid)));
    json.set("port_guids", std::move(port_guids));
    json.set("vendor_id", node.vendor_id);
    json.set("device_id", node.device_id);
    json.set("lids", std::move(lids));
    json.set("lmcs", std::move(lmcs));
    json.set("enhanced_port0", node.enhanced_port0);
    return json;
}

Json cable_json(const Topology& topology, const Cable& cable) {
    Json ends = Json::array();
    for (const PortId end : {cable.a, cable.b}) {
        Json json;
        json.set("guid", guid_text(topology.nodes[end.node].guid));
        json.set("port", end.port);
        ends.append(std::move(json));
    }
    const auto& [width, speed] = cable.rate;
    Json json;
    json.set("ends", std::move(ends));
    json.set("width", width ? Json(name_of(*width)) : Json());
    json.set("speed", speed ? Json(name_of(*speed)) : Json());
    return json;
}

}  // namespace

std::string summary(const Topology& topology) {
    return fmt::format("{} switches, {} HCAs, {} routers, {} cables",
                       topology.count(NodeType::Switch), topology.count(NodeType::Hca),
                       topology.count(NodeType::Router), topology.cables.size());
}

Json summary_json(const Topology& topology) {
    Json json;
    json.set("switches", topology.count(NodeType::Switch));
    json.set("hcas", topology.count(NodeType::Hca));
    json.set("routers", topology.count(NodeType::Router));
    json.set("cables", topology.cables.size());
    return json;
}

std::string to_text(const Topology& topology) {
    std::vector<Cable> from_each_end = topology.cables;
    for (const Cable& cable : topology.cables) {
        from_each_end.push_back({cable.b, cable.a, cable.rate});
    }
    std::ranges::sort(from_each_end, {}, &Cable::a);

    std::string text = fmt::format("#\n# Topology file: {}\n#\n", summary(topology));
    if (!std::ranges::all_of(topology.nodes, &std::vector<Directive>::empty, &Node::directives)) {
        text += fmt::format("#softib {}\n", format_directive);
    }
    auto cable = from_each_end.begin();
    for (size_t index = 0; index < topology.nodes.size(); index++) {
        text += node_lines(topology.nodes[index]);
        for (; cable != from_each_end.end() && cable->a.node == index; ++cable) {
            text += port_line(topology, *cable);
        }
        for (const Directive& directive : topology.nodes[index].directives) {
            text += fmt::format("#softib {}\n", blank_controls(directive.text));
        }
    }
    return text;
}

Json to_json(const Topology& topology) {
    Json nodes = Json::array();
    for (const Node& node : topology.nodes) {
        nodes.append(node_json(node));
    }
    Json links = Json::array();
    for (const Cable& cable : topology.cables) {
        links.append(cable_json(topology, cable));
    }
    Json json = summary_json(topology);
    json.set("nodes", std::move(nodes));
    json.set("links", std::move(links));
    return json;
}

}  // namespace softib
