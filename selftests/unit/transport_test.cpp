// SPDX-License-Identifier: GPL-2.0
// Tests memory keys, shared rings, CQs, QP states and UD.
#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

using Keys = ConnectedPair;
using Rings = ConnectedPair;
using QpState = ConnectedPair;

TEST_F(Keys, AdmitExactlyTheirRangeDomainAndRights) {
    auto& memory = sim.add<MemoryRegion>(a, 100, IB_ACCESS_REMOTE_READ);
    const auto [start, length, key] = memory.sge(0, 100);
    const auto admits = [&](u32 with, u64 at, u32 bytes, u32 access = 0) {
        const softib_mr_access claim{&a.pd, 0, with, access};
        return softib_check_key(&a.core.mrs.cache, &claim, at, bytes);
    };
    EXPECT_TRUE(admits(key, start, length, IB_ACCESS_REMOTE_READ));
    EXPECT_TRUE(admits(key, start + 99, 1));
    EXPECT_FALSE(admits(key, start + 99, 2));
    EXPECT_FALSE(admits(key, start - 1, 2));
    EXPECT_FALSE(admits(key, start + 1, U32_MAX));
    EXPECT_FALSE(admits(key, U64_MAX, 2));
    EXPECT_FALSE(admits(key, start, 1, IB_ACCESS_LOCAL_WRITE));
    for (int bit = 0; bit < 32; bit++) {
        EXPECT_FALSE(admits(key ^ BIT(bit), start, 1));
    }
    const softib_mr_access foreign{&b.pd, 0, key, 0};
    EXPECT_FALSE(softib_check_key(&a.core.mrs.cache, &foreign, start, 1));
    memory.deregister();
    EXPECT_FALSE(admits(key, start, 1));
}

TEST_F(Keys, DmaKeyServesOnlyKernelUsersAndNoPeer) {
    Bytes kernel(8, 0x55);
    const softib_sge sge{reinterpret_cast<uintptr_t>(kernel.data()), 8, SOFTIB_DMA_KEY};
    const SendWr leak{.opcode = SOFTIB_WR_RDMA_WRITE, .local = {sge}, .remote = mr_b.sge(0, 8)};
    EXPECT_EQ(post_and_wait(leak), IB_WC_LOC_PROT_ERR);

    a.pd.privileged = b.pd.privileged = true;
    connect(qa, qb);
    EXPECT_EQ(post_and_wait(leak), IB_WC_SUCCESS);
    EXPECT_EQ(mr_b.read(0, 8), kernel);
    EXPECT_EQ(
        post_and_wait({.opcode = SOFTIB_WR_RDMA_WRITE, .local = {mr_a.sge(0, 8)}, .remote = sge}),
        IB_WC_REM_ACCESS_ERR);
}

TEST_F(Keys, LongestListWithEveryEntryAcrossAPageBoundaryFits) {
    auto& memory =
        sim.add<MemoryRegion>(a, (2 * SOFTIB_MAX_SGE + 1) * MemoryRegion::kPage, 0, 1000);
    std::vector<softib_sge> sges;
    for (size_t i = 0; i < SOFTIB_MAX_SGE; i++) {
        sges.push_back(memory.sge((2 * i + 1) * MemoryRegion::kPage - 64, 128));
    }
    const softib_sge_list list{&a.pd, sges.data(), SOFTIB_MAX_SGE};
    softib_spans spans{};
    EXPECT_TRUE(softib_map_sges(&a.core.mrs.cache, &list, 0, SOFTIB_MTU, 0, &spans));
    EXPECT_EQ(spans.count, SOFTIB_MAX_SPANS);
    EXPECT_FALSE(softib_map_sges(&a.core.mrs.cache, &list, 1, SOFTIB_MTU, 0, &spans));
}

TEST_F(Keys, ReadNeedsLocalWriteAccess) {
    SendWr read = request(SOFTIB_WR_RDMA_READ, 8);
    read.local = {sim.add<MemoryRegion>(a, 8, 0).sge(0, 8)};
    EXPECT_EQ(post_and_wait(read), IB_WC_LOC_PROT_ERR);
}

TEST_F(Rings, MalformedEntriesCompleteInError) {
    const std::vector<void (*)(softib_send_wqe&)> changes = {
        [](softib_send_wqe& wqe) { wqe.opcode = 0xff; },
        [](softib_send_wqe& wqe) { wqe.flags |= 0x80; },
        [](softib_send_wqe& wqe) { wqe.count = QpOptions{}.max_sge + 1; },
        [](softib_send_wqe& wqe) { wqe.rdma.srq_number = 1; },
        [](softib_send_wqe& wqe) {
            wqe.flags |= SOFTIB_SEND_INLINE;
            wqe.count = QpOptions{}.max_inline + 1;
        },
        [](softib_send_wqe& wqe) {
            wqe.flags |= SOFTIB_SEND_INLINE;
            wqe.opcode = SOFTIB_WR_RDMA_READ;
        },
    };
    for (const auto change : changes) {
        connect(qa, qb);
        change(qa.post(request(SOFTIB_WR_RDMA_WRITE, 8)));
        EXPECT_EQ(statuses(qa.send_cq), Statuses{IB_WC_LOC_QP_OP_ERR});
    }
    EXPECT_EQ(a.end.count(SOFTIB_TX_PACKETS), 0);

    connect(qa, qb);
    qb.post_receive(0).num_sge = QpOptions{}.max_sge + 1;
    EXPECT_EQ(post_and_wait({}), IB_WC_REM_OP_ERR);
    EXPECT_EQ(statuses(qb.recv_cq), Statuses{IB_WC_LOC_QP_OP_ERR});
}

TEST_F(Rings, EntryThatChangesBeforeItIsResentIsRefused) {
    b.end.filter = [](const softib_packet&) { return false; };
    softib_send_wqe& first = qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    settle();
    first.count = 0;
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_LOC_QP_OP_ERR);
}

TEST_F(Rings, ProducerBeyondTheRingHasPostedNothing) {
    qa.sq.ring.header->producer += qa.sq.ring.entries + 1;
    a.ring(qa.task);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    EXPECT_EQ(a.end.count(SOFTIB_TX_PACKETS), 0);
}

// Changes a header word, or some bytes of the entries.
void corrupt_ring(Random& random, softib_ring& ring) {
    softib_ring_header& header = *ring.header;
    if (random.chance(0.3)) {
        *random.one_of({&header.producer, &header.consumer, &header.flags, &header.arm}) +=
            random.one_of({1U, ~0U, 3U, 1U << 31});
        return;
    }
    auto* entries = static_cast<uint8_t*>(softib_ring_entry(&ring, 0));
    for (int i = 0; i < 4; i++) {
        entries[random.between(0, ring.entries * ring.stride - 1)] =
            random.one_of<uint64_t>({0, 1, 4, random.next()});
    }
}

// Now and then turns a transfer into a request on a word, or on @window.
SendWr vary(Random& random, SendWr send, BindableKey& window, softib_sge range) {
    if (random.chance(0.2)) {
        return window.is_free ? window.bind_or_reg(range) : window.invalidate();
    }
    if (random.chance(0.25)) {
        send.opcode = random.one_of<uint8_t>(
            {SOFTIB_WR_FETCH_ADD, SOFTIB_WR_COMPARE_SWAP, SOFTIB_WR_FLUSH, SOFTIB_WR_ATOMIC_WRITE});
        send.local.front().length = 8;
        send.local.resize(send.opcode < SOFTIB_WR_FLUSH ? 1 : 0);
    }
    return send;
}

// ASan checks the memory accesses. The test checks that the HCA becomes idle and still serves other
// users.
TEST_F(Rings, HostileContentsHarmNoOtherUser) {
    const QpOptions tiny{.entries = 4, .cq_entries = 64};
    auto& left = sim.add<Qp>(a, tiny);
    auto& right = sim.add<Qp>(b, tiny);
    auto& own = sim.add<Qp>(a, tiny);
    Random& random = sim.random;
    const softib_pd other_domain{};
    auto& other_users_mr = sim.add<MemoryRegion>(a, kSize);
    other_users_mr.region.pd = &other_domain;
    const Bytes before = other_users_mr.all();
    auto& window = sim.add<BindableKey>(a, SOFTIB_MW_TYPE_2);

    for (int round = 0; round < 1000; round++) {
        Qp& peer = round % 2 ? right : own;
        const MemoryRegion& remote = round % 2 ? mr_b : mr_a;
        connect(left, peer, {.mtu = IB_MTU_256, .retries = 1, .rnr_retries = 1, .rnr_timer = 1});
        for (int i = 0; i < 3; i++) {
            peer.post_receive(
                0, {random.chance(0.1) ? other_users_mr.sge(0, 2000) : remote.sge(0, 2000)});
            SendWr send = request(random.between(0, 4), random.between(0, 2000), 4000);
            send.remote = remote.sge(0, 0);
            left.post(vary(random, send, window, (i == 0 ? other_users_mr : mr_a).sge(0, 2000)));
        }
        for (int i = 0; i < 6; i++) {
            Qp& qp = i % 2 ? left : peer;
            corrupt_ring(random,
                         *random.one_of({&qp.sq.ring, &qp.sq.ring, &qp.rq.ring, &qp.send_cq.ring}));
            qp.node.host.ring(qp.task);
            sim.run_for(random.between(0, 20 * kMicrosecond));
        }
        settle();
        for (Cq* cq : {&left.send_cq, &left.recv_cq, &peer.send_cq, &peer.recv_cq}) {
            cq->ring.flags = 0;
            cq->ring.header->consumer = cq->producer;
        }
    }
    sim.run_for(kSecond);
    EXPECT_GT(softib_engine_due(&a.engine), sim.now());
    EXPECT_TRUE(other_users_mr.all() == before && other_users_mr.region.num_mw == 0);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, kSize)), IB_WC_SUCCESS);
    EXPECT_TRUE(mrs_match(kSize));
}

TEST_F(Rings, CqOverrunIsReportedOnceAndFailsTheQp) {
    auto& small = sim.add<Qp>(a, QpOptions{.cq_entries = 2});
    connect(small, qb);
    for (int i = 0; i < 5; i++) {
        small.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    }
    EXPECT_EQ(statuses(small.send_cq), Statuses(2, IB_WC_SUCCESS));
    EXPECT_EQ(small.send_cq.overruns, 1);
    EXPECT_TRUE(small.send_cq.ring.header->flags & SOFTIB_RING_OVERRUN);
    EXPECT_EQ(small.events, Events{IB_EVENT_QP_FATAL});
    EXPECT_EQ(small.state, IB_QPS_ERR);
}

TEST_F(Rings, SolicitedArmingWaitsForASolicitedMessageOrAnError) {
    const auto notifications_after = [&](uint8_t flags) {
        qb.post_receive(0);
        qa.post({.flags = flags});
        settle();
        return qb.recv_cq.notifications;
    };
    qb.recv_cq.arm(SOFTIB_CQ_ARM_SOLICITED);
    EXPECT_EQ(notifications_after(0), 0);
    EXPECT_EQ(notifications_after(SOFTIB_SEND_SOLICITED), 1);
    EXPECT_EQ(notifications_after(SOFTIB_SEND_SOLICITED), 1);
    qb.recv_cq.arm(SOFTIB_CQ_ARM_SOLICITED);
    qb.enter(IB_QPS_ERR);
    EXPECT_EQ(notifications_after(0), 2);
}

TEST_F(Rings, StreamNeedsFewDoorbells) {
    for (int i = 0; i < 500; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 64));
        sim.run_for(2 * kMicrosecond);
    }
    EXPECT_EQ(statuses(qa.send_cq), Statuses(500, IB_WC_SUCCESS));
    EXPECT_LT(qa.doorbells, 50);
}

class Completions : public ConnectedPair {
protected:
    void push(uint64_t first, uint64_t end) {
        a.engine.now = sim.now();
        for (uint64_t id = first; id < end; id++) {
            softib_cqe cqe{};
            cqe.wr_id = id;
            EXPECT_TRUE(softib_cq_write_cqe(&cq, &cqe, false));
        }
        a.wake();
    }
    int events_after(Time wait) {
        sim.run_for(wait * kMicrosecond);
        return cq.notifications;
    }

    Cq& cq = sim.add<Cq>(a, 16);
};

TEST_F(Completions, ModerationHoldsAnEventForItsCountOrItsPeriod) {
    softib_cq_moderate(&cq, 3, 100);
    push(0, 3);
    EXPECT_EQ(events_after(200), 0) << "it is not armed";
    cq.arm(SOFTIB_CQ_ARM_NEXT);
    push(0, 2);
    EXPECT_EQ(events_after(50), 0);
    push(2, 3);
    EXPECT_EQ(cq.notifications, 1);

    // The timer of the first event is still pending, and a second completion does not restart it.
    cq.arm(SOFTIB_CQ_ARM_NEXT);
    push(0, 1);
    EXPECT_EQ(events_after(70), 1);
    push(1, 2);
    EXPECT_EQ(events_after(29), 1);
    EXPECT_EQ(events_after(10), 2);
    push(0, 3);
    EXPECT_EQ(events_after(200), 2);
}

TEST_F(Completions, ModerationLosesNoEventWhenItChangesAndNeedsAPeriod) {
    softib_cq_moderate(&cq, 0, 65535);
    cq.arm(SOFTIB_CQ_ARM_NEXT);
    push(0, 10);
    EXPECT_EQ(events_after(65000), 0);
    softib_cq_moderate(&cq, 5, 0);
    EXPECT_EQ(cq.notifications, 1);
    cq.arm(SOFTIB_CQ_ARM_NEXT);
    push(0, 1);
    EXPECT_EQ(cq.notifications, 2);
    EXPECT_EQ(events_after(1000), 2);
}

TEST_F(Completions, ResizeKeepsEntriesAndArmingAcrossTheWrapOfTheIndices) {
    cq.producer = cq.known_consumer = ~0U - 4;
    cq.ring.header->producer = cq.ring.header->consumer = cq.producer;
    push(0, 16);
    cq.arm(SOFTIB_CQ_ARM_NEXT);
    EXPECT_FALSE(cq.resize(8));
    EXPECT_TRUE(cq.resize(32));
    push(16, 32);
    EXPECT_EQ(cq.notifications, 1);
    for (uint64_t id = 0; id < 32; id++) {
        EXPECT_EQ(cq.resize(4), id >= 28);
        EXPECT_EQ(cq.await().wr_id, id);
    }
    push(0, 4);
    softib_cqe extra{};
    EXPECT_FALSE(softib_cq_write_cqe(&cq, &extra, false));
    // A CQ stays in the overrun state after a resize.
    EXPECT_TRUE(cq.resize(16));
    EXPECT_TRUE(cq.ring.header->flags & SOFTIB_RING_OVERRUN);
    EXPECT_FALSE(softib_cq_write_cqe(&cq, &extra, false));
    EXPECT_EQ(cq.overruns, 1);
}

TEST_F(Completions, ResizeRefusesAnInvalidConsumerIndex) {
    push(0, 4);
    for (const uint32_t consumer : {5U, ~0U, ~0U - 20}) {
        cq.ring.header->consumer = consumer;
        EXPECT_FALSE(cq.resize(64));
    }
}

TEST_F(Completions, ResizeClosesTheOldRingOnly) {
    Bytes storage(softib_ring_size(&cq.ring));
    softib_ring ring = cq.ring;
    ring.header = reinterpret_cast<softib_ring_header*>(storage.data());
    softib_resize resize = softib_cq_begin_resize(&cq, &ring);
    ASSERT_EQ(softib_cq_resize(&cq, &resize), 0);
    EXPECT_EQ(ring.header->flags, SOFTIB_RING_DEAD);
    EXPECT_EQ(cq.ring.header->flags, 0);
    std::swap(cq.ring, ring);
}

TEST_F(Completions, TimestampTellsWhenEachWasMadeIfTheCqAsked) {
    qb.recv_cq.has_timestamps = true;
    qb.post_receive(0);
    qa.post({});
    sim.await("the receive", [&] { return qb.recv_cq.producer == 1; });
    const Time made = sim.now();
    EXPECT_EQ(qa.send_cq.await().timestamp, 0);
    EXPECT_GT(sim.now(), made);
    EXPECT_EQ(qb.recv_cq.await().timestamp, made);
}

TEST_F(QpState, RefusedModifyAppliesNothing) {
    const auto modify_error = [&](int mask, const auto& change) {
        ib_qp_attr attributes{};
        attributes.qp_state = IB_QPS_ERR;
        change(attributes);
        return -qa.modify(attributes, IB_QP_STATE | IB_QP_ACCESS_FLAGS | mask);
    };
    EXPECT_EQ(modify_error(IB_QP_PORT, [](auto& to) { to.port_num = 2; }), EINVAL);
    EXPECT_EQ(modify_error(IB_QP_PKEY_INDEX, [](auto& to) { to.pkey_index = 32; }), EINVAL);
    EXPECT_EQ(modify_error(IB_QP_PATH_MTU, [](auto& to) { to.path_mtu = static_cast<ib_mtu>(6); }),
              EINVAL);
    EXPECT_EQ(modify_error(IB_QP_TIMEOUT, [](auto& to) { to.timeout = 32; }), EINVAL);
    EXPECT_EQ(modify_error(IB_QP_MAX_DEST_RD_ATOMIC, [](auto& to) { to.max_dest_rd_atomic = 129; }),
              EINVAL);
    EXPECT_EQ(modify_error(IB_QP_CUR_STATE, [](auto& to) { to.cur_qp_state = IB_QPS_RTR; }),
              EINVAL);
    EXPECT_EQ(modify_error(IB_QP_ALT_PATH, [](auto& to) { to.alt_port_num = 2; }), EINVAL);
    EXPECT_EQ(modify_error(IB_QP_CAP, [](auto&) {}), EOPNOTSUPP);

    ib_qp_attr now{};
    softib_qp_query(&qa, &now);
    EXPECT_EQ(now.qp_state, IB_QPS_RTS);
    EXPECT_EQ(now.qp_access_flags, kAllAccess);
}

TEST_F(QpState, RtrRespondsAndReportsTheFirstPacketButSendsNoRequest) {
    qb.listen_to(qa, {});
    qb.post({});
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_READ, 8)), IB_WC_SUCCESS);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 8)), IB_WC_SUCCESS);
    EXPECT_EQ(qb.events, Events{IB_EVENT_COMM_EST});
    EXPECT_EQ(b.end.count(SOFTIB_TX_PACKETS), 2);
}

TEST_F(QpState, SqdFinishesWhatHasStartedAndHoldsTheRest) {
    b.end.block(BIT(0));
    qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
    settle();
    ASSERT_EQ(qa.enter(IB_QPS_SQD), 0);
    qa.post(request(SOFTIB_WR_RDMA_READ, 8));
    settle();
    ib_qp_attr attributes{};
    softib_qp_query(&qa, &attributes);
    EXPECT_TRUE(attributes.sq_draining);
    EXPECT_EQ(qa.modify(attributes, IB_QP_TIMEOUT), -EBUSY);
    EXPECT_EQ(qa.events, Events{});

    b.end.block(0);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(qa.events, Events{IB_EVENT_SQ_DRAINED});
    EXPECT_EQ(qa.modify(attributes, IB_QP_TIMEOUT), 0);
    ASSERT_EQ(qa.enter(IB_QPS_RTS), 0);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{IB_WC_SUCCESS});
}

TEST_F(QpState, ErrorFlushesInOrderAlsoWhatIsPostedLater) {
    b.end.block(BIT(0));
    qa.post({.id = 1, .flags = 0});
    qa.post({.id = 2, .flags = 0});
    qa.post_receive(1);
    settle();
    qa.enter(IB_QPS_ERR);
    settle();
    qa.post({.id = 3});
    settle();
    qa.post_receive(2);
    qa.post_receive(3);
    for (Cq* cq : {&qa.send_cq, &qa.recv_cq}) {
        for (const uint64_t id : {1, 2, 3}) {
            const softib_cqe cqe = cq->await();
            EXPECT_EQ(cqe.wr_id, id);
            EXPECT_EQ(cqe.status, IB_WC_WR_FLUSH_ERR);
        }
    }
}

TEST_F(QpState, ResetForgetsRequestsWithoutCompletions) {
    qa.post({});
    qa.post_receive(0);
    settle();
    qa.enter(IB_QPS_RESET);
    sim.run_for(5 * kSecond);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    EXPECT_EQ(statuses(qa.recv_cq), Statuses{});
    connect(qa, qb);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 8)), IB_WC_SUCCESS);
}

class Datagrams : public ConnectedPair {
protected:
    Datagrams() {
        ua.start_datagrams();
        ub.start_datagrams();
    }

    SendWr datagram(uint32_t length, uint32_t qkey = Qp::kQkey) const {
        return {.local = {mr_a.sge(0, length)}, .ud = {{to_b.number, ub.number, qkey, 0, 0}}};
    }

    Qp& ua = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UD});
    Qp& ub = sim.add<Qp>(b, QpOptions{.type = IB_QPT_UD});
    Ah& to_b = sim.add<Ah>(a, a.path_to(b));
};

TEST_F(Datagrams, SendErrorEntersSqeWhichStillReceivesAndRecovers) {
    ua.post(datagram(SOFTIB_MTU + 1));
    ua.post(datagram(8));
    EXPECT_EQ(statuses(ua.send_cq), (Statuses{IB_WC_LOC_LEN_ERR, IB_WC_WR_FLUSH_ERR}));
    EXPECT_EQ(ua.state, IB_QPS_SQE);
    ua.post(datagram(8));
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_WR_FLUSH_ERR});

    ua.post_receive(0, {mr_a.sge(0, 40)});
    ub.post({.ud = {{sim.add<Ah>(b, b.path_to(a)).number, ua.number, Qp::kQkey, 0, 0}}});
    EXPECT_EQ(statuses(ua.recv_cq), Statuses{IB_WC_SUCCESS});

    ua.enter(IB_QPS_RTS);
    ua.post(datagram(8));
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_SUCCESS});
}

TEST_F(Datagrams, QkeyMustMatchAndItsTopBitMeansTheSendersOwn) {
    ub.post_receive(0, {mr_b.sge(0, 100)});
    ua.post(datagram(8, Qp::kQkey + 1));
    ua.post(datagram(8, 1U << 31));
    ua.post(datagram(8));
    EXPECT_EQ(statuses(ub.recv_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(b.end.count(SOFTIB_DROP_QKEY), 1);
    EXPECT_EQ(b.end.count(SOFTIB_DROP_NO_RECEIVE), 1);
}

TEST_F(Datagrams, AliasGuidsAndBothPrefixesAddressAPort) {
    constexpr uint64_t kPrefix = 0xfec0ULL << 48;
    a.port().addr.alias_guids[2] = 0xa3;
    b.port().addr.alias_guids[SOFTIB_GIDS - 2] = 0xb7;
    a.port().addr.gid_prefix = b.port().addr.gid_prefix = kPrefix;
    to_b.path.global = true;
    to_b.path.sgid_index = 3;
    const auto arrives = [&](uint64_t prefix, uint64_t guid) {
        to_b.path.dgid = {htobe64(prefix), htobe64(guid)};
        ub.post_receive(0, {mr_b.sge(0, 100)});
        ua.post(datagram(8));
        return statuses(ub.recv_cq) == Statuses{IB_WC_SUCCESS};
    };
    EXPECT_TRUE(arrives(kPrefix, b.port().addr.guid));
    EXPECT_TRUE(arrives(SOFTIB_DEFAULT_PREFIX, 0xb7));
    EXPECT_TRUE(arrives(kPrefix, 0xb7));
    EXPECT_EQ(be64toh(mr_b.word(offsetof(softib_grh, sgid.prefix))), kPrefix);
    EXPECT_EQ(be64toh(mr_b.word(offsetof(softib_grh, sgid.guid))), 0xa3);
    EXPECT_FALSE(arrives(kPrefix + 1, 0xb7));
    EXPECT_FALSE(arrives(kPrefix, 0xb6));
    EXPECT_FALSE(arrives(kPrefix, 0)) << "an entry that is not assigned";
}

TEST_F(Datagrams, ReceiveNeedsRoomForAGrh) {
    ub.post_receive(0, {mr_b.sge(0, 47)});
    ua.post(datagram(8));
    EXPECT_EQ(statuses(ub.recv_cq), Statuses{});
    ua.post(datagram(7));
    EXPECT_EQ(statuses(ub.recv_cq), Statuses{IB_WC_SUCCESS});
}

TEST_F(Datagrams, BadReceiveOnTheSendersOwnQpCompletesItsSendAndFlushesTheRest) {
    const softib_wqe_ud self{sim.add<Ah>(a, a.path_to(a)).number, ua.number, Qp::kQkey, 0, 0};
    for (int i = 0; i < 2; i++) {
        ua.post_receive(0, {mr_b.sge(0, 100)});
        ua.post({.local = {mr_a.sge(0, 1)}, .ud = self});
    }
    EXPECT_EQ(statuses(ua.send_cq), (Statuses{IB_WC_SUCCESS, IB_WC_WR_FLUSH_ERR}));
    EXPECT_EQ(statuses(ua.recv_cq), (Statuses{IB_WC_LOC_PROT_ERR, IB_WC_WR_FLUSH_ERR}));
}

TEST_F(Datagrams, HandleOfAnotherDomainIsRefused) {
    to_b.pd = &b.pd;
    ua.post(datagram(8));
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_LOC_QP_OP_ERR});
}

TEST_F(Datagrams, SlMappedToVl15IsDiscardedAndStillCompletes) {
    a.end.port.qos.sl_to_vl[0] = SOFTIB_VL15;
    ua.post(datagram(8));
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(a.end.count(SOFTIB_DROP_TX), 1);
    EXPECT_EQ(b.end.count(SOFTIB_RX_PACKETS), 0);
}

}  // namespace
}  // namespace softib::sim
