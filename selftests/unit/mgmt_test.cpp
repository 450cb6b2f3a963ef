// SPDX-License-Identifier: GPL-2.0
// Tests an HCA's SMA, PMA, M_Key checks and traps. The simulator tests the agents of a switch.
#include <algorithm>

#include "fixtures/connected_pair.hpp"
#include "fixtures/mad.hpp"
#include "recording_port.hpp"

namespace softib::sim {
namespace {

class Agent : public testing::Test {
protected:
    static constexpr uint64_t kGuid = 0x0102030405060708;
    static constexpr uint64_t kKey = 0x1122334455667788;

    Agent() {
        port.state = IB_PORT_INIT;
        port.phys.state = IB_PORT_PHYS_STATE_LINK_UP;
        port.self_start = true;
        port.engine->now = kSecond;
        softib_managed_port_init(&managed, &port);
    }

    softib_mad_outcome process(Mad& mad) {
        return softib_agent_process(&node, &managed,
                                    reinterpret_cast<softib_mad*>(mad.bytes.data()));
    }
    softib_mad_outcome post_and_wait(Mad mad) { return process(mad); }
    Mad ask(Mad mad) {
        EXPECT_EQ(process(mad), SOFTIB_MAD_REPLY);
        EXPECT_EQ(mad.header(IB_MAD_RESPONSE_F), 1);
        EXPECT_EQ(mad.header(IB_MAD_METHOD_F), IB_MAD_METHOD_GET);
        return mad;
    }
    Mad set_port(Fields fields) { return ask(smp_set(IB_ATTR_PORT_INFO).set(fields)); }
    void protect(uint32_t level, uint32_t lease) {
        Mad mad = smp_set(IB_ATTR_PORT_INFO).with_mkey(kKey);
        mad_set_field64(mad.data(), 0, IB_PORT_MKEY_F, kKey);
        ask(mad.set({{IB_PORT_MKEY_PROT_BITS_F, level}, {IB_PORT_MKEY_LEASE_F, lease}}));
    }

    RecordingPort port{kGuid};
    softib_managed_port managed{};
    softib_managed_node node{SOFTIB_NODE_HCA,  1,     kGuid + 1,    kGuid + 2, SOFTIB_VENDOR_ID,
                             SOFTIB_DEVICE_ID, false, "a \"node\"", &managed,  nullptr,
                             nullptr};
};

using Sma = Agent;
using MKey = Agent;
using Pma = Agent;

TEST_F(Sma, DescribesTheNode) {
    Mad info = ask(smp_get(IB_ATTR_NODE_INFO));
    info.expect({{IB_NODE_BASE_VERS_F, 1},
                 {IB_NODE_CLASS_VERS_F, 1},
                 {IB_NODE_TYPE_F, IB_NODE_CA},
                 {IB_NODE_NPORTS_F, 1},
                 {IB_NODE_PARTITION_CAP_F, SOFTIB_PKEYS},
                 {IB_NODE_DEVID_F, SOFTIB_DEVICE_ID},
                 {IB_NODE_REVISION_F, SOFTIB_REVISION},
                 {IB_NODE_LOCAL_PORT_F, 1},
                 {IB_NODE_VENDORID_F, SOFTIB_VENDOR_ID}});
    EXPECT_EQ(info.get64(IB_NODE_PORT_GUID_F), kGuid);
    EXPECT_EQ(info.get64(IB_NODE_GUID_F), kGuid + 1);
    EXPECT_EQ(info.get64(IB_NODE_SYSTEM_GUID_F), kGuid + 2);
    EXPECT_EQ(ask(smp_get(IB_ATTR_GUID_INFO)).get64(IB_GI_GUID0_F), kGuid);
    EXPECT_STREQ(reinterpret_cast<char*>(ask(smp_get(IB_ATTR_NODE_DESC)).data()), "a \"node\"");
}

TEST_F(Sma, DescribesAFreshPort) {
    Mad info = ask(smp_get(IB_ATTR_PORT_INFO, 1));
    info.expect({{IB_PORT_LID_F, 0},
                 {IB_PORT_CAPMASK_F, 0x0240c868},
                 {IB_PORT_LOCAL_PORT_F, 1},
                 {IB_PORT_LINK_WIDTH_ENABLED_F, 3},
                 {IB_PORT_LINK_WIDTH_SUPPORTED_F, 3},
                 {IB_PORT_LINK_WIDTH_ACTIVE_F, 2},
                 {IB_PORT_LINK_SPEED_SUPPORTED_F, 7},
                 {IB_PORT_LINK_SPEED_ENABLED_F, 7},
                 {IB_PORT_LINK_SPEED_ACTIVE_F, 4},
                 {IB_PORT_STATE_F, 2},
                 {IB_PORT_PHYS_STATE_F, 5},
                 {IB_PORT_LINK_DOWN_DEF_F, 2},
                 {IB_PORT_NEIGHBOR_MTU_F, 5},
                 {IB_PORT_MTU_CAP_F, 5},
                 {IB_PORT_VL_CAP_F, 5},
                 {IB_PORT_OPER_VLS_F, 5},
                 {IB_PORT_VL_ARBITRATION_HIGH_CAP_F, 32},
                 {IB_PORT_VL_ARBITRATION_LOW_CAP_F, 32},
                 {IB_PORT_GUID_CAP_F, 8},
                 {IB_PORT_RESP_TIME_VAL_F, 16}});
    EXPECT_EQ(info.get64(IB_PORT_GID_PREFIX_F), 0xfe80000000000000);
}

TEST_F(Sma, PortInfoIsSetAndReadBack) {
    const Fields fields = {
        {IB_PORT_LID_F, 0x1230},      {IB_PORT_LMC_F, 2},           {IB_PORT_SMLID_F, 0x77},
        {IB_PORT_SMSL_F, 9},          {IB_PORT_NEIGHBOR_MTU_F, 3},  {IB_PORT_OPER_VLS_F, 3},
        {IB_PORT_VL_HIGH_LIMIT_F, 6}, {IB_PORT_SUBN_TIMEOUT_F, 18}, {IB_PORT_LOCAL_PHYS_ERR_F, 8},
        {IB_PORT_OVERRUN_ERR_F, 7},   {IB_PORT_MKEY_LEASE_F, 300}};
    set_port(fields).expect(fields);
    ask(smp_get(IB_ATTR_PORT_INFO)).expect(fields);
    EXPECT_EQ(port.addr.lid, 0x1230);
    EXPECT_EQ(port.addr.lmc, 2);
    EXPECT_EQ(port.mtu, IB_MTU_1024);
    EXPECT_EQ(managed.sm_lid, 0x77);
    EXPECT_EQ(managed.sm_sl, 9);
    EXPECT_EQ(managed.subnet_timeout, 18);
    EXPECT_EQ(managed.port->phys.error_threshold, 8);
    EXPECT_EQ(managed.overrun_threshold, 7);
    EXPECT_EQ(managed.mkey.lease_seconds, 300);
    EXPECT_EQ(port.data_vls, 4);
    EXPECT_EQ(port.qos.arbiter.high_limit, 6);
    EXPECT_FALSE(port.self_start);
    EXPECT_EQ(port.events,
              (std::vector{IB_EVENT_LID_CHANGE, IB_EVENT_GID_CHANGE, IB_EVENT_SM_CHANGE}));
    set_port({{IB_PORT_CLIENT_REREG_F, 1}}).expect({{IB_PORT_CLIENT_REREG_F, 1}});
    EXPECT_EQ(port.events.back(), IB_EVENT_CLIENT_REREGISTER);
}

TEST_F(Sma, PortGoesThroughArmedToActiveAndBack) {
    EXPECT_EQ(set_port({{IB_PORT_STATE_F, 4}}).status(), IB_MAD_STS_INV_ATTR_VALUE);
    for (const uint32_t state : {3, 3, 4, 4}) {
        set_port({{IB_PORT_STATE_F, state}}).expect({{IB_PORT_STATE_F, state}});
    }
    EXPECT_EQ(std::ranges::count(port.events, IB_EVENT_PORT_ACTIVE), 1);
    EXPECT_EQ(set_port({{IB_PORT_STATE_F, 3}}).status(), IB_MAD_STS_INV_ATTR_VALUE);
    set_port({{IB_PORT_STATE_F, 1}}).expect({{IB_PORT_STATE_F, 2}});
    EXPECT_EQ(port.phys.request, SOFTIB_LINK_INITIALIZE);
    set_port({{IB_PORT_PHYS_STATE_F, 3}});
    EXPECT_EQ(port.phys.request, SOFTIB_LINK_DISABLE);
}

TEST_F(Sma, RefusedSetChangesNothing) {
    const Mad before = ask(smp_get(IB_ATTR_PORT_INFO));
    for (const auto& bad : Fields{{IB_PORT_LID_F, 0xc000},
                                  {IB_PORT_SMLID_F, 0xffff},
                                  {IB_PORT_NEIGHBOR_MTU_F, 6},
                                  {IB_PORT_OPER_VLS_F, 6},
                                  {IB_PORT_STATE_F, 2},
                                  {IB_PORT_PHYS_STATE_F, 5}}) {
        EXPECT_EQ(set_port({{IB_PORT_LID_F, 9}, {IB_PORT_SUBN_TIMEOUT_F, 3}, bad}).status(),
                  IB_MAD_STS_INV_ATTR_VALUE)
            << mad_field_name(bad.first);
    }
    EXPECT_EQ(ask(smp_get(IB_ATTR_PORT_INFO)).bytes, before.bytes);
    EXPECT_TRUE(port.events.empty());
}

TEST_F(Sma, TablesAreSetAndReadBack) {
    const auto write = [&](int attribute, uint32_t modifier, const Bytes& table) {
        Mad mad = smp_set(attribute, modifier);
        std::ranges::copy(table, mad.data());
        EXPECT_EQ(ask(mad).status(), 0);
        EXPECT_TRUE(
            std::equal(table.begin(), table.end(), ask(smp_get(attribute, modifier)).data()));
    };
    write(IB_ATTR_PKEY_TBL, 0, {0x7f, 0xff, 0x80, 0x02});
    EXPECT_EQ(port.addr.pkeys[1], 0x8002);
    EXPECT_EQ(port.events, std::vector{IB_EVENT_PKEY_CHANGE});
    write(IB_ATTR_SLVL_TABLE, 0, {0x3f});
    EXPECT_EQ(softib_port_lane(&port, 0), 3);
    EXPECT_EQ(softib_port_lane(&port, 1), SOFTIB_LANE_DISCARD);
    write(IB_ATTR_VL_ARBITRATION, 1 << 16, {2, 10, 5, 20});
    write(IB_ATTR_VL_ARBITRATION, 3 << 16, {7, 30});
    EXPECT_EQ(port.qos.arbiter.low.served, BIT(2) | BIT(5));
    EXPECT_EQ(port.qos.arbiter.high.served, BIT(7));
}

TEST_F(Sma, AliasGuidsAreSetButNotTheFirstNorASecondBlock) {
    Mad mad = smp_set(IB_ATTR_GUID_INFO);
    mad_set_field64(mad.data(), 0, IB_GI_GUID0_F, 0xa0);
    mad_set_field64(mad.data(), 0, IB_GI_GUID1_F, 0xa1);
    mad_set_field64(mad.data(), 0, IB_GI_GUID7_F, 0xa7);
    for (Mad reply : {ask(mad), ask(mad), ask(smp_get(IB_ATTR_GUID_INFO))}) {
        EXPECT_EQ(reply.status(), 0);
        EXPECT_EQ(reply.get64(IB_GI_GUID0_F), kGuid);
        EXPECT_EQ(reply.get64(IB_GI_GUID1_F), 0xa1);
        EXPECT_EQ(reply.get64(IB_GI_GUID2_F), 0);
        EXPECT_EQ(reply.get64(IB_GI_GUID7_F), 0xa7);
    }
    EXPECT_EQ(ask(smp_set(IB_ATTR_GUID_INFO, 1)).status(), IB_MAD_STS_INV_ATTR_VALUE);
    EXPECT_EQ(softib_port_guid(&port, 7), 0xa7);
    EXPECT_EQ(port.events, std::vector{IB_EVENT_GID_CHANGE});
    EXPECT_EQ(ask(smp_set(IB_ATTR_GUID_INFO)).get64(IB_GI_GUID7_F), 0);
    EXPECT_EQ(port.events.size(), 2);
}

TEST_F(Sma, DirectedRouteReturnsWithItsPaths) {
    Mad mad(IB_SMI_DIRECT_CLASS, IB_MAD_METHOD_GET, IB_ATTR_NODE_INFO);
    mad.set_header(IB_DRSMP_HOPCNT_F, 1);
    std::fill(mad.bytes.begin() + 128, mad.bytes.end(), 1);
    Mad reply = ask(mad);
    EXPECT_EQ(reply.header(IB_DRSMP_DIRECTION_F), 1);
    EXPECT_EQ(reply.header(IB_DRSMP_HOPCNT_F), 1);
    EXPECT_EQ(std::count(reply.bytes.begin() + 128, reply.bytes.end(), 1), 128);
}

TEST_F(Sma, SaysWhatItCannotDoAndPassesOnWhatIsNotItsOwn) {
    Mad newer = smp_get(IB_ATTR_NODE_INFO);
    newer.set_header(IB_MAD_CLASSVER_F, 2);
    EXPECT_EQ(ask(newer).status(), IB_MAD_STS_BAD_BASE_VER_OR_CLASS);
    EXPECT_EQ(ask({IB_SMI_CLASS, IB_MAD_METHOD_REPORT, IB_ATTR_NODE_INFO}).status(),
              IB_MAD_STS_METHOD_NOT_SUPPORTED);
    EXPECT_EQ(ask(smp_get(IB_ATTR_SWITCH_INFO)).status(), IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
    EXPECT_EQ(ask(smp_set(IB_ATTR_NODE_INFO)).status(), IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
    for (const int attribute :
         {IB_ATTR_PORT_INFO, IB_ATTR_PKEY_TBL, IB_ATTR_GUID_INFO, IB_ATTR_VL_ARBITRATION}) {
        EXPECT_EQ(ask(smp_set(attribute, 2)).status(), IB_MAD_STS_INV_ATTR_VALUE) << attribute;
    }
    EXPECT_EQ(post_and_wait(smp_get(IB_ATTR_SMINFO)), SOFTIB_MAD_PASS);
    EXPECT_EQ(post_and_wait({IB_SA_CLASS, IB_MAD_METHOD_GET, IB_SA_ATTR_PATHRECORD}),
              SOFTIB_MAD_PASS);
    EXPECT_EQ(post_and_wait(ask(smp_get(IB_ATTR_NODE_INFO))), SOFTIB_MAD_PASS);
}

TEST_F(Sma, RandomRequestsLeaveThePortSound) {
    Random random(1);
    for (int i = 0; i < 5000; i++) {
        Mad mad(random.one_of({IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS}),
                random.one_of({IB_MAD_METHOD_GET, IB_MAD_METHOD_SET}),
                static_cast<int>(random.between(0x10, 0x1d)),
                random.between(0, 4) << 16 | random.between(0, 2));
        for (int changed = 0; changed < 12; changed++) {
            mad.data()[random.between(0, 63)] = random.next();
        }
        ask(mad.with_mkey(managed.mkey.key));
        ASSERT_TRUE(port.data_vls >= 1 && port.data_vls <= 15 && port.addr.lid < 0xc000);
        ASSERT_TRUE(port.mtu >= IB_MTU_256 && port.mtu <= IB_MTU_4096);
        ASSERT_LT(softib_arbiter_pick(&port.qos.arbiter, random.next() & 0x7fff), 15);
    }
}

TEST_F(MKey, EachLevelGuardsMore) {
    for (const uint32_t level : {0, 1, 2, 3}) {
        protect(level, 0);
        EXPECT_EQ(post_and_wait(smp_set(IB_ATTR_PORT_INFO)), SOFTIB_MAD_CONSUMED);
        if (level < 2) {
            EXPECT_EQ(ask(smp_get(IB_ATTR_PORT_INFO)).get64(IB_PORT_MKEY_F), level ? 0 : kKey);
        } else {
            EXPECT_EQ(post_and_wait(smp_get(IB_ATTR_NODE_INFO)), SOFTIB_MAD_CONSUMED);
        }
        Mad info = ask(smp_get(IB_ATTR_PORT_INFO).with_mkey(kKey));
        EXPECT_EQ(info.get64(IB_PORT_MKEY_F), kKey);
        info.expect({{IB_PORT_MKEY_VIOL_F, level < 2 ? 1 : 2}, {IB_PORT_MKEY_PROT_BITS_F, level}});
    }
}

TEST_F(MKey, LeaseRunsFromAViolationUnlessTheOwnerShowsUp) {
    const auto wrong_key_after = [&](Time wait) {
        port.engine->now += wait;
        return post_and_wait(smp_get(IB_ATTR_PORT_INFO));
    };
    protect(2, 10);
    EXPECT_EQ(wrong_key_after(100 * kSecond), SOFTIB_MAD_CONSUMED);
    EXPECT_EQ(wrong_key_after(9 * kSecond), SOFTIB_MAD_CONSUMED);
    ask(smp_get(IB_ATTR_NODE_INFO).with_mkey(kKey));
    EXPECT_EQ(wrong_key_after(9 * kSecond), SOFTIB_MAD_CONSUMED);
    EXPECT_EQ(wrong_key_after(10 * kSecond), SOFTIB_MAD_REPLY);
}

TEST_F(Pma, ShowsEachCounterInItsField) {
    u64 value = 0;
    for (const auto counter :
         {SOFTIB_LINK_DOWNED, SOFTIB_DROP_ICRC, SOFTIB_DROP_LENGTH, SOFTIB_DROP_TX,
          SOFTIB_DROP_OVERRUN, SOFTIB_DROP_VL15, SOFTIB_TX_PACKETS, SOFTIB_RX_PACKETS,
          SOFTIB_PKEY_VIOLATIONS, SOFTIB_DROP_QKEY, SOFTIB_TX_UNICAST, SOFTIB_RX_UNICAST}) {
        port.counters[counter] = ++value;
    }
    port.counters[SOFTIB_TX_BYTES] = 400;
    port.counters[SOFTIB_RX_BYTES] = 800;
    ask(counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS))
        .expect({{IB_PC_PORT_SELECT_F, 1},
                 {IB_PC_ERR_SYM_F, 0},
                 {IB_PC_LINK_DOWNED_F, 1},
                 {IB_PC_ERR_RCV_F, 2 + 3},
                 {IB_PC_XMT_DISCARDS_F, 4},
                 {IB_PC_ERR_EXCESS_OVR_F, 5},
                 {IB_PC_VL15_DROPPED_F, 6},
                 {IB_PC_XMT_PKTS_F, 7},
                 {IB_PC_RCV_PKTS_F, 8},
                 {IB_PC_XMT_BYTES_F, 100},
                 {IB_PC_RCV_BYTES_F, 200}});
    ask(smp_get(IB_ATTR_PORT_INFO)).expect({{IB_PORT_PKEY_VIOL_F, 9}, {IB_PORT_QKEY_VIOL_F, 10}});

    Mad extended = ask(counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS_EXT));
    for (const auto& [field, expected] : Fields{{IB_PC_EXT_XMT_BYTES_F, 100},
                                                {IB_PC_EXT_RCV_BYTES_F, 200},
                                                {IB_PC_EXT_XMT_PKTS_F, 7},
                                                {IB_PC_EXT_RCV_PKTS_F, 8},
                                                {IB_PC_EXT_XMT_UPKTS_F, 11},
                                                {IB_PC_EXT_RCV_UPKTS_F, 12},
                                                {IB_PC_EXT_XMT_MPKTS_F, 0}}) {
        EXPECT_EQ(extended.get64(field), expected) << mad_field_name(field);
    }
    ask({IB_PERFORMANCE_CLASS, IB_MAD_METHOD_GET, CLASS_PORT_INFO})
        .expect(
            {{IB_CPI_BASEVER_F, 1}, {IB_CPI_CAPMASK_F, 0x5200}, {IB_CPI_RESP_TIME_VALUE_F, 18}});
}

TEST_F(Pma, CountersSaturateAndResetSingly) {
    port.counters[SOFTIB_TX_PACKETS] = port.counters[SOFTIB_RX_PACKETS] = 1ULL << 40;
    port.counters[SOFTIB_LINK_DOWNED] = 256;
    ask(counters(IB_MAD_METHOD_SET, IB_GSI_PORT_COUNTERS, 1 << 14))
        .expect({{IB_PC_XMT_PKTS_F, 0}, {IB_PC_RCV_PKTS_F, ~0U}, {IB_PC_LINK_DOWNED_F, 255}});
    EXPECT_EQ(port.counters[SOFTIB_TX_PACKETS], 1ULL << 40);
    EXPECT_EQ(
        ask(counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS_EXT)).get64(IB_PC_EXT_RCV_PKTS_F),
        1ULL << 40);
    EXPECT_EQ(ask(counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS, 0, 2)).status(),
              IB_MAD_STS_INV_ATTR_VALUE);
}

// Tests of the traps that the agent of HCA @a sends.
class HcaTrap : public ConnectedPair {
protected:
    HcaTrap() {
        softib_managed_port_init(&managed, &a.port());
        start_manager(b);
    }
    void TearDown() override { softib_managed_port_stop(&managed); }

    void start_manager(Hca& hca) {
        managed.sm_lid = hca.port().addr.lid;
        managed.sm_sl = 3;
        manager = &sim.add<Qp>(hca, QpOptions{.type = IB_QPT_SMI});
        manager->start_datagrams();
        slots = &hca == &a ? &mr_a : &mr_b;
        for (uint64_t offset = 0; offset < 32 * 512; offset += 512) {
            manager->post_receive(offset, {slots->sge(offset, 512)});
        }
    }
    void raise(softib_trap_reason news) {
        a.engine.now = sim.now();
        softib_trap_raise(&managed, news);
        a.wake();
    }
    std::vector<Mad> traps_within(Time wait) {
        sim.run_for(wait);
        std::vector<Mad> traps;
        while (const auto cqe = manager->recv_cq.poll()) {
            EXPECT_EQ(cqe->slid, a.port().addr.lid);
            EXPECT_EQ(cqe->sl, 3);
            std::ranges::copy(slots->read(cqe->wr_id + sizeof(softib_grh), IB_MAD_SIZE),
                              traps.emplace_back(0, 0, 0).bytes.begin());
        }
        return traps;
    }
    void repress(Mad trap) {
        trap.set_header(IB_MAD_METHOD_F, IB_MAD_METHOD_TRAP_REPRESS);
        EXPECT_EQ(
            softib_agent_process(&node, &managed, reinterpret_cast<softib_mad*>(trap.bytes.data())),
            SOFTIB_MAD_CONSUMED);
    }
    // libibmad has no fields for OtherLocalChanges and for the flag of a new description.
    static std::pair<int, int> change_flags(Mad trap) { return {trap.data()[15], trap.data()[21]}; }

    softib_managed_port managed{};
    softib_managed_node node{SOFTIB_NODE_HCA, 1, 1, 1, 0, 0, false, "", &managed, nullptr, nullptr};
    Qp* manager = nullptr;
    MemoryRegion* slots = nullptr;
};

TEST_F(HcaTrap, TellsAManagerFarOrNearOfNewCapabilities) {
    for (const bool is_near : {false, true}) {
        if (is_near) {
            start_manager(a);
        }
        raise(SOFTIB_TRAP_CAPABILITIES);
        managed.capabilities ^= BIT(19);
        auto traps = traps_within(10 * kMillisecond);
        ASSERT_EQ(traps.size(), 1);
        EXPECT_EQ(traps[0].header(IB_MAD_MGMTCLASS_F), IB_SMI_CLASS);
        EXPECT_EQ(traps[0].header(IB_MAD_METHOD_F), IB_MAD_METHOD_TRAP);
        EXPECT_EQ(traps[0].header(IB_MAD_ATTRID_F), NOTICE);
        traps[0].expect({{IB_NOTICE_IS_GENERIC_F, 1},
                         {IB_NOTICE_TYPE_F, 4},
                         {IB_NOTICE_PRODUCER_F, IB_NODE_CA},
                         {IB_NOTICE_TRAP_NUMBER_F, 144},
                         {IB_NOTICE_ISSUER_LID_F, a.port().addr.lid},
                         {IB_NOTICE_DATA_144_LID_F, a.port().addr.lid},
                         {IB_NOTICE_DATA_144_CAPMASK_F, managed.capabilities}});
        EXPECT_EQ(change_flags(traps[0]), std::pair(0, 0));
        repress(traps[0]);
        EXPECT_EQ(traps_within(2 * kSecond).size(), 0);
    }
}

TEST_F(HcaTrap, RepeatsEachTrapUntilItsOwnRepressComes) {
    managed.mkey.key = 7;
    raise(SOFTIB_TRAP_DESCRIPTION);
    Mad older = traps_within(10 * kMillisecond).at(0);
    raise(SOFTIB_TRAP_CAPABILITIES);
    Mad newer = traps_within(10 * kMillisecond).at(0);
    EXPECT_EQ(change_flags(newer), std::pair(1, 1));
    repress(older.with_mkey(7));
    repress(newer.with_mkey(8));
    EXPECT_EQ(traps_within(kSecond).size(), 2);
    repress(newer.with_mkey(7));
    EXPECT_EQ(traps_within(2 * kSecond).size(), 0);

    raise(SOFTIB_TRAP_CAPABILITIES);
    EXPECT_EQ(change_flags(traps_within(10 * kMillisecond).at(0)), std::pair(0, 0));
}

TEST_F(HcaTrap, TellsOfWrongKeysOnceASecondAndNeverInPlaceOfOtherTraps) {
    Qp& sender = sim.add<Qp>(b, QpOptions{.type = IB_QPT_UD});
    Qp& receiver = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UD});
    sender.start_datagrams();
    receiver.start_datagrams();
    const SendWr wrong{
        .ud = {{sim.add<Ah>(b, b.path_to(a, 2)).number, receiver.number, 0x1234, 0, 0}}};
    const auto run_scenario = [&](uint32_t number) {
        sender.post(wrong);
        Mad trap = traps_within(10 * kMillisecond).at(0);
        trap.expect({{IB_NOTICE_TRAP_NUMBER_F, number}});
        repress(trap);
        sender.post(wrong);
        EXPECT_EQ(traps_within(number == 144 ? 0 : kSecond).size(), 0);
        return Bytes(trap.data() + 12, trap.data() + 28);
    };
    const auto details = [&](uint8_t high, uint8_t low) {
        const auto byte = [](uint32_t number) { return static_cast<uint8_t>(number); };
        return Bytes{0,    byte(b.port().addr.lid),
                     0,    byte(a.port().addr.lid),
                     0,    0,
                     high, low,
                     0x20, 0,
                     0,    byte(sender.number),
                     0,    0,
                     0,    byte(receiver.number)};
    };
    EXPECT_EQ(run_scenario(258), details(0x12, 0x34));
    b.port().addr.pkeys[0] = 0x8005;
    start_manager(a);
    EXPECT_EQ(run_scenario(257), details(0x80, 0x05));
    EXPECT_EQ(a.end.count(SOFTIB_PKEY_VIOLATIONS), 2);
    raise(SOFTIB_TRAP_CAPABILITIES);
    run_scenario(144);
}

TEST_F(HcaTrap, GivesUpAfterTenTriesAndNeedsAManager) {
    raise(SOFTIB_TRAP_CAPABILITIES);
    raise(SOFTIB_TRAP_DESCRIPTION);
    EXPECT_EQ(traps_within(8 * kSecond).size(), 10);
    managed.sm_lid = 0;
    raise(SOFTIB_TRAP_CAPABILITIES);
    sim.run_for(kSecond);
    EXPECT_EQ(a.end.count(SOFTIB_TX_PACKETS), 10);
}

}  // namespace
}  // namespace softib::sim
