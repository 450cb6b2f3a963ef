// SPDX-License-Identifier: GPL-2.0
// Bit errors, and the optional counters of the PMA.
#include "fixtures/two_switches.hpp"
#include "simulator/fault_injection.hpp"

namespace softib::sim {
namespace {

// The trunk is 4x EDR, which is 1e11 bits a second, and has its errors at the far switch.
class BitErrors : public TwoSwitches {
protected:
    BitErrors() {
        set_rates(host, bad, {.port = SOFTIB_SPEED(SOFTIB_SPEED_EDR), .cable = 0});
        sim.run_for(kMillisecond);
        downs = bad.counters[SOFTIB_LINK_DOWNED];
    }

    void spoil(double ber, double final_ber = 0, Time time = 0) {
        ASSERT_EQ(
            set_fault(host, bad,
                      {.kind = SOFTIB_FAULT_BER, .time = time, .ber = ber, .final_ber = final_ber}),
            "");
    }

    Mad query(int attribute, Switch& sw, int method = IB_MAD_METHOD_GET, uint32_t select = 0) {
        return ask_agent(host, sw.node, counters(method, attribute, select, kTrunk));
    }

    double count(softib_counter counter) const {
        return static_cast<double>(bad.counters[counter]);
    }

    softib_port& bad = far.port(kTrunk);
    Endnode& source = add_endnode(near);
    Endnode& sink = add_endnode(far);
    uint64_t downs = 0;
};

TEST_F(BitErrors, AnIdleLinkCountsThemAtItsReportedRate) {
    spoil(1e-9);
    sim.run_for(10 * kSecond + kMillisecond);
    EXPECT_NEAR(count(SOFTIB_SYMBOL_ERRORS), 1000, 1);
    const uint32_t errors = bad.counters[SOFTIB_SYMBOL_ERRORS];
    query(IB_GSI_PORT_COUNTERS, far)
        .expect({{IB_PC_ERR_SYM_F, errors}, {IB_PC_ERR_RCV_F, 0}, {IB_PC_LINK_RECOVERS_F, 0}});
    Mad speeds = query(IB_GSI_PORT_EXT_SPEEDS_COUNTERS, far);
    EXPECT_EQ(speeds.get(IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F), errors);
    EXPECT_NEAR(speeds.get(IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F), 1e6, 1e3);
    query(IB_GSI_PORT_COUNTERS, near).expect({{IB_PC_ERR_SYM_F, 0}});
}

TEST_F(BitErrors, ALinkWithoutFecCorrectsNothing) {
    set_rates(host, bad, {.port = SOFTIB_SPEED(SOFTIB_SPEED_QDR), .cable = 0});
    spoil(1e-9);
    sim.run_for(10 * kSecond + kMillisecond);
    EXPECT_NEAR(count(SOFTIB_SYMBOL_ERRORS), 400, 5);
    EXPECT_EQ(count(SOFTIB_FEC_CORRECTED) + count(SOFTIB_FEC_UNCORRECTABLE), 0);
}

TEST_F(BitErrors, ReceiveErrorsAreThePacketsThatWereLost) {
    Stream& stream =
        add_stream(source, sink, {.type = IB_QPT_UD, .opcode = SOFTIB_WR_SEND, .length = 4096});
    spoil(9e-7);
    sim.run_for(20 * kSecond);
    stream.runs = false;
    sim.run_for(kSecond);
    const uint64_t lost = source.count(SOFTIB_TX_PACKETS) - sink.count(SOFTIB_RX_PACKETS);
    const double bits = 8.0 * static_cast<double>(source.count(SOFTIB_TX_BYTES));
    EXPECT_NEAR(static_cast<double>(lost), bits * 9e-7, bits * 9e-7 / 10);
    EXPECT_EQ(query(IB_GSI_PORT_COUNTERS, far).get(IB_PC_ERR_RCV_F), lost);
    EXPECT_EQ(query(IB_GSI_PORT_RCV_ERROR_DETAILS, far).get(IB_PC_RCV_LOCAL_PHY_ERR_F), lost);
    EXPECT_EQ(sink.ask(counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS)).get(IB_PC_ERR_PHYSRCV_F),
              lost);
    EXPECT_NEAR(count(SOFTIB_SYMBOL_ERRORS), 21 * 9e4, 9e3);
}

TEST_F(BitErrors, RcRecoversFromThem) {
    Stream& stream = add_stream(source, sink);
    spoil(2e-7);
    sim.run_for(4 * kSecond);
    EXPECT_GT(stream.bytes, kRate / 8);
    EXPECT_GT(source.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(BitErrors, TheExtendedCountersGoOnWhereTheShortOnesStop) {
    spoil(5e-7);
    sim.run_for(2 * kSecond + kMillisecond);
    EXPECT_EQ(query(IB_GSI_PORT_COUNTERS, far).get(IB_PC_ERR_SYM_F), 0xffff);
    EXPECT_EQ(query(IB_GSI_PORT_COUNTERS_EXT, far).get64(IB_PC_EXT_ERR_SYM_F), 100'000);
    Mad reset = counters(IB_MAD_METHOD_SET, IB_GSI_PORT_COUNTERS_EXT, 0, kTrunk)
                    .set({{IB_PC_EXT_COUNTER_SELECT2_F, 1}});
    Mad after = ask_agent(host, far.node, reset);
    EXPECT_EQ(after.get64(IB_PC_EXT_ERR_SYM_F), 0);
    EXPECT_EQ(after.get64(IB_PC_EXT_LINK_RECOVERS_F), 2);
}

TEST_F(BitErrors, TheThresholdOfTheSmDecidesOnRecoveriesAndTraps) {
    auto& manager = sim.add<RawPort>(host, 9);
    cable(manager, far.port(9));
    far.route(9, 9);
    sim.run_for(kSecond);
    far.port(0).addr.lid = 20;
    far.node.port0->sm_lid = 9;
    spoil(5e-9);
    sim.run_for(2 * kSecond);
    EXPECT_TRUE(manager.received.empty());
    ask_agent(host, far.node,
              smp_set(IB_ATTR_PORT_INFO, kTrunk).set({{IB_PORT_LOCAL_PHYS_ERR_F, 4}}));
    sim.run_for(3 * kSecond);
    query(IB_GSI_PORT_COUNTERS, far)
        .expect({{IB_PC_LINK_RECOVERS_F, 3}, {IB_PC_ERR_LOCALINTEG_F, 3}});
    ASSERT_FALSE(manager.received.empty());
    Mad trap(manager.received[0].view());
    trap.expect({{IB_NOTICE_TRAP_NUMBER_F, 129}, {IB_NOTICE_DATA_144_LID_F, 20}});
    EXPECT_EQ(trap.data()[14], kTrunk);
}

// The ratio rises tenfold each second.
TEST_F(BitErrors, ADecayingLinkNarrowsThenFailsAndIsWholeOnceCleared) {
    spoil(1e-9, 1e-3, 6 * kSecond);
    sim.run_for(2800 * kMillisecond);
    EXPECT_EQ(bad.phys.width, 4);
    EXPECT_GT(count(SOFTIB_LINK_RECOVERIES), 0);
    sim.run_for(400 * kMillisecond);
    EXPECT_TRUE(trunk.is_up());
    EXPECT_EQ(near.port(kTrunk).phys.width, 1);
    EXPECT_EQ(near.port(kTrunk).qos.pace.rate, kRate / 4);
    sim.run_for(1600 * kMillisecond);
    EXPECT_TRUE(trunk.is_up());
    sim.run_for(400 * kMillisecond);
    EXPECT_FALSE(trunk.is_up());
    EXPECT_EQ(bad.counters[SOFTIB_LINK_DOWNED], downs + 2);

    const double errors = count(SOFTIB_SYMBOL_ERRORS);
    sim.run_for(kSecond);
    clear_faults(host, bad);
    sim.run_for(kSecond);
    EXPECT_TRUE(trunk.is_up());
    EXPECT_EQ(bad.phys.width, 4);
    EXPECT_EQ(count(SOFTIB_SYMBOL_ERRORS), errors);
}

TEST_F(BitErrors, WhatMakesNoSenseIsRefused) {
    for (const FaultSpec& fault : {FaultSpec{.kind = SOFTIB_FAULT_BER},
                                   {.kind = SOFTIB_FAULT_BER, .ber = 1e-2},
                                   {.kind = SOFTIB_FAULT_BER, .ber = 1e-9, .final_ber = 1e-6},
                                   {.kind = SOFTIB_FAULT_BER, .vl = 1, .ber = 1e-9},
                                   {.kind = SOFTIB_FAULT_LOSS, .ber = 1e-9}}) {
        EXPECT_NE(set_fault(host, bad, fault), "");
    }
}

TEST_F(BitErrors, DataIsCountedBySlAndWaitsByVl) {
    Stream& stream = add_stream(source, sink, 3);
    sim.run_for(100 * kMillisecond);
    ask_agent(host, near.node, smp_set(IB_ATTR_PORT_INFO, kTrunk).set({{IB_PORT_HOQ_LIFE_F, 12}}));
    ASSERT_EQ(set_fault(host, near.port(kTrunk),
                        {.kind = SOFTIB_FAULT_STALL, .vl = 3, .time = 30 * kMillisecond}),
              "");
    stream.runs = false;
    sim.run_for(10 * kSecond);
    const uint32_t words = bad.counters[SOFTIB_RX_BYTES] / 4;
    query(IB_GSI_PORT_XMIT_DATA_SL, near)
        .expect({{IB_PC_XMT_DATA_SL0_F, 0}, {IB_PC_XMT_DATA_SL3_F, words}});
    query(IB_GSI_PORT_RCV_DATA_SL, far)
        .expect({{IB_PC_RCV_DATA_SL2_F, 0}, {IB_PC_RCV_DATA_SL3_F, words}});
    Mad waits = query(IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS, near);
    EXPECT_NEAR(waits.get(IB_PC_PORT_VL_XMIT_WAIT3_F), 30'000, 1000);
    EXPECT_EQ(waits.get(IB_PC_PORT_VL_XMIT_WAIT0_F), 0);
    query(IB_GSI_SW_PORT_VL_CONGESTION, near).expect({{IB_PC_SW_PORT_VL_CONGESTION3_F, 1}});

    query(IB_GSI_PORT_XMIT_DATA_SL, near, IB_MAD_METHOD_SET, 7)
        .expect({{IB_PC_XMT_DATA_SL3_F, words}});
    query(IB_GSI_PORT_XMIT_DATA_SL, near, IB_MAD_METHOD_SET, 8).expect({{IB_PC_XMT_DATA_SL3_F, 0}});
}

}  // namespace
}  // namespace softib::sim
