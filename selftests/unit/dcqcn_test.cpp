// SPDX-License-Identifier: GPL-2.0
// Tests DCQCN, the congestion control of RoCE v2: the reaction to CNPs, and their generation.
#include <gtest/gtest.h>

#include "simulator/protocol.hpp"
#include "simulator/simulation.hpp"

namespace softib::sim {
namespace {

// A QP that could send a KiB in each 10 us.
class Dcqcn : public testing::Test {
protected:
    static constexpr int kFullSpeed = 100;  // packets a millisecond

    Dcqcn() {
        softib_engine_init(&engine);
        engine.now = kSecond;
        port.port.engine = &engine;
        qp.port = &port;
        softib_task_init(&qp.task, &engine, nullptr);
        cnp.opcode = SOFTIB_OPCODE_ROCE_CNP;
    }
    void TearDown() override { softib_task_cancel(&qp.task); }

    // Sends for @milliseconds, and returns the rate in packets per millisecond.
    double send_for(int milliseconds) {
        int packets = 0;
        for (int step = 0; step < milliseconds * kFullSpeed; step++) {
            engine.now += kMillisecond / kFullSpeed;
            if (!softib_throttle_holds(&qp)) {
                softib_dcqcn_charge(&qp, 1024);
                packets++;
            }
        }
        return 1.0 * packets / milliseconds;
    }

    softib_engine engine{};
    softib_hca_port port{};
    softib_qp qp{};
    softib_packet cnp{};
};

TEST_F(Dcqcn, OneCnpHalvesTheRateWhichThenRecovers) {
    EXPECT_EQ(send_for(10), kFullSpeed);
    EXPECT_TRUE(softib_dcqcn_rcv(&qp, &cnp));
    EXPECT_NEAR(send_for(1), kFullSpeed / 2.0, 2);
    send_for(20);
    EXPECT_NEAR(send_for(10), kFullSpeed, 1);
    send_for(600);
    EXPECT_EQ(qp.dcqcn.pace.rate, 0);
}

TEST_F(Dcqcn, SteadyCnpsSlowTheSenderButNeverStopIt) {
    send_for(10);
    for (int round = 0; round < 200; round++) {
        softib_dcqcn_rcv(&qp, &cnp);
        send_for(1);
    }
    const double rate = send_for(10);
    EXPECT_LT(rate, kFullSpeed / 10);
    EXPECT_GT(rate, 0);
}

TEST_F(Dcqcn, MarksDrawOneCnpInEachInterval) {
    softib_packet marked{};
    marked.ethernet.framing = SOFTIB_FRAMING_IPV4;
    marked.grh.version_class_flow = htobe32(SOFTIB_ECN_CONGESTED << 20);
    for (int step = 0; step < 100; step++) {
        EXPECT_FALSE(softib_dcqcn_rcv(&qp, &marked));
        if (qp.becn_due) {
            qp.becn_due = false;
            softib_dcqcn_build_cnp(&qp, &cnp);
        }
        engine.now += 50 * kMicrosecond;
    }
    EXPECT_EQ(port.port.counters[SOFTIB_ECN_MARKS], 100);
    EXPECT_EQ(port.port.counters[SOFTIB_CNPS_TX], 10);
    EXPECT_TRUE(cnp.becn);
}

}  // namespace
}  // namespace softib::sim
