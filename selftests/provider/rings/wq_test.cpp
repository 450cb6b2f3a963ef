// SPDX-License-Identifier: GPL-2.0
// Tests posting to the SQ, RQ and SRQ rings, and the batches of ibv_wr_*(), without a device.
#include "rings/wq.hpp"

#include <gtest/gtest.h>

#include <array>
#include <future>
#include <semaphore>
#include <thread>
#include <vector>

#include "module_ring.hpp"

namespace softib::test {
namespace {

constexpr std::uint32_t kEntries = 4;
constexpr std::uint32_t kStride = 32;
constexpr RecvWqeWriter kFormat{1};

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
        queue.set_enabled(true);
    }

    PostResult post(std::uint64_t id) {
        ibv_recv_wr wr{id, nullptr, nullptr, 0};
        ibv_recv_wr* ignored = nullptr;
        return queue.post(&wr, &ignored);
    }

    std::uint64_t consume() {
        const std::uint64_t id = module.at<softib_recv_wqe>(module.consumer()).wr_id;
        ++module.consumer();
        return id;
    }

    ModuleRing module{kEntries, kStride};
    WorkQueue<RecvWqeWriter> queue;
    ibv_recv_wr* bad_wr = nullptr;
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
    EXPECT_EQ(queue.post(list.data(), &bad_wr).error, ENOMEM);
    EXPECT_EQ(bad_wr, &list[kEntries]);
    EXPECT_EQ(module.pending(), kEntries);
    EXPECT_EQ(consume(), 0U);
    EXPECT_EQ(post(9).error, 0);
    EXPECT_EQ(post(10).error, ENOMEM);
}

TEST_F(WorkQueueTest, NoCapacityTakesNothing) {
    WorkQueue<RecvWqeWriter> empty;
    ASSERT_EQ(empty.map(module.fd, module.info, 0, kFormat), 0);
    empty.set_enabled(true);
    EXPECT_EQ(empty.post(make_list(1).data(), &bad_wr).error, ENOMEM);
}

TEST_F(WorkQueueTest, ResetByTheModuleFreesEveryEntry) {
    ASSERT_EQ(queue.post(make_list(kEntries).data(), &bad_wr).error, 0);
    module.consumer() = module.producer().load();
    EXPECT_EQ(queue.post(make_list(kEntries).data(), &bad_wr).error, 0);
    EXPECT_EQ(module.producer(), kFirstIndex + 2 * kEntries);
}

TEST_F(WorkQueueTest, DisabledQueueRefuses) {
    queue.set_enabled(false);
    auto list = make_list(1);
    EXPECT_EQ(queue.post(list.data(), &bad_wr).error, EINVAL);
    EXPECT_EQ(bad_wr, list.data());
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

TEST_F(WorkQueueTest, PostIsLazyOnlyIfItNeedsNoDoorbell) {
    EXPECT_FALSE(post(0).is_lazy);
    module.flags() = SOFTIB_RING_LAZY_DOORBELL;
    EXPECT_TRUE(post(1).is_lazy);
    module.flags() |= SOFTIB_RING_NEED_DOORBELL;
    EXPECT_FALSE(post(2).is_lazy);
}

TEST_F(WorkQueueTest, BadRequestNeedsADoorbellOnlyForThoseBeforeIt) {
    module.flags() = SOFTIB_RING_NEED_DOORBELL;
    auto list = make_list(3);
    list[1].num_sge = 2;
    const PostResult result = queue.post(list.data(), &bad_wr);
    EXPECT_EQ(result.error, EINVAL);
    EXPECT_TRUE(result.needs_doorbell);
    EXPECT_EQ(bad_wr, &list[1]);
    EXPECT_FALSE(queue.post(&list[1], &bad_wr).needs_doorbell);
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
    const auto map = [&](softib_ring_info info, std::uint32_t capacity, RecvWqeWriter writer) {
        return WorkQueue<RecvWqeWriter>().map(module.fd, info, capacity, writer);
    };
    const std::uint64_t size = module.info.mmap_size;
    EXPECT_EQ(map(module.info, kEntries + 1, kFormat), EPROTO);
    EXPECT_EQ(map(module.info, kEntries, {2}), EPROTO);
    EXPECT_EQ(map({0, size, 3, kStride}, 3, kFormat), EPROTO);
    EXPECT_EQ(map({0, size, 2, kStride + 4}, 2, kFormat), EPROTO);
    EXPECT_EQ(map({0, size - 1, kEntries, kStride}, kEntries, kFormat), EPROTO);
    EXPECT_EQ(map({1, size, kEntries, kStride}, kEntries, kFormat), EPROTO);
}

TEST_F(WorkQueueTest, QueueWithoutARingIsNeverEnabled) {
    WorkQueue<RecvWqeWriter> absent;
    absent.set_enabled(true);
    EXPECT_EQ(absent.post(make_list(1).data(), &bad_wr).error, EINVAL);
}

TEST_F(WorkQueueTest, ResizeMovesPostsToTheNewRingOnlyIfItSucceeds) {
    ModuleRing next(2 * kEntries, kStride);
    std::uint32_t capacity = 0;
    EXPECT_EQ(queue.resize(next.fd, next.resize_from(module, SOFTIB_RESIZE_COMMIT), capacity),
              EINVAL);
    auto list = make_list(kEntries + 1);
    EXPECT_EQ(queue.publish(list.data(), &bad_wr), ENOMEM);
    EXPECT_EQ(module.pending(), kEntries);

    ASSERT_EQ(queue.resize(next.fd, next.resize_from(module), capacity), 0);
    EXPECT_EQ(capacity, 2 * kEntries);
    EXPECT_EQ(queue.publish(list.data(), &bad_wr), ENOMEM);
    EXPECT_EQ(bad_wr, &list[kEntries]);
    EXPECT_EQ(next.pending(), 2 * kEntries);
}

class BatchTest : public testing::Test {
protected:
    using Wqe = softib_send_wqe;

    void open(ibv_qp_type type, Threads threads = Threads::kMany) {
        ASSERT_EQ(queue.map(module.fd, module.info, kEntries, {type, 1, 16}, threads), 0);
        queue.set_enabled(true);
    }

    // The error of a batch of one request, with `steps` applied to it.
    int batch(
        softib_send_opcode opcode, const std::function<void()>& steps = [] {}) {
        module.consumer() = module.producer().load();
        queue.start();
        queue.add(opcode, 0, 0);
        steps();
        const int error = queue.complete().error;
        EXPECT_EQ(module.pending() == 0, error != 0);
        return error;
    }

    int post_send() {
        ibv_send_wr wr{};
        ibv_send_wr* bad_wr = nullptr;
        return queue.post(&wr, &bad_wr).error;
    }

    const Wqe& oldest() const { return module.at<Wqe>(module.consumer()); }

    ModuleRing module{kEntries, sizeof(Wqe) + 16};
    SendQueue queue;
};

TEST_F(BatchTest, ShowsNothingUntilItCompletes) {
    open(IBV_QPT_RC);
    module.flags() = SOFTIB_RING_NEED_DOORBELL;
    queue.start();
    queue.add(SOFTIB_WR_SEND, 1, 0);
    queue.abort();
    queue.start();
    EXPECT_FALSE(queue.complete().needs_doorbell);

    queue.start();
    queue.add(SOFTIB_WR_SEND, 2, IBV_SEND_SIGNALED | IBV_SEND_INLINE);
    queue.add(SOFTIB_WR_SEND, 3, 0);
    EXPECT_EQ(module.pending(), 0U);
    EXPECT_TRUE(queue.complete().needs_doorbell);
    EXPECT_EQ(module.pending(), 2U);
    EXPECT_EQ(oldest().wr_id, 2U);
    EXPECT_EQ(oldest().flags, SOFTIB_SEND_SIGNALED);
}

TEST_F(BatchTest, OneTooManyFailsItAllAndOverwritesNothing) {
    open(IBV_QPT_RC);
    ASSERT_EQ(post_send(), 0);
    queue.start();
    for (std::uint32_t i = 0; i < kEntries; ++i) {
        queue.add(SOFTIB_WR_SEND, 9, 0);
        queue.set<SendWqeWriter::set_imm_or_rkey>(9U);
    }
    EXPECT_EQ(queue.complete().error, ENOMEM);
    EXPECT_EQ(module.pending(), 1U);
    EXPECT_EQ(oldest().wr_id, 0U);
    EXPECT_EQ(oldest().key, 0U);
}

TEST_F(BatchTest, AnyBadStepFailsIt) {
    open(IBV_QPT_RC);
    const std::array<ibv_sge, 2> list{};
    const auto gather = [&](std::size_t count) {
        return [&, count] { queue.set<&SendWqeWriter::set_sg_list>(SgList(list).first(count)); };
    };
    EXPECT_EQ(batch(SOFTIB_WR_SEND, gather(1)), 0);
    EXPECT_EQ(batch(SOFTIB_WR_SEND, gather(2)), EINVAL);
    EXPECT_EQ(batch(SOFTIB_WR_LOCAL_INV, gather(1)), EINVAL);
    EXPECT_EQ(batch(SOFTIB_WR_SEND, [&] { queue.add(IBV_WR_TSO, 0, 0); }), EINVAL);
    EXPECT_EQ(batch(SOFTIB_WR_SEND, [&] { queue.set_address<&SendWqeWriter::set_xrc_srqn>(1U); }),
              EINVAL);
    queue.start();
    gather(1)();
    EXPECT_EQ(queue.complete().error, EINVAL) << "there is no request yet";

    module.flags() = SOFTIB_RING_DEAD;
    EXPECT_EQ(batch(SOFTIB_WR_SEND), EIO);
    queue.set_enabled(false);
    EXPECT_EQ(batch(SOFTIB_WR_SEND), EINVAL);
}

TEST_F(BatchTest, EachDatagramNeedsAnAddress) {
    open(IBV_QPT_UD);
    const Ah ah{{}, 21};
    const auto address = [&] { queue.set_address<&SendWqeWriter::set_ud_addr>(&ah, 1U, 2U); };
    EXPECT_EQ(batch(SOFTIB_WR_SEND, address), 0);
    EXPECT_EQ(batch(SOFTIB_WR_SEND), EINVAL);
    const auto address_only_the_second = [&] {
        queue.add(SOFTIB_WR_SEND, 0, 0);
        address();
    };
    EXPECT_EQ(batch(SOFTIB_WR_SEND, address_only_the_second), EINVAL);
}

TEST_F(BatchTest, OnXrcOnlyWhatLeavesThePortNeedsAnSrq) {
    open(IBV_QPT_XRC_SEND);
    EXPECT_EQ(batch(SOFTIB_WR_LOCAL_INV), 0);
    EXPECT_EQ(batch(SOFTIB_WR_RDMA_READ), EINVAL);
}

TEST_F(BatchTest, WritesFlushAndAtomicWrite) {
    open(IBV_QPT_RC);
    const auto flush = [&](std::size_t length) {
        return [&, length] { queue.set<SendWqeWriter::set_flush>(length, 2, 1); };
    };
    ASSERT_EQ(batch(SOFTIB_WR_FLUSH, flush(UINT32_MAX)), 0);
    EXPECT_EQ(oldest().flush.length, UINT32_MAX);
    EXPECT_EQ(oldest().flush.placement, 2);
    EXPECT_EQ(oldest().flush.selectivity, 1);
    EXPECT_EQ(batch(SOFTIB_WR_FLUSH, flush(1ULL << 32)), EINVAL);

    const auto write = [&](const char* value) {
        return [&, value] { queue.set<SendWqeWriter::set_atomic_write>(value); };
    };
    ASSERT_EQ(batch(SOFTIB_WR_ATOMIC_WRITE, write("12345678")), 0);
    EXPECT_EQ(std::memcmp(oldest().atomic_write, "12345678", 8), 0);
    EXPECT_EQ(batch(SOFTIB_WR_ATOMIC_WRITE, write(nullptr)), EINVAL);
}

TEST_F(BatchTest, KeepsOtherPostersOut) {
    open(IBV_QPT_RC);
    queue.start();
    queue.add(SOFTIB_WR_SEND, 1, 0);
    auto other = std::async(std::launch::async, [&] { return post_send(); });
    EXPECT_EQ(other.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    EXPECT_EQ(queue.complete().error, 0);
    EXPECT_EQ(other.get(), 0);
    EXPECT_EQ(module.pending(), 2U);
}

TEST_F(BatchTest, OneThreadTakesNoLock) {
    open(IBV_QPT_RC, Threads::kOne);
    queue.start();
    EXPECT_EQ(post_send(), 0);
}

}  // namespace
}  // namespace softib::test
