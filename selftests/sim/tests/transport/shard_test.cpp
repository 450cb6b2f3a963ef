// SPDX-License-Identifier: GPL-2.0
// Tests connections in shards: when they may run there, and that programs cannot tell.
#include <algorithm>

#include "fixtures/seeded_scenario.hpp"
#include "fixtures/two_switches.hpp"
#include "simulator/fault_injection.hpp"
#include "workloads/rc_flow.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kSize = 4096;

// Two HCAs and a switch, joined by memory cables.
struct ShardedFabric {
    ShardedFabric(uint64_t seed, uint32_t shards) : sim(seed) {
        host.add_shards(shards);
        for (uint8_t lid = 1; lid <= 2; lid++) {
            sw.route(lid, lid);
        }
        to_a.keep_active();
        to_b.keep_active();
        sim.await("the links", [&] { return to_a.is_up() && to_b.is_up(); });
        sim.run_for(kMillisecond);
    }

    uint64_t count(const softib_port& port, softib_counter counter) {
        host.recall();
        return port.counters[counter];
    }

    Simulation sim;
    Node& host = sim.add<Node>("host");
    Switch& sw = sim.add<Switch>(host, 0x100, 3);
    Endnode& a = sim.add<Endnode>(host, 1);
    Endnode& b = sim.add<Endnode>(host, 2);
    Link& to_a = sim.add<MemoryCable>(host, a.port(), sw.port(1));
    Link& to_b = sim.add<MemoryCable>(host, b.port(), sw.port(2));
};

class Shards : public testing::Test, protected ShardedFabric {
protected:
    Shards() : ShardedFabric(1, 2) { connect(qp, peer); }

    SendWr write() const {
        return {.opcode = SOFTIB_WR_RDMA_WRITE,
                .local = {local.sge(0, kSize)},
                .remote = remote.sge(0, kSize)};
    }

    // Sends enough packets for @sender to be considered, and returns whether it is in a shard.
    bool warm_up(Qp& sender) {
        for (int i = 0; i < SOFTIB_SHARD_AFTER; i++) {
            sender.post(write());
            EXPECT_EQ(sender.send_cq.await().status, IB_WC_SUCCESS);
        }
        return sender.sharded != nullptr;
    }

    MemoryRegion& local = sim.add<MemoryRegion>(a, kSize);
    MemoryRegion& remote = sim.add<MemoryRegion>(b, kSize);
    Qp& qp = sim.add<Qp>(a);
    Qp& peer = sim.add<Qp>(b);
};

TEST_F(Shards, BusyConnectionsGetAShardEachAndIdleOnesReturn) {
    Qp& other = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UC});
    connect(other, sim.add<Qp>(b, QpOptions{.type = IB_QPT_UC}));
    ASSERT_TRUE(warm_up(qp));
    ASSERT_TRUE(warm_up(other));
    EXPECT_EQ(peer.task.engine, qp.task.engine);
    EXPECT_NE(other.task.engine, qp.task.engine);
    EXPECT_EQ(remote.all(), local.all());
    sim.run_for(kSecond);
    EXPECT_EQ(qp.task.engine, &host.engine);
    EXPECT_EQ(softib_engine_due(&host.engine), SOFTIB_NEVER);
}

TEST_F(Shards, EveryPortOnThePathCountsThePackets) {
    constexpr uint64_t kPackets = SOFTIB_SHARD_AFTER * kSize / 1024;
    constexpr uint64_t kBytes = kPackets * (8 + 12 + 1024 + 4) + SOFTIB_SHARD_AFTER * 16;
    ASSERT_TRUE(warm_up(qp));
    for (const softib_port* port : {&a.port(), &sw.port(2)}) {
        EXPECT_EQ(count(*port, SOFTIB_TX_PACKETS), kPackets);
        EXPECT_EQ(count(*port, SOFTIB_TX_BYTES), kBytes);
        EXPECT_EQ(count(*port->peer, SOFTIB_RX_UNICAST), kPackets);
        EXPECT_EQ(count(*port->peer, SOFTIB_RX_BYTES), kBytes);
        EXPECT_EQ(count(*port, SOFTIB_RX_PACKETS), SOFTIB_SHARD_AFTER);
    }
}

TEST_F(Shards, APacedCableKeepsItsConnectionsInTheMainEngine) {
    ASSERT_TRUE(warm_up(qp));
    reconfigure(host, [&] { softib_port_set_ceiling(&sw.port(2), kGigabit); });
    EXPECT_FALSE(warm_up(qp));
    reconfigure(host, [&] { softib_port_set_ceiling(&sw.port(2), 0); });
    sim.run_for(kSecond);
    EXPECT_TRUE(warm_up(qp));
}

TEST_F(Shards, ArbitrationWeightsKeepConnectionsInTheMainEngine) {
    const std::array<softib_arbiter_entry, SOFTIB_ARBITER_ENTRIES> weights{{{0, 3}, {1, 1}}};
    reconfigure(host, [&] { softib_arbiter_load(&sw.port(1).qos.arbiter.low, weights.data()); });
    EXPECT_FALSE(warm_up(qp));
}

TEST_F(Shards, AFaultTakesEffectAtOnce) {
    ASSERT_TRUE(warm_up(qp));
    ASSERT_EQ(set_fault(host, a.port(), {.kind = SOFTIB_FAULT_LOSS, .nth = 100}), "");
    EXPECT_FALSE(warm_up(qp));
    EXPECT_GT(count(a.port(), SOFTIB_DROP_FAULT), 0);
}

TEST_F(Shards, ALinkThatManagementDisablesStopsTheTraffic) {
    reconfigure(host, [&] {
        sw.port(2).phys.request = SOFTIB_LINK_DISABLE;
        softib_task_schedule(&sw.port(2).tx.task);
    });
    sim.run_for(90 * kMillisecond);
    ASSERT_TRUE(warm_up(qp));
    sim.await("the link to go down", [&] { return !to_b.is_up(); });
    qp.post(write());
    EXPECT_EQ(qp.send_cq.await().status, IB_WC_RETRY_EXC_ERR);
}

TEST_F(Shards, AnAgentAnswersWithEverythingRecalled) {
    ASSERT_TRUE(warm_up(qp));
    Mad mad = smp_get(IB_ATTR_NODE_INFO);
    softib_agent_process(&b.node, b.node.ports, reinterpret_cast<softib_mad*>(&mad.bytes));
    EXPECT_EQ(qp.sharded, nullptr);
}

TEST_F(Shards, ADeregisteredKeyIsRefused) {
    const SendWr stale = write();
    ASSERT_TRUE(warm_up(qp));
    remote.deregister();
    qp.post(stale);
    EXPECT_EQ(qp.send_cq.await().status, IB_WC_REM_ACCESS_ERR);
}

TEST_F(Shards, AnErrorFailsBothEndsAndFlushesTheRest) {
    SendWr bad = write();
    bad.remote.lkey ^= 1;
    ASSERT_TRUE(warm_up(qp));
    peer.post_receive(7);
    qp.post(bad);
    qp.post(write());
    EXPECT_EQ(qp.send_cq.await().status, IB_WC_REM_ACCESS_ERR);
    EXPECT_EQ(qp.send_cq.await().status, IB_WC_WR_FLUSH_ERR);
    EXPECT_EQ(peer.recv_cq.await().status, IB_WC_WR_FLUSH_ERR);
    EXPECT_EQ(count(b.port(), SOFTIB_RC_ERROR_NAKS_TX), 1);
}

TEST_F(Shards, NoKeyChangesWhileAQpOfItsHcaIsInAShard) {
    Qp& binder = sim.add<Qp>(b);
    Qp& user = sim.add<Qp>(a);
    auto& window = sim.add<BindableKey>(b, SOFTIB_MW_TYPE_2);
    connect(binder, user);
    bool is_poster_in_shard = false;
    const auto changes_alone = [&](Qp& poster, const SendWr& request, bool becomes_free) {
        sim.run_for(kSecond);
        ASSERT_TRUE(warm_up(qp));
        ASSERT_TRUE(!is_poster_in_shard || warm_up(user));
        poster.post(request);
        sim.await("the key to change", [&] { return window.is_free == becomes_free; });
        EXPECT_EQ(host.engine.shards->client_count, 0);
        EXPECT_EQ(poster.send_cq.await().status, IB_WC_SUCCESS);
    };
    for (const bool is_in_shard : {false, true}) {
        is_poster_in_shard = is_in_shard;
        changes_alone(binder, window.bind_or_reg(remote.sge(0, kSize)), false);
        changes_alone(binder, window.invalidate(), true);
        changes_alone(binder, window.bind_or_reg(remote.sge(0, kSize)), false);
        binder.post_receive(1);
        changes_alone(user, {.opcode = SOFTIB_WR_SEND_WITH_INV, .immediate = window.latest}, true);
    }
}

TEST_F(Shards, AKickFollowsItsQpOutOfTheShard) {
    ASSERT_TRUE(warm_up(qp));
    sim.run_for(kMillisecond);
    qp.post(write());
    host.recall();
    EXPECT_EQ(qp.send_cq.await().status, IB_WC_SUCCESS);
    sim.run_for(kMillisecond);
    qp.post(write());
    EXPECT_EQ(qp.send_cq.await().status, IB_WC_SUCCESS);
}

TEST_F(Shards, AShardPassesOnTheKickOfAQpThatItNoLongerOwns) {
    ASSERT_TRUE(warm_up(qp));
    softib_engine* shard = softib_task_kick(&qp.task);
    host.recall();
    softib_engine_collect_kicked(&host.engine);
    softib_engine_collect_kicked(shard);
    EXPECT_EQ(host.engine.kicked.first, &qp.task.kicked_node);
}

TEST_F(Shards, ADestroyedQpLeavesNoKickInItsShard) {
    auto doomed = std::make_unique<Qp>(sim, a);
    connect(*doomed, sim.add<Qp>(b));
    ASSERT_TRUE(warm_up(*doomed));
    const softib_engine* shard = doomed->task.engine;
    host.ring(doomed->task);
    doomed.reset();
    EXPECT_TRUE(llist_empty(&shard->kicked));
}

TEST_F(Shards, AStrangersPacketIsCheckedByTheMainEngine) {
    Qp& stranger = sim.add<Qp>(b);
    stranger.connect_to(peer, {.retries = 0});
    ASSERT_TRUE(warm_up(qp));
    stranger.post({});
    sim.await("the drop", [&] { return b.port().counters[SOFTIB_DROP_ADDRESS] != 0; });
    EXPECT_EQ(peer.sharded, nullptr);
}

// Checked RC traffic on several connections, while the seed interleaves the shards and recalls.
class ShardedWorkload : ShardedFabric {
public:
    ShardedWorkload(uint64_t seed, double disturbance, bool is_on_demand = false)
        : ShardedFabric(seed, 1 + seed % 4) {
        Random& random = sim.random;
        if (is_on_demand) {
            a.pager.randomize();
            b.pager.randomize();
            // Each invalidation recalls the shards.
            a.pager.invalidation = b.pager.invalidation = 0.02;
        }
        host.longest_pass = random.one_of({20, 200}) * kMicrosecond;
        for (auto left = random.between(2, 5); left; left--) {
            Qp& near = add_qp(a);
            Qp& far = add_qp(random.chance(0.2) ? a : b);
            connect(near, far,
                    {.mtu = static_cast<ib_mtu>(random.between(IB_MTU_256, IB_MTU_1024)),
                     .sl = random.one_of<uint8_t>({0, 1}),
                     .global = random.chance(0.25),
                     .psn = ~0U - 500,
                     .reads = random.one_of<uint8_t>({1, 16})});
            flows_.push_back(&sim.add<RcFlow>(near, far, 400, disturbance));
            flows_.push_back(&sim.add<RcFlow>(far, near, random.between(1, 200), disturbance));
        }
        recall_at_random();
    }

    void run() {
        bool was_sharded = false;
        const auto done = [&] {
            was_sharded |= host.engine.shards->client_count != 0;
            return std::ranges::all_of(flows_, &Flow::is_done);
        };
        sim.await("the programs to finish", done, 300 * kSecond);
        std::ranges::for_each(flows_, &Flow::verify);
        sim.run_for(0);
        EXPECT_TRUE(was_sharded);
        if (!total(SOFTIB_DROP_PAGE_FAULT)) {
            EXPECT_EQ(total(SOFTIB_RC_TIMEOUTS) + total(SOFTIB_RC_DUPLICATES), 0);
        }
        EXPECT_EQ(total(SOFTIB_TX_BYTES), sw.total(SOFTIB_RX_BYTES));
        EXPECT_EQ(total(SOFTIB_TX_BYTES), total(SOFTIB_RX_BYTES));
    }

    uint64_t total(softib_counter counter) {
        return count(a.port(), counter) + count(b.port(), counter);
    }

private:
    Qp& add_qp(Endnode& hca) {
        QpOptions options{.entries = sim.random.one_of({1U, 32U, 512U})};
        if (sim.random.chance(0.3)) {
            options.srq = &sim.add<Srq>(hca, SrqOptions{.entries = options.entries});
        }
        return sim.add<Qp>(hca, options);
    }

    void recall_at_random() {
        sim.at(sim.now() + sim.random.between(0, 20 * kMillisecond), [this] {
            host.recall();
            recall_at_random();
        });
    }

    std::vector<Flow*> flows_;
};

TEST(Seeded, ShardsInterleaveWithRecalls) {
    run_scenario<ShardedWorkload>(20, 0.0, {SOFTIB_RC_RNR_NAKS_RX, SOFTIB_LOOPBACK_PACKETS});
}

TEST(Seeded, ShardsInterleaveWithChangesOfKeysAndQueues) {
    run_scenario<ShardedWorkload>(20, 0.01, {SOFTIB_RC_RNR_NAKS_RX});
}

struct ShardedOnDemandWorkload : ShardedWorkload {
    ShardedOnDemandWorkload(uint64_t seed, double disturbance)
        : ShardedWorkload(seed, disturbance, true) {}
};

TEST(Seeded, ShardsInterleaveWithPageFaults) {
    run_scenario<ShardedOnDemandWorkload>(8, 0.01, {SOFTIB_PAGE_FAULTS, SOFTIB_DROP_PAGE_FAULT});
}

}  // namespace
}  // namespace softib::sim
