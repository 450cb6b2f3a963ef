// SPDX-License-Identifier: GPL-2.0
// Tests of requests that softib accepts because ConnectX and rxe do, and programs rely on that.
#include "support/pair/failures.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {
namespace {

PAIR_TEST(Leniency, EveryReadDepthUpTo128Works) {
    for (const uint8_t reads : {3, 17, 128}) {
        Connection link({.depth = 256, .reads = reads});
        Transfers transfers;
        while (transfers.size() < 2U * reads) {
            const bool adds = transfers.size() % 3 == 0;
            transfers.push_back(link.plan(adds ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_RDMA_READ,
                                          {adds ? 8U : 100U}));
        }
        link.run(transfers);
        EXPECT_EQ(link.qp.query().max_dest_rd_atomic, reads);
    }
}

TEST(Leniency, FlagsOfRegionsAreIgnoredOnAQp) {
    Settings settings = small();
    settings.access = kAllAccess | IBV_ACCESS_RELAXED_ORDERING | IBV_ACCESS_ON_DEMAND |
                      IBV_ACCESS_HUGETLB | IBV_ACCESS_ZERO_BASED;
    Loopback loopback(settings);
    loopback.run({loopback.plan(IBV_WR_RDMA_WRITE, {100}), loopback.plan(IBV_WR_SEND, {1})});
    EXPECT_EQ(loopback.qp.query().qp_access_flags, kAllAccess);
}

TEST(Leniency, EmptyRegionServesEmptyRequestsAndNoOthers) {
    const Pages pages(4096);
    for (const size_t offset : {0, 1}) {
        const Region empty(checked(
            ibv_reg_mr(device().domain(), &pages.bytes()[offset], 0, kAllAccess), "ibv_reg_mr"));
        const ibv_sge nothing{reinterpret_cast<uintptr_t>(empty->addr), 0, empty->lkey};
        Request request{.sges = {nothing}, .remote_address = nothing.addr, .rkey = empty->rkey};
        Loopback loopback(small());
        loopback.qp.post_receive(1, {nothing});
        for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND}) {
            request.opcode = opcode;
            loopback.qp.post({request});
            loopback.expect_status(loopback.sends, 0, IBV_WC_SUCCESS);
        }
        loopback.expect_status(loopback.receives, 1, IBV_WC_SUCCESS);
        EXPECT_EQ(ibv_rereg_mr(empty.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0,
                               IBV_ACCESS_LOCAL_WRITE),
                  0);
        request.sges[0].length = 1;
        loopback.qp.post({request});
        loopback.expect_status(loopback.sends, 0, IBV_WC_LOC_PROT_ERR);
    }
}

TEST(Leniency, ValuesTooWideForTheirFieldsAreCutToFit) {
    Settings settings = small();
    settings.sl = 16;
    settings.retries = settings.rnr_retries = 20;
    settings.rnr_timer = 32 + 12;
    Loopback loopback(settings);
    const ibv_qp_attr now = loopback.qp.query();
    EXPECT_EQ((std::vector<int>{now.ah_attr.sl, now.retry_cnt, now.rnr_retry, now.min_rnr_timer}),
              (std::vector{0, 7, 7, 12}));
    loopback.run({loopback.plan(IBV_WR_RDMA_READ, {100})});
}

TEST(Leniency, CapacitiesLeftAtZeroStillHoldOneEntry) {
    Settings settings = small();
    settings.sges = 0;
    Loopback loopback(settings);
    loopback.run({loopback.plan(IBV_WR_SEND, {100}),
                  loopback.plan(IBV_WR_SEND, {16}, {}, IBV_SEND_INLINE | IBV_SEND_SIGNALED)});
    const SharedReceiveQueue srq(4, 0);
    settings.srq = &srq;
    Loopback sharer(settings);
    sharer.run({sharer.plan(IBV_WR_SEND, {100})});
}

PAIR_TEST(Leniency, AtomicFillsTheFirstWordOfALongerEntry) {
    Connection link(small());
    link.run({link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8})},
             [](Request& request) { request.sges[0].length = 64; });
}

}  // namespace
}  // namespace softib::test
