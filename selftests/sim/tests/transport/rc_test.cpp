// SPDX-License-Identifier: GPL-2.0
// Tests RC: flow control, ACK coalescing, retransmission, NAKs, link outages and the maximum
// message size.
#include <algorithm>
#include <utility>

#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kMtu = 1024;

class Rc : public ConnectedPair {
protected:
    // Returns the headers of a request to @qb, addressed as its peer would.
    softib_packet make_request(uint8_t opcode, uint32_t psn, uint32_t length) const {
        softib_packet packet{};
        packet.slid = a.end.port.addr.lid;
        packet.dlid = b.end.port.addr.lid;
        packet.pkey = SOFTIB_PKEY_DEFAULT;
        packet.dest_qpn = qb.number;
        packet.opcode = opcode;
        packet.psn = psn;
        packet.reth = {htobe64(mr_b.region.iova), htobe32(mr_b.region.key), htobe32(length)};
        return packet;
    }
};

using RcFlowControl = Rc;
using RcRecovery = Rc;
using Nak = Rc;
using Outage = Rc;
using MaxMessageSize = Rc;

TEST_F(RcFlowControl, StarvedLaneHoldsItsQpButNotAnotherNorQp0) {
    auto& other_a = sim.add<Qp>(a);
    auto& other_b = sim.add<Qp>(b);
    auto& smi_a = sim.add<Qp>(a, QpOptions{.type = IB_QPT_SMI});
    auto& smi_b = sim.add<Qp>(b, QpOptions{.type = IB_QPT_SMI});
    connect(other_a, other_b, {.sl = 1});
    smi_a.start_datagrams();
    smi_b.start_datagrams();

    // RC's own window is less than a lane's buffer, so it takes two QPs to fill that.
    auto& filler = sim.add<Qp>(a);
    connect(filler, sim.add<Qp>(b), {});
    b.end.block(BIT(0));
    for (int i = 0; i < 40; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize / 2));
        filler.post(request(SOFTIB_WR_RDMA_WRITE, kSize / 2));
    }
    sim.run_for(10 * kMillisecond);
    EXPECT_FALSE(a.end.port.lanes.credited & BIT(0));

    for (int i = 0; i < 20; i++) {
        other_a.post(request(SOFTIB_WR_RDMA_WRITE, kSize / 4, kSize / 2));
    }
    SendWr smp = request(SOFTIB_WR_SEND, SOFTIB_MAD_LEN);
    smp.ud = {{sim.add<Ah>(a, a.path_to(b)).number, 0, 0, 0, 0}};
    smi_b.post_receive(0, {mr_b.sge(kSize - 512, 512)});
    smi_a.post(smp);
    sim.run_for(10 * kMillisecond);
    EXPECT_EQ(statuses(other_a.send_cq), Statuses(20, IB_WC_SUCCESS));
    EXPECT_EQ(statuses(smi_b.recv_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});

    b.end.block(0);
    EXPECT_EQ(statuses(qa.send_cq), Statuses(40, IB_WC_SUCCESS));
    EXPECT_TRUE(mrs_match(kSize / 4 * 3));
    for (int drop = SOFTIB_DROP_FRAME_BACKLOG; drop < SOFTIB_COUNTERS; drop++) {
        EXPECT_EQ(a.end.port.counters[drop] + b.end.port.counters[drop], 0)
            << softib_counter_names[drop];
    }
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(RcFlowControl, SlowReceiverDrawsRnrNaksOnlyForSinglePacketProbes) {
    constexpr uint32_t kMessages = 8;
    constexpr uint32_t kPacketsEach = 8;
    constexpr uint32_t kLength = kPacketsEach * kMtu;
    record(b, seen);
    for (uint32_t i = 0; i < kMessages; i++) {
        qa.post(request(SOFTIB_WR_SEND, kLength, i * kLength));
    }
    for (uint32_t i = 0; i < kMessages; i++) {
        sim.run_for(5 * kMillisecond);
        post_receive(kLength, i * kLength);
    }
    settle();
    EXPECT_EQ(statuses(qa.send_cq), Statuses(kMessages, IB_WC_SUCCESS));
    EXPECT_TRUE(mrs_match(kSize));

    const uint64_t naks = a.end.count(SOFTIB_RC_RNR_NAKS_RX);
    const auto later_packets = std::ranges::count_if(
        seen, [](Packet& packet) { return packet.view().opcode != SOFTIB_SEND_FIRST; });
    EXPECT_GE(naks, kMessages);
    EXPECT_EQ(seen.size(), kMessages * kPacketsEach + naks);
    EXPECT_EQ(later_packets, kMessages * (kPacketsEach - 1));
}

TEST_F(RcFlowControl, CreditLetsMessagesGoWithoutProbes) {
    for (int i = 0; i < 32; i++) {
        post_receive(2 * kMtu);
        qa.post(request(SOFTIB_WR_SEND, 2 * kMtu));
    }
    EXPECT_EQ(statuses(qa.send_cq), Statuses(32, IB_WC_SUCCESS));
    // The first message goes before any credit is known.
    EXPECT_EQ(a.end.count(SOFTIB_RC_CREDIT_PROBES), 1);
}

TEST_F(RcFlowControl, NewReceiveIsAdvertisedUnasked) {
    ASSERT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 1)), IB_WC_SUCCESS);
    post_receive(kSize);
    settle();
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_SEND, kSize)), IB_WC_SUCCESS);
    EXPECT_EQ(a.end.count(SOFTIB_RC_CREDIT_PROBES), 0);
}

TEST_F(RcFlowControl, FivePercentOfFramesLostCostRcNothing) {
    ethernet.faults.drop = 0.05;
    for (int i = 0; i < 60; i++) {
        mr_a.write(0, sim.random.bytes(kSize));
        ASSERT_EQ(post_and_wait(request(i % 2 ? SOFTIB_WR_RDMA_READ : SOFTIB_WR_RDMA_WRITE, kSize)),
                  IB_WC_SUCCESS);
        ASSERT_TRUE(mrs_match(kSize));
    }
    for (const Hca* hca : {&a, &b}) {
        EXPECT_GT(hca->end.count(SOFTIB_CABLE_RESENDS), 20);
        EXPECT_EQ(hca->end.count(SOFTIB_RC_RETRANSMITS), 0);
    }
}

TEST_F(RcFlowControl, ReadsKeepToTheirLimit) {
    a.end.block(BIT(0));
    record(b, seen);
    for (int i = 0; i < 10; i++) {
        qa.post(request(SOFTIB_WR_RDMA_READ, 100));
    }
    settle();
    EXPECT_EQ(seen.size(), Connection{}.reads);
    a.end.block(0);
    EXPECT_EQ(statuses(qa.send_cq), Statuses(10, IB_WC_SUCCESS));
}

class Batching : public Rc {
protected:
    void send_one(Qp& from, Qp& to) {
        to.post_receive(0);
        from.post({});
        EXPECT_EQ(to.recv_cq.await().status, IB_WC_SUCCESS);
    }
    // Exchanges @rounds pairs of SENDs, and returns the number of data frames sent.
    int ping_pong(int rounds) {
        int frames = 0;
        ethernet.filter = [&](const Nic&, const Bytes& frame) {
            frames += frame[offsetof(struct softib_frame_header, type)] == SOFTIB_FRAME_DATA;
            return true;
        };
        while (rounds--) {
            send_one(qa, qb);
            EXPECT_TRUE(qb.send_cq.producer == 0 || qb.send_cq.poll());
            send_one(qb, qa);
            EXPECT_TRUE(qa.send_cq.poll());
        }
        ethernet.filter = nullptr;
        return frames;
    }
    // Posts receives in advance, so that no ACK is needed to carry end-to-end credits.
    void post_receives() {
        for (Qp* qp : {&qa, &qb}) {
            for (int i = 0; i < 16; i++) {
                qp->post_receive(0);
            }
        }
        settle();
    }
};

TEST_F(Batching, AcksOfAPingPongShareTheFramesOfItsReplies) {
    post_receives();
    ping_pong(5);
    EXPECT_NE(qa.delayed_ack.held_until, 0);
    EXPECT_EQ(ping_pong(20), 40);
}

TEST_F(Batching, HeldAckLeavesByItsTimerOrWhenHurried) {
    post_receives();
    for (const bool hurried : {false, true}) {
        ping_pong(10);
        const Time deadline = qa.delayed_ack.held_until;
        ASSERT_GT(deadline, sim.now());
        if (hurried) {
            EXPECT_TRUE(softib_qp_release_ack(&qa));
            a.wake();
        }
        sim.await(
            "the ACK", [&] { return softib_sq_is_idle(&qb.sq); }, kMillisecond);
        EXPECT_EQ(sim.now() < deadline, hurried);
    }
}

TEST_F(Batching, HeldAckLeavesAheadOfAMad) {
    auto& gsi = sim.add<Qp>(a, QpOptions{.type = IB_QPT_GSI});
    gsi.start_datagrams();
    SendWr mad = request(SOFTIB_WR_SEND, SOFTIB_MAD_LEN);
    mad.ud = {{sim.add<Ah>(a, a.path_to(b)).number, SOFTIB_QPN_GSI, Qp::kQkey, 0, 0}};
    post_receives();
    for (int round = 0; round < 2; round++) {
        ping_pong(6);
        ASSERT_GT(qa.delayed_ack.held_until, sim.now());
        seen.clear();
        record(b, seen);
        gsi.post(mad);
        settle();
        ASSERT_EQ(seen.size(), 2);
        EXPECT_EQ(seen[0].view().dest_qpn, qb.number);
        EXPECT_EQ(seen[1].view().dest_qpn, SOFTIB_QPN_GSI);
    }
}

TEST_F(Batching, ExpiredAckDelayMakesTheNextDelayRarer) {
    post_receives();
    for (const int streak : {4, 8, 16}) {
        ping_pong(streak);
        EXPECT_EQ(qa.delayed_ack.held_until, 0) << streak;
        ping_pong(1);
        EXPECT_NE(qa.delayed_ack.held_until, 0) << streak;
        sim.run_for(10 * kMillisecond);
    }
}

TEST_F(Batching, BulkIsAcknowledgedInFewFrames) {
    settle();
    open_window();
    const uint64_t before = b.end.count(SOFTIB_TX_FRAMES);
    for (int i = 0; i < 32; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 8 * kMtu));
    }
    EXPECT_EQ(statuses(qa.send_cq), Statuses(32, IB_WC_SUCCESS));
    EXPECT_LE(b.end.count(SOFTIB_TX_FRAMES) - before, 4);
}

TEST_F(Batching, GapBehindAHeldAckDrawsOneNak) {
    post_receives();
    ping_pong(6);
    ASSERT_NE(qa.delayed_ack.held_until, 0);
    lose(a, 1);
    qb.post({});
    qb.post({});
    EXPECT_EQ(statuses(qb.send_cq), Statuses(3, IB_WC_SUCCESS));
    EXPECT_EQ(b.end.count(SOFTIB_RC_SEQUENCE_NAKS_RX), 1);
}

TEST_F(Batching, LonePostAlwaysRingsTheDoorbell) {
    a.engine.doorbell_time = kMillisecond;
    for (int posts = 1; posts <= 20; posts++) {
        EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 8)), IB_WC_SUCCESS);
        EXPECT_EQ(qa.doorbells, posts);
    }
}

TEST_F(Batching, BurstsNeedFewDoorbellsAndNoPostIsStranded) {
    constexpr int kPosts = 1000;
    int slow_waits = 0;
    for (int i = 0; i < kPosts; i++) {
        SendWr send = request(SOFTIB_WR_RDMA_WRITE, 8);
        send.flags = sim.random.one_of<uint8_t>({0, SOFTIB_SEND_SIGNALED});
        qa.post(send);
        if (sim.random.chance(0.9) && Qp::has_room(qa.sq.ring)) {
            sim.run_for(sim.random.between(0, 10 * kMicrosecond));
            continue;
        }
        const auto started = [&] { return qa.sq.started == qa.sq.ring.header->producer; };
        const uint64_t posted_at = sim.now();
        sim.await("the last post", started, 330 * kMicrosecond);
        slow_waits += sim.now() - posted_at > 30 * kMicrosecond;
        sim.run_for(sim.random.between(0, 80 * kMicrosecond));
    }
    settle();
    EXPECT_EQ(qa.sq.completed, kPosts);
    EXPECT_LT(qa.doorbells, kPosts / 4);
    // This program rings no lazy doorbell, so the slow timer is tried ever more rarely.
    EXPECT_LE(slow_waits, 8);
}

TEST_F(Batching, TimerFindsThePostOfAProgramThatOmitsItsLazyDoorbell) {
    softib_ring_header& header = *qa.sq.ring.header;
    header.arm = SOFTIB_SQ_RINGS_LAZILY;
    for (int i = 0; i < 8; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    }
    sim.await("the burst", [&] { return qa.sq.completed == 8; });
    ASSERT_EQ(header.flags, SOFTIB_RING_LAZY_DOORBELL);
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    sim.run_for(30 * kMicrosecond);
    EXPECT_EQ(qa.sq.started, 8);
    const auto started = [&] { return qa.sq.started == 9; };
    sim.await("the timer", started, 320 * kMicrosecond);
    EXPECT_EQ(header.arm, 0);
}

TEST_F(RcRecovery, GapDrawsOneNakAndTheSenderGoesBackToIt) {
    connect(qa, qb, {.psn = 0xfffffc});
    lose(b, 4);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 10 * kMtu)), IB_WC_SUCCESS);
    EXPECT_TRUE(mrs_match(10 * kMtu));
    EXPECT_EQ(b.end.count(SOFTIB_RC_SEQUENCE_NAKS_TX), 1);
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 7);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 0);
}

TEST_F(RcRecovery, LostAckMakesADuplicateThatIsNotCarriedOut) {
    post_receive(100, 0);
    post_receive(100, 100);
    lose(a, 1);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_SEND, 100)), IB_WC_SUCCESS);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 1);
    EXPECT_EQ(b.end.count(SOFTIB_RC_DUPLICATES), 1);
    EXPECT_EQ(statuses(qb.recv_cq), Statuses{IB_WC_SUCCESS});
}

TEST_F(RcRecovery, AckOfWhatWasNeverSentIsDropped) {
    a.end.filter = [ahead = 1U](softib_packet& ack) mutable {
        ack.psn += std::exchange(ahead, 0);
        return true;
    };
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 100)), IB_WC_SUCCESS);
    EXPECT_EQ(a.end.count(SOFTIB_DROP_STALE_RESPONSE), 1);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 1);
}

TEST_F(RcRecovery, LostReadResponseIsAskedForFromWhereItStopped) {
    lose(a, 4);
    record(b, seen);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_READ, 10 * kMtu)), IB_WC_SUCCESS);
    EXPECT_TRUE(mrs_match(10 * kMtu));
    ASSERT_EQ(seen.size(), 2);
    EXPECT_EQ(seen[1].view().psn, 3);
    EXPECT_EQ(be32toh(seen[1].view().reth.length), 7 * kMtu);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 0);
}

TEST_F(RcRecovery, StaleDuplicatesHarmNothing) {
    record(b, seen);
    ASSERT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 2 * kMtu)), IB_WC_SUCCESS);
    ASSERT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_READ, 2 * kMtu)), IB_WC_SUCCESS);
    mr_b.deregister();
    for (const Packet& packet : seen) {
        b.end.inject(packet);
    }
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    EXPECT_EQ(b.end.count(SOFTIB_RC_DUPLICATES), 3);
    EXPECT_EQ(post_and_wait({.opcode = SOFTIB_WR_RDMA_WRITE}), IB_WC_SUCCESS);
}

TEST_F(Nak, RnrRetriesRunOutAfterTheAskedDelays) {
    connect(qa, qb, {.rnr_retries = 3, .rnr_timer = 20});
    const Time start = sim.now();
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_SEND, kSize)), IB_WC_RNR_RETRY_EXC_ERR);
    EXPECT_EQ((sim.now() - start) / kMillisecond, 3 * 10240 / 1000);
    EXPECT_EQ(b.end.count(SOFTIB_RX_PACKETS), 4);
    EXPECT_EQ(qb.state, IB_QPS_RTS);
}

TEST_F(Nak, RemoteAccessForAWrongKeyRangeOrRight) {
    const Bytes before = mr_b.all();
    softib_sge wrong_key = mr_b.sge(0, 100);
    wrong_key.lkey ^= 1;
    softib_sge dma_key = mr_b.sge(0, 100);
    dma_key.lkey = SOFTIB_DMA_KEY;
    const softib_sge no_right = sim.add<MemoryRegion>(b, 100, IB_ACCESS_LOCAL_WRITE).sge(0, 100);
    for (const uint8_t opcode : {SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}) {
        for (const softib_sge& remote : {wrong_key, dma_key, no_right, mr_b.sge(kSize - 99, 100)}) {
            connect(qa, qb);
            qb.events.clear();
            SendWr bad = request(opcode, 100);
            bad.remote = remote;
            qa.post({.opcode = SOFTIB_WR_RDMA_READ});
            qa.post(bad);
            qa.post(request(SOFTIB_WR_RDMA_WRITE, 100));
            EXPECT_EQ(statuses(qa.send_cq),
                      (Statuses{IB_WC_SUCCESS, IB_WC_REM_ACCESS_ERR, IB_WC_WR_FLUSH_ERR}));
            EXPECT_EQ(qb.events, Events{IB_EVENT_QP_ACCESS_ERR});
            EXPECT_EQ(qb.state, IB_QPS_ERR);
        }
    }
    EXPECT_TRUE(mr_b.all() == before);
}

TEST_F(Nak, RemoteAccessForARegionThatIsDeregisteredMidway) {
    for (const uint8_t opcode : {SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}) {
        constexpr uint32_t kLong = 2 << 20;
        auto& local = sim.add<MemoryRegion>(a, kLong, kAllAccess, 1);
        auto& remote = sim.add<MemoryRegion>(b, kLong, kAllAccess, 1);
        connect(qa, qb);
        qa.post({.opcode = opcode, .local = {local.sge(0, kLong)}, .remote = remote.sge(0, kLong)});
        sim.run_for(100 * kMicrosecond);
        remote.deregister();
        EXPECT_EQ(qa.send_cq.await().status, IB_WC_REM_ACCESS_ERR);
        sim.run_for(10 * kMillisecond);
    }
}

TEST_F(Nak, InvalidRequestForAShortReceiveOrAClosedQp) {
    post_receive(99);
    post_receive(100);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_SEND, 100)), IB_WC_REM_INV_REQ_ERR);
    EXPECT_EQ(statuses(qb.recv_cq), (Statuses{IB_WC_LOC_LEN_ERR, IB_WC_WR_FLUSH_ERR}));

    connect(qa, qb, {.access = IB_ACCESS_REMOTE_READ});
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 100)), IB_WC_REM_INV_REQ_ERR);
    EXPECT_EQ(qb.events, Events{IB_EVENT_QP_REQ_ERR});
}

TEST_F(Nak, InvalidRequestForPacketsThatMakeNoMessage) {
    struct Step {
        uint8_t opcode;
        uint32_t payload;
        uint32_t claimed = 0;
    };
    const std::vector<std::vector<Step>> cases = {
        {{SOFTIB_SEND_MIDDLE, kMtu}},
        {{SOFTIB_SEND_FIRST, kMtu - 4}},
        {{SOFTIB_SEND_ONLY, kMtu + 4}},
        {{SOFTIB_SEND_FIRST, kMtu}, {SOFTIB_WRITE_LAST, 4}},
        {{SOFTIB_SEND_FIRST, kMtu}, {SOFTIB_READ_REQUEST, 0}},
        {{SOFTIB_WRITE_ONLY, 8, 4}},
        {{SOFTIB_WRITE_FIRST, kMtu, kMtu + 4}, {SOFTIB_WRITE_MIDDLE, kMtu}},
        {{SOFTIB_READ_REQUEST, 0, SOFTIB_MAX_MESSAGE + 1}},
        {{SOFTIB_READ_REQUEST, 0}, {SOFTIB_READ_REQUEST, 0}},
        {{SOFTIB_WRITE_FIRST, kMtu, 2 * kMtu}, {SOFTIB_FETCH_ADD, 0}},
        {{SOFTIB_SEND_LAST_INVALIDATE, 4}},
        {{SOFTIB_ATOMIC_WRITE, 4, 8}},
        {{SOFTIB_ATOMIC_WRITE, 12, 8}},
        {{SOFTIB_ATOMIC_WRITE, 8, 4}},
        {{SOFTIB_READ_REQUEST, 0}, {SOFTIB_ATOMIC_WRITE, 8, 8}},
    };
    for (const auto& steps : cases) {
        SCOPED_TRACE(&steps - cases.data());
        connect(qa, qb, {.reads = 1});
        post_receive(kSize);
        record(a, seen);
        seen.clear();
        uint32_t psn = 0;
        for (const Step& step : steps) {
            b.end.inject({make_request(step.opcode, psn++, step.claimed), Bytes(step.payload)});
        }
        settle();
        ASSERT_FALSE(seen.empty());
        EXPECT_EQ(softib_aeth_syndrome(seen.back().view().aeth), SOFTIB_NAK_INVALID_REQUEST);
        EXPECT_EQ(seen.back().view().psn, psn - 1);
    }
}

TEST_F(Nak, RemoteOperationalForAReceiveWithABadKey) {
    qb.post_receive(0, {mr_a.sge(0, 100)});
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_SEND, 100)), IB_WC_REM_OP_ERR);
    EXPECT_EQ(statuses(qb.recv_cq), Statuses{IB_WC_LOC_PROT_ERR});
}

TEST_F(Nak, ReadResponseOfTheWrongSizeIsABadResponse) {
    const Bytes before = mr_a.all();
    b.end.filter = [](softib_packet& packet) {
        packet.reth.length = htobe32(200);
        return true;
    };
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_READ, 100)), IB_WC_BAD_RESP_ERR);
    EXPECT_TRUE(mr_a.all() == before);
}

TEST_F(Rc, LocalErrorWaitsItsTurnAndSendsNothing) {
    SendWr bad = request(SOFTIB_WR_RDMA_WRITE, 100, kSize - 99);
    bad.flags = 0;
    qa.post(request(SOFTIB_WR_RDMA_READ, 100));
    qa.post(bad);
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 100));
    EXPECT_EQ(statuses(qa.send_cq),
              (Statuses{IB_WC_SUCCESS, IB_WC_LOC_PROT_ERR, IB_WC_WR_FLUSH_ERR}));
    EXPECT_EQ(b.end.count(SOFTIB_RX_PACKETS), 1);
}

TEST_F(Rc, StrayPacketsAreCountedByReason) {
    const auto expect_drop = [&](softib_counter reason, const auto& change) {
        softib_packet packet = make_request(SOFTIB_WRITE_ONLY, 0, 4);
        change(packet);
        const uint64_t before = b.end.count(reason);
        b.end.inject({packet, Bytes(4)});
        settle();
        EXPECT_EQ(b.end.count(reason), before + 1) << softib_counter_names[reason];
    };
    const Bytes before = mr_b.all();
    expect_drop(SOFTIB_DROP_ADDRESS, [](softib_packet& packet) { packet.dlid = 9; });
    expect_drop(SOFTIB_DROP_ADDRESS, [](softib_packet& packet) { packet.slid = 9; });
    expect_drop(SOFTIB_DROP_ADDRESS, [](softib_packet& packet) { packet.global = true; });
    expect_drop(SOFTIB_DROP_VL, [](softib_packet& packet) { packet.vl = SOFTIB_VL15; });
    expect_drop(SOFTIB_DROP_NO_QP, [](softib_packet& packet) { packet.dest_qpn++; });
    expect_drop(SOFTIB_DROP_PKEY, [](softib_packet& packet) { packet.pkey = 0x8001; });
    expect_drop(SOFTIB_DROP_OPCODE, [](softib_packet& packet) { packet.opcode |= SOFTIB_UC; });
    qb.enter(IB_QPS_RESET);
    expect_drop(SOFTIB_DROP_QP_STATE, [](softib_packet&) {});
    EXPECT_TRUE(mr_b.all() == before);
}

TEST_F(Outage, KilledPeerEndsInRetryExceededAndAFlushAndTheLinkReturns) {
    b.pause(kNever);
    qa.post_receive(0);
    const Time start = sim.now();
    for (int i = 0; i < 3; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 100));
    }
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_RETRY_EXC_ERR);
    const Time nominal = 8 * (Time{4096} << 14);
    EXPECT_TRUE(sim.now() - start >= nominal && sim.now() - start <= 4 * nominal);
    EXPECT_EQ(statuses(qa.send_cq), Statuses(2, IB_WC_WR_FLUSH_ERR));
    EXPECT_EQ(statuses(qa.recv_cq), Statuses{IB_WC_WR_FLUSH_ERR});

    sim.run_for(15 * kSecond);
    EXPECT_EQ(a.end.port.state, IB_PORT_DOWN);
    connect(qa, qb);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 100)), IB_WC_RETRY_EXC_ERR);

    b.end.restart();
    await_link(sim, a.end, b.end);
    connect(qa, qb);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, kSize)), IB_WC_SUCCESS);
    EXPECT_TRUE(mrs_match(kSize));
}

TEST_F(Outage, PeerKilledUnderLoadEndsInRetryExceededToo) {
    b.pause(kNever);
    for (int i = 0; i < 60; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
    }
    // The window is full, so no retry can leave before the link gives up.
    EXPECT_EQ(qa.send_cq.await(13 * kSecond).status, IB_WC_RETRY_EXC_ERR);
    EXPECT_EQ(a.end.port.state, IB_PORT_DOWN);
    EXPECT_EQ(statuses(qa.send_cq), Statuses(59, IB_WC_WR_FLUSH_ERR));
}

TEST_F(Outage, ConnectionSurvivesRetraining) {
    qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
    sim.run_for(30 * kMicrosecond);
    b.end.restart();
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
    EXPECT_EQ(a.end.count(SOFTIB_LINK_DOWNED), 1);
    EXPECT_TRUE(mrs_match(kSize));
}

TEST_F(Outage, EitherEndMayPauseForFiveSeconds) {
    for (Hca* paused : {&a, &b}) {
        connect(qa, qb, {.timeout = 18});
        mr_a.write(0, sim.random.bytes(kSize));
        qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
        sim.run_for(30 * kMicrosecond);
        paused->pause(5 * kSecond);
        EXPECT_EQ(qa.send_cq.await(6 * kSecond).status, IB_WC_SUCCESS);
        EXPECT_TRUE(mrs_match(kSize));
        settle();
    }
    EXPECT_EQ(a.end.count(SOFTIB_LINK_DOWNED) + b.end.count(SOFTIB_LINK_DOWNED), 0);
}

// Pages repeat with a prime period, so a byte from the wrong offset shows. The last is unique.
void move_two_gibibytes(Qp& from, Qp& to, uint8_t opcode, ib_mtu mtu) {
    constexpr size_t kPeriod = 31;
    Simulation& sim = from.node.host.sim;
    auto& local = sim.add<MemoryRegion>(from.node, SOFTIB_MAX_MESSAGE, kAllAccess, kPeriod);
    auto& remote = sim.add<MemoryRegion>(to.node, SOFTIB_MAX_MESSAGE, kAllAccess, kPeriod);
    connect(from, to, {.mtu = mtu, .psn = 0xff0000});
    to.post_receive(0, {remote.sge(0, SOFTIB_MAX_MESSAGE)});
    from.post({.opcode = opcode,
               .local = {local.sge(0, SOFTIB_MAX_MESSAGE)},
               .remote = remote.sge(0, 0)});

    const softib_cqe cqe = from.send_cq.await(60 * kSecond);
    EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
    EXPECT_EQ(cqe.byte_len, SOFTIB_MAX_MESSAGE);
    constexpr size_t kTail = (kPeriod + 1) * MemoryRegion::kPage;
    EXPECT_TRUE(local.read(SOFTIB_MAX_MESSAGE - kTail, kTail) ==
                remote.read(SOFTIB_MAX_MESSAGE - kTail, kTail));
    EXPECT_EQ(from.node.port().counters[SOFTIB_RC_RETRANSMITS], 0);
}

TEST_F(MaxMessageSize, TwoGibibytesLoopBack) {
    for (const uint8_t opcode : {SOFTIB_WR_SEND, SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}) {
        move_two_gibibytes(qa, sim.add<Qp>(a), opcode, IB_MTU_4096);
    }
}

TEST_F(MaxMessageSize, OneByteMoreIsALengthError) {
    SendWr send = request(SOFTIB_WR_SEND, SOFTIB_MAX_MESSAGE);
    send.local.push_back(mr_a.sge(0, 1));
    EXPECT_EQ(post_and_wait(send), IB_WC_LOC_LEN_ERR);
}

TEST_F(MaxMessageSize, TwoGibibytesCrossTheCableAndAReadTakesHalfOfAllPsns) {
    if (!getenv("SOFTIB_SIM_SLOW")) {
        GTEST_SKIP() << "set SOFTIB_SIM_SLOW=1";
    }
    move_two_gibibytes(qa, qb, SOFTIB_WR_RDMA_WRITE, IB_MTU_4096);
    move_two_gibibytes(qa, sim.add<Qp>(a), SOFTIB_WR_RDMA_READ, IB_MTU_256);
}

}  // namespace
}  // namespace softib::sim
