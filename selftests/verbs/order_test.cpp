// SPDX-License-Identifier: GPL-2.0
// Tests of the order in which a thread on another CPU sees the bytes of WRITEs being placed.
#include <atomic>

#include "support/pair/pair_test.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {
namespace {

constexpr size_t kWords = 400;
constexpr size_t kPage = 4096;
constexpr size_t kTargetOffset = 64;
// Each round has its number in both halves of every word, so a torn word shows.
constexpr uint64_t kBothHalves = 0x1'0000'0001;

// Each round writes equal words to one buffer, and waits until the polling thread has seen them.
class Order : public testing::Test {
protected:
    void SetUp() override {
        if (std::thread::hardware_concurrency() < 2) {
            GTEST_SKIP() << "needs two CPUs";
        }
    }

    uint64_t word(size_t index) const {
        auto* words = reinterpret_cast<uint64_t*>(&target_.bytes()[kTargetOffset]);
        return std::atomic_ref(words[index]).load(std::memory_order_acquire);
    }

    // The words are cut into WRITEs of @lengths. @is_right runs as soon as @polled has changed.
    void expect_each_round(const Lengths& lengths, size_t polled,
                           const std::function<bool(uint64_t)>& is_right) {
        const uint64_t rounds = scaled(3000, 300);
        std::atomic<uint64_t> seen = 0;
        uint64_t wrong = 0;
        std::jthread watcher([&](const std::stop_token& stop) {
            for (uint64_t last = 0; !stop.stop_requested();) {
                if (const uint64_t now = word(polled); now != last) {
                    wrong += now % kBothHalves == 0 && is_right(now) ? 0 : 1;
                    seen = last = now;
                }
            }
        });
        for (uint64_t round = 1; round <= rounds; ++round) {
            write(round * kBothHalves, round % 32 * sizeof(uint64_t), lengths);
            await("the watcher", [&] { return seen == round * kBothHalves; });
        }
        watcher = {};
        EXPECT_EQ(wrong, 0U) << "of " << rounds;
    }

private:
    void write(uint64_t value, size_t source_offset, const Lengths& lengths) {
        std::ranges::fill_n(reinterpret_cast<uint64_t*>(&source_.bytes()[source_offset]), kWords,
                            value);
        std::vector<Request> requests;
        size_t done = 0;
        for (const uint32_t length : lengths) {
            requests.push_back({.opcode = IBV_WR_RDMA_WRITE,
                                .sges = {source_.sge(source_offset + done, length)},
                                .remote_address = target_.sge(kTargetOffset + done, 0).addr,
                                .rkey = target_.region().rkey});
            done += length;
        }
        loopback_.qp.post(requests);
        for (const Request& request : requests) {
            loopback_.expect_status(loopback_.sends, request.id, IBV_WC_SUCCESS);
        }
    }

    Loopback loopback_{{.memory = kPage, .mtu = device().port().active_mtu}};
    Mapping source_{kPage, 0};
    Mapping target_{kPage, kAllAccess};
};

TEST_F(Order, LastWordLandsLastAndWhole) {
    expect_each_round({kWords * 8}, kWords - 1, [&](uint64_t flag) { return word(0) == flag; });
}

TEST_F(Order, WriteLandsBeforeTheNext) {
    expect_each_round({(kWords - 2) * 8, 16}, kWords - 2,
                      [&](uint64_t flag) { return word(0) == flag && word(kWords - 3) == flag; });
}

}  // namespace
}  // namespace softib::test
