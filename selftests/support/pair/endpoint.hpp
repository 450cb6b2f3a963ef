// SPDX-License-Identifier: GPL-2.0
// One end of a connection, and its part in each transfer. Every expect_ throws on a mismatch.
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
    Layout far;   // at the other; on UD it starts with room for a GRH
    uint32_t invalidated_key = 0;
    bool comparison_holds = true;

    // What moves between the sides. For an atomic, that is the word as it was.
    Bytes message() const { return pattern(id, total_length(near)); }
    // What the far side holds afterwards.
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
    // Whom requests address, and datagrams are expected from.
    EndpointAddress& peer() { return peer_; }

    // Both sides must plan the same transfers in the same order.
    Transfer plan(ibv_wr_opcode opcode, Lengths near, Lengths far = {},
                  unsigned flags = IBV_SEND_SIGNALED);

    // Every operation of the service that has a length, at each of @lengths. The last is a SEND.
    Transfers plan_each_opcode(const Lengths& lengths);

    // The posting side. request() also stores the message.
    Request request(const Transfer& transfer);
    void post(const Transfers& transfers);
    void expect_done(const Transfer& transfer);
    void check_done(const Transfer& transfer, const ibv_wc& completion);

    // The other side: posts the receive, or stores the bytes to be read.
    void prepare(const Transfer& transfer);
    void expect_arrival(const Transfer& transfer);
    void check_arrival(const Transfer& transfer, const ibv_wc& completion);

    // The next completion on @queue is that of @id, with @status.
    void expect_status(const CompletionQueue& queue, uint64_t id, ibv_wc_status status) const;

    // The next completions on @queue are those of @transfers, flushed.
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

    // Plays both parts of @transfers, and checks all memory.
    void run(const Transfers& transfers);
};

// Enough for a few short messages, and quick to make.
inline Settings small(ibv_qp_type type = IBV_QPT_RC) {
    return {.type = type, .memory = 24 << 10, .depth = 16};
}

}  // namespace softib::test
