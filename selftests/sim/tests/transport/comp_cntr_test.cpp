// SPDX-License-Identifier: GPL-2.0
// Tests that completion counters count each operation once, as a success or as an error.
#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

// Each operation has a counter of its own, which both QPs share.
class CompletionCounters : public ConnectedPair {
protected:
    // In the order of enum softib_cntr_op.
    using Counts = std::array<long, SOFTIB_CNTR_OPS>;

    CompletionCounters() {
        for (Qp* qp : {&qa, &qb}) {
            EXPECT_EQ(softib_qp_attach_cntr(qp, counters.data(), 1), -EINVAL);
            qp->enter(IB_QPS_RESET);
            for (int op = 0; op < SOFTIB_CNTR_OPS; op++) {
                EXPECT_EQ(softib_qp_attach_cntr(qp, &counters.at(op), BIT(op)), 0);
            }
        }
        connect(qa, qb);
    }

    Counts counts(atomic_long_t softib_comp_cntr::*field) {
        Counts result{};
        for (int op = 0; op < SOFTIB_CNTR_OPS; op++) {
            result.at(op) = counters.at(op).*field;
        }
        return result;
    }
    Counts completions() { return counts(&softib_comp_cntr::completions); }
    Counts errors() { return counts(&softib_comp_cntr::errors); }

    std::array<softib_comp_cntr, SOFTIB_CNTR_OPS> counters{};
};

TEST_F(CompletionCounters, CountEachOperationOnceDespiteLossAndDuplication) {
    constexpr long kRounds = 100;
    a.end.packet_faults = b.end.packet_faults = {.drop = 0.05, .duplicate = 0.1, .reorder = 0.05};
    mr_b.page_on_demand().pager.invalidation = 0.7;
    for (long round = 1; round <= kRounds; round++) {
        post_receive(3000);
        post_receive(0);
        for (const uint8_t opcode :
             {SOFTIB_WR_SEND, SOFTIB_WR_RDMA_READ, SOFTIB_WR_RDMA_READ, SOFTIB_WR_RDMA_READ,
              SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_WRITE_WITH_IMM, SOFTIB_WR_RDMA_WRITE,
              SOFTIB_WR_RDMA_WRITE}) {
            SendWr send = request(opcode, sim.random.one_of({0, 100, 3000}));
            send.flags = 0;
            qa.post(send);
        }
        ASSERT_EQ(post_and_wait(request(SOFTIB_WR_FETCH_ADD, 8)), IB_WC_SUCCESS);
        settle();
        ASSERT_EQ(completions(),
                  (Counts{round, 2 * round, 3 * round, 3 * round, 4 * round, 4 * round}));
    }
    EXPECT_EQ(errors(), Counts{});
    EXPECT_GT(b.end.count(SOFTIB_RC_DUPLICATES), 0);
}

TEST_F(CompletionCounters, RefusedAndFlushedOperationsAreErrors) {
    for (const uint8_t opcode : {SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}) {
        SendWr bad = request(opcode, 3000);
        bad.remote.lkey ^= 1;
        connect(qa, qb);
        post_receive(10);
        qa.post(bad);
        qa.post(request(SOFTIB_WR_SEND, 10));
        EXPECT_EQ(statuses(qa.send_cq), (Statuses{IB_WC_REM_ACCESS_ERR, IB_WC_WR_FLUSH_ERR}));
    }
    EXPECT_EQ(completions(), Counts{});
    EXPECT_EQ(errors(), (Counts{2, 2, 1, 1, 1, 1}));
}

TEST_F(CompletionCounters, ReadIsCountedOnlyWhenItsMemoryHasBeenRead) {
    PageTable& table = mr_b.page_on_demand();
    b.pager.latency = 10 * kMillisecond;
    qa.post(request(SOFTIB_WR_RDMA_READ, 100));
    settle();
    EXPECT_EQ(completions(), Counts{});
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
    table.remap(0, PageTable::Mapping::kHole);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_READ, 100)), IB_WC_REM_ACCESS_ERR);
    EXPECT_EQ(completions(), (Counts{0, 0, 1, 1, 0, 0}));
    EXPECT_EQ(errors(), (Counts{0, 0, 1, 1, 0, 0}));
}

}  // namespace
}  // namespace softib::sim
