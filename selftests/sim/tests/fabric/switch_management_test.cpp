// SPDX-License-Identifier: GPL-2.0
// Tests a switch's agents, directed routes, traps and forwarding tables. Every setting is made
// through a MAD, as a subnet manager makes it.
#include <algorithm>

#include "fixtures/mad.hpp"
#include "shim.hpp"
#include "simulator/fabric.hpp"

namespace softib::sim {
namespace {

constexpr uint16_t kGroup = 0xc021;

//   manager (LID 1) --1 [near, 11] 2--1 [middle, 12] 2--1 [far, 13] 2--2 stand-in (20)
//                        3   4   18
//                    a (2) b (3) c (4)
class Subnet : public testing::Test {
protected:
    Subnet() {
        for (const auto& [raw_port, number] :
             {std::pair{&manager, 1}, {&a, 3}, {&b, 4}, {&c, 18}}) {
            sim.add<MemoryCable>(host, *raw_port, near.port(number));
        }
        sim.add<MemoryCable>(host, near.port(2), middle.port(1));
        sim.add<MemoryCable>(host, middle.port(2), far.port(1));
        sim.add<MemoryCable>(host, far.port(2), stand_in.port(2));
        settle();
        start({1}, 11, {1, 2, 3, 4, 18},
              {{1, 1}, {2, 3}, {3, 4}, {4, 18}, {11, 0}, {12, 2}, {13, 2}, {20, 2}});
        start({1, 2}, 12, {1, 2}, {{1, 1}, {11, 1}, {12, 0}, {13, 2}, {20, 2}});
        start({1, 2, 2}, 13, {1, 2}, {{1, 1}, {11, 1}, {12, 1}, {13, 0}, {20, 2}});
        start({1, 2, 2, 2}, 20, {2}, {});
        for (RawPort* raw_port : {&manager, &a, &b, &c}) {
            softib_port_set_state(raw_port, IB_PORT_ACTIVE);
        }
    }

    void start(const Bytes& path, uint16_t lid, const Bytes& ports,
               const std::map<uint8_t, uint8_t>& routes) {
        const auto set = [&](const Mad& mad) { ask(kPermissive, directed(mad, path)).expect({}); };
        for (const uint8_t number : ports) {
            for (const uint32_t state : {IB_PORT_ARMED, IB_PORT_ACTIVE}) {
                set(smp_set(IB_ATTR_PORT_INFO, number)
                        .set({{IB_PORT_STATE_F, state}, {IB_PORT_HOQ_LIFE_F, 31}}));
            }
        }
        set(smp_set(IB_ATTR_PORT_INFO).set({{IB_PORT_LID_F, lid}, {IB_PORT_SMLID_F, 1}}));
        if (routes.empty()) {
            return;
        }
        Bytes block(64, SOFTIB_NO_ROUTE);
        for (const auto& [dlid, number] : routes) {
            block[dlid] = number;
        }
        set(with_data(smp_set(IB_ATTR_LINEARFORWTBL), block));
        set(smp_set(IB_ATTR_SWITCH_INFO)
                .set({{IB_SW_LINEAR_FDB_TOP_F, 63},
                      {IB_SW_LIFE_TIME_F, 31},
                      {IB_SW_STATE_CHANGE_F, 1}}));
    }

    void settle() { sim.run_for(200 * kMicrosecond); }

    void post(uint16_t dlid, Mad mad) {
        const bool is_smp = mad.header(IB_MAD_MGMTCLASS_F) != IB_PERFORMANCE_CLASS;
        softib_packet fields = manager.datagram(dlid).view();
        fields.slid = dlid == kPermissive ? kPermissive : manager.addr.lid;
        fields.vl = is_smp ? SOFTIB_VL15 : 0;
        fields.dest_qpn = is_smp ? 0 : 1;
        fields.deth = {htobe32(is_smp ? 0 : IB_DEFAULT_QP1_QKEY), htobe32(fields.dest_qpn)};
        manager.received.clear();
        manager.send({fields, {mad.bytes.begin(), mad.bytes.end()}});
        settle();
    }
    bool is_answered(uint16_t dlid, const Mad& mad) {
        post(dlid, mad);
        return !manager.received.empty();
    }
    Mad last_mad() {
        if (manager.received.empty()) {
            throw std::runtime_error("no MAD has come");
        }
        return Mad(manager.received.back().view());
    }
    Mad ask(uint16_t dlid, const Mad& mad) {
        post(dlid, mad);
        return last_mad();
    }
    // Sets @fields of an attribute of the near switch, and writes the others back as they were
    // read.
    void change(int attribute, uint32_t modifier, Fields fields) {
        Mad mad = with_data(smp_set(attribute, modifier),
                            data_of(ask(11, smp_get(attribute, modifier)), 64));
        if (attribute == IB_ATTR_PORT_INFO) {
            mad.set({{IB_PORT_STATE_F, 0}, {IB_PORT_PHYS_STATE_F, 0}});
        }
        ask(11, mad.set(fields)).expect({});
    }
    void write(int attribute, uint32_t modifier, const Bytes& table, size_t offset = 0) {
        Mad mad = with_data(smp_set(attribute, modifier),
                            data_of(ask(11, smp_get(attribute, modifier)), 64));
        EXPECT_EQ(data_of(ask(11, with_data(mad, table, offset)), table.size(), offset), table);
    }
    Mad counters_of(uint32_t number, int attribute = IB_GSI_PORT_COUNTERS) {
        return ask(11, counters(IB_MAD_METHOD_GET, attribute, 0, number));
    }
    // Returns whether @packet, sent from port @a, arrives at @raw_port.
    bool reaches(RawPort& raw_port, const Packet& packet) {
        raw_port.received.clear();
        a.send(packet);
        settle();
        return raw_port.received.size() == 1;
    }
    // Creates a multicast group of the ports 3, 4 and 18.
    void make_group() {
        write(IB_ATTR_MULTICASTFORWTBL, 1, {0x00, 0x18}, 2);
        write(IB_ATTR_MULTICASTFORWTBL, 1 << 28 | 1, {0x00, 0x04}, 2);
    }
    uint32_t blocks_held_for_a() { return near.port(3).lanes.lane[0].held_blocks; }

    Simulation sim;
    Node& host = sim.add<Node>("host");
    Switch& near = sim.add<Switch>(host, 0x100, 18);
    Switch& middle = sim.add<Switch>(host, 0x200, 2);
    Switch& far = sim.add<Switch>(host, 0x300, 254);
    Switch& stand_in = sim.add<Switch>(host, 0x400, 2, false, SOFTIB_NODE_HCA);
    RawPort& manager = sim.add<RawPort>(host, 1);
    RawPort& a = sim.add<RawPort>(host, 2);
    RawPort& b = sim.add<RawPort>(host, 3);
    RawPort& c = sim.add<RawPort>(host, 4);
};

using SwitchAgent = Subnet;
using DirectedRoute = Subnet;
using Forwarding = Subnet;
using Trap = Subnet;

TEST_F(SwitchAgent, DescribesSwitchesAndStandIns) {
    Mad info = ask(13, smp_get(IB_ATTR_NODE_INFO));
    info.expect(
        {{IB_NODE_TYPE_F, IB_NODE_SWITCH}, {IB_NODE_NPORTS_F, 254}, {IB_NODE_LOCAL_PORT_F, 1}});
    EXPECT_EQ(info.get64(IB_NODE_PORT_GUID_F), 0x300);
    ask(13, smp_get(IB_ATTR_SWITCH_INFO))
        .expect({{IB_SW_LINEAR_FDB_CAP_F, 0xc000},
                 {IB_SW_RANDOM_FDB_CAP_F, 0},
                 {IB_SW_MCAST_FDB_CAP_F, 1024},
                 {IB_SW_PARTITION_ENFORCE_CAP_F, 32},
                 {IB_SW_PARTITION_ENF_INB_F, 1},
                 {IB_SW_PARTITION_ENF_OUTB_F, 1},
                 {IB_SW_ENHANCED_PORT0_F, 0}});
    const Fields settings = {{IB_SW_LINEAR_FDB_TOP_F, 0xbfff}, {IB_SW_DEF_PORT_F, 5},
                             {IB_SW_DEF_MCAST_PRIM_F, 6},      {IB_SW_DEF_MCAST_NOT_PRIM_F, 7},
                             {IB_SW_LIFE_TIME_F, 18},          {IB_SW_MCAST_FDB_TOP_F, 0xc005}};
    ask(13, smp_set(IB_ATTR_SWITCH_INFO).set(settings)).expect(settings);
    ask(13, smp_get(IB_ATTR_PORT_INFO, 254))
        .expect({{IB_PORT_LID_F, 13}, {IB_PORT_STATE_F, 1}, {IB_PORT_PHYS_STATE_F, 2}});

    ask(20, smp_get(IB_ATTR_NODE_INFO))
        .expect({{IB_NODE_TYPE_F, IB_NODE_CA}, {IB_NODE_NPORTS_F, 2}, {IB_NODE_LOCAL_PORT_F, 2}});
    ask(20, counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS, 0, 2))
        .expect({{IB_PC_PORT_SELECT_F, 2},
                 {IB_PC_RCV_PKTS_F, far.port(2).counters[SOFTIB_TX_PACKETS]}});
    for (const int attribute : {IB_ATTR_SWITCH_INFO, IB_ATTR_LINEARFORWTBL, IB_ATTR_SMINFO}) {
        EXPECT_EQ(ask(20, smp_get(attribute)).status(), IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
    }
}

TEST_F(SwitchAgent, RefusesWhatLiesBeyondItsTables) {
    for (const Mad& mad :
         {smp_set(IB_ATTR_LINEARFORWTBL, 768), smp_set(IB_ATTR_MULTICASTFORWTBL, 32),
          smp_set(IB_ATTR_MULTICASTFORWTBL, 2 << 28), smp_set(IB_ATTR_PORT_INFO, 19),
          smp_set(IB_ATTR_SLVL_TABLE, 19), smp_set(IB_ATTR_SLVL_TABLE, 19 << 8),
          smp_set(IB_ATTR_PKEY_TBL, 19 << 16), smp_set(IB_ATTR_VL_ARBITRATION, 1 << 16 | 19),
          smp_set(IB_ATTR_SWITCH_INFO).set({{IB_SW_LINEAR_FDB_TOP_F, 0xc000}}),
          counters(IB_MAD_METHOD_SET, IB_GSI_PORT_COUNTERS, 0, 19)}) {
        EXPECT_EQ(ask(11, mad).status(), IB_MAD_STS_INV_ATTR_VALUE);
    }
    write(IB_ATTR_LINEARFORWTBL, 767, {4}, 63);
    write(IB_ATTR_MULTICASTFORWTBL, 1 << 28 | 31, {0, 4}, 62);
}

TEST_F(SwitchAgent, ReportsWidthsAndExtendedSpeeds) {
    struct Rate {
        uint8_t width, speed, width_code, speed_code, extended_code;
    };
    for (const Rate& rate : {Rate{1, SOFTIB_SPEED_SDR, 1, 1, 0},
                             {8, SOFTIB_SPEED_DDR, 4, 2, 0},
                             {12, SOFTIB_SPEED_FDR, 8, 4, 1},
                             {4, SOFTIB_SPEED_EDR, 2, 4, 2},
                             {2, SOFTIB_SPEED_HDR, 16, 4, 4},
                             {4, SOFTIB_SPEED_NDR, 2, 4, 8}}) {
        set_rates(
            host, near.port(4),
            {.port = static_cast<u16>(softib_width_bit(rate.width) | SOFTIB_SPEED(rate.speed)),
             .cable = 0});
        sim.run_for(kMillisecond);
        change(IB_ATTR_PORT_INFO, 4, {});
        ask(11, smp_get(IB_ATTR_PORT_INFO, 1U << 31 | 4))
            .expect({{IB_PORT_LINK_WIDTH_ACTIVE_F, rate.width_code},
                     {IB_PORT_LINK_SPEED_ACTIVE_F, rate.speed_code},
                     {IB_PORT_LINK_SPEED_EXT_ACTIVE_F, rate.extended_code}});
    }
    ask(11, smp_get(IB_ATTR_PORT_INFO, 4))
        .expect({{IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, 15}, {IB_PORT_LINK_SPEED_EXT_ENABLED_F, 15}});
    ask(11, smp_get(IB_ATTR_PORT_INFO))
        .expect({{IB_PORT_CAPMASK_F, 0xc848}, {IB_PORT_CAPMASK2_F, 0x1c32}});
}

TEST_F(SwitchAgent, MKeyGuardsSwitchesAndStandInsButNotWhatPassesThrough) {
    constexpr uint64_t kKey = 0x1122334455667788;
    for (const uint16_t lid : {11, 20}) {
        Mad protect =
            smp_set(IB_ATTR_PORT_INFO).set({{IB_PORT_LID_F, lid}, {IB_PORT_MKEY_PROT_BITS_F, 2}});
        mad_set_field64(protect.data(), 0, IB_PORT_MKEY_F, kKey);
        ask(lid, protect).expect({});
        EXPECT_FALSE(is_answered(lid, smp_get(IB_ATTR_NODE_INFO)));
        EXPECT_FALSE(is_answered(
            lid, smp_set(IB_ATTR_PORT_INFO, 2).set({{IB_PORT_STATE_F, 1}}).with_mkey(1)));
        ask(lid, smp_get(IB_ATTR_PORT_INFO).with_mkey(kKey)).expect({{IB_PORT_MKEY_VIOL_F, 2}});
        EXPECT_TRUE(is_answered(lid, counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS)));
    }
    EXPECT_TRUE(is_answered(kPermissive, directed(smp_get(IB_ATTR_NODE_INFO), {1, 2})));
}

TEST_F(SwitchAgent, DisablesAPortAndEnablesItAgain) {
    for (const auto& [physical, state] : {std::pair{3U, IB_PORT_DOWN}, {2U, IB_PORT_INIT}}) {
        change(IB_ATTR_PORT_INFO, 4, {{IB_PORT_PHYS_STATE_F, physical}});
        sim.run_for(kSecond);
        EXPECT_EQ(b.state, state);
        EXPECT_FALSE(reaches(b, a.datagram(3)));
    }
    counters_of(4).expect({{IB_PC_LINK_DOWNED_F, 1}, {IB_PC_XMT_DISCARDS_F, 2}});
    counters_of(4, IB_GSI_PORT_XMIT_DISCARD_DETAILS).expect({{IB_PC_XMT_INACT_DISC_F, 2}});
}

TEST_F(SwitchAgent, CountsDataOnlyOnThePathAndWaitInMicroseconds) {
    b.block(BIT(0));
    a.send(a.datagram(3, SOFTIB_MTU), 10);
    sim.run_for(10 * kMillisecond);
    EXPECT_NEAR(counters_of(4).get(IB_PC_XMT_WAIT_F), 10'000, 50);
    b.block(0);
    settle();
    const uint32_t words = 10 * a.datagram(3, SOFTIB_MTU).view().length / 4;
    counters_of(3).expect({{IB_PC_RCV_BYTES_F, words}, {IB_PC_XMT_BYTES_F, 0}});
    counters_of(4).expect({{IB_PC_XMT_BYTES_F, words}, {IB_PC_XMT_PKTS_F, 10}});
    counters_of(18).expect({{IB_PC_XMT_BYTES_F, 0}, {IB_PC_XMT_WAIT_F, 0}});
    ask(11, counters(IB_MAD_METHOD_SET, IB_GSI_PORT_COUNTERS, 0, 4)
                .set({{IB_PC_COUNTER_SELECT2_F, 1}}));
    counters_of(4).expect({{IB_PC_XMT_WAIT_F, 0}, {IB_PC_XMT_PKTS_F, 10}});
}

TEST_F(DirectedRoute, CrossesSwitchesAndRecordsTheWayBack) {
    Mad reply = ask(kPermissive, directed(smp_get(IB_ATTR_NODE_INFO), {1, 2, 2, 2}));
    EXPECT_EQ(reply.get64(IB_NODE_GUID_F), 0x400);
    EXPECT_EQ(reply.header(IB_DRSMP_DIRECTION_F), 1);
    EXPECT_EQ(reply.header(IB_DRSMP_HOPPTR_F), 1);
    EXPECT_EQ(Bytes(&reply.bytes[kReturnPath + 1], &reply.bytes[kReturnPath + 5]),
              (Bytes{1, 1, 1, 2}));

    // The longest directed route, 63 hops, going back and forth between two switches.
    Bytes path{1};
    while (path.size() < 63) {
        path.insert(path.end(), {2, 1});
    }
    EXPECT_EQ(ask(kPermissive, directed(smp_get(IB_ATTR_NODE_INFO), path)).get64(IB_NODE_GUID_F),
              0x100);
}

TEST_F(DirectedRoute, MayBeginAndEndWithAPartRoutedByLid) {
    const auto reached = [&](uint16_t first, const Bytes& path, uint16_t last) {
        const uint16_t slid = first == kPermissive ? kPermissive : manager.addr.lid;
        Mad reply = ask(first, directed(smp_get(IB_ATTR_NODE_INFO), path, slid, last));
        EXPECT_EQ(reply.header(IB_DRSMP_HOPPTR_F), first == kPermissive ? 1 : 0);
        return reply.get64(IB_NODE_GUID_F);
    };
    EXPECT_EQ(reached(12, {}, kPermissive), 0x200);
    EXPECT_EQ(reached(12, {2, 2}, kPermissive), 0x400);
    EXPECT_EQ(reached(kPermissive, {1}, 13), 0x300);
    EXPECT_EQ(reached(11, {2}, 20), 0x400);
}

TEST_F(DirectedRoute, BadPathsAndHopFieldsAreDroppedAndCounted) {
    const Mad query = smp_get(IB_ATTR_NODE_INFO);
    for (const Bytes& path : {Bytes{1, 0}, {1, 19}, {1, 255}, {1, 5}, {1, 2, 2, 2, 1}}) {
        EXPECT_FALSE(is_answered(kPermissive, directed(query, path)));
    }
    EXPECT_EQ(near.total(SOFTIB_DROP_NO_ROUTE), 3);
    EXPECT_EQ(near.port(5).counters[SOFTIB_DROP_TX], 1);
    EXPECT_EQ(stand_in.total(SOFTIB_DROP_NO_ROUTE), 1);
    for (const auto& [field, value] :
         Fields{{IB_DRSMP_HOPCNT_F, 64}, {IB_DRSMP_HOPPTR_F, 3}, {IB_DRSMP_HOPPTR_F, 255}}) {
        Mad mad = directed(query, {1});
        mad.set_header(field, value);
        EXPECT_FALSE(is_answered(kPermissive, mad));
    }
    EXPECT_EQ(near.total(SOFTIB_DROP_HEADER), 3);
}

TEST_F(DirectedRoute, RandomRoutesAllComeToAnEnd) {
    Random& random = sim.random;
    const auto lid = [&] {
        return random.one_of<uint16_t>({kPermissive, 0, 1, 11, 13, 20, kGroup});
    };
    int answered = 0;
    for (int i = 0; i < 2000; i++) {
        Mad mad = directed(smp_get(IB_ATTR_NODE_INFO), {}, lid(), lid());
        const uint32_t count = random.one_of({0, 1, 2, 3, 63, 64, 255});
        mad.set_header(IB_DRSMP_HOPCNT_F, count);
        mad.set_header(IB_DRSMP_HOPPTR_F, random.one_of({0U, 1U, count, (count + 1) % 256}));
        mad.set_header(IB_DRSMP_DIRECTION_F, random.chance(0.3));
        std::generate(mad.bytes.begin() + kInitialPath, mad.bytes.end(), [&] {
            return random.one_of({1, 1, 1, 2, 2, 2, 2, 0, 255});
        });
        answered += is_answered(lid(), mad);
        ASSERT_EQ(softib_engine_due(&host.engine), SOFTIB_NEVER) << i;
    }
    EXPECT_GT(answered, 50);
}

TEST_F(Trap, LinkChangeIsRepeatedUntilRepressedWithTheMKey) {
    ask(12, smp_get(IB_ATTR_SWITCH_INFO)).expect({{IB_SW_STATE_CHANGE_F, 0}});
    middle.managed[0].mkey.key = 7;
    manager.received.clear();
    set_pulled(host, far.port(1), true);
    sim.run_for(600 * kMillisecond);
    ASSERT_EQ(manager.received.size(), 2);
    EXPECT_EQ(manager.received.back().view().slid, 12);
    Mad trap = last_mad();
    EXPECT_EQ(trap.header(IB_MAD_METHOD_F), IB_MAD_METHOD_TRAP);
    EXPECT_EQ(trap.header(IB_MAD_ATTRID_F), NOTICE);
    trap.expect({{IB_NOTICE_IS_GENERIC_F, 1},
                 {IB_NOTICE_TYPE_F, 1},
                 {IB_NOTICE_PRODUCER_F, IB_NODE_SWITCH},
                 {IB_NOTICE_TRAP_NUMBER_F, 128},
                 {IB_NOTICE_ISSUER_LID_F, 12},
                 {IB_NOTICE_DATA_LID_F, 12}});

    const auto is_repeated_after = [&](const Mad& repress) {
        EXPECT_FALSE(is_answered(12, repress));
        sim.run_for(500 * kMillisecond);
        return !manager.received.empty();
    };
    trap.set_header(IB_MAD_METHOD_F, IB_MAD_METHOD_TRAP_REPRESS);
    Mad stale = trap;
    mad_set_field64(stale.bytes.data(), 0, IB_MAD_TRID_F, 99);
    EXPECT_TRUE(is_repeated_after(stale.with_mkey(7)));
    EXPECT_TRUE(is_repeated_after(trap.with_mkey(8)));
    EXPECT_FALSE(is_repeated_after(trap.with_mkey(7)));
}

TEST_F(Trap, PortStateChangeStaysUntilAOneIsWritten) {
    for (const bool pulled : {true, false}) {
        manager.received.clear();
        set_pulled(host, b, pulled);
        set_pulled(host, c, pulled);
        sim.run_for(20 * kSecond);
        EXPECT_EQ(manager.received.size(), 10);
        for (const uint32_t written : {0, 1}) {
            change(IB_ATTR_SWITCH_INFO, 0, {{IB_SW_STATE_CHANGE_F, written}});
            ask(11, smp_get(IB_ATTR_SWITCH_INFO)).expect({{IB_SW_STATE_CHANGE_F, 1 - written}});
        }
    }
}

TEST_F(Forwarding, FollowsTheLinearTableUpToItsTop) {
    write(IB_ATTR_LINEARFORWTBL, 5, {4, 18, 3, 19, 4});
    EXPECT_FALSE(reaches(b, a.datagram(320)));
    change(IB_ATTR_SWITCH_INFO, 0, {{IB_SW_LINEAR_FDB_TOP_F, 323}});
    EXPECT_TRUE(reaches(b, a.datagram(320)));
    EXPECT_TRUE(reaches(c, a.datagram(321)));
    for (const uint16_t dlid : {322, 323, 324, 100, 0}) {
        a.send(a.datagram(dlid));
    }
    settle();
    EXPECT_EQ(a.received.size() + b.received.size() + c.received.size(), 2);
    counters_of(3).expect({{IB_PC_ERR_SWITCH_REL_F, 6}});
    counters_of(3, IB_GSI_PORT_RCV_ERROR_DETAILS)
        .expect({{IB_PC_RCV_DLID_MAP_ERR_F, 5}, {IB_PC_RCV_LOOPING_ERR_F, 1}});
}

TEST_F(Forwarding, EachLidOfAnLmcIsAnsweredFromThatLid) {
    ask(20, smp_set(IB_ATTR_PORT_INFO).set({{IB_PORT_LID_F, 20}, {IB_PORT_LMC_F, 2}})).expect({});
    for (uint16_t lid = 20; lid <= 24; lid++) {
        for (Switch* sw : {&near, &middle, &far}) {
            sw->route(lid, 2);
        }
        ASSERT_EQ(is_answered(lid, counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS)), lid < 24);
        EXPECT_TRUE(lid == 24 || manager.received.back().view().slid == lid);
    }
    EXPECT_EQ(stand_in.total(SOFTIB_DROP_ADDRESS), 1);
}

TEST_F(Forwarding, MapsSlToVlForEachPairOfPorts) {
    write(IB_ATTR_SLVL_TABLE, 3 << 8 | 4, {0x5f});
    ASSERT_TRUE(reaches(b, a.datagram(3)));
    EXPECT_EQ(b.received.back().view().vl, 5);
    c.send(c.datagram(3));
    ASSERT_TRUE(reaches(c, a.datagram(4)));
    EXPECT_EQ(b.received.back().view().vl, 0);
    EXPECT_EQ(c.received.back().view().vl, 0);

    EXPECT_FALSE(reaches(b, a.datagram(3, 64, 1)));
    change(IB_ATTR_PORT_INFO, 4, {{IB_PORT_OPER_VLS_F, 3}});
    EXPECT_FALSE(reaches(b, a.datagram(3)));
    counters_of(3, IB_GSI_PORT_RCV_ERROR_DETAILS).expect({{IB_PC_RCV_VL_MAP_ERR_F, 2}});
}

TEST_F(Forwarding, DiscardsWhatExceedsTheNeighborsMtu) {
    change(IB_ATTR_PORT_INFO, 4, {{IB_PORT_NEIGHBOR_MTU_F, IB_MTU_1024}});
    // The LRH gives only the whole length, of which a datagram's headers take 32 bytes.
    EXPECT_TRUE(reaches(b, a.datagram(3, 1024 + SOFTIB_MAX_OVERHEAD - 32)));
    EXPECT_FALSE(reaches(b, a.datagram(3, 1024 + SOFTIB_MAX_OVERHEAD - 31)));
    counters_of(4, IB_GSI_PORT_XMIT_DISCARD_DETAILS).expect({{IB_PC_XMT_NEIGH_MTU_DISC_F, 1}});
}

TEST_F(Forwarding, EachEgressPortArbitratesByItsOwnTable) {
    write(IB_ATTR_VL_ARBITRATION, 1 << 16 | 4, Bytes(64));
    a.send(a.datagram(3, 8, 0), 6);
    a.send(a.datagram(3, 8, 1), 3);
    EXPECT_TRUE(reaches(c, a.datagram(4)));
    EXPECT_TRUE(b.received.empty());
    write(IB_ATTR_VL_ARBITRATION, 1 << 16 | 4, {0, 3, 1, 1});
    Bytes order;
    for (Packet& packet : b.received) {
        order.push_back(packet.view().vl);
    }
    EXPECT_EQ(order, (Bytes{0, 0, 0, 1, 0, 0, 0, 1, 1}));
}

TEST_F(Forwarding, EnforcesPartitionsInEachDirection) {
    const auto passing = [&] {
        std::vector<int> result;
        for (const uint16_t pkey : {0x8005, 0x0005, 0x8006, 0x0006, 0x8007, 0x8000, 0x0000}) {
            Packet packet = a.datagram(3);
            packet.view().pkey = pkey;
            if (reaches(b, packet)) {
                result.push_back(pkey);
            }
        }
        return result;
    };
    for (const uint32_t number : {3, 4}) {
        write(IB_ATTR_PKEY_TBL, number << 16, {0x80, 0x05, 0x00, 0x06});
    }
    EXPECT_EQ(data_of(ask(11, smp_get(IB_ATTR_PKEY_TBL)), 4), (Bytes{0xff, 0xff, 0, 0}));
    EXPECT_EQ(passing().size(), 7);
    change(IB_ATTR_PORT_INFO, 3, {{IB_PORT_PART_EN_INB_F, 1}});
    EXPECT_EQ(passing(), (std::vector{0x8005, 0x0005, 0x0006}));
    change(IB_ATTR_PORT_INFO, 3, {{IB_PORT_PART_EN_INB_F, 0}});
    change(IB_ATTR_PORT_INFO, 4, {{IB_PORT_PART_EN_OUTB_F, 1}});
    EXPECT_EQ(passing(), (std::vector{0x8005, 0x0005, 0x8006}));
    counters_of(3).expect({{IB_PC_ERR_RCVCONSTR_F, 4}, {IB_PC_ERR_XMTCONSTR_F, 0}});
    counters_of(4).expect({{IB_PC_ERR_RCVCONSTR_F, 0}, {IB_PC_ERR_XMTCONSTR_F, 4}});
    for (const uint32_t number : {3, 4}) {
        ask(11, smp_get(IB_ATTR_PORT_INFO, number)).expect({{IB_PORT_PKEY_VIOL_F, 4}});
    }

    manager.received.clear();
    sim.run_for(kSecond / 2);
    Mad trap = last_mad();
    trap.expect({{IB_NOTICE_TRAP_NUMBER_F, 259}, {IB_NOTICE_ISSUER_LID_F, 11}});
    EXPECT_EQ(data_of(trap, 8, 10), (Bytes{0xf4, 0, 0, 2, 0, 3, 0x80, 0x06}));
    EXPECT_EQ(data_of(trap, 3, 58), (Bytes{0, 11, 3}));
}

TEST_F(Forwarding, MulticastHoldsItsCreditOnceUntilTheLastEgressPortHasSent) {
    make_group();
    b.block(BIT(0));
    // Seven packets of this size fill a VL's buffer.
    a.send(a.datagram(kGroup, SOFTIB_MTU), 10);
    settle();
    EXPECT_EQ(c.received.size(), 10);
    EXPECT_EQ(blocks_held_for_a(), 3 * 65);
    b.block(0);
    settle();
    ASSERT_EQ(b.received.size(), 10);
    EXPECT_EQ(b.received.back().serialize(), c.received.back().serialize());
    EXPECT_TRUE(a.received.empty());
    EXPECT_TRUE(all_credits_returned(a, near.port(3)));
    EXPECT_EQ(counters_of(18, IB_GSI_PORT_COUNTERS_EXT).get64(IB_PC_EXT_XMT_MPKTS_F), 10);

    b.block(BIT(0));
    c.block(BIT(0));
    a.send(a.datagram(kGroup, SOFTIB_MTU), 10);
    settle();
    EXPECT_EQ(blocks_held_for_a(), 3 * 65);
}

TEST_F(Forwarding, UnknownGroupGoesToADefaultPortOrIsCounted) {
    EXPECT_FALSE(reaches(b, a.datagram(kGroup)));
    counters_of(3, IB_GSI_PORT_RCV_ERROR_DETAILS).expect({{IB_PC_RCV_DLID_MAP_ERR_F, 1}});
    change(IB_ATTR_SWITCH_INFO, 0, {{IB_SW_DEF_MCAST_PRIM_F, 4}, {IB_SW_DEF_MCAST_NOT_PRIM_F, 18}});
    EXPECT_TRUE(reaches(b, a.datagram(0xfffe)));
    b.send(b.datagram(kGroup));
    settle();
    EXPECT_EQ(c.packets_from, (std::map<uint16_t, uint32_t>{{3, 1}}));
}

TEST_F(Forwarding, WithoutMemoryEachPacketIsCountedAndItsCreditReturns) {
    make_group();
    shim::allocation_fails = [&] { return sim.random.chance(0.3); };
    b.block(BIT(0));
    a.send(a.datagram(3, SOFTIB_MTU), 50);
    a.send(a.datagram(kGroup), 50);
    settle();
    b.block(0);
    settle();
    const uint64_t lost = b.counters[SOFTIB_DROP_NO_MEMORY] +
                          near.port(3).counters[SOFTIB_DROP_NO_MEMORY] +
                          near.port(4).counters[SOFTIB_DROP_NO_MEMORY];
    EXPECT_GT(lost, 10);
    EXPECT_EQ(b.received.size() + lost, 100);
    EXPECT_TRUE(all_credits_returned(a, near.port(3)));
}

TEST_F(Forwarding, LifetimesAlsoEndPacketsThatWaitedBeforeTheyWereSet) {
    b.block(BIT(0));
    a.send(a.datagram(3, SOFTIB_MTU), 10);
    sim.run_for(kSecond);
    EXPECT_EQ(blocks_held_for_a(), 3 * 65);
    change(IB_ATTR_SWITCH_INFO, 0, {{IB_SW_LIFE_TIME_F, 10}});
    EXPECT_EQ(blocks_held_for_a(), 0);

    change(IB_ATTR_SWITCH_INFO, 0, {{IB_SW_LIFE_TIME_F, 31}});
    a.send(a.datagram(3), 2);
    sim.run_for(kSecond);
    change(IB_ATTR_PORT_INFO, 4, {{IB_PORT_HOQ_LIFE_F, 10}});
    sim.run_for(5 * kMillisecond);
    counters_of(4, IB_GSI_PORT_XMIT_DISCARD_DETAILS)
        .expect({{IB_PC_XMT_SW_LIFE_DISC_F, 3}, {IB_PC_XMT_SW_HOL_DISC_F, 2}});
}

TEST_F(Forwarding, LaneThatKeepsTimingOutDiscardsForEightLifetimes) {
    constexpr Time kLifetime = 4096 << 10;
    change(IB_ATTR_PORT_INFO, 4, {{IB_PORT_HOQ_LIFE_F, 10}, {IB_PORT_VL_STALL_COUNT_F, 2}});
    const auto& discards = near.port(4).counters[SOFTIB_DROP_HOQ_LIFETIME];
    b.block(BIT(0));
    a.send(a.datagram(3, SOFTIB_MTU), 7 + 100);
    settle();
    for (const uint64_t expected : {0, 1, 100}) {
        EXPECT_EQ(discards, expected);
        sim.run_for(kLifetime);
    }
    for (const uint64_t expected : {101, 101}) {
        a.send(a.datagram(3));
        settle();
        EXPECT_EQ(discards, expected);
        sim.run_for(7 * kLifetime);
    }
}

}  // namespace
}  // namespace softib::sim
