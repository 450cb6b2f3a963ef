// SPDX-License-Identifier: GPL-2.0
// Tests of requests that softib accepts because ConnectX and rxe do, and programs rely on that.
#include <infiniband/softibdv.h>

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

// Plans eight unsignalled SENDs, which a ceiling of @rate bits a second keeps in the send queue.
Transfers plan_slow_sends(Connection& link, uint64_t rate) {
    Transfers transfers;
    while (transfers.size() < 8) {
        transfers.push_back(link.plan(IBV_WR_SEND, {1000}, {}, 0));
    }
    link.prepare_responder(transfers);
    if (is_requester()) {
        check(softibdv_set_qp_ceiling(link.qp.get(), rate), "softibdv_set_qp_ceiling");
    }
    return transfers;
}

PAIR_TEST(Leniency, SendsLeaveBeforeTheirQpIsDestroyed) {
    for (const ibv_qp_type type : {IBV_QPT_UD, IBV_QPT_UC}) {
        Connection link(small(type));
        const Transfers transfers = plan_slow_sends(link, 1000000);
        if (is_requester()) {
            link.post(transfers);
            link.qp.destroy();
        }
        link.complete_and_verify(transfers);
    }
}

PAIR_TEST(Leniency, SendsLeaveBeforeTheirAddressHandleIsDestroyed) {
    Connection link(small(IBV_QPT_UD));
    const Transfers transfers = plan_slow_sends(link, 1000000);
    if (is_requester()) {
        link.post(transfers);
        link.qp.destroy_address_handle();
    }
    link.complete_and_verify(transfers);
}

PAIR_TEST(Leniency, SendsLeaveBeforeTheirRegionIsDeregistered) {
    for (const ibv_qp_type type : {IBV_QPT_UD, IBV_QPT_UC}) {
        Connection link(small(type));
        const Transfers transfers = plan_slow_sends(link, 1000000);
        if (is_requester()) {
            const Region region =
                link.memory.register_mr(device().domain(), transfers.back().near[0], 0);
            std::vector<Request> requests;
            for (const Transfer& transfer : transfers) {
                requests.push_back(link.request(transfer));
            }
            requests.back().sges[0].lkey = region->lkey;
            link.qp.post(requests);
        }
        link.complete_and_verify(transfers);
    }
}

// The eight sends would take eight seconds.
PAIR_TEST(Leniency, SendsThatCannotLeaveDoNotKeepTheirAddressHandle) {
    Connection link(small(IBV_QPT_UD));
    const Transfers transfers = plan_slow_sends(link, 8000);
    if (is_requester()) {
        link.post(transfers);
        link.qp.destroy_address_handle();
        check(softibdv_set_qp_ceiling(link.qp.get(), 0), "softibdv_set_qp_ceiling");
        EXPECT_EQ(link.sends.next().status, IBV_WC_LOC_QP_OP_ERR);
    }
    barrier();
}

}  // namespace
}  // namespace softib::test
