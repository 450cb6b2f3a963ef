// SPDX-License-Identifier: GPL-2.0
// The command-line options that all parts of a test program read.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace softib::test {

// The two sides of a run must agree on these, so the requester sends its own.
struct SharedOptions {
    uint64_t seed = 1;
    uint8_t sl = 0;
    // The local ACK timeout is about 4 s, so that a busy machine causes no retransmission.
    uint8_t ack_timeout = 20;
    // ibv_wr_* and extended CQs, in place of ibv_post_send and ibv_poll_cq.
    bool extended = false;
    // Endpoints register their memory for on-demand paging.
    bool on_demand = false;
    bool spares_rxe = false;
    bool slow = false;
    bool long_tests = false;
};

// The device, port and GID that one side of a test uses.
struct PortConfig {
    std::string device;
    uint8_t port = 1;
    uint8_t gid_index = 0;
    // The LID of the router that leads to the other side.
    uint16_t via = 0;
    // The cable's netdev, for the tests that inject frames.
    std::string netdev;

    uint16_t first_hop(uint16_t peer_lid) const { return via != 0 ? via : peer_lid; }
};

struct Options : SharedOptions {
    PortConfig local;
    // The responder's port, when one process runs both sides.
    PortConfig peer;
    // A third port on the same fabric, for the Managed tests that send requests to the SA.
    PortConfig third;
    std::chrono::seconds patience{20};
};

inline Options& options() {
    static Options instance;
    return instance;
}

// Returns @slow on a debug kernel, and otherwise @usual.
inline unsigned scaled(unsigned usual, unsigned slow) {
    return options().slow ? slow : usual;
}

}  // namespace softib::test
