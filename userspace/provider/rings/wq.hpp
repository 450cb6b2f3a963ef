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
template <class Writer>
class WorkQueue {
public:
    using Wr = typename Writer::Wr;

    // Returns zero or an errno. The queue starts closed.
    int map(int fd, const softib_ring_info& info, std::uint32_t capacity, const Writer& writer,
            Threads threads = Threads::kMany) {
        if (capacity > info.entries) {
            return EPROTO;
        }
        capacity_ = capacity;
        writer_ = writer;
        mutex_.set_threads(threads);
        return ring_.map(fd, info, writer.wqe_size());
    }

    // For an SRQ, which may fill its whole ring. See Ring::map_successor().
    template <class Command>
    int resize(int fd, Command command, std::uint32_t& capacity) {
        const std::lock_guard guard(mutex_);
        Ring other;
        if (const int error = other.map_resized(fd, writer_.wqe_size(), command)) {
            return error;
        }
        ring_.swap(other);
        capacity = capacity_ = ring_.entries();
        return 0;
    }

    // Once this has closed the queue, no post is under way. Without a ring it never opens.
    void set_enabled(bool enabled) {
        const std::lock_guard guard(mutex_);
        enabled_ = enabled && ring_.header();
    }

    // Reads the ring outside the lock, and so does not go with resize().
    PostResult post(Wr* wr, Wr** bad_wr) {
        const int error = publish(wr, bad_wr);
        return {error, wr != (error ? *bad_wr : nullptr) && doorbell_requested()};
    }

    // As post(), for a ring that has no doorbell.
    int publish(Wr* wr, Wr** bad_wr) {
        const std::lock_guard guard(mutex_);
        int error = post_error();
        if (!error) {
            std::uint32_t producer = ring_.producer().load(std::memory_order_relaxed);
            for (; wr; wr = wr->next, ++producer) {
                auto& wqe = ring_.at<typename Writer::Wqe>(producer);
                error = has_space(producer) ? writer_.write(wqe, *wr) : ENOMEM;
                if (error) {
                    break;
                }
            }
            ring_.producer().store(producer, std::memory_order_release);
        }
        if (error) {
            *bad_wr = wr;
        }
        return error;
    }

    const Ring& ring() const { return ring_; }

protected:
    int post_error() const {
        if (!enabled_) {
            return EINVAL;
        }
        return ring_.flags().load(std::memory_order_relaxed) & SOFTIB_RING_DEAD ? EIO : 0;
    }

    // Reads the module's cache line only when the ring looks full.
    bool has_space(std::uint32_t producer) {
        if (producer - known_consumer_ >= capacity_) {
            known_consumer_ = ring_.consumer().load(std::memory_order_acquire);
        }
        return producer - known_consumer_ < capacity_;
    }

    // The module sets the flag, fences, and reads the producer again: one side sees the other.
    bool doorbell_requested() const {
        std::atomic_thread_fence(std::memory_order_seq_cst);
        return ring_.flags().load(std::memory_order_relaxed) & SOFTIB_RING_NEED_DOORBELL;
    }

    Ring ring_;
    Writer writer_{};
    QueueMutex mutex_;  // guards what follows, and the producer

private:
    std::uint32_t capacity_ = 0;
    std::uint32_t known_consumer_ = 0;
    bool enabled_ = false;
};

// A send ring that also takes batches, whose requests are built in place and a step at a time.
// The module sees all of a batch or none of it: after an error, the other steps do nothing.
class SendQueue : public WorkQueue<SendWqeWriter> {
public:
    using Wqe = SendWqeWriter::Wqe;

    // The queue stays locked until complete() or abort().
    void start() {
        mutex_.lock();
        batch_ = {};
        batch_.error = post_error();
        if (!batch_.error) {
            batch_.producer = ring_.producer().load(std::memory_order_relaxed);
        }
    }

    void add(unsigned opcode, std::uint64_t id, unsigned flags) {
        if (finish_wqe()) {
            return;
        }
        if (!has_space(batch_.producer)) {
            batch_.error = ENOMEM;
            return;
        }
        Wqe& wqe = ring_.at<Wqe>(batch_.producer++);
        if (!writer_.begin(wqe, opcode, id, flags)) {
            batch_.error = EINVAL;
            return;
        }
        batch_.current_wqe = &wqe;
        batch_.lacks_address = writer_.needs_address(wqe);
    }

    // Applies a step of SendFormat to the newest request.
    template <auto kSetter, class... Arguments>
    void set(const Arguments&... arguments) {
        if (!batch_.error &&
            !(batch_.current_wqe && apply<kSetter>(*batch_.current_wqe, arguments...))) {
            batch_.error = EINVAL;
        }
    }

    template <auto kSetter, class... Arguments>
    void set_address(const Arguments&... arguments) {
        set<kSetter>(arguments...);
        batch_.lacks_address = false;
    }

    PostResult complete() {
        const int error = finish_wqe();
        const bool publishes = !error && batch_.current_wqe;
        if (publishes) {
            ring_.producer().store(batch_.producer, std::memory_order_release);
        }
        mutex_.unlock();
        return {error, publishes && doorbell_requested()};
    }

    void abort() { mutex_.unlock(); }

private:
    template <auto kSetter, class... Arguments>
    bool apply(Wqe& wqe, const Arguments&... arguments) const {
        if constexpr (std::is_member_function_pointer_v<decltype(kSetter)>) {
            return (writer_.*kSetter)(wqe, arguments...);
        } else {
            return kSetter(wqe, arguments...);
        }
    }

    // The batch's error, now that its newest request is finished.
    int finish_wqe() {
        if (!batch_.error && batch_.lacks_address) {
            batch_.error = EINVAL;
        }
        return batch_.error;
    }

    struct {
        Wqe* current_wqe;
        std::uint32_t producer;
        int error;
        bool lacks_address;
    } batch_{};
};

}  // namespace softib
