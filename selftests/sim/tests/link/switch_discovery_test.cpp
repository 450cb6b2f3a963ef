// SPDX-License-Identifier: GPL-2.0
// Tests which ports link up with each other on an Ethernet segment where a switch offers ports.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "fixtures/bulk_writes.hpp"
#include "fixtures/lan.hpp"
#include "fixtures/seeds.hpp"

namespace softib::sim {
namespace {

struct SwitchDiscovery : testing::Test, Lan {};

TEST_F(SwitchDiscovery, HcasOnTheSwitchsOwnNetdevJoinLikeAnyOther) {
    Switch& sw = add_switch();
    Hca& own = add_hca(0x60, &sw.offered.front().nic);
    Hca& remote = add_hca(1);
    Hca& beside_remote = add_hca(2, &remote.end.nic);
    await_all(sw);
    send_datagrams(own, remote);
    send_datagrams(remote, beside_remote);
    send_datagrams(beside_remote, own);
}

TEST_F(SwitchDiscovery, HcasThatComeInTurnTakeTheirPortsNumbersAsLids) {
    Switch& sw = add_switch();
    for (int number = 1; number <= 4; number++) {
        Hca& hca = add_hca(9 - number);
        EXPECT_EQ(await_port(hca, sw), number);
        EXPECT_EQ(hca.port().addr.lid, number);
    }
}

TEST_F(SwitchDiscovery, ReturningHostGetsItsOldPortThoughANewOneCameMeanwhile) {
    Switch& sw = add_switch();
    Hca& early = add_hca(1);
    EXPECT_EQ(await_port(early, sw), 1);
    early.pause(kNever);
    sim.run_for(20 * kSecond);
    EXPECT_EQ(sw.port(1).state, IB_PORT_DOWN);
    EXPECT_EQ(await_port(add_hca(2), sw), 2);
    // At the second restart, the switch has not yet noticed that the host was gone.
    for (int time = 0; time < 2; time++) {
        sim.run_for(5 * kSecond);
        early.end.restart();
        EXPECT_EQ(await_port(early, sw), 1);
    }
    EXPECT_EQ(sw.offered.size(), 3);
}

TEST_F(SwitchDiscovery, FullSwitchGivesAwayThePortOfAHostThatHasLeft) {
    Switch& sw = add_switch(1);
    Hca& early = add_hca(1);
    await_port(early, sw);
    Hca& late = add_hca(2);
    sim.run_for(5 * kSecond);
    EXPECT_EQ(late.port().state, IB_PORT_DOWN);
    EXPECT_EQ(softib_cable_current_hint(&late.end.cable), SOFTIB_HINT_SWITCH_FULL);
    set_pulled(early, early.port(), true);
    EXPECT_EQ(await_port(late, sw), 1);
}

TEST_F(SwitchDiscovery, HcasBesideAFullSwitchDoNotPair) {
    await_port(add_hca(1), add_switch(1));
    sim.run_for(200 * kMillisecond);
    add_hca(2);
    add_hca(3);
    sim.run_for(5 * kSecond);
    EXPECT_EQ(hcas[1]->port().state, IB_PORT_DOWN);
}

TEST_F(SwitchDiscovery, PulledCablesStayOutUntilPluggedAtEitherEnd) {
    Switch& sw = add_switch();
    for (int guid = 1; guid <= 3; guid++) {
        await_port(add_hca(guid), sw);
    }
    for (const bool pulled : {true, false}) {
        set_pulled(sw.host, sw.port(1), pulled);
        set_pulled(sw.host, sw.port(2), pulled);
        set_pulled(*hcas[2], hcas[2]->port(), pulled);
        sim.run_for(pulled ? 20 * kSecond : kMillisecond);
        for (int i = 0; i < 3; i++) {
            EXPECT_EQ(hcas[i]->end.is_active(), !pulled);
            EXPECT_EQ(port_of(*hcas[i], sw), pulled ? 0 : i + 1);
        }
    }
    send_datagrams(*hcas[0], *hcas[2]);
}

TEST_F(SwitchDiscovery, HcaLearnsAtOnceOfALostGoodbyeThoughTheFirstPortIsPulled) {
    Switch& sw = add_switch();
    await_port(add_hca(1), sw);
    Hca& hca = add_hca(2);
    await_port(hca, sw);
    set_pulled(sw.host, sw.port(1), true);
    sw.offered[1].nic.muted = true;
    set_pulled(sw.host, sw.port(2), true);
    sw.offered[1].nic.muted = false;
    sim.run_for(2 * kSecond);
    EXPECT_EQ(hca.port().state, IB_PORT_DOWN);
}

TEST_F(SwitchDiscovery, IdlePairMovesToALaterSwitch) {
    await_link(sim, add_hca(1).end, add_hca(0x60).end);
    sim.run_for(5 * kSecond);
    await_all(add_switch());
    send_datagrams(*hcas[0], *hcas[1]);
}

TEST_F(SwitchDiscovery, PairInUseMovesToASwitchAndKeepsItsConnection) {
    Hca& a = add_hca(1);
    Hca& b = add_hca(2);
    await_link(sim, a.end, b.end);
    a.end.nic.bottleneck = &sim.add<Bottleneck>(20'000'000, 50'000);
    const auto& writes = sim.add<BulkWrites>(a, b);
    sim.run_for(100 * kMillisecond);
    await_all(add_switch());
    const uint64_t before = writes.completed;
    sim.run_for(5 * kSecond);
    EXPECT_GT(writes.completed, before);
    EXPECT_EQ(a.end.events, (std::vector{IB_EVENT_LID_CHANGE, IB_EVENT_PORT_ACTIVE}));
    EXPECT_EQ(b.end.events, a.end.events);
}

TEST_F(SwitchDiscovery, PairStaysThoughItWasPinnedJustBeforeTheSwitchCame) {
    Hca& pinned = add_hca(1);
    Hca& other = add_hca(2);
    await_link(sim, pinned.end, other.end);
    sim.run_for(5500 * kMillisecond);
    reconfigure(pinned, [&] { softib_cable_set_pairing(&pinned.end.cable, 0, 2); });
    sim.run_for(kMillisecond);
    add_switch();
    sim.run_for(5 * kSecond);
    EXPECT_TRUE(pinned.end.is_cabled_to(other.end));
    EXPECT_EQ(pinned.end.count(SOFTIB_LINK_DOWNED), 0);
}

TEST_F(SwitchDiscovery, FabricNumbersKeepSubnetsApart) {
    Switch& plain = add_switch();
    Switch& seventh = add_switch(16, 0x51, 7);
    for (const uint32_t fabric : {0, 7, 8, 8}) {
        add_hca(hcas.size() + 1).end.cable.fabric = fabric;
    }
    sim.run_for(5 * kSecond);
    EXPECT_EQ(port_of(*hcas[0], plain), 1);
    EXPECT_EQ(port_of(*hcas[1], seventh), 1);
    EXPECT_TRUE(hcas[2]->end.is_cabled_to(hcas[3]->end));
}

TEST_F(SwitchDiscovery, PinnedPortsAcceptOnlyTheirPeer) {
    Switch& first = add_switch();
    Switch& second = add_switch(16, 0x51);
    for (const uint64_t peer : {2, 1, 0x51, 0x99}) {
        add_hca(hcas.size() + 1).end.cable.pinned_guid = peer;
    }
    sim.run_for(5 * kSecond);
    EXPECT_TRUE(hcas[0]->end.is_cabled_to(hcas[1]->end));
    EXPECT_EQ(port_of(*hcas[2], second), 1);
    EXPECT_EQ(hcas[3]->port().state, IB_PORT_DOWN);
    EXPECT_EQ(first.port(1).state, IB_PORT_DOWN);
}

TEST_F(SwitchDiscovery, SwitchesJoinOnlyByAPinnedPortAndHcasTakeOneOfThem) {
    Switch& first = add_switch();
    Switch& second = add_switch(16, 0x51);
    Hca& hca = add_hca(1);
    sim.run_for(5 * kSecond);
    EXPECT_EQ(port_of(hca, first) + port_of(hca, second), 1);
    EXPECT_EQ(first.offered.size() + second.offered.size(), 3);

    CableEnd& uplink = second.offered.back();
    uplink.cable.pinned_guid = kSwitchGuid;
    sim.run_for(3 * kSecond);
    EXPECT_EQ(uplink.port.state, IB_PORT_INIT);
    EXPECT_EQ(uplink.cable.peer.identity.guid, kSwitchGuid);
}

void join_many_hcas(uint64_t seed, const FaultRates& faults) {
    Lan lan(seed);
    Random& random = lan.sim.random;
    lan.ethernet.faults = faults;
    Switch& sw = lan.add_switch();
    lan.sim.run_for(random.one_of<Time>({0, random.between(0, 3 * kSecond)}));
    for (auto left = random.between(3, 8); left; left--) {
        lan.add_hca(random.one_of({0, 0x100}) + left);
    }
    lan.await_all(sw);

    std::set<int> lids;
    for (const Hca* hca : lan.hcas) {
        lids.insert(hca->port().addr.lid);
        EXPECT_EQ(hca->end.times_logged("cabled to each other"), 0);
    }
    EXPECT_EQ(lids.size(), lan.hcas.size());
    lan.send_datagrams(*lan.hcas.front(), *lan.hcas.back());
}

TEST(Seeded, ManyHcasJoinASwitchWithinThreeSeconds) {
    for_each_seed(40, [](uint64_t seed) { join_many_hcas(seed, {}); });
}

TEST(Seeded, ManyHcasJoinASwitchWithinThreeSecondsOnALossyEthernet) {
    for_each_seed(100, [](uint64_t seed) {
        join_many_hcas(seed, {.drop = 0.05, .duplicate = 0.05, .reorder = 0.2});
    });
}

}  // namespace
}  // namespace softib::sim
