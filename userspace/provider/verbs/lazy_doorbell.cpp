// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Keeps the list of a CQ's unrung doorbells.
#include "verbs/lazy_doorbell.hpp"

#include <mutex>

#include "verbs/qp.hpp"

namespace softib {

void LazyDoorbells::add(LazyDoorbell& doorbell) {
    const std::lock_guard guard(mutex_);
    if (!doorbell.is_listed.exchange(true)) {
        doorbell.next = first_.exchange(&doorbell);
    }
}

// A doorbell fails only if the device has been removed, which the CQ then reports itself.
void LazyDoorbells::ring() {
    if (!first_.load(std::memory_order_relaxed)) {
        return;
    }
    const std::lock_guard guard(mutex_);
    for (LazyDoorbell* each = first_.exchange(nullptr); each; each = each->next) {
        each->is_listed = false;
        // If the timer has done the work, this program does not ring in time.
        if (const Ring& ring = each->qp->sq.ring(); ring.consumer() != ring.producer()) {
            ring.arm().store(SOFTIB_SQ_RINGS_LAZILY, std::memory_order_relaxed);
            ring_send_doorbell(&each->qp->qp);
        }
    }
}

void LazyDoorbells::remove(LazyDoorbell& doorbell) {
    const std::lock_guard guard(mutex_);
    if (!doorbell.is_listed.exchange(false)) {
        return;
    }
    LazyDoorbell* first = first_;
    LazyDoorbell** link = &first;
    while (*link != &doorbell) {
        link = &(*link)->next;
    }
    *link = doorbell.next;
    first_ = first;
}

}  // namespace softib
