// SPDX-License-Identifier: GPL-2.0
// The parts of a simulated fabric: switches, routers, endnodes and the cables between them.
#pragma once

#include "hca.hpp"

namespace softib::sim {

constexpr uint64_t kGigabit = 1'000'000'000;

// Runs @change as a control operation on the engine of @host, and then wakes the engine.
void reconfigure(Node& host, const std::function<void()>& change);
// Changes what @port supports, or what its cable carries, as `softib port set` and `cable set` do.
void set_rates(Node& host, softib_port& port, softib_rate_change change);
void set_pulled(Node& host, softib_port& port, bool pulled);

// The module's switch, on the engine of @host. With @type it is a router or a stand-in HCA.
class Switch : public SimObject, public softib_switch {
public:
    Switch(Simulation& sim, Node& host, uint64_t guid, uint8_t port_count, bool self_start = false,
           softib_node_type type = SOFTIB_NODE_SWITCH);
    ~Switch() override;

    softib_port& port(int number) { return ports[number].port; }
    uint64_t total(softib_counter counter) const;
    void route(uint16_t lid, uint8_t number);
    // Keeps one free port offered on @ethernet. This replaces module code that needs the kernel.
    void offer(EthernetSegment& ethernet, uint32_t fabric = 0, bool is_elected = false);

    Node& host;
    std::deque<CableEnd> offered;  // port n is offered[n - 1]

private:
    void renew_offer();

    EthernetSegment* ethernet_ = nullptr;
    uint32_t fabric_ = 0;
    bool is_elected_ = false;
};

inline softib_gid gid_of(const softib_port& port) {
    return {htobe64(port.addr.gid_prefix), htobe64(port.addr.guid)};
}

class Router : public Switch {
public:
    Router(Simulation& sim, Node& host, uint64_t guid)
        : Switch(sim, host, guid, 2, false, SOFTIB_NODE_ROUTER) {
        softib_router_init(&core, this);
    }
    ~Router() override { softib_router_stop(&core); }

    int add(uint64_t prefix, uint8_t length, const softib_port& gateway) {
        const softib_route route{prefix, length, gid_of(gateway)};
        return softib_route_add(&core, &route);
    }

    softib_router core{};
};

struct HostedHca : SimObject, HcaBase {
    HostedHca(Simulation& /*sim*/, Node& host, uint64_t guid) : HcaBase(host, guid) {}
};

// An HCA with management agents. Its GUID equals its LID.
class ManagedHca : public HostedHca {
public:
    ManagedHca(Simulation& sim, Node& host, uint16_t lid) : HostedHca(sim, host, lid) {
        port().self_start = false;
        port().addr.lid = lid;
        softib_managed_port_init(&managed, &port());
        softib_managed_node_init(&node, SOFTIB_NODE_HCA, 0, &managed, 1);
        core.node = &node;
    }
    ~ManagedHca() override { softib_managed_port_stop(&managed); }

    softib_managed_port managed{};
    softib_managed_node node{};
};

// An HCA port without QPs: it sends any packet that it is given, and stores all that it receives.
class RawPort : public SimObject, public softib_port {
public:
    RawPort(Simulation& sim, Node& host, uint16_t own_lid);
    ~RawPort() override;

    // Builds a UD packet from this port to @dlid, on the VL with the same number as @sl.
    Packet datagram(uint16_t dlid, size_t size = 64, uint8_t sl = 0) const;
    // Sends @copies of @packet, with PSNs counting from zero.
    void send(Packet packet, uint32_t copies = 1);
    // Holds the packets of these VLs, with their credits.
    void block(uint16_t vls);

    Node& host;
    std::deque<Packet> received;
    std::map<uint16_t, uint32_t> packets_from;
    // The addresses of the last payloads sent and received, to show whether a payload was copied.
    const void* sent_from = nullptr;
    const void* received_from = nullptr;

private:
    struct Batch {
        Packet packet;
        uint32_t copies;
        uint32_t sent;
    };

    softib_packet* pull(uint8_t vl);
    void receive(const softib_packet& packet);
    void keep(const softib_packet& packet);

    std::array<std::deque<Batch>, SOFTIB_VL15 + 1> waiting_;
    softib_packet outgoing_{};
    uint16_t blocked_ = 0;
    std::vector<softib_rx_buf*> held_;
};

// A link between two ports, whose credits are checked after every event.
class Link : public SimObject {
public:
    struct End {
        Node& host;
        softib_port& port;
    };

    virtual bool is_up() const = 0;
    bool is_idle() const { return is_up() && all_credits_returned(a.port, b.port); }
    void pace(uint64_t rate) const;
    // Moves both ports to Active now and after each retraining, as a subnet manager would.
    void keep_active() const;

    const End a;
    const End b;

protected:
    Link(Simulation& sim, End a, End b);
};

class MemoryCable : public Link {
public:
    MemoryCable(Simulation& sim, Node& host, softib_port& a, softib_port& b);
    ~MemoryCable() override { softib_mem_cable_unplug(&end_a_); }

    bool is_up() const override { return a.port.peer != nullptr; }

private:
    softib_mem_cable end_a_{};
    softib_mem_cable end_b_{};
};

// A cable over a carrier that no other port shares, as with UDP.
class CarrierCable : public Link {
public:
    CarrierCable(Simulation& sim, End a, End b, const FaultRates& faults = {});

    bool is_up() const override { return end_a.is_cabled_to(end_b); }

    EthernetSegment& ethernet;
    CableEnd end_a;
    CableEnd end_b;
};

}  // namespace softib::sim
