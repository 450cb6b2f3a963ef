// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include "rings/send_wqe.hpp"
#include "rings/wq.hpp"

namespace softib {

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
