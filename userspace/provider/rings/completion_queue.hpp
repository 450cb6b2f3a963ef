// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <infiniband/verbs.h>

#include <span>

#include "mutex.hpp"
#include "rings/ring.hpp"

namespace softib {

// The consuming end of a completion ring. Nothing here makes a system call.
class CompletionQueue {
public:
    int map(int fd, const softib_ring_info& info) {
        return ring_.map(fd, info, sizeof(softib_cqe));
    }

    // Returns the number of completions, or a negative errno once a broken ring is empty.
    int poll(std::span<ibv_wc> completions) {
        // Flags first, so that the completions which precede a final flag are all seen.
        const std::uint32_t flags = ring_.flags().load(std::memory_order_acquire);
        const std::uint32_t consumer = ring_.consumer().load(std::memory_order_acquire);
        if (ring_.producer().load(std::memory_order_relaxed) != consumer) {
            return take(completions);
        }
        if (flags & SOFTIB_RING_DEAD) {
            return -EIO;
        }
        return flags & SOFTIB_RING_OVERRUN ? -EOVERFLOW : 0;
    }

    void arm(bool solicited_only);

    // Removes one QP's completions, and keeps the order of the others.
    void purge(std::uint32_t qp_num);

private:
    int take(std::span<ibv_wc> completions);

    Ring ring_;
    Mutex mutex_;  // guards the consumer, and the entries from there to the producer
};

}  // namespace softib
