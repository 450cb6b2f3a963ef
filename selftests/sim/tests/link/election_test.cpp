// SPDX-License-Identifier: GPL-2.0
// Tests that the HCAs of an Ethernet segment form one subnet by themselves, and keep their LIDs.
#include <gtest/gtest.h>

#include <set>

#include "fixtures/bulk_writes.hpp"
#include "fixtures/lan.hpp"
#include "fixtures/seeds.hpp"

namespace softib::sim {
namespace {

// Does what the module's work item does for the HCAs, which needs the kernel.
struct ElectingLan : Lan {
    using Lan::Lan;

    Hca& add_host(uint64_t guid) {
        Hca& hca = add_hca(guid);
        hca.end.work = [this, &hca] {
            if (!softib_cable_wants_switch(&hca.end.cable) || elected.contains(&hca)) {
                return;
            }
            auto& sw = sim.add<Switch>(sim.add<Node>("elected"), sim.random.next() | 1, 16, true);
            sw.offer(ethernet, 0, true);
            elected[&hca] = &sw;
            elections++;
        };
        return hca;
    }

    void add_hosts(int count) {
        while (count--) {
            add_host(hcas.size() + 1);
            sim.run_for(kSecond);
        }
    }

    // The host stops without a word, and so does a switch that it runs.
    void crash(Hca& hca) {
        hca.pause(kNever);
        std::erase(hcas, &hca);
        if (const auto entry = elected.extract(&hca)) {
            entry.mapped()->host.pause(kNever);
        }
    }

    void reboot(Hca& hca) {
        hca.port().addr.lid = 0;
        hca.end.restart();
        hcas.push_back(&hca);
    }

    bool is_one_subnet() const {
        if (hcas.size() == 2 && hcas[0]->end.is_cabled_to(hcas[1]->end)) {
            return true;
        }
        return std::ranges::any_of(elected, [&](const auto& entry) {
            return std::ranges::all_of(hcas,
                                       [&](Hca* hca) { return port_of(*hca, *entry.second); });
        });
    }

    void await_one_subnet(Time limit) {
        sim.await(
            "one subnet", [&] { return is_one_subnet(); }, limit);
        sim.run_for(kMillisecond);
    }

    std::map<uint64_t, int> lids() const {
        std::map<uint64_t, int> result;
        for (const Hca* hca : hcas) {
            result[hca->port().addr.guid] = hca->port().addr.lid;
        }
        return result;
    }

    static softib_hint hint_of(const CableEnd& end) {
        return softib_cable_current_hint(&end.cable);
    }

    std::map<const Hca*, Switch*> elected;
    int elections = 0;
};

struct Election : testing::Test, ElectingLan {};

TEST_F(Election, TwoHostsNeedNoSwitchAndAThirdGetsOneFromTheLowestGuid) {
    add_hosts(2);
    sim.run_for(5 * kSecond);
    EXPECT_EQ(elections, 0);
    add_host(3);
    await_one_subnet(500 * kMillisecond);
    EXPECT_EQ(elections, 1);
    EXPECT_TRUE(elected.contains(hcas[0]));
    EXPECT_EQ(lids(), (std::map<uint64_t, int>{{1, 1}, {2, 2}, {3, 3}}));
    send_datagrams(*hcas[2], *hcas[0]);
}

TEST_F(Election, ConnectionSurvivesNewcomersAndAnExplicitSwitch) {
    Hca& a = add_host(5);
    Hca& b = add_host(6);
    await_link(sim, a.end, b.end);
    a.end.nic.bottleneck = &sim.add<Bottleneck>(20'000'000, 50'000);
    const auto& writes = sim.add<BulkWrites>(a, b);
    add_host(1);
    add_host(2);
    await_one_subnet(2 * kSecond);
    const auto before = lids();
    await_all(add_switch());
    const uint64_t completed = writes.completed;
    sim.run_for(8 * kSecond);
    EXPECT_GT(writes.completed, completed);
    EXPECT_EQ(lids(), before);
    for (const Hca* hca : hcas) {
        EXPECT_EQ(hca->end.count(SOFTIB_LINK_DOWNED), 0);
        EXPECT_EQ(hca->end.times_logged("another subnet"), 0);
    }
    EXPECT_EQ(elected.begin()->second->offered.back().times_logged("another subnet"), 0);
}

TEST_F(Election, NewcomerGivesUpTheLidThatItProposedInVain) {
    add_hosts(2);
    Hca& late = add_host(0x100);
    late.end.cable.training.lid = 1;
    await_one_subnet(3 * kSecond);
    EXPECT_EQ(lids(), (std::map<uint64_t, int>{{1, 1}, {2, 2}, {0x100, 3}}));
}

TEST_F(Election, PairThatAnSmHasConfiguredStaysActiveToo) {
    add_hosts(2);
    for (Hca* hca : hcas) {
        hca->port().self_start = false;
        hca->port().addr.lid += 40;
    }
    add_host(3);
    await_one_subnet(2 * kSecond);
    EXPECT_EQ(hcas[0]->end.count(SOFTIB_LINK_DOWNED), 0);
    EXPECT_EQ(hcas[0]->port().addr.lid, 41);
    send_datagrams(*hcas[2], *hcas[0]);
}

TEST_F(Election, EveryHcaHasItsLidAfterTheSwitchsHostRestarts) {
    for (const uint64_t guid : {7, 8, 1, 9}) {
        add_host(guid);
        sim.run_for(kSecond);
    }
    const auto before = lids();
    for (const Time absence : {kSecond, 8 * kSecond, 60 * kSecond}) {
        Hca& host = *const_cast<Hca*>(elected.begin()->first);
        crash(host);
        sim.run_for(absence);
        reboot(host);
        await_one_subnet(15 * kSecond);
        EXPECT_EQ(lids(), before);
        sim.run_for(5 * kSecond);
    }
}

TEST_F(Election, SurvivorsFormAgainDownToAPair) {
    add_hosts(4);
    auto expected = lids();
    for (const uint64_t guid : {1, 2}) {
        crash(*hcas[0]);
        expected.erase(guid);
        await_one_subnet(15 * kSecond);
        EXPECT_EQ(lids(), expected);
        send_datagrams(*hcas.back(), *hcas.front());
    }
}

TEST_F(Election, SubnetsMergeWhenAPartitionHeals) {
    std::set<const Nic*> left;
    ethernet.connects = [&](const Nic& from, const Nic& to) {
        return left.contains(&from) == left.contains(&to);
    };
    for (uint64_t guid = 1; guid <= 5; guid++) {
        const Nic& nic = add_host(guid).end.nic;
        left.insert(guid <= 2 ? &nic : nullptr);
    }
    sim.run_for(5 * kSecond);
    EXPECT_FALSE(is_one_subnet());
    const auto before = lids();
    ethernet.connects = nullptr;
    await_one_subnet(3 * kSecond);
    // Only two LIDs were given twice.
    EXPECT_EQ(
        std::ranges::count_if(
            lids(), [&](const auto& entry) { return before.at(entry.first) != entry.second; }),
        2);
    send_datagrams(*hcas[0], *hcas[2]);
    send_datagrams(*hcas[1], *hcas[3]);
}

TEST_F(Election, TwoExplicitSwitchesAreReportedUntilTheyAreJoined) {
    Switch& first = add_switch();
    add_hosts(1);
    Switch& second = add_switch(16, 0x51);
    sim.run_for(5 * kSecond);
    for (const CableEnd* end : {&hcas[0]->end, &first.offered.back(), &second.offered.back()}) {
        EXPECT_EQ(hint_of(*end), SOFTIB_HINT_SPLIT);
        EXPECT_EQ(end->times_logged("another subnet"), 1);
    }
    second.offered.back().cable.pinned_guid = kSwitchGuid;
    sim.run_for(8 * kSecond);
    for (const CableEnd* end : {&hcas[0]->end, &first.offered.back(), &second.offered.back()}) {
        EXPECT_EQ(hint_of(*end), SOFTIB_HINT_NONE);
    }
}

TEST_F(Election, PinnedPairBesideAnotherSubnetIsLeftAloneAndReported) {
    add_host(1).end.cable.pinned_guid = 2;
    add_hosts(4);
    sim.run_for(5 * kSecond);
    EXPECT_TRUE(hcas[0]->end.is_cabled_to(hcas[1]->end));
    EXPECT_EQ(elections, 1);
    for (const Hca* hca : hcas) {
        EXPECT_EQ(hint_of(hca->end), SOFTIB_HINT_SPLIT);
    }
}

TEST_F(Election, ClonesEachAskForAGuidOfTheirOwnAndAgainAfterARestart) {
    const auto start = [&](Hca& hca, uint64_t own_guid) {
        hca.port().addr.guid = hca.port().addr.default_guid = 1;
        hca.end.cable.reach = SOFTIB_REACH_ONE;
        hca.end.work = [&hca, own_guid] {
            if (!std::exchange(hca.end.cable.training.wants_guid, false)) {
                return;
            }
            hca.end.cable.training.has_own_guid = true;
            hca.port().addr.guid = own_guid;
            reconfigure(hca, [&] { softib_port_retrain(&hca.port(), ""); });
        };
    };
    Hca& a = add_hca(1);
    Hca& b = add_hca(1);
    start(a, 0xa);
    start(b, 0xb);
    for (int boot = 0; boot < 2; boot++) {
        await_link(sim, a.end, b.end);
        EXPECT_EQ(a.port().addr.guid, 0xa);
        EXPECT_EQ(b.port().addr.guid, 0xb);
        start(b, 0xb);
        b.end.restart();
    }
    EXPECT_EQ(a.end.times_logged("has this GUID"), 0);
}

void form_one_subnet(uint64_t seed) {
    ElectingLan lan(seed);
    Random& random = lan.sim.random;
    const auto rate = [&] { return random.one_of({0.0, 0.01, 0.05, 0.2}); };
    lan.ethernet.faults = {.drop = rate(),
                           .duplicate = rate(),
                           .reorder = rate(),
                           .delay = rate() / 4,
                           .corrupt = 0.05,
                           .lateness = random.one_of({kMillisecond, 300 * kMillisecond})};
    for (auto left = random.between(2, 7); left; left--) {
        lan.add_host(random.next() | 1);
        lan.sim.run_for(random.one_of({Time{0}, 50 * kMillisecond}));
    }
    for (int round = 0; round < 4; round++) {
        lan.await_one_subnet(40 * kSecond);
        std::set<int> lids;
        for (const auto& [guid, lid] : lan.lids()) {
            EXPECT_TRUE(lid != 0 && lids.insert(lid).second) << "LID " << lid;
        }
        Hca& hca = *lan.hcas[random.between(0, lan.hcas.size() - 1)];
        lan.crash(hca);
        lan.sim.run_for(random.one_of({Time{0}, 2 * kSecond}));
        lan.reboot(hca);
    }
}

TEST(Seeded, HostsOnOneEthernetFormOneSubnet) {
    for_each_seed(60, form_one_subnet);
}

}  // namespace
}  // namespace softib::sim
