// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The producer's side of the SQ, RQ and SRQ rings: posts WQEs, and tells when to ring the doorbell.
#pragma once

#include <mutex>

#include "rings/ring.hpp"
#include "rings/wqe.hpp"
#include "util/mutex.hpp"

namespace softib {

struct PostResult {
    int error;
    bool needs_doorbell;   // can be set with an error too, if earlier WRs were posted
    bool is_lazy = false;  // no doorbell is needed, but one would be faster than the module's timer
};

// A ring of WQEs. `Writer` checks a WR and writes its WQE.
template <class Writer>
class WorkQueue {
public:
    using Wr = typename Writer::Wr;

    // Returns zero or an errno. The queue is disabled until set_enabled().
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

    // Resizes an SRQ, whose capacity is its whole ring. Ring::map_resized() describes `command`.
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

    // A disabled queue fails every post, and no post is in progress once this has disabled it. A
    // queue without a ring cannot be enabled.
    void set_enabled(bool enabled) {
        const std::lock_guard guard(mutex_);
        enabled_ = enabled && ring_.header();
    }

    // Posts a list of WRs. It reads the ring's flags outside the lock, so it must not be used on a
    // queue that can be resized.
    PostResult post(Wr* wr, Wr** bad_wr) {
        const int error = publish(wr, bad_wr);
        return wr != (error ? *bad_wr : nullptr) ? posted(error) : PostResult{error, false};
    }

    // As post(), but without checking for a doorbell, which an SRQ does not have.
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

    // The consumer index is cached, so that the module's cache line is read only when the ring
    // looks full.
    bool has_space(std::uint32_t producer) {
        if (producer - known_consumer_ >= capacity_) {
            known_consumer_ = ring_.consumer().load(std::memory_order_acquire);
        }
        return producer - known_consumer_ < capacity_;
    }

    // Before the module stops polling the ring, it sets the flag, fences, and rereads the producer
    // index. With the fence here, either it sees the new WQE or this sees the flag.
    PostResult posted(int error) const {
        std::atomic_thread_fence(std::memory_order_seq_cst);
        const std::uint32_t flags = ring_.flags().load(std::memory_order_relaxed);
        const bool needs_doorbell = flags & SOFTIB_RING_NEED_DOORBELL;
        return {error, needs_doorbell, !needs_doorbell && (flags & SOFTIB_RING_LAZY_DOORBELL)};
    }

    Ring ring_;
    Writer writer_{};
    QueueMutex mutex_;  // guards the members below, and the producer index

private:
    std::uint32_t capacity_ = 0;
    std::uint32_t known_consumer_ = 0;
    bool enabled_ = false;
};

// An SQ that also supports the batches of ibv_wr_*(), whose WQEs are built in place by several
// calls. The module sees all of a batch or none of it. After an error, later calls do nothing.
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

    // Applies a setter of SendWqeWriter to the WQE that add() began last.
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
        return publishes ? posted(error) : PostResult{error, false};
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

    // Checks that the current WQE has its address, and returns the batch's error.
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
