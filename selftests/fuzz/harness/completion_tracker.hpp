// SPDX-License-Identifier: GPL-2.0
// Checks that the work requests of one queue complete exactly once and in order.
#pragma once

#include <cstdint>
#include <vector>

namespace softib::fuzz {

// Tracks the work requests posted to one queue. An unsignaled one may complete without a CQE.
class CompletionTracker {
public:
    // Records a posted work request, and returns the wr_id to use for it.
    uint64_t post(bool signaled) {
        signaled_.push_back(signaled);
        return signaled_.size() - 1;
    }

    // Returns false if @id completes out of order or twice.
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
