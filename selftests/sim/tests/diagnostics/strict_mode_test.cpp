// SPDX-License-Identifier: GPL-2.0
// Tests strict mode: the delays that it adds within the rules of verbs, and the misuse it reports.
#include "fixtures/connected_pair.hpp"
#include "simulator/fabric.hpp"

namespace softib::sim {
namespace {

class Strict : public ConnectedPair {
protected:
    void deregister(MemoryRegion& memory) {
        memory.deregister();
        softib_key_search search{};
        for (bool is_done = false; !is_done;) {
            reconfigure(a,
                        [&] { is_done = softib_strict_check_dereg(&qa, &memory.region, &search); });
        }
    }
};

TEST_F(Strict, ValuesTooWideForTheirFieldsAreRefused) {
    ib_qp_attr wide{};
    wide.dest_qp_num = SOFTIB_24_BITS + 1;
    wide.min_rnr_timer = 32;
    wide.retry_cnt = wide.rnr_retry = 8;
    qa.sq.is_strict = true;
    for (const int mask : {IB_QP_DEST_QPN, IB_QP_MIN_RNR_TIMER, IB_QP_RETRY_CNT, IB_QP_RNR_RETRY}) {
        EXPECT_EQ(qa.modify(wide, mask), -EINVAL);
        EXPECT_EQ(qb.modify(wide, mask), 0);
    }
}

TEST_F(Strict, SearchForADeregisteredKeyTakesTurns) {
    constexpr uint32_t kDepth = 1024;
    Qp& qp = sim.add<Qp>(a, QpOptions{.entries = kDepth});
    connect(qp, qb);
    qp.sq.is_strict = true;
    while (Qp::has_room(qp.rq.ring)) {
        const bool is_last = qp.rq.ring.header->producer == kDepth - 1;
        qp.post_receive(0, {is_last ? mr_a.sge(0, 1) : mr_b.sge(0, 1)});
    }
    mr_a.deregister();
    softib_key_search search{};
    uint32_t turns = 0;
    for (bool is_done = false; !is_done; turns++) {
        reconfigure(a, [&] { is_done = softib_strict_check_dereg(&qp, &mr_a.region, &search); });
    }
    EXPECT_GE(turns, kDepth * SOFTIB_FIXED_COST / SOFTIB_TASK_BUDGET);
    EXPECT_EQ(qp.state, IB_QPS_ERR);
}

TEST_F(Strict, BufferIsReadLate) {
    qa.sq.is_strict = true;
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    settle();
    mr_a.set_word(0, 77);
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
    EXPECT_EQ(mr_b.word(0), 77);
}

TEST_F(Strict, EachCompletionShowsLateAndThenNotifies) {
    qa.send_cq.is_strict = true;
    qa.send_cq.arm(SOFTIB_CQ_ARM_NEXT);
    for (const uint64_t offset : {0, 8}) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 8, offset));
        settle();
        EXPECT_TRUE(mrs_match(8, offset));
    }
    EXPECT_EQ(qa.send_cq.notifications, 0);
    EXPECT_EQ(qa.send_cq.await().wr_id, 0);
    EXPECT_EQ(qa.send_cq.notifications, 1);
    EXPECT_FALSE(qa.send_cq.poll());
    EXPECT_EQ(qa.send_cq.await().wr_id, 8);
}

TEST_F(Strict, OnlyASolicitedCompletionWakesWhoAskedForOne) {
    qb.recv_cq.is_strict = true;
    qb.recv_cq.arm(SOFTIB_CQ_ARM_SOLICITED);
    for (const uint8_t flags : {0, int{SOFTIB_SEND_SOLICITED}}) {
        post_receive(8);
        qa.post({.flags = flags});
        qb.recv_cq.await();
        EXPECT_EQ(qb.recv_cq.notifications, flags != 0);
    }
}

TEST_F(Strict, UnsignalledRequestsKeepTheirEntries) {
    qa.sq.is_strict = true;
    SendWr quiet = request(SOFTIB_WR_RDMA_WRITE, 8);
    quiet.flags = 0;
    qa.post(quiet);
    sim.run_for(kSecond);
    EXPECT_EQ(qa.sq.completed, 1);
    EXPECT_EQ(qa.sq.ring.header->consumer, 0);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 8)), IB_WC_SUCCESS);
    EXPECT_EQ(qa.sq.ring.header->consumer, 2);
}

TEST_F(Strict, CqOverrunsAtItsExactDepthAndShowsWhatItHolds) {
    qa.send_cq.is_strict = true;
    qa.send_cq.slack = qa.send_cq.ring.entries - 3;
    for (int i = 0; i < 4; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    }
    EXPECT_EQ(statuses(qa.send_cq).size(), 3);
    EXPECT_EQ(qa.send_cq.overruns, 1);
    EXPECT_EQ(softib_qp_summarize(&qa).err.kind, SOFTIB_CAUSE_CQ_OVERRUN);
}

TEST_F(Strict, DeregisteringWhatARequestNamesFailsItsQp) {
    qa.sq.is_strict = true;
    MemoryRegion& unused = sim.add<MemoryRegion>(a, 8);
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 8, 40));
    deregister(unused);
    EXPECT_EQ(qa.state, IB_QPS_RTS);
    deregister(mr_a);
    EXPECT_EQ(qa.events, Events{IB_EVENT_QP_FATAL});
    EXPECT_EQ(statuses(qa.send_cq), Statuses{IB_WC_WR_FLUSH_ERR});
    EXPECT_EQ(qa.error.wr_id, 40);
    EXPECT_EQ(a.end.times_logged("still named lkey"), 1);
    EXPECT_EQ(a.end.count(SOFTIB_STRICT_REPORTS), 1);
}

TEST_F(Strict, DeregisteringWhatAReceiveNamesFailsOnlyAStrictQp) {
    MemoryRegion& other = sim.add<MemoryRegion>(a, 8);
    qa.post_receive(1, {other.sge(0, 8)});
    qa.post_receive(2, {other.sge(0, 4), mr_a.sge(0, 8)});
    deregister(other);
    EXPECT_EQ(qa.state, IB_QPS_RTS);
    qa.sq.is_strict = true;
    deregister(mr_a);
    EXPECT_EQ(qa.error.source, SOFTIB_ERR_IN_RECV_WQE);
    EXPECT_EQ(qa.error.wr_id, 2);
}

}  // namespace
}  // namespace softib::sim
