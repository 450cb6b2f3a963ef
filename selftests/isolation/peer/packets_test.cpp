// SPDX-License-Identifier: GPL-2.0
// Tests with packets that have a valid ICRC and invalid contents, on InfiniBand and on RoCE.
#include "kernel_monitor.hpp"
#include "support/verbs/mapping.hpp"
#include "target_qp.hpp"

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

// During each test, a second connection over the same link must keep working.
class Packets : public testing::TestWithParam<std::string> {
protected:
    void TearDown() override {
        other_qp_.expect_working();
        EXPECT_EQ(downs_.value(), 0U);
    }

    // Sends @packets. The last must cause a NAK with @syndrome and put the QP in Error, and memory
    // must match its shadow copy.
    void expect_refusal(const std::vector<Packet>& packets, uint8_t syndrome) {
        for (const Packet& packet : packets) {
            link_->send(packet);
        }
        const Packet answer = target_.await_packet(packets.back().psn);
        EXPECT_EQ(answer.opcode, kAcknowledge);
        EXPECT_EQ(answer.body.at(0), syndrome);
        EXPECT_EQ(target_.qp.state(), IBV_QPS_ERR);
        target_.memory.verify();
        target_.reconnect();
    }

    // Expects a NAK for a WRITE, for a READ and, if the range is an aligned word, for an atomic.
    void expect_no_access(uint64_t address, uint32_t key, uint32_t length) {
        SCOPED_TRACE(fmt::format("{} bytes at {:#x}, with key {:#x}", length, address, key));
        const uint8_t syndrome = length > 1U << 31 ? kNakInvalid : kNakAccess;
        const auto reth = [&](size_t payload) {
            return fields({{address, 8}, {key, 4}, {length, 4}}, pattern(1, payload));
        };
        expect_refusal({length > kMtuBytes ? target_.packet(kWriteFirst, reth(kMtuBytes))
                                           : target_.packet(kWriteOnly, reth(length))},
                       syndrome);
        expect_refusal({target_.packet(kReadRequest, reth(0))}, syndrome);
        if (length == 8 && address % 8 == 0) {
            expect_refusal(
                {target_.packet(kFetchAdd, fields({{address, 8}, {key, 4}, {1, 8}, {0, 8}}))},
                kNakAccess);
        }
    }

    // Posts a request, and returns its PSN once the peer has received it.
    uint32_t post_and_await_packet(const Transfer& transfer) {
        target_.post({transfer});
        return target_.await_packet(target_.qp.name().psn).psn;
    }

    void respond(uint8_t opcode, uint32_t psn, const Bytes& body) {
        link_->send({opcode, target_.qp.get()->qp_num, psn & 0xffffff, body});
    }

    const bool is_roce_ = GetParam() == "Roce";
    const std::unique_ptr<RawLink> link_ = is_roce_
                                               ? std::unique_ptr<RawLink>(new RoceLink(kToHcas))
                                               : std::unique_ptr<RawLink>(new CableEnd(kToHcas, 2));
    const CurrentDevice device_{is_roce_ ? PortConfig{"sibroce", 1, 1, 0, ""}
                                         : PortConfig{"sibhca", 1, 0, 0, ""}};
    const CounterDelta downs_{"link_downed"};
    TargetQp target_{*link_};
    TargetQp other_qp_{*link_};
};

INSTANTIATE_TEST_SUITE_P(, Packets, testing::Values("InfiniBand", "Roce"),
                         [](const auto& link) { return link.param; });

TEST_P(Packets, WithWrongKeysReachNoMemory) {
    static const uint64_t kernel_address = find_kernel_address();
    const Piece all{Memory::kMargin, TargetQp::kSize};
    const Domain other = device().new_domain();
    const Region foreign = target_.memory.register_mr(other.get(), all, kAllAccess);
    const Region local = target_.memory.register_mr(device().domain(), all, IBV_ACCESS_LOCAL_WRITE);
    const uint32_t stale = target_.memory.register_mr(device().domain(), all, kAllAccess)->rkey;
    const uint64_t word = (target_.start() + 7) / 8 * 8;

    target_.expect_working();
    for (const uint32_t key : {0U, kDmaKey, target_.key() ^ 1, target_.key() + 0x100, foreign->rkey,
                               local->rkey, stale}) {
        expect_no_access(word, key, 8);
    }
    expect_no_access(kernel_address, kDmaKey, 8);
    expect_no_access(kernel_address, target_.key(), 8);
    // Only a window or a fast registration can be invalidated.
    target_.qp.post_receive(0, {});
    expect_refusal({target_.packet(kSendInvalidate, fields({{other_qp_.key(), 4}}))}, kNakAccess);
}

TEST_P(Packets, WithWrongPartitionOrQueueKeysAreDropped) {
    TargetQp datagrams(*link_, IBV_QPT_UD);
    const CounterDelta pkeys("drop_pkey");
    const CounterDelta qkeys("drop_qkey");
    const Transfer receive = datagrams.plan(IBV_WR_SEND, {100});
    datagrams.prepare(receive);
    for (const uint16_t pkey : {0, 0x8000, 0xfffe}) {
        Packet write = target_.packet(
            kWriteOnly, fields({{target_.start(), 8}, {target_.key(), 4}, {8, 4}}, Bytes(8)));
        write.pkey = pkey;
        link_->send(write);
    }
    for (const uint32_t qkey : {0U, kQKey ^ 1, kQKey | 1U << 31}) {
        link_->send(datagrams.packet(kDatagram, fields({{qkey, 4}, {0x100, 4}}, Bytes(8))));
    }
    EXPECT_EQ(pkeys.await_at_least(3), 3U);
    EXPECT_EQ(qkeys.await_at_least(3), 3U);
    datagrams.verify();
    target_.verify();
}

TEST_P(Packets, WithRangesThatWrapReachNoMemory) {
    const uint64_t start = target_.start();
    const uint64_t end = start + TargetQp::kSize;
    const std::vector<std::pair<uint64_t, uint32_t>> ranges{{start - 1, 2},
                                                            {end - 1, 2},
                                                            {start, TargetQp::kSize + 1},
                                                            {start, 1U << 31},
                                                            {start + 16, ~0U},
                                                            {start + 16, -16},
                                                            {-8, 16},
                                                            {-8, 8},
                                                            {start + (1ULL << 32), 1},
                                                            {start ^ 1ULL << 63, 1}};
    for (const auto& [address, length] : ranges) {
        expect_no_access(address, target_.key(), length);
    }

    // This region's last byte has the highest address that there is.
    const Pages page(4096);
    const Region top(checked(
        ibv_reg_mr_iova(device().domain(), page.bytes().data(), 4096, -4096, kAllAccess), "top"));
    expect_no_access(-8, top->rkey, 9);
    expect_no_access(0, top->rkey, 8);
    compare(page.bytes(), Bytes(4096), "the region at the top");
}

TEST_P(Packets, LongerThanTheirDmaLengthWriteOnlyTheCheckedRange) {
    const auto at_end = [&](uint32_t length, size_t payload) {
        return fields(
            {{target_.start() + TargetQp::kSize - length, 8}, {target_.key(), 4}, {length, 4}},
            pattern(2, payload));
    };
    expect_refusal({target_.packet(kWriteOnly, at_end(0, 8))}, kNakInvalid);
    expect_refusal({target_.packet(kWriteOnly, at_end(8, kMtuBytes))}, kNakInvalid);
    expect_refusal({target_.packet(kWriteFirst, at_end(8, kMtuBytes))}, kNakInvalid);
    expect_refusal({target_.packet(kWriteOnly, at_end(1000, 1000))}, kNakInvalid);
    expect_refusal({target_.packet(kWriteLast, Bytes(8))}, kNakInvalid);

    // The first packet ends within a word, which only the second could complete.
    const size_t first = target_.memory.end() - kMtuBytes - 8;
    const uint32_t placed = kMtuBytes - target_.memory.address(first) % 8;
    Bytes message = pattern(2, kMtuBytes);
    message.resize(placed);
    target_.memory.expect({{first, placed}}, message);
    for (const uint8_t opcode : {kWriteMiddle, kWriteLast}) {
        expect_refusal({target_.packet(kWriteFirst, at_end(kMtuBytes + 8, kMtuBytes)),
                        target_.packet(opcode, Bytes(kMtuBytes), 1)},
                       kNakInvalid);
    }
    target_.prepare(target_.plan(IBV_WR_SEND, {8}));
    expect_refusal({target_.packet(kSendOnly, Bytes(9))}, kNakInvalid);
}

// Each also claims the most end-to-end credit that there is.
TEST_P(Packets, ThatMatchNoRequestAreDropped) {
    const Transfer read = target_.plan(IBV_WR_RDMA_READ, {100});
    const uint32_t psn = post_and_await_packet(read);
    const CounterDelta drops("drop_stale_response");
    unsigned sent = 0;
    for (const uint8_t opcode : kResponses) {
        for (const uint32_t distance : {1, 2, 1 << 22, 1 << 23, -2, -(1 << 22)}) {
            respond(opcode, psn + distance, response_body(opcode, kMtuBytes));
            ++sent;
        }
    }
    respond(kAcknowledge, psn + 1, response_body(kAcknowledge, 0, kNakAccess));
    EXPECT_EQ(drops.await_at_least(sent + 1), sent + 1);
    target_.verify();

    respond(kReadOnly, psn, fields({{0, 4}}, read.message()));
    target_.expect_done(read);
    target_.verify();
}

TEST_P(Packets, ThatAreBadResponsesWriteNothing) {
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
        const Transfer transfer = target_.plan(request, {8});
        respond(response, post_and_await_packet(transfer), response_body(response, length));
        target_.expect_status(target_.sends, transfer.id, IBV_WC_BAD_RESP_ERR);
        target_.verify();
        target_.reconnect();
    }
}

// The flood has every kind of packet that does not put a QP in Error, and so can go on for ever.
TEST_P(Packets, InAFloodUseBoundedMemoryAndCpu) {
    target_.expect_working();
    const Bytes reth = fields({{target_.start(), 8}, {target_.key(), 4}, {99, 4}});
    std::vector<Packet> kinds{target_.packet(kReadRequest, reth, -1),
                              target_.packet(kSendOnly, Bytes(kMtuBytes)),
                              target_.packet(kSendOnly, Bytes(kMtuBytes), 1000),
                              target_.packet(kSendOnly, Bytes(kMtuBytes), -1000),
                              target_.packet(0x1f, Bytes(kMtuBytes)),
                              {kSendOnly, 0xabcdef, 0, Bytes(kMtuBytes)},
                              {kDatagram, 1, 0, Bytes(8 + kMtuBytes)},
                              {kSendOnly, target_.qp.get()->qp_num, 0, Bytes(kMtuBytes), 0x1234}};
    for (const uint8_t opcode : kResponses) {
        kinds.push_back(target_.packet(opcode, response_body(opcode, kMtuBytes), 5000));
    }

    const CounterDelta received("rx_packets");
    const CounterDelta answers("tx_packets");
    const unsigned count = scaled_count(8000, 200'000);
    auto random = generator(0);
    KernelMonitor monitor;
    monitor.repeat(count, [&](unsigned step) {
        link_->send(kinds[random() % kinds.size()]);
        if (step % 1000 == 999) {
            while (link_->receive({})) {
            }
            other_qp_.expect_working();
        }
    });
    monitor.expect_within_limits();
    EXPECT_GT(received.value(), count / 2);
    EXPECT_LT(answers.value(), count / 2);
    target_.expect_working();
    await_idle_kernel();
}

}  // namespace
}  // namespace softib::test
