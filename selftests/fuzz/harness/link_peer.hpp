// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "input.hpp"
#include "simulator/fabric.hpp"

namespace softib::fuzz {

// All that lies beyond a port. It may send anything, and fails the world if the port sends a packet
// that the parser refuses.
class LinkPeer : public sim::SimObject, softib_link {
public:
    LinkPeer(sim::Simulation& sim, sim::Node& host, softib_port& port);
    ~LinkPeer() override { port.link = nullptr; }

    // The port gets @bytes in up to three pieces, each an allocation of its own.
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

// Lets a while go by: in all, long enough for any timer.
void advance_time(sim::Simulation& sim, Input& input);

// Fails the world unless the engine runs out of work.
void await_idle(sim::Node& host);

}  // namespace softib::fuzz
