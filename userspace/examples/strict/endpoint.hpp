// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// An RC QP with its PD and CQs, for the examples in this directory. Each example has one bug, which
// shows after `softib strict set ib0 on`. This file has none.
//
//     g++ -std=c++20 reused_buffer.cpp -o example -libverbs && ./example ib0
#pragma once

#include <infiniband/verbs.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// A race can go unnoticed once, if the program is descheduled at the right moment, so the examples
// repeat it.
inline constexpr int rounds = 100;

[[noreturn]] inline void fail(const char* what, const char* why) {
    std::fprintf(stderr, "%s: %s\n", what, why);
    std::exit(1);
}

inline void check(int error, const char* what) {
    if (error != 0) {
        fail(what, std::strerror(error));
    }
}

template <typename Object>
Object* checked(Object* object, const char* what) {
    check(object ? 0 : errno, what);
    return object;
}

// Nothing is destroyed explicitly: the kernel frees the objects when the program exits.
struct Endpoint {
    static constexpr uint32_t buffer_bytes = 1 << 16;
    static constexpr int all_rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                      IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

    ibv_context* context = nullptr;
    ibv_pd* pd = nullptr;
    ibv_cq* send_cq = nullptr;
    ibv_cq* recv_cq = nullptr;
    ibv_qp* qp = nullptr;

    Endpoint(const char* name, int depth) {
        ibv_device** device = checked(ibv_get_device_list(nullptr), "ibv_get_device_list");
        while (*device && std::strcmp(ibv_get_device_name(*device), name) != 0) {
            device++;
        }
        check(*device ? 0 : ENODEV, name);
        context = checked(ibv_open_device(*device), "ibv_open_device");
        pd = checked(ibv_alloc_pd(context), "ibv_alloc_pd");
        send_cq = checked(ibv_create_cq(context, depth, nullptr, nullptr, 0), "ibv_create_cq");
        recv_cq = checked(ibv_create_cq(context, depth, nullptr, nullptr, 0), "ibv_create_cq");

        ibv_qp_init_attr wanted{};
        wanted.qp_type = IBV_QPT_RC;
        wanted.send_cq = send_cq;
        wanted.recv_cq = recv_cq;
        wanted.cap.max_send_wr = wanted.cap.max_recv_wr = depth;
        wanted.cap.max_send_sge = wanted.cap.max_recv_sge = 1;
        qp = checked(ibv_create_qp(pd, &wanted), "ibv_create_qp");
    }

    // Connects with infinite RNR retries, no ACK timeout, and one outstanding READ.
    void connect(const Endpoint& peer) const {
        ibv_port_attr port{};
        check(ibv_query_port(peer.context, 1, &port), "ibv_query_port");
        ibv_qp_attr attr{};
        attr.port_num = attr.ah_attr.port_num = 1;
        attr.ah_attr.dlid = port.lid;
        if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
            attr.ah_attr.is_global = attr.ah_attr.grh.hop_limit = 1;
            check(ibv_query_gid(peer.context, 1, 0, &attr.ah_attr.grh.dgid) == 0 ? 0 : errno,
                  "ibv_query_gid");
        }
        attr.qp_access_flags = all_rights;
        attr.path_mtu = IBV_MTU_1024;
        attr.dest_qp_num = peer.qp->qp_num;
        attr.max_rd_atomic = attr.max_dest_rd_atomic = 1;
        attr.retry_cnt = attr.rnr_retry = 7;
        const auto enter = [&](ibv_qp_state state, int mask) {
            attr.qp_state = state;
            check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask), "ibv_modify_qp");
        };
        enter(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
        enter(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        enter(IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                               IBV_QP_MAX_QP_RD_ATOMIC);
    }

    // Returns a registered buffer that is filled with zeros.
    ibv_mr* new_buffer(int rights = all_rights) const {
        void* memory = checked(std::calloc(1, buffer_bytes), "calloc");
        return checked(ibv_reg_mr(pd, memory, buffer_bytes, rights), "ibv_reg_mr");
    }

    // These two return zero or an errno. `remote` is for WRITE and READ.
    int post_send(ibv_wr_opcode opcode, unsigned flags, const ibv_mr& local, uint32_t length,
                  const ibv_mr& remote = {}) const {
        ibv_sge part{reinterpret_cast<uintptr_t>(local.addr), length, local.lkey};
        ibv_send_wr request{};
        request.opcode = opcode;
        request.send_flags = flags;
        request.sg_list = &part;
        request.num_sge = 1;
        request.wr.rdma = {reinterpret_cast<uintptr_t>(remote.addr), remote.rkey};
        ibv_send_wr* refused = nullptr;
        return ibv_post_send(qp, &request, &refused);
    }

    int post_recv(const ibv_mr& local) const {
        ibv_sge part{reinterpret_cast<uintptr_t>(local.addr), buffer_bytes, local.lkey};
        ibv_recv_wr request{.wr_id = 0, .next = nullptr, .sg_list = &part, .num_sge = 1};
        ibv_recv_wr* refused = nullptr;
        return ibv_post_recv(qp, &request, &refused);
    }
};

// A QP that is its own peer, on the device that the command line names.
inline Endpoint loopback(int argc, char** argv, int depth) {
    const Endpoint self(argc > 1 ? argv[1] : "ib0", depth);
    self.connect(self);
    return self;
}

// Waits for one completion, and fails with `what` unless it is a success.
inline void await_success(ibv_cq* cq, const char* what) {
    ibv_wc completion{};
    int polled = 0;
    while (polled == 0) {
        polled = ibv_poll_cq(cq, 1, &completion);
    }
    check(polled < 0 ? EIO : 0, "ibv_poll_cq");
    if (completion.status != IBV_WC_SUCCESS) {
        fail(what, ibv_wc_status_str(completion.status));
    }
}

inline volatile int& first_word(const ibv_mr& buffer) {
    return *static_cast<volatile int*>(buffer.addr);
}
