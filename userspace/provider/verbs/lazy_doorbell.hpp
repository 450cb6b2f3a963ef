// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Rings the doorbells that posts have left out, once their program waits for a completion.
#pragma once

#include <atomic>

#include "util/mutex.hpp"

namespace softib {

struct Qp;

// A QP's place in the LazyDoorbells of its send CQ.
struct LazyDoorbell {
    Qp* qp = nullptr;
    LazyDoorbell* next = nullptr;
    std::atomic<bool> is_listed = false;
};

// The QPs of one send CQ that were posted to under SOFTIB_RING_LAZY_DOORBELL. The module's timer
// finds those WQEs in any case, so a doorbell that is lost in a race only costs time.
class LazyDoorbells {
public:
    void note_post(LazyDoorbell& doorbell) {
        has_polled_.store(false, std::memory_order_relaxed);
        if (!doorbell.is_listed.load(std::memory_order_relaxed)) {
            add(doorbell);
        }
    }

    // A program that polls once after each post is still posting, so only a second poll rings.
    void note_empty_poll() {
        if (!first_.load(std::memory_order_relaxed)) [[likely]] {
            return;
        }
        if (has_polled_.load(std::memory_order_relaxed)) {
            ring();
        }
        has_polled_.store(true, std::memory_order_relaxed);
    }

    void ring();
    // Must be called before the doorbell's QP is freed.
    void remove(LazyDoorbell& doorbell);

private:
    void add(LazyDoorbell& doorbell);

    Mutex mutex_;  // guards changes to the list
    std::atomic<LazyDoorbell*> first_ = nullptr;
    std::atomic<bool> has_polled_ = false;
};

}  // namespace softib
