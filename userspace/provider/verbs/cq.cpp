// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Creates, resizes, polls, arms and destroys CQs.
#include "verbs/cq.hpp"

#include <rdma/ib_user_ioctl_verbs.h>

#include <algorithm>

#include "abi/uverbs.hpp"
#include "util/clock.hpp"
#include "util/object.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

constexpr std::uint64_t kTimestampFields =
    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;

int create_in_kernel(Cq& self, const ibv_cq_init_attr_ex& attr, softib_create_cq_resp& response) {
    const std::uint32_t flags =
        attr.wc_flags & kTimestampFields ? IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION : 0;
    uverbs::Method method(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE);
    if (attr.channel) {
        method.object(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, attr.channel->fd);
    }
    return method.user_handle(UVERBS_ATTR_CREATE_CQ_USER_HANDLE, ibv_cq_ex_to_cq(&self))
        .object(UVERBS_ATTR_CREATE_CQ_EVENT_FD, self.context->async_fd)
        .value(UVERBS_ATTR_CREATE_CQ_CQE, attr.cqe)
        .value(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, attr.comp_vector)
        .value(UVERBS_ATTR_CREATE_CQ_FLAGS, flags)
        .output(UVERBS_ATTR_CREATE_CQ_RESP_CQE, uverbs::out(self.cqe))
        .output(UVERBS_ATTR_UHW_OUT, uverbs::out(response))
        .create(self.context, UVERBS_ATTR_CREATE_CQ_HANDLE, self.handle);
}

int destroy_in_kernel(const Cq& cq, ib_uverbs_destroy_cq_resp& response) {
    ib_uverbs_destroy_cq request{};
    request.cq_handle = cq.handle;
    return uverbs::destroy(cq.context, IB_USER_VERBS_CMD_DESTROY_CQ, uverbs::in(request),
                           uverbs::out(response));
}

int expose_current(Cq& self, int error) {
    if (!error) {
        self.wr_id = self.current.wr_id;
        self.status = static_cast<ibv_wc_status>(self.current.status);
    }
    return error;
}

template <auto kField, class Result>
Result read_field(ibv_cq_ex* cq) {
    return static_cast<Result>(Cq::from(cq).current.*kField);
}

void init_poll_ops(ibv_cq_ex& extended) {
    extended.start_poll = [](ibv_cq_ex* cq, ibv_poll_cq_attr* attr) {
        Cq& self = Cq::from(cq);
        if (attr && attr->comp_mask) {
            return EINVAL;
        }
        const int error = self.queue.start_poll(self.current);
        if (error == ENOENT) {
            self.lazy_doorbells.note_empty_poll();
        }
        return expose_current(self, error);
    };
    extended.next_poll = [](ibv_cq_ex* cq) {
        Cq& self = Cq::from(cq);
        return expose_current(self, self.queue.next_poll(self.current));
    };
    extended.end_poll = [](ibv_cq_ex* cq) { Cq::from(cq).queue.end_poll(); };
    extended.read_opcode = read_field<&softib_cqe::opcode>;
    extended.read_vendor_err = read_field<&softib_cqe::vendor_err>;
    extended.read_byte_len = read_field<&softib_cqe::byte_len>;
    extended.read_imm_data = read_field<&softib_cqe::imm_data>;
    extended.read_qp_num = read_field<&softib_cqe::qp_num>;
    extended.read_src_qp = read_field<&softib_cqe::src_qp>;
    extended.read_wc_flags = read_field<&softib_cqe::wc_flags>;
    extended.read_slid = read_field<&softib_cqe::slid>;
    extended.read_sl = read_field<&softib_cqe::sl>;
    extended.read_dlid_path_bits = read_field<&softib_cqe::dlid_path_bits>;
    extended.read_tm_info = [](ibv_cq_ex* cq, ibv_wc_tm_info* info) {
        *info = {Cq::from(cq).current.tag, Cq::from(cq).current.app_ctx};
    };
    extended.read_completion_ts = read_field<&softib_cqe::timestamp>;
    extended.read_completion_wallclock_ns = [](ibv_cq_ex* cq) {
        return to_wallclock(Cq::from(cq).current.timestamp);
    };
}

}  // namespace

// libibverbs fills in the rest of ibv_cq afterwards.
ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attr) {
    const std::uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
    if (attr->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD) ||
        attr->wc_flags & ~(IBV_WC_STANDARD_FLAGS | kTimestampFields | IBV_WC_EX_WITH_TM_INFO) ||
        flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) {
        return fail(EOPNOTSUPP);
    }
    auto self = allocate<Cq>();
    if (!self) {
        return nullptr;
    }
    self->context = context;
    if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
        self->parent_domain = get_parent_domain(attr->parent_domain);
        if (!belongs_to(context, self->parent_domain.get())) {
            return fail(EINVAL);
        }
    }

    softib_create_cq_resp response{};
    if (const int error = create_in_kernel(*self, *attr, response)) {
        return fail(error);
    }
    const Threads threads = flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED
                                ? Threads::kOne
                                : threads_of(self->parent_domain);
    if (const int error = self->queue.map(context->cmd_fd, response.ring, threads)) {
        ib_uverbs_destroy_cq_resp ignored{};
        destroy_in_kernel(*self, ignored);
        return fail(error);
    }
    init_poll_ops(*self);
    return self.release();
}

ibv_cq* create_cq(ibv_context* context, int entries, ibv_comp_channel* channel, int vector) {
    ibv_cq_init_attr_ex attr{};
    attr.cqe = entries;
    attr.channel = channel;
    attr.comp_vector = vector;
    return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

int destroy_cq(ibv_cq* cq) {
    ib_uverbs_destroy_cq_resp response{};
    if (const int error = destroy_in_kernel(Cq::from(cq), response)) {
        return error;
    }
    wait_for_event_acks(*cq, cq->comp_events_completed, response.comp_events_reported);
    wait_for_event_acks(*cq, cq->async_events_completed, response.async_events_reported);
    dispose(&Cq::from(cq));
    return 0;
}

int resize_cq(ibv_cq* cq, int entries) {
    ib_uverbs_resize_cq request{};
    request.cq_handle = cq->handle;
    request.cqe = entries;
    const uverbs::Input input = uverbs::in(request);
    Cq& self = Cq::from(cq);
    return self.queue.resize(self.context->cmd_fd, [&](auto step, auto& offer) {
        ib_uverbs_resize_cq_resp response{};
        const int error = uverbs::resize(self.context, IB_USER_VERBS_CMD_RESIZE_CQ, input,
                                         uverbs::out(response), step, offer);
        if (!error) {
            self.cqe = static_cast<int>(response.cqe);
        }
        return error;
    });
}

int modify_cq(ibv_cq* cq, ibv_modify_cq_attr* attr) {
    constexpr std::uint32_t kCommand =
        IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_CQ;
    const ib_uverbs_ex_modify_cq request{
        cq->handle, attr->attr_mask, {attr->moderate.cq_count, attr->moderate.cq_period}, 0};
    return uverbs::execute(cq->context, kCommand, uverbs::in(request));
}

int poll_cq(ibv_cq* cq, int count, ibv_wc* wcs) {
    Cq& self = Cq::from(cq);
    const int polled = self.queue.poll({wcs, static_cast<std::size_t>(std::max(count, 0))});
    if (polled == 0) {
        self.lazy_doorbells.note_empty_poll();
    }
    return polled;
}

int req_notify_cq(ibv_cq* cq, int solicited_only) {
    Cq::from(cq).queue.arm(solicited_only != 0);
    Cq::from(cq).lazy_doorbells.ring();
    return 0;
}

}  // namespace softib
