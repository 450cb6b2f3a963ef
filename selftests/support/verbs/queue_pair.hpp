// SPDX-License-Identifier: GPL-2.0
// A QP of any type, with the attributes for its transitions and calls that post to it.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <vector>

#include "support/util/checks.hpp"
#include "support/verbs/device.hpp"
#include "support/verbs/memory.hpp"
#include "support/verbs/setup.hpp"
#include "support/verbs/shared_receive_queue.hpp"

namespace softib::test {

constexpr uint32_t kQKey = 0x1234abcd;
constexpr uint32_t kGrhLength = sizeof(ibv_grh);
constexpr uint8_t kRetryForever = 7;

using QpHandle = Owned<ibv_qp, ibv_destroy_qp>;

struct Settings {
    // With XRC_SEND, the responder has an XRC target QP and an XRC SRQ.
    ibv_qp_type type = IBV_QPT_RC;
    size_t memory = 96 << 10;
    uint32_t depth = 64;
    uint32_t sges = 4;
    uint32_t inline_bytes = 0;
    bool signal_all = false;
    ibv_mtu mtu = IBV_MTU_1024;
    bool global = false;
    uint8_t sl = options().sl;
    uint16_t pkey_index = 0;
    uint8_t gid_index = device().port_config().gid_index;
    uint8_t path_bits = 0;
    // The first send PSN. A negative value derives it from the seed.
    int32_t psn = -1;
    uint8_t timeout = options().ack_timeout;
    uint8_t retries = 7;
    uint8_t rnr_retries = kRetryForever;
    uint8_t rnr_timer = 18;  // 5.12 ms
    uint8_t reads = 16;
    unsigned access = kRemoteAccess;
    ibv_qp_state state = IBV_QPS_RTS;
    bool extended = options().extended;
    // Bits of send_ops_flags beyond those of the type.
    uint64_t more_operations = 0;
    bool on_demand = options().on_demand;
    uint32_t create_flags = 0;
    ibv_pd* domain = device().domain();
    // The domain is a parent domain, and only one thread uses what is made in it.
    bool single_threaded = false;
    const SharedReceiveQueue* srq = nullptr;
    // The file that identifies the XRC domain, and the number of an existing XRC target QP to open
    // instead of creating one.
    int xrc_file = -1;
    uint32_t xrc_target = 0;
};

// What a peer needs to connect to a QP.
struct QpAddress {
    Address address;
    uint32_t number;
    uint32_t psn;
};

struct Request {
    uint64_t id = 0;
    ibv_wr_opcode opcode = IBV_WR_SEND;
    std::vector<ibv_sge> sges{};
    unsigned flags = IBV_SEND_SIGNALED;
    uint32_t immediate = 0;
    uint64_t remote_address = 0;
    uint32_t rkey = 0;
    uint32_t qkey = kQKey;
    uint32_t srq_number = 0;
    uint64_t compare_add = 0;
    uint64_t swap = 0;
    // The key to invalidate, or the new rkey of the memory window.
    uint32_t key = 0;
    ibv_mw* window = nullptr;
    ibv_mw_bind_info binding{};
};

inline bool is_atomic(ibv_wr_opcode opcode) {
    return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

inline bool is_reliable(ibv_qp_type type) {
    return type != IBV_QPT_UC && type != IBV_QPT_UD;
}

inline uint32_t bytes_in(ibv_mtu mtu) {
    return 128U << mtu;
}

ibv_qp_init_attr_ex creation_attributes(const Settings& settings, ibv_cq* send, ibv_cq* receive);

class QueuePair {
public:
    // If @srq is an XRC SRQ, the QP is an XRC target in that SRQ's domain.
    QueuePair(const Settings& settings, ibv_cq* send, ibv_cq* receive,
              const SharedReceiveQueue* srq);

    ibv_qp* get() const { return qp_.get(); }
    void destroy() { check(ibv_destroy_qp(qp_.release()), "ibv_destroy_qp"); }
    void destroy_address_handle() { check(ibv_destroy_ah(route_.release()), "ibv_destroy_ah"); }
    const ibv_qp_cap& capacity() const { return capacity_; }
    QpAddress name() const { return {address_, qp_->qp_num, attributes_.sq_psn}; }
    void set_peer(const QpAddress& peer);

    // The attributes that the next transition passes. A test may change them.
    ibv_qp_attr& attributes() { return attributes_; }
    int try_move(ibv_qp_state to, int mask) const {
        return try_move_qp(get(), to, attributes_, mask);
    }
    void move(ibv_qp_state to, int further_mask = 0) const {
        move_qp(get(), to, attributes_, further_mask);
    }
    // Takes the QP from Reset, Init or RTR to @goal, through the states in between.
    void bring_to(ibv_qp_state goal) const { bring_qp_to(get(), goal, attributes_); }
    ibv_qp_attr query() const;
    ibv_qp_state state() const { return query().qp_state; }

    // Posts one list. Returns an errno, and in @accepted how many requests ibv_post_send took.
    int try_post(const std::vector<Request>& requests, size_t* accepted = nullptr) const;
    void post(const std::vector<Request>& list) const { check(try_post(list), "ibv_post_send"); }
    // Adds @request to a list that ibv_wr_start has begun.
    void build(const Request& request) const;
    int try_post_receive(uint64_t id, std::vector<ibv_sge> sges) const;
    void post_receive(uint64_t id, const std::vector<ibv_sge>& sges) const {
        check(try_post_receive(id, sges), "ibv_post_recv");
    }

private:
    ibv_send_wr work_request(const Request& request) const;

    bool extended_;
    const SharedReceiveQueue* srq_;
    Address address_;
    ibv_qp_cap capacity_{};
    ibv_qp_attr attributes_{};
    AddressHandle route_;
    QpHandle qp_;
};

}  // namespace softib::test
