// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <mutex>

#include "rings/ring.hpp"
#include "util/mutex.hpp"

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
    int map(int fd, const softib_ring_info& info, std::uint32_t capacity, const Format& format,
            Threads threads = Threads::kMany) {
        if (capacity > info.entries) {
            return EPROTO;
        }
        capacity_ = capacity;
        format_ = format;
        mutex_.set_threads(threads);
        return ring_.map(fd, info, format.entry_size());
    }

    // For an SRQ, which may fill its whole ring. See Ring::map_successor().
    template <class Command>
    int resize(int fd, Command command, std::uint32_t& capacity) {
        const std::lock_guard guard(mutex_);
        Ring other;
        if (const int error = other.map_successor(fd, format_.entry_size(), command)) {
            return error;
        }
        ring_.swap(other);
        capacity = capacity_ = ring_.entries();
        return 0;
    }

    // Once this has closed the queue, no post is under way. Without a ring it never opens.
    void set_open(bool open) {
        const std::lock_guard guard(mutex_);
        open_ = open && ring_.header();
    }

    // Reads the ring outside the lock, and so does not go with resize().
    PostResult post(Request* list, Request** bad) {
        const int error = publish(list, bad);
        return {error, list != (error ? *bad : nullptr) && module_sleeps()};
    }

    // As post(), for a ring that has no doorbell.
    int publish(Request* list, Request** bad) {
        const std::lock_guard guard(mutex_);
        int error = refusal();
        if (!error) {
            std::uint32_t producer = ring_.producer().load(std::memory_order_relaxed);
            for (; list; list = list->next, ++producer) {
                auto& entry = ring_.at<typename Format::Entry>(producer);
                error = has_room(producer) ? format_.write(entry, *list) : ENOMEM;
                if (error) {
                    break;
                }
            }
            ring_.producer().store(producer, std::memory_order_release);
        }
        if (error) {
            *bad = list;
        }
        return error;
    }

    const Ring& ring() const { return ring_; }

protected:
    int refusal() const {
        if (!open_) {
            return EINVAL;
        }
        return ring_.flags().load(std::memory_order_relaxed) & SOFTIB_RING_DEAD ? EIO : 0;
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
    QueueMutex mutex_;  // guards what follows, and the producer

private:
    std::uint32_t capacity_ = 0;
    std::uint32_t known_consumer_ = 0;
    bool open_ = false;
};

}  // namespace softib
