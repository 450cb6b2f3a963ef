// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <infiniband/verbs.h>

#include <mutex>
#include <span>

#include "rings/ring.hpp"
#include "util/mutex.hpp"

namespace softib {

// The consuming end of a completion ring. Only mapping and resizing make system calls.
class CompletionQueue {
public:
    int map(int fd, const softib_ring_info& info, Threads threads = Threads::kMany) {
        mutex_.set_threads(threads);
        resize_mutex_.set_threads(threads);
        const int error = ring_.map(fd, info, sizeof(softib_cqe));
        first_header_ = ring_.header();
        return error;
    }

    // See Ring::map_successor().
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

    // Returns the number of completions, or a negative errno once a broken ring is empty.
    int poll(std::span<ibv_wc> wcs) {
        if (is_empty()) [[likely]] {
            return 0;
        }
        return lock_and_poll(wcs);
    }

    // One completion at a time. These return zero, ENOENT, or the errno of a broken ring.
    // If start_poll() succeeds, the queue stays locked until end_poll().
    int start_poll(softib_cqe& cqe) { return is_empty() ? ENOENT : lock_and_start_poll(cqe); }
    int next_poll(softib_cqe& cqe);
    void end_poll() { mutex_.unlock(); }

    void arm(bool solicited_only);

    // Removes one QP's completions, and keeps the order of the others.
    void purge(std::uint32_t qp_num);

private:
    // Takes no lock, and so reads the one header that no resize unmaps. That ring is dead after a
    // resize, and every poll then takes the lock.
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
    QueueMutex mutex_;  // guards the consumer, and the entries from there to the producer
    // Keeps the ring in place for arm(), which a thread may call while it holds the other.
    QueueMutex resize_mutex_;
    Ring first_ring_;  // after a resize
};

}  // namespace softib
