// SPDX-License-Identifier: GPL-2.0
// Another user's process on the same device. It tells all its secrets, and none may be of use.
#pragma once

#include "support/pair/endpoint.hpp"

namespace softib::test {

// Leaves root for good.
void switch_user(uid_t user);

class OtherUser {
public:
    // Every byte of its region.
    static constexpr uint8_t kCanary = 0xc3;

    struct Identifiers {
        EndpointAddress endpoint;
        uint32_t expected_psn;
        uint32_t window_key;
        uint32_t ah_number;
        uint32_t srq_number;
        // Of its PD, MR, CQ, QP, SRQ, AH and window: higher than any that a test has.
        std::array<uint32_t, 7> handles;
    };

    OtherUser() : OtherUser(Channel::pair()) {}

    const Identifiers& identifiers() const { return identifiers_; }
    // Throws unless its memory is intact, nothing has completed, and its QP and window work.
    void expect_intact();
    // Returns once it has ended.
    void stop();

private:
    explicit OtherUser(std::pair<Channel, Channel> ends);

    Channel channel_;
    Identifiers identifiers_{};
};

}  // namespace softib::test
