// SPDX-License-Identifier: GPL-2.0
// What a switch does to the bytes that come to it over a cable: nothing but what the ICRC omits.
#include <gtest/gtest.h>

#include "simulator/fault_injection.hpp"

namespace softib::sim {
namespace {

constexpr size_t kOpcode = sizeof(softib_lrh);
constexpr size_t kData = sizeof(softib_data);

//   source (LID 1) ==== [switch] ==== far (2)
//                          |
//                        local (3)
class Transit : public testing::Test {
protected:
    Transit() {
        world.add<Patch>(sw.host, local.port(), sw.port(3));
        ingress.cable.dedicated = true;
        egress.cable.dedicated = true;
        await_link(world, source.end, ingress);
        await_link(world, far.end, egress);
        sender.start_datagrams();
        world.run_for(kMillisecond);
    }

    // Sends a datagram that fits one frame to @to, with its bytes as @change leaves them.
    Bytes send(Adapter& to, const std::function<void(std::span<uint8_t>)>& change) {
        Qp& receiver = *receivers.emplace_back(&world.add<Qp>(to, QpShape{.type = IB_QPT_UD}));
        receiver.start_datagrams();
        receiver.post_receive(0, {world.add<Memory>(to, 200).sge(0, 200)});
        Bytes sent;
        first.filter = [&](const Tap& from, const Bytes& frame) {
            if (&from != &source.end.tap || !carries_packet(frame) || !sent.empty()) {
                return true;
            }
            Bytes changed = frame;
            change(std::span(changed).subspan(kData));
            sent.assign(changed.begin() + kData, changed.end());
            ingress.tap.arrive(changed, from.station);
            return false;
        };
        passed_on.clear();
        second.filter = [&](const Tap& from, const Bytes& frame) {
            if (&from == &egress.tap && carries_packet(frame)) {
                passed_on.assign(frame.begin() + kData, frame.end());
            }
            return true;
        };
        sender.post({.local = {memory.sge(0, 100)},
                     .ud = {{world.add<Ah>(source, source.path_to(to)).number, receiver.number,
                             Qp::kQkey, 0, 0}}});
        world.run_for(kMillisecond);
        first.filter = nullptr;
        return sent;
    }

    static bool carries_packet(const Bytes& frame) {
        return frame[offsetof(struct softib_frame_header, type)] == SOFTIB_FRAME_DATA &&
               frame.size() > kData + 100;
    }

    static void renew_icrc(std::span<uint8_t> packet) {
        const size_t covered = packet.size() - SOFTIB_ICRC_LEN;
        const __le32 icrc = softib_icrc_end(softib_icrc_begin_ib(packet.data(), covered));
        memcpy(&packet[covered], &icrc, sizeof(icrc));
    }

    bool has_arrived() { return receivers.back()->recv_cq.poll().has_value(); }

    World world;
    Segment& first = world.add<Segment>();
    Segment& second = world.add<Segment>();
    Switch& sw = world.add<Switch>(world.add<Node>("switch"), 0x100, 3, true);
    struct End : Part, CableEnd {
        End(World& /*world*/, Segment& segment, Switch& sw, int number)
            : CableEnd(segment, sw.host, sw.port(number)) {}
    };
    End& ingress = world.add<End>(first, sw, 1);
    End& egress = world.add<End>(second, sw, 2);
    Hca& source = world.add<Hca>(first, 1);
    Hca& far = world.add<Hca>(second, 2);
    HostedHca& local = world.add<HostedHca>(sw.host, 3);
    Memory& memory = world.add<Memory>(source, 100);
    Qp& sender = world.add<Qp>(source, QpShape{.type = IB_QPT_UD});
    std::vector<Qp*> receivers;
    Bytes passed_on;
};

TEST_F(Transit, UnknownOpcodesAndVersionsPassUnchanged) {
    for (const auto& [offset, value] : {std::pair<size_t, uint8_t>{kOpcode, 0x44},
                                        {kOpcode, 0xc5},
                                        {kOpcode + 1, 0x0f},
                                        {offsetof(softib_lrh, sl_next), 0x00}}) {
        const Bytes sent = send(far, [offset = offset, value = value](std::span<uint8_t> packet) {
            packet[offset] = value;
            renew_icrc(packet);
        });
        EXPECT_EQ(passed_on, sent) << offset;
        EXPECT_FALSE(has_arrived());
    }
    EXPECT_EQ(far.end.count(SOFTIB_DROP_OPCODE), 2);
    EXPECT_EQ(far.end.count(SOFTIB_DROP_HEADER), 2);
}

TEST_F(Transit, ReservedBitsPassWithTheIcrcThatCoversThem) {
    const Bytes sent = send(far, [](std::span<uint8_t> packet) {
        packet[kOpcode + offsetof(softib_bth, ack_psn)] |= 0x7f;
        renew_icrc(packet);
    });
    EXPECT_EQ(passed_on, sent);
    EXPECT_TRUE(has_arrived());
}

TEST_F(Transit, DamageIsFoundAtTheDestinationOnACableOrInMemory) {
    for (Adapter* to : std::initializer_list<Adapter*>{&far, &local}) {
        send(*to, [](std::span<uint8_t> packet) { packet[50] ^= 1; });
        EXPECT_EQ(to->port().counters[SOFTIB_DROP_ICRC], 1);
        EXPECT_FALSE(has_arrived());
        send(*to, [](std::span<uint8_t>) {});
        EXPECT_TRUE(has_arrived());
    }
    EXPECT_EQ(sw.total(SOFTIB_DROP_ICRC), 0);
}

TEST_F(Transit, FaultAtTheSwitchStillCorruptsWhatItPassesOn) {
    ASSERT_EQ(order(sw.host, sw.port(2), {.kind = SOFTIB_FAULT_CORRUPT}), "");
    send(far, [](std::span<uint8_t>) {});
    EXPECT_EQ(far.end.count(SOFTIB_DROP_ICRC), 1);
}

}  // namespace
}  // namespace softib::sim
