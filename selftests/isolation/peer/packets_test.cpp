// SPDX-License-Identifier: GPL-2.0
// Packets with a right ICRC and wrong contents, on InfiniBand and on RoCE.
#include "support/verbs/mapping.hpp"
#include "victim.hpp"

namespace softib::test {
namespace {

constexpr std::array kResponses{kReadFirst, kReadMiddle,  kReadLast,
                                kReadOnly,  kAcknowledge, kAtomicAcknowledge};

// @length counts only for the responses to a READ.
Bytes response_body(uint8_t opcode, size_t length, uint8_t syndrome = kMostCredits) {
    if (opcode == kReadMiddle) {
        return pattern(0, length);
    }
    const size_t rest = opcode == kAcknowledge ? 0 : opcode == kAtomicAcknowledge ? 8 : length;
    return fields({{syndrome, 1}, {0, 3}}, pattern(0, rest));
}

// Beside each test, a second connection over the same link must stay sound.
class Packets : public testing::TestWithParam<std::string> {
protected:
    void TearDown() override {
        bystander_.expect_sound();
        EXPECT_EQ(downs_.value(), 0U);
    }

    // The last of @packets draws @syndrome and fails the QP. Memory is as its shadow says.
    void expect_refusal(const std::vector<Packet>& packets, uint8_t syndrome) {
        for (const Packet& packet : packets) {
            wire_->send(packet);
        }
        const Packet answer = victim_.await_packet(packets.back().psn);
        EXPECT_EQ(answer.opcode, kAcknowledge);
        EXPECT_EQ(answer.body.at(0), syndrome);
        EXPECT_EQ(victim_.qp.state(), IBV_QPS_ERR);
        victim_.memory.verify();
        victim_.reconnect();
    }

    // A WRITE, a READ and, if it would be aligned, an atomic.
    void expect_no_access(uint64_t address, uint32_t key, uint32_t length) {
        SCOPED_TRACE(fmt::format("{} bytes at {:#x}, with key {:#x}", length, address, key));
        const uint8_t syndrome = length > 1U << 31 ? kNakInvalid : kNakAccess;
        const auto reth = [&](size_t payload) {
            return fields({{address, 8}, {key, 4}, {length, 4}}, pattern(1, payload));
        };
        expect_refusal({length > kMtuBytes ? victim_.packet(kWriteFirst, reth(kMtuBytes))
                                           : victim_.packet(kWriteOnly, reth(length))},
                       syndrome);
        expect_refusal({victim_.packet(kReadRequest, reth(0))}, syndrome);
        if (length == 8 && address % 8 == 0) {
            expect_refusal(
                {victim_.packet(kFetchAdd, fields({{address, 8}, {key, 4}, {1, 8}, {0, 8}}))},
                kNakAccess);
        }
    }

    // Posts a request, and returns its PSN once the rogue has seen it.
    uint32_t provoke(const Transfer& transfer) {
        victim_.post({transfer});
        return victim_.await_packet(victim_.qp.name().psn).psn;
    }

    void respond(uint8_t opcode, uint32_t psn, const Bytes& body) {
        wire_->send({opcode, victim_.qp.get()->qp_num, psn & 0xffffff, body});
    }

    const bool is_roce_ = GetParam() == "Roce";
    const std::unique_ptr<Wire> wire_ = is_roce_ ? std::unique_ptr<Wire>(new RoceWire(kToHcas))
                                                 : std::unique_ptr<Wire>(new CableEnd(kToHcas, 2));
    const Opened device_{is_roce_ ? Attachment{"sibroce", 1, 1, 0, ""}
                                  : Attachment{"sibhca", 1, 0, 0, ""}};
    const Rise downs_{"link_downed"};
    Victim victim_{*wire_};
    Victim bystander_{*wire_};
};

INSTANTIATE_TEST_SUITE_P(, Packets, testing::Values("InfiniBand", "Roce"),
                         [](const auto& link) { return link.param; });

TEST_P(Packets, WithWrongKeysReachNoMemory) {
    static const uint64_t kernel_address = find_kernel_address();
    const Piece all{Memory::kMargin, Victim::kSize};
    const Domain other = device().new_domain();
    const Region foreign = victim_.memory.enroll(other.get(), all, kAllAccess);
    const Region local = victim_.memory.enroll(device().domain(), all, IBV_ACCESS_LOCAL_WRITE);
    const uint32_t stale = victim_.memory.enroll(device().domain(), all, kAllAccess)->rkey;
    const uint64_t word = (victim_.start() + 7) / 8 * 8;

    victim_.expect_sound();
    for (const uint32_t key : {0U, kDmaKey, victim_.key() ^ 1, victim_.key() + 0x100, foreign->rkey,
                               local->rkey, stale}) {
        expect_no_access(word, key, 8);
    }
    expect_no_access(kernel_address, kDmaKey, 8);
    expect_no_access(kernel_address, victim_.key(), 8);
    // Only a window or a fast registration can be invalidated.
    victim_.qp.post_receive(0, {});
    expect_refusal({victim_.packet(kSendInvalidate, fields({{bystander_.key(), 4}}))}, kNakAccess);
}

TEST_P(Packets, WithWrongPartitionOrQueueKeysAreDropped) {
    Victim datagrams(*wire_, IBV_QPT_UD);
    const Rise pkeys("drop_pkey");
    const Rise qkeys("drop_qkey");
    const Transfer receive = datagrams.plan(IBV_WR_SEND, {100});
    datagrams.prepare(receive);
    for (const uint16_t pkey : {0, 0x8000, 0xfffe}) {
        Packet write = victim_.packet(
            kWriteOnly, fields({{victim_.start(), 8}, {victim_.key(), 4}, {8, 4}}, Bytes(8)));
        write.pkey = pkey;
        wire_->send(write);
    }
    for (const uint32_t qkey : {0U, kQKey ^ 1, kQKey | 1U << 31}) {
        wire_->send(datagrams.packet(kDatagram, fields({{qkey, 4}, {0x100, 4}}, Bytes(8))));
    }
    EXPECT_EQ(pkeys.await_at_least(3), 3U);
    EXPECT_EQ(qkeys.await_at_least(3), 3U);
    datagrams.verify();
    victim_.verify();
}

TEST_P(Packets, WithRangesThatWrapReachNoMemory) {
    const uint64_t start = victim_.start();
    const uint64_t end = start + Victim::kSize;
    const std::vector<std::pair<uint64_t, uint32_t>> ranges{{start - 1, 2},
                                                            {end - 1, 2},
                                                            {start, Victim::kSize + 1},
                                                            {start, 1U << 31},
                                                            {start + 16, ~0U},
                                                            {start + 16, -16},
                                                            {-8, 16},
                                                            {-8, 8},
                                                            {start + (1ULL << 32), 1},
                                                            {start ^ 1ULL << 63, 1}};
    for (const auto& [address, length] : ranges) {
        expect_no_access(address, victim_.key(), length);
    }

    // This region's last byte has the highest address that there is.
    const Pages page(4096);
    const Region top(checked(
        ibv_reg_mr_iova(device().domain(), page.bytes().data(), 4096, -4096, kAllAccess), "top"));
    expect_no_access(-8, top->rkey, 9);
    expect_no_access(0, top->rkey, 8);
    compare(page.bytes(), Bytes(4096), "the region at the top");
}

TEST_P(Packets, LongerThanTheySayStopAtWhatWasChecked) {
    const auto at_end = [&](uint32_t length, size_t payload) {
        return fields(
            {{victim_.start() + Victim::kSize - length, 8}, {victim_.key(), 4}, {length, 4}},
            pattern(2, payload));
    };
    expect_refusal({victim_.packet(kWriteOnly, at_end(0, 8))}, kNakInvalid);
    expect_refusal({victim_.packet(kWriteOnly, at_end(8, kMtuBytes))}, kNakInvalid);
    expect_refusal({victim_.packet(kWriteFirst, at_end(8, kMtuBytes))}, kNakInvalid);
    expect_refusal({victim_.packet(kWriteOnly, at_end(1000, 1000))}, kNakInvalid);
    expect_refusal({victim_.packet(kWriteLast, Bytes(8))}, kNakInvalid);

    // The first packet ends within a word, which only the second could complete.
    const size_t first = victim_.memory.end() - kMtuBytes - 8;
    const uint32_t placed = kMtuBytes - victim_.memory.address(first) % 8;
    Bytes message = pattern(2, kMtuBytes);
    message.resize(placed);
    victim_.memory.expect({{first, placed}}, message);
    for (const uint8_t opcode : {kWriteMiddle, kWriteLast}) {
        expect_refusal({victim_.packet(kWriteFirst, at_end(kMtuBytes + 8, kMtuBytes)),
                        victim_.packet(opcode, Bytes(kMtuBytes), 1)},
                       kNakInvalid);
    }
    victim_.prepare(victim_.plan(IBV_WR_SEND, {8}));
    expect_refusal({victim_.packet(kSendOnly, Bytes(9))}, kNakInvalid);
}

// Each also claims the most end-to-end credit that there is.
TEST_P(Packets, ThatAnswerNothingAreDropped) {
    const Transfer read = victim_.plan(IBV_WR_RDMA_READ, {100});
    const uint32_t psn = provoke(read);
    const Rise drops("drop_stale_response");
    unsigned sent = 0;
    for (const uint8_t opcode : kResponses) {
        for (const uint32_t distance : {1, 2, 1 << 22, 1 << 23, -2, -(1 << 22)}) {
            respond(opcode, psn + distance, response_body(opcode, kMtuBytes));
            ++sent;
        }
    }
    respond(kAcknowledge, psn + 1, response_body(kAcknowledge, 0, kNakAccess));
    EXPECT_EQ(drops.await_at_least(sent + 1), sent + 1);
    victim_.verify();

    respond(kReadOnly, psn, fields({{0, 4}}, read.message()));
    victim_.expect_done(read);
    victim_.verify();
}

TEST_P(Packets, ThatAnswerWronglyWriteNothing) {
    struct Case {
        ibv_wr_opcode request;
        uint8_t response;
        size_t length;
    };
    for (const auto& [request, response, length] : std::vector<Case>{
             {IBV_WR_RDMA_READ, kReadOnly, 9},
             {IBV_WR_RDMA_READ, kReadOnly, 7},
             {IBV_WR_RDMA_READ, kReadFirst, kMtuBytes},
             {IBV_WR_RDMA_READ, kReadMiddle, 8},
             {IBV_WR_RDMA_READ, kAtomicAcknowledge, 8},
             {IBV_WR_ATOMIC_FETCH_AND_ADD, kReadOnly, kMtuBytes},
             {IBV_WR_SEND, kReadOnly, 8},
             {IBV_WR_RDMA_WRITE, kAtomicAcknowledge, 8},
         }) {
        const Transfer transfer = victim_.plan(request, {8});
        respond(response, provoke(transfer), response_body(response, length));
        victim_.expect_status(victim_.sends, transfer.id, IBV_WC_BAD_RESP_ERR);
        victim_.verify();
        victim_.reconnect();
    }
}

// Of all the kinds that leave a QP alive, and so can go on for ever.
TEST_P(Packets, WithoutEndCostNothingThatLasts) {
    victim_.expect_sound();
    const Bytes reth = fields({{victim_.start(), 8}, {victim_.key(), 4}, {99, 4}});
    std::vector<Packet> kinds{victim_.packet(kReadRequest, reth, -1),
                              victim_.packet(kSendOnly, Bytes(kMtuBytes)),
                              victim_.packet(kSendOnly, Bytes(kMtuBytes), 1000),
                              victim_.packet(kSendOnly, Bytes(kMtuBytes), -1000),
                              victim_.packet(0x1f, Bytes(kMtuBytes)),
                              {kSendOnly, 0xabcdef, 0, Bytes(kMtuBytes)},
                              {kDatagram, 1, 0, Bytes(8 + kMtuBytes)},
                              {kSendOnly, victim_.qp.get()->qp_num, 0, Bytes(kMtuBytes), 0x1234}};
    for (const uint8_t opcode : kResponses) {
        kinds.push_back(victim_.packet(opcode, response_body(opcode, kMtuBytes), 5000));
    }

    const Rise heard("rx_packets");
    const Rise answers("tx_packets");
    const unsigned count = sized(8000, 200'000);
    auto random = generator(0);
    Bounds bounds;
    bounds.repeat(count, [&](unsigned step) {
        wire_->send(kinds[random() % kinds.size()]);
        if (step % 1000 == 999) {
            while (wire_->receive({})) {
            }
            bystander_.expect_sound();
        }
    });
    bounds.expect_kept();
    EXPECT_GT(heard.value(), count / 2);
    EXPECT_LT(answers.value(), count / 2);
    victim_.expect_sound();
    await_idle_kernel();
}

}  // namespace
}  // namespace softib::test
