// SPDX-License-Identifier: GPL-2.0
// A link of limited rate behind a drop-tail queue, which several senders may share.
#pragma once

#include <deque>
#include <optional>

#include "simulation.hpp"

namespace softib::sim {

class Bottleneck : public SimObject {
public:
    // @rate is in bits a second, and @limit in bytes.
    Bottleneck(Simulation& sim, uint64_t rate, size_t limit)
        : sim_(sim), rate_(rate), limit_(limit) {}

    // Queues a frame of @sender. Returns when it will have left, or nothing if the queue is full.
    std::optional<Time> enqueue(const void* sender, size_t payload);
    // Returns the bytes in the queue: those of @sender, or all.
    size_t backlog(const void* sender = nullptr);
    // Returns the bytes that the link carries in @time.
    double capacity(Time time) const;

private:
    struct Entry {
        const void* sender;
        size_t bytes;
        Time leaves_at;
    };

    void dequeue();

    Simulation& sim_;
    uint64_t rate_;
    size_t limit_;
    std::deque<Entry> queue_;
    std::map<const void*, size_t> backlogs_;
};

}  // namespace softib::sim
