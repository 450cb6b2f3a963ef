// SPDX-License-Identifier: GPL-2.0
// softib-fail-each: creates an object repeatedly while the kernel fails each allocation in turn,
// and checks that every attempt creates the whole object or leaves nothing.
#include <fcntl.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <map>

#include "objects.hpp"
#include "resource_counts.hpp"
#include "stress/common.hpp"

namespace softib::stress {
namespace {

constexpr const char* usage =
    "usage: softib-fail-each PLACE FIRST STRIDE LAST OBJECT...\n"
    "Makes each OBJECT again and again, while the kernel fails one of the allocations: the FIRST\n"
    "few, every STRIDE-th, and the LAST few. Each attempt must leave all or nothing.\n"
    "On the netdev PLACE: hca local-hca roce switch router first-node ethernet-cable udp-cable\n"
    "fault fabric. On the device PLACE: pd cq srq rc-qp ud-qp mr.\n";

constexpr unsigned never = 1000000000;
constexpr double patience = 60;

struct Outcome {
    int error;
    unsigned allocations;  // up to and including the one that failed
};

Outcome make_failing(const Attempt& attempt, unsigned nth) {
    static const Descriptor countdown(open("/proc/thread-self/fail-nth", O_RDWR), "fail-nth");
    const std::string start = std::to_string(nth);
    std::array<char, 16> left{};
    int error = 0;
    checked(pwrite(countdown.get(), start.data(), start.size(), 0), "fail-nth");
    try {
        error = attempt.make();
    } catch (const std::system_error& failure) {
        error = failure.code().value();
    }
    const ssize_t size = pread(countdown.get(), left.data(), left.size() - 1, 0);
    checked(pwrite(countdown.get(), "0", 1, 0), "fail-nth");
    checked(size, "fail-nth");
    return {error, nth - static_cast<unsigned>(std::stoul(left.data()))};
}

// Netlink reports a failed allocation as ENOBUFS, socket() as ENFILE, and a failed page fault as
// EFAULT.
bool means_no_memory(int error) {
    return error == ENOMEM || error == ENOBUFS || error == ENFILE || error == EFAULT;
}

class AllocationSweep {
public:
    AllocationSweep(const std::string& name, const std::string& place)
        : name_(name), new_attempt_(find_object_kind(name, place)) {
        const Attempt attempt = new_attempt_();
        counts_without_ = count_resources();
        const Outcome outcome = make_failing(attempt, never);
        check(outcome.error, name);
        count_ = outcome.allocations;
        counts_with_ = count_resources();
        if (counts_with_ == counts_without_) {
            throw TestFailure(name + ": the resource counts do not show it");
        }
        attempt.remove();
        expect_nothing_left("removal");
    }

    void run(unsigned long first, unsigned long stride, unsigned long last) {
        unsigned nth = 1;
        for (; nth <= count_; nth++) {
            if (nth <= first || nth % stride == 0 || nth + last > count_) {
                fail(nth);
            }
        }
        // The number of allocations varies a little, so go on until an attempt needs fewer.
        while (last > 0 && fail(nth)) {
            nth++;
        }
        std::string text;
        for (const auto& [error, times] : outcomes_) {
            text += ", " + std::to_string(times) + " " +
                    (error != 0 ? strerrorname_np(error) : "whole");
        }
        std::printf("%s: %u allocations%s\n", name_.c_str(), count_, text.c_str());
    }

private:
    // The module removes an abandoned fabric a moment later.
    void expect_nothing_left(const std::string& step) const {
        try {
            await("", patience, [&] { return count_resources() == counts_without_; });
        } catch (const TestFailure&) {
            throw TestFailure(name_ + ": " + step + " left" + count_resources() + "\nand not" +
                              counts_without_);
        }
    }

    // Fails the @nth allocation of one attempt. Returns false if the attempt needed fewer.
    bool fail(unsigned nth) {
        const Attempt attempt = new_attempt_();
        const auto [error, allocations] = make_failing(attempt, nth);
        const std::string step = "failing allocation " + std::to_string(nth);
        if (error != 0 && (allocations < nth || !means_no_memory(error))) {
            throw TestFailure(name_ + ": " + step + " gave " + std::strerror(error));
        }
        const std::string counts = count_resources();
        if (error == 0 && counts != counts_with_) {
            throw TestFailure(name_ + ": " + step + " made" + counts + "\nand not" + counts_with_);
        }
        // With ENOBUFS, netlink may have lost only its acknowledgment.
        if (counts == counts_with_ && (error == 0 || error == ENOBUFS)) {
            attempt.remove();
        }
        if (counts != counts_without_) {
            expect_nothing_left(step);
        }
        outcomes_[error] += allocations == nth ? 1 : 0;
        return allocations == nth;
    }

    std::string name_;
    AttemptFactory new_attempt_;
    std::string counts_without_;
    std::string counts_with_;
    unsigned count_ = 0;
    std::map<int, unsigned> outcomes_;
};

}  // namespace
}  // namespace softib::stress

int main(int argc, char** argv) {
    using namespace softib::stress;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        if (argc < 6 || std::stoul(argv[3]) == 0) {
            throw std::invalid_argument("too few words, or a bad count");
        }
        for (int i = 5; i < argc; i++) {
            AllocationSweep(argv[i], argv[1])
                .run(std::stoul(argv[2]), std::stoul(argv[3]), std::stoul(argv[4]));
        }
    } catch (const std::invalid_argument&) {
        std::fputs(usage, stderr);
        return 2;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softib-fail-each: %s\n", error.what());
        return 1;
    }
}
