// SPDX-License-Identifier: GPL-2.0
// Another user's process on the same device. It discloses all its keys, handles and numbers, and
// the tests check that none of them gives access to its objects.
#pragma once

#include "support/pair/endpoint.hpp"

namespace softib::test {

// Drops root's privileges permanently.
void switch_user(uid_t user);

class OtherUser {
public:
    // The value of every byte in the other user's MR.
    static constexpr uint8_t kCanary = 0xc3;

    struct Identifiers {
        EndpointAddress endpoint;
        uint32_t expected_psn;
        uint32_t window_key;
        uint32_t ah_number;
        uint32_t srq_number;
        // The uverbs handles of its PD, MR, CQ, QP, SRQ, AH and MW. They are higher than any handle
        // that a test has.
        std::array<uint32_t, 7> handles;
    };

    OtherUser() : OtherUser(Channel::pair()) {}

    const Identifiers& identifiers() const { return identifiers_; }
    // Throws unless its memory is intact, nothing has completed, and its QP and window work.
    void expect_intact();
    // Tells the process to exit, and waits for it.
    void stop();

private:
    explicit OtherUser(std::pair<Channel, Channel> ends);

    Channel channel_;
    Identifiers identifiers_{};
};

}  // namespace softib::test
