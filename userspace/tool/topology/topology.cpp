// SPDX-License-Identifier: GPL-2.0
// Assigns missing GUIDs, and converts node types, widths and speeds to and from their names.
#include "topology/topology.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <unordered_set>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

using Names = std::span<const char* const>;

constexpr std::array node_types{"switch", "hca", "router"};
constexpr std::array node_codes{SOFTIB_NODE_SWITCH, SOFTIB_NODE_HCA, SOFTIB_NODE_ROUTER};
constexpr std::array widths{"1x", "2x", "4x", "8x", "12x"};
constexpr std::array physical_lanes{1U, 2U, 4U, 8U, 12U};
constexpr std::array speeds{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"};

template <typename Enum>
std::optional<Enum> parse(Names names, std::string_view text) {
    for (size_t i = 0; i < names.size(); i++) {
        if (equal_ignoring_case(names[i], text)) {
            return static_cast<Enum>(i);
        }
    }
    return std::nullopt;
}

// FNV-1a, because std::hash may change from one build to the next.
uint32_t stable_hash(std::string_view text, uint32_t hash = 2166136261) {
    for (const unsigned char byte : text) {
        hash = (hash ^ byte) * 16777619;
    }
    return hash;
}

class GuidPool {
public:
    // Returns false if the GUID is already reserved, or is zero.
    bool reserve(Guid guid) { return guid != 0 && taken_.insert(guid).second; }

    // The low byte is the port number, so that a node's port GUIDs can follow its node GUID.
    Guid generate(std::string_view name, unsigned port) {
        for (unsigned attempt = 0;; attempt++) {
            const Guid hash = stable_hash(name, stable_hash(std::to_string(attempt)));
            const Guid guid = Guid{SOFTIB_VENDOR_ID} << 40 | hash << 8 | port;
            if (reserve(guid)) {
                return guid;
            }
        }
    }

private:
    std::unordered_set<Guid> taken_;
};

}  // namespace

size_t Topology::count(NodeType type) const {
    return std::ranges::count(nodes, type, &Node::type);
}

void assign_missing_guids(Topology& topology) {
    GuidPool pool;
    std::unordered_set<Guid> stated_ports;
    for (Node& node : topology.nodes) {
        node.port_guids.resize(node.end_ports());
        pool.reserve(node.guid);
        for (const Guid guid : node.port_guids) {
            pool.reserve(guid);
            stated_ports.insert(guid);
        }
    }
    for (Node& node : topology.nodes) {
        node.guid = node.guid ? node.guid : pool.generate(node.name, 0);
        node.system_guid = node.system_guid.value_or(node.guid);
        if (node.is_switch() && !node.port_guids[0] && !stated_ports.contains(node.guid)) {
            node.port_guids[0] = node.guid;
        }
        for (unsigned port = 1; port <= node.port_guids.size(); port++) {
            if (Guid& guid = node.port_guids[port - 1]; !guid) {
                guid = pool.reserve(node.guid + port) ? node.guid + port
                                                      : pool.generate(node.name, port);
            }
        }
    }
}

void use_fdr10_ids(Node& node) {
    constexpr uint32_t mellanox = 0x2c9;
    constexpr uint16_t switchx = 0xc738;
    constexpr uint16_t connectx3 = 0x1003;
    node.vendor_id = mellanox;
    node.device_id = node.is_switch() ? switchx : connectx3;
}

std::string guid_text(Guid guid) {
    return fmt::format("{:#018x}", guid);
}

softib_node_type code_of(NodeType type) {
    return node_codes.at(static_cast<size_t>(type));
}

NodeType node_type_for(uint64_t code) {
    const auto* found = std::ranges::find(node_codes, code);
    if (found == node_codes.end()) {
        throw Error("the module has a node of type {}; is it of another version?", code);
    }
    return static_cast<NodeType>(found - node_codes.begin());
}

unsigned physical_lanes_of(Width width) {
    return physical_lanes.at(static_cast<size_t>(width));
}

std::string_view name_of(NodeType type) {
    return node_types.at(static_cast<size_t>(type));
}

std::string_view name_of(Width width) {
    return widths.at(static_cast<size_t>(width));
}

std::string_view name_of(Speed speed) {
    return speeds.at(static_cast<size_t>(speed));
}

std::optional<Width> parse_width(std::string_view text) {
    return parse<Width>(widths, text);
}

std::optional<Speed> parse_speed(std::string_view text) {
    return parse<Speed>(speeds, text);
}

std::string width_names() {
    return join(widths, ", ");
}

std::string speed_names() {
    return join(speeds, ", ");
}

}  // namespace softib
