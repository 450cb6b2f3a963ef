// SPDX-License-Identifier: GPL-2.0
// One end of the module's cable on a simulated Ethernet segment. Each cabled port has one.
#pragma once

#include <array>

#include "ethernet.hpp"

namespace softib::sim {

// Intercepts packets between the cable and the port's node, so that tests can inspect, drop, delay
// or inject them. Delay and injection work only for nodes that do not forward packets.
class CableEnd {
public:
    // If @shared_nic is given, this end has its MAC address, as two ports on one netdev do.
    CableEnd(EthernetSegment& ethernet, Node& owner, softib_port& port,
             const Nic* shared_nic = nullptr);
    CableEnd(const CableEnd&) = delete;
    CableEnd& operator=(const CableEnd&) = delete;
    ~CableEnd();

    uint64_t count(softib_counter counter) const { return port.counters[counter]; }
    bool is_active() const { return port.state == IB_PORT_ACTIVE; }
    bool is_cabled_to(const CableEnd& other) const;
    size_t times_logged(const std::string& words) const;

    // Requests a change of the link's state, as a subnet manager does through PortInfo.
    void request(softib_link_request request);
    // Discards the cable's state without notifying the peer and trains again, as after a crash.
    // The fields that the cable's creator sets are kept.
    void restart();
    // Holds the packets of these VLs, with their credits, as a congested switch does.
    void block(uint16_t vls);
    // Delivers @packet to the node, no earlier than @time.
    void inject(Packet packet, Time time = 0);

    softib_port& port;
    softib_cable cable{};
    // Stands in for the module's work item, and is called shortly after the cable asks for it.
    std::function<void()> work;
    Nic nic;
    std::vector<std::string> log;
    std::vector<ib_event_type> events;

    // Applied to packets after they cross the cable. Only EthernetSegment applies `corrupt`.
    FaultRates packet_faults;
    // Called for each received packet before faults apply. It may change the packet, or return
    // false to drop it.
    std::function<bool(softib_packet&)> filter;

private:
    template <typename Base>
    struct Hook : Base {
        CableEnd* end;
    };
    static CableEnd& of(const softib_port* port);

    void plug();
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
    std::array<std::deque<softib_rx_buf*>, SOFTIB_DATA_VLS> held_;
    std::multimap<Time, Packet> injected_;
    Time delayed_until_ = 0;
};

// The size of an HCA's receive buffer for each VL of a cable, in flow control blocks.
constexpr int kLaneBlocks = 262144;
constexpr Time kWorkqueueDelay = 200 * kMicrosecond;

// Runs the simulation until @a and @b are linked to each other and both are Active.
void await_link(Simulation& sim, const CableEnd& a, const CableEnd& b, Time limit = 3 * kSecond);
// Fails the simulation if either end of a link holds more credit than its peer has buffer for.
void check_credits(Simulation& sim, const softib_port& a, const softib_port& b);
// Calls check_credits() after every event while the link is up.
void watch_credits(Simulation& sim, CableEnd& a, CableEnd& b);
// True if nothing is in flight, and each end has all the credit that it began with.
bool all_credits_returned(const softib_port& a, const softib_port& b);
bool all_credits_returned(const CableEnd& a, const CableEnd& b);

}  // namespace softib::sim
