// SPDX-License-Identifier: GPL-2.0
// Tests link training, frame retransmission and credits, on nodes without a transport layer that
// could hide a loss.
#include <gtest/gtest.h>

#include <algorithm>

#include "fixtures/seeds.hpp"
#include "simulator/link_only_node.hpp"

namespace softib::sim {
namespace {

bool is_of_type(const Bytes& frame, softib_frame_type type) {
    return frame[offsetof(struct softib_frame_header, type)] == type;
}

class Cable : public testing::Test {
protected:
    Cable() {
        watch_credits(sim, a.end, b.end);
        await_link(sim, a.end, b.end);
        sim.run_for(kMillisecond);
    }

    void transfer(uint32_t packets, uint32_t size = 0) {
        const uint32_t goal = b.received[0] + packets;
        a.send(0, packets, size);
        sim.await("the packets", [&] { return b.received[0] == goal; });
    }

    Bytes transfer_one_frame() {
        Bytes data;
        ethernet.filter = [&](const Nic&, const Bytes& frame) {
            data = is_of_type(frame, SOFTIB_FRAME_DATA) ? frame : data;
            return true;
        };
        transfer(1, 100);
        ethernet.filter = nullptr;
        return data;
    }

    void drop_data_frame(int number) {
        ethernet.filter = [number](const Nic&, const Bytes& frame) mutable {
            return !is_of_type(frame, SOFTIB_FRAME_DATA) || --number != 0;
        };
    }

    Simulation sim;
    EthernetSegment& ethernet = sim.add<EthernetSegment>();
    LinkOnlyNode& a = sim.add<LinkOnlyNode>(ethernet, 0x20);
    LinkOnlyNode& b = sim.add<LinkOnlyNode>(ethernet, 0x10);
};

using Training = Cable;
using Retry = Cable;
using Credits = Cable;

TEST_F(Training, SelfStartNumbersThePortsByGuid) {
    EXPECT_EQ(b.end.port.addr.lid, 1);
    EXPECT_EQ(a.end.port.addr.lid, 2);
    EXPECT_EQ(a.end.events, (std::vector{IB_EVENT_LID_CHANGE, IB_EVENT_PORT_ACTIVE}));
}

TEST_F(Training, OneEndWithoutSelfStartLeavesBothInInitialize) {
    auto& other = sim.add<EthernetSegment>();
    auto& c = sim.add<LinkOnlyNode>(other, 1, false);
    auto& d = sim.add<LinkOnlyNode>(other, 2, true);
    sim.run_for(5 * kSecond);
    for (LinkOnlyNode* node : {&c, &d}) {
        EXPECT_EQ(node->end.port.state, IB_PORT_INIT);
        EXPECT_EQ(node->end.port.addr.lid, 0);
        EXPECT_EQ(node->end.times_logged("waits for a subnet manager"), 1);
    }
    c.send(0, 3);
    c.send(SOFTIB_VL15, 2, 256);
    sim.run_for(kMillisecond);
    EXPECT_EQ(d.arrival_order, (Bytes{SOFTIB_VL15, SOFTIB_VL15}));
    EXPECT_EQ(c.end.count(SOFTIB_DROP_TX), 3);
}

TEST_F(Training, ThirdPortBesideAPinnedPairStaysInPollingAndDisturbsNothing) {
    a.end.cable.pinned_guid = b.end.port.addr.guid;
    sim.run_for(2 * kSecond);
    auto& third = sim.add<LinkOnlyNode>(ethernet, 0x01);
    sim.run_for(20 * kSecond);
    transfer(50);
    EXPECT_EQ(third.end.port.phys.state, IB_PORT_PHYS_STATE_POLLING);
    EXPECT_EQ(third.end.times_logged("cabled to each other"), 1);
    EXPECT_EQ(a.end.count(SOFTIB_LINK_DOWNED) + b.end.count(SOFTIB_LINK_DOWNED), 0);
}

TEST_F(Training, ThirdPortDoesNotTakeAPeerThatRetrains) {
    sim.add<LinkOnlyNode>(ethernet, 0x01).end.port.node_type = SOFTIB_NODE_ROUTER;
    sim.run_for(kSecond);
    a.end.request(SOFTIB_LINK_POLL);
    sim.await("the reset", [&] { return b.end.count(SOFTIB_LINK_DOWNED) == 1; });
    await_link(sim, a.end, b.end);
}

TEST_F(Training, RestartedPeerIsNoticedAtOnce) {
    transfer(50);
    for (LinkOnlyNode* restarted : {&a, &b}) {
        restarted->end.restart();
        await_link(sim, a.end, b.end, 500 * kMillisecond);
        transfer(50);
    }
    EXPECT_EQ(a.end.times_logged("left or restarted"), 1);
}

TEST_F(Training, GoodbyeTakesTheLinkDownAtOnce) {
    b.end.request(SOFTIB_LINK_DISABLE);
    sim.await("the port to close", [&] { return !b.end.is_active(); });
    sim.run_for(kMillisecond);
    EXPECT_EQ(a.end.port.state, IB_PORT_DOWN);
    EXPECT_EQ(a.end.events.back(), IB_EVENT_PORT_ERR);
}

TEST_F(Training, PauseOfFiveSecondsKeepsTheLink) {
    a.send(0, 500);
    b.send(1, 500);
    sim.run_for(200 * kMicrosecond);
    b.pause(5 * kSecond);
    sim.await(
        "the packets", [&] { return b.received[0] == 500 && a.received[1] == 500; }, 6 * kSecond);
    EXPECT_EQ(a.end.count(SOFTIB_LINK_DOWNED) + b.end.count(SOFTIB_LINK_DOWNED), 0);
}

TEST_F(Training, NeitherEndCountsItsOwnPause) {
    b.pause(61 * kSecond);
    a.send(0, 500);
    // Pause @a while one of its probes is unanswered.
    sim.run_for(100 * kMillisecond);
    a.pause(60 * kSecond);
    sim.run_for(70 * kSecond);
    EXPECT_EQ(b.received[0], 500);
    EXPECT_EQ(a.end.count(SOFTIB_LINK_DOWNED) + b.end.count(SOFTIB_LINK_DOWNED), 0);
}

TEST_F(Training, TenSecondsOfSilenceEndTheLinkAndItRetrains) {
    sim.run_for(kMillisecond);
    ethernet.faults.drop = 1;
    sim.run_for(10 * kSecond);
    EXPECT_TRUE(a.end.is_active());
    sim.run_for(2 * kSecond);
    EXPECT_EQ(a.end.port.state, IB_PORT_DOWN);
    EXPECT_EQ(a.end.times_logged("not answered for 10 seconds"), 1);
    ethernet.faults.drop = 0;
    await_link(sim, a.end, b.end);
}

TEST_F(Training, FollowsTheCarrierAndTakesTheSmallerMtu) {
    a.end.nic.set_mtu(0);
    sim.run_for(kMillisecond);
    EXPECT_EQ(a.end.times_logged("no carrier"), 1);
    a.end.nic.set_mtu(1279);
    sim.run_for(15 * kSecond);
    EXPECT_EQ(a.end.port.state, IB_PORT_DOWN);
    a.end.nic.set_mtu(1280);
    await_link(sim, a.end, b.end);
    sim.run_for(kMillisecond);
    EXPECT_EQ(b.end.cable.mtu, 1280);
    b.send(0, 20, SOFTIB_MTU);
    sim.await("the packets", [&] { return a.received[0] == 20; });
}

TEST_F(Training, OtherFabricsAndEqualGuidsAreRefused) {
    auto& other = sim.add<EthernetSegment>();
    auto& c = sim.add<LinkOnlyNode>(other, 1);
    auto& twin = sim.add<LinkOnlyNode>(other, 1);
    auto& other_fabric = sim.add<LinkOnlyNode>(other, 2);
    other_fabric.end.cable.fabric = 7;
    sim.run_for(5 * kSecond);
    for (LinkOnlyNode* node : {&c, &twin, &other_fabric}) {
        EXPECT_EQ(node->end.port.state, IB_PORT_DOWN);
    }
    EXPECT_EQ(c.end.times_logged("has this GUID"), 1);
}

TEST_F(Training, ManagementInitializesBothEndsOrDisablesOne) {
    softib_port_set_state(&a.end.port, IB_PORT_INIT);
    a.end.request(SOFTIB_LINK_INITIALIZE);
    sim.run_for(kMillisecond);
    EXPECT_EQ(b.end.port.state, IB_PORT_INIT);

    a.end.request(SOFTIB_LINK_DISABLE);
    sim.run_for(5 * kSecond);
    EXPECT_EQ(a.end.port.phys.state, IB_PORT_PHYS_STATE_DISABLED);
    EXPECT_EQ(b.end.port.state, IB_PORT_DOWN);

    a.end.request(SOFTIB_LINK_POLL);
    await_link(sim, a.end, b.end);
}

TEST_F(Retry, ResendsJustTheLostFrame) {
    drop_data_frame(5);
    transfer(100);
    EXPECT_EQ(a.end.count(SOFTIB_CABLE_RESENDS), 1);
}

TEST_F(Retry, ProbeRepairsALostTailAndIsQuickerTheNextTime) {
    for (const Time limit : {17 * kMillisecond, 3 * kMillisecond}) {
        sim.run_for(100 * kMillisecond);
        drop_data_frame(1);
        const Time start = sim.now();
        transfer(1, 8);
        EXPECT_LT(sim.now() - start, limit);
    }
    EXPECT_EQ(a.end.count(SOFTIB_CABLE_RESENDS), 2);
}

TEST_F(Retry, LostResendIsRepairedWithoutAProbe) {
    sim.run_for(kMillisecond);
    const uint64_t probes = a.end.count(SOFTIB_CABLE_PROBES);
    const __be32 lost_seq = cpu_to_be32(a.end.cable.retry.next_seq + 5);
    ethernet.filter = [lost_seq, losses = 2](const Nic&, const Bytes& frame) mutable {
        return !is_of_type(frame, SOFTIB_FRAME_DATA) ||
               reinterpret_cast<const softib_data*>(frame.data())->seq != lost_seq || losses-- <= 0;
    };
    transfer(1000, SOFTIB_MTU);
    EXPECT_EQ(a.end.count(SOFTIB_CABLE_RESENDS), 2);
    EXPECT_EQ(a.end.count(SOFTIB_CABLE_PROBES), probes);
}

TEST_F(Retry, FramesAreFilledAgainAndFreedWhenIdle) {
    transfer(200, SOFTIB_MTU);
    sim.run_for(100 * kMillisecond);
    EXPECT_GT(a.end.cable.framer.spares, 100);
    EXPECT_EQ(a.end.nic.frames_in_use(), a.end.cable.framer.spares);
    sim.run_for(2 * kSecond);
    EXPECT_EQ(a.end.nic.frames_in_use(), 0);
}

TEST_F(Retry, WindowStartsSmallAndGrowsToItsLimitOnALongPath) {
    const softib_retry& retry = a.end.cable.retry;
    ethernet.latency = 30 * kMillisecond;
    sim.run_for(kSecond);
    a.send(0, 9000, SOFTIB_MTU);
    sim.run_for(ethernet.latency);
    EXPECT_EQ(retry.next_seq - retry.acked, 10);
    sim.await(
        "a full window", [&] { return retry.next_seq - retry.acked >= SOFTIB_MAX_UNACKED - 5; },
        2 * kSecond);
    sim.await("the packets", [&] { return b.received[0] == 9000; });
}

TEST_F(Retry, SlowEthernetCausesNoResend) {
    ethernet.latency = 50 * kMillisecond;
    transfer(200);
    EXPECT_EQ(a.end.count(SOFTIB_CABLE_RESENDS), 0);
}

TEST_F(Retry, SmallPacketsShareFrames) {
    sim.run_for(kMillisecond);
    const uint64_t before = a.end.count(SOFTIB_TX_FRAMES);
    transfer(160, 64);
    EXPECT_EQ(a.end.count(SOFTIB_TX_FRAMES) - before, 10);
}

TEST_F(Retry, PathBelowTheBaseMtuIsNamedInTheLog) {
    ethernet.filter = [](const Nic&, const Bytes& frame) { return frame.size() <= 1000; };
    a.send(0, 1, SOFTIB_MTU);
    sim.await(
        "the verdict", [&] { return a.end.times_logged("check the MTU") == 1; }, 60 * kSecond);
}

TEST_F(Retry, BadFramesAreCountedByReason) {
    Bytes data = transfer_one_frame();
    const auto expect_drop = [&](const Bytes& frame, const Nic& from, softib_counter reason) {
        const uint64_t before = b.end.count(reason);
        b.end.nic.arrive(frame, from.mac);
        sim.run_for(10 * kMicrosecond);
        EXPECT_EQ(b.end.count(reason), before + 1) << softib_counter_names[reason];
    };
    const auto changed = [&](size_t offset) {
        Bytes frame = data;
        frame[offset] ^= 1;
        return frame;
    };
    const Nic& peer = a.end.nic;
    expect_drop({data.begin(), data.end() - 1}, peer, SOFTIB_DROP_FRAME_TRUNCATED);
    expect_drop(changed(offsetof(struct softib_frame_header, magic)), peer,
                SOFTIB_DROP_FRAME_FOREIGN);
    expect_drop(changed(offsetof(struct softib_frame_header, version)), peer,
                SOFTIB_DROP_FRAME_VERSION);
    expect_drop(changed(offsetof(softib_data, seq)), peer, SOFTIB_DROP_FRAME_CORRUPT);
    expect_drop(data, b.end.nic, SOFTIB_DROP_FRAME_STRANGER);
    expect_drop(data, peer, SOFTIB_DROP_FRAME_DUPLICATE);
    transfer(10);
}

TEST_F(Retry, FrameJustBeyondTheWindowIsDropped) {
    Bytes data = transfer_one_frame();
    softib_frame frame{data.data(), static_cast<u32>(data.size()), {}};
    softib_frame_data(&frame)->seq = htobe32(b.end.cable.arrivals.expected + SOFTIB_MAX_UNACKED);
    softib_frame_finalize(&frame, SOFTIB_FRAME_DATA, 0, softib_cable_id(&b.end.cable));
    b.end.nic.arrive(data, a.end.nic.mac);
    sim.run_for(10 * kMicrosecond);
    EXPECT_EQ(b.end.count(SOFTIB_DROP_FRAME_DUPLICATE), 1);
    EXPECT_EQ(b.received[0], 1);
    transfer(10);
}

// Advances the sequence and credit counters by @distance. Nothing may be in flight.
void advance_counters(CableEnd& end, uint32_t distance) {
    softib_retry& retry = end.cable.retry;
    softib_arrivals& arrivals = end.cable.arrivals;
    for (u32* counter :
         {&retry.serial, &retry.echo, &retry.next_seq, &retry.acked, &retry.written, &arrivals.echo,
          &arrivals.expected, &arrivals.frontier, &arrivals.ack_sent}) {
        *counter += distance;
    }
    for (softib_lane& lane : end.port.lanes.lane) {
        for (u32* counter : {&lane.fctbs, &lane.fccl, &lane.abr, &lane.advertised}) {
            *counter += distance;
        }
    }
}

TEST_F(Retry, CountersWrapUnderLoss) {
    for (const uint32_t goal : {0x80000000U, 0U}) {
        ethernet.faults = {};
        sim.run_for(100 * kMillisecond);
        const uint32_t distance = goal - 100 - a.end.cable.retry.next_seq;
        for (LinkOnlyNode* node : {&a, &b}) {
            advance_counters(node->end, distance);
        }
        ethernet.faults = {.drop = 0.1, .duplicate = 0.1, .reorder = 0.1};
        // Use an unused VL, whose credit counters are as near to wrapping as the sequence numbers.
        const uint8_t vl = goal ? 1 : 2;
        a.send(vl, 600);
        sim.await("the packets", [&] { return b.received[vl] == 600; });
        sim.await(
            "the credits", [&] { return all_credits_returned(a.end, b.end); }, 5 * kSecond);
    }
}

TEST_F(Credits, StarvedLaneStopsWithoutADropWhileOthersMoveAndThenResumes) {
    constexpr uint32_t kBlocksEach = 65;
    b.end.block(BIT(0));
    a.send(0, 4400, SOFTIB_MTU);
    sim.run_for(kSecond);
    const uint32_t stopped_at = a.sent[0];
    EXPECT_NEAR(stopped_at, kLaneBlocks / double{kBlocksEach}, 1.1);
    EXPECT_EQ(b.end.port.lanes.lane[0].held_blocks, stopped_at * kBlocksEach);
    EXPECT_GT(a.end.count(SOFTIB_CREDIT_STALLS), 0);

    a.send(1, 400, SOFTIB_MTU);
    a.send(SOFTIB_VL15, 10, 256);
    sim.run_for(30 * kSecond);
    EXPECT_EQ(b.received[1], 400);
    EXPECT_EQ(b.received[SOFTIB_VL15], 10);
    EXPECT_EQ(a.sent[0], stopped_at);
    EXPECT_EQ(b.received[0], 0);

    b.end.block(0);
    sim.await(
        "the lane to resume", [&] { return b.received[0] == 4400; }, 20 * kMillisecond);
    sim.await(
        "the credits", [&] { return all_credits_returned(a.end, b.end); }, 2 * kSecond);
}

TEST_F(Credits, ComeBackForPacketsThatWereDamaged) {
    ethernet.filter = [&](const Nic& from, Bytes frame) {
        if (!is_of_type(frame, SOFTIB_FRAME_DATA)) {
            return true;
        }
        frame.back() ^= 1;
        b.end.nic.arrive(frame, from.mac);
        return false;
    };
    b.end.filter = [](const softib_packet&) { return false; };
    a.send(0, 800, SOFTIB_MTU);
    sim.await("every ICRC to fail", [&] { return b.end.count(SOFTIB_DROP_ICRC) == 800; });
    sim.await(
        "the credits", [&] { return all_credits_returned(a.end, b.end); }, 3 * kSecond);
}

TEST_F(Credits, Vl15GoesFirstAndLanesShareByWeight) {
    const softib_arbiter_entry entries[SOFTIB_ARBITER_ENTRIES] = {{0, 195}, {1, 65}};
    softib_arbiter_load(&a.end.port.qos.arbiter.low, entries);
    sim.run_for(kMillisecond);
    a.send(0, 6, SOFTIB_MTU);
    a.send(1, 3, SOFTIB_MTU);
    a.send(SOFTIB_VL15, 1, 256);
    sim.run_for(kMillisecond);
    EXPECT_EQ(b.arrival_order, (Bytes{15, 0, 0, 0, 1, 0, 0, 0, 1, 1}));
}

FaultRates draw_faults(Random& random) {
    const auto rate = [&] { return random.one_of({0.0, 0.01, 0.05, 0.2}); };
    return {.drop = rate(), .duplicate = rate(), .reorder = rate(), .delay = rate() / 4};
}

void carry_everything(uint64_t seed) {
    Simulation sim(seed);
    Random& random = sim.random;
    auto& ethernet = sim.add<EthernetSegment>();
    ethernet.faults = draw_faults(random);
    const std::array nodes{&sim.add<LinkOnlyNode>(ethernet, 1),
                           &sim.add<LinkOnlyNode>(ethernet, 2)};
    for (LinkOnlyNode* node : nodes) {
        node->end.nic.set_mtu(random.between(1280, random.one_of({1500, 9500})));
        node->end.nic.backlog_limit = random.one_of({16, 1024});
        node->end.nic.allocation_failure = random.one_of({0.0, 0.1});
        node->end.port.lanes.buffer_blocks = random.one_of({66, 300, kLaneBlocks});
    }
    watch_credits(sim, nodes[0]->end, nodes[1]->end);
    await_link(sim, nodes[0]->end, nodes[1]->end, 10 * kSecond);

    size_t total = 0;
    for (int round = 0; round < 20; round++) {
        LinkOnlyNode& node = *nodes[random.between(0, 1)];
        const uint32_t packets = random.between(1, 60);
        node.send(random.one_of({0, 1, 2, 14}), packets, random.one_of({0, 0, 1, SOFTIB_MTU}));
        total += packets;
        node.end.block(random.one_of({0, 0, 1, 6}));
        sim.run_for(random.between(0, kMillisecond));
    }
    for (LinkOnlyNode* node : nodes) {
        node->end.block(0);
    }
    sim.await(
        "every packet",
        [&] { return nodes[0]->arrival_order.size() + nodes[1]->arrival_order.size() == total; },
        30 * kSecond);
    sim.await(
        "the credits", [&] { return all_credits_returned(nodes[0]->end, nodes[1]->end); },
        30 * kSecond);
}

TEST(Seeded, CableDeliversEachPacketOnceAndInOrder) {
    for_each_seed(60, carry_everything);
}

}  // namespace
}  // namespace softib::sim
