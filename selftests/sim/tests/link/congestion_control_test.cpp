// SPDX-License-Identifier: GPL-2.0
// Tests what share of a slow, long or lossy path a cable takes, and what it resends.
#include <gtest/gtest.h>

#include "fixtures/bulk_writes.hpp"
#include "simulator/fabric.hpp"
#include "workloads/tcp_flow.hpp"

namespace softib::sim {
namespace {

constexpr uint64_t kMegabit = 1'000'000;
constexpr size_t kFrame = 1514;

struct Shaper {
    uint64_t megabits;
    size_t frames;  // the length of its queue
    bool is_local;
    Time round_trip = 100 * kMicrosecond;

    // Long enough for several of CUBIC's cycles.
    Time duration() const { return megabits > 10 ? 2 * kSecond : 12 * kSecond; }
};

std::string name_of(const testing::TestParamInfo<Shaper>& info) {
    const Shaper& shaper = info.param;
    return std::to_string(shaper.megabits) + "Mbit_" + std::to_string(shaper.frames) + "Frames_" +
           std::to_string(shaper.round_trip / kMillisecond) + "ms_" +
           (shaper.is_local ? "Local" : "Remote");
}

struct Path {
    explicit Path(const Shaper& shaper)
        : bottleneck(sim.add<Bottleneck>(shaper.megabits * kMegabit, shaper.frames * kFrame)) {
        ethernet.latency = shaper.round_trip / 2;
        a.end.nic.bottleneck = &bottleneck;
        a.end.nic.bottleneck_is_local = shaper.is_local;
        await_link(sim, a.end, b.end);
    }

    // Returns the share of the link that each of @counts of bytes grows by in @time.
    std::vector<double> shares(const std::vector<const uint64_t*>& counts, Time time) {
        std::vector<double> result;
        result.reserve(counts.size());
        for (const uint64_t* count : counts) {
            result.push_back(-static_cast<double>(*count));
        }
        sim.run_for(time);
        for (size_t i = 0; i < counts.size(); i++) {
            result[i] = (result[i] + static_cast<double>(*counts[i])) / bottleneck.capacity(time);
            printf("flow %zu has %.3f of the link\n", i, result[i]);
        }
        return result;
    }

    double resent() const {
        const double share = static_cast<double>(a.end.count(SOFTIB_CABLE_RESENDS)) /
                             static_cast<double>(a.end.count(SOFTIB_TX_FRAMES));
        printf("%.4f of the frames were resent\n", share);
        return share;
    }

    Simulation sim;
    Bottleneck& bottleneck;
    EthernetSegment& ethernet = sim.add<EthernetSegment>();
    Hca& a = sim.add<Hca>(ethernet, 1);
    Hca& b = sim.add<Hca>(ethernet, 2);
};

double tcp_alone(const Shaper& shaper) {
    Path path(shaper);
    const auto& tcp = path.sim.add<TcpFlow>(path.bottleneck, shaper.round_trip);
    return path.shares({&tcp.delivered}, shaper.duration())[0];
}

struct Shaped : testing::TestWithParam<Shaper>, Path {
    Shaped() : Path(GetParam()) {}
};

TEST_P(Shaped, CableAloneKeepsUpWithTcpAndResendsLittle) {
    const auto& writes = sim.add<BulkWrites>(a, b);
    EXPECT_GE(shares({&writes.completed}, GetParam().duration())[0], 0.85 * tcp_alone(GetParam()));
    EXPECT_LT(resent(), 0.05);
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_P(Shaped, CableAndTcpEachGetAShareWhicheverStartsFirst) {
    const Shaper& shaper = GetParam();
    // On its own host, Linux's TCP keeps either a few packets in the queue or a few times 64 KiB.
    for (const bool tcp_first : {true, false}) {
        const size_t most_queued = !shaper.is_local ? 1 << 20 : tcp_first ? 130 : 6;
        Path path(shaper);
        const auto add_tcp = [&] {
            return &path.sim.add<TcpFlow>(path.bottleneck, shaper.round_trip, most_queued);
        };
        const TcpFlow* tcp = tcp_first ? add_tcp() : nullptr;
        path.sim.run_for(tcp_first ? shaper.duration() / 4 : 0);
        const auto& writes = path.sim.add<BulkWrites>(path.a, path.b);
        path.sim.run_for(tcp_first ? 0 : shaper.duration() / 4);
        tcp = tcp ? tcp : add_tcp();
        path.sim.run_for(shaper.duration() / 2);
        for (const double share :
             path.shares({&writes.completed, &tcp->delivered}, shaper.duration())) {
            EXPECT_GE(share, 0.3) << (tcp_first ? "TCP" : "the cable") << " was first";
        }
        EXPECT_EQ(path.a.end.count(SOFTIB_RC_RETRANSMITS), 0);
    }
}

// The queues hold 10 frames, 5 ms and 50 ms.
INSTANTIATE_TEST_SUITE_P(Tbf, Shaped,
                         testing::Values(Shaper{10, 10, true}, Shaper{10, 42, true},
                                         Shaper{100, 10, true}, Shaper{100, 42, true},
                                         Shaper{100, 413, true}, Shaper{10, 10, false},
                                         Shaper{10, 42, false}, Shaper{100, 10, false},
                                         Shaper{100, 42, false}, Shaper{100, 413, false}),
                         name_of);

using Long = Shaped;

TEST_P(Long, CableKeepsUpWithTcpAndResendsLittle) {
    const auto& writes = sim.add<BulkWrites>(a, b);
    EXPECT_GE(shares({&writes.completed}, GetParam().duration())[0], 0.8 * tcp_alone(GetParam()));
    EXPECT_LT(resent(), 0.02);
    EXPECT_EQ(a.end.count(SOFTIB_RC_RETRANSMITS), 0);
}

INSTANTIATE_TEST_SUITE_P(RoundTrip, Long,
                         testing::Values(Shaper{300, 100, false, kMillisecond},
                                         Shaper{300, 250, false, 10 * kMillisecond},
                                         Shaper{500, 4000, false, 50 * kMillisecond}),
                         name_of);

TEST(CongestionControl, RandomLossLeavesTheLinkFull) {
    for (const Time round_trip : {100 * kMicrosecond, 10 * kMillisecond}) {
        Path path({500, 2000, false, round_trip});
        path.ethernet.faults.drop = 0.01;
        const auto& writes = path.sim.add<BulkWrites>(path.a, path.b);
        path.sim.run_for(200 * kMillisecond);
        EXPECT_GE(path.shares({&writes.completed}, 500 * kMillisecond)[0], 0.9);
        EXPECT_LT(path.resent(), 0.015);
    }
}

TEST(CongestionControl, ReorderingIsNotTakenForLoss) {
    Path path({200, 2000, false, 10 * kMillisecond});
    path.ethernet.faults = {.reorder = 0.2, .lateness = 2 * kMillisecond};
    const auto& writes = path.sim.add<BulkWrites>(path.a, path.b);
    path.sim.run_for(300 * kMillisecond);
    EXPECT_GE(path.shares({&writes.completed}, 500 * kMillisecond)[0], 0.9);
    EXPECT_LT(path.resent(), 0.01);
}

TEST(CongestionControl, LocalQueueStaysShort) {
    Path path({10, 1000, true});
    path.sim.add<BulkWrites>(path.a, path.b);
    size_t longest = 0;
    path.sim.add_invariant([&] { longest = std::max(longest, path.bottleneck.backlog()); });
    path.sim.run_for(2 * kSecond);
    EXPECT_LE(longest, 8 * kFrame);
}

TEST(CongestionControl, RcOnManyQpsWaitsForADeepQueue) {
    for (const uint64_t megabits : {1, 10}) {
        Path path({megabits, 1000, false});
        const auto& writes = path.sim.add<BulkWrites>(path.a, path.b, 8);
        EXPECT_GE(path.shares({&writes.completed}, 100 * kSecond / megabits)[0], 0.9);
        EXPECT_EQ(path.a.end.count(SOFTIB_RC_TIMEOUTS), 0);
    }
}

TEST(CongestionControl, RcWaitsForARoundTripLongerThanItsTimeout) {
    Path path({10, 1000, false, 300 * kMillisecond});
    const auto& writes = path.sim.add<BulkWrites>(path.a, path.b);
    path.sim.run_for(5 * kSecond);
    EXPECT_GT(writes.completed, 0);
    EXPECT_EQ(path.a.end.count(SOFTIB_RC_TIMEOUTS), 0);
}

// The sender's own cable is fast, and its packets wait in the switch.
TEST(CongestionControl, RcWaitsForASlowCableBehindASwitch) {
    Simulation sim;
    auto& bottleneck = sim.add<Bottleneck>(10 * kMegabit, 42 * kFrame);
    auto& ethernet = sim.add<EthernetSegment>();
    auto& sw = sim.add<Switch>(sim.add<Node>("switch"), 0x50, 4, true);
    sw.offer(ethernet);
    auto& a = sim.add<Hca>(ethernet, 1);
    sim.run_for(kSecond);
    auto& b = sim.add<Hca>(ethernet, 2);
    sim.run_for(kSecond);
    ASSERT_TRUE(sw.offered[1].is_cabled_to(b.end));
    sw.offered[1].nic.bottleneck = &bottleneck;

    const auto& writes = sim.add<BulkWrites>(a, b, 8);
    sim.run_for(6 * kSecond);
    EXPECT_GE(writes.completed, 0.85 * bottleneck.capacity(6 * kSecond));
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 0);
}

TEST(CongestionControl, RcStillGivesUpOnADeadPeerInItsOwnTime) {
    Path path({100, 100, false});
    auto& qp = path.sim.add<Qp>(path.a);
    auto& memory = path.sim.add<MemoryRegion>(path.a, 65536);
    connect(qp, path.sim.add<Qp>(path.b));
    path.sim.run_for(kSecond);
    path.b.pause(kNever);
    qp.post({.local = {memory.sge(0, 65536)}});
    EXPECT_EQ(qp.send_cq.await(1500 * kMillisecond).status, IB_WC_RETRY_EXC_ERR);
}

}  // namespace
}  // namespace softib::sim
