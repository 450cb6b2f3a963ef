// SPDX-License-Identifier: GPL-2.0
// Tests with false credits and floods of hellos, from a cable's peer and from other hosts on its
// Ethernet segment.
#include "kernel_monitor.hpp"
#include "support/verbs/mapping.hpp"
#include "target_qp.hpp"

namespace softib::test {
namespace {

using namespace cable;

constexpr uint32_t kWindow = 8000;
constexpr uint32_t kInitialCwnd = 10;
constexpr uint32_t kLaneBlocks = 32768;
constexpr uint16_t kFctbsIsValid = 4;

PortConfig port_of(const char* device_name) {
    return {device_name, 1, 0, 0, ""};
}

class Cable : public testing::Test {
protected:
    // After each test, the link must train again and carry traffic.
    void TearDown() override {
        peer_.acknowledges = true;
        peer_.retrain();
        TargetQp(peer_).expect_working();
        await_idle_kernel();
    }

    CableEnd peer_{kToHcas, 2};
    const CurrentDevice device_{port_of("sibhca")};
};

TEST_F(Cable, FalseCreditsReleaseAtMostOneWindowOfFrames) {
    constexpr uint32_t kSize = 4 << 20;
    const Mapping source(kSize, 0);
    TargetQp target(peer_, IBV_QPT_UC);
    KernelMonitor monitor;
    peer_.acknowledges = false;
    peer_.credit = 1 << 30;
    peer_.catch_up();
    target.qp.post(std::vector<Request>(8, {.sges = {source.sge(0, kSize)}}));
    await("a full window", [&] { return peer_.catch_up(), peer_.outstanding() >= kInitialCwnd; });

    auto random = generator(0);
    monitor.repeat(scaled_count(2000, 50'000), [&](unsigned step) {
        peer_.send_status([&](Bytes& frame) {
            for (size_t offset = kLanes; offset < frame.size(); offset += 8) {
                put(frame, offset, 8, random());
            }
            put(frame, kFlags, 2, kFctbsIsValid);
            put(frame, kNextSeq, 4, 0);
            put(frame, kEcho, 4, random());
            put(frame, kStatusAck, 4, kWindow + 1 + random() % (1U << 31));
        });
        if (step % 256 == 0) {
            peer_.catch_up();
        }
    });
    peer_.catch_up();
    EXPECT_TRUE(peer_.is_up());
    EXPECT_LE(peer_.outstanding(), kWindow);
    monitor.expect_within_limits(kWindow * 3000);
}

TEST_F(Cable, FrameThatIsNeverAcknowledgedEndsTheLink) {
    TargetQp target(peer_, IBV_QPT_UC);
    const CounterDelta resends("cable_resends");
    peer_.acknowledges = false;
    target.post({target.plan(IBV_WR_SEND, {8})});
    for (unsigned denials = 0; denials < 1000 && peer_.is_up(); ++denials) {
        peer_.send_status([](Bytes& frame) { put(frame, kEcho, 4, 1 << 30); });
        peer_.catch_up();
    }
    EXPECT_FALSE(peer_.is_up());
    EXPECT_EQ(resends.value(), 100U);
}

// The first frame never comes, so none of the others can be read.
TEST_F(Cable, FramesBehindAGapFillOneWindow) {
    const CounterDelta refusals("drop_frame_duplicate");
    const unsigned count = std::max(scaled_count(8000, 100'000), kWindow + 100);
    KernelMonitor monitor;
    peer_.skip_frame();
    monitor.repeat(count, [&](unsigned) { peer_.send_data(Bytes(1400)); });
    peer_.catch_up();
    EXPECT_EQ(refusals.value(), count - (kWindow - 1));
    monitor.expect_within_limits(kWindow * 3000);
}

// The kernel keeps each event for every program that does not read it.
TEST_F(Cable, EndlessRetrainingCausesFewEventsAndLogLines) {
    const CounterDelta downs("link_downed");
    const unsigned count = std::max(scaled_count(400, 20'000), 150U);
    KernelMonitor monitor;
    monitor.repeat(count, [&](unsigned) { peer_.retrain(); });
    EXPECT_GE(downs.value(), count);

    unsigned events = 0;
    ibv_async_event last{};
    await("the PORT_ACTIVE event", [&] {
        for (; readable(device().context()->async_fd, 3 * kShortWait); ++events) {
            checked(ibv_get_async_event(device().context(), &last), "ibv_get_async_event");
            ibv_ack_async_event(&last);
        }
        return last.event_type == IBV_EVENT_PORT_ACTIVE;
    });
    print_figure(fmt::format("{} events", events));
    // The rate limit allows a burst of 100 events, and then one of each of two kinds every 250 ms.
    EXPECT_LE(events, monitor.allowance(140));
    // A recent ib_core logs each port event.
    monitor.expect_within_limits(0, events);
}

// A well-behaved host has a cable to the switch, and a connection to the HCA at the switch's port
// 1.
class Switch : public testing::Test {
protected:
    void TearDown() override {
        connection_.expect_working();
        EXPECT_TRUE(good_host_.is_up());
        await_idle_kernel();
    }

    CableEnd good_host_{kToSwitch, 2, 1};
    const CurrentDevice device_{port_of("sibinner")};
    TargetQp connection_{good_host_};
};

// One host grants no credit. Others send it minimum-size packets, far beyond their own credit.
TEST_F(Switch, HoldsNoMoreThanItsCreditAndAnEighthOfMemory) {
    constexpr int64_t kPacketCost = 640;
    constexpr unsigned kPerFrame = 60;
    const bool in_full = is_torture() && !options().slow;
    const uint8_t hosts = in_full ? 3 : 1;
    const uint8_t lanes = in_full ? 15 : 1;
    CableEnd stalled_host(kToSwitch, 3, 0, 0);
    std::deque<CableEnd> senders;
    KernelMonitor monitor;
    for (uint8_t host = 0; host < hosts; ++host) {
        CableEnd& sender = senders.emplace_back(kToSwitch, 4 + host, stalled_host.address().lid);
        for (uint8_t lane = 0; lane < lanes; ++lane) {
            const Bytes packet = sender.encode({}, lane);
            Bytes packets;
            for (unsigned i = 0; i < kPerFrame; ++i) {
                packets.insert(packets.end(), packet.begin(), packet.end());
            }
            monitor.repeat(scaled(2 * kLaneBlocks, 2000) / kPerFrame,
                           [&](unsigned) { sender.send_data(packets); });
            stalled_host.catch_up();
            for (CableEnd& other : senders) {
                other.catch_up();
            }
            connection_.expect_working();
        }
    }
    EXPECT_TRUE(stalled_host.is_up());
    EXPECT_GT(monitor.growth(), scaled(kLaneBlocks * 100, 0));
    monitor.expect_within_limits(
        std::min(kPacketCost * kLaneBlocks * lanes * hosts,
                 bytes_listed("/proc/meminfo", "MemTotal:") / 8 * 21 / 20));
}

// This test runs last, because it leaves no port of the switch free for a while.
TEST_F(Switch, KeepsItsCablesDuringAFloodOfHellos) {
    const PacketSocket third_host(kToSwitch, kEtherType, 100);
    auto random = generator(0);
    unsigned proposals = 0;
    KernelMonitor monitor;
    monitor.repeat(scaled_count(2000, 100'000), [&](unsigned step) {
        const auto session = static_cast<uint32_t>(random() | 1);
        const uint64_t guid = step % 4 == 0 ? 2 : random();
        third_host.send(PacketSocket::kBroadcast,
                        Hello{guid, session, 0, Hello::kSelfStart, step % 8 == 1}.frame());
        // The host accepts each port that the switch offers. It does not answer the confirmation,
        // because that exchange would never end.
        while (const auto frame = third_host.receive({})) {
            if (frame->bytes[kType] == kHello && get(frame->bytes, kSession, 4) == session &&
                (get(frame->bytes, kFlags, 2) & (Hello::kCabled | Hello::kTaken)) == 0) {
                const auto theirs = static_cast<uint32_t>(get(frame->bytes, kOwnSession, 4));
                third_host.send(frame->source, Hello{guid, session, theirs}.frame());
                ++proposals;
            }
        }
        if (step % 250 == 249) {
            connection_.expect_working();
        }
    });
    print_figure(fmt::format("{} proposals", proposals));
    monitor.expect_within_limits();
}

// One port of the pair that carries the script's traffic, with what a third host on its segment can
// learn about it.
struct CabledPort {
    CabledPort(const char* device_name, const char* far_netdev)
        : raw_socket(far_netdev, kEtherType, 100), port(port_of(device_name)) {
        // The port's beacons contain its GUID and session number.
        await("a beacon", [&] {
            const auto frame = raw_socket.receive(kShortWait, PacketSocket::kBroadcast);
            if (frame) {
                address = frame->source;
                guid = get(frame->bytes, kGuid, 8);
                session = get(frame->bytes, kOwnSession, 4);
            }
            return frame.has_value();
        });
    }

    PacketSocket raw_socket;
    Device port;
    uint64_t downs = port.counter("link_downed");
    Mac address{};
    uint64_t guid = 0;
    uint32_t session = 0;
};

// Sends a frame that has the peer's MAC address or the cable's session number, but not both.
void send_forged_frame(const CabledPort& target, const CabledPort& peer, std::mt19937_64& random) {
    const auto session = static_cast<uint32_t>(random() | 1);
    const auto type = static_cast<Type>(kGoodbye + random() % 3);
    const std::array guids{random(), random(), target.guid, peer.guid};
    const Hello hello{guids.at(random() % guids.size()), session,
                      random() % 2 == 0 ? target.session : 0, static_cast<uint16_t>(random() % 256),
                      random() % 4 == 0};
    switch (random() % 8) {
    case 0:
        return target.raw_socket.send(target.address,
                                      frame_of(type, target.session ^ peer.session));
    case 1:
        return target.raw_socket.send_as(peer.address, target.address,
                                         frame_of(type, target.session ^ peer.session ^ session));
    case 2:
        return target.raw_socket.send_as(peer.address, target.address, hello.frame());
    default:
        return target.raw_socket.send(PacketSocket::kBroadcast, hello.frame());
    }
}

TEST(ThirdHost, CannotDisconnectAPinnedPair) {
    const std::array<CabledPort, 2> pair{{{"siba", "sibveth1"}, {"sibb", "sibveth0"}}};
    use_device(pair[0].port);
    const CounterDelta refusals("drop_frame_stranger");
    const CounterDelta traffic("rx_packets");
    const unsigned count = scaled_count(8000, 200'000);
    auto random = generator(0);
    KernelMonitor monitor;
    monitor.repeat(count, [&](unsigned step) {
        send_forged_frame(pair.at(step % 2), pair.at(1 - step % 2), random);
        if (step % 1000 == 999) {
            traffic.await_at_least(traffic.value() + 1);
        }
    });
    // The traffic's own frames come and go meanwhile.
    monitor.expect_within_limits(2 * kWindow * 3000);
    EXPECT_GT(refusals.value(), count / 8);
    for (const CabledPort& target : pair) {
        EXPECT_EQ(target.port.counter("link_downed"), target.downs);
    }
}

}  // namespace
}  // namespace softib::test
