// SPDX-License-Identifier: GPL-2.0
// Tests routing between two subnets.
#include <algorithm>

#include "fixtures/two_switches.hpp"
#include "workloads/rc_flow.hpp"
#include "workloads/ud_flow.hpp"

namespace softib::sim {
namespace {

constexpr uint64_t kWest = 0xfec0000000000001;
constexpr uint64_t kEast = 0xfec0000000000002;
constexpr uint64_t kBeyond = 0xfec0000000000103;
constexpr uint16_t kSaLid = 15;
constexpr uint16_t kRouterLid = 14;

// The switch `near` is the western subnet, and `far` the eastern. Each has an SA.
class Routing : public TwoSwitches {
protected:
    Routing() {
        set_pulled(host, near.port(kTrunk), true);
        west.gateway = east.gateway = kRouterLid;
        add_to_subnet(west.port(), kWest);
        add_to_subnet(east.port(), kEast);
        attach(router, kRouterLid);
        for (Switch* sw : {&near, &far}) {
            RawPort& sa = *sas.emplace_back(&sim.add<RawPort>(host, kSaLid));
            plug(sa, *sw);
            sim.add_invariant([this, &sa] { answer(sa); });
        }
    }

    void add_to_subnet(softib_port& port, uint64_t prefix) {
        port.addr.gid_prefix = prefix;
        members.push_back(&port);
    }
    void plug(softib_port& port, Switch& sw) {
        cable(port, sw.port(port.addr.lid), 0);
        sw.route(port.addr.lid, port.addr.lid);
    }
    void attach(Router& joiner, uint16_t lid) {
        for (const int number : {1, 2}) {
            softib_port& port = joiner.port(number);
            port.addr.lid = lid;
            joiner.managed[number].sm_lid = kSaLid;
            add_to_subnet(port, number == 1 ? kWest : kEast);
            plug(port, number == 1 ? near : far);
        }
    }

    void answer(RawPort& sa) {
        for (; sa_answers && !sa.received.empty(); sa.received.pop_front()) {
            softib_packet reply = sa.received.front().view();
            Bytes mad = payload_of(reply);
            EXPECT_EQ(mad_get_field(mad.data(), 0, IB_MAD_ATTRID_F), IB_SA_ATTR_PATHRECORD);
            softib_gid wanted{};
            mad_get_array(mad.data(), IB_SA_DATA_OFFS, IB_SA_PR_DGID_F, &wanted);
            const auto found = std::ranges::find_if(members, [&](const softib_port* port) {
                return softib_port_owns_gid(port, &wanted);
            });
            mad_set_field(mad.data(), 0, IB_MAD_RESPONSE_F, 1);
            if (found == members.end()) {
                mad_set_field(mad.data(), 0, IB_MAD_STATUS_F, 0x300);
            } else {
                mad_set_field(mad.data(), IB_SA_DATA_OFFS, IB_SA_PR_DLID_F, (*found)->addr.lid);
                mad_set_field(mad.data(), IB_SA_DATA_OFFS, IB_SA_PR_SL_F, path_sl);
            }
            std::swap(reply.dlid, reply.slid);
            sa.send({reply, mad});
            path_queries++;
        }
    }

    // Returns a datagram to @dgid from the sender in the western subnet.
    Packet datagram(softib_gid dgid, uint8_t hop_limit = 64, size_t size = 64) {
        Packet packet = sender.datagram(kRouterLid, size);
        packet.view().global = true;
        packet.view().grh = {htobe32(6 << 28 | 0x12345),   0,   SOFTIB_GRH_NEXT_BTH, hop_limit,
                             {htobe64(kWest), htobe64(1)}, dgid};
        return {packet.view(), payload_of(packet.view())};
    }
    RawPort& add_raw_port(Switch& sw, uint16_t lid, uint64_t prefix) {
        auto& raw_port = sim.add<RawPort>(host, lid);
        add_to_subnet(raw_port, prefix);
        plug(raw_port, sw);
        return raw_port;
    }
    size_t arrivals(const Packet& packet, uint32_t copies = 1) {
        receiver.received.clear();
        sender.send(packet, copies);
        sim.run_for(100 * kMillisecond);
        return receiver.received.size();
    }

    std::vector<softib_port*> members;
    std::vector<RawPort*> sas;
    bool sa_answers = true;
    int path_queries = 0;
    uint8_t path_sl = 0;
    Endnode& west = add_endnode(near);
    Endnode& east = add_endnode(far);
    Router& router = sim.add<Router>(host, 0x300);
    RawPort& sender = add_raw_port(near, 10, kWest);
    RawPort& receiver = add_raw_port(far, 11, kEast);
};

TEST_F(Routing, RewritesTheLrhLowersTheHopLimitAndKeepsTheIcrc) {
    path_sl = 5;
    Packet sent = datagram(gid_of(receiver));
    ASSERT_EQ(arrivals(sent), 1);
    const softib_packet& got = receiver.received[0].view();
    EXPECT_EQ(got.dlid, receiver.addr.lid);
    EXPECT_EQ(got.slid, kRouterLid);
    EXPECT_EQ(got.sl, 5);
    EXPECT_EQ(got.vl, 5);
    Bytes before = sent.serialize();
    Bytes after = receiver.received[0].serialize();
    before[sizeof(softib_lrh) + offsetof(softib_grh, hop_limit)]--;
    EXPECT_TRUE(std::equal(before.begin() + sizeof(softib_lrh), before.end(),
                           after.begin() + sizeof(softib_lrh), after.end()));
}

TEST_F(Routing, RcAndUdCrossIntactWithNothingResent) {
    Qp& mr_a = sim.add<Qp>(west);
    Qp& mr_b = sim.add<Qp>(east);
    connect(mr_a, mr_b);
    const std::array<Flow*, 3> flows{&sim.add<RcFlow>(mr_a, mr_b, 60),
                                     &sim.add<RcFlow>(mr_b, mr_a, 60),
                                     &sim.add<UdFlow>(west, east, true)};
    sim.await(
        "the programs", [&] { return std::ranges::all_of(flows, &Flow::is_done); }, 60 * kSecond);
    std::ranges::for_each(flows, &Flow::verify);
    sim.run_for(0);
    EXPECT_EQ(west.count(SOFTIB_RC_TIMEOUTS) + west.count(SOFTIB_RC_SEQUENCE_NAKS_RX), 0);
}

TEST_F(Routing, PacketsWaitForALateSaAndKeepTheirOrder) {
    sa_answers = false;
    reconfigure(host, [&] { softib_port_set_rate(&router.port(2), kRate); });
    reconfigure(host, [&] { softib_port_set_rate(&sender, kRate); });
    EXPECT_EQ(arrivals(datagram(gid_of(receiver), 64, 4096), 300), 0);
    sa_answers = true;
    sim.run_for(kSecond);
    ASSERT_EQ(receiver.received.size(), 300);
    for (uint32_t psn = 0; Packet & packet : receiver.received) {
        EXPECT_EQ(packet.view().psn, psn++);
    }
}

TEST_F(Routing, SilentSaCostsBoundedMemoryAndNoCredit) {
    sa_answers = false;
    EXPECT_EQ(arrivals(datagram(gid_of(receiver), 64, 4096), 1000), 0);
    EXPECT_GT(router.total(SOFTIB_DROP_NO_NEIGHBOR), 700);
    EXPECT_TRUE(all_credits_returned(near.port(kRouterLid), router.port(1)));
    sim.run_for(3 * kSecond);
    EXPECT_EQ(router.total(SOFTIB_DROP_NO_NEIGHBOR), 1000);
    EXPECT_EQ(sas[1]->received.size(), 4);
}

TEST_F(Routing, FollowsANewLidAndOutlivesItsSa) {
    const Packet packet = datagram(gid_of(receiver));
    EXPECT_EQ(arrivals(packet, 10), 10);
    EXPECT_EQ(path_queries, 1);
    receiver.addr.lid = 40;
    far.route(40, 11);
    sim.run_for(5 * kSecond);
    arrivals(packet);
    sa_answers = false;
    for (int round = 0; round < 3; round++) {
        ASSERT_EQ(arrivals(packet), 1);
        EXPECT_EQ(receiver.received[0].view().dlid, 40);
        sim.run_for(5 * kSecond);
    }
}

TEST_F(Routing, CountsWhatItCannotPassOn) {
    const softib_gid unknown_gid{htobe64(kEast), htobe64(0x777)};
    EXPECT_EQ(arrivals(datagram(unknown_gid), 3) + arrivals(datagram(unknown_gid)), 0);
    EXPECT_EQ(router.total(SOFTIB_DROP_NO_NEIGHBOR), 4);
    EXPECT_EQ(path_queries, 1);
    EXPECT_EQ(arrivals(datagram({htobe64(kBeyond), htobe64(1)})), 0);
    router.add(0, 0, receiver);
    for (const uint64_t prefix : {SOFTIB_DEFAULT_PREFIX, 0xff12000000000000ULL}) {
        EXPECT_EQ(arrivals(datagram({htobe64(prefix), htobe64(receiver.addr.guid)})), 0);
    }
    EXPECT_EQ(router.total(SOFTIB_DROP_NO_ROUTE), 3);
    EXPECT_EQ(arrivals(datagram(gid_of(receiver), 1)), 0);
    EXPECT_EQ(router.total(SOFTIB_DROP_HOP_LIMIT), 1);
    router.port(2).mtu = IB_MTU_256;
    EXPECT_EQ(arrivals(datagram(gid_of(receiver), 2, 256 + 64)), 0);
    EXPECT_EQ(router.total(SOFTIB_DROP_MTU), 1);
    EXPECT_EQ(arrivals(datagram(gid_of(receiver), 2, 256)), 1);
}

TEST_F(Routing, LongestPrefixInReachWins) {
    const Packet packet = datagram({htobe64(kBeyond), htobe64(1)});
    softib_port nowhere{};
    nowhere.addr.gid_prefix = 0xfec0000000000009;
    EXPECT_EQ(router.add(0, 0, sender), 0);
    EXPECT_EQ(router.add(kBeyond, 64, nowhere), 0);
    EXPECT_EQ(router.add(kBeyond & ~0xffULL, 56, receiver), 0);
    EXPECT_EQ(router.add(kBeyond, 64, receiver), -EEXIST);
    EXPECT_EQ(arrivals(packet), 1);
    EXPECT_EQ(softib_route_remove(&router.core, kBeyond & ~0xffULL, 56), 0);
    EXPECT_EQ(softib_route_remove(&router.core, kBeyond & ~0xffULL, 56), -ENOENT);
    EXPECT_EQ(arrivals(packet), 0);
    EXPECT_EQ(sender.received.size(), 1);
    for (uint64_t n = 2; n < SOFTIB_MAX_ROUTES; n++) {
        EXPECT_EQ(router.add(n, 64, receiver), 0);
    }
    EXPECT_EQ(router.add(1, 64, receiver), -ENOSPC);
}

TEST_F(Routing, LoopEndsAtTheHopLimit) {
    auto& other = sim.add<Router>(host, 0x400);
    attach(other, 13);
    router.add(kBeyond, 64, other.port(2));
    other.add(kBeyond, 64, router.port(1));
    const Packet packet = datagram({htobe64(kBeyond), htobe64(1)}, 255);
    EXPECT_EQ(arrivals(packet, 2), 0);
    EXPECT_EQ(router.total(SOFTIB_DROP_HOP_LIMIT), 2);
    EXPECT_EQ(near.total(SOFTIB_DROP_LOOP) + far.total(SOFTIB_DROP_LOOP), 0);
    EXPECT_EQ(other.port(1).counters[SOFTIB_TX_PACKETS], 2 * 127 + 1);
}

TEST_F(Routing, MoreDestinationsThanItRemembersAllGetThrough) {
    for (uint64_t guid = 1; guid <= 1000; guid++) {
        receiver.addr.alias_guids[0] = guid << 8;
        ASSERT_EQ(arrivals(datagram({htobe64(kEast), htobe64(guid << 8)})), 1);
    }
}

TEST_F(Routing, RouterIsRemovedWhilePacketsWait) {
    sa_answers = false;
    EXPECT_EQ(arrivals(datagram(gid_of(receiver)), 10), 0);
    softib_router_stop(&router.core);
    EXPECT_EQ(router.port(0).lanes.lane[0].held_blocks, 0);
}

}  // namespace
}  // namespace softib::sim
