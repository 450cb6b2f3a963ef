// SPDX-License-Identifier: GPL-2.0
// Carries RoCE v2 packets between simulated HCAs, with queueing, loss and ECN marks.
#include "roce_hca.hpp"

#include <algorithm>

namespace softib::sim {

void Network::join(RoceHca& hca) {
    egress_queues_[hca.port().addr.guid].hca = &hca;
}

void Network::carry(const softib_packet& packet) {
    Random& random = sim_.random;
    if ((filter && !filter(packet)) || random.chance(faults.drop)) {
        return;
    }
    EgressQueue& egress = egress_queues_.at(be64toh(packet.grh.dgid.guid) & UINT32_MAX);
    const Time wait = std::max(egress.free_at, sim_.now()) - sim_.now();
    if (wait > longest_wait) {
        overflows++;
        return;
    }
    Bytes datagram(packet.length);
    softib_packet_write(&packet, datagram.data());
    if (wait > marking_wait && softib_packet_ecn(&packet)) {
        datagram[offsetof(softib_ipv4, tos)] |= SOFTIB_ECN_CONGESTED;
    }
    egress.free_at = sim_.now() + wait + byte_time * packet.length;

    const auto deliver = [&](bool is_late) {
        sim_.at(egress.free_at + latency + (is_late ? random.between(0, faults.lateness) : 0),
                [hca = egress.hca, datagram] { hca->arrive(datagram); });
    };
    deliver(random.chance(faults.reorder));
    if (random.chance(faults.duplicate)) {
        deliver(true);
    }
}

RoceHca::RoceHca(Simulation& sim, Network& network, uint32_t address)
    : Node(sim, "hca " + std::to_string(address)),
      HcaBase(static_cast<Node&>(*this), address),
      network_(network) {
    static const softib_link_ops kOps = {
        .transmit =
            [](softib_link* link) {
                return softib_port_send(&static_cast<Link*>(link)->hca->port());
            },
        .initialize = nullptr,
        .retrain = nullptr,
        .train = nullptr,
        .reserve = [](softib_link*) { return true; },
        .write =
            [](softib_link* link, const softib_packet* packet) {
                RoceHca& hca = *static_cast<Link*>(link)->hca;
                hca.network_.carry(*packet);
            },
        .write_frame = nullptr,
        .write_drop_report = nullptr,
        .delay = nullptr,
    };
    link_.ops = &kOps;
    link_.hca = receiver_.hca = this;
    softib_task_init(&receiver_, &engine,
                     [](softib_task* task) { static_cast<Receiver*>(task)->hca->receive(); });
    softib_port_make_roce(&port());
    port().link = &link_;
    softib_port_link_up(&port());
    softib_port_set_state(&port(), IB_PORT_ACTIVE);
    network.join(*this);
}

RoceHca::~RoceHca() {
    softib_task_cancel(&receiver_);
    port().link = nullptr;
}

void RoceHca::arrive(const Bytes& datagram) {
    rx_queue_.push_back(datagram);
    ring(receiver_);
}

void RoceHca::receive() {
    for (; !rx_queue_.empty(); rx_queue_.pop_front()) {
        kvec span{rx_queue_.front().data(), rx_queue_.front().size()};
        softib_packet packet{};
        if (softib_parse_roce_v2(&packet, &span, 1)) {
            sim.fail(name + " cannot parse a packet");
            continue;
        }
        softib_port_deliver(&port(), &packet);
    }
}

}  // namespace softib::sim
