// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <infiniband/verbs.h>

#include <optional>

#include "support/checks.hpp"
#include "support/descriptor.hpp"
#include "support/device.hpp"

namespace softib::test {

class CompletionQueue {
public:
    explicit CompletionQueue(unsigned entries)
        : channel_(checked(ibv_create_comp_channel(device().context()), "ibv_create_comp_channel")),
          cq_(checked(
              ibv_create_cq(device().context(), static_cast<int>(entries), this, channel_.get(), 0),
              "ibv_create_cq")) {}

    ibv_cq* get() const { return cq_.get(); }

    std::optional<ibv_wc> poll() const {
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
    Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
    Owned<ibv_cq, ibv_destroy_cq> cq_;
};

}  // namespace softib::test
