// SPDX-License-Identifier: GPL-2.0
// Tests each kind of fault that `softib fault` injects, and the filters that select packets.
#include "simulator/fault_injection.hpp"
#include "fixtures/connected_pair.hpp"
#include "fixtures/two_switches.hpp"

namespace softib::sim {
namespace {

using Psns = std::vector<uint32_t>;

class Fault : public ConnectedPair {
protected:
    Fault() { record(b, seen); }

    void set(const FaultSpec& what) { ASSERT_EQ(set_fault(a, a.port(), what), ""); }
    // Sends @count one-packet WRITEs on UC, which never retransmits. Returns the PSNs that reach
    // @b.
    Psns arrivals(int count, const Connection& connection = {}) {
        connect(ua, ub, connection);
        seen.clear();
        for (int i = 0; i < count; i++) {
            ua.post(request(SOFTIB_WR_RDMA_WRITE, 8));
        }
        sim.run_for(100 * kMillisecond);
        EXPECT_EQ(statuses(ua.send_cq), Statuses(count, IB_WC_SUCCESS));
        Psns psns;
        for (Packet& packet : seen) {
            psns.push_back(packet.view().psn);
        }
        return psns;
    }
    void expect_transfer() {
        EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, kSize)), IB_WC_SUCCESS);
        EXPECT_TRUE(mrs_match(kSize));
    }

    Qp& ua = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UC, .entries = 1024});
    Qp& ub = sim.add<Qp>(b, QpOptions{.type = IB_QPT_UC});
};

TEST_F(Fault, LossHasItsChanceAndFollowsItsSeed) {
    const auto run = [&](uint32_t seed) {
        set({.kind = SOFTIB_FAULT_LOSS, .chance = 20 * kPercent, .seed = seed});
        return arrivals(1000);
    };
    const Psns first = run(1);
    EXPECT_NEAR(first.size(), 800, 50);
    EXPECT_EQ(a.end.count(SOFTIB_DROP_FAULT), 1000 - first.size());
    EXPECT_EQ(a.port().faults->list[0].hits, 1000 - first.size());
    EXPECT_NE(run(2), first);
    EXPECT_EQ(run(1), first);
}

TEST_F(Fault, EachKindAffectsJustTheNthPacket) {
    const std::vector<std::pair<FaultSpec, Psns>> cases{
        {{.kind = SOFTIB_FAULT_LOSS, .nth = 2}, {0, 2, 3}},
        {{.kind = SOFTIB_FAULT_CORRUPT, .nth = 2}, {0, 2, 3}},
        {{.kind = SOFTIB_FAULT_DUPLICATE, .nth = 2}, {0, 1, 1, 2, 3}},
        {{.kind = SOFTIB_FAULT_REORDER, .nth = 2, .time = kMillisecond}, {0, 2, 3, 1}},
        {{.kind = SOFTIB_FAULT_DELAY, .nth = 2, .time = kMillisecond}, {0, 1, 2, 3}},
        {{.kind = SOFTIB_FAULT_DELAY, .nth = 2, .time = kSecond}, {0}}};
    for (const auto& [what, expected] : cases) {
        set(what);
        EXPECT_EQ(arrivals(4), expected) << what.kind;
        clear_faults(a, a.port());
    }
    EXPECT_EQ(b.end.count(SOFTIB_DROP_ICRC), 1);
}

TEST_F(Fault, IsNarrowedByQpOpcodeAndLane) {
    const uint8_t write = uint8_t{SOFTIB_UC} | SOFTIB_WRITE_ONLY;
    const std::vector<std::pair<FaultSpec, size_t>> cases{
        {{.kind = SOFTIB_FAULT_LOSS, .qpn = qa.number}, 1},
        {{.kind = SOFTIB_FAULT_LOSS, .qpn = ua.number}, 0},
        {{.kind = SOFTIB_FAULT_LOSS, .vl = 2}, 1},
        {{.kind = SOFTIB_FAULT_LOSS, .vl = 3}, 0},
        {{.kind = SOFTIB_FAULT_LOSS, .opcode = SOFTIB_WRITE_ONLY}, 1},
        {{.kind = SOFTIB_FAULT_LOSS, .opcode = write}, 0}};
    for (const auto& [what, expected] : cases) {
        set(what);
        EXPECT_EQ(arrivals(1, {.sl = 3}).size(), expected);
        clear_faults(a, a.port());
    }
}

TEST_F(Fault, ClearingLetsGoOfWhatIsDelayedAndThenThePortIsAsBefore) {
    const softib_port_ops* before = a.port().ops;
    set({.kind = SOFTIB_FAULT_DELAY, .time = 3600 * kSecond});
    EXPECT_EQ(arrivals(2), Psns{});
    clear_faults(a, a.port(), SOFTIB_FAULT_LOSS);
    settle();
    EXPECT_EQ(seen.size(), 0);
    clear_faults(a, a.port(), SOFTIB_FAULT_DELAY);
    settle();
    EXPECT_EQ(seen.size(), 2);
    EXPECT_EQ(a.port().ops, before);
}

TEST_F(Fault, SendersWaitWhenMuchIsHeldBack) {
    connect(ua, ub, {.mtu = IB_MTU_4096});
    set({.kind = SOFTIB_FAULT_DELAY, .time = kSecond});
    for (int i = 0; i < 100; i++) {
        ua.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
    }
    sim.run_for(kSecond / 2);
    EXPECT_LT(statuses(ua.send_cq).size(), 65);
    sim.run_for(3 * kSecond);
    EXPECT_EQ(seen.size(), 100 * kSize / 4096);
}

TEST_F(Fault, BelowTheCableRcSeesNothing) {
    for (const auto kind : {SOFTIB_FAULT_LOSS, SOFTIB_FAULT_CORRUPT, SOFTIB_FAULT_DUPLICATE}) {
        set({.kind = kind, .below = true, .chance = 10 * kPercent, .seed = kind});
    }
    set({.kind = SOFTIB_FAULT_REORDER, .below = true, .nth = 3, .time = kMillisecond});
    set({.kind = SOFTIB_FAULT_DELAY, .below = true, .nth = 30, .time = kMillisecond});
    expect_transfer();
    EXPECT_GT(a.end.count(SOFTIB_CABLE_RESENDS), 0);
    EXPECT_GT(b.end.count(SOFTIB_DROP_FRAME_CORRUPT), 0);
    EXPECT_GT(b.end.count(SOFTIB_DROP_FRAME_DUPLICATE), 0);
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(Fault, StallHoldsOneLaneForItsTime) {
    set({.kind = SOFTIB_FAULT_STALL, .vl = 3, .time = 150 * kMillisecond});
    expect_transfer();
    connect(ua, ub, {.sl = 3});
    ua.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    sim.run_for(100 * kMillisecond);
    EXPECT_EQ(softib_qp_wait_reason(&ua), SOFTIB_WAIT_LINK_CREDIT);
    EXPECT_EQ(ua.send_cq.await().status, IB_WC_SUCCESS);
    settle();
    EXPECT_GT(a.end.count(SOFTIB_TX_WAIT), 140'000);
}

TEST_F(Fault, FlapRepeatsUntilItIsCleared) {
    set({.kind = SOFTIB_FAULT_FLAP, .time = kSecond, .period = 3 * kSecond});
    sim.run_for(6 * kSecond + kSecond / 2);
    EXPECT_EQ(b.end.count(SOFTIB_LINK_DOWNED), 3);
    EXPECT_FALSE(b.end.is_active());
    clear_faults(a, a.port());
    await_link(sim, a.end, b.end);
    expect_transfer();
}

TEST_F(Fault, FlapCutsTheLinkAtTheNthPacket) {
    set({.kind = SOFTIB_FAULT_FLAP, .nth = 3});
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, kSize)), IB_WC_RETRY_EXC_ERR);
    EXPECT_EQ(a.end.count(SOFTIB_TX_PACKETS), 3);
}

TEST_F(Fault, CompletionErrorComesInItsTurn) {
    set({.kind = SOFTIB_FAULT_COMPLETION, .nth = 5, .value = IB_WC_REM_OP_ERR});
    for (int i = 0; i < 4; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 2048));
    }
    EXPECT_EQ(statuses(qa.send_cq),
              (Statuses{IB_WC_SUCCESS, IB_WC_SUCCESS, IB_WC_REM_OP_ERR, IB_WC_WR_FLUSH_ERR}));
    EXPECT_EQ(seen.size(), 4);
    EXPECT_EQ(softib_qp_summarize(&qa).err.kind, SOFTIB_CAUSE_FAULT);
}

TEST_F(Fault, CompletionErrorSparesResponsesAndStopsOnlyAnUnreliableQpsSends) {
    set({.kind = SOFTIB_FAULT_COMPLETION, .value = IB_WC_GENERAL_ERR});
    qb.post({.opcode = SOFTIB_WR_RDMA_READ, .local = {mr_b.sge(0, 8)}, .remote = mr_a.sge(0, 8)});
    EXPECT_EQ(qb.send_cq.await().status, IB_WC_SUCCESS);
    connect(ua, ub);
    ua.post(request(SOFTIB_WR_RDMA_WRITE, 5000));
    EXPECT_EQ(statuses(ua.send_cq), Statuses{IB_WC_GENERAL_ERR});
    EXPECT_EQ(ua.state, IB_QPS_SQE);
}

TEST_F(Fault, EventsReachTheirTargets) {
    set({.kind = SOFTIB_FAULT_EVENT, .qpn = qa.number, .value = IB_EVENT_COMM_EST});
    EXPECT_EQ(qa.state, IB_QPS_RTS);
    set({.kind = SOFTIB_FAULT_EVENT, .qpn = ua.number, .value = IB_EVENT_CQ_ERR});
    EXPECT_EQ(ua.send_cq.overruns, 1);
    set({.kind = SOFTIB_FAULT_EVENT, .nth = 2, .value = IB_EVENT_QP_FATAL});
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, kSize)), IB_WC_WR_FLUSH_ERR);
    EXPECT_EQ(qa.events, (Events{IB_EVENT_COMM_EST, IB_EVENT_QP_FATAL}));
}

TEST_F(Fault, FatalEventFlushesEveryQp) {
    connect(ua, ub);
    qa.post_receive(1);
    ua.post_receive(2);
    set({.kind = SOFTIB_FAULT_FATAL});
    EXPECT_EQ(statuses(qa.recv_cq), Statuses{IB_WC_WR_FLUSH_ERR});
    EXPECT_EQ(statuses(ua.recv_cq), Statuses{IB_WC_WR_FLUSH_ERR});
    connect(qa, qb);
    expect_transfer();
}

TEST_F(Fault, ReachesPacketsToThePortItself) {
    Qp& other = sim.add<Qp>(a);
    connect(qa, other);
    set({.kind = SOFTIB_FAULT_CORRUPT, .nth = 2});
    set({.kind = SOFTIB_FAULT_DELAY, .time = kMillisecond});
    const Time start = sim.now();
    EXPECT_EQ(post_and_wait({.opcode = SOFTIB_WR_RDMA_WRITE,
                             .local = {mr_a.sge(0, 4096)},
                             .remote = mr_a.sge(4096, 4096)}),
              IB_WC_SUCCESS);
    EXPECT_GE(sim.now() - start, 4 * kMillisecond);
    EXPECT_EQ(a.end.count(SOFTIB_DROP_ICRC), 1);
}

TEST_F(Fault, InvalidSpecsAreRefused) {
    const std::vector<std::pair<FaultSpec, std::string>> cases{
        {{.kind = SOFTIB_FAULT_DELAY}, "needs a time"},
        {{.kind = SOFTIB_FAULT_FLAP, .period = kSecond}, "needs a time"},
        {{.kind = SOFTIB_FAULT_LOSS, .time = kSecond}, "takes no time"},
        {{.kind = SOFTIB_FAULT_DELAY, .time = 3601 * kSecond}, "an hour"},
        {{.kind = SOFTIB_FAULT_LOSS, .period = kSecond}, "no period"},
        {{.kind = SOFTIB_FAULT_STALL, .time = kSecond, .period = kSecond}, "longer"},
        {{.kind = SOFTIB_FAULT_STALL, .vl = 15}, "lane 15"},
        {{.kind = SOFTIB_FAULT_STALL, .qpn = 16}, "only picks"},
        {{.kind = SOFTIB_FAULT_STALL, .below = true}, "act below"},
        {{.kind = SOFTIB_FAULT_LOSS, .below = true, .vl = 0}, "frames"},
        {{.kind = SOFTIB_FAULT_LOSS, .chance = 1, .nth = 1}, "not both"},
        {{.kind = SOFTIB_FAULT_LOSS, .value = 1}, "no value"},
        {{.kind = SOFTIB_FAULT_COMPLETION}, "no status"},
        {{.kind = SOFTIB_FAULT_COMPLETION, .qpn = 1, .value = 1}, "management"},
        {{.kind = SOFTIB_FAULT_EVENT, .value = IB_EVENT_QP_FATAL}, "needs a QP"},
        {{.kind = SOFTIB_FAULT_EVENT, .value = IB_EVENT_SQ_DRAINED}, "cannot be forced"}};
    for (const auto& [what, words] : cases) {
        EXPECT_NE(set_fault(a, a.port(), what).find(words), std::string::npos) << words;
    }
    for (uint32_t qpn = 0; qpn < SOFTIB_MAX_FAULTS; qpn++) {
        set({.kind = SOFTIB_FAULT_LOSS, .qpn = qpn});
    }
    set({.kind = SOFTIB_FAULT_LOSS, .qpn = 0});
    EXPECT_EQ(set_fault(a, a.port(), {.kind = SOFTIB_FAULT_LOSS}), "a port has 16 faults at most");
}

using SwitchFault = TwoSwitches;

TEST_F(SwitchFault, AffectsWhatLeavesByThatPort) {
    Endnode& from = add_endnode(near);
    Endnode& to = add_endnode(near);
    softib_port& egress = near.port(to.port().addr.lid);
    EXPECT_NE(set_fault(host, egress, {.kind = SOFTIB_FAULT_FATAL}), "");
    EXPECT_NE(set_fault(host, egress, {.kind = SOFTIB_FAULT_LOSS, .below = true}), "");
    ASSERT_EQ(set_fault(host, egress, {.kind = SOFTIB_FAULT_CORRUPT, .nth = 7}), "");
    ASSERT_EQ(set_fault(host, egress, {.kind = SOFTIB_FAULT_DELAY, .time = kMillisecond}), "");
    EXPECT_GT(share(add_stream(from, to), kSecond), 0.8);
    EXPECT_EQ(to.count(SOFTIB_DROP_ICRC), 1);
    EXPECT_GT(from.count(SOFTIB_RC_RETRANSMITS), 0);
}

}  // namespace
}  // namespace softib::sim
