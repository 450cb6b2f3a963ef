// SPDX-License-Identifier: GPL-2.0
// A simulated Ethernet segment, and the NICs on it that serve as the module's carriers.
#pragma once

#include <deque>

#include "bottleneck.hpp"
#include "node.hpp"

namespace softib::sim {

// The probability of each fault, per frame or packet.
struct FaultRates {
    double drop = 0;
    double duplicate = 0;
    double reorder = 0;  // delayed, so that later ones overtake it
    double delay = 0;    // delayed, together with all later ones
    double corrupt = 0;
    Time lateness = kMillisecond;  // the longest delay
};

class Nic;

class EthernetSegment : public SimObject {
public:
    explicit EthernetSegment(Simulation& sim) : sim(sim) {}

    Simulation& sim;
    FaultRates faults;
    Time latency = 10 * kMicrosecond;
    size_t path_mtu = SIZE_MAX;  // longer frames are dropped in silence
    // Sees every frame first, and drops it by returning false.
    std::function<bool(const Nic& from, const Bytes& frame)> filter;
    // If set, frames pass only between the NICs for which it is true.
    std::function<bool(const Nic& from, const Nic& to)> connects;
    uint64_t dropped = 0;

private:
    friend class Nic;

    void carry(Nic& from, const Bytes& frame, const softib_carrier_addr* to);
    void deliver(Nic& from, Nic& to, Bytes frame);
    bool is_for(const Nic& nic, const Nic& from, Bytes& frame) const;
    void damage(Bytes& frame);

    std::vector<Nic*> nics_;
};

// A simulated carrier. It fails the simulation if the cable breaks a rule of struct
// softib_carrier_ops.
class Nic : public softib_carrier {
public:
    Nic(EthernetSegment& ethernet, Node& owner, softib_task& receiver, const Nic* shared_nic);
    Nic(const Nic&) = delete;
    Nic& operator=(const Nic&) = delete;
    ~Nic() = default;

    // An MTU of zero simulates loss of carrier.
    void set_mtu(uint32_t mtu);
    // Takes another MAC address. A NAT does that without telling the cable.
    void change_address(bool tells_cable);
    void arrive(const Bytes& frame, softib_carrier_addr source);
    size_t frames_in_use() const { return in_use_; }

    softib_carrier_addr mac;
    // Its frames cross this. If it is local, it is the netdev's own queue, which the cable sees.
    Bottleneck* bottleneck = nullptr;
    bool bottleneck_is_local = false;
    size_t backlog_limit = SOFTIB_MAX_UNACKED;
    double allocation_failure = 0;
    bool muted = false;  // frames that it sends are discarded

private:
    friend class EthernetSegment;
    struct Frame;
    static const softib_carrier_ops kOps;

    Frame* allocate(uint32_t size);
    void check_unchanged(const Frame& frame);
    void release(softib_frame* frame);
    bool reclaim(softib_frame* plain);
    void send(softib_frame* frame, const softib_carrier_addr* to);
    softib_frame* receive();
    softib_tx_queue tx_queue();

    EthernetSegment& ethernet_;
    Node& owner_;
    softib_task& receiver_;
    uint32_t mtu_ = 1500;
    Time tx_free_at_ = 0;
    std::deque<std::pair<Bytes, softib_carrier_addr>> backlog_;
    uint32_t overruns_ = 0;
    size_t in_use_ = 0;
};

}  // namespace softib::sim
