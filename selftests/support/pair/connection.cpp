// SPDX-License-Identifier: GPL-2.0
// Runs transfers between the two sides, and checks their completions and memory.
#include "support/pair/connection.hpp"

namespace softib::test {

void Connection::prepare_responder(const Transfers& transfers) {
    if (is_responder()) {
        for (const Transfer& transfer : transfers) {
            prepare(transfer);
        }
    }
    barrier();
}

void Connection::complete_and_verify(const Transfers& transfers) {
    if (is_requester()) {
        for (const Transfer& transfer : transfers) {
            expect_done(transfer);
        }
    }
    barrier();
    if (is_responder()) {
        for (const Transfer& transfer : transfers) {
            expect_arrival(transfer);
        }
    }
    verify();
}

void Connection::run_backwards(const Transfer& transfer) {
    if (is_requester()) {
        prepare(transfer);
    }
    barrier();
    if (is_requester()) {
        expect_arrival(transfer);
    } else {
        post({transfer});
        expect_done(transfer);
    }
    barrier();
}

void Connection::run(const Transfers& transfers) {
    run(transfers, [](Request&) {});
}

void Connection::run(const Transfers& transfers, const RequestEdit& change) {
    prepare_responder(transfers);
    if (is_requester()) {
        std::vector<Request> requests;
        for (const Transfer& transfer : transfers) {
            change(requests.emplace_back(request(transfer)));
        }
        qp.post(requests);
    }
    complete_and_verify(transfers);
}

}  // namespace softib::test
