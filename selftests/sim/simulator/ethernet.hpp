// SPDX-License-Identifier: GPL-2.0
// An Ethernet segment, and the carrier that each station on it sees.
#pragma once

#include <deque>

#include "node.hpp"

namespace softib::sim {

// Probabilities, for each frame or packet.
struct Faults {
    double drop = 0;
    double duplicate = 0;
    double reorder = 0;  // it is late, and others overtake it
    double delay = 0;    // it is late, and so is all behind it
    double corrupt = 0;
    Time lateness = kMillisecond;  // at most
};

class Tap;

class Segment : public Part {
public:
    explicit Segment(World& world) : world(world) {}

    World& world;
    Faults faults;
    Time latency = 10 * kMicrosecond;
    // Sees every frame first, and drops it by returning false.
    std::function<bool(const Tap& from, const Bytes& frame)> filter;
    uint64_t dropped = 0;

private:
    friend class Tap;

    void carry(Tap& from, const Bytes& frame, const softib_station* to);
    void deliver(Tap& from, Tap& to, Bytes frame);
    bool is_for(const Tap& tap, const Tap& from, Bytes& frame) const;
    void damage(Bytes& frame);

    std::vector<Tap*> taps_;
};

// It holds its user to the contract of struct softib_carrier_ops.
class Tap : public softib_carrier {
public:
    Tap(Segment& segment, Node& owner, softib_task& receiver, const Tap* beside);
    Tap(const Tap&) = delete;
    Tap& operator=(const Tap&) = delete;
    ~Tap() = default;

    // Zero takes the carrier away.
    void set_mtu(uint32_t mtu);
    void arrive(const Bytes& frame, softib_station source);
    size_t frames_in_use() const { return in_use_; }

    const softib_station station;
    size_t backlog_limit = 1024;
    double allocation_failure = 0;
    bool muted = false;  // what it sends goes nowhere

private:
    friend class Segment;
    struct Frame;
    static const softib_carrier_ops kOps;

    Frame* allocate(uint32_t size);
    void check_unchanged(const Frame& frame);
    void release(softib_frame* frame);
    bool reclaim(softib_frame* plain);
    void send(softib_frame* frame, const softib_station* to);
    softib_frame* receive();

    Segment& segment_;
    Node& owner_;
    softib_task& receiver_;
    uint32_t mtu_ = 1500;
    Time wire_free_ = 0;
    std::deque<std::pair<Bytes, softib_station>> backlog_;
    uint32_t overruns_ = 0;
    size_t in_use_ = 0;
};

}  // namespace softib::sim
