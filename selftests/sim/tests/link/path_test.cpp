// SPDX-License-Identifier: GPL-2.0
// Tests that a cable finds its path's MTU, follows its peer, and obeys only those who have its key.
#include <gtest/gtest.h>

#include "fixtures/bulk_writes.hpp"
#include "fixtures/seeds.hpp"
#include "simulator/link_only_node.hpp"

namespace softib::sim {
namespace {

constexpr siphash_key_t kKey{{1, 2}};
constexpr siphash_key_t kOtherKey{{1, 3}};

struct TwoHcas : testing::Test {
    void start_traffic() {
        await_link(sim, a.end, b.end);
        a.end.nic.bottleneck = &bottleneck;
        writes = &sim.add<BulkWrites>(a, b);
        sim.run_for(50 * kMillisecond);
    }

    void expect_undisturbed() {
        sim.run_for(300 * kMillisecond);
        const uint64_t before = writes->completed;
        sim.run_for(100 * kMillisecond);
        EXPECT_GE(writes->completed - before, 0.8 * bottleneck.capacity(100 * kMillisecond));
        EXPECT_EQ(a.end.count(SOFTIB_LINK_DOWNED) + b.end.count(SOFTIB_LINK_DOWNED), 0);
    }

    // Returns the next frame of @type that @a sends.
    Bytes overhear(softib_frame_type type) {
        Bytes heard;
        ethernet.filter = [&](const Nic& from, const Bytes& frame) {
            if (&from == &a.end.nic && frame[offsetof(struct softib_frame_header, type)] == type) {
                heard = frame;
            }
            return true;
        };
        sim.await(
            "a frame", [&] { return !heard.empty(); }, 3 * kSecond);
        ethernet.filter = nullptr;
        sim.run_for(kMillisecond);
        return heard;
    }

    Simulation sim;
    Bottleneck& bottleneck = sim.add<Bottleneck>(100'000'000, 100'000);
    EthernetSegment& ethernet = sim.add<EthernetSegment>();
    Hca& a = sim.add<Hca>(ethernet, 1);
    Hca& b = sim.add<Hca>(ethernet, 2);
    const BulkWrites* writes = nullptr;
};

struct PathMtu : TwoHcas {
    PathMtu() {
        a.end.nic.set_mtu(9000);
        b.end.nic.set_mtu(9000);
    }
};

TEST_F(PathMtu, NarrowPathIsFoundWithoutLosingData) {
    ethernet.path_mtu = 1500;
    start_traffic();
    expect_undisturbed();
    EXPECT_EQ(a.end.cable.path_mtu.size, 1500);
    EXPECT_EQ(b.end.cable.path_mtu.size, 1500);
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(PathMtu, FallsBackUnderTrafficAndGrowsAgain) {
    start_traffic();
    EXPECT_EQ(a.end.cable.path_mtu.size, 9000);
    ethernet.path_mtu = 1333;
    expect_undisturbed();
    EXPECT_EQ(a.end.cable.path_mtu.size, 1333);
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 0);

    ethernet.path_mtu = 4000;
    a.end.nic.bottleneck = &sim.add<Bottleneck>(1'000'000, 100'000);
    sim.await(
        "a larger MTU", [&] { return a.end.cable.path_mtu.size == 4000; }, 60 * kSecond);
}

TEST_F(PathMtu, FollowsEitherNetdevWithTheLinkUp) {
    start_traffic();
    for (Hca* hca : {&a, &b}) {
        for (const uint32_t mtu : {1280, 9000}) {
            hca->end.nic.set_mtu(mtu);
            expect_undisturbed();
            EXPECT_EQ(a.end.cable.path_mtu.size, mtu);
        }
    }
}

void carry_while_the_mtu_changes(uint64_t seed) {
    Simulation sim(seed);
    Random& random = sim.random;
    auto& ethernet = sim.add<EthernetSegment>();
    auto& a = sim.add<LinkOnlyNode>(ethernet, 1);
    auto& b = sim.add<LinkOnlyNode>(ethernet, 2);
    a.end.cable.key = b.end.cable.key = random.chance(0.5) ? &kKey : nullptr;
    await_link(sim, a.end, b.end);
    const auto rate = [&] { return random.one_of({0.0, 0.02, 0.1}); };
    ethernet.faults = {.drop = rate(), .duplicate = rate(), .reorder = rate()};
    b.end.nic.allocation_failure = rate();
    for (int round = 0; round < 20; round++) {
        (random.chance(0.5) ? a : b).end.nic.set_mtu(random.one_of({1280, 1500, 9216, 9216}));
        ethernet.path_mtu = random.one_of<size_t>({SOFTIB_BASE_MTU, 1500, 9216, 9216});
        a.send(0, 30);
        sim.run_for(random.between(0, 5 * kMillisecond));
    }
    sim.await(
        "every packet", [&] { return b.received[0] == 600; }, 30 * kSecond);
}

TEST(Seeded, CableDeliversEachPacketWhileTheMtuChanges) {
    for_each_seed(40, carry_while_the_mtu_changes);
}

using Address = TwoHcas;

TEST_F(Address, EitherEndMayChangeItsMacUnderTraffic) {
    start_traffic();
    for (Hca* hca : {&a, &b}) {
        hca->end.nic.change_address(true);
        expect_undisturbed();
    }
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(Address, NatMayChangeEitherEndsPortUnderTraffic) {
    a.end.cable.reach = b.end.cable.reach = SOFTIB_REACH_ONE;
    start_traffic();
    for (Hca* hca : {&a, &b}) {
        hca->end.nic.change_address(false);
        sim.run_for(300 * kMillisecond);
        expect_undisturbed();
    }
}

TEST_F(Address, StrangerCannotDrawTheCableToItself) {
    await_link(sim, a.end, b.end);
    const softib_carrier_addr stranger{{9}};
    const Bytes replayed = overhear(SOFTIB_FRAME_STATUS);
    // This one is new and has the session numbers, which hellos reveal, but not the cookie.
    Bytes forged = replayed;
    softib_frame frame{forged.data(), static_cast<u32>(forged.size()), {}};
    auto* status = reinterpret_cast<softib_status*>(forged.data());
    status->serial = htobe32(b.end.cable.arrivals.echo + 1);
    status->cookie ^= 1;
    softib_frame_finalize(&frame, SOFTIB_FRAME_STATUS, 0, softib_cable_id(&b.end.cable));

    b.end.nic.arrive(replayed, stranger);
    b.end.nic.arrive(forged, stranger);
    sim.run_for(kMillisecond);
    EXPECT_EQ(b.end.count(SOFTIB_DROP_FRAME_STRANGER), 2);
    EXPECT_EQ(b.end.times_logged("has moved"), 0);
}

using Key = TwoHcas;

TEST_F(Key, EqualKeysCarryTraffic) {
    a.end.cable.key = b.end.cable.key = &kKey;
    start_traffic();
    expect_undisturbed();
    EXPECT_EQ(a.end.cable.path_mtu.size, 1500);
}

TEST_F(Key, ListenerTellsACallerWithAnotherKeyOrNone) {
    a.end.cable.reach = SOFTIB_REACH_ONE;
    b.end.cable.reach = SOFTIB_REACH_CALLERS;
    b.end.cable.key = &kKey;
    for (const siphash_key_t* key : {&kOtherKey, static_cast<const siphash_key_t*>(nullptr)}) {
        a.end.cable.key = key;
        sim.run_for(5 * kSecond);
        for (const Hca* hca : {&a, &b}) {
            EXPECT_EQ(hca->port().state, IB_PORT_DOWN);
            EXPECT_EQ(softib_cable_current_hint(&hca->end.cable), SOFTIB_HINT_KEY);
            EXPECT_EQ(hca->end.times_logged("another key"), 1);
        }
    }
    a.end.cable.key = &kKey;
    await_link(sim, a.end, b.end);
    EXPECT_EQ(softib_cable_current_hint(&a.end.cable), SOFTIB_HINT_NONE);
}

TEST_F(Key, FrameCannotBeReflectedToItsSender) {
    a.end.cable.key = b.end.cable.key = &kKey;
    start_traffic();
    a.end.nic.arrive(overhear(SOFTIB_FRAME_DATA), b.end.nic.mac);
    expect_undisturbed();
    EXPECT_EQ(a.end.count(SOFTIB_DROP_FRAME_STRANGER), 1);
}

using Version = TwoHcas;

TEST_F(Version, OtherVersionIsNamed) {
    b.end.nic.muted = true;
    Bytes hello = overhear(SOFTIB_FRAME_HELLO);
    hello[offsetof(struct softib_frame_header, version)] = 2;
    a.end.nic.arrive(hello, b.end.nic.mac);
    sim.run_for(kMillisecond);
    EXPECT_EQ(a.end.times_logged("speaks version 2"), 1);
    EXPECT_EQ(softib_cable_current_hint(&a.end.cable), SOFTIB_HINT_VERSION);
}

}  // namespace
}  // namespace softib::sim
