// SPDX-License-Identifier: GPL-2.0
// Tests how a link's bandwidth is shared: VL arbitration, static rates, ceilings and floors.
#include <algorithm>

#include "fixtures/two_switches.hpp"

namespace softib::sim {
namespace {

constexpr int kLowTable = 1 << 16;
constexpr int kHighTable = 3 << 16;
constexpr int kPortLimits = 0xff10;
constexpr int kSlCeilings = 0xff11;

class Qos : public TwoSwitches {
protected:
    Mad ask_switch(const Mad& mad) { return ask_agent(host, near.node, mad); }
    // Loads a VL arbitration table at the switch's port towards the sink. @entries holds pairs of a
    // VL and its weight.
    void weigh(int table, const Bytes& entries) {
        ask_switch(
            with_data(smp_set(IB_ATTR_VL_ARBITRATION, table | sink.port().addr.lid), entries))
            .expect({});
    }
    void set_floors(const Bytes& percents) {
        Bytes data(4);
        data.insert(data.end(), percents.begin(), percents.end());
        ask_switch(with_data(smp_set(kPortLimits, sink.port().addr.lid), data)).expect({});
    }
    void set_sl_ceiling(uint8_t sl, uint64_t ceiling) {
        reconfigure(host, [&] { softib_port_set_sl_ceiling(&a.port(), sl, ceiling); });
    }
    void set_ceiling(softib_qp& qp, uint64_t ceiling) {
        reconfigure(host, [&] { softib_qp_set_ceiling(&qp, ceiling); });
    }
    softib_port& egress() { return near.port(sink.port().addr.lid); }

    Endnode& sink = add_endnode(near);
    Endnode& a = add_endnode(near);
    Endnode& b = add_endnode(near);
};

TEST_F(Qos, WeightsShareASwitchsEgressPort) {
    weigh(kLowTable, {0, 64, 1, 192});
    const auto got = shares({&add_stream(a, sink, 0), &add_stream(b, sink, 1)});
    EXPECT_WITHIN_5_PERCENT(got[1] / got[0], 3);
    EXPECT_GT(got[0] + got[1], 0.97);
}

TEST_F(Qos, WeightsShareAnHcasPort) {
    a.ask(with_data(smp_set(IB_ATTR_VL_ARBITRATION, kLowTable), {0, 64, 1, 192})).expect({});
    const auto got = shares({&add_stream(a, sink, 0), &add_stream(a, b, 1)});
    EXPECT_WITHIN_5_PERCENT(got[1] / got[0], 3);
}

TEST_F(Qos, HighLaneWaitsForOnePacketOfBulkAtMost) {
    const Time packet_time = 8 * 4200 * kSecond / kRate;
    Stream& raw_port = add_stream(b, sink, {.sl = 3, .length = 8});
    raw_port.runs = false;
    for (uint8_t sl = 0; sl < 3; sl++) {
        add_stream(a, sink, sl);
    }
    const auto worst_latency = [&] {
        sim.run_for(kSecond);
        Time worst = 0;
        for (int i = 0; i < 50; i++) {
            sim.run_for(sim.random.between(0, 10 * kMillisecond));
            const Time start = sim.now();
            raw_port.qp.post({.opcode = SOFTIB_WR_RDMA_WRITE});
            sim.await("the probe", [&] {
                return softib_sq_is_idle(&raw_port.qp.sq) && sim.now() > start + 100 * kMicrosecond;
            });
            worst = std::max(worst, sim.now() - start);
        }
        return worst;
    };
    // Without a limit at the sender, the bulk traffic queues at the switch's egress port.
    reconfigure(host, [&] { softib_port_set_rate(&a.port(), 0); });
    EXPECT_GT(worst_latency(), 4 * packet_time);
    weigh(kHighTable, {3, 255});
    EXPECT_LT(worst_latency(), packet_time * 11 / 10);
}

TEST_F(Qos, HighLimitKeepsTheLowTableAlive) {
    weigh(kLowTable, {0, 255});
    weigh(kHighTable, {1, 255});
    const std::vector streams{&add_stream(a, sink, 0), &add_stream(b, sink, 1)};
    egress().qos.arbiter.high_limit = 4;
    EXPECT_WITHIN_5_PERCENT(shares(streams)[0], 0.2);
    egress().qos.arbiter.high_limit = SOFTIB_HIGH_LIMIT_UNLIMITED;
    reconfigure(host, [&] { softib_port_set_rate(&b.port(), 0); });
    EXPECT_EQ(shares(streams)[0], 0);
}

TEST_F(Qos, SlMappedToVl15CarriesNothingAndIsCounted) {
    const Mad map = with_data(smp_set(IB_ATTR_SLVL_TABLE), {0x0f});
    Stream& stream = add_stream(a, sink, {1, IB_QPT_UD, SOFTIB_WR_SEND, 100});
    stream.runs = false;
    a.ask(map).expect({});
    Stream& other = add_stream(b, sink, {1, IB_QPT_UD, SOFTIB_WR_SEND, 100});
    other.runs = false;
    ask_switch(with_data(smp_set(IB_ATTR_SLVL_TABLE, b.port().addr.lid << 8 | sink.port().addr.lid),
                         {0x0f}))
        .expect({});
    sim.run_for(kSecond);
    EXPECT_EQ(sink.count(SOFTIB_RX_PACKETS), 0);
    EXPECT_EQ(a.count(SOFTIB_DROP_TX), QpOptions{}.entries);
    EXPECT_EQ(near.total(SOFTIB_DROP_SL), QpOptions{}.entries);
}

TEST_F(Qos, StaticRateIsAPartOfThePacedCable) {
    constexpr uint8_t k10Gigabits = 3;
    constexpr uint8_t k100Gigabits = 16;
    Stream& stream = add_stream(a, sink);
    stream.qp.path.static_rate = k10Gigabits;
    EXPECT_WITHIN_5_PERCENT(share(stream), 0.25);
    set_rates(host, a.port(), {.port = SOFTIB_SPEED(SOFTIB_SPEED_DDR), .cable = 0});
    EXPECT_WITHIN_5_PERCENT(share(stream), 0.5);
    stream.qp.path.static_rate = k100Gigabits;
    EXPECT_WITHIN_5_PERCENT(share(stream), 1);
}

TEST_F(Qos, PortCeilingHoldsOnHcasAndSwitches) {
    Stream& stream = add_stream(a, sink);
    reconfigure(host, [&] { softib_port_set_ceiling(&a.port(), kRate / 2); });
    EXPECT_WITHIN_5_PERCENT(share(stream), 0.5);
    reconfigure(host, [&] { softib_port_set_ceiling(&egress(), kRate / 4); });
    EXPECT_WITHIN_5_PERCENT(share(stream), 0.25);
    reconfigure(host, [&] { softib_port_set_ceiling(&a.port(), 2 * kRate); });
    reconfigure(host, [&] { softib_port_set_ceiling(&egress(), 0); });
    EXPECT_WITHIN_5_PERCENT(share(stream), 1);
}

TEST_F(Qos, SlCeilingIsSharedByItsQpsAndLeavesTheRestOfItsLane) {
    a.port().qos.sl_to_vl[1] = 0;
    const std::vector streams{&add_stream(a, sink, 1), &add_stream(a, b, 1), &add_stream(a, b, 0)};
    set_sl_ceiling(1, kRate / 4);
    auto got = shares(streams, 10 * kSecond);
    EXPECT_WITHIN_5_PERCENT(got[0], 0.125);
    EXPECT_WITHIN_5_PERCENT(got[1], 0.125);
    EXPECT_WITHIN_5_PERCENT(got[2], 0.75);
    set_sl_ceiling(1, 0);
    got = shares(streams);
    EXPECT_WITHIN_5_PERCENT(got[0] + got[1], 2.0 / 3);
}

TEST_F(Qos, QpCeilingHoldsForEachServiceAndSparesOtherQps) {
    for (const StreamOptions& options : {StreamOptions{}, StreamOptions{.type = IB_QPT_UC},
                                         StreamOptions{0, IB_QPT_UD, SOFTIB_WR_SEND, 4096}}) {
        const std::vector streams{&add_stream(a, sink, options), &add_stream(a, sink)};
        set_ceiling(streams[0]->qp, kRate / 5);
        const auto got = shares(streams);
        EXPECT_WITHIN_5_PERCENT(got[0], 0.2);
        EXPECT_WITHIN_5_PERCENT(got[1], 0.8);
        set_ceiling(streams[0]->qp, 0);
        streams[0]->runs = streams[1]->runs = false;
        sim.run_for(2 * kSecond);
    }
}

TEST_F(Qos, QpCeilingCoversItsReadResponses) {
    Stream& stream = add_stream(a, sink, {.opcode = SOFTIB_WR_RDMA_READ});
    set_ceiling(*static_cast<softib_qp*>(xa_load(&sink.core.qps, stream.qp.attr.dest_qpn)),
                kRate / 5);
    EXPECT_WITHIN_5_PERCENT(share(stream), 0.2);
}

TEST_F(Qos, FloorHoldsAgainstEightFlowsAndIsLentWhenIdle) {
    std::vector streams{&add_stream(a, sink, 9)};
    for (uint8_t sl = 0; sl < 8; sl++) {
        streams.push_back(&add_stream(add_endnode(near), sink, sl));
    }
    EXPECT_LT(shares(streams)[0], 0.125);
    set_floors({0, 0, 0, 0, 0, 0, 0, 0, 0, 30});
    auto got = shares(streams);
    EXPECT_WITHIN_5_PERCENT(got[0], 0.3);
    EXPECT_GT(std::ranges::min(got), 0.08);
    streams[0]->runs = false;
    sim.run_for(3 * kSecond);
    got = shares(streams);
    EXPECT_GT(*std::min_element(got.begin() + 1, got.end()), 0.115);
}

TEST_F(Qos, FloorOutranksTheHighTableAndIsNoCeiling) {
    weigh(kLowTable, {});
    weigh(kHighTable, {1, 255});
    egress().qos.arbiter.high_limit = SOFTIB_HIGH_LIMIT_UNLIMITED;
    set_floors({30});
    Stream& floored = add_stream(a, sink, 0);
    EXPECT_WITHIN_5_PERCENT(share(floored), 1);
    add_stream(b, sink, 1);
    EXPECT_WITHIN_5_PERCENT(share(floored), 0.3);
}

TEST_F(Qos, OwnAttributesAreCheckedWholeAndReadBack) {
    const Bytes limits{0, 0, 0x27, 0x10, 60, 0, 40};
    EXPECT_EQ(data_of(a.ask(with_data(smp_set(kPortLimits), limits)), limits.size()), limits);
    EXPECT_EQ(a.port().qos.ceiling, 10 * kMegabit);
    for (const Bytes& bad : {Bytes{0, 0, 0, 0, 60, 1, 40}, Bytes{0, 0, 0, 7}}) {
        EXPECT_EQ(a.ask(with_data(smp_set(kPortLimits), bad)).status(), IB_MAD_STS_INV_ATTR_VALUE);
    }
    EXPECT_EQ(data_of(a.ask(smp_get(kPortLimits, 1)), limits.size()), limits);

    const Bytes ceilings{0, 0, 0, 0, 0, 0, 0x03, 0xe8};
    EXPECT_EQ(data_of(a.ask(with_data(smp_set(kSlCeilings), ceilings)), ceilings.size()), ceilings);
    EXPECT_EQ(a.port().qos.sl_paces[1].rate, kMegabit);
    EXPECT_NE(a.ask(with_data(smp_set(kSlCeilings), {0, 0, 1, 0, 0, 0, 0, 7})).status(), 0);
    EXPECT_EQ(a.port().qos.sl_paces[0].rate, 0);
    EXPECT_EQ(ask_switch(smp_get(kSlCeilings, 1)).status(), IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED);
    EXPECT_EQ(ask_switch(smp_get(kPortLimits, kPorts + 1)).status(), IB_MAD_STS_INV_ATTR_VALUE);
}

}  // namespace
}  // namespace softib::sim
