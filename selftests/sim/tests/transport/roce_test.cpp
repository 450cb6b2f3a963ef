// SPDX-License-Identifier: GPL-2.0
// Tests RC over RoCE, where no link layer retransmits lost packets.
#include <gtest/gtest.h>

#include <algorithm>

#include "fixtures/bulk_writes.hpp"
#include "fixtures/seeded_scenario.hpp"
#include "simulator/roce_hca.hpp"
#include "workloads/rc_flow.hpp"

namespace softib::sim {
namespace {

class Roce : public testing::Test {
protected:
    static constexpr uint32_t kPacket = 1024;
    static constexpr uint32_t kPackets = 8000;
    static constexpr uint32_t kSize = kPackets * kPacket;

    struct Sender {
        RoceHca& hca;
        Qp& qp;
        MemoryRegion& memory;
    };

    Sender add_sender() {
        auto& hca = sim.add<RoceHca>(network, next_address++);
        const Sender sender{hca, sim.add<Qp>(hca), sim.add<MemoryRegion>(hca, kSize)};
        connect(sender.qp, sim.add<Qp>(target));
        return sender;
    }

    void start_write(const Sender& sender, uint32_t length) {
        sender.qp.post({.opcode = SOFTIB_WR_RDMA_WRITE,
                        .local = {sender.memory.sge(0, length)},
                        .remote = mr_b.sge(0, length)});
    }

    Time time_write(const Sender& sender, uint32_t length) {
        const Time start = sim.now();
        start_write(sender, length);
        EXPECT_EQ(sender.qp.send_cq.await(60 * kSecond).status, IB_WC_SUCCESS);
        EXPECT_TRUE(sender.memory.read(0, length) == mr_b.read(0, length));
        return sim.now() - start;
    }

    // Returns the packets that four senders had to send again.
    uint64_t incast() {
        const std::array senders{add_sender(), add_sender(), add_sender(), add_sender()};
        uint64_t resent = 0;
        for (const Sender& sender : senders) {
            start_write(sender, kSize);
        }
        for (const Sender& sender : senders) {
            EXPECT_EQ(sender.qp.send_cq.await(60 * kSecond).status, IB_WC_SUCCESS);
            resent += sender.hca.count(SOFTIB_RC_RETRANSMITS);
        }
        return resent;
    }

    Time wire_time(uint32_t length) const { return network.byte_time * length; }

    Simulation sim;
    Network& network = sim.add<Network>();
    RoceHca& target = sim.add<RoceHca>(network, 1);
    MemoryRegion& mr_b = sim.add<MemoryRegion>(target, kSize);
    uint32_t next_address = 2;
};

TEST_F(Roce, LosslessNetworkIsFilledAndNothingIsResent) {
    const Sender sender = add_sender();
    EXPECT_LT(time_write(sender, kSize), wire_time(kSize) * 11 / 10);
    EXPECT_EQ(sender.hca.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(Roce, LostTailIsResentBeforeTheTimeoutAndSoonerTheNextTime) {
    const Sender sender = add_sender();
    for (const Time limit : {70 * kMillisecond, 5 * kMillisecond}) {
        network.filter = [left = 3](const softib_packet&) mutable { return --left != 0; };
        EXPECT_LT(time_write(sender, 3 * kPacket), limit);
        time_write(sender, kPacket);
    }
    EXPECT_EQ(sender.hca.count(SOFTIB_RC_EARLY_RESENDS), 2);
    EXPECT_EQ(sender.hca.count(SOFTIB_RC_TIMEOUTS), 0);
}

TEST_F(Roce, LongPathCausesNoResendAndBeatsAWindowOf128Packets) {
    for (const Time round_trip : {kMillisecond, 10 * kMillisecond, 50 * kMillisecond}) {
        network.latency = round_trip / 2;
        const Sender sender = add_sender();
        // That is rxe's window.
        EXPECT_LT(time_write(sender, kSize),
                  std::max(kPackets / 128 * round_trip, wire_time(kSize) * 2));
        EXPECT_EQ(sender.hca.count(SOFTIB_RC_RETRANSMITS), 0);
    }
}

TEST_F(Roce, RoundTripLongerThanTheTimeoutCostsOneRetry) {
    network.latency = 100 * kMillisecond;
    const Sender sender = add_sender();
    time_write(sender, kSize / 8);
    EXPECT_EQ(sender.hca.count(SOFTIB_RC_TIMEOUTS), 1);
    EXPECT_EQ(sender.hca.count(SOFTIB_RC_EARLY_RESENDS), 0);
}

TEST_F(Roce, ManyQpsBehindADeepSlowQueueResendNothing) {
    network.byte_time = 800;
    auto& hca = sim.add<RoceHca>(network, next_address);
    const auto& writes = sim.add<BulkWrites>(hca, target, 8, IB_MTU_1024);
    sim.run_for(8 * kSecond);
    EXPECT_GT(writes.completed, 8'000'000);
    EXPECT_EQ(hca.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(Roce, BusyReceiverCausesNoResend) {
    const Sender sender = add_sender();
    time_write(sender, kPacket);
    target.pause(40 * kMillisecond);
    time_write(sender, kPacket);
    EXPECT_EQ(sender.hca.count(SOFTIB_RC_RETRANSMITS), 0);
}

// The WRITE's ACK and the READ's response are lost, so the WRITE arrives twice.
TEST_F(Roce, AckOfADuplicateNamesNoRead) {
    const Sender sender = add_sender();
    std::vector<uint32_t> writes;
    std::vector<uint32_t> acks;
    network.filter = [&](const softib_packet& packet) {
        if (packet.traits & SOFTIB_OP_WRITE) {
            writes.push_back(packet.psn);
        } else if (packet.opcode == (int{SOFTIB_RC} | int{SOFTIB_ACKNOWLEDGE})) {
            acks.push_back(packet.psn);
        }
        return !(packet.traits & SOFTIB_OP_RESPONSE) || writes.size() > 1;
    };
    start_write(sender, 8);
    sender.qp.post({.opcode = SOFTIB_WR_RDMA_READ,
                    .local = {sender.memory.sge(8, 8)},
                    .remote = mr_b.sge(8, 8)});
    EXPECT_EQ(sender.qp.send_cq.await().status, IB_WC_SUCCESS);
    EXPECT_EQ(sender.qp.send_cq.await().status, IB_WC_SUCCESS);
    ASSERT_EQ(writes.size(), 2);
    ASSERT_FALSE(acks.empty());
    EXPECT_EQ(acks, std::vector(acks.size(), writes[0]));
}

TEST_F(Roce, TwoLossesInAHundredCauseFewRetransmissions) {
    const Sender sender = add_sender();
    network.faults.drop = 0.02;
    EXPECT_LT(time_write(sender, kSize), 3 * wire_time(kSize));
    EXPECT_LT(sender.hca.count(SOFTIB_RC_RETRANSMITS), kPackets / 2);
}

TEST_F(Roce, SilentPeerGetsFewPacketsAndTheFullTimeout) {
    const Sender sender = add_sender();
    const Time start = sim.now();
    network.faults.drop = 1;
    start_write(sender, kSize);
    EXPECT_EQ(sender.qp.send_cq.await().status, IB_WC_RETRY_EXC_ERR);
    EXPECT_GE(sim.now() - start, 8 * (Time{4096} << Connection{}.timeout));
    EXPECT_LT(sender.hca.count(SOFTIB_TX_PACKETS), 300);
}

TEST_F(Roce, IncastOnAShortQueueCausesFewRetransmissions) {
    const Time start = sim.now();
    network.longest_wait = kMillisecond;
    EXPECT_LT(incast(), kPackets);
    EXPECT_GT(network.overflows, 0);
    EXPECT_LT(sim.now() - start, 6 * wire_time(kSize));
}

TEST_F(Roce, MarksKeepAQueueFromOverflowing) {
    const Time start = sim.now();
    network.longest_wait = 8 * kMillisecond;
    network.marking_wait = kMillisecond;
    EXPECT_EQ(incast(), 0);
    EXPECT_GT(target.count(SOFTIB_CNPS_TX), 0);
    EXPECT_LT(sim.now() - start, 8 * wire_time(kSize));
}

TEST_F(Roce, SendsNoOpcodeOfSoftibsOwn) {
    const Sender sender = add_sender();
    sender.qp.post({.opcode = SOFTIB_WR_VERIFY, .remote = mr_b.sge(0, 8)});
    EXPECT_EQ(sender.qp.send_cq.await().status, IB_WC_LOC_QP_OP_ERR);
    EXPECT_EQ(sender.hca.count(SOFTIB_TX_PACKETS), 0);
}

class BadNetwork {
public:
    BadNetwork(uint64_t seed, double most, bool is_on_demand = false) : sim_(seed) {
        Random& random = sim_.random;
        if (is_on_demand) {
            a_.pager.randomize();
            b_.pager.randomize();
        }
        const auto rate = [&] { return most * random.one_of({0.0, 0.2, 1.0}); };
        network_.faults = {.drop = rate(), .duplicate = rate(), .reorder = rate()};
        network_.longest_wait = random.one_of({kMillisecond, kNever});
        network_.marking_wait = random.one_of({100 * kMicrosecond, kNever});
        for (auto left = random.between(1, 3); left; left--) {
            Qp& mr_a = sim_.add<Qp>(a_);
            Qp& mr_b = sim_.add<Qp>(b_);
            connect(mr_a, mr_b,
                    {.mtu = static_cast<ib_mtu>(random.between(IB_MTU_256, IB_MTU_4096)),
                     .psn = random.one_of({0x7fffffU, ~0U - 100}),
                     .reads = random.one_of<uint8_t>({1, 16})});
            flows_.push_back(&sim_.add<RcFlow>(mr_a, mr_b, random.one_of({5, 40, 300})));
            flows_.push_back(&sim_.add<RcFlow>(mr_b, mr_a, random.between(1, 60)));
        }
    }

    void run() {
        const auto done = [&] { return std::ranges::all_of(flows_, &Flow::is_done); };
        sim_.await("the programs to finish", done, 300 * kSecond);
        sim_.run_for(kSecond);
        std::ranges::for_each(flows_, &Flow::verify);
        sim_.run_for(0);
    }

    uint64_t total(softib_counter counter) const { return a_.count(counter) + b_.count(counter); }

private:
    Simulation sim_;
    Network& network_ = sim_.add<Network>();
    RoceHca& a_ = sim_.add<RoceHca>(network_, 1);
    RoceHca& b_ = sim_.add<RoceHca>(network_, 2);
    std::vector<Flow*> flows_;
};

TEST(Seeded, RoceRepairsABadNetwork) {
    run_scenario<BadNetwork>(40, 0.05,
                             {SOFTIB_RC_EARLY_RESENDS, SOFTIB_RC_DUPLICATES,
                              SOFTIB_RC_SEQUENCE_NAKS_RX, SOFTIB_CNPS_RX});
}

struct BadNetworkOnDemand : BadNetwork {
    BadNetworkOnDemand(uint64_t seed, double most) : BadNetwork(seed, most, true) {}
};

TEST(Seeded, RoceRepairsABadNetworkDuringPageFaults) {
    run_scenario<BadNetworkOnDemand>(15, 0.05, {SOFTIB_DROP_PAGE_FAULT, SOFTIB_RC_DUPLICATES});
}

}  // namespace
}  // namespace softib::sim
