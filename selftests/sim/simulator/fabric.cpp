// SPDX-License-Identifier: GPL-2.0
// Sets up simulated switches, raw ports and cables.
#include "fabric.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace softib::sim {
namespace {

bool is_vacant(const CableEnd& end) {
    return !softib_port_is_up(&end.port) && softib_port_may_train(&end.port) &&
           !end.cable.pinned_guid;
}

}  // namespace

void reconfigure(Node& host, const std::function<void()>& change) {
    softib_engine_enter(&host.engine, host.sim.now());
    change();
    host.wake();
}

void set_rates(Node& host, softib_port& port, softib_rate_change change) {
    reconfigure(host, [&] { softib_rates_change(&port, softib_mem_cable_far_end(&port), change); });
}

void set_pulled(Node& host, softib_port& port, bool pulled) {
    reconfigure(host, [&] { softib_port_set_pulled(&port, pulled); });
}

Switch::Switch(Simulation& /*sim*/, Node& host, uint64_t guid, uint8_t port_count, bool self_start,
               softib_node_type type)
    : softib_switch{}, host(host) {
    static const softib_switch_ops kOps = {
        .link_changed =
            [](softib_switch* sw, u8) {
                auto* self = static_cast<Switch*>(sw);
                Simulation& sim = self->host.sim;
                sim.at(sim.now() + kWorkqueueDelay, [self] { self->renew_offer(); });
            },
        .report = [](softib_switch*, u8, const char*) {},
    };
    if (softib_switch_init(this, &kOps, &host.engine, type, guid, port_count, self_start)) {
        throw std::bad_alloc();
    }
}

Switch::~Switch() {
    offered.clear();
    softib_switch_stop(this);
    softib_switch_destroy(this);
}

uint64_t Switch::total(softib_counter counter) const {
    uint64_t sum = 0;
    for (int number = 0; number <= node.port_count; number++) {
        sum += ports[number].port.counters[counter];
    }
    return sum;
}

void Switch::route(uint16_t lid, uint8_t number) {
    *softib_unicast_entry(node.forwarding, lid) = number;
    node.forwarding->unicast_top = std::max(node.forwarding->unicast_top, lid);
}

void Switch::offer(EthernetSegment& ethernet, uint32_t fabric, bool is_elected) {
    ethernet_ = &ethernet;
    fabric_ = fabric;
    is_elected_ = is_elected;
    renew_offer();
}

void Switch::renew_offer() {
    const auto is_open = [](const CableEnd& end) { return is_vacant(end) && !end.cable.reserved; };
    if (!ethernet_ || std::ranges::any_of(offered, is_open)) {
        return;
    }
    if (offered.size() < node.port_count) {
        CableEnd* first = offered.empty() ? nullptr : &offered.front();
        CableEnd& end = offered.emplace_back(*ethernet_, host, ports[offered.size() + 1].port,
                                             first ? &first->nic : nullptr);
        end.cable.fabric = fabric_;
        end.cable.offered = true;
        end.cable.is_elected = is_elected_;
        if (first) {
            list_add(&end.cable.siblings, &first->cable.siblings);
        }
    } else if (const auto end = std::ranges::find_if(offered, is_vacant); end != offered.end()) {
        end->cable.reserved = false;
        reconfigure(host, [&] { softib_cable_set_pairing(&end->cable, fabric_, 0); });
    }
}

RawPort::RawPort(Simulation& /*sim*/, Node& host, uint16_t own_lid) : softib_port{}, host(host) {
    static const softib_port_ops kOps = {
        .pull = [](softib_port* port, u8 lane) { return static_cast<RawPort*>(port)->pull(lane); },
        .sent = [](softib_port*) {},
        .receive = [](softib_port* port, softib_packet* packet) -> softib_port* {
            softib_parsed_packet opened{};
            if (const softib_packet* parsed = softib_port_parse_packet(port, packet, &opened)) {
                static_cast<RawPort*>(port)->receive(*parsed);
            }
            return nullptr;
        },
        .route = nullptr,
        .next_hop = nullptr,
        .take_drop_report = nullptr,
        .event = [](softib_port*, ib_event_type) {},
        .link_changed = nullptr,
        .integrity_error = nullptr,
        .report = [](softib_port*, const char*) {},
        .send_smp = nullptr,
        .sender = nullptr,
        .fail_request = nullptr,
        .force_event = nullptr,
        .assign_lid = nullptr,
        .is_trunked = nullptr,
    };
    const softib_identity identity{0x9000U + own_lid, SOFTIB_NODE_HCA, 1};
    softib_port_init(this, &kOps, &host.engine, &identity);
    addr.lid = own_lid;
}

RawPort::~RawPort() {
    std::ranges::for_each(held_, softib_lanes_release);
    softib_task_cancel(&tx.task);
}

Packet RawPort::datagram(uint16_t dlid, size_t size, uint8_t sl) const {
    softib_packet fields{};
    fields.opcode = int{SOFTIB_UD} | int{SOFTIB_SEND_ONLY};
    fields.dlid = dlid;
    fields.slid = addr.lid;
    fields.vl = fields.sl = sl;
    fields.pkey = SOFTIB_PKEY_DEFAULT;
    fields.dest_qpn = 2;
    return {fields, Random(addr.lid).bytes(size)};
}

void RawPort::send(Packet packet, uint32_t copies) {
    const uint8_t vl = packet.view().vl;
    waiting_[vl].push_back({std::move(packet), copies, 0});
    softib_port_wake(this, vl);
    host.wake();
}

softib_packet* RawPort::pull(uint8_t vl) {
    auto& queue = waiting_[vl];
    if (!queue.empty() && queue.front().sent == queue.front().copies) {
        queue.pop_front();
    }
    if (queue.empty()) {
        return nullptr;
    }
    outgoing_ = queue.front().packet.view();
    outgoing_.psn = queue.front().sent++;
    sent_from = outgoing_.payload->iov_base;
    return &outgoing_;
}

void RawPort::receive(const softib_packet& packet) {
    if (!(blocked_ & BIT(packet.vl))) {
        keep(packet);
    } else if (softib_rx_buf* held = softib_lanes_hold(&lanes, &packet)) {
        held_.push_back(held);
    }
}

void RawPort::keep(const softib_packet& packet) {
    received.emplace_back(packet);
    packets_from[packet.slid]++;
    received_from = packet.spans ? packet.payload->iov_base : nullptr;
}

void RawPort::block(uint16_t vls) {
    blocked_ = vls;
    for (softib_rx_buf* held : std::exchange(held_, {})) {
        if (vls & BIT(held->vl)) {
            held_.push_back(held);
        } else {
            keep(held->packet);
            softib_lanes_release(held);
        }
    }
    host.wake();
}

Link::Link(Simulation& sim, End a, End b) : a(a), b(b) {
    sim.add_invariant([this, &sim] {
        if (is_up()) {
            check_credits(sim, this->a.port, this->b.port);
        }
    });
}

void Link::pace(uint64_t rate) const {
    for (const End& end : {a, b}) {
        reconfigure(end.host, [&] { softib_port_set_rate(&end.port, rate); });
    }
}

void Link::keep_active() const {
    const auto activate = [this] {
        for (const End& end : {a, b}) {
            if (end.port.state == IB_PORT_INIT && is_up()) {
                reconfigure(end.host, [&] { softib_port_set_state(&end.port, IB_PORT_ACTIVE); });
            }
        }
    };
    activate();
    a.host.sim.add_invariant(activate);
}

MemoryCable::MemoryCable(Simulation& sim, Node& host, softib_port& a, softib_port& b)
    : Link(sim, {host, a}, {host, b}) {
    reconfigure(host, [&] { softib_mem_cable_plug(&end_a_, &a, &end_b_, &b); });
}

CarrierCable::CarrierCable(Simulation& sim, End a, End b, const FaultRates& faults)
    : Link(sim, a, b),
      ethernet(sim.add<EthernetSegment>()),
      end_a(ethernet, a.host, a.port),
      end_b(ethernet, b.host, b.port) {
    ethernet.faults = faults;
    end_a.cable.reach = end_b.cable.reach = SOFTIB_REACH_ONE;
}

}  // namespace softib::sim
