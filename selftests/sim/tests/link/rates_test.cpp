// SPDX-License-Identifier: GPL-2.0
// The negotiation of a link's width and speed, in memory and over a carrier.
#include "fixtures/two_switches.hpp"

namespace softib::sim {
namespace {

constexpr u16 kSdr = SOFTIB_SPEED(SOFTIB_SPEED_SDR);
constexpr u16 kDdr = SOFTIB_SPEED(SOFTIB_SPEED_DDR);
constexpr u16 kQdr = SOFTIB_SPEED(SOFTIB_SPEED_QDR);
constexpr u16 kFdr10 = SOFTIB_SPEED(SOFTIB_SPEED_FDR10);
constexpr u16 kFdr = SOFTIB_SPEED(SOFTIB_SPEED_FDR);
constexpr u16 kEdr = SOFTIB_SPEED(SOFTIB_SPEED_EDR);
constexpr u16 kHdr = SOFTIB_SPEED(SOFTIB_SPEED_HDR);
constexpr u16 kXdr = SOFTIB_SPEED(SOFTIB_SPEED_XDR);
constexpr uint32_t kPolling = 2;

// The parameter says whether the cable between the two switches is in memory.
class Rates : public testing::TestWithParam<bool> {
protected:
    Rates() { settle(); }

    Link& plug() {
        Link& made = GetParam() ? static_cast<Link&>(sim.add<MemoryCable>(host, a, b))
                                : sim.add<CarrierCable>(Link::End{host, a}, Link::End{host, b});
        made.keep_active();
        return made;
    }

    void settle() { sim.run_for(2 * kSecond); }

    void change(softib_port& port, u16 supported, u16 cable = 0) {
        set_rates(host, port, {supported, cable});
        settle();
    }

    Mad set(Switch& sw, Fields fields, int attribute = IB_ATTR_PORT_INFO) {
        Mad reply = ask_agent(host, sw.node, smp_set(attribute, 1).set(fields));
        settle();
        return reply;
    }

    void reset() { set(near, {{IB_PORT_PHYS_STATE_F, kPolling}}).expect({}); }

    // Returns the active rate, which must be the same at both ends, or zero while the link is down.
    u16 rate() const {
        if (!link.is_up()) {
            return 0;
        }
        EXPECT_EQ(softib_rates_active(&a), softib_rates_active(&b));
        return softib_rates_active(&a);
    }

    Simulation sim;
    Node& host = sim.add<Node>("host");
    Switch& near = sim.add<Switch>(host, 0x100, 2);
    Switch& far = sim.add<Switch>(host, 0x200, 2);
    softib_port& a = near.port(1);
    softib_port& b = far.port(1);
    Link& link = plug();
};

TEST_P(Rates, APortFollowsItsPeerUntilItHasALimitOfItsOwn) {
    EXPECT_EQ(rate(), SOFTIB_4X | kQdr);
    change(a, SOFTIB_12X | kHdr);
    EXPECT_EQ(rate(), SOFTIB_12X | kHdr);
    change(b, kEdr);
    EXPECT_EQ(rate(), SOFTIB_12X | kEdr);
    change(a, SOFTIB_2X | kXdr);
    EXPECT_EQ(rate(), SOFTIB_2X | kEdr);
}

TEST_P(Rates, ASlowCableLeavesWhatThePortsSupport) {
    near.node.forwarding->port_state_changed = false;
    change(a, 0, SOFTIB_1X | kSdr);
    EXPECT_EQ(rate(), SOFTIB_1X | kSdr);
    EXPECT_EQ(b.counters[SOFTIB_LINK_DOWNED], 1);
    EXPECT_TRUE(near.node.forwarding->port_state_changed);
    for (Switch* sw : {&near, &far}) {
        ask_agent(host, sw->node, smp_get(IB_ATTR_PORT_INFO, 1))
            .expect({{IB_PORT_LINK_WIDTH_ACTIVE_F, 1},
                     {IB_PORT_LINK_WIDTH_SUPPORTED_F, 3},
                     {IB_PORT_LINK_SPEED_ACTIVE_F, 1},
                     {IB_PORT_LINK_SPEED_SUPPORTED_F, 7}});
    }
    change(a, 0, SOFTIB_1X);
    EXPECT_EQ(b.counters[SOFTIB_LINK_DOWNED], 1);
    change(a, 0, SOFTIB_4X | kEdr);
    EXPECT_EQ(rate(), SOFTIB_4X | kEdr);
}

TEST_P(Rates, APacedLinkIsSlowerInProportion) {
    link.pace(80 * kMegabit);
    change(b, 0, SOFTIB_1X | kDdr);
    EXPECT_EQ(a.qos.pace.rate, 10 * kMegabit);
    EXPECT_EQ(b.qos.pace.rate, 10 * kMegabit);
    change(b, SOFTIB_1X | kDdr);
    EXPECT_EQ(a.qos.pace.rate, 80 * kMegabit);
}

TEST_P(Rates, ManagementLowersAtOnceAndRaisesAtTheNextReset) {
    change(a, kEdr);
    set(near, {{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 1}})
        .expect({{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 1}});
    EXPECT_EQ(rate(), SOFTIB_4X | kFdr);
    set(far, {{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30}})
        .expect({{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30}});
    EXPECT_EQ(rate(), SOFTIB_4X | kQdr);
    for (Switch* sw : {&near, &far}) {
        set(*sw, {{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 31}})
            .expect({{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 3}});
    }
    EXPECT_EQ(rate(), SOFTIB_4X | kQdr);
    reset();
    EXPECT_EQ(rate(), SOFTIB_4X | kEdr);
    set(near, {{IB_PORT_LINK_SPEED_ENABLED_F, 3}}).expect({});
    EXPECT_EQ(rate(), SOFTIB_4X | kDdr);
}

// `ibportstate width 1`, opensm's sweep of the retrained link, and then `ibportstate reset`.
TEST_P(Rates, AResetAfterTheSweepStillUsesTheLowerWidth) {
    set(near, {{IB_PORT_LINK_WIDTH_ENABLED_F, 1}}).expect({});
    ask_agent(host, near.node,
              smp_set(IB_ATTR_PORT_INFO, 1)
                  .set({{IB_PORT_LINK_WIDTH_ENABLED_F, 255}, {IB_PORT_STATE_F, IB_PORT_DOWN}}))
        .expect({{IB_PORT_LINK_WIDTH_ENABLED_F, 3}});
    reset();
    EXPECT_EQ(rate(), SOFTIB_1X | kQdr);
    reset();
    EXPECT_EQ(rate(), SOFTIB_4X | kQdr);
}

TEST_P(Rates, ARateThatIsEnabledAgainIsUsedIfNoOtherIsLeft) {
    set(near, {{IB_PORT_LINK_SPEED_ENABLED_F, 1}}).expect({});
    ask_agent(host, near.node,
              smp_set(IB_ATTR_PORT_INFO, 1)
                  .set({{IB_PORT_LINK_SPEED_ENABLED_F, 15}, {IB_PORT_STATE_F, IB_PORT_DOWN}}))
        .expect({});
    set(far, {{IB_PORT_LINK_SPEED_ENABLED_F, 4}}).expect({});
    EXPECT_EQ(rate(), SOFTIB_4X | kQdr);
}

TEST_P(Rates, EndsWithNothingInCommonStayDown) {
    set(near, {{IB_PORT_LINK_SPEED_ENABLED_F, 4}}).expect({});
    set(far, {{IB_PORT_LINK_SPEED_ENABLED_F, 1}}).expect({});
    EXPECT_EQ(rate(), 0);
    set(near, {{IB_PORT_LINK_SPEED_ENABLED_F, 15}}).expect({});
    EXPECT_EQ(rate(), SOFTIB_4X | kSdr);
    EXPECT_EQ(set(near, {{IB_PORT_LINK_WIDTH_ENABLED_F, 8}}).status(), IB_MAD_STS_INV_ATTR_VALUE);
}

TEST_P(Rates, Fdr10ShowsInTheVendorAttribute) {
    change(a, kFdr10);
    ask_agent(host, far.node, smp_get(IB_ATTR_PORT_INFO, 1))
        .expect({{IB_PORT_LINK_SPEED_ACTIVE_F, 4}, {IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 0}});
    ask_agent(host, far.node, smp_get(IB_ATTR_MLNX_EXT_PORT_INFO, 1))
        .expect({{IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, 1},
                 {IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, 1},
                 {IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, 1}});
    set(far, {}, IB_ATTR_MLNX_EXT_PORT_INFO).expect({{IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, 1}});
    set(far, {{IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F, 1}}, IB_ATTR_MLNX_EXT_PORT_INFO).expect({});
    EXPECT_EQ(rate(), SOFTIB_4X | kQdr);
}

TEST_P(Rates, XdrShowsAsNdrInTheOlderField) {
    change(a, kXdr);
    Mad info = ask_agent(host, far.node, smp_get(IB_ATTR_PORT_INFO, 1));
    info.expect({{IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 8}});
    // LinkSpeedExtActive2, Supported2 and Enabled2 share this byte, after a reserved bit.
    EXPECT_EQ(info.data()[56], 0b0'01'01'001);
    set(far, {{IB_PORT_LINK_SPEED_EXT_ENABLED_F, 4}}).expect({});
    EXPECT_EQ(rate(), SOFTIB_4X | kHdr);
}

INSTANTIATE_TEST_SUITE_P(Cables, Rates, testing::Bool(),
                         [](const auto& info) { return info.param ? "Memory" : "Carrier"; });

}  // namespace
}  // namespace softib::sim
