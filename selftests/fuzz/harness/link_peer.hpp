// SPDX-License-Identifier: GPL-2.0
// The far end of a port's link, through which a fuzzer sends packets to that port.
#pragma once

#include "input.hpp"
#include "simulator/fabric.hpp"

namespace softib::fuzz {

// Sends arbitrary bytes to a port, and fails the simulation if the port sends a malformed packet.
class LinkPeer : public sim::SimObject, softib_link {
public:
    LinkPeer(sim::Simulation& sim, sim::Node& host, softib_port& port);
    ~LinkPeer() override { port.link = nullptr; }

    // Delivers @bytes to the port in up to three spans, each a separate allocation.
    void send(const sim::Bytes& bytes, uint8_t framing, Input& input);
    // Gives no more credit for these VLs.
    void block(uint16_t vls);

    softib_port& port;
    std::optional<sim::Packet> last_received;

private:
    u64 transmit();
    void receive(const softib_packet& packet);
    void grant();

    sim::Node& host_;
    uint16_t blocked_ = 0;
};

// Advances time by an amount that @input chooses. The total can exceed every protocol timer.
void advance_time(sim::Simulation& sim, Input& input);

// Fails the simulation unless the engine runs out of work.
void await_idle(sim::Node& host);

}  // namespace softib::fuzz
