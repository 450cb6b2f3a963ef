// SPDX-License-Identifier: GPL-2.0
// Includes the module's protocol headers for C++, and defines a packet that owns its payload.
#pragma once

#include <cstdint>
#include <vector>

extern "C" {
#include <linux/slab.h>

#include "link/cable/cable.h"
#include "router/router.h"
#include "transport/cc/cc.h"
#include "transport/queue/wqe.h"
#include "wire/serial.h"
}

namespace softib::sim {

using Bytes = std::vector<uint8_t>;

// A packet that owns its payload.
class Packet {
public:
    Packet(const softib_packet& fields, Bytes payload);
    explicit Packet(const softib_packet& borrowed);

    // Valid until this object moves.
    softib_packet& view();
    // Returns the packet's bytes from the LRH to the ICRC.
    Bytes serialize();

private:
    softib_packet fields_;
    Bytes payload_;
    kvec span_{};
};

Bytes payload_of(const softib_packet& packet);

}  // namespace softib::sim
