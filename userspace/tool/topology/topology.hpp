// SPDX-License-Identifier: GPL-2.0
// The description of a fabric that is read from a file or generated: its nodes and cables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <rdma/softib-netlink.h>

namespace softib {

constexpr size_t max_nodes = SOFTIB_MAX_NODES;
constexpr size_t max_total_ports = size_t{1} << 19;
constexpr unsigned max_node_ports = SOFTIB_MAX_PORTS;
constexpr size_t max_description_bytes = SOFTIB_DESCRIPTION_LEN;
constexpr uint16_t max_unicast_lid = 0xbfff;
constexpr uint8_t max_lmc = 7;
// A file has directives only after this one, so that no comment is taken for one.
constexpr std::string_view format_directive = "format 2";

using Guid = uint64_t;

enum class NodeType { Switch, Hca, Router };

// The values of each of these enums are in ascending order.
enum class Width { X1, X2, X4, X8, X12 };
enum class Speed { Sdr, Ddr, Qdr, Fdr10, Fdr, Edr, Hdr, Ndr, Xdr };

// A member is empty if the file does not give it.
struct Rate {
    std::optional<Width> width;
    std::optional<Speed> speed;

    bool operator==(const Rate&) const = default;
};

// A port answers to the 2^lmc LIDs from `base` on.
struct PortLid {
    uint16_t base = 0;  // 0 if the port has no LID
    uint8_t lmc = 0;

    bool operator==(const PortLid&) const = default;
};

// The text of a "#softib TEXT" line, which the reader does not interpret.
struct Directive {
    size_t line = 0;
    std::string text = {};

    bool operator==(const Directive& other) const { return text == other.text; }
};

struct Node {
    NodeType type = NodeType::Hca;
    std::string name = {};         // the unique name by which the file's cables refer to it
    std::string description = {};  // any bytes but NUL
    unsigned ports = 0;
    Guid guid = 0;
    std::optional<Guid> system_guid = {};  // zero if the node reports none
    std::vector<Guid> port_guids = {};     // from port 1 on; a switch has only that of port 0
    uint32_t vendor_id = SOFTIB_VENDOR_ID;
    uint16_t device_id = SOFTIB_DEVICE_ID;
    bool enhanced_port0 = false;
    std::vector<PortLid> lids = {};  // indexed like port_guids
    std::vector<Directive> directives = {};

    size_t end_ports() const { return is_switch() ? 1 : ports; }
    size_t port_index(unsigned port) const { return is_switch() ? 0 : port - 1; }
    Guid port_guid(unsigned port) const { return port_guids[port_index(port)]; }
    PortLid lid(unsigned port) const {
        return port_index(port) < lids.size() ? lids[port_index(port)] : PortLid{};
    }
    bool is_switch() const { return type == NodeType::Switch; }
    bool operator==(const Node&) const = default;
};

struct PortId {
    size_t node;  // index in Topology::nodes
    unsigned port;

    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that the compiler compares with
    auto operator<=>(const PortId&) const = default;
};

struct Cable {
    PortId a;
    PortId b;
    Rate rate;
    Rate could_be = {};  // a higher width or speed that, says iblinkinfo, both ends support

    bool operator==(const Cable&) const = default;
};

struct Topology {
    std::vector<Node> nodes;
    std::vector<Cable> cables;

    size_t count(NodeType type) const;
    bool operator==(const Topology&) const = default;
};

// Replaces each zero or missing GUID with a unique one. A node's GUID is derived from its name, and
// not from its position, so that it stays the same when the file is edited.
void assign_missing_guids(Topology& topology);

// Gives the node the vendor and device IDs of a Mellanox device that supports FDR10. ibnetdiscover
// and iblinkinfo report FDR10 as QDR unless the device ID is one that they know.
void use_fdr10_ids(Node& node);

// JSON output uses this string too, because many JSON readers round numbers to 53 bits.
std::string guid_text(Guid guid);

// These convert between NodeType and the module's enum softib_node_type.
softib_node_type code_of(NodeType type);
NodeType node_type_for(uint64_t code);

unsigned physical_lanes_of(Width width);
std::string_view name_of(NodeType type);
std::string_view name_of(Width width);
std::string_view name_of(Speed speed);
std::optional<Width> parse_width(std::string_view text);
std::optional<Speed> parse_speed(std::string_view text);
std::string width_names();
std::string speed_names();

}  // namespace softib
