// SPDX-License-Identifier: GPL-2.0
// Opens devices, creates QPs and changes their state, for all test programs in guests.
#include "support/verbs/setup.hpp"

#include <span>

#include "support/util/checks.hpp"

namespace softib::test {

ibv_context* try_open_device(const std::string& name) {
    int count = 0;
    Owned<ibv_device*, ibv_free_device_list> list(
        checked(ibv_get_device_list(&count), "ibv_get_device_list"));
    for (ibv_device* candidate : std::span(list.get(), count)) {
        if (name == ibv_get_device_name(candidate)) {
            ibv_context* context = ibv_open_device(candidate);
            const int error = errno;
            list.reset();
            errno = error;
            return context;
        }
    }
    throw std::system_error(ENODEV, std::generic_category(), "no RDMA device is named " + name);
}

ibv_qp* try_create_qp(ibv_pd* pd, ibv_qp_type type, ibv_cq* cq, const ibv_qp_cap& capacity,
                      bool signal_all) {
    ibv_qp_init_attr wanted{nullptr, cq, cq, nullptr, capacity, type, signal_all ? 1 : 0};
    return ibv_create_qp(pd, &wanted);
}

int mask_to_enter(ibv_qp_type type, ibv_qp_state to) {
    const bool connected = type != IBV_QPT_UD;
    const bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
    const bool retries = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;
    int mask = IBV_QP_STATE;
    if (to == IBV_QPS_INIT) {
        mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
    } else if (to == IBV_QPS_RTR) {
        mask |= connected ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN : 0;
        mask |= responds ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0;
    } else if (to == IBV_QPS_RTS) {
        mask |= IBV_QP_SQ_PSN | (responds || retries ? IBV_QP_TIMEOUT : 0);
        mask |= retries ? IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC : 0;
    }
    return mask;
}

int required_mask(ibv_qp_type type, ibv_qp_state from, ibv_qp_state to) {
    return to == from + 1 ? mask_to_enter(type, to) : IBV_QP_STATE;
}

int try_move_qp(ibv_qp* qp, ibv_qp_state to, ibv_qp_attr attributes, int mask) {
    attributes.qp_state = to;
    return ibv_modify_qp(qp, &attributes, mask);
}

void move_qp(ibv_qp* qp, ibv_qp_state to, const ibv_qp_attr& attributes, int further_mask) {
    check(try_move_qp(qp, to, attributes, required_mask(qp->qp_type, qp->state, to) | further_mask),
          "ibv_modify_qp to state " + std::to_string(to));
}

void bring_qp_to(ibv_qp* qp, ibv_qp_state goal, const ibv_qp_attr& attributes) {
    // libibverbs does not know the state of a QP from ibv_open_qp until it has been queried.
    if (qp->state == IBV_QPS_UNKNOWN) {
        ibv_qp_attr current{};
        ibv_qp_init_attr created{};
        check(ibv_query_qp(qp, &current, IBV_QP_STATE, &created), "ibv_query_qp");
    }
    for (const ibv_qp_state step : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
        if (qp->state < step && step <= goal) {
            move_qp(qp, step, attributes);
        }
    }
    if (qp->state != goal) {
        move_qp(qp, goal, attributes);
    }
}

}  // namespace softib::test
