// SPDX-License-Identifier: GPL-2.0
// Intercepts the packets that a cable delivers, and checks link-level credits.
#include "cable_end.hpp"

#include <algorithm>
#include <tuple>

namespace softib::sim {
namespace {

std::string describe(const softib_packet& packet) {
    char text[128];
    snprintf(text, sizeof(text), "vl %u qp %u opcode 0x%02x psn 0x%06x bytes %u%s", packet.vl,
             packet.dest_qpn, packet.opcode, packet.psn, packet.payload_len,
             packet.ack_request ? " ackreq" : "");
    std::string result = text;
    if (packet.traits & BIT(SOFTIB_AETH)) {
        snprintf(text, sizeof(text), " syndrome 0x%02x msn %u", softib_aeth_syndrome(packet.aeth),
                 be32toh(packet.aeth.syndrome_msn) & SOFTIB_24_BITS);
        result += text;
    }
    return result;
}

const char* credit_fault(const softib_lanes& sender, const softib_lanes& receiver, int vl) {
    const softib_lane& out = sender.lane[vl];
    const softib_lane& in = receiver.lane[vl];
    if (softib_before(out.fccl, out.fctbs)) {
        return "was sent on beyond its credit";
    }
    if (softib_before(out.fctbs, in.abr)) {
        return "has received more than was sent";
    }
    if (softib_before(in.abr + receiver.buffer_blocks - in.held_blocks, out.fccl)) {
        return "has granted credit that no buffer stands for";
    }
    return nullptr;
}

bool lane_credits_returned(const softib_lanes& sender, const softib_lanes& receiver) {
    for (int vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
        const softib_lane& out = sender.lane[vl];
        if (out.fctbs != receiver.lane[vl].abr || receiver.lane[vl].held_blocks ||
            softib_before(out.fccl, out.fctbs + receiver.buffer_blocks)) {
            return false;
        }
    }
    return true;
}

}  // namespace

CableEnd::CableEnd(EthernetSegment& ethernet, Node& owner, softib_port& port, const Nic* shared_nic)
    : port(port),
      nic(ethernet, owner, cable.receiver, shared_nic),
      owner_(owner),
      node_ops_(*port.ops),
      ops_{node_ops_, this} {
    ops_.receive = [](softib_port* at, softib_packet* packet) { return of(at).receive(*packet); };
    ops_.event = [](softib_port* at, ib_event_type type) {
        of(at).events.push_back(type);
        of(at).node_ops_.event(at, type);
    };
    ops_.report = [](softib_port* at, const char* text) {
        CableEnd& end = of(at);
        end.log.emplace_back(text);
        end.owner_.sim.trace(end.owner_.name + ": " + text);
    };
    port.ops = &ops_;
    late_task_.end = this;
    softib_task_init(&late_task_, port.engine, [](softib_task* task) {
        static_cast<Hook<softib_task>*>(task)->end->deliver_late();
    });
    plug();
    owner.wake();
}

void CableEnd::plug() {
    static const softib_cable_ops kOps = {
        .schedule_work =
            [](softib_cable* asking) {
                CableEnd& end = of(asking->port);
                Simulation& sim = end.owner_.sim;
                if (end.work) {
                    sim.at(sim.now() + kWorkqueueDelay, end.work);
                }
            },
    };
    cable.ops = &kOps;
    softib_cable_plug(&cable, &port, &nic);
}

CableEnd::~CableEnd() {
    for (const auto& queue : held_) {
        std::ranges::for_each(queue, softib_lanes_release);
    }
    unplug_silently();
    softib_task_cancel(&late_task_);
    port.ops = &node_ops_;
}

bool CableEnd::is_cabled_to(const CableEnd& other) const {
    return softib_cable_is_up(&cable) && softib_cable_is_up(&other.cable) &&
           cable.peer.session == other.cable.training.session &&
           other.cable.peer.session == cable.training.session;
}

size_t CableEnd::times_logged(const std::string& words) const {
    return std::ranges::count_if(
        log, [&](const std::string& line) { return line.find(words) != std::string::npos; });
}

CableEnd& CableEnd::of(const softib_port* port) {
    const softib_port_ops* ops = port->is_faulty ? port->faults->node : port->ops;
    return *static_cast<const Hook<softib_port_ops>*>(ops)->end;
}

void CableEnd::request(softib_link_request request) {
    port.phys.request = request;
    owner_.ring(port.tx.task);
}

// Unplugs without sending a goodbye frame. ASan reports any frame still allocated as a leak.
void CableEnd::unplug_silently() {
    nic.muted = true;
    softib_cable_unplug(&cable);
    nic.muted = false;
}

void CableEnd::restart() {
    unplug_silently();
    const auto kept = std::tuple(cable.key, cable.reach, cable.fabric, cable.pinned_guid);
    memset(&cable, 0, sizeof(cable));
    std::tie(cable.key, cable.reach, cable.fabric, cable.pinned_guid) = kept;
    plug();
    owner_.resume();
}

void CableEnd::block(uint16_t vls) {
    blocked_ = vls;
    owner_.ring(late_task_);
}

void CableEnd::inject(Packet packet, Time time) {
    injected_.emplace(time, std::move(packet));
    owner_.ring(late_task_);
}

void CableEnd::deliver_late() {
    for (int vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
        for (auto& queue = held_[vl]; !queue.empty() && !(blocked_ & BIT(vl)); queue.pop_front()) {
            softib_packet packet = queue.front()->packet;
            apply_faults(packet);
            softib_lanes_release(queue.front());
        }
    }
    while (!injected_.empty() && injected_.begin()->first <= port.engine->now) {
        const auto due = injected_.extract(injected_.begin());
        trace("gets, late,", due.mapped().view());
        node_ops_.receive(&port, &due.mapped().view());
    }
    if (!injected_.empty()) {
        softib_task_run_by(&late_task_, injected_.begin()->first);
    }
}

softib_port* CableEnd::receive(softib_packet& packet) {
    if (packet.vl == SOFTIB_VL15 || (!(blocked_ & BIT(packet.vl)) && held_[packet.vl].empty())) {
        return apply_faults(packet);
    }
    if (softib_rx_buf* held = softib_lanes_hold(&port.lanes, &packet)) {
        held_[packet.vl].push_back(held);
    }
    return nullptr;
}

softib_port* CableEnd::apply_faults(softib_packet& packet) {
    softib_port* egress = nullptr;
    Simulation& sim = owner_.sim;
    const auto late = [&] { return sim.now() + sim.random.between(0, packet_faults.lateness); };
    if (sim.random.chance(packet_faults.delay)) {
        delayed_until_ = std::max(delayed_until_, late());
    }
    if ((filter && !filter(packet)) || sim.random.chance(packet_faults.drop)) {
        trace("loses", packet);
    } else if (sim.random.chance(packet_faults.reorder)) {
        inject(Packet(packet), late());
    } else if (sim.now() < delayed_until_) {
        inject(Packet(packet), delayed_until_);
    } else {
        trace("gets", packet);
        egress = node_ops_.receive(&port, &packet);
        if (sim.random.chance(packet_faults.duplicate)) {
            inject(Packet(packet), late());
        }
    }
    return egress;
}

void CableEnd::trace(const char* action, const softib_packet& packet) const {
    if (owner_.sim.tracing()) {
        owner_.sim.trace(owner_.name + " " + action + " " + describe(packet));
    }
}

void await_link(Simulation& sim, const CableEnd& a, const CableEnd& b, Time limit) {
    const auto active = [&] { return a.is_cabled_to(b) && a.is_active() && b.is_active(); };
    sim.await("an Active link", active, limit);
}

void check_credits(Simulation& sim, const softib_port& a, const softib_port& b) {
    for (const auto& [from, to] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
        for (int vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
            if (const char* fault = credit_fault(from->lanes, to->lanes, vl)) {
                sim.fail("VL " + std::to_string(vl) + " " + fault);
            }
        }
        if (to->counters[SOFTIB_DROP_OVERRUN]) {
            sim.fail("a lane's buffer was overrun");
        }
    }
}

void watch_credits(Simulation& sim, CableEnd& a, CableEnd& b) {
    sim.add_invariant([&sim, &a, &b] {
        if (a.is_cabled_to(b)) {
            check_credits(sim, a.port, b.port);
        }
    });
}

bool all_credits_returned(const softib_port& a, const softib_port& b) {
    return lane_credits_returned(a.lanes, b.lanes) && lane_credits_returned(b.lanes, a.lanes);
}

bool all_credits_returned(const CableEnd& a, const CableEnd& b) {
    return a.is_cabled_to(b) && all_credits_returned(a.port, b.port);
}

}  // namespace softib::sim
