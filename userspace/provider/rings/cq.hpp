// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The consumer's side of a CQ's ring of CQEs, which the module fills.
#pragma once

#include <infiniband/verbs.h>

#include <mutex>
#include <span>

#include "rings/ring.hpp"
#include "util/mutex.hpp"

namespace softib {

// Polling and arming make no system call.
class CompletionQueue {
public:
    int map(int fd, const softib_ring_info& info, Threads threads = Threads::kMany) {
        mutex_.set_threads(threads);
        resize_mutex_.set_threads(threads);
        const int error = ring_.map(fd, info, sizeof(softib_cqe));
        first_header_ = ring_.header();
        return error;
    }

    // Replaces the ring. Ring::map_resized() describes `command`.
    template <class Command>
    int resize(int fd, Command command) {
        const std::lock_guard polls(mutex_);
        const std::lock_guard arming(resize_mutex_);
        Ring other;
        if (const int error = other.map_resized(fd, sizeof(softib_cqe), command)) {
            return error;
        }
        ring_.swap(other);
        if (other.header() == first_header_) {
            other.unmap_entries();
            first_ring_.swap(other);
        }
        return 0;
    }

    // Returns the number of completions. Once a dead or overrun ring is empty, it returns -EIO or
    // -EOVERFLOW.
    int poll(std::span<ibv_wc> wcs) {
        if (is_empty()) [[likely]] {
            return 0;
        }
        return lock_and_poll(wcs);
    }

    // The extended polling API, which takes one CQE at a time. These return zero, ENOENT if the
    // ring is empty, or the errno of a dead or overrun ring. If start_poll() succeeds, the queue
    // stays locked until end_poll().
    int start_poll(softib_cqe& cqe) { return is_empty() ? ENOENT : lock_and_start_poll(cqe); }
    int next_poll(softib_cqe& cqe);
    void end_poll() { mutex_.unlock(); }

    void arm(bool solicited_only);

    // Removes one QP's completions, and keeps the order of the others.
    void purge(std::uint32_t qp_num);

private:
    // The lock-free check of an idle poll. It reads the first ring's header, which stays mapped
    // after a resize. That ring is then marked dead, so every later poll takes the lock.
    bool is_empty() const {
        using Word = Ring::Word;
        const std::uint32_t flags = Word(first_header_->flags).load(std::memory_order_acquire);
        const std::uint32_t consumer =
            Word(first_header_->consumer).load(std::memory_order_acquire);
        return Word(first_header_->producer).load(std::memory_order_relaxed) == consumer && !flags;
    }

    int lock_and_poll(std::span<ibv_wc> wcs);
    int lock_and_start_poll(softib_cqe& cqe);

    softib_ring_header* first_header_ = nullptr;
    Ring ring_;
    QueueMutex mutex_;  // guards the consumer index and the CQEs not yet polled
    // Keeps resize() from replacing the ring during arm(). arm() cannot take mutex_, because a
    // thread may call it between start_poll() and end_poll().
    QueueMutex resize_mutex_;
    Ring first_ring_;  // keeps first_header_ mapped after a resize
};

}  // namespace softib
