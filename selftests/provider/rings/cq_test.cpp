// SPDX-License-Identifier: GPL-2.0
// Tests polling, arming, purging and resizing a CQ's ring, without a device.
#include "rings/cq.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <thread>
#include <vector>

#include "module_ring.hpp"

namespace softib::test {
namespace {

using Ids = std::vector<std::uint64_t>;

class CompletionQueueTest : public testing::Test {
protected:
    static constexpr std::uint32_t kEntries = 8;

    void SetUp() override { ASSERT_EQ(queue.map(module.fd, module.info), 0); }

    void produce(const softib_cqe& entry) {
        while (module.pending() == kEntries) {
            std::this_thread::yield();
        }
        module.at<softib_cqe>(module.producer()) = entry;
        ++module.producer();
    }

    void produce(std::uint64_t id, std::uint32_t qp_num = 0) {
        softib_cqe entry{};
        entry.wr_id = id;
        entry.qp_num = qp_num;
        produce(entry);
    }

    Ids poll(std::size_t limit = kEntries) {
        std::vector<ibv_wc> completions(limit);
        completions.resize(queue.poll(completions));
        Ids ids(completions.size());
        std::ranges::transform(completions, ids.begin(), &ibv_wc::wr_id);
        return ids;
    }

    int poll_one() { return queue.poll({&wc, 1}); }

    ModuleRing module{kEntries, sizeof(softib_cqe)};
    CompletionQueue queue;
    ibv_wc wc{};
};

TEST_F(CompletionQueueTest, CopiesEveryField) {
    constexpr auto kStatus = IBV_WC_REM_ACCESS_ERR;
    produce({1, {0}, 2, 3, {4}, 5, 6, 7, 8, kStatus, IBV_WC_RECV, 11, 12, 13, 0, 0, 0, 0});
    ASSERT_EQ(poll_one(), 1);
    EXPECT_EQ(
        (Ids{wc.wr_id, wc.qp_num, wc.byte_len, wc.imm_data, wc.src_qp, wc.wc_flags, wc.pkey_index,
             wc.slid, wc.status, wc.opcode, wc.sl, wc.dlid_path_bits, wc.vendor_err}),
        (Ids{1, 2, 3, 4, 5, 6, 7, 8, IBV_WC_REM_ACCESS_ERR, IBV_WC_RECV, 11, 12, 13}));
}

TEST_F(CompletionQueueTest, TakesNoMoreThanAskedAcrossWraps) {
    for (std::uint64_t id = 0; id < 5 * kEntries; id += 3) {
        produce(id);
        produce(id + 1);
        produce(id + 2);
        ASSERT_EQ(poll(0), Ids{});
        ASSERT_EQ(poll(2), (Ids{id, id + 1}));
        ASSERT_EQ(poll(2), Ids{id + 2});
        ASSERT_EQ(poll(), Ids{});
    }
}

TEST_F(CompletionQueueTest, ReportsABrokenRingOnlyOnceItIsEmpty) {
    produce(1);
    module.flags() = SOFTIB_RING_OVERRUN;
    EXPECT_EQ(poll_one(), 1);
    EXPECT_EQ(poll_one(), -EOVERFLOW);
    module.flags() |= SOFTIB_RING_DEAD;
    EXPECT_EQ(poll_one(), -EIO);
}

TEST_F(CompletionQueueTest, ArmingNeverWeakensARequest) {
    queue.arm(false);
    EXPECT_EQ(module.arm(), SOFTIB_CQ_ARM_NEXT);
    queue.arm(true);
    EXPECT_EQ(module.arm(), SOFTIB_CQ_ARM_NEXT | SOFTIB_CQ_ARM_SOLICITED);
}

TEST_F(CompletionQueueTest, PurgeKeepsTheOthersInOrderForEveryMix) {
    for (std::uint32_t doomed = 0; doomed < 1U << kEntries; ++doomed) {
        module.consumer() = module.producer() = kFirstIndex;
        Ids kept;
        for (std::uint32_t id = 0; id < kEntries; ++id) {
            const std::uint32_t qp_num = (doomed >> id) & 1;
            produce(id, qp_num);
            if (qp_num == 0) {
                kept.push_back(id);
            }
        }
        queue.purge(1);
        ASSERT_EQ(module.producer(), kFirstIndex + kEntries);
        ASSERT_EQ(poll(), kept) << "mix " << doomed;
    }
}

TEST_F(CompletionQueueTest, ConcurrentPollsAndPurgesDeliverEachCompletionOnce) {
    Ids expected(3000);
    std::iota(expected.begin(), expected.end(), 1);
    const auto poller = [&](const std::stop_token& stop, Ids* seen) {
        while (!stop.stop_requested() || module.pending() != 0) {
            queue.purge(1);
            std::ranges::copy(poll(3), std::back_inserter(*seen));
            std::this_thread::yield();
        }
    };
    Ids first;
    Ids second;
    {
        const std::jthread first_poller(poller, &first);
        const std::jthread second_poller(poller, &second);
        for (const std::uint64_t id : expected) {
            produce(id);
            produce(0, 1);
        }
    }
    first.insert(first.end(), second.begin(), second.end());
    std::erase(first, 0);
    std::ranges::sort(first);
    EXPECT_EQ(first, expected);
}

TEST_F(CompletionQueueTest, ExtendedPollFreesEachCqeAtOnceAndReportsWhyItEnds) {
    softib_cqe entry{};
    EXPECT_EQ(queue.start_poll(entry), ENOENT);
    produce(1);
    produce(2);
    ASSERT_EQ(queue.start_poll(entry), 0);
    EXPECT_EQ(entry.wr_id, 1U);
    EXPECT_EQ(module.pending(), 1U);
    ASSERT_EQ(queue.next_poll(entry), 0);
    EXPECT_EQ(entry.wr_id, 2U);
    EXPECT_EQ(queue.next_poll(entry), ENOENT);
    queue.end_poll();

    // The second would hang if a failed start kept the lock.
    module.flags() = SOFTIB_RING_OVERRUN;
    EXPECT_EQ(queue.start_poll(entry), EOVERFLOW);
    module.flags() = SOFTIB_RING_DEAD;
    EXPECT_EQ(queue.start_poll(entry), EIO);
}

TEST_F(CompletionQueueTest, ExtendedPollBlocksOtherPollsButNotArming) {
    produce(1);
    produce(2);
    softib_cqe entry{};
    ASSERT_EQ(queue.start_poll(entry), 0);
    queue.arm(false);
    EXPECT_EQ(module.arm(), SOFTIB_CQ_ARM_NEXT);
    auto other = std::async(std::launch::async, [&] { return poll(); });
    EXPECT_EQ(other.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    queue.end_poll();
    EXPECT_EQ(other.get(), Ids{2});
}

TEST_F(CompletionQueueTest, OneThreadTakesNoLock) {
    CompletionQueue unlocked;
    ASSERT_EQ(unlocked.map(module.fd, module.info, Threads::kOne), 0);
    produce(1);
    produce(2);
    softib_cqe entry{};
    ASSERT_EQ(unlocked.start_poll(entry), 0);
    EXPECT_EQ(unlocked.poll({&wc, 1}), 1);
}

TEST_F(CompletionQueueTest, FailedResizeKeepsTheRing) {
    ModuleRing next(2 * kEntries, sizeof(softib_cqe));
    produce(1);
    EXPECT_EQ(queue.resize(next.fd, next.resize_from(module, SOFTIB_RESIZE_OFFER)), EINVAL);
    EXPECT_EQ(queue.resize(-1, next.resize_from(module)), EBADF);
    EXPECT_EQ(queue.resize(next.fd, next.resize_from(module, SOFTIB_RESIZE_COMMIT)), EINVAL);
    produce(2);
    EXPECT_EQ(poll(), (Ids{1, 2}));
    EXPECT_EQ(poll_one(), 0);
}

// A poll that met an unmapped ring would crash, and one that met a dead ring would fail.
TEST_F(CompletionQueueTest, ResizingUnderAPollerLosesNothing) {
    constexpr std::uint64_t kResizes = 200;
    auto poller = std::async(std::launch::async, [&] {
        std::uint64_t next = 0;
        for (int count = 0; next < kResizes && count >= 0; queue.arm(false)) {
            count = poll_one();
            next += count == 1 && wc.wr_id == next;
        }
        return next;
    });
    std::unique_ptr<ModuleRing> current;
    for (std::uint64_t id = 0; id < kResizes; ++id) {
        ModuleRing& old = current ? *current : module;
        old.at<softib_cqe>(old.producer()).wr_id = id;
        ++old.producer();
        auto next = std::make_unique<ModuleRing>(256 << id % 2, sizeof(softib_cqe));
        EXPECT_EQ(queue.resize(next->fd, next->resize_from(old)), 0);
        current = std::move(next);
    }
    EXPECT_EQ(poller.get(), kResizes);
    EXPECT_EQ(poll_one(), 0);
    EXPECT_EQ(current->pending(), 0U);
}

}  // namespace
}  // namespace softib::test
