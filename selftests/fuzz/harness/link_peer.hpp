// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "input.hpp"
#include "simulator/fabric.hpp"

namespace softib::fuzz {

// All that lies beyond a port. It may send anything, and fails the world if the port sends a packet
// that the parser refuses.
class Outside : public sim::Part, softib_link {
public:
    Outside(sim::World& world, sim::Node& host, softib_port& port);
    ~Outside() override { port.link = nullptr; }

    // The port gets @bytes in up to three pieces, each an allocation of its own.
    void send(const sim::Bytes& bytes, uint8_t framing, Input& input);
    // Gives no more credit for these VLs.
    void block(uint16_t vls);

    softib_port& port;
    std::optional<sim::Packet> heard_last;

private:
    u64 transmit();
    void hear(const softib_packet& packet);
    void grant();

    sim::Node& host_;
    uint16_t blocked_ = 0;
};

// Lets a while go by: in all, long enough for any timer.
void pass_time(sim::World& world, Input& input);

// Fails the world unless the engine runs out of work.
void await_rest(sim::Node& host);

}  // namespace softib::fuzz
