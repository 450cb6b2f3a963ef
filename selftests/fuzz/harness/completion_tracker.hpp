// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <vector>

namespace softib::fuzz {

// What was posted to one queue. Each completes once and in order, or silently if it may.
class CompletionTracker {
public:
    // Returns its wr_id.
    uint64_t post(bool signaled) {
        signaled_.push_back(signaled);
        return signaled_.size() - 1;
    }

    // False if @id is not due.
    bool complete(uint64_t id) {
        while (next_ < id && next_ < signaled_.size() && !signaled_[next_]) {
            next_++;
        }
        return id < signaled_.size() && id == next_++;
    }

    void forget() { next_ = signaled_.size(); }
    bool all_completed() { return complete(post(true)); }

private:
    std::vector<bool> signaled_;
    uint64_t next_ = 0;
};

}  // namespace softib::fuzz
