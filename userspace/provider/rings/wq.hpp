// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <mutex>

#include "rings/ring.hpp"
#include "rings/wqe.hpp"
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

// A send ring that also takes batches, whose requests are built in place and a step at a time.
// The module sees all of a batch or none of it: after an error, the other steps do nothing.
class SendQueue : public WorkQueue<SendFormat> {
public:
    using Entry = SendFormat::Entry;

    // The queue stays locked until complete() or abort().
    void start() {
        mutex_.lock();
        batch_ = {};
        batch_.error = refusal();
        if (!batch_.error) {
            batch_.producer = ring_.producer().load(std::memory_order_relaxed);
        }
    }

    void add(unsigned opcode, std::uint64_t id, unsigned flags) {
        if (verdict()) {
            return;
        }
        if (!has_room(batch_.producer)) {
            batch_.error = ENOMEM;
            return;
        }
        Entry& entry = ring_.at<Entry>(batch_.producer++);
        if (!format_.begin(entry, opcode, id, flags)) {
            batch_.error = EINVAL;
            return;
        }
        batch_.newest = &entry;
        batch_.lacks_address = format_.needs_address(entry);
    }

    // Applies a step of SendFormat to the newest request.
    template <auto kStep, class... Arguments>
    void set(const Arguments&... arguments) {
        if (!batch_.error && !(batch_.newest && apply<kStep>(*batch_.newest, arguments...))) {
            batch_.error = EINVAL;
        }
    }

    template <auto kStep, class... Arguments>
    void set_address(const Arguments&... arguments) {
        set<kStep>(arguments...);
        batch_.lacks_address = false;
    }

    PostResult complete() {
        const int error = verdict();
        const bool publishes = !error && batch_.newest;
        if (publishes) {
            ring_.producer().store(batch_.producer, std::memory_order_release);
        }
        mutex_.unlock();
        return {error, publishes && module_sleeps()};
    }

    void abort() { mutex_.unlock(); }

private:
    template <auto kStep, class... Arguments>
    bool apply(Entry& entry, const Arguments&... arguments) const {
        if constexpr (std::is_member_function_pointer_v<decltype(kStep)>) {
            return (format_.*kStep)(entry, arguments...);
        } else {
            return kStep(entry, arguments...);
        }
    }

    // The batch's error, now that its newest request is finished.
    int verdict() {
        if (!batch_.error && batch_.lacks_address) {
            batch_.error = EINVAL;
        }
        return batch_.error;
    }

    struct {
        Entry* newest;
        std::uint32_t producer;
        int error;
        bool lacks_address;
    } batch_{};
};

}  // namespace softib
