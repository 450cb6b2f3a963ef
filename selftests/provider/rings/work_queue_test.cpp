// SPDX-License-Identifier: GPL-2.0
#include "rings/work_queue.hpp"

#include <gtest/gtest.h>

#include <array>
#include <semaphore>
#include <thread>
#include <vector>

#include "module_ring.hpp"
#include "rings/recv_format.hpp"

namespace softib::test {
namespace {

constexpr std::uint32_t kEntries = 4;
constexpr std::uint32_t kStride = 32;
constexpr RecvFormat kFormat{1};

std::vector<ibv_recv_wr> make_list(std::size_t count) {
    std::vector<ibv_recv_wr> list(count);
    for (std::size_t i = 0; i < count; ++i) {
        list[i].wr_id = i;
        list[i].next = i + 1 < count ? &list[i + 1] : nullptr;
    }
    return list;
}

class WorkQueueTest : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(queue.map(module.fd, module.info, kEntries, kFormat), 0);
        queue.set_open(true);
    }

    PostResult post(std::uint64_t id) {
        ibv_recv_wr request{id, nullptr, nullptr, 0};
        ibv_recv_wr* ignored = nullptr;
        return queue.post(&request, &ignored);
    }

    std::uint64_t consume() {
        const std::uint64_t id = module.at<softib_recv_wqe>(module.consumer()).wr_id;
        ++module.consumer();
        return id;
    }

    ModuleRing module{kEntries, kStride};
    WorkQueue<RecvFormat> queue;
    ibv_recv_wr* bad = nullptr;
};

TEST_F(WorkQueueTest, KeepsOrderAcrossWraps) {
    ASSERT_EQ(post(0).error, 0);
    for (std::uint64_t id = 1; id < 5 * kEntries; ++id) {
        ASSERT_EQ(post(id).error, 0);
        ASSERT_EQ(module.pending(), 2U);
        ASSERT_EQ(consume(), id - 1);
    }
}

TEST_F(WorkQueueTest, FullRingTakesTheHeadOfAListAndOverwritesNothing) {
    auto list = make_list(kEntries + 2);
    EXPECT_EQ(queue.post(list.data(), &bad).error, ENOMEM);
    EXPECT_EQ(bad, &list[kEntries]);
    EXPECT_EQ(module.pending(), kEntries);
    EXPECT_EQ(consume(), 0U);
    EXPECT_EQ(post(9).error, 0);
    EXPECT_EQ(post(10).error, ENOMEM);
}

TEST_F(WorkQueueTest, NoCapacityTakesNothing) {
    WorkQueue<RecvFormat> empty;
    ASSERT_EQ(empty.map(module.fd, module.info, 0, kFormat), 0);
    empty.set_open(true);
    EXPECT_EQ(empty.post(make_list(1).data(), &bad).error, ENOMEM);
}

TEST_F(WorkQueueTest, ResetByTheModuleFreesEveryEntry) {
    ASSERT_EQ(queue.post(make_list(kEntries).data(), &bad).error, 0);
    module.consumer() = module.producer().load();
    EXPECT_EQ(queue.post(make_list(kEntries).data(), &bad).error, 0);
    EXPECT_EQ(module.producer(), kFirstIndex + 2 * kEntries);
}

TEST_F(WorkQueueTest, ClosedQueueRefuses) {
    queue.set_open(false);
    auto list = make_list(1);
    EXPECT_EQ(queue.post(list.data(), &bad).error, EINVAL);
    EXPECT_EQ(bad, list.data());
    EXPECT_EQ(module.pending(), 0U);
}

TEST_F(WorkQueueTest, DeadQueueRefuses) {
    module.flags() = SOFTIB_RING_DEAD;
    EXPECT_EQ(post(0).error, EIO);
    EXPECT_EQ(module.pending(), 0U);
}

TEST_F(WorkQueueTest, DoorbellFollowsTheFlag) {
    EXPECT_FALSE(post(0).needs_doorbell);
    module.flags() = SOFTIB_RING_NEED_DOORBELL;
    EXPECT_TRUE(post(1).needs_doorbell);
}

TEST_F(WorkQueueTest, BadRequestNeedsADoorbellOnlyForThoseBeforeIt) {
    module.flags() = SOFTIB_RING_NEED_DOORBELL;
    auto list = make_list(3);
    list[1].num_sge = 2;
    const PostResult result = queue.post(list.data(), &bad);
    EXPECT_EQ(result.error, EINVAL);
    EXPECT_TRUE(result.needs_doorbell);
    EXPECT_EQ(bad, &list[1]);
    EXPECT_FALSE(queue.post(&list[1], &bad).needs_doorbell);
    EXPECT_EQ(module.pending(), 1U);
}

// The consumer sleeps as the module does, so a lost doorbell leaves it asleep.
TEST_F(WorkQueueTest, ConcurrentPostersLoseNoRequestAndNoDoorbell) {
    constexpr std::uint64_t kPosters = 3;
    constexpr std::uint64_t kEach = 2000;
    std::counting_semaphore<> doorbell(0);
    const auto poster = [&](const std::stop_token& stop, std::uint64_t id) {
        while (id < kPosters * kEach && !stop.stop_requested()) {
            const PostResult result = post(id);
            if (result.needs_doorbell) {
                doorbell.release();
            }
            id += result.error ? 0 : kPosters;
            std::this_thread::yield();
        }
    };
    std::array<std::uint64_t, kPosters> expected{0, 1, 2};
    std::vector<std::jthread> posters;
    posters.reserve(kPosters);
    for (const std::uint64_t first : expected) {
        posters.emplace_back(poster, first);
    }

    for (std::uint64_t taken = 0; taken < kPosters * kEach; ++taken) {
        while (module.pending() == 0) {
            module.flags() = SOFTIB_RING_NEED_DOORBELL;
            ASSERT_TRUE(module.pending() != 0 ||
                        doorbell.try_acquire_for(std::chrono::seconds(30)));
            module.flags() = 0;
        }
        const std::uint64_t id = consume();
        ASSERT_EQ(id, expected[id % kPosters]);
        expected[id % kPosters] += kPosters;
    }
}

TEST_F(WorkQueueTest, RefusesARingThatCannotHoldItsRequests) {
    const auto map = [&](softib_ring_info info, std::uint32_t capacity, RecvFormat format) {
        return WorkQueue<RecvFormat>().map(module.fd, info, capacity, format);
    };
    const std::uint64_t size = module.info.mmap_size;
    EXPECT_EQ(map(module.info, kEntries + 1, kFormat), EPROTO);
    EXPECT_EQ(map(module.info, kEntries, {2}), EPROTO);
    EXPECT_EQ(map({0, size, 3, kStride}, 3, kFormat), EPROTO);
    EXPECT_EQ(map({0, size, 2, kStride + 4}, 2, kFormat), EPROTO);
    EXPECT_EQ(map({0, size - 1, kEntries, kStride}, kEntries, kFormat), EPROTO);
    EXPECT_EQ(map({1, size, kEntries, kStride}, kEntries, kFormat), EINVAL);
}

}  // namespace
}  // namespace softib::test
