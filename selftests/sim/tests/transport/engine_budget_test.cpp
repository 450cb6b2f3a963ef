// SPDX-License-Identifier: GPL-2.0
// Tests that long operations are split over several engine passes. Softirqs are disabled during a
// pass, so its length must be bounded.
#include <algorithm>
#include <utility>

#include "fixtures/connected_pair.hpp"
#include "simulator/fault_injection.hpp"

namespace softib::sim {
namespace {

// A pass may exceed its budget by the work of the last tasks that it starts.
constexpr uint32_t kPassBytes = SOFTIB_PASS_BUDGET + 2 * SOFTIB_TASK_BUDGET;
constexpr uint32_t kPassItems = kPassBytes / SOFTIB_FIXED_COST;

class EngineBudget : public ConnectedPair {
protected:
    // Runs the simulation until @count reaches @goal. Returns its largest increase in one event.
    uint64_t largest_step(const std::function<uint64_t()>& count, uint64_t goal) {
        uint64_t last = 0;
        uint64_t largest = 0;
        sim.await("the work", [&] {
            const uint64_t now = count();
            largest = std::max(largest, now - std::exchange(last, now));
            return now >= goal;
        });
        return largest;
    }
};

TEST_F(EngineBudget, FullQueuesAreFlushedOverManyPassesInOrder) {
    constexpr uint32_t kDepth = 16384;
    Qp& qp = sim.add<Qp>(a, QpOptions{.entries = kDepth, .max_sge = 1, .cq_entries = kDepth});
    connect(qp, qb);
    for (uint32_t id = 0; id < kDepth; id++) {
        qp.post({.id = id, .opcode = id ? uint8_t{SOFTIB_WR_SEND} : uint8_t{0x7f}});
        qp.post_receive(id);
    }
    const auto flushed = [&] { return qp.send_cq.producer + qp.recv_cq.producer; };
    EXPECT_LE(largest_step(flushed, 2 * kDepth), kPassItems);
    for (uint32_t id = 0; id < kDepth; id++) {
        ASSERT_EQ(qp.send_cq.await().wr_id, id);
        ASSERT_EQ(qp.recv_cq.await().wr_id, id);
    }
}

TEST_F(EngineBudget, WholeWindowIsResentOverManyPasses) {
    open_window();
    ethernet.filter = [](const Nic&, const Bytes& frame) {
        return frame[offsetof(struct softib_frame_header, type)] != SOFTIB_FRAME_DATA;
    };
    connect(qa, qb, {.mtu = IB_MTU_4096});
    for (int i = 0; i < 32; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
    }
    const auto resent = [&] { return a.end.count(SOFTIB_CABLE_RESENDS); };
    EXPECT_LE(largest_step(resent, 700), kPassBytes / 1500);
    ethernet.filter = nullptr;
    sim.run_for(kSecond);
    EXPECT_EQ(statuses(qa.send_cq), Statuses(32, IB_WC_SUCCESS));
    EXPECT_TRUE(mrs_match(kSize));
}

TEST_F(EngineBudget, FatalEventFailsItsQpsOverManyPasses) {
    std::vector<Qp*> qps(4 * kPassItems);
    for (Qp*& qp : qps) {
        qp = &sim.add<Qp>(a, QpOptions{.type = IB_QPT_UD, .entries = 1, .cq_entries = 1});
        qp->start_datagrams();
    }
    settle();
    ASSERT_EQ(set_fault(a, a.port(), {.kind = SOFTIB_FAULT_FATAL}), "");
    const auto failed = [&] {
        return std::ranges::count_if(qps, [](const Qp* qp) { return qp->state == IB_QPS_ERR; });
    };
    EXPECT_LE(largest_step(failed, qps.size()), kPassItems);
}

// A ring for a resize, whose entries show whether they have been copied.
struct NewRing : softib_ring {
    NewRing(const softib_ring& old, uint32_t size) : softib_ring{nullptr, size, old.stride, 0} {
        storage.resize(softib_ring_size(this));
        header = reinterpret_cast<softib_ring_header*>(storage.data());
    }

    // An entry begins with its wr_id.
    uint64_t id_at(uint32_t index) const {
        uint64_t id = 0;
        memcpy(&id, &storage.at(sizeof(*header) + size_t{index} * stride), sizeof(id));
        return id;
    }

    Bytes storage;
};

TEST_F(EngineBudget, CqIsResizedInTurnsAndKeepsWhatArrivesMeanwhile) {
    constexpr uint32_t kFirst = 4096;
    constexpr uint32_t kPerTurn = SOFTIB_TASK_BUDGET / sizeof(softib_cqe);
    Cq& cq = sim.add<Cq>(a, 2 * kFirst);
    const auto push = [&] {
        softib_cqe cqe{};
        cqe.wr_id = cq.producer + 1;
        softib_cq_write_cqe(&cq, &cqe, false);
    };
    while (cq.producer < kFirst) {
        push();
    }

    NewRing ring(cq.ring, 4 * kFirst);
    softib_resize resize = softib_cq_begin_resize(&cq, &ring);
    int error = -EAGAIN;
    for (uint32_t turns = 1; error == -EAGAIN; turns++) {
        push();
        reconfigure(a, [&] { error = softib_cq_resize(&cq, &resize); });
        ASSERT_EQ(ring.id_at(turns * kPerTurn), 0);
    }
    ASSERT_EQ(error, 0);
    for (uint64_t id = 1; id <= cq.producer; id++) {
        ASSERT_EQ(cq.await().wr_id, id);
    }
    std::swap(cq.ring, static_cast<softib_ring&>(ring));
}

TEST_F(EngineBudget, SrqIsResizedInTurnsWhileMessagesArrive) {
    constexpr uint32_t kDepth = 2048;
    Srq& srq = sim.add<Srq>(b, SrqOptions{.entries = kDepth});
    Qp& receiver = sim.add<Qp>(b, QpOptions{.srq = &srq});
    connect(qa, receiver);
    for (uint32_t id = 1; id <= kDepth; id++) {
        srq.post(id);
    }

    NewRing ring(srq.ring, 2 * kDepth);
    softib_resize resize = softib_srq_begin_resize(&srq, &ring);
    int error = -EAGAIN;
    for (uint32_t id = 1; id <= kDepth; id++) {
        if (error == -EAGAIN) {
            reconfigure(b, [&] { error = softib_srq_resize(&srq, &resize); });
            ASSERT_EQ(ring.id_at(id * (SOFTIB_TASK_BUDGET / ring.stride + 2)), 0);
        }
        ASSERT_EQ(post_and_wait({}), IB_WC_SUCCESS);
        ASSERT_EQ(receiver.recv_cq.await().wr_id, id);
    }
    ASSERT_EQ(error, 0);
    std::swap(srq.ring, static_cast<softib_ring&>(ring));
}

TEST(EnginePass, EndsInTimeOnASlowCpuThoughItsBytesAreNotSpent) {
    constexpr Time kTurn = 700 * kMicrosecond;
    static Time now;
    softib_engine engine{};
    softib_task task{};
    softib_engine_init(&engine);
    engine.clock = []() -> u64 { return now; };
    softib_task_init(&task, &engine, [](softib_task* running) {
        softib_engine_spend(running->engine, SOFTIB_TASK_BUDGET);
        now += kTurn;
    });
    softib_task_schedule(&task);

    const Time start = now;
    softib_engine_run(&engine, start, SOFTIB_PASS_BUDGET);
    EXPECT_GE(now - start, 2 * kMillisecond);
    EXPECT_LT(now - start, 2 * kMillisecond + kTurn);
    EXPECT_EQ(softib_engine_due(&engine), 0);
}

}  // namespace
}  // namespace softib::sim
