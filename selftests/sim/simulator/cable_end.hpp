// SPDX-License-Identifier: GPL-2.0
// The module's cable on a simulated segment. A node has one for each of its ports.
#pragma once

#include <array>

#include "ethernet.hpp"

namespace softib::sim {

// It also steps in between the cable and the port's node, to watch and to disturb. Only a node that
// forwards nothing can be given a packet late.
class CableEnd {
public:
    // It shares the station of @shared_nic, as two ports on one netdev do.
    CableEnd(EthernetSegment& ethernet, Node& owner, softib_port& port,
             const Nic* shared_nic = nullptr);
    CableEnd(const CableEnd&) = delete;
    CableEnd& operator=(const CableEnd&) = delete;
    ~CableEnd();

    uint64_t count(softib_counter counter) const { return port.counters[counter]; }
    bool is_active() const { return port.state == IB_PORT_ACTIVE; }
    bool is_cabled_to(const CableEnd& other) const;
    size_t times_logged(const std::string& words) const;

    // What a subnet manager would ask of the link.
    void request(softib_link_request request);
    // Forgets the cable without a word, as a killed host does, and starts anew.
    void restart();
    // Holds the packets of these VLs, with their credits, as a congested switch does.
    void block(uint16_t vls);
    // Hands the node a packet, no sooner than at @time.
    void inject(Packet packet, Time time = 0);

    softib_port& port;
    softib_cable cable{};
    Nic nic;
    std::vector<std::string> log;
    std::vector<ib_event_type> events;

    // For packets that have crossed the cable. Corruption is the segment's business.
    FaultRates packet_faults;
    // Sees each of them first. It may change the packet, or drop it by returning false.
    std::function<bool(softib_packet&)> filter;

private:
    template <typename Base>
    struct Hook : Base {
        CableEnd* end;
    };
    static CableEnd& of(const softib_port* port);

    void unplug_silently();
    softib_port* receive(softib_packet& packet);
    softib_port* apply_faults(softib_packet& packet);
    void deliver_late();
    void trace(const char* action, const softib_packet& packet) const;

    Node& owner_;
    const softib_port_ops& node_ops_;
    Hook<softib_port_ops> ops_;
    Hook<softib_task> late_task_{};
    uint16_t blocked_ = 0;
    std::array<std::deque<softib_held*>, SOFTIB_DATA_VLS> held_;
    std::multimap<Time, Packet> injected_;
    Time delayed_until_ = 0;
};

// The cable's buffer for each lane.
constexpr int kLaneBlocks = 32768;

// Runs the world until the two are cabled to each other, and Active.
void await_link(Simulation& sim, const CableEnd& a, const CableEnd& b, Time limit = 3 * kSecond);
// Fails the world if one end of a link that is up may send more than the other has room for.
void check_credits(Simulation& sim, const softib_port& a, const softib_port& b);
// Does so after every event.
void watch_credits(Simulation& sim, CableEnd& a, CableEnd& b);
// True if nothing is in flight, and each end has all the credit that it began with.
bool all_credits_returned(const softib_port& a, const softib_port& b);
bool all_credits_returned(const CableEnd& a, const CableEnd& b);

}  // namespace softib::sim
