// SPDX-License-Identifier: GPL-2.0
// A CQ with its completion channel, polled through the classic or the extended verbs.
#pragma once

#include <infiniband/verbs.h>

#include <optional>

#include "support/util/checks.hpp"
#include "support/util/descriptor.hpp"
#include "support/verbs/device.hpp"

namespace softib::test {

struct CqSettings {
    // Made and polled by the extended verbs, with timestamps.
    bool extended = false;
    int vector = 0;
    // A parent domain, if only one thread uses the CQ.
    ibv_pd* parent = nullptr;
};

class CompletionQueue {
public:
    explicit CompletionQueue(unsigned entries, const CqSettings& settings = {})
        : channel_(checked(ibv_create_comp_channel(device().context()), "ibv_create_comp_channel")),
          extended_(settings.extended ? create_extended(entries, settings) : nullptr),
          cq_(settings.extended
                  ? ibv_cq_ex_to_cq(extended_)
                  : checked(ibv_create_cq(device().context(), static_cast<int>(entries), this,
                                          channel_.get(), settings.vector),
                            "ibv_create_cq")) {}

    ibv_cq* get() const { return cq_.get(); }
    ibv_cq_ex* extended() const { return extended_; }

    std::optional<ibv_wc> poll() const {
        if (extended_ != nullptr) {
            return poll_extended();
        }
        ibv_wc completion{};
        const int polled = ibv_poll_cq(get(), 1, &completion);
        check(polled < 0 ? EIO : 0, "ibv_poll_cq");
        return polled > 0 ? std::optional(completion) : std::nullopt;
    }

    ibv_wc next() const {
        std::optional<ibv_wc> completion;
        await("a completion", [&] { return (completion = poll()).has_value(); });
        return completion.value();
    }

    void arm(bool solicited_only) const {
        check(ibv_req_notify_cq(get(), solicited_only ? 1 : 0), "ibv_req_notify_cq");
    }

    bool has_event() const { return readable(channel_->fd, {}); }

    void await_event() const {
        await_readable(channel_->fd, "a completion event");
        ibv_cq* source = nullptr;
        void* owner = nullptr;
        checked(ibv_get_cq_event(channel_.get(), &source, &owner), "ibv_get_cq_event");
        ibv_ack_cq_events(source, 1);
        if (source != get() || owner != this) {
            throw std::runtime_error("the completion event names another CQ");
        }
    }

private:
    ibv_cq_ex* create_extended(unsigned entries, const CqSettings& settings) {
        ibv_cq_init_attr_ex wanted{};
        wanted.cqe = entries;
        wanted.cq_context = this;
        wanted.channel = channel_.get();
        wanted.comp_vector = settings.vector;
        wanted.wc_flags = uint64_t{IBV_WC_STANDARD_FLAGS} | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
                          IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
        if (settings.parent != nullptr) {
            wanted.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD;
            wanted.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
            wanted.parent_domain = settings.parent;
        }
        return checked(ibv_create_cq_ex(device().context(), &wanted), "ibv_create_cq_ex");
    }

    std::optional<ibv_wc> poll_extended() const {
        ibv_poll_cq_attr nothing{};
        const int error = ibv_start_poll(extended_, &nothing);
        if (error == ENOENT) {
            return std::nullopt;
        }
        check(error, "ibv_start_poll");
        ibv_wc completion{};
        completion.wr_id = extended_->wr_id;
        completion.status = extended_->status;
        completion.opcode = ibv_wc_read_opcode(extended_);
        completion.vendor_err = ibv_wc_read_vendor_err(extended_);
        completion.byte_len = ibv_wc_read_byte_len(extended_);
        completion.imm_data = ibv_wc_read_imm_data(extended_);
        completion.qp_num = ibv_wc_read_qp_num(extended_);
        completion.src_qp = ibv_wc_read_src_qp(extended_);
        completion.wc_flags = ibv_wc_read_wc_flags(extended_);
        completion.slid = ibv_wc_read_slid(extended_);
        completion.sl = ibv_wc_read_sl(extended_);
        completion.dlid_path_bits = ibv_wc_read_dlid_path_bits(extended_);
        ibv_end_poll(extended_);
        return completion;
    }

    Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
    ibv_cq_ex* extended_;
    Owned<ibv_cq, ibv_destroy_cq> cq_;
};

}  // namespace softib::test
