// SPDX-License-Identifier: GPL-2.0
// Tests atomics, FLUSH, ATOMIC WRITE, memory window binds, fast registration and invalidation.
#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kMtu = 1024;

class AtomicOps : public ConnectedPair {
protected:
    AtomicOps() { a.pd.privileged = true; }

    // Returns an atomic on the first word of @mr_b, whose result goes to word @slot of @mr_a.
    SendWr atomic(uint8_t opcode, softib_wqe_atomic operands, uint64_t slot = 0) const {
        SendWr send = request(opcode, 8, slot * 8);
        send.remote = mr_b.sge(0, 8);
        send.atomic = operands;
        return send;
    }
    SendWr add(uint64_t amount, uint64_t slot = 0) const {
        return atomic(SOFTIB_WR_FETCH_ADD, {amount, 0}, slot);
    }
    SendWr atomic_write(uint64_t value) const {
        return {.opcode = SOFTIB_WR_ATOMIC_WRITE, .remote = mr_b.sge(0, 8), .atomic = {value, 0}};
    }
    SendWr flush(uint32_t length = kSize) const {
        return {.opcode = SOFTIB_WR_FLUSH, .remote = mr_b.sge(0, length)};
    }
    // Posts @send to @remote on a fresh connection, and returns its completion status.
    int reconnect_and_post(SendWr send, softib_sge remote, int qp_access = kAllAccess) {
        connect(qa, qb, {.access = qp_access});
        send.remote = remote;
        return post_and_wait(send);
    }
    softib_sge region_without(uint32_t right) {
        return sim.add<MemoryRegion>(b, 8, kAllAccess & ~right).sge(0, 8);
    }
};

using Atomics = AtomicOps;
using Flush = AtomicOps;
using AtomicWrite = AtomicOps;

TEST_F(Atomics, GiveKnownAnswers) {
    struct Case {
        uint8_t opcode;
        softib_wqe_atomic operands;
        softib_wqe_atomic masks;
        uint64_t result;
    };
    constexpr uint64_t kOld = 0x01ff'ffff'8000'00ff;
    for (const Case& known : std::initializer_list<Case>{
             {SOFTIB_WR_FETCH_ADD, {0x8000'0001, 9}, {}, 0x0200'0000'0000'0100},
             {SOFTIB_WR_FETCH_ADD, {~0ULL, 0}, {}, kOld - 1},
             {SOFTIB_WR_COMPARE_SWAP, {kOld, 0x0102}, {}, 0x0102},
             {SOFTIB_WR_COMPARE_SWAP, {kOld ^ 1ULL << 63, 0x0102}, {}, kOld},
             {SOFTIB_WR_MASKED_FETCH_ADD, {0x8000'0001, 0}, {0x8000'0080, 0}, 0x01ff'ffffULL << 32},
             {SOFTIB_WR_MASKED_COMPARE_SWAP, {0xaaff, ~0ULL}, {0xff, 0xf00}, kOld | 0xf00},
             {SOFTIB_WR_MASKED_COMPARE_SWAP, {0xaaff, ~0ULL}, {0xfff, 0xf00}, kOld}}) {
        mr_b.set_word(0, kOld);
        mr_a.set_word(0, 0);
        SendWr send = atomic(known.opcode, known.operands);
        send.masks = known.masks;
        ASSERT_EQ(post_and_wait(send), IB_WC_SUCCESS);
        EXPECT_EQ(mr_a.word(0), kOld);
        EXPECT_EQ(mr_b.word(0), known.result);
    }
}

TEST_F(Atomics, LostResponsesAreReplayedUpToTheReadDepth) {
    Qp& deep = sim.add<Qp>(a, QpOptions{.entries = 2 * SOFTIB_MAX_RD_ATOMIC});
    connect(deep, qb, {.psn = 0xfffff8, .reads = SOFTIB_MAX_RD_ATOMIC});
    mr_b.set_word(0, 0);
    // The responder's resources wrap around, and the second round finds them all in use.
    for (uint64_t first : {0, SOFTIB_MAX_RD_ATOMIC + 3}) {
        const uint64_t duplicates = b.end.count(SOFTIB_RC_DUPLICATES);
        a.end.filter = [](const softib_packet&) { return false; };
        for (uint64_t i = 0; i < SOFTIB_MAX_RD_ATOMIC + 3; i++) {
            deep.post(add(1, i));
        }
        settle();
        EXPECT_EQ(mr_b.word(0), first + SOFTIB_MAX_RD_ATOMIC);
        a.end.filter = nullptr;
        for (uint64_t i = 0; i < SOFTIB_MAX_RD_ATOMIC + 3; i++) {
            EXPECT_EQ(deep.send_cq.await().status, IB_WC_SUCCESS);
            EXPECT_EQ(mr_a.word(i * 8), first + i);
        }
        EXPECT_EQ(mr_b.word(0), first + SOFTIB_MAX_RD_ATOMIC + 3);
        EXPECT_EQ(b.end.count(SOFTIB_RC_DUPLICATES), duplicates + SOFTIB_MAX_RD_ATOMIC);
    }
}

TEST_F(Atomics, DuplicateTooOldToReplayIsNeitherRunNorAnswered) {
    connect(qa, qb, {.reads = SOFTIB_MAX_RD_ATOMIC});
    mr_b.set_word(0, 0);
    record(b, seen);
    for (int i = 0; i <= SOFTIB_MAX_RD_ATOMIC; i++) {
        ASSERT_EQ(post_and_wait(add(1)), IB_WC_SUCCESS);
    }
    const uint64_t answers = b.end.count(SOFTIB_TX_PACKETS);
    for (const int age : {0, 1}) {
        b.end.inject(seen[age]);
        settle();
        EXPECT_EQ(b.end.count(SOFTIB_TX_PACKETS), answers + age);
    }
    EXPECT_EQ(mr_b.word(0), SOFTIB_MAX_RD_ATOMIC + 1);
    EXPECT_EQ(post_and_wait(add(1)), IB_WC_SUCCESS);
}

TEST_F(Atomics, ShareTheLimitAndTheFenceWithReadsFlushesAndAtomicWrites) {
    const std::vector rd_atomics{add(1), request(SOFTIB_WR_RDMA_READ, 8), flush(), atomic_write(1)};
    record(b, seen);
    const auto sent_unanswered = [&](const std::vector<SendWr>& sends) {
        seen.clear();
        a.end.block(BIT(0));
        for (const SendWr& send : sends) {
            qa.post(send);
        }
        settle();
        const size_t sent = seen.size();
        a.end.block(0);
        EXPECT_EQ(statuses(qa.send_cq), Statuses(sends.size(), IB_WC_SUCCESS));
        return sent;
    };
    SendWr fenced = request(SOFTIB_WR_RDMA_WRITE, 8);
    fenced.flags |= SOFTIB_SEND_FENCE;
    for (const SendWr& rd_atomic : rd_atomics) {
        std::vector sends = rd_atomics;
        sends.push_back(rd_atomic);
        EXPECT_EQ(sent_unanswered(sends), Connection{}.reads);
        EXPECT_EQ(sent_unanswered({rd_atomic, fenced}), 1);
    }
}

TEST_F(Atomics, OneBeyondTheRespondersLimitIsRefusedBeforeItRuns) {
    qa.connect_to(qb, {.reads = 3});
    qb.connect_to(qa, {.reads = 2});
    mr_b.set_word(0, 0);
    b.end.block(BIT(0));
    for (int i = 0; i < 3; i++) {
        qa.post(add(1));
    }
    settle();
    b.end.block(0);
    EXPECT_EQ(statuses(qa.send_cq),
              (Statuses{IB_WC_SUCCESS, IB_WC_SUCCESS, IB_WC_REM_INV_REQ_ERR}));
    EXPECT_EQ(mr_b.word(0), 2);
}

TEST_F(Atomics, NeedTheirRightsAndAnAlignedWordInRange) {
    const Bytes before = mr_b.all();
    const softib_sge word = mr_b.sge(0, 8);
    for (const SendWr& send :
         {add(1), atomic(SOFTIB_WR_MASKED_COMPARE_SWAP, {}), atomic_write(1)}) {
        const uint32_t right =
            send.local.empty() ? IB_ACCESS_REMOTE_WRITE : IB_ACCESS_REMOTE_ATOMIC;
        EXPECT_EQ(reconnect_and_post(send, mr_b.sge(4, 8)), IB_WC_REM_INV_REQ_ERR);
        EXPECT_EQ(reconnect_and_post(send, word, kAllAccess & ~right), IB_WC_REM_INV_REQ_ERR);
        EXPECT_EQ(reconnect_and_post(send, region_without(right)), IB_WC_REM_ACCESS_ERR);
        EXPECT_EQ(reconnect_and_post(send, mr_b.sge(kSize, 8)), IB_WC_REM_ACCESS_ERR);
        EXPECT_EQ(reconnect_and_post(send, sim.add<MemoryRegion>(b, 7).sge(0, 8)),
                  IB_WC_REM_ACCESS_ERR);

        // The address is aligned, but the word lies across two pages.
        auto& straddling = sim.add<MemoryRegion>(b, 2 * MemoryRegion::kPage, kAllAccess, 2);
        straddling.region.first_offset = MemoryRegion::kPage - 4;
        EXPECT_EQ(reconnect_and_post(send, straddling.sge(0, 8)), IB_WC_REM_INV_REQ_ERR);
    }
    EXPECT_TRUE(mr_b.all() == before);
}

TEST_F(Atomics, MalformedRequestsSendNothing) {
    const auto expect = [&](int status, SendWr send, const auto& change) {
        connect(qa, qb);
        change(send);
        EXPECT_EQ(post_and_wait(send), status);
    };
    expect(IB_WC_LOC_LEN_ERR, add(1), [](SendWr& send) { send.local[0].length = 4; });
    qa.sq.is_strict = true;
    expect(IB_WC_LOC_LEN_ERR, add(1), [](SendWr& send) { send.local[0].length = 16; });
    qa.sq.is_strict = false;
    expect(IB_WC_LOC_QP_OP_ERR, add(1), [](SendWr& send) { send.flags |= SOFTIB_SEND_INLINE; });
    expect(IB_WC_LOC_QP_OP_ERR, atomic_write(1), [&](SendWr& send) { send.local = add(1).local; });
    expect(IB_WC_LOC_QP_OP_ERR, flush(), [](SendWr& send) { send.placement = 4; });
    expect(IB_WC_LOC_QP_OP_ERR, flush(), [](SendWr& send) { send.selectivity = 2; });
    a.pd.privileged = false;
    for (const uint8_t opcode : {SOFTIB_WR_MASKED_FETCH_ADD, SOFTIB_WR_MASKED_COMPARE_SWAP}) {
        expect(IB_WC_LOC_QP_OP_ERR, atomic(opcode, {}), [](SendWr&) {});
    }
    EXPECT_EQ(a.end.count(SOFTIB_TX_PACKETS), 0);
}

TEST_F(Atomics, ResponseOfTheWrongKindIsABadResponse) {
    const Bytes before = mr_a.all();
    for (const auto& [send, answer] : std::initializer_list<std::pair<SendWr, uint8_t>>{
             {add(1), SOFTIB_READ_RESPONSE_ONLY},
             {request(SOFTIB_WR_RDMA_READ, 8), SOFTIB_ATOMIC_ACKNOWLEDGE},
             {flush(), SOFTIB_ATOMIC_ACKNOWLEDGE}}) {
        connect(qa, qb);
        a.end.filter = [answer = answer](softib_packet& packet) {
            packet.opcode = answer;
            packet.traits = softib_opcode_traits[answer];
            return true;
        };
        EXPECT_EQ(post_and_wait(send), IB_WC_BAD_RESP_ERR);
    }
    EXPECT_TRUE(mr_a.all() == before);
}

TEST_F(AtomicWrite, WaitsForAnEarlierWriteThatWasLost) {
    mr_b.set_word(0, 0);
    sim.add_invariant([this] {
        if (mr_b.word(0) && !mrs_match(4 * kMtu, 8)) {
            sim.fail("the flag came before its data");
        }
    });
    lose(b, 2);
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 4 * kMtu, 8));
    qa.post(flush());
    qa.post(atomic_write(0x0102030405060708));
    EXPECT_EQ(statuses(qa.send_cq), Statuses(3, IB_WC_SUCCESS));
    EXPECT_EQ(mr_b.word(0), 0x0102030405060708);
    EXPECT_EQ(b.end.count(SOFTIB_RC_SEQUENCE_NAKS_TX), 1);
}

TEST_F(AtomicWrite, IsAnsweredAgainButNotWrittenAgain) {
    lose(a, 1);
    qa.post(atomic_write(1));
    settle();
    EXPECT_EQ(mr_b.word(0), 1);
    mr_b.set_word(0, 2);
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
    EXPECT_EQ(b.end.count(SOFTIB_RC_DUPLICATES), 1);
    EXPECT_EQ(mr_b.word(0), 2);
}

TEST_F(Flush, IsCompletedByAnEmptyReadResponseAndNotByALaterAck) {
    a.end.filter = [this](const softib_packet& packet) {
        seen.emplace_back(packet);
        return seen.size() > 1;
    };
    qa.post(flush());
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    EXPECT_EQ(statuses(qa.send_cq), Statuses(2, IB_WC_SUCCESS));
    ASSERT_EQ(seen.size(), 4);
    EXPECT_EQ(seen[1].view().opcode, SOFTIB_ACKNOWLEDGE);
    EXPECT_EQ(seen[2].view().opcode, SOFTIB_READ_RESPONSE_ONLY);
    EXPECT_EQ(seen[2].view().payload_len, 0);
    // A FLUSH takes one PSN, whatever the length of its range.
    EXPECT_EQ(seen[3].view().psn, 1);
}

TEST_F(Flush, NeedsItsRightAndItsRangeUnlessItNamesTheWholeRegion) {
    const softib_sge all = mr_b.sge(0, kSize);
    for (const uint8_t selectivity : {SOFTIB_FLUSH_RANGE, SOFTIB_FLUSH_REGION}) {
        SendWr send = flush();
        send.selectivity = selectivity;
        EXPECT_EQ(reconnect_and_post(send, all), IB_WC_SUCCESS);
        EXPECT_EQ(reconnect_and_post(send, mr_b.sge(1, kSize)),
                  selectivity == SOFTIB_FLUSH_RANGE ? IB_WC_REM_ACCESS_ERR : IB_WC_SUCCESS);
        EXPECT_EQ(reconnect_and_post(send, {all.addr, 8, all.lkey ^ 1}), IB_WC_REM_ACCESS_ERR);
        EXPECT_EQ(reconnect_and_post(send, region_without(SOFTIB_ACCESS_FLUSH_GLOBAL)),
                  IB_WC_REM_ACCESS_ERR);
        EXPECT_EQ(reconnect_and_post(send, all, SOFTIB_ACCESS_REMOTE), IB_WC_REM_INV_REQ_ERR);
        send.placement = SOFTIB_FLUSH_GLOBAL | SOFTIB_FLUSH_PERSISTENT;
        EXPECT_EQ(reconnect_and_post(send, all, kAllAccess | SOFTIB_ACCESS_FLUSH_PERSISTENT),
                  IB_WC_REM_ACCESS_ERR);
    }
}

TEST_F(Flush, HeaderWithoutAKnownPlacementOrSelectivityIsInvalid) {
    for (const uint32_t feth : {0x00, 0x05, 0x21}) {
        b.end.filter = [feth](softib_packet& packet) {
            packet.feth.selectivity_placement = htobe32(feth);
            return true;
        };
        EXPECT_EQ(reconnect_and_post(flush(), mr_b.sge(0, 8)), IB_WC_REM_INV_REQ_ERR) << feth;
    }
}

// Tests of binds, fast registrations and invalidations, whose keys belong to HCA @a.
class LocalRequests : public ConnectedPair {
protected:
    LocalRequests() {
        a.pd.privileged = true;
        fast.stage(mr_a);
    }

    static SendWr fenced(SendWr send) {
        send.flags |= SOFTIB_SEND_FENCE;
        return send;
    }
    // Posts @sends with wr_ids counting from zero.
    void post(std::vector<SendWr> sends) {
        for (size_t i = 0; i < sends.size(); i++) {
            sends[i].id = i;
            qa.post(sends[i]);
        }
        settle();
    }
    void expect_success_in_order(uint64_t count) {
        for (uint64_t id = 0; id < count; id++) {
            const softib_cqe cqe = qa.send_cq.await();
            EXPECT_EQ(cqe.wr_id, id);
            EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
        }
        EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    }
    int reconnect_and_post(const SendWr& send) {
        connect(qa, qb);
        return post_and_wait(send);
    }
    // Returns the completion status of a request from HCA @b to @remote.
    int peer_gets(uint8_t opcode, softib_sge remote) { return peer_gets(opcode, remote, qa); }
    int peer_gets(uint8_t opcode, softib_sge remote, Qp& through) {
        connect(through, qb);
        through.post_receive(0, {mr_a.sge(kSize / 2, kSize / 2)});
        qb.post({.opcode = opcode,
                 .local = {mr_b.sge(0, remote.length)},
                 .remote = remote,
                 .immediate = remote.lkey});
        return qb.send_cq.await().status;
    }
    softib_sge through(const BindableKey& key, uint64_t offset, uint32_t length) const {
        return {mr_a.region.iova + offset, length, key.latest};
    }

    BindableKey& type1 = sim.add<BindableKey>(a, SOFTIB_MW_TYPE_1);
    BindableKey& type2 = sim.add<BindableKey>(a, SOFTIB_MW_TYPE_2);
    BindableKey& fast = sim.add<BindableKey>(a, SOFTIB_MR_FAST_REG);
    const softib_sge range = mr_a.sge(1000, 5000);
};

using Windows = LocalRequests;
using FastRegions = LocalRequests;
using RemoteInvalidation = LocalRequests;

TEST_F(LocalRequests, NeedNoLinkAndTakeNoPsn) {
    b.pause(kNever);
    post({type2.bind_or_reg(range), type2.invalidate(), fast.bind_or_reg(range),
          fenced(fast.invalidate())});
    expect_success_in_order(4);
    EXPECT_EQ(qa.requester.unsent_psn, 0);
    EXPECT_EQ(a.end.count(SOFTIB_TX_PACKETS), 0);
}

TEST_F(LocalRequests, RunOnceAheadOfTheirCompletionWhileEarlierOnesGoBack) {
    const SendWr write = request(SOFTIB_WR_RDMA_WRITE, 8);
    b.end.filter = [](const softib_packet&) { return false; };
    post({write, type2.bind_or_reg(range), fast.bind_or_reg(range), write,
          type1.bind_or_reg(range)});
    EXPECT_FALSE(type2.is_free || fast.is_free || type1.is_free);
    // Invalidate the window, as the peer may. Executing the bind again would undo this.
    softib_mr_set_free(&type2);
    sim.run_for(300 * kMillisecond);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    b.end.filter = nullptr;
    expect_success_in_order(5);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 3);
    EXPECT_TRUE(type2.is_free);
}

TEST_F(LocalRequests, FenceKeepsARegionUntilItsSendIsPastAllRnrNaks) {
    const SendWr registration = fast.bind_or_reg(mr_a.sge(0, 3 * kMtu));
    post({registration, {.local = {through(fast, 0, 3 * kMtu)}}, fenced(fast.invalidate())});
    sim.run_for(10 * kMillisecond);
    EXPECT_GT(a.end.count(SOFTIB_RC_RNR_NAKS_RX), 2);
    EXPECT_FALSE(fast.is_free);
    post_receive(3 * kMtu);
    expect_success_in_order(3);
    EXPECT_TRUE(fast.is_free && mrs_match(3 * kMtu));
}

TEST_F(LocalRequests, WithoutAFenceAResendFindsItsRegionGone) {
    lose(b, 1);
    const SendWr registration = fast.bind_or_reg(mr_a.sge(0, 8));
    SendWr write = request(SOFTIB_WR_RDMA_WRITE, 8);
    write.local = {through(fast, 0, 8)};
    post({registration, write, fast.invalidate()});
    sim.run_for(kSecond);
    EXPECT_EQ(statuses(qa.send_cq),
              (Statuses{IB_WC_SUCCESS, IB_WC_LOC_PROT_ERR, IB_WC_WR_FLUSH_ERR}));
}

TEST_F(LocalRequests, SqdCompletesThoseThatHaveRunAndHoldsTheRest) {
    b.end.block(BIT(0));
    post({request(SOFTIB_WR_RDMA_WRITE, 8), type2.bind_or_reg(range)});
    qa.enter(IB_QPS_SQD);
    post({type2.invalidate()});
    EXPECT_EQ(qa.events, Events{});
    b.end.block(0);
    expect_success_in_order(2);
    EXPECT_EQ(qa.events, Events{IB_EVENT_SQ_DRAINED});
    EXPECT_FALSE(type2.is_free);
    qa.enter(IB_QPS_RTS);
    expect_success_in_order(1);
    EXPECT_TRUE(type2.is_free);
}

TEST_F(LocalRequests, FailureWaitsItsTurnAndStopsWhatFollows) {
    b.end.block(BIT(0));
    SendWr bad = type2.bind_or_reg(mr_a.sge(1, kSize));
    bad.flags = 0;
    post({request(SOFTIB_WR_RDMA_WRITE, 8), bad, type1.bind_or_reg(range), {}});
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    b.end.block(0);
    EXPECT_EQ(statuses(qa.send_cq),
              (Statuses{IB_WC_SUCCESS, IB_WC_MW_BIND_ERR, IB_WC_WR_FLUSH_ERR, IB_WC_WR_FLUSH_ERR}));
    EXPECT_TRUE(type1.is_free && type2.is_free);
    EXPECT_EQ(b.end.count(SOFTIB_RX_PACKETS), 1);
}

TEST_F(LocalRequests, PeerThatUsesTheWindowOfAFailedBindIsRefused) {
    for (const bool names_window : {true, false}) {
        connect(qa, qb);
        auto& window = sim.add<BindableKey>(a, SOFTIB_MW_TYPE_2);
        post({window.bind_or_reg(range), window.bind_or_reg(range)});
        EXPECT_EQ(statuses(qa.send_cq), (Statuses{IB_WC_SUCCESS, IB_WC_MW_BIND_ERR}));
        const uint32_t key = names_window ? window.key : range.lkey;
        qb.post({.opcode = SOFTIB_WR_RDMA_READ,
                 .local = {mr_b.sge(0, 8)},
                 .remote = {range.addr, 8, key}});
        EXPECT_EQ(qb.send_cq.await().status,
                  names_window ? IB_WC_REM_ACCESS_ERR : IB_WC_RETRY_EXC_ERR);
    }
}

TEST_F(LocalRequests, MoreThanOnePassCanRunAllComplete) {
    constexpr uint32_t kCount = 4096;
    auto& deep = sim.add<Qp>(a, QpOptions{.entries = kCount, .cq_entries = kCount});
    connect(deep, qb);
    for (uint32_t i = 0; i < kCount; i++) {
        deep.post(i % 2 ? type2.invalidate() : type2.bind_or_reg(range));
    }
    EXPECT_EQ(statuses(deep.send_cq), Statuses(kCount, IB_WC_SUCCESS));
}

TEST_F(Windows, GrantTheirOwnRangeAndRightsToPeersAlone) {
    auto& closed = sim.add<MemoryRegion>(a, kSize, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_MW_BIND);
    for (BindableKey* window : {&type1, &type2}) {
        const softib_sge inside = closed.sge(1000, 5000);
        ASSERT_EQ(reconnect_and_post(
                      window->bind_or_reg(inside, IB_ACCESS_REMOTE_WRITE | IB_ACCESS_LOCAL_WRITE)),
                  IB_WC_SUCCESS);
        const auto [start, length, key] = softib_sge{inside.addr, inside.length, window->latest};
        mr_b.write(0, sim.random.bytes(length));
        EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_WRITE, {start, length, key}), IB_WC_SUCCESS);
        EXPECT_TRUE(closed.read(1000, length) == mr_b.read(0, length));
        for (const softib_sge& outside :
             {softib_sge{start - 1, 1, key}, {start + 1, length, key}, {start, 1, key ^ 1}}) {
            EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_WRITE, outside), IB_WC_REM_ACCESS_ERR);
        }
        EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, {start, 1, key}), IB_WC_REM_ACCESS_ERR);
        for (const uint8_t opcode : {SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}) {
            EXPECT_EQ(reconnect_and_post(
                          {.opcode = opcode, .local = {{start, 1, key}}, .remote = mr_b.sge(0, 1)}),
                      IB_WC_LOC_PROT_ERR);
        }
    }
    EXPECT_EQ(closed.region.num_mw, 2);
}

TEST_F(Windows, Type1ServesEveryQpAndIsReboundButNeverInvalidated) {
    ASSERT_EQ(reconnect_and_post(type1.bind_or_reg(range)), IB_WC_SUCCESS);
    const softib_sge old = through(type1, 1000, 8);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, old, sim.add<Qp>(a)), IB_WC_SUCCESS);
    EXPECT_EQ(reconnect_and_post(type1.invalidate()), IB_WC_MW_BIND_ERR);
    EXPECT_EQ(peer_gets(SOFTIB_WR_SEND_WITH_INV, old), IB_WC_REM_ACCESS_ERR);

    ASSERT_EQ(reconnect_and_post(type1.bind_or_reg(range)), IB_WC_SUCCESS);
    const softib_sge current = through(type1, 1000, 8);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, old), IB_WC_REM_ACCESS_ERR);
    // A failed bind leaves the window unchanged.
    EXPECT_EQ(reconnect_and_post(type1.bind_or_reg(range, IB_ZERO_BASED)), IB_WC_MW_BIND_ERR);
    EXPECT_EQ(reconnect_and_post(type1.bind_or_reg(mr_a.sge(1, kSize))), IB_WC_MW_BIND_ERR);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, current), IB_WC_SUCCESS);
    EXPECT_EQ(mr_a.region.num_mw, 1);

    ASSERT_EQ(reconnect_and_post(type1.bind_or_reg({})), IB_WC_SUCCESS);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, current), IB_WC_REM_ACCESS_ERR);
    EXPECT_EQ(mr_a.region.num_mw, 0);
}

TEST_F(Windows, Type2ServesOneQpAndMustBeFreeToBeBound) {
    EXPECT_EQ(reconnect_and_post(type2.bind_or_reg(mr_a.sge(0, 0))), IB_WC_MW_BIND_ERR);
    ASSERT_EQ(reconnect_and_post(type2.bind_or_reg(range, SOFTIB_ACCESS_REMOTE | IB_ZERO_BASED)),
              IB_WC_SUCCESS);
    const SendWr invalidation = type2.invalidate();
    const softib_sge all{0, 5000, type2.latest};
    auto& other = sim.add<Qp>(a);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, all, other), IB_WC_REM_ACCESS_ERR);
    EXPECT_EQ(peer_gets(SOFTIB_WR_SEND_WITH_INV, all, other), IB_WC_REM_ACCESS_ERR);
    EXPECT_EQ(reconnect_and_post(type2.bind_or_reg(range)), IB_WC_MW_BIND_ERR);
    EXPECT_EQ(reconnect_and_post(type2.invalidate()), IB_WC_MW_BIND_ERR)
        << "the key of the bind that failed";
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, all), IB_WC_SUCCESS);
    EXPECT_TRUE(mr_b.read(0, 5000) == mr_a.read(1000, 5000));

    EXPECT_EQ(reconnect_and_post(invalidation), IB_WC_SUCCESS);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, all), IB_WC_REM_ACCESS_ERR);
    EXPECT_EQ(mr_a.region.num_mw, 0);
}

TEST_F(Windows, NeedAPinnedRegionOfTheirDomainThatAllowsThem) {
    const auto region = [&](uint32_t access) {
        return sim.add<MemoryRegion>(a, 8, access).sge(0, 8);
    };
    auto& foreign = sim.add<MemoryRegion>(a, 8);
    foreign.region.pd = &b.pd;
    ASSERT_EQ(reconnect_and_post(fast.bind_or_reg(range, kAllAccess)), IB_WC_SUCCESS);
    ASSERT_EQ(reconnect_and_post(type1.bind_or_reg(range)), IB_WC_SUCCESS);
    for (const softib_sge& bad :
         {region(kAllAccess & ~IB_ACCESS_MW_BIND), region(IB_ACCESS_MW_BIND), foreign.sge(0, 8),
          through(fast, 1000, 8), through(type1, 1000, 8),
          softib_sge{range.addr, 8, range.lkey ^ 1}, softib_sge{range.addr, 8, SOFTIB_DMA_KEY}}) {
        EXPECT_EQ(reconnect_and_post(type2.bind_or_reg(bad)), IB_WC_MW_BIND_ERR);
    }
    type2.pd = &b.pd;
    EXPECT_EQ(reconnect_and_post(type2.bind_or_reg(range)), IB_WC_MW_BIND_ERR);
    type2.pd = &a.pd;

    // A bind must refuse the key of a memory region in place of a window's.
    SendWr bind = type2.bind_or_reg(range);
    bind.immediate = mr_a.region.key;
    EXPECT_EQ(reconnect_and_post(bind), IB_WC_MW_BIND_ERR);
    EXPECT_EQ(reconnect_and_post({.opcode = SOFTIB_WR_LOCAL_INV, .immediate = mr_a.region.key}),
              IB_WC_MW_BIND_ERR);
    EXPECT_EQ(
        reconnect_and_post(type2.bind_or_reg(region(IB_ACCESS_MW_BIND), IB_ACCESS_REMOTE_READ)),
        IB_WC_SUCCESS);
}

TEST_F(FastRegions, AreForKernelUsersAndCoverNoMoreThanTheirPages) {
    const uint32_t room = mr_a.page_count() * MemoryRegion::kPage - mr_a.region.first_offset;
    a.pd.privileged = false;
    EXPECT_EQ(reconnect_and_post(fast.bind_or_reg({0x5000, room, 0})), IB_WC_LOC_QP_OP_ERR);
    a.pd.privileged = true;
    EXPECT_EQ(reconnect_and_post(fast.bind_or_reg({0x5000, room + 1, 0})), IB_WC_SUCCESS);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, {0x5000 + room - 1, 1, fast.latest}), IB_WC_SUCCESS);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, {0x5000 + room, 1, fast.latest}),
              IB_WC_REM_ACCESS_ERR);
    EXPECT_EQ(reconnect_and_post(fast.bind_or_reg({0x5000, room, 0})), IB_WC_MW_BIND_ERR);
}

TEST_F(FastRegions, KeepTheirPagesWhileTheNextAreStaged) {
    auto& next = sim.add<MemoryRegion>(a, 5000);
    ASSERT_EQ(reconnect_and_post(fast.bind_or_reg({0, 5000, 0})), IB_WC_SUCCESS);
    fast.stage(next);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, {0, 5000, fast.latest}), IB_WC_SUCCESS);
    EXPECT_TRUE(mrs_match(5000));
    post({fast.invalidate(), fast.bind_or_reg({0, 5000, 0})});
    expect_success_in_order(2);
    EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, {0, 5000, fast.latest}), IB_WC_SUCCESS);
    EXPECT_TRUE(mr_b.read(0, 5000) == next.all());
}

TEST_F(RemoteInvalidation, FreesTheKeyAndNamesItInTheCompletion) {
    for (BindableKey* key : {&type2, &fast}) {
        ASSERT_EQ(reconnect_and_post(key->bind_or_reg(range)), IB_WC_SUCCESS);
        EXPECT_EQ(peer_gets(SOFTIB_WR_SEND_WITH_INV, through(*key, 0, 3 * kMtu)), IB_WC_SUCCESS);
        const softib_cqe cqe = qa.recv_cq.await();
        EXPECT_EQ(cqe.wc_flags, SOFTIB_WC_WITH_INV);
        EXPECT_EQ(cqe.invalidated_rkey, key->latest);
        EXPECT_EQ(cqe.byte_len, 3 * kMtu);
        EXPECT_EQ(peer_gets(SOFTIB_WR_RDMA_READ, through(*key, 1000, 8)), IB_WC_REM_ACCESS_ERR);
        EXPECT_EQ(statuses(qa.recv_cq), Statuses{IB_WC_WR_FLUSH_ERR});
    }
}

TEST_F(RemoteInvalidation, HappensNeitherBeforeThereIsAReceiveNorAgainForADuplicate) {
    const SendWr registration = fast.bind_or_reg(range);
    ASSERT_EQ(post_and_wait(registration), IB_WC_SUCCESS);
    qb.post({.opcode = SOFTIB_WR_SEND_WITH_INV, .immediate = fast.latest});
    settle();
    EXPECT_FALSE(fast.is_free);
    record(a, seen);
    qa.post_receive(0);
    EXPECT_EQ(qb.send_cq.await().status, IB_WC_SUCCESS);

    ASSERT_EQ(post_and_wait(registration), IB_WC_SUCCESS);
    qa.post_receive(1);
    a.end.inject(seen.back());
    EXPECT_EQ(statuses(qa.recv_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(a.end.count(SOFTIB_RC_DUPLICATES), 1);
    EXPECT_FALSE(fast.is_free);
}

TEST_F(RemoteInvalidation, OfAWrongKeyFailsBothEnds) {
    ASSERT_EQ(post_and_wait(fast.bind_or_reg(range)), IB_WC_SUCCESS);
    for (const uint32_t key : {fast.latest ^ 1, mr_a.region.key, uint32_t{SOFTIB_DMA_KEY}}) {
        EXPECT_EQ(peer_gets(SOFTIB_WR_SEND_WITH_INV, {0, 8, key}), IB_WC_REM_ACCESS_ERR);
        EXPECT_EQ(statuses(qa.recv_cq), Statuses{IB_WC_REM_INV_REQ_ERR});
        EXPECT_EQ(qa.state, IB_QPS_ERR);
    }
    EXPECT_FALSE(fast.is_free || mr_a.region.is_free);
}

}  // namespace
}  // namespace softib::sim
