// SPDX-License-Identifier: GPL-2.0
// Queues frames, and computes when each leaves the bottleneck.
#include "bottleneck.hpp"

namespace softib::sim {

constexpr size_t kEthernetHeader = 14;

void Bottleneck::dequeue() {
    for (; !queue_.empty() && queue_.front().leaves_at <= sim_.now(); queue_.pop_front()) {
        backlogs_[queue_.front().sender] -= queue_.front().bytes;
        backlogs_[nullptr] -= queue_.front().bytes;
    }
}

std::optional<Time> Bottleneck::enqueue(const void* sender, size_t payload) {
    const size_t bytes = kEthernetHeader + payload;
    if (backlog() + bytes > limit_) {
        return std::nullopt;
    }
    const Time start = queue_.empty() ? sim_.now() : queue_.back().leaves_at;
    backlogs_[sender] += bytes;
    backlogs_[nullptr] += bytes;
    queue_.push_back({sender, bytes, start + bytes * 8 * kSecond / rate_});
    return queue_.back().leaves_at;
}

size_t Bottleneck::backlog(const void* sender) {
    dequeue();
    return backlogs_[sender];
}

double Bottleneck::capacity(Time time) const {
    return static_cast<double>(rate_) / 8 * static_cast<double>(time) / kSecond;
}

}  // namespace softib::sim
