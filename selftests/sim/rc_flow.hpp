// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "flow.hpp"

namespace softib::sim {

// Seeded requests one way over a connection. The model is two byte arrays, on which each request
// is a plain copy. A buffer is overwritten once it is its user's again, so that a late or
// repeated access shows.
class RcFlow : public Flow {
public:
    RcFlow(World& world, Qp& requester, Qp& responder, size_t requests);

    bool is_done() const override;
    void verify() override;

private:
    struct Range {
        size_t offset;
        uint32_t length;
    };
    using List = std::vector<Range>;

    struct Side {
        List place(Random& random, uint32_t length, uint32_t most_pieces);
        std::vector<softib_sge> sges(const List& list) const;
        Bytes expected(const List& list) const;
        void expect(const List& list, const Bytes& data);
        bool holds(const List& list, const Bytes& data) const;
        void overwrite(Random& random, const List& list);

        size_t size = 0;
        Memory* memory = nullptr;
        Bytes model;
    };

    struct Request {
        bool is_send() const {
            return opcode == SOFTIB_WR_SEND || opcode == SOFTIB_WR_SEND_WITH_IMM;
        }
        bool is_read() const { return opcode == SOFTIB_WR_RDMA_READ; }
        bool has_immediate() const {
            return opcode == SOFTIB_WR_SEND_WITH_IMM || opcode == SOFTIB_WR_RDMA_WRITE_WITH_IMM;
        }
        bool needs_receive() const { return is_send() || has_immediate(); }

        uint8_t opcode = 0;
        uint8_t flags = 0;
        uint32_t length = 0;
        List local;
        List remote;  // of a SEND: its receive
        bool shares_memory = false;
        bool is_overwritten = false;
        Bytes data;
    };

    uint32_t draw_length();
    Request draw_request();
    void chain(Request& earlier, Request& request);

    void post_requests();
    void post_receives();
    void poll_requests();
    void poll_receives();
    void check_arrival(size_t index);
    void require(bool condition, size_t index, const char* what);

    World& world_;
    Qp& requester_;
    Qp& responder_;
    Side local_;
    Side remote_;
    std::vector<Request> requests_;
    std::vector<size_t> consumers_;
    Time send_pause_;
    Time receive_pause_;
    size_t posted_ = 0;
    size_t completed_ = 0;
    size_t arrived_ = 0;
    size_t receives_posted_ = 0;
    size_t receives_completed_ = 0;
};

}  // namespace softib::sim
