// SPDX-License-Identifier: GPL-2.0
// Tests the unreliable connected (UC) service.
#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kMtu = 1024;

class Uc : public ConnectedPair {
protected:
    Uc() { connect(ua, ub, {.psn = 0xfffffe}); }

    Qp& ua = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UC});
    Qp& ub = sim.add<Qp>(b, QpOptions{.type = IB_QPT_UC});
};

TEST_F(Uc, LostPacketDropsItsMessageAndTheNextGetsTheReceive) {
    for (const int lost : {1, 2, 3}) {
        mr_b.write(0, Bytes(3 * kMtu));
        lose(b, lost);
        ub.post_receive(lost, {mr_b.sge(0, 3 * kMtu)});
        ua.post(request(SOFTIB_WR_SEND, 3 * kMtu, 5000));
        ua.post(request(SOFTIB_WR_SEND, 3 * kMtu - 1));
        const softib_cqe cqe = ub.recv_cq.await();
        EXPECT_EQ(cqe.wr_id, lost);
        EXPECT_EQ(cqe.byte_len, 3 * kMtu - 1);
        EXPECT_TRUE(mrs_match(3 * kMtu - 1));
        EXPECT_EQ(statuses(ua.send_cq), Statuses(2, IB_WC_SUCCESS));
    }
    EXPECT_EQ(b.end.count(SOFTIB_TX_PACKETS), 0);
}

TEST_F(Uc, WhatRcWouldNakIsDroppedAndCounted) {
    const Bytes before = mr_b.read(0, 2 * kMtu);
    SendWr bad_key = request(SOFTIB_WR_RDMA_WRITE, 2 * kMtu);
    bad_key.remote.lkey ^= 1;
    ua.post(bad_key);
    ua.post(request(SOFTIB_WR_SEND, 8));
    ua.post(request(SOFTIB_WR_RDMA_WRITE_WITH_IMM, 8));
    ua.post(request(SOFTIB_WR_RDMA_WRITE, 2 * kMtu, 5000));
    EXPECT_EQ(statuses(ua.send_cq), Statuses(4, IB_WC_SUCCESS));
    EXPECT_EQ(b.end.count(SOFTIB_DROP_UC_MESSAGE), 2);
    EXPECT_EQ(b.end.count(SOFTIB_DROP_NO_RECEIVE), 2);
    EXPECT_TRUE(mr_b.read(0, 2 * kMtu) == before && mrs_match(2 * kMtu, 5000));
    EXPECT_EQ(ub.events, Events{});
}

TEST_F(Uc, ErrorInMidMessageEntersSqeWhichStillReceivesAndRecovers) {
    ub.post_receive(7, {mr_b.sge(0, kSize)});
    ua.post({.local = {mr_a.sge(5000, kMtu), mr_a.sge(kSize, 1)}});
    ua.post({});
    EXPECT_EQ(statuses(ua.send_cq), (Statuses{IB_WC_LOC_PROT_ERR, IB_WC_WR_FLUSH_ERR}));
    EXPECT_EQ(ua.state, IB_QPS_SQE);
    ua.post_receive(0);
    ub.post({});
    EXPECT_EQ(statuses(ua.recv_cq), Statuses{IB_WC_SUCCESS});

    ua.enter(IB_QPS_RTS);
    ua.post(request(SOFTIB_WR_SEND, 2 * kMtu));
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(ub.recv_cq.await().byte_len, 2 * kMtu);
    EXPECT_TRUE(mrs_match(2 * kMtu));
}

TEST_F(Uc, RefusesWhatNeedsAResponseButBindsWindows) {
    for (const uint8_t opcode : {SOFTIB_WR_RDMA_READ, SOFTIB_WR_FETCH_ADD, SOFTIB_WR_SEND_WITH_INV,
                                 SOFTIB_WR_FLUSH, SOFTIB_WR_ATOMIC_WRITE}) {
        ua.post({.opcode = opcode});
        EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_LOC_QP_OP_ERR});
        ua.enter(IB_QPS_RTS);
    }
    auto& window = sim.add<BindableKey>(a, SOFTIB_MW_TYPE_2);
    ua.post(request(SOFTIB_WR_RDMA_WRITE, 3 * kMtu));
    ua.post(window.bind_or_reg(mr_a.sge(0, 8)));
    ua.post(request(SOFTIB_WR_RDMA_WRITE, 3 * kMtu, 3 * kMtu));
    ua.post(window.bind_or_reg(mr_a.sge(0, 8)));
    ua.post({});
    EXPECT_EQ(statuses(ua.send_cq), (Statuses{IB_WC_SUCCESS, IB_WC_SUCCESS, IB_WC_SUCCESS,
                                              IB_WC_MW_BIND_ERR, IB_WC_WR_FLUSH_ERR}));
    EXPECT_EQ(ua.state, IB_QPS_SQE);
    EXPECT_TRUE(mrs_match(6 * kMtu));
}

TEST_F(Uc, SqdFinishesTheMessageUnderWay) {
    b.end.block(BIT(0));
    for (int i = 0; i < 40; i++) {
        ua.post(request(SOFTIB_WR_RDMA_WRITE, kSize - kMtu));
    }
    sim.run_for(10 * kMillisecond);
    const size_t sent = statuses(ua.send_cq).size();
    ASSERT_FALSE(softib_sq_is_idle(&ua.sq));
    ua.enter(IB_QPS_SQD);
    EXPECT_EQ(ua.events, Events{});
    b.end.block(0);
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(ua.events, Events{IB_EVENT_SQ_DRAINED});
    ua.enter(IB_QPS_RTS);
    EXPECT_EQ(statuses(ua.send_cq).size(), 40 - sent - 1);
}

TEST_F(Uc, BadReceiveOnTheSendersOwnQpFlushesItsRequestOnce) {
    connect(ua, ua);
    ua.post_receive(0, {mr_a.sge(5000, kMtu), mr_b.sge(0, kMtu)});
    ua.post(request(SOFTIB_WR_SEND, 2 * kMtu));
    EXPECT_EQ(statuses(ua.recv_cq), Statuses{IB_WC_LOC_PROT_ERR});
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_WR_FLUSH_ERR});
}

}  // namespace
}  // namespace softib::sim
