// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <mutex>

#include "mutex.hpp"
#include "rings/ring.hpp"

namespace softib {

struct PostResult {
    int error;
    bool needs_doorbell;  // possible with an error too: earlier requests of the list stand
};

// The producing end of a send or receive ring. `Format` checks a request and writes its entry.
template <class Format>
class WorkQueue {
public:
    using Request = typename Format::Request;

    // Returns zero or an errno. The queue starts closed.
    int map(int fd, const softib_ring_info& info, std::uint32_t capacity, const Format& format) {
        if (capacity > info.entries) {
            return EPROTO;
        }
        capacity_ = capacity;
        format_ = format;
        return ring_.map(fd, info, format.entry_size());
    }

    // Once this has closed the queue, no post is under way.
    void set_open(bool open) {
        const std::lock_guard guard(mutex_);
        open_ = open;
    }

    PostResult post(Request* list, Request** bad) {
        Request* next = list;
        const int error = publish(next);
        if (error) {
            *bad = next;
        }
        return {error, next != list && module_sleeps()};
    }

    const Ring& ring() const { return ring_; }

private:
    // Leaves `next` at the first request that was not published.
    int publish(Request*& next) {
        if (ring_.flags().load(std::memory_order_relaxed) & SOFTIB_RING_DEAD) {
            return EIO;
        }
        const std::lock_guard guard(mutex_);
        if (!open_) {
            return EINVAL;
        }
        std::uint32_t producer = ring_.producer().load(std::memory_order_relaxed);
        int error = 0;
        for (; next; next = next->next, ++producer) {
            auto& entry = ring_.at<typename Format::Entry>(producer);
            error = has_room(producer) ? format_.write(entry, *next) : ENOMEM;
            if (error) {
                break;
            }
        }
        ring_.producer().store(producer, std::memory_order_release);
        return error;
    }

    // Reads the module's cache line only when the ring looks full.
    bool has_room(std::uint32_t producer) {
        if (producer - known_consumer_ >= capacity_) {
            known_consumer_ = ring_.consumer().load(std::memory_order_acquire);
        }
        return producer - known_consumer_ < capacity_;
    }

    // The module sets the flag, fences, and reads the producer again: one side sees the other.
    bool module_sleeps() const {
        std::atomic_thread_fence(std::memory_order_seq_cst);
        return ring_.flags().load(std::memory_order_relaxed) & SOFTIB_RING_NEED_DOORBELL;
    }

    Ring ring_;
    Format format_{};
    std::uint32_t capacity_ = 0;
    Mutex mutex_;  // guards what follows, and the producer
    std::uint32_t known_consumer_ = 0;
    bool open_ = false;
};

}  // namespace softib
