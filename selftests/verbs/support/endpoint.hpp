// SPDX-License-Identifier: GPL-2.0
// One end of a connection, and its part in each transfer. Every expect_ throws on a mismatch.
#pragma once

#include <vector>

#include "support/channel.hpp"
#include "support/completion_queue.hpp"
#include "support/memory.hpp"
#include "support/queue_pair.hpp"

namespace softib::test {

// One work request as both sides see it. @id also seeds its bytes and immediate data.
struct Transfer {
    uint64_t id;
    ibv_wr_opcode opcode;
    unsigned flags;
    Layout near;  // at the side that posts it
    Layout far;   // at the other; on UD it starts with room for a GRH

    Bytes message() const { return pattern(id, total_length(near)); }
    bool is_send() const { return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM; }
    bool has_immediate() const {
        return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    }
    bool takes_receive() const { return is_send() || has_immediate(); }
};
using Transfers = std::vector<Transfer>;

struct EndpointName {
    QpName qp;
    uint64_t memory;
    uint32_t rkey;
};

class Endpoint {
public:
    Endpoint(const Settings& settings, Role role);

    // Returns once both ends have reached their settings' state.
    void connect(Channel& channel);
    void connect_to_itself();
    const EndpointName& peer() const { return peer_; }

    // Both sides must plan the same transfers in the same order.
    Transfer plan(ibv_wr_opcode opcode, const Lengths& near, Lengths far = {},
                  unsigned flags = IBV_SEND_SIGNALED);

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
    QueuePair qp;

private:
    EndpointName name() const { return {qp.name(), memory.address(0), memory.region().rkey}; }
    bool is_datagram() const { return settings_.type == IBV_QPT_UD; }
    void check_status(const ibv_wc& completion, uint64_t id, ibv_wc_status status) const;
    void check_datagram(const Transfer& transfer, const ibv_wc& completion);

    Settings settings_;
    EndpointName peer_{};
    uint64_t next_id_ = 1;
};

}  // namespace softib::test
