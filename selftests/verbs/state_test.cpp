// SPDX-License-Identifier: GPL-2.0
// The QP state machine, and the events of QPs and CQs.
#include <map>
#include <set>

#include "support/pair/failures.hpp"

namespace softib::test {
namespace {

constexpr std::array kTypes{IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};
constexpr std::array kSteps{std::pair{IBV_QPS_RESET, IBV_QPS_INIT},
                            std::pair{IBV_QPS_INIT, IBV_QPS_RTR},
                            std::pair{IBV_QPS_RTR, IBV_QPS_RTS}};

Settings tiny(ibv_qp_type type, ibv_qp_state state) {
    return {.type = type, .memory = 8192, .depth = 8, .state = state};
}

TEST(States, OnlyLegalTransitionsSucceed) {
    const std::map<ibv_qp_state, std::set<ibv_qp_state>> legal{
        {IBV_QPS_RESET, {IBV_QPS_RESET, IBV_QPS_INIT}},
        {IBV_QPS_INIT, {IBV_QPS_RESET, IBV_QPS_ERR, IBV_QPS_INIT, IBV_QPS_RTR}},
        {IBV_QPS_RTR, {IBV_QPS_RESET, IBV_QPS_ERR, IBV_QPS_RTS}},
        {IBV_QPS_RTS, {IBV_QPS_RESET, IBV_QPS_ERR, IBV_QPS_RTS, IBV_QPS_SQD}},
        {IBV_QPS_SQD, {IBV_QPS_RESET, IBV_QPS_ERR, IBV_QPS_RTS, IBV_QPS_SQD}},
        {IBV_QPS_ERR, {IBV_QPS_RESET, IBV_QPS_ERR}}};
    for (const ibv_qp_type type : kTypes) {
        Loopback loopback(tiny(type, IBV_QPS_RESET));
        QueuePair& qp = loopback.qp;
        for (const auto& [from, targets] : legal) {
            for (int number = IBV_QPS_RESET; number <= IBV_QPS_ERR; ++number) {
                const auto to = static_cast<ibv_qp_state>(number);
                SCOPED_TRACE(testing::Message() << "type " << type << ": " << from << " to " << to);
                qp.move(IBV_QPS_RESET);
                qp.bring_to(from);
                await("the send queue to drain", [&] { return qp.query().sq_draining == 0; });
                const bool allowed = targets.contains(to);
                EXPECT_EQ(qp.try_move(to, required_mask(type, from, to)), allowed ? 0 : EINVAL);
                EXPECT_EQ(qp.state(), allowed ? to : from);
            }
        }
    }
}

TEST(States, EachStepNeedsItsAttributesAndRefusesForeignOnes) {
    for (const ibv_qp_type type : kTypes) {
        Loopback loopback(tiny(type, IBV_QPS_RESET));
        for (const auto& [from, to] : kSteps) {
            const int required = required_mask(type, from, to);
            SCOPED_TRACE(testing::Message() << "type " << type << ": to " << to);
            for (int bit = IBV_QP_STATE << 1; bit <= required; bit <<= 1) {
                if ((required & bit) != 0) {
                    EXPECT_EQ(loopback.qp.try_move(to, required & ~bit), EINVAL)
                        << "without " << bit;
                }
            }
            const int of_other_type = type == IBV_QPT_UD ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY;
            const int of_other_step = to == IBV_QPS_RTS ? IBV_QP_RQ_PSN : IBV_QP_SQ_PSN;
            EXPECT_EQ(loopback.qp.try_move(to, required | of_other_type), EINVAL);
            EXPECT_EQ(loopback.qp.try_move(to, required | of_other_step), EINVAL);
            EXPECT_EQ(loopback.qp.state(), from);
            loopback.qp.move(to);
        }
    }
}

TEST(States, BadValuesAreRefusedAndChangeNothing) {
    using Attributes = ibv_qp_attr;
    const ibv_device_attr& limits = device().limits();
    const std::vector<std::pair<ibv_qp_state, std::function<void(Attributes&)>>> cases{
        {IBV_QPS_INIT, [](Attributes& a) { a.port_num = 0; }},
        {IBV_QPS_INIT, [&](Attributes& a) { a.port_num = limits.phys_port_cnt + 1; }},
        {IBV_QPS_INIT, [](Attributes& a) { a.pkey_index = device().port().pkey_tbl_len; }},
        {IBV_QPS_RTR, [](Attributes& a) { a.path_mtu = static_cast<ibv_mtu>(0); }},
        {IBV_QPS_RTR, [](Attributes& a) { a.path_mtu = static_cast<ibv_mtu>(IBV_MTU_4096 + 1); }},
        {IBV_QPS_RTR, [&](Attributes& a) { a.max_dest_rd_atomic = limits.max_qp_rd_atom + 1; }},
        {IBV_QPS_RTS, [&](Attributes& a) { a.max_rd_atomic = limits.max_qp_init_rd_atom + 1; }},
        {IBV_QPS_RTS, [](Attributes& a) { a.timeout = 32; }}};
    const auto summary = [](const Attributes& a) {
        return std::vector<unsigned>{a.qp_state, a.qp_access_flags, a.dest_qp_num, a.rq_psn,
                                     a.sq_psn};
    };

    for (size_t i = 0; i < cases.size(); ++i) {
        const auto& [to, edit] = cases[i];
        const auto from = static_cast<ibv_qp_state>(to - 1);
        Loopback loopback(tiny(IBV_QPT_RC, from));
        const auto before = summary(loopback.qp.query());
        edit(loopback.qp.attributes());
        EXPECT_EQ(loopback.qp.try_move(to, required_mask(IBV_QPT_RC, from, to)), EINVAL)
            << "case " << i;
        EXPECT_EQ(summary(loopback.qp.query()), before) << "case " << i;
    }
}

TEST(States, ClaimedCurrentStateMustBeTrue) {
    Loopback loopback(tiny(IBV_QPT_RC, IBV_QPS_RTR));
    const int mask = required_mask(IBV_QPT_RC, IBV_QPS_RTR, IBV_QPS_RTS) | IBV_QP_CUR_STATE;
    loopback.qp.attributes().cur_qp_state = IBV_QPS_INIT;
    EXPECT_EQ(loopback.qp.try_move(IBV_QPS_RTS, mask), EINVAL);
    loopback.qp.attributes().cur_qp_state = IBV_QPS_RTR;
    EXPECT_EQ(loopback.qp.try_move(IBV_QPS_RTS, mask), 0);
    loopback.run({loopback.plan(IBV_WR_SEND, {100})});
}

TEST(States, ErrorFlushesInOrderAndKeepsFlushing) {
    for (const ibv_qp_type type : kTypes) {
        Loopback loopback(tiny(type, IBV_QPS_SQD));
        const Transfers early{loopback.plan(IBV_WR_SEND, {10}),
                              loopback.plan(IBV_WR_SEND, {10}, {}, 0)};
        const Transfers late{loopback.plan(IBV_WR_SEND, {10}, {}, 0)};
        for (const Transfers& transfers : {early, late}) {
            for (const Transfer& transfer : transfers) {
                loopback.prepare(transfer);
            }
            loopback.post(transfers);
            if (loopback.qp.get()->state != IBV_QPS_ERR) {
                loopback.qp.move(IBV_QPS_ERR);
            }
            loopback.expect_flushed(loopback.sends, transfers);
            loopback.expect_flushed(loopback.receives, transfers);
        }
        loopback.verify();
    }
}

PAIR_TEST(States, ResetDiscardsRequestsAndAllowsReuse) {
    for (const ibv_qp_type type : kTypes) {
        Connection link({.type = type});
        link.run({link.plan(IBV_WR_SEND, {100})});
        const Transfer forgotten = link.plan(IBV_WR_SEND, {100});
        link.qp.move(IBV_QPS_SQD);
        link.prepare(forgotten);
        link.post({forgotten});
        link.qp.move(IBV_QPS_RESET);
        link.connect(channel());
        link.run({link.plan(IBV_WR_SEND, {1000})});
    }
}

PAIR_TEST(States, SqdFinishesWhatHasBegunAndHoldsTheRest) {
    Connection link;
    const Transfer begun = link.plan(IBV_WR_SEND, {5000});
    const Transfer held = link.plan(IBV_WR_RDMA_WRITE, {5000});
    if (is_requester()) {
        // Without a receive, the SEND cannot finish.
        const CounterDelta naks("rc_rnr_naks_received");
        link.post({begun});
        naks.await_at_least(1);
        link.qp.attributes().en_sqd_async_notify = 1;
        link.qp.move(IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
        link.post({held});
        EXPECT_EQ(link.qp.query().sq_draining, 1);
    }
    barrier();
    link.prepare_responder({begun});
    if (is_requester()) {
        device().await_event(IBV_EVENT_SQ_DRAINED, link.qp.get());
        EXPECT_EQ(link.qp.query().sq_draining, 0);
    }
    link.complete_and_verify({begun});
    barrier();
    if (is_requester()) {
        link.qp.move(IBV_QPS_RTS);
    }
    link.complete_and_verify({held});
}

PAIR_TEST(States, FirstPacketInRtrEstablishesCommunication) {
    Connection link({.state = is_requester() ? IBV_QPS_RTS : IBV_QPS_RTR});
    link.run({link.plan(IBV_WR_SEND, {5000}), link.plan(IBV_WR_RDMA_READ, {5000})});
    if (is_responder()) {
        device().await_event(IBV_EVENT_COMM_EST, link.qp.get());
        EXPECT_FALSE(device().has_event());
        EXPECT_EQ(link.qp.state(), IBV_QPS_RTR);
    }
}

PAIR_TEST(Events, OfOnePacketComeInTheOrderOfTheirCauses) {
    Connection link({.state = is_requester() ? IBV_QPS_RTS : IBV_QPS_RTR});
    expect_failure(link, link.plan(IBV_WR_RDMA_WRITE, {100}), IBV_WC_REM_ACCESS_ERR,
                   [](Request& request) { request.rkey ^= 1; });
    if (is_responder()) {
        device().await_event(IBV_EVENT_COMM_EST, link.qp.get());
    }
    expect_responder_event(link, IBV_EVENT_QP_ACCESS_ERR);
}

const CompletionQueue& own_queue(const Connection& link) {
    return is_requester() ? link.sends : link.receives;
}

PAIR_TEST(Events, EachArmingGivesOneEvent) {
    for (const ibv_qp_type type : kTypes) {
        Connection link({.type = type});
        const CompletionQueue& queue = own_queue(link);
        link.run({link.plan(IBV_WR_SEND, {100})});
        EXPECT_FALSE(queue.has_event());
        for (int lap = 0; lap < 3; ++lap) {
            queue.arm(false);
            link.run({link.plan(IBV_WR_SEND, {100}), link.plan(IBV_WR_SEND, {100})});
            queue.await_event();
            link.run({link.plan(IBV_WR_SEND, {100})});
            EXPECT_FALSE(queue.has_event());
        }
    }
}

PAIR_TEST(Events, SolicitedArmingWaitsForASolicitedReceive) {
    for (const auto& [type, opcode] : {std::pair{IBV_QPT_RC, IBV_WR_SEND},
                                       {IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM},
                                       {IBV_QPT_UD, IBV_WR_SEND}}) {
        Connection link({.type = type, .mtu = IBV_MTU_256});
        const CompletionQueue& queue = own_queue(link);
        queue.arm(true);
        link.run({link.plan(opcode, {1000})});
        EXPECT_FALSE(queue.has_event());
        link.run({link.plan(opcode, {1000}, {}, IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)});
        if (is_responder()) {
            queue.await_event();
        }
        EXPECT_FALSE(queue.has_event());
    }
}

TEST(Events, ErrorsCountAsSolicited) {
    Loopback loopback(tiny(IBV_QPT_RC, IBV_QPS_RTS));
    const Transfer transfer = loopback.plan(IBV_WR_SEND, {10});
    loopback.prepare(transfer);
    loopback.receives.arm(true);
    loopback.qp.move(IBV_QPS_ERR);
    loopback.receives.await_event();
    loopback.expect_flushed(loopback.receives, {transfer});
}

// A lost wake-up on either side makes this test time out.
PAIR_TEST(Events, PingPongSleepsBetweenMessages) {
    Connection link;
    for (unsigned turn = 0; turn < scaled(200, 20); ++turn) {
        const Transfer transfer = link.plan(IBV_WR_SEND, {turn});
        if (is_requester() == (turn % 2 == 0)) {
            link.post({transfer});
            link.expect_done(transfer);
        } else {
            link.receives.arm(false);
            link.prepare(transfer);
            link.receives.await_event();
            link.expect_arrival(transfer);
        }
    }
    link.verify();
}

TEST(Events, OverrunIsFatalToTheCqAndItsQp) {
    Loopback loopback(tiny(IBV_QPT_RC, IBV_QPS_RTS));
    const Request request = loopback.request(loopback.plan(IBV_WR_RDMA_WRITE, {}));
    for (int posted = 0; posted <= loopback.sends.get()->cqe; ++posted) {
        await("room in the send queue", [&] { return loopback.qp.try_post({request}) == 0; });
    }
    device().await_event(IBV_EVENT_CQ_ERR, loopback.sends.get());
    device().await_event(IBV_EVENT_QP_FATAL, loopback.qp.get());
    EXPECT_EQ(loopback.qp.state(), IBV_QPS_ERR);
}

}  // namespace
}  // namespace softib::test
