// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Polls, arms and purges a CQ's ring, and converts CQEs to ibv_wc.
#include "rings/cq.hpp"

#include <algorithm>

namespace softib {
namespace {

void cqe_to_wc(ibv_wc& to, const softib_cqe& from) {
    to.wr_id = from.wr_id;
    to.status = static_cast<ibv_wc_status>(from.status);
    to.opcode = static_cast<ibv_wc_opcode>(from.opcode);
    to.vendor_err = from.vendor_err;
    to.byte_len = from.byte_len;
    to.imm_data = from.imm_data;
    to.qp_num = from.qp_num;
    to.src_qp = from.src_qp;
    to.wc_flags = from.wc_flags;
    to.pkey_index = from.pkey_index;
    to.slid = from.slid;
    to.sl = from.sl;
    to.dlid_path_bits = from.dlid_path_bits;
}

struct PendingCqes {
    std::uint32_t consumer;
    std::uint32_t count;
    std::uint32_t flags;

    // The errno of a dead or overrun ring, or zero.
    int error() const {
        if (flags & SOFTIB_RING_DEAD) {
            return EIO;
        }
        return flags & SOFTIB_RING_OVERRUN ? EOVERFLOW : 0;
    }
};

inline PendingCqes pending_cqes(const Ring& ring) {
    // Read the flags first, so that every CQE written before the ring died or overran is counted.
    const std::uint32_t flags = ring.flags().load(std::memory_order_acquire);
    const std::uint32_t consumer = ring.consumer().load(std::memory_order_relaxed);
    return {consumer, ring.producer().load(std::memory_order_acquire) - consumer, flags};
}

}  // namespace

int CompletionQueue::lock_and_poll(std::span<ibv_wc> wcs) {
    const std::lock_guard guard(mutex_);
    const PendingCqes pending = pending_cqes(ring_);
    if (pending.count == 0) {
        return -pending.error();
    }
    std::uint32_t consumer = pending.consumer;
    const std::size_t count = std::min<std::size_t>(pending.count, wcs.size());
    for (ibv_wc& wc : wcs.first(count)) {
        cqe_to_wc(wc, ring_.at<softib_cqe>(consumer++));
    }
    ring_.consumer().store(consumer, std::memory_order_release);
    return static_cast<int>(count);
}

int CompletionQueue::lock_and_start_poll(softib_cqe& cqe) {
    mutex_.lock();
    const int error = next_poll(cqe);
    if (error) {
        mutex_.unlock();
    }
    return error;
}

// The CQE is released at once, because the caller may post more work before it ends the poll.
int CompletionQueue::next_poll(softib_cqe& cqe) {
    const PendingCqes pending = pending_cqes(ring_);
    if (pending.count == 0) {
        return pending.error() ? pending.error() : ENOENT;
    }
    cqe = ring_.at<softib_cqe>(pending.consumer);
    ring_.consumer().store(pending.consumer + 1, std::memory_order_release);
    return 0;
}

void CompletionQueue::arm(bool solicited_only) {
    const std::lock_guard guard(resize_mutex_);
    ring_.arm().fetch_or(solicited_only ? SOFTIB_CQ_ARM_SOLICITED : SOFTIB_CQ_ARM_NEXT);
    // This fence pairs with one in the module: either the caller's next poll sees a new CQE, or the
    // module sees that the CQ is armed.
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

// Only the module may write the producer index. So the remaining CQEs are moved towards the
// producer, and the consumer index advances past the freed slots.
void CompletionQueue::purge(std::uint32_t qp_num) {
    const std::lock_guard guard(mutex_);
    const PendingCqes pending = pending_cqes(ring_);
    std::uint32_t oldest_kept = pending.consumer + pending.count;
    // Limit the loop to the ring's size, in case the program has corrupted the indices.
    const std::uint32_t oldest = oldest_kept - std::min(pending.count, ring_.entries());
    for (std::uint32_t index = oldest_kept; index != oldest;) {
        const softib_cqe cqe = ring_.at<softib_cqe>(--index);
        if (cqe.qp_num != qp_num) {
            ring_.at<softib_cqe>(--oldest_kept) = cqe;
        }
    }
    ring_.consumer().store(oldest_kept, std::memory_order_release);
}

}  // namespace softib
