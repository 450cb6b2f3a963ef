// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rings/completion_queue.hpp"

#include <algorithm>
#include <mutex>

namespace softib {
namespace {

void copy_completion(ibv_wc& to, const softib_cqe& from) {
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

}  // namespace

int CompletionQueue::take(std::span<ibv_wc> completions) {
    const std::lock_guard guard(mutex_);
    std::uint32_t consumer = ring_.consumer().load(std::memory_order_relaxed);
    const std::uint32_t ready = ring_.producer().load(std::memory_order_acquire) - consumer;
    const std::size_t count = std::min<std::size_t>(ready, completions.size());
    for (ibv_wc& completion : completions.first(count)) {
        copy_completion(completion, ring_.at<softib_cqe>(consumer++));
    }
    ring_.consumer().store(consumer, std::memory_order_release);
    return static_cast<int>(count);
}

void CompletionQueue::arm(bool solicited_only) {
    ring_.arm().fetch_or(solicited_only ? SOFTIB_CQ_ARM_SOLICITED : SOFTIB_CQ_ARM_NEXT);
    // Either the caller's next poll sees a completion, or the module sees the request.
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

// The producer is the module's, so the survivors move up to it and the consumer follows them.
void CompletionQueue::purge(std::uint32_t qp_num) {
    const std::lock_guard guard(mutex_);
    const std::uint32_t consumer = ring_.consumer().load(std::memory_order_relaxed);
    std::uint32_t oldest_kept = ring_.producer().load(std::memory_order_acquire);
    for (std::uint32_t index = oldest_kept; index != consumer;) {
        const softib_cqe entry = ring_.at<softib_cqe>(--index);
        if (entry.qp_num != qp_num) {
            ring_.at<softib_cqe>(--oldest_kept) = entry;
        }
    }
    ring_.consumer().store(oldest_kept, std::memory_order_release);
}

}  // namespace softib
