// SPDX-License-Identifier: GPL-2.0
// A seeded RC or XRC workload that is checked against a model of memory.
#pragma once

#include "flow.hpp"

namespace softib::sim {

// Posts random work requests of every opcode in one direction of an RC or XRC connection. The model
// is one byte array for each side, to which each request is applied when it is planned. A buffer is
// overwritten as soon as its request completes, so that a late or repeated access is detected.
// Meanwhile CQs and SRQs are resized, and the send queue is drained.
//
// rc_flow_plan.cpp draws the requests and works out their results; rc_flow.cpp runs and checks
// them.
class RcFlow : public Flow {
public:
    // If @responder has an SRQ, no other QP may use it. A lower @disturbance makes the requests
    // that change keys, and the changes to queues, that much rarer.
    RcFlow(Simulation& sim, Qp& requester, Qp& responder, size_t requests, double disturbance = 1);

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
        MemoryRegion* memory = nullptr;
        Bytes model;
    };

    struct Request {
        bool is(std::initializer_list<int> opcodes) const;
        bool is_send() const {
            return is({SOFTIB_WR_SEND, SOFTIB_WR_SEND_WITH_IMM, SOFTIB_WR_SEND_WITH_INV});
        }
        bool is_write() const { return is({SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_WRITE_WITH_IMM}); }
        bool is_read() const { return is({SOFTIB_WR_RDMA_READ}); }
        bool is_atomic() const {
            return is({SOFTIB_WR_COMPARE_SWAP, SOFTIB_WR_FETCH_ADD, SOFTIB_WR_MASKED_COMPARE_SWAP,
                       SOFTIB_WR_MASKED_FETCH_ADD});
        }
        bool has_immediate() const {
            return is({SOFTIB_WR_SEND_WITH_IMM, SOFTIB_WR_RDMA_WRITE_WITH_IMM});
        }
        bool needs_receive() const { return is_send() || has_immediate(); }

        SendWr send = {.flags = 0};  // its addresses are filled in last
        uint32_t length = 0;
        List local;
        List remote;  // for a SEND, the receive buffer
        bool shares_local = false;
        bool shares_remote = false;
        bool is_overwritten = false;
        BindableKey* key = nullptr;  // the key that it changes, or the remote window that it uses
        Srq* srq = nullptr;
        Bytes data;
    };

    bool disturbs() { return disturbance_ >= 1 || sim_.random.chance(disturbance_); }
    void plan(size_t requests);
    uint32_t draw_length();
    Request draw_transfer(uint8_t opcode);
    Request draw_on_word();
    Request draw_flush();
    Request draw_local();
    void draw_through_window();
    bool chain();
    void address(Request& request);
    void address_local(Request& request);
    void apply(Request& request);
    void apply_to_word(Request& request);

    void post_requests();
    void post_receives();
    void poll_requests();
    void poll_receives();
    void retire(size_t index);
    void check_receive(size_t index, const softib_cqe& cqe);
    void check_arrival(size_t index);
    void reconfigure_queues();
    void resume_when_drained(uint32_t started);
    void require(bool condition, size_t index, const char* what);

    Simulation& sim_;
    Qp& requester_;
    Qp& responder_;
    double disturbance_;
    std::vector<Srq*> srqs_;
    Side local_;
    Side remote_;
    std::vector<Request> requests_;
    std::vector<size_t> consumers_;

    // The requester's own keys, and whether the plan so far leaves them valid.
    std::map<BindableKey*, bool> is_valid_;
    BindableKey* window_ = nullptr;
    BindableKey* fast_region_ = nullptr;
    uint64_t fast_iova_ = 0;
    bool words_are_being_read_ = false;

    Time send_pause_;
    Time receive_pause_;
    size_t posted_ = 0;
    size_t completed_ = 0;
    size_t arrived_ = 0;
    size_t receives_posted_ = 0;
    size_t receives_completed_ = 0;
    int drains_ = 0;
};

}  // namespace softib::sim
