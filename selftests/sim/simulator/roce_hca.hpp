// SPDX-License-Identifier: GPL-2.0
// A simulated RoCE v2 HCA, and the IP network that connects such HCAs.
#pragma once

#include "hca.hpp"

namespace softib::sim {

class RoceHca;

// An IP network with one rate-limited egress queue for each host.
class Network : public SimObject {
public:
    explicit Network(Simulation& sim) : sim_(sim) {}

    void join(RoceHca& hca);
    void carry(const softib_packet& packet);

    // Only `drop`, `duplicate` and `reorder` apply to this network.
    FaultRates faults;
    Time latency = 50 * kMicrosecond;
    Time byte_time = 8;
    // The queueing delays above which a packet is dropped, and above which it gets an ECN mark.
    Time longest_wait = kNever;
    Time marking_wait = kNever;
    // Sees every packet first, and drops it by returning false.
    std::function<bool(const softib_packet&)> filter;
    uint64_t overflows = 0;

private:
    struct EgressQueue {
        RoceHca* hca = nullptr;
        Time free_at = 0;
    };

    Simulation& sim_;
    std::map<uint64_t, EgressQueue> egress_queues_;
};

// The module's transport on RoCE v2. Its GUID is also its IPv4 address.
class RoceHca : public Node, public HcaBase {
public:
    RoceHca(Simulation& sim, Network& network, uint32_t address);
    ~RoceHca() override;

    void arrive(const Bytes& datagram);
    uint64_t count(softib_counter counter) const { return port().counters[counter]; }

private:
    struct Link : softib_link {
        RoceHca* hca;
    };
    struct Receiver : softib_task {
        RoceHca* hca;
    };

    void receive();

    Network& network_;
    Link link_{};
    Receiver receiver_{};
    std::deque<Bytes> rx_queue_;
};

}  // namespace softib::sim
