// SPDX-License-Identifier: GPL-2.0
// Congestion control, with the settings of Documentation/guide/congestion.md.
#include <algorithm>

#include "fixtures/two_switches.hpp"

namespace softib::sim {
namespace {

Mad cc_mad(int method, int attribute, uint32_t modifier = 0) {
    Mad mad(IB_CC_CLASS, method, attribute, modifier);
    mad.set_header(IB_MAD_CLASSVER_F, 2);
    return mad;
}

Mad cc_get(int attribute, uint32_t modifier = 0) {
    return cc_mad(IB_MAD_METHOD_GET, attribute, modifier);
}

Mad cc_set(int attribute, uint32_t modifier = 0) {
    return cc_mad(IB_MAD_METHOD_SET, attribute, modifier);
}

uint32_t log_field(Mad& log, MAD_FIELDS field, int offset = 0) {
    return mad_get_field(log.bytes.data(), IB_CC_LOG_DATA_OFFS + offset, field);
}

//   victim, two hot senders -- near ==== far -- the victim's sink, the hot sink, two hot senders
class Congestion : public TwoSwitches {
protected:
    static constexpr int kLimit = 63;

    Endnode& add(Switch& sw) { return *endnodes.emplace_back(&add_endnode(sw)); }

    void start_incast(const StreamOptions& options = {}) {
        streams = {&add_stream(victim, victim_sink)};
        for (Switch* sw : {&near, &near, &far, &far}) {
            streams.push_back(&add_stream(add(*sw), hot_sink, options));
        }
    }

    void enable_marking(Fields more = {}) {
        for (Switch* sw : {&near, &far}) {
            ask_agent(host, sw->node,
                      cc_set(IB_CC_ATTR_SWITCH_CONGESTION_SETTING)
                          .set({{IB_CC_SWITCH_CONGESTION_SETTING_CONTROL_MAP_F, 0x15},
                                {IB_CC_SWITCH_CONGESTION_SETTING_THRESHOLD_F, 12},
                                {IB_CC_SWITCH_CONGESTION_SETTING_PACKET_SIZE_F, 8}})
                          .set(more))
                .expect({});
        }
    }

    void enable_throttling(bool by_sl = false, uint32_t least = 0) {
        Mad setting = cc_set(IB_CC_ATTR_CA_CONGESTION_SETTING)
                          .set({{IB_CC_CA_CONGESTION_SETTING_PORT_CONTROL_F, by_sl},
                                {IB_CC_CA_CONGESTION_SETTING_CONTROL_MAP_F, 1}});
        mad_set_field(setting.data(), 4, IB_CC_CA_CONGESTION_ENTRY_CCTI_TIMER_F, 20000);
        mad_set_field(setting.data(), 4, IB_CC_CA_CONGESTION_ENTRY_CCTI_INCREASE_F, 1);
        mad_set_field(setting.data(), 4, IB_CC_CA_CONGESTION_ENTRY_TRIGGER_THRESHOLD_F, 4);
        mad_set_field(setting.data(), 4, IB_CC_CA_CONGESTION_ENTRY_CCTI_MIN_F, least);
        Mad table = cc_set(IB_CC_ATTR_CONGESTION_CONTROL_TABLE)
                        .set({{IB_CC_CONGESTION_CONTROL_TABLE_CCTI_LIMIT_F, kLimit}});
        for (int i = 0; i <= kLimit; i++) {
            uint8_t* entry = table.data() + 4 + 2 * i;
            mad_set_field(entry, 0, IB_CC_CONGESTION_CONTROL_TABLE_ENTRY_CCT_SHIFT_F, 3);
            mad_set_field(entry, 0, IB_CC_CONGESTION_CONTROL_TABLE_ENTRY_CCT_MULTIPLIER_F, i);
        }
        for (Endnode* endnode : endnodes) {
            for (const Mad& mad : {setting, table}) {
                Mad reply = endnode->ask(mad);
                EXPECT_EQ(reply.status(), 0);
                EXPECT_TRUE(
                    std::equal(reply.data(), reply.bytes.end(), &mad.bytes[IB_CC_DATA_OFFS]));
            }
        }
    }

    // Expects the victim flow to get about half of the trunk while the hot sink stays saturated.
    void expect_victim_recovers() {
        const auto got = shares(streams);
        EXPECT_GT(got[0], 0.8 * 0.5);
        EXPECT_GT(got[1] + got[2] + got[3] + got[4], 0.9);
        EXPECT_GT(std::ranges::min(got), 0.15);
    }

    std::vector<Endnode*> endnodes;
    std::vector<Stream*> streams;
    Endnode& victim = add(near);
    Endnode& victim_sink = add(far);
    Endnode& hot_sink = add(far);
};

TEST_F(Congestion, VictimCollapsesWithoutItAndRecoversWithIt) {
    start_incast();
    EXPECT_LT(shares(streams)[0], 0.18);
    enable_marking();
    EXPECT_LT(shares(streams)[0], 0.18);
    enable_throttling();
    expect_victim_recovers();
    EXPECT_EQ(near.total(SOFTIB_DROP_HOQ_LIFETIME) + victim.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(Congestion, WorksBySl) {
    start_incast();
    enable_marking();
    enable_throttling(true);
    expect_victim_recovers();
}

TEST_F(Congestion, SlowsUcByCnps) {
    start_incast({.type = IB_QPT_UC});
    enable_marking();
    enable_throttling();
    expect_victim_recovers();
    EXPECT_GT(hot_sink.count(SOFTIB_CNPS_TX), 0);
}

TEST_F(Congestion, SlowsUdByCnps) {
    start_incast({0, IB_QPT_UD, SOFTIB_WR_SEND, 4096});
    enable_marking();
    enable_throttling();
    expect_victim_recovers();
    EXPECT_GT(endnodes.back()->count(SOFTIB_CNPS_RX), 0);
}

TEST_F(Congestion, IndexFallsBackToItsMinimum) {
    start_incast();
    enable_marking();
    enable_throttling(false, 8);
    sim.run_for(2 * kSecond);
    for (Stream* stream : streams) {
        stream->runs = stream == streams[1];
    }
    sim.run_for(5 * kSecond);
    EXPECT_WITHIN_5_PERCENT(share(*streams[1]), 0.5);
}

TEST_F(Congestion, OnlyTheRootMarksUnlessTheVictimMaskSaysSo) {
    start_incast();
    sim.run_for(kSecond);
    enable_marking();
    sim.run_for(kSecond);
    EXPECT_EQ(near.total(SOFTIB_FECNS_SET), 0);
    EXPECT_GT(far.port(hot_sink.port().addr.lid).counters[SOFTIB_FECNS_SET], 1000);

    Mad mad = cc_set(IB_CC_ATTR_SWITCH_CONGESTION_SETTING)
                  .set({{IB_CC_SWITCH_CONGESTION_SETTING_CONTROL_MAP_F, 1}});
    std::array<uint8_t, 32> mask{};
    mask[31 - kTrunk / 8] = 1 << kTrunk % 8;
    mad_set_array(mad.data(), 0, IB_CC_SWITCH_CONGESTION_SETTING_VICTIM_MASK_F, mask.data());
    ask_agent(host, near.node, mad).expect({{IB_CC_SWITCH_CONGESTION_SETTING_THRESHOLD_F, 12}});
    sim.run_for(kSecond);
    EXPECT_GT(victim_sink.count(SOFTIB_FECNS_RX), 0);
}

TEST_F(Congestion, MarkingRateAndPacketSizeThinTheMarks) {
    start_incast();
    const softib_port& egress = far.port(hot_sink.port().addr.lid);
    enable_marking({{IB_CC_SWITCH_CONGESTION_SETTING_PACKET_SIZE_F, 66}});
    sim.run_for(kSecond);
    EXPECT_EQ(egress.counters[SOFTIB_FECNS_SET], 0);
    const uint64_t before = egress.counters[SOFTIB_TX_PACKETS];
    enable_marking({{IB_CC_SWITCH_CONGESTION_SETTING_MARKING_RATE_F, 9}});
    sim.run_for(kSecond);
    EXPECT_NEAR(10 * egress.counters[SOFTIB_FECNS_SET], egress.counters[SOFTIB_TX_PACKETS] - before,
                10);
}

TEST_F(Congestion, LogsNameTheFlowsAndReadingClearsTheirCounts) {
    start_incast();
    enable_marking();
    enable_throttling();
    sim.run_for(kSecond);
    Mad log = ask_agent(host, far.node, cc_get(IB_CC_ATTR_CONGESTION_LOG));
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_LOGTYPE_F), 1);
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_SWITCH_LOG_EVENTS_COUNTER_F),
              far.total(SOFTIB_FECNS_SET));
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_ENTRY_SWITCH_DLID_F, 40 + 14 * 12),
              hot_sink.port().addr.lid);
    EXPECT_EQ(log.bytes[IB_CC_LOG_DATA_OFFS + 39], 1 << hot_sink.port().addr.lid);
    log = ask_agent(host, far.node, cc_get(IB_CC_ATTR_CONGESTION_LOG));
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_SWITCH_LOG_EVENTS_COUNTER_F), 0);

    log = endnodes.back()->ask(cc_get(IB_CC_ATTR_CONGESTION_LOG));
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_LOGTYPE_F), 2);
    EXPECT_GT(log_field(log, IB_CC_CONGESTION_LOG_CA_THRESHOLD_EVENT_COUNTER_F), 0);
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_CA_THRESHOLD_CONGESTION_EVENT_MAP_F), 1);
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_ENTRY_CA_LOCAL_QP_CN_ENTRY_F, 12),
              streams.back()->qp.number);
    EXPECT_EQ(log_field(log, IB_CC_CONGESTION_LOG_ENTRY_CA_REMOTE_LID_CN_ENTRY_F, 12),
              hot_sink.port().addr.lid);
}

TEST_F(Congestion, AgentRefusesWhatItLacks) {
    constexpr uint32_t kLacks = IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    constexpr uint32_t kBad = IB_MAD_STS_INV_ATTR_VALUE;
    const auto at_switch = [&](const Mad& mad) { return ask_agent(host, near.node, mad).status(); };
    hot_sink.ask(cc_get(IB_CC_ATTR_CONGESTION_INFO))
        .expect({{IB_CC_CONGESTION_INFO_F, 0}, {IB_CC_CONGESTION_INFO_CONTROL_TABLE_CAP_F, 2}});
    EXPECT_EQ(hot_sink.ask(cc_get(IB_CC_ATTR_SWITCH_CONGESTION_SETTING)).status(), kLacks);
    EXPECT_EQ(hot_sink.ask(cc_set(IB_CC_ATTR_CONGESTION_CONTROL_TABLE, 2)).status(), kBad);
    EXPECT_EQ(hot_sink
                  .ask(cc_set(IB_CC_ATTR_CONGESTION_CONTROL_TABLE)
                           .set({{IB_CC_CONGESTION_CONTROL_TABLE_CCTI_LIMIT_F, 128}}))
                  .status(),
              kBad);
    EXPECT_EQ(at_switch(cc_set(IB_CC_ATTR_CA_CONGESTION_SETTING)), kLacks);
    EXPECT_EQ(at_switch(cc_get(IB_CC_ATTR_SWITCH_PORT_CONGESTION_SETTING, 1)), kBad);
    EXPECT_EQ(at_switch(cc_set(IB_CC_ATTR_SWITCH_CONGESTION_SETTING)
                            .set({{IB_CC_SWITCH_CONGESTION_SETTING_CONTROL_MAP_F, 8},
                                  {IB_CC_SWITCH_CONGESTION_SETTING_CS_THRESHOLD_F, 1}})),
              kBad);
}

TEST_F(Congestion, KeyGuardsSetsAndIfAskedGets) {
    const auto is_answered = [&](Mad mad) {
        return softib_agent_process(&hot_sink.node, &hot_sink.managed,
                                    reinterpret_cast<softib_mad*>(&mad.bytes)) == SOFTIB_MAD_REPLY;
    };
    Mad key = cc_set(IB_CC_ATTR_CONGESTION_KEY_INFO).with_mkey(7);
    mad_set_field64(key.data(), 0, IB_CC_CONGESTION_KEY_INFO_CC_KEY_F, 7);
    hot_sink.ask(key).expect({});
    EXPECT_FALSE(is_answered(cc_set(IB_CC_ATTR_CA_CONGESTION_SETTING)));
    hot_sink.ask(cc_get(IB_CC_ATTR_CONGESTION_KEY_INFO))
        .expect({{IB_CC_CONGESTION_KEY_INFO_CC_KEY_VIOLATIONS_F, 1}});
    hot_sink.ask(key.set({{IB_CC_CONGESTION_KEY_INFO_CC_KEY_PROTECT_BIT_F, 1}}))
        .expect({{IB_CC_CONGESTION_KEY_INFO_CC_KEY_VIOLATIONS_F, 0}});
    EXPECT_FALSE(is_answered(cc_get(IB_CC_ATTR_CONGESTION_KEY_INFO)));
    EXPECT_TRUE(is_answered(smp_get(IB_ATTR_NODE_INFO)));
}

}  // namespace
}  // namespace softib::sim
