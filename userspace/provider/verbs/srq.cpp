// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Creates, resizes, queries and destroys shared receive queues (SRQs), and posts to them.
#include <rdma/ib_user_ioctl_verbs.h>

#include "abi/uverbs.hpp"
#include "rings/wq.hpp"
#include "util/object.hpp"
#include "verbs/domains.hpp"
#include "verbs/qp.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

struct Srq : ibv_srq {
    static Srq& from(ibv_srq* srq) { return *static_cast<Srq*>(srq); }

    WorkQueue<RecvWqeWriter> queue;
    bool is_xrc;
    std::uint32_t number;  // the SRQ number, for XRC only
    ibv_cq* tag_cq;        // for tag matching only
    Ref<Pd> parent_domain;
};

ibv_srq_type type_of(const ibv_srq_init_attr_ex& attr) {
    return attr.comp_mask & IBV_SRQ_INIT_ATTR_TYPE ? attr.srq_type : IBV_SRQT_BASIC;
}

int check(const ibv_context* context, const ibv_srq_init_attr_ex& attr) {
    const ibv_srq_type type = type_of(attr);
    const auto has = [&](std::uint32_t field, const auto* object) {
        return attr.comp_mask & field && belongs_to(context, object);
    };
    if (attr.comp_mask >= 2 * IBV_SRQ_INIT_ATTR_TM || type > IBV_SRQT_TM) {
        return EOPNOTSUPP;
    }
    const bool valid = has(IBV_SRQ_INIT_ATTR_PD, attr.pd) &&
                       (type == IBV_SRQT_BASIC || has(IBV_SRQ_INIT_ATTR_CQ, attr.cq)) &&
                       (type != IBV_SRQT_XRC || has(IBV_SRQ_INIT_ATTR_XRCD, attr.xrcd)) &&
                       (type != IBV_SRQT_TM || attr.comp_mask & IBV_SRQ_INIT_ATTR_TM);
    return valid ? 0 : EINVAL;
}

// The limit starts unarmed whatever `attr` holds, as ibv_create_srq(3) says.
int create_in_kernel(Srq& self, const ibv_srq_init_attr_ex& attr, ibv_srq_attr& granted,
                     softib_create_srq_resp& response) {
    uverbs::Method method(UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE);
    if (self.is_xrc) {
        method.object(UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE, Xrcd::handle_of(attr.xrcd))
            .object(UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE, attr.cq->handle)
            .output(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, uverbs::out(self.number));
    } else if (type_of(attr) == IBV_SRQT_TM) {
        method.object(UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE, attr.cq->handle)
            .value(UVERBS_ATTR_CREATE_SRQ_MAX_NUM_TAGS, attr.tm_cap.max_num_tags);
    }
    return method.user_handle(UVERBS_ATTR_CREATE_SRQ_USER_HANDLE, static_cast<ibv_srq*>(&self))
        .object(UVERBS_ATTR_CREATE_SRQ_EVENT_FD, self.context->async_fd)
        .object(UVERBS_ATTR_CREATE_SRQ_PD_HANDLE, attr.pd->handle)
        .value(UVERBS_ATTR_CREATE_SRQ_TYPE, std::uint64_t{type_of(attr)})
        .value(UVERBS_ATTR_CREATE_SRQ_MAX_WR, attr.attr.max_wr)
        .value(UVERBS_ATTR_CREATE_SRQ_MAX_SGE, attr.attr.max_sge)
        .value(UVERBS_ATTR_CREATE_SRQ_LIMIT, std::uint32_t{0})
        .output(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, uverbs::out(granted.max_wr))
        .output(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, uverbs::out(granted.max_sge))
        .output(UVERBS_ATTR_UHW_OUT, uverbs::out(response))
        .create(self.context, UVERBS_ATTR_CREATE_SRQ_HANDLE, self.handle);
}

int destroy_in_kernel(const ibv_srq& srq, ib_uverbs_destroy_srq_resp& response) {
    ib_uverbs_destroy_srq request{};
    request.srq_handle = srq.handle;
    return uverbs::destroy(srq.context, IB_USER_VERBS_CMD_DESTROY_SRQ, uverbs::in(request),
                           uverbs::out(response));
}

int execute_tag_op(const ibv_srq& srq, ibv_ops_wr& wr) {
    if (wr.opcode > IBV_WR_TAG_SYNC || wr.flags & ~(IBV_OPS_SIGNALED | IBV_OPS_TM_SYNC)) {
        return EINVAL;
    }
    softib_tag_op op{};
    op.wr_id = wr.wr_id;
    op.opcode = wr.opcode;
    op.flags = wr.flags;
    op.unexpected_count = wr.tm.unexpected_cnt;
    if (wr.opcode == IBV_WR_TAG_DEL) {
        op.handle = wr.tm.handle;
    } else if (wr.opcode == IBV_WR_TAG_ADD) {
        const auto& add = wr.tm.add;
        if (add.num_sge < 0 || add.num_sge > SOFTIB_MAX_TAG_SGE) {
            return EINVAL;
        }
        op.recv_wr_id = add.recv_wr_id;
        op.tag = add.tag;
        op.mask = add.mask;
        for (const ibv_sge& sge : std::span(add.sg_list, add.num_sge)) {
            op.sge[op.num_sge++] = {sge.addr, sge.length, sge.lkey};
        }
    }
    softib_tag_op_resp response{};
    const int error = uverbs::Method(UVERBS_OBJECT_SRQ, SOFTIB_METHOD_TAG_OP)
                          .object(SOFTIB_ATTR_HANDLE, srq.handle)
                          .input(UVERBS_ATTR_UHW_IN, uverbs::in(op))
                          .output(UVERBS_ATTR_UHW_OUT, uverbs::out(response))
                          .run(srq.context);
    if (!error && wr.opcode == IBV_WR_TAG_ADD) {
        wr.tm.handle = response.handle;
    }
    return error;
}

}  // namespace

ibv_cq* tag_cq_of(ibv_srq* srq) {
    return srq ? Srq::from(srq).tag_cq : nullptr;
}

ibv_srq* create_srq_ex(ibv_context* context, ibv_srq_init_attr_ex* attr) {
    if (const int error = check(context, *attr)) {
        return fail(error);
    }
    auto self = allocate<Srq>();
    if (!self) {
        return nullptr;
    }
    self->context = context;
    self->srq_context = attr->srq_context;
    self->pd = attr->pd;
    self->is_xrc = type_of(*attr) == IBV_SRQT_XRC;
    self->tag_cq = type_of(*attr) == IBV_SRQT_TM ? attr->cq : nullptr;
    self->parent_domain = get_parent_domain(attr->pd);
    pthread_mutex_init(&self->mutex, nullptr);
    pthread_cond_init(&self->cond, nullptr);

    ibv_srq_attr granted = attr->attr;
    softib_create_srq_resp response{};
    if (const int error = create_in_kernel(*self, *attr, granted, response)) {
        return fail(error);
    }
    if (const int error = self->queue.map(context->cmd_fd, response.ring, granted.max_wr,
                                          {granted.max_sge}, threads_of(self->parent_domain))) {
        ib_uverbs_destroy_srq_resp ignored{};
        destroy_in_kernel(*self, ignored);
        return fail(error);
    }
    self->queue.set_enabled(true);
    attr->attr = granted;
    return self.release();
}

ibv_srq* create_srq(ibv_pd* pd, ibv_srq_init_attr* attr) {
    ibv_srq_init_attr_ex extended{};
    extended.srq_context = attr->srq_context;
    extended.attr = attr->attr;
    extended.comp_mask = IBV_SRQ_INIT_ATTR_PD;
    extended.pd = pd;
    ibv_srq* srq = create_srq_ex(pd->context, &extended);
    attr->attr = extended.attr;
    return srq;
}

int destroy_srq(ibv_srq* srq) {
    ib_uverbs_destroy_srq_resp response{};
    if (const int error = destroy_in_kernel(*srq, response)) {
        return error;
    }
    wait_for_event_acks(*srq, srq->events_completed, response.events_reported);
    dispose(&Srq::from(srq));
    return 0;
}

int modify_srq(ibv_srq* srq, ibv_srq_attr* attr, int mask) {
    if (mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT)) {
        return EOPNOTSUPP;
    }
    ib_uverbs_modify_srq request{};
    request.srq_handle = srq->handle;
    request.attr_mask = mask;
    request.max_wr = attr->max_wr;
    request.srq_limit = attr->srq_limit;
    const uverbs::Input input = uverbs::in(request);
    if (!(mask & IBV_SRQ_MAX_WR)) {
        return uverbs::execute(srq->context, IB_USER_VERBS_CMD_MODIFY_SRQ, input);
    }
    const auto command = [&](auto step, auto& offer) {
        return uverbs::resize(srq->context, IB_USER_VERBS_CMD_MODIFY_SRQ, input, {}, step, offer);
    };
    return Srq::from(srq).queue.resize(srq->context->cmd_fd, command, attr->max_wr);
}

int query_srq(ibv_srq* srq, ibv_srq_attr* attr) {
    ib_uverbs_query_srq request{};
    request.srq_handle = srq->handle;
    ib_uverbs_query_srq_resp response{};
    const int error = uverbs::execute(srq->context, IB_USER_VERBS_CMD_QUERY_SRQ,
                                      uverbs::in(request), uverbs::out(response));
    if (!error) {
        *attr = {response.max_wr, response.max_sge, response.srq_limit};
    }
    return error;
}

int get_srq_num(ibv_srq* srq, std::uint32_t* number) {
    if (!Srq::from(srq).is_xrc) {
        return EOPNOTSUPP;
    }
    *number = Srq::from(srq).number;
    return 0;
}

int post_srq_recv(ibv_srq* srq, ibv_recv_wr* wr, ibv_recv_wr** bad_wr) {
    return Srq::from(srq).queue.publish(wr, bad_wr);
}

int post_srq_ops(ibv_srq* srq, ibv_ops_wr* wr, ibv_ops_wr** bad_wr) {
    for (; wr; wr = wr->next) {
        if (const int error = execute_tag_op(*srq, *wr)) {
            *bad_wr = wr;
            return error;
        }
    }
    return 0;
}

}  // namespace softib
