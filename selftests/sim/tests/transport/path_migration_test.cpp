// SPDX-License-Identifier: GPL-2.0
// Tests automatic path migration (APM).
#include <algorithm>
#include <utility>

#include "fixtures/connected_pair.hpp"
#include "fixtures/seeded_scenario.hpp"
#include "simulator/fabric.hpp"
#include "workloads/rc_flow.hpp"

namespace softib::sim {
namespace {

// Two HCAs with a cable between their first ports, and one between their second.
struct TwoRails {
    explicit TwoRails(uint64_t seed = 1, ib_qp_type type = IB_QPT_RC)
        : sim(seed),
          qa(sim.add<Qp>(a, QpOptions{.type = type})),
          qb(type == IB_QPT_XRC_INI
                 ? sim.add<Qp>(b, QpOptions{.type = IB_QPT_XRC_TGT, .xrcd = &domain})
                 : sim.add<Qp>(b, QpOptions{.type = type})) {
        await_link(sim, a.end, b.end);
        await_link(sim, a2, b2);
        uint16_t lid = 0;
        for (CableEnd* end : ends()) {
            end->port.addr.lid = lid += 4;
            end->port.addr.lmc = 1;
        }
        connect(qa, qb, {.retries = 3});
    }

    std::array<CableEnd*, 4> ends() { return {&a.end, &b.end, &a2, &b2}; }
    // Loads alternate paths through @port, with @path_bit as the low bit of both LIDs.
    void rearm(int port, uint8_t path_bit = 0) {
        for (const auto& [qp, peer] : {std::pair{&qa, &qb}, {&qb, &qa}}) {
            softib_path path = qp->node.path_to(peer->node, 0, false, port);
            path.dlid += path_bit;
            path.path_bits = path_bit;
            qp->rearm(path, 15);
        }
    }
    bool both_are(ib_mig_state state) const {
        return qa.alternate.state == state && qb.alternate.state == state;
    }

    Simulation sim;
    softib_xrcd domain{};
    EthernetSegment& first = sim.add<EthernetSegment>();
    EthernetSegment& second = sim.add<EthernetSegment>();
    Hca& a = sim.add<Hca>(first, 1, nullptr, 2);
    Hca& b = sim.add<Hca>(first, 2, nullptr, 2);
    CableEnd a2{second, a, a.port(2)};
    CableEnd b2{second, b, b.port(2)};
    Qp& qa;
    Qp& qb;
};

class Migration : public testing::Test, public TwoRails {
protected:
    using Events = std::vector<ib_event_type>;

    explicit Migration(ib_qp_type type = IB_QPT_RC) : TwoRails(1, type) {}

    int write(Qp& qp) {
        qp.post({.opcode = SOFTIB_WR_RDMA_WRITE});
        const int status = qp.send_cq.await().status;
        sim.run_for(kMillisecond);
        return status;
    }
    void arm(int port, uint8_t path_bit = 0) {
        rearm(port, path_bit);
        write(qa);
        write(qb);
        ASSERT_TRUE(both_are(IB_MIG_ARMED));
    }
    void expect_migrated(int port) {
        for (Qp* qp : {&qa, &qb}) {
            ib_qp_attr now{};
            softib_qp_query(qp, &now);
            EXPECT_EQ(now.path_mig_state, IB_MIG_MIGRATED);
            EXPECT_EQ(now.port_num, port);
            EXPECT_EQ(now.timeout, 15);
            EXPECT_EQ(std::exchange(qp->events, {}), Events{IB_EVENT_PATH_MIG});
        }
    }
};

class UcMigration : public Migration {
protected:
    UcMigration() : Migration(IB_QPT_UC) {}
};

TEST_F(Migration, OnlyThePeersPacketsArmAQpThatHasAnAlternatePath) {
    EXPECT_EQ(qa.set_migration(IB_MIG_REARM), -EINVAL);
    qa.rearm(a.path_to(b, 0, false, 2));
    EXPECT_EQ(qa.set_migration(IB_MIG_ARMED), -EINVAL);
    EXPECT_EQ(qa.set_migration(IB_MIG_MIGRATED), -EINVAL);
    EXPECT_EQ(write(qa), IB_WC_SUCCESS);
    EXPECT_EQ(qa.alternate.state, IB_MIG_REARM);
    qb.rearm(b.path_to(a, 0, false, 2));
    EXPECT_EQ(write(qa), IB_WC_SUCCESS);
    EXPECT_TRUE(both_are(IB_MIG_ARMED));
}

TEST_F(Migration, CommandMovesBothEndsToAnotherLidOrPortAgainAndAgain) {
    for (const auto& [port, path_bit] : {std::pair{1, 1}, {2, 0}, {2, 1}, {1, 0}}) {
        arm(port, path_bit);
        CableEnd& end = port == 1 ? b.end : b2;
        uint16_t dlid = 0;
        end.filter = [&dlid](const softib_packet& packet) { return (dlid = packet.dlid) != 0; };
        ASSERT_EQ(qa.set_migration(IB_MIG_MIGRATED), 0);
        EXPECT_EQ(write(qa), IB_WC_SUCCESS);
        EXPECT_EQ(dlid, end.port.addr.lid + path_bit);
        end.filter = nullptr;
        expect_migrated(port);
        EXPECT_EQ(qa.set_migration(IB_MIG_REARM), -EINVAL);
    }
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS) + a2.count(SOFTIB_RC_TIMEOUTS), 0);
}

TEST_F(Migration, CommandAtAnEndThatOnlyRespondsCostsItsPeerNoTimeout) {
    arm(2);
    ASSERT_EQ(qb.set_migration(IB_MIG_MIGRATED), 0);
    EXPECT_EQ(write(qa), IB_WC_SUCCESS);
    expect_migrated(2);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 0);
}

TEST_F(Migration, PacketStillOnTheOldPathDoesNotArmAQpThatHasMovedAndRearmed) {
    struct Change {
        uint8_t sl;
        uint8_t near_bit;
        uint8_t far_bit;
    };
    for (const Change change : {Change{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) {
        SCOPED_TRACE(testing::PrintToString(change));
        connect(qa, qb);
        softib_path out = a.path_to(b, change.sl);
        softib_path back = b.path_to(a, change.sl);
        back.dlid += out.path_bits = change.near_bit;
        out.dlid += back.path_bits = change.far_bit;
        qa.rearm(out);
        qb.rearm(back);
        write(qa);

        a.end.block(BIT(0));
        qb.post({.opcode = SOFTIB_WR_RDMA_WRITE});
        sim.run_for(kMillisecond);
        ASSERT_EQ(qa.set_migration(IB_MIG_MIGRATED), 0);
        qa.rearm(a.path_to(b, 0, false, 2));
        a.end.block(0);
        EXPECT_EQ(write(qa), IB_WC_SUCCESS);
        EXPECT_EQ(qb.send_cq.await().status, IB_WC_SUCCESS);
        EXPECT_EQ(qa.alternate.state, IB_MIG_REARM);
        for (Qp* qp : {&qa, &qb}) {
            EXPECT_EQ(std::exchange(qp->events, {}), Events{IB_EVENT_PATH_MIG});
        }
        qb.rearm(b.path_to(a, 0, false, 2));
        write(qa);
        write(qb);
        EXPECT_TRUE(both_are(IB_MIG_ARMED));
    }
}

TEST_F(Migration, ExhaustedRetriesMoveItOnceAndThenFailIt) {
    arm(2);
    set_pulled(a, a.port(1), true);
    EXPECT_EQ(write(qa), IB_WC_SUCCESS);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 4);
    expect_migrated(2);

    arm(1);
    set_pulled(a, a.port(2), true);
    EXPECT_EQ(write(qa), IB_WC_RETRY_EXC_ERR);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS) + a2.count(SOFTIB_RC_TIMEOUTS), 3 * 4);
}

TEST_F(Migration, QpThatIsNotYetArmedStaysAndFails) {
    rearm(2);
    set_pulled(a, a.port(1), true);
    EXPECT_EQ(write(qa), IB_WC_RETRY_EXC_ERR);
    EXPECT_EQ(qa.events, Events{});
}

TEST_F(Migration, RequestOffTheAlternatePathIsDroppedAndReportedOnce) {
    const std::vector<void (*)(softib_alternate&)> changes = {
        [](softib_alternate& other) { other.path.port_number = 1; },
        [](softib_alternate& other) { other.path.dlid++; },
        [](softib_alternate& other) { other.path.path_bits = 1; },
        [](softib_alternate& other) { other.path.global = true; },
        [](softib_alternate& other) { other.pkey_index = 1; },
    };
    for (const auto change : changes) {
        connect(qa, qb);
        arm(2);
        change(qb.alternate);
        qa.set_migration(IB_MIG_MIGRATED);
        EXPECT_EQ(write(qa), IB_WC_RETRY_EXC_ERR);
        EXPECT_EQ(std::exchange(qb.events, {}), Events{IB_EVENT_PATH_MIG_ERR});
        EXPECT_EQ(qb.alternate.state, IB_MIG_ARMED);
        EXPECT_EQ(qb.port, b.core.ports);
    }
}

TEST_F(UcMigration, PeerFollowsAtTheFirstPacket) {
    arm(2);
    ASSERT_EQ(qa.set_migration(IB_MIG_MIGRATED), 0);
    qb.post_receive(0);
    qa.post({});
    EXPECT_EQ(qb.recv_cq.await().slid, a2.port.addr.lid);
    expect_migrated(2);
}

// Runs RcFlow workloads while the connection migrates back and forth between the two cables.
class Failover : TwoRails {
public:
    Failover(uint64_t seed, ib_qp_type type) : TwoRails(seed, type) {
        connect(qa, qb, {.mtu = IB_MTU_512, .reads = 16});
        a.pd.privileged = true;
        flows_.push_back(&sim.add<RcFlow>(qa, qb, 150));
        if (type == IB_QPT_RC) {
            flows_.push_back(&sim.add<RcFlow>(qb, qa, sim.random.between(1, 100)));
        }
        // A packet from before a QP was armed would count as a request to migrate.
        for (CableEnd* end : ends()) {
            end->packet_faults.drop = sim.random.one_of({0.0, 0.01});
        }
    }

    void run() {
        const auto done = [&] { return std::ranges::all_of(flows_, &Flow::is_done); };
        const auto await_state = [&](ib_mig_state state) {
            const auto reached = [&] { return both_are(state) || done(); };
            sim.await("a change of path", reached, 30 * kSecond);
            sim.run_for(sim.random.between(0, 300 * kMicrosecond));
        };
        // A QP that is draining refuses a change.
        const auto await_rts = [&] {
            sim.await(
                "the end of SQD", [&] { return qa.state == IB_QPS_RTS && qb.state == IB_QPS_RTS; },
                30 * kSecond);
        };
        for (int port = 2; !done(); port = 3 - port) {
            await_rts();
            rearm(port);
            await_state(IB_MIG_ARMED);
            await_rts();
            EthernetSegment& old = port == 2 ? first : second;
            if (sim.random.chance(0.3)) {
                old.faults.drop = 1;
            } else if (both_are(IB_MIG_ARMED)) {
                sim.random.one_of({&qa, &qb})->set_migration(IB_MIG_MIGRATED);
            }
            await_state(IB_MIG_MIGRATED);
            // Drain the old cable, so that no stale packet arrives when that path is used again.
            old.faults.drop = 0;
            const auto is_drained = [&] {
                return port == 2 ? all_credits_returned(a.end, b.end)
                                 : all_credits_returned(a2, b2);
            };
            sim.await("the old cable to drain", is_drained, 10 * kSecond);
        }
        std::ranges::for_each(flows_, &Flow::verify);
        sim.run_for(0);
    }

    uint64_t total(softib_counter counter) const {
        return a.end.count(counter) + b.end.count(counter) + a2.count(counter) + b2.count(counter);
    }

private:
    std::vector<Flow*> flows_;
};

TEST(Seeded, ConnectionsMigrateInMidTraffic) {
    for (const ib_qp_type type : {IB_QPT_RC, IB_QPT_XRC_INI}) {
        run_scenario<Failover>(8, type,
                               {SOFTIB_PATH_MIGRATIONS, SOFTIB_RC_TIMEOUTS, SOFTIB_RC_DUPLICATES});
    }
}

}  // namespace
}  // namespace softib::sim
