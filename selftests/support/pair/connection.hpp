// SPDX-License-Identifier: GPL-2.0
// An endpoint that is connected to the other side of a test, and runs checked transfers with it.
#pragma once

#include "support/pair/runner.hpp"

namespace softib::test {

using RequestEdit = std::function<void(Request&)>;

// An endpoint that is connected to the one that the other side constructs at the same point. Both
// sides make the same calls.
class Connection : public Endpoint {
public:
    explicit Connection(const Settings& settings = {}) : Endpoint(settings, channel().role()) {
        connect(channel());
    }

    // The responder posts the receives and stores the data that @transfers need.
    void prepare_responder(const Transfers& transfers);
    // Checks the completions of @transfers, of which the last is signalled, and all memory.
    void complete_and_verify(const Transfers& transfers);
    // Prepares the responder, posts @transfers and checks the result.
    void run(const Transfers& transfers);
    // The same as run(transfers), but @change edits each request before it is posted.
    void run(const Transfers& transfers, const RequestEdit& change);
    // Runs a SEND from the responder to the requester.
    void run_backwards(const Transfer& transfer);
};

}  // namespace softib::test
