// SPDX-License-Identifier: GPL-2.0
// Tests tag matching: the list of an SRQ, eager and unexpected messages, and rendezvous.
#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kMatch = SOFTIB_WC_TM_MATCH;
constexpr uint32_t kData = SOFTIB_WC_TM_DATA_VALID;
constexpr uint32_t kContext = 0xc0ffee;

// @qa sends to @receiver, which uses the tag matching SRQ. A buffer's wr_id is its offset in @mr_b.
class TagMatching : public ConnectedPair {
protected:
    static constexpr uint32_t kTags = 48;
    static constexpr uint32_t kUntagged = 50'000;
    // The opcode, wr_id, flags and status of a CQE.
    using Completion = std::tuple<int, uint64_t, uint32_t, int>;
    using Completions = std::vector<Completion>;

    TagMatching() { connect(qa, receiver); }

    static Completion received(uint64_t id, uint32_t flags, int status = IB_WC_SUCCESS) {
        return {SOFTIB_WC_TM_RECV, id, flags, status};
    }

    int execute(const softib_tag_op& op) {
        softib_engine_enter(&b.engine, sim.now());
        b.wake();
        return softib_tm_execute(&srq, &op, &handle);
    }

    // The buffer has two SGEs.
    int add(uint64_t tag, uint32_t offset, uint32_t length, uint64_t mask = ~0ULL,
            uint8_t flags = 0) {
        softib_tag_op op{};
        op.opcode = SOFTIB_TAG_ADD;
        op.flags = flags;
        op.recv_wr_id = offset;
        op.tag = tag;
        op.mask = mask;
        op.num_sge = 2;
        op.sge[0] = mr_b.sge(offset, length / 3);
        op.sge[1] = mr_b.sge(offset + length / 3, length - length / 3);
        return execute(op);
    }

    int remove(uint32_t tag_handle) {
        softib_tag_op op{};
        op.opcode = SOFTIB_TAG_DEL;
        op.flags = SOFTIB_TAG_OP_SIGNALED;
        op.handle = tag_handle;
        return execute(op);
    }

    void report_handled(uint32_t count) {
        softib_tag_op op{};
        op.opcode = SOFTIB_TAG_SYNC;
        op.flags = SOFTIB_TAG_OP_SYNC;
        op.unexpected_count = count;
        EXPECT_EQ(execute(op), 0);
    }

    softib_sge stage(const softib_tm_headers& fields, uint32_t length) {
        staged += sizeof(fields);
        headers.write(staged, {reinterpret_cast<const uint8_t*>(&fields), sizeof(fields)});
        return headers.sge(staged, length);
    }

    static softib_tm_headers header(uint8_t opcode, uint64_t tag) {
        return {opcode, {}, htobe32(kContext), htobe64(tag), 0, 0, 0};
    }

    void send(uint64_t tag, uint32_t offset, uint32_t length, uint8_t opcode = SOFTIB_TMH_EAGER) {
        qa.post({.local = {stage(header(opcode, tag), SOFTIB_TMH_LEN), mr_a.sge(offset, length)}});
    }

    // The FIN arrives in @fins, at the offset of the request in @headers.
    void send_rendezvous(uint64_t tag, softib_sge data,
                         uint32_t length = sizeof(softib_tm_headers)) {
        softib_tm_headers fields = header(SOFTIB_TMH_RNDV, tag);
        fields.va = htobe64(data.addr);
        fields.rkey = htobe32(data.lkey);
        fields.len = htobe32(data.length);
        qa.post({.local = {stage(fields, length)}});
        qa.post_receive(staged, {fins.sge(staged, sizeof(fields))});
    }

    void expect_fin() {
        const softib_cqe cqe = qa.recv_cq.await();
        Bytes expected = headers.read(cqe.wr_id, sizeof(softib_tm_headers));
        expected[0] = SOFTIB_TMH_FIN;
        EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
        EXPECT_EQ(fins.read(cqe.wr_id, cqe.byte_len), expected);
    }

    void post_untagged() { srq.post(kUntagged, {mr_b.sge(kUntagged, 5000)}); }

    // Lets the simulation run, and polls the SRQ's CQ empty. The CQEs are left in @cqes.
    Completions completions(Time wait = 100 * kMillisecond) {
        Completions result;
        sim.run_for(wait);
        cqes.clear();
        while (const auto cqe = cq.poll()) {
            cqes.push_back(*cqe);
            result.emplace_back(cqe->opcode, cqe->wr_id, cqe->wc_flags, cqe->status);
        }
        return result;
    }

    Cq& cq = sim.add<Cq>(b);
    Srq& srq = sim.add<Srq>(b, SrqOptions{.cq = &cq, .tags = kTags});
    Qp& receiver = sim.add<Qp>(b, QpOptions{.srq = &srq});
    MemoryRegion& headers = sim.add<MemoryRegion>(a, kSize);
    MemoryRegion& fins = sim.add<MemoryRegion>(a, kSize);
    uint32_t staged = 0;
    uint32_t handle = 0;
    std::vector<softib_cqe> cqes;
};

TEST_F(TagMatching, EagerMessageOfOnePacketHasOneCqe) {
    add(7, 100, 500);
    send(7, 100, 300);
    ASSERT_EQ(completions(), Completions{received(100, kMatch | kData)});
    EXPECT_EQ(cqes[0].tag, 7);
    EXPECT_EQ(cqes[0].app_ctx, kContext);
    EXPECT_EQ(cqes[0].byte_len, 300);
    EXPECT_TRUE(mrs_match(300, 100));
    EXPECT_FALSE(mrs_match(8, 400));
}

TEST_F(TagMatching, LongerEagerMessageReportsItsMatchFirst) {
    add(7, 0, 5000);
    send(7, 0, 5000);
    ASSERT_EQ(completions(), (Completions{received(0, kMatch), received(0, kData)}));
    EXPECT_EQ(cqes[0].tag, 7);
    EXPECT_EQ(cqes[1].byte_len, 5000);
    EXPECT_TRUE(mrs_match(5000));
}

TEST_F(TagMatching, EagerMessageMustFitItsBuffer) {
    add(7, 0, 99);
    send(7, 0, 100);
    EXPECT_EQ(completions(), Completions{received(0, 0, IB_WC_LOC_LEN_ERR)});
    EXPECT_EQ(statuses(qa.send_cq), Statuses{IB_WC_REM_INV_REQ_ERR});
}

TEST_F(TagMatching, OldestTagThatMatchesUnderItsMaskIsTaken) {
    add(0x21, 0, 10);
    add(0x10, 100, 10, 0xf0);
    add(0x12, 200, 10);
    add(0, 300, 10, 0);
    for (const uint64_t tag : {0x12, 0x12, 0x12, 0x21}) {
        send(tag, 0, 10);
    }
    ASSERT_EQ(completions(),
              (Completions{received(100, kMatch | kData), received(200, kMatch | kData),
                           received(300, kMatch | kData), received(0, kMatch | kData)}));
    EXPECT_EQ(cqes[0].tag, 0x12);
}

TEST_F(TagMatching, TagMatchesNothingUntilTheProgramHasSeenAllUnexpectedMessages) {
    const auto expect_unexpected = [&] {
        post_untagged();
        send(7, 0, 2000);
        ASSERT_EQ(completions(), Completions{received(kUntagged, 0)});
        EXPECT_EQ(cqes[0].byte_len, SOFTIB_TMH_LEN + 2000);
        EXPECT_EQ(mr_b.read(kUntagged, SOFTIB_TMH_LEN), headers.read(staged, SOFTIB_TMH_LEN));
        EXPECT_EQ(mr_b.read(kUntagged + SOFTIB_TMH_LEN, 2000), mr_a.read(0, 2000));
    };
    expect_unexpected();
    add(7, 0, 2000, ~0ULL, SOFTIB_TAG_OP_SIGNALED);
    EXPECT_EQ(completions(), (Completions{{SOFTIB_WC_TM_ADD, 0, SOFTIB_WC_TM_SYNC_REQ, 0}}));
    expect_unexpected();
    report_handled(1);
    expect_unexpected();
    report_handled(3);
    send(7, 0, 10);
    EXPECT_EQ(completions(), Completions{received(0, kMatch | kData)});
}

TEST_F(TagMatching, UnexpectedMessageCountsOnlyIfItIsReceived) {
    send(7, 0, 10);
    EXPECT_EQ(completions(), Completions{});
    EXPECT_GT(a.end.count(SOFTIB_RC_RNR_NAKS_RX), 1);
    add(7, 0, 10);
    EXPECT_EQ(completions(), Completions{received(0, kMatch | kData)});

    post_untagged();
    mr_b.page_on_demand().pager.latency = kNever;
    send(8, 0, 10);
    settle();
    EXPECT_EQ(srq.tags->unexpected, 1);
    receiver.enter(IB_QPS_RESET);
    EXPECT_EQ(srq.tags->unexpected, 0);
}

TEST_F(TagMatching, MessagesWithoutATagMatchNothingAndAreNotCounted) {
    add(0, 0, 100, 0);
    for (int i = 0; i < 3; i++) {
        post_untagged();
    }
    send(0, 0, 10, SOFTIB_TMH_NO_TAG);
    send(0, 0, 10, SOFTIB_TMH_FIN);
    qa.post({});
    EXPECT_EQ(completions(), Completions(3, {SOFTIB_WC_TM_NO_TAG, kUntagged, 0, 0}));
    EXPECT_EQ(srq.tags->unexpected, 0);
}

TEST_F(TagMatching, StaleHandleDeletesNoLaterTagOfAFullList) {
    constexpr int kDelete = SOFTIB_WC_TM_ADD + SOFTIB_TAG_DEL;
    for (uint32_t tag = 0; tag < kTags; tag++) {
        ASSERT_EQ(add(tag, tag, 10), 0);
    }
    const uint32_t stale = handle;
    EXPECT_EQ(add(99, 0, 10), -ENOMEM);
    EXPECT_EQ(remove(kTags), -EINVAL);
    remove(stale);
    ASSERT_EQ(add(kTags - 1, 500, 10), 0);
    remove(stale);
    send(kTags - 1, 0, 10);
    EXPECT_EQ(completions(), (Completions{{kDelete, 0, 0, 0},
                                          {kDelete, 0, 0, SOFTIB_WC_TM_ERR},
                                          received(500, kMatch | kData)}));
    remove(handle);
    EXPECT_EQ(completions(), (Completions{{kDelete, 0, 0, SOFTIB_WC_TM_ERR}}));
}

TEST_F(TagMatching, RendezvousReadsTheDataAndSendsAFin) {
    for (const uint32_t length : {0, 100, 30'000}) {
        add(7, 0, 30'000);
        send_rendezvous(7, mr_a.sge(0, length));
        expect_fin();
        EXPECT_TRUE(mrs_match(length));
        EXPECT_FALSE(mrs_match(8, length));
        ASSERT_EQ(completions(), (Completions{received(0, kMatch), received(0, kData)}));
        EXPECT_EQ(cqes[1].byte_len, length);
    }
}

TEST_F(TagMatching, RendezvousForTooSmallABufferIsLeftToTheProgram) {
    add(7, 0, 100);
    send_rendezvous(7, mr_a.sge(0, 101));
    EXPECT_EQ(completions(), Completions{received(0, kMatch, SOFTIB_WC_TM_RNDV_INCOMPLETE)});
    EXPECT_EQ(mr_b.read(0, sizeof(softib_tm_headers)),
              headers.read(staged, sizeof(softib_tm_headers)));
    EXPECT_EQ(statuses(qa.recv_cq), Statuses{});
    EXPECT_EQ(receiver.state, IB_QPS_RTS);
}

TEST_F(TagMatching, RendezvousWaitsForRoomInItsRing) {
    mr_a.page_on_demand().pager.latency = 50 * kMillisecond;
    a.pager.minimal_share = 1;
    for (uint32_t tag = 0; tag < kTags; tag++) {
        add(tag, 10 * tag, 10);
        send_rendezvous(tag, mr_a.sge(10 * tag, 10));
    }
    EXPECT_EQ(completions(20 * kMillisecond).size(), SOFTIB_RNDV_WQES / 2);
    for (uint32_t tag = 0; tag < kTags; tag++) {
        expect_fin();
    }
    EXPECT_GT(a.end.count(SOFTIB_RC_RNR_NAKS_RX), 0);
    EXPECT_TRUE(mrs_match(10 * kTags));
}

TEST_F(TagMatching, RendezvousWithABadKeyFailsItsBuffer) {
    softib_sge data = mr_a.sge(0, 100);
    data.lkey ^= 1;
    add(7, 0, 100);
    send_rendezvous(7, data);
    EXPECT_EQ(completions(),
              (Completions{received(0, kMatch), received(0, 0, IB_WC_REM_ACCESS_ERR)}));
    EXPECT_EQ(receiver.state, IB_QPS_ERR);
}

TEST_F(TagMatching, RendezvousWithoutItsHeaderIsInvalid) {
    add(7, 0, 100);
    send_rendezvous(7, mr_a.sge(0, 100), sizeof(softib_tm_headers) - 1);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{IB_WC_REM_INV_REQ_ERR});
    EXPECT_EQ(receiver.error.kind, SOFTIB_CAUSE_BAD_RENDEZVOUS);
}

TEST_F(TagMatching, EachMessageMatchesOnceDespiteLossAndPageFaults) {
    constexpr uint32_t kLength = kSize / kTags;
    a.end.packet_faults = b.end.packet_faults = {.drop = 0.05, .duplicate = 0.05};
    mr_a.page_on_demand();
    mr_b.page_on_demand();
    for (int round = 0; round < 10; round++) {
        std::vector<uint64_t> matched;
        std::vector<uint64_t> expected;
        size_t filled = 0;
        a.pager.randomize();
        b.pager.randomize();
        mr_b.page_on_demand().invalidate_all();
        mr_a.write(0, sim.random.bytes(kSize));
        for (uint32_t i = 0; i < kTags; i++) {
            expected.push_back(i * kLength);
            ASSERT_EQ(add(7, i * kLength, kLength), 0);
            if (i % 2) {
                send(7, i * kLength, kLength);
            } else {
                send_rendezvous(7, mr_a.sge(i * kLength, kLength));
            }
        }
        for (const auto& [opcode, id, flags, status] : completions(30 * kSecond)) {
            if (flags & kMatch) {
                matched.push_back(id);
            }
            filled += flags == kData;
        }
        EXPECT_EQ(matched, expected);
        EXPECT_EQ(filled, kTags);
        EXPECT_TRUE(mrs_match(kTags * kLength));
        EXPECT_EQ(statuses(qa.recv_cq), Statuses(kTags / 2, IB_WC_SUCCESS));
    }
}

}  // namespace
}  // namespace softib::sim
