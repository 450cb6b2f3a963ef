// SPDX-License-Identifier: GPL-2.0
// Reads nodes, cables and their settings from the module into a Topology.
#include "topology/save.hpp"

#include <map>

#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "module/faults.hpp"
#include "module/nodes.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

std::string rate_words(Rate rate) {
    return (rate.width ? fmt::format(" width {}", name_of(*rate.width)) : "") +
           (rate.speed ? fmt::format(" speed {}", name_of(*rate.speed)) : "");
}

PortLid lid_of(const Reply& reply) {
    return {static_cast<uint16_t>(reply.find_number(SOFTIB_A_LID).value_or(0)),
            static_cast<uint8_t>(reply.find_number(SOFTIB_A_LMC).value_or(0))};
}

class Saver {
public:
    Saver(const std::optional<std::string>& fabric, const WarningSink& warn)
        : fabric_(fabric), warn_(warn) {}

    Topology save(Module& module) {
        module.dump(new_request(SOFTIB_CMD_NODE_GET), [&](const Reply& node) { add_node(node); });
        dump_saved(module, SOFTIB_CMD_PORT_GET, &Saver::add_port);
        dump_saved(module, SOFTIB_CMD_ROUTE_GET, &Saver::add_route);
        dump_saved(module, SOFTIB_CMD_STATUS_GET, &Saver::add_strict_mode);
        dump_saved(module, SOFTIB_CMD_FAULT_GET, &Saver::add_fault);
        return std::move(topology_);
    }

private:
    void dump_saved(Module& module, softib_command command,
                    void (Saver::*add)(const Reply&, PortId)) {
        module.dump(new_request(command), [&](const Reply& reply) {
            if (const auto found = by_name_.find(reply.text(SOFTIB_A_NODE));
                found != by_name_.end()) {
                const unsigned port = reply.find_number(SOFTIB_A_PORT).value_or(0);
                (this->*add)(reply, {found->second, port});
            }
        });
    }

    // Port zero stands for the whole node.
    void direct(PortId where, const std::string& command) {
        topology_.nodes[where.node].directives.push_back(
            {.text = where.port == 0 ? command : fmt::format("[{}] {}", where.port, command)});
    }

    void leave_out(PortId end, std::string_view what) const {
        warn_(fmt::format("warning: {}/{}: {} is not saved", topology_.nodes[end.node].name,
                          end.port, what));
    }

    void add_node(const Reply& reply) {
        if (reply.has(SOFTIB_A_FOREIGN) || !is_in_fabric(reply, fabric_)) {
            return;
        }
        const PortId whole{topology_.nodes.size(), 0};
        Node& node = topology_.nodes.emplace_back(
            Node{.type = node_type_for(reply.number(SOFTIB_A_TYPE)),
                 .name = std::string(reply.text(SOFTIB_A_NODE)),
                 .description = std::string(reply.text(SOFTIB_A_DESCRIPTION)),
                 .ports = static_cast<unsigned>(reply.number(SOFTIB_A_PORT_COUNT)),
                 .guid = reply.number(SOFTIB_A_GUID),
                 .system_guid = reply.number(SOFTIB_A_SYSTEM_GUID),
                 .port_guids = reply.numbers<Guid>(SOFTIB_A_PORT_GUIDS),
                 .vendor_id = static_cast<uint32_t>(reply.number(SOFTIB_A_VENDOR_ID)),
                 .device_id = static_cast<uint16_t>(reply.number(SOFTIB_A_DEVICE_ID)),
                 .enhanced_port0 = reply.has(SOFTIB_A_ENHANCED_PORT0),
                 .lids = {lid_of(reply)}});
        node.port_guids.resize(node.end_ports());
        node.lids.resize(node.port_guids.size());
        by_name_.emplace(node.name, whole.node);
        direct(whole, "name " + shell_word(node.name));
        if (node.type == NodeType::Hca) {
            direct(whole, reply.has(SOFTIB_A_DEVICE) ? "device on" : "device off");
        }
        if (reply.find_number(SOFTIB_A_ADAPTIVE) == 1) {
            direct(whole, "switch set adaptive on");
        }
    }

    void add_port(const Reply& port, PortId end) {
        if (Node& node = topology_.nodes[end.node]; !node.is_switch()) {
            node.port_guids.at(node.port_index(end.port)) = port.number(SOFTIB_A_GUID);
            node.lids.at(node.port_index(end.port)) = lid_of(port);
        }
        const auto peer = port.has(SOFTIB_A_PEER_NODE)
                              ? by_name_.find(port.text(SOFTIB_A_PEER_NODE))
                              : by_name_.end();
        if (peer != by_name_.end()) {
            add_cable_end(port, end,
                          {peer->second, static_cast<unsigned>(port.number(SOFTIB_A_PEER_PORT))});
        } else {
            add_open_port(port, end);
        }
        add_limits(port, end);
    }

    // ibnetdiscover's format has a port's GUID and rate only on the line of its cable.
    void add_open_port(const Reply& port, PortId end) {
        if (!topology_.nodes[end.node].is_switch()) {
            direct(end, "guid " + guid_text(port.number(SOFTIB_A_GUID)));
        }
        if (const Rate own = rate_in(port, SOFTIB_A_MAX_WIDTH, SOFTIB_A_MAX_SPEED);
            own != Rate{Width::X4, Speed::Qdr}) {
            direct(end, "port set" + rate_words(own));
        }
        if (port.has(SOFTIB_A_MEDIUM)) {
            leave_out(end, "its cable, which leaves the saved nodes,");
        }
    }

    // A cable's line has the rate that both ends support. Its settings are written at its second
    // end, since `port set` at either end would undo them.
    void add_cable_end(const Reply& port, PortId end, PortId peer) {
        const Rate own = rate_in(port, SOFTIB_A_MAX_WIDTH, SOFTIB_A_MAX_SPEED);
        const auto first = first_ends_.extract(peer);
        if (!first) {
            first_ends_.emplace(end, own);
            return;
        }
        const Rate other = first.mapped();
        topology_.cables.push_back(
            {peer, end, {std::min(own.width, other.width), std::min(own.speed, other.speed)}});
        if (own != other) {
            direct(peer, "port set" + rate_words(other));
            direct(end, "port set" + rate_words(own));
        }
        std::string settings =
            rate_words(rate_in(port, SOFTIB_A_CABLE_WIDTH, SOFTIB_A_CABLE_SPEED));
        if (port.has(SOFTIB_A_RATE)) {
            settings += " rate " + bit_rate_text(port.number(SOFTIB_A_RATE));
        }
        if (!settings.empty()) {
            direct(end, "cable set" + settings);
        }
        if (port.has(SOFTIB_A_PULLED)) {
            direct(end, "cable pull");
        }
    }

    void add_limits(const Reply& port, PortId end) {
        if (port.has(SOFTIB_A_CEILING)) {
            direct(end, "qos set ceiling " + bit_rate_text(port.number(SOFTIB_A_CEILING)));
        }
        for (unsigned sl = 0; const auto ceiling : port.numbers<uint64_t>(SOFTIB_A_SL_CEILINGS)) {
            if (ceiling != 0) {
                direct(end, fmt::format("qos set sl {} ceiling {}", sl, bit_rate_text(ceiling)));
            }
            sl++;
        }
        for (unsigned vl = 0; const auto percent : port.numbers<uint8_t>(SOFTIB_A_FLOORS)) {
            if (percent != 0) {
                direct(end, fmt::format("qos set vl {} floor {}%", vl, percent));
            }
            vl++;
        }
    }

    void add_route(const Reply& route, PortId router) {
        if (route.has(SOFTIB_A_GATEWAY)) {
            const Prefix prefix{route.number(SOFTIB_A_PREFIX),
                                static_cast<uint8_t>(route.number(SOFTIB_A_PREFIX_LENGTH))};
            direct({router.node, 0}, fmt::format("route add {} via {}", prefix_text(prefix),
                                                 address_text(route.bytes(SOFTIB_A_GATEWAY))));
        }
    }

    void add_strict_mode(const Reply& port, PortId end) {
        if (end.port == 1 && port.find_number(SOFTIB_A_STRICT) == 1) {
            direct({end.node, 0}, "strict set on");
        }
    }

    void add_fault(const Reply& port, PortId end) {
        const Fault fault = get_fault(port.nested(SOFTIB_A_FAULT));
        const bool needs_qp = fault.kind == SOFTIB_FAULT_EVENT && fault.qpn && !fault.chance &&
                              !fault.nth && !fault.opcodes;
        if (fault.below || needs_qp) {
            leave_out(end, "the fault " + quote(fault_text(fault)));
        } else {
            direct(end, "fault set " + fault_text(fault));
        }
    }

    const std::optional<std::string>& fabric_;
    const WarningSink& warn_;
    Topology topology_;
    std::map<std::string, size_t, std::less<>> by_name_;
    std::map<PortId, Rate> first_ends_;  // what the ports support whose cables are half read
};

}  // namespace

Topology read_live_topology(Module& module, const std::optional<std::string>& fabric,
                            const WarningSink& warn) {
    return Saver(fabric, warn).save(module);
}

}  // namespace softib
