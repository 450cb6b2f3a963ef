// SPDX-License-Identifier: GPL-2.0
// An endpoint that is connected to the other side of a test, and runs checked transfers with it.
#pragma once

#include "support/pair/runner.hpp"

namespace softib::test {

using RequestEdit = std::function<void(Request&)>;

// An endpoint, connected to its twin on the other side. Both sides make the same calls.
class Connection : public Endpoint {
public:
    explicit Connection(const Settings& settings = {}) : Endpoint(settings, channel().role()) {
        connect(channel());
    }

    // The responder gets ready for @transfers.
    void prepare_responder(const Transfers& transfers);
    // Checks the completions of @transfers, of which the last is signalled, and all memory.
    void complete_and_verify(const Transfers& transfers);
    // Offers, posts and concludes.
    void run(const Transfers& transfers);
    // Likewise, with each request as @change leaves it.
    void run(const Transfers& transfers, const RequestEdit& change);
    // A SEND from the responder.
    void run_backwards(const Transfer& transfer);
};

}  // namespace softib::test
