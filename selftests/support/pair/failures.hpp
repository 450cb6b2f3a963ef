// SPDX-License-Identifier: GPL-2.0
// Checks for requests that must fail. Both sides of a test call them.
#pragma once

#include "support/pair/pair_test.hpp"

namespace softib::test {

// Posts @transfer unsignalled, as @edit changes it, and expects it to complete with @status. A
// second request behind it must be flushed.
inline void expect_failure(
    Connection& link, const Transfer& transfer, ibv_wc_status status,
    const RequestEdit& edit = [](Request&) {}) {
    const Transfer after = link.plan(IBV_WR_SEND, {10}, {}, 0);
    barrier();
    if (is_requester()) {
        Request request = link.request(transfer);
        request.flags &= ~IBV_SEND_SIGNALED;
        edit(request);
        link.qp.post({request, link.request(after)});
        link.expect_status(link.sends, transfer.id, status);
        link.expect_flushed(link.sends, {after});
        EXPECT_EQ(link.qp.state(), is_reliable(link.qp.get()->qp_type) ? IBV_QPS_ERR : IBV_QPS_SQE);
    }
    barrier();
}

inline void expect_responder_event(const Connection& link, ibv_event_type event) {
    // rxe generates no asynchronous event for these errors.
    if (is_responder() && !device().is_rxe()) {
        device().await_event(event, link.qp.get());
        EXPECT_EQ(link.qp.state(), IBV_QPS_ERR);
    }
    link.verify();
}

// What a peer needs to reach a piece of memory.
struct RemoteBuffer {
    uint64_t address;
    uint32_t rkey;

    void apply(Request& request) const {
        request.remote_address = address;
        request.rkey = rkey;
    }
};

// Directs @transfer at the responder's @grant, and expects a remote access error that changes no
// memory.
inline void expect_no_access(Connection& link, const Transfer& transfer,
                             const RemoteBuffer& grant) {
    const RemoteBuffer theirs = channel().exchange(grant);
    expect_failure(link, transfer, IBV_WC_REM_ACCESS_ERR,
                   [&](Request& request) { theirs.apply(request); });
    expect_responder_event(link, IBV_EVENT_QP_ACCESS_ERR);
}

// Sends an unreliable message that the responder's port must drop, and count once under @counter.
inline void expect_drop(
    Connection& link, const char* counter, const RequestEdit& edit = [](Request&) {},
    ibv_wr_opcode opcode = IBV_WR_SEND) {
    const Transfer transfer = link.plan(opcode, {100});
    const CounterDelta drops(counter);
    barrier();
    if (is_requester()) {
        Request request = link.request(transfer);
        edit(request);
        link.qp.post({request});
        link.expect_done(transfer);
    } else {
        EXPECT_EQ(drops.await_at_least(1), 1U) << counter;
    }
    link.verify();
    barrier();
}

}  // namespace softib::test
