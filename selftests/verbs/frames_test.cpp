// SPDX-License-Identifier: GPL-2.0
// Bad frames, sent by the requester to the other end of its own cable.
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <deque>

#include "support/pair/pair_test.hpp"
#include "support/protocol/frames.hpp"

namespace softib::test {
namespace {

using namespace cable;

// Builds a frame with a session number that belongs to no cable.
Bytes frame_of(
    Type type, const std::function<void(Bytes&)>& change = [](Bytes&) {}) {
    return cable::frame_of(type, 0x5e551011, change);
}

class Injector {
public:
    Injector() {
        const std::string& netdev = device().port_config().netdev;
        if (netdev.empty()) {
            throw Skip("needs --netdev on both sides");
        }
        socket_ = std::make_unique<Descriptor>(socket(AF_PACKET, SOCK_DGRAM, 0), "a packet socket");
        ifreq query{};
        netdev.copy(query.ifr_name, IFNAMSIZ - 1);
        checked(ioctl(socket_->get(), SIOCGIFHWADDR, &query), netdev.c_str());
        Mac own{};
        std::memcpy(own.data(), query.ifr_hwaddr.sa_data, own.size());

        peer_.sll_family = AF_PACKET;
        peer_.sll_protocol = htons(kEtherType);
        peer_.sll_ifindex = static_cast<int>(if_nametoindex(netdev.c_str()));
        peer_.sll_halen = ETH_ALEN;
        std::memcpy(peer_.sll_addr, channel().exchange(own).data(), ETH_ALEN);
    }

    void send(const Bytes& frame) const {
        checked(sendto(socket_->get(), frame.data(), frame.size(), 0,
                       reinterpret_cast<const sockaddr*>(&peer_), sizeof(peer_)),
                "sendto");
    }

private:
    std::unique_ptr<Descriptor> socket_;
    sockaddr_ll peer_{};
};

// Each of @frames is counted under @reason and no other, while a connection carries on.
void expect_dropped(const std::string& reason, const std::vector<Bytes>& frames) {
    const Injector injector;
    Connection link;
    std::deque<std::pair<std::string, CounterDelta>> rises;
    for (const char* name : {"drop_frame_truncated", "drop_frame_foreign", "drop_frame_version",
                             "drop_frame_corrupt", "drop_frame_stranger", "link_downed"}) {
        rises.emplace_back(name, CounterDelta(name));
    }
    barrier();
    if (is_requester()) {
        for (const Bytes& frame : frames) {
            injector.send(frame);
        }
    }
    // These transfers follow the bad frames on the cable, so those have been handled when they end.
    link.run({link.plan(IBV_WR_SEND, {5000}), link.plan(IBV_WR_RDMA_READ, {5000})});
    for (const auto& [name, rise] : rises) {
        if (is_responder()) {
            const size_t expected = name == reason ? frames.size() : 0;
            EXPECT_EQ(rise.await_at_least(expected), expected) << name;
        }
    }
}

PAIR_TEST(Frames, Truncated) {
    // Ethernet may pad a frame to 46 bytes, so each of these lacks more than padding could add.
    Bytes status = frame_of(kStatus);
    status.resize(100);
    expect_dropped(
        "drop_frame_truncated",
        {status, frame_of(kData, [](Bytes& frame) { put(frame, kFrameLength, 2, 1000); }),
         frame_of(kHello, [](Bytes& frame) { put(frame, kFrameLength, 2, 20); }),
         frame_of(kGoodbye, [](Bytes& frame) { put(frame, kFrameLength, 2, 0); })});
}

PAIR_TEST(Frames, Foreign) {
    std::vector<Bytes> frames;
    for (const size_t length : {16, 46, 200, 1280}) {
        frames.push_back(pattern(length, length));
        frames.back()[kMagic] = 0;
    }
    expect_dropped("drop_frame_foreign", frames);
}

PAIR_TEST(Frames, OfAnotherVersion) {
    expect_dropped("drop_frame_version",
                   {frame_of(kHello, [](Bytes& frame) { frame[kVersion] = 1; }),
                    frame_of(kData, [](Bytes& frame) { frame[kVersion] = 0xff; })});
}

PAIR_TEST(Frames, Corrupt) {
    std::vector<Bytes> frames{frame_of(kGoodbye, [](Bytes& frame) { frame[kType] = 0x7f; }),
                              frame_of(kData, [](Bytes& frame) { frame[kCreditLane] = 15; }),
                              frame_of(kData, [](Bytes& frame) { put(frame, kContinued, 2, 1); }),
                              frame_of(kHello)};  // it names no GUID
    auto random = generator(3);
    for (const Type type : {kHello, kGoodbye, kStatus, kData}) {
        for (int i = 0; i < 8; ++i) {
            Bytes& frame = frames.emplace_back(frame_of(type));
            frame[kSession + random() % (frame.size() - kSession)] ^= 1 << random() % 8;
        }
    }
    expect_dropped("drop_frame_corrupt", frames);
}

PAIR_TEST(Frames, OfAnotherCable) {
    expect_dropped("drop_frame_stranger", {frame_of(kGoodbye), frame_of(kData), frame_of(kStatus)});
}

}  // namespace
}  // namespace softib::test
