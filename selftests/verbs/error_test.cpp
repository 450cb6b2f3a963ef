// SPDX-License-Identifier: GPL-2.0
// Requests that fail: their status, event and counter, and that they leave memory alone.
#include "support/pair/failures.hpp"
#include "support/pair/pair_test.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kLength = 3000;

enum class Fault { kUnknownKey, kDeregistered, kOtherDomain, kNoRight, kBeforeStart, kPastEnd };
constexpr std::array kFaults{Fault::kUnknownKey, Fault::kDeregistered, Fault::kOtherDomain,
                             Fault::kNoRight,    Fault::kBeforeStart,  Fault::kPastEnd};

// A key that would grant @right over @piece, except for one defect.
class FaultyKey {
public:
    FaultyKey(Memory& memory, Piece piece, unsigned right, Fault fault) {
        unsigned access = kAllAccess;
        if (fault == Fault::kNoRight) {
            access &= right == IBV_ACCESS_LOCAL_WRITE ? unsigned{IBV_ACCESS_REMOTE_READ} : ~right;
        }
        piece.offset += fault == Fault::kBeforeStart ? 1 : 0;
        piece.length -= fault == Fault::kPastEnd ? 1 : 0;
        region_ = memory.register_mr(
            fault == Fault::kOtherDomain ? other_.get() : device().domain(), piece, access);
        key_ = right == IBV_ACCESS_LOCAL_WRITE || right == 0 ? region_->lkey : region_->rkey;
        if (fault == Fault::kUnknownKey) {
            key_ ^= 1;
        } else if (fault == Fault::kDeregistered) {
            region_.reset();
        }
    }

    uint32_t get() const { return key_; }

private:
    Domain other_ = device().new_domain();
    Region region_;
    uint32_t key_;
};

std::string describe(ibv_wr_opcode opcode, Fault fault) {
    return "opcode " + std::to_string(opcode) + ", fault " +
           std::to_string(static_cast<int>(fault));
}

PAIR_TEST(Errors, BadLocalKey) {
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        const unsigned right = opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
        for (const Fault fault : kFaults) {
            if (fault == Fault::kNoRight && right == 0) {
                continue;
            }
            SCOPED_TRACE(describe(opcode, fault));
            Connection link(small());
            const Transfer transfer = link.plan(opcode, {1000});
            const FaultyKey key(link.memory, transfer.near[0], right, fault);
            link.prepare_responder({transfer});
            expect_failure(link, transfer, IBV_WC_LOC_PROT_ERR,
                           [&](Request& request) { request.sges[0].lkey = key.get(); });
            link.verify();
        }
    }
}

PAIR_TEST(Errors, BadRemoteKey) {
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        const unsigned right =
            opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
        for (const Fault fault : kFaults) {
            SCOPED_TRACE(describe(opcode, fault));
            Connection link(small());
            const Transfer transfer = link.plan(opcode, {kLength});
            const FaultyKey key(link.memory, transfer.far[0], right, fault);
            const uint32_t rkey = channel().exchange(key.get());
            expect_failure(link, transfer, IBV_WC_REM_ACCESS_ERR,
                           [&](Request& request) { request.rkey = rkey; });
            expect_responder_event(link, IBV_EVENT_QP_ACCESS_ERR);
        }
    }
}

PAIR_TEST(Errors, BadRemoteKeyWithImmediateDataFailsTheReceive) {
    Connection link(small());
    const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE_WITH_IMM, {100});
    const Transfer spare = link.plan(IBV_WR_SEND, {100});
    link.prepare_responder({transfer, spare});
    expect_failure(link, transfer, IBV_WC_REM_ACCESS_ERR,
                   [](Request& request) { request.rkey ^= 1; });
    if (is_responder()) {
        link.expect_status(link.receives, transfer.id, IBV_WC_LOC_ACCESS_ERR);
        link.expect_flushed(link.receives, {spare});
    }
    link.verify();
}

PAIR_TEST(Errors, RemoteRangeThatWrapsAround) {
    Connection link(small());
    expect_failure(link, link.plan(IBV_WR_RDMA_WRITE, {kLength}), IBV_WC_REM_ACCESS_ERR,
                   [](Request& request) { request.remote_address = ~0ULL - 100; });
    expect_responder_event(link, IBV_EVENT_QP_ACCESS_ERR);
}

PAIR_TEST(Errors, QueuePairLacksTheRight) {
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        Settings settings = small();
        settings.access =
            opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
        Connection link(settings);
        expect_failure(link, link.plan(opcode, {kLength}), IBV_WC_REM_INV_REQ_ERR);
        expect_responder_event(link, IBV_EVENT_QP_REQ_ERR);
    }
}

PAIR_TEST(Errors, EarlierRequestsCompleteFirst) {
    Connection link(small());
    const Transfers good{link.plan(IBV_WR_RDMA_READ, {kLength}), link.plan(IBV_WR_SEND, {kLength})};
    const Transfer bad = link.plan(IBV_WR_RDMA_WRITE, {100});
    link.prepare_responder(good);
    if (is_requester()) {
        Request request = link.request(bad);
        request.sges[0].lkey ^= 1;
        link.qp.post({link.request(good[0]), link.request(good[1]), request});
        link.expect_done(good[0]);
        link.expect_done(good[1]);
        link.expect_status(link.sends, bad.id, IBV_WC_LOC_PROT_ERR);
    } else {
        link.expect_arrival(good[1]);
    }
    barrier();
    link.verify();
}

PAIR_TEST(Errors, ReceiveIsTooShort) {
    for (const uint32_t length : {100U, kLength}) {
        Connection link(small());
        const Transfer transfer = link.plan(IBV_WR_SEND, {length}, {length - 1});
        const Transfer spare = link.plan(IBV_WR_SEND, {length});
        link.prepare_responder({transfer, spare});
        expect_failure(link, transfer, IBV_WC_REM_INV_REQ_ERR);
        if (is_responder()) {
            link.expect_status(link.receives, transfer.id, IBV_WC_LOC_LEN_ERR);
            link.expect_flushed(link.receives, {spare});
            link.memory.accept(transfer.far, length - 1);
        }
        link.verify();
    }
}

PAIR_TEST(Errors, BadReceiveKey) {
    for (const Fault fault : kFaults) {
        SCOPED_TRACE(describe(IBV_WR_SEND, fault));
        Connection link(small());
        const Transfer transfer = link.plan(IBV_WR_SEND, {1000});
        const FaultyKey key(link.memory, transfer.far[0], IBV_ACCESS_LOCAL_WRITE, fault);
        if (is_responder()) {
            link.qp.post_receive(transfer.id,
                                 {{link.memory.address(transfer.far[0].offset), 1000, key.get()}});
        }
        expect_failure(link, transfer, IBV_WC_REM_OP_ERR);
        if (is_responder()) {
            link.expect_status(link.receives, transfer.id, IBV_WC_LOC_PROT_ERR);
        }
        link.verify();
    }
}

PAIR_TEST(Errors, MessageOverTwoGibibytes) {
    constexpr uint32_t kPiece = 64 << 20;
    Settings settings = small();
    settings.sges = 32;
    Connection link(settings);
    std::optional<Mapping> source;
    expect_failure(link, link.plan(IBV_WR_RDMA_WRITE, {1}), IBV_WC_LOC_LEN_ERR,
                   [&](Request& request) {
                       request.sges.assign(32, source.emplace(kPiece + 1, 0).sge(0, kPiece));
                       request.sges.back().length++;
                   });
    link.verify();
}

PAIR_TEST(Errors, RnrRetriesRunOut) {
    for (const uint8_t retries : {0, 3}) {
        Settings settings = small();
        settings.rnr_retries = retries;
        Connection link(settings);
        const CounterDelta naks("rc_rnr_naks_received");
        expect_failure(link, link.plan(IBV_WR_SEND, {kLength}), IBV_WC_RNR_RETRY_EXC_ERR);
        if (is_requester()) {
            EXPECT_EQ(naks.value(), retries + 1U);
        }
        link.verify();
    }
}

PAIR_TEST(Errors, RetriesRunOut) {
    Settings settings = small();
    settings.timeout = 14;
    settings.retries = 2;
    settings.state = is_requester() ? IBV_QPS_RTS : IBV_QPS_INIT;
    Connection link(settings);
    const CounterDelta timeouts("rc_timeouts");
    const auto start = std::chrono::steady_clock::now();
    expect_failure(link, link.plan(IBV_WR_RDMA_WRITE, {kLength}), IBV_WC_RETRY_EXC_ERR);
    if (is_requester()) {
        EXPECT_EQ(timeouts.value(), 3U);
        EXPECT_GE(std::chrono::steady_clock::now() - start,
                  3 * std::chrono::nanoseconds(4096 << 14));
    }
    link.verify();
}

PAIR_TEST(UdErrors, MessageOverTheMtuStopsOnlyTheSendQueue) {
    Connection link(small(IBV_QPT_UD));
    const uint32_t mtu = bytes_in(device().port().active_mtu);
    expect_failure(link, link.plan(IBV_WR_SEND, {mtu + 1}), IBV_WC_LOC_LEN_ERR);

    link.run_backwards(link.plan(IBV_WR_SEND, {100}));
    if (is_requester()) {
        link.qp.move(IBV_QPS_RTS);
    }
    link.run({link.plan(IBV_WR_SEND, {mtu})});
}

PAIR_TEST(UdErrors, BadLocalKey) {
    Connection link(small(IBV_QPT_UD));
    expect_failure(link, link.plan(IBV_WR_SEND, {100}), IBV_WC_LOC_PROT_ERR,
                   [](Request& request) { request.sges[0].lkey ^= 1; });
    link.verify();
}

PAIR_TEST(UdErrors, MessageThatIsTooLongLeavesItsReceiveForTheNext) {
    for (const auto& [type, counter, buffer_length] :
         {std::tuple{IBV_QPT_UD, "drop_length", 99 + kGrhLength},
          {IBV_QPT_UC, "drop_uc_message", 99}}) {
        Connection link(small(type));
        const Transfer next = link.plan(IBV_WR_SEND, {10}, {buffer_length});
        link.prepare_responder({next});
        expect_drop(link, counter);
        if (is_requester()) {
            link.post({next});
        }
        link.complete_and_verify({next});
        EXPECT_EQ(link.qp.state(), IBV_QPS_RTS);
    }
}

PAIR_TEST(UdErrors, WrongQKeyIsDroppedAndCounted) {
    Connection link(small(IBV_QPT_UD));
    const Transfer good = link.plan(IBV_WR_SEND, {200});
    const uint32_t violations = device().port().qkey_viol_cntr;
    link.prepare_responder({good});
    expect_drop(link, "drop_qkey", [](Request& request) { request.qkey ^= 1; });
    if (is_requester()) {
        // With its high bit set, a request's Q_Key stands for the QP's own.
        Request request = link.request(good);
        request.qkey = 1U << 31;
        link.qp.post({request});
    } else {
        EXPECT_EQ(device().port().qkey_viol_cntr, violations + 1);
    }
    link.complete_and_verify({good});
}

PAIR_TEST(UdErrors, WrongPKeyIsDroppedAndCounted) {
    Settings settings = small(IBV_QPT_UD);
    settings.pkey_index = is_requester() ? device().port().pkey_tbl_len - 1 : 0;
    Connection link(settings);
    const uint32_t violations = device().port().bad_pkey_cntr;
    link.prepare_responder({link.plan(IBV_WR_SEND, {200})});
    expect_drop(link, "drop_pkey");
    if (is_responder()) {
        EXPECT_EQ(device().port().bad_pkey_cntr, violations + 1);
    }
}

PAIR_TEST(UdErrors, UndeliverableDatagramsAreCountedByReason) {
    Connection link(small(IBV_QPT_UD));
    expect_drop(link, "drop_no_receive");
    link.run({link.plan(IBV_WR_SEND, {100})});
    if (is_responder()) {
        link.qp.move(IBV_QPS_RESET);
    }
    expect_drop(link, "drop_qp_state");
    link.qp.attributes().dest_qp_num = 0xfffffe;
    expect_drop(link, "drop_no_qp");
}

}  // namespace
}  // namespace softib::test
