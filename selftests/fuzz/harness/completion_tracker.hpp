// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <vector>

namespace softib::fuzz {

// What was posted to one queue. Each completes once and in order, or silently if it may.
class Ledger {
public:
    // Returns its wr_id.
    uint64_t post(bool must_show) {
        must_show_.push_back(must_show);
        return must_show_.size() - 1;
    }

    // False if @id is not due.
    bool complete(uint64_t id) {
        while (next_ < id && next_ < must_show_.size() && !must_show_[next_]) {
            next_++;
        }
        return id < must_show_.size() && id == next_++;
    }

    void forget() { next_ = must_show_.size(); }
    bool is_settled() { return complete(post(true)); }

private:
    std::vector<bool> must_show_;
    uint64_t next_ = 0;
};

}  // namespace softib::fuzz
