// SPDX-License-Identifier: GPL-2.0
// One end of a connection: a QP with its CQs and memory, and the checks of each transfer. Every
// expect_ function throws on a mismatch.
#pragma once

#include <vector>

#include "support/pair/channel.hpp"
#include "support/verbs/completion_queue.hpp"
#include "support/verbs/memory.hpp"
#include "support/verbs/queue_pair.hpp"

namespace softib::test {

// One work request as both sides see it. @id also seeds its bytes and immediate data.
struct Transfer {
    uint64_t id;
    ibv_wr_opcode opcode;
    unsigned flags;
    Layout near;  // at the side that posts it
    Layout far;   // at the other; on UD it starts with the GRH area
    uint32_t invalidated_key = 0;
    bool comparison_holds = true;

    // The payload. For an atomic it is the original value of the word.
    Bytes message() const { return pattern(id, total_length(near)); }
    // The contents of the remote buffer after the transfer.
    Bytes outcome() const;
    bool fetches() const { return opcode == IBV_WR_RDMA_READ || is_atomic(opcode); }
    bool is_send() const {
        return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
               opcode == IBV_WR_SEND_WITH_INV;
    }
    bool has_immediate() const {
        return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    }
    bool takes_receive() const { return is_send() || has_immediate(); }
};
using Transfers = std::vector<Transfer>;

struct EndpointAddress {
    QpAddress qp;
    uint64_t memory;
    uint32_t rkey;
    uint32_t srq_number;
};

class Endpoint {
public:
    Endpoint(const Settings& settings, Role role);

    // Returns once both ends have reached their settings' state.
    void connect(Channel& channel);
    void connect_to_itself();
    EndpointAddress name() const;
    // The endpoint that requests are sent to, and that datagrams are expected from.
    EndpointAddress& peer() { return peer_; }

    // Both sides must plan the same transfers in the same order.
    Transfer plan(ibv_wr_opcode opcode, Lengths near, Lengths far = {},
                  unsigned flags = IBV_SEND_SIGNALED);

    // Plans each SEND, WRITE and READ opcode that the QP's type supports, at each of @lengths. The
    // last transfer is a SEND.
    Transfers plan_each_opcode(const Lengths& lengths);

    // These are for the side that posts. request() also stores the message in memory.
    Request request(const Transfer& transfer);
    void post(const Transfers& transfers);
    void expect_done(const Transfer& transfer);
    void check_done(const Transfer& transfer, const ibv_wc& completion);

    // These are for the other side. prepare() posts the receive, or stores the bytes to be read.
    void prepare(const Transfer& transfer);
    void expect_arrival(const Transfer& transfer);
    void check_arrival(const Transfer& transfer, const ibv_wc& completion);

    // Throws unless the next completion on @queue is that of @id, with @status.
    void expect_status(const CompletionQueue& queue, uint64_t id, ibv_wc_status status) const;

    // Throws unless the next completions on @queue are those of @transfers, flushed.
    void expect_flushed(const CompletionQueue& queue, const Transfers& transfers) const;
    // Throws if a completion is left over, or a byte of memory is wrong.
    void verify() const;

    Memory memory;
    CompletionQueue sends;
    CompletionQueue receives;
    std::unique_ptr<SharedReceiveQueue> xrc_queue;
    QueuePair qp;

private:
    bool is_datagram() const { return settings_.type == IBV_QPT_UD; }
    void check_status(const ibv_wc& completion, uint64_t id, ibv_wc_status status) const;
    void check_datagram(const Transfer& transfer, const ibv_wc& completion);

    Settings settings_;
    EndpointAddress peer_{};
    uint64_t next_id_ = 1;
};

// A QP that is its own peer.
struct Loopback : Endpoint {
    explicit Loopback(const Settings& settings) : Endpoint(settings, Role::kRequester) {
        connect_to_itself();
    }

    // Acts as both requester and responder of @transfers, and checks all memory.
    void run(const Transfers& transfers);
};

// Settings for an endpoint that holds a few short messages, and is quick to create.
inline Settings small(ibv_qp_type type = IBV_QPT_RC) {
    return {.type = type, .memory = 24 << 10, .depth = 16};
}

}  // namespace softib::test
