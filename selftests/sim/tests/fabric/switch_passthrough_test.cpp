// SPDX-License-Identifier: GPL-2.0
// Tests that a switch forwards a packet's bytes unchanged, except for the variant fields that the
// ICRC does not cover.
#include <gtest/gtest.h>

#include "simulator/fault_injection.hpp"

namespace softib::sim {
namespace {

constexpr size_t kOpcode = sizeof(softib_lrh);
constexpr size_t kData = sizeof(softib_data);

//   source (LID 1) ==== [switch] ==== far (2)
//                          |
//                        local (3)
class SwitchPassthrough : public testing::Test {
protected:
    SwitchPassthrough() {
        sim.add<MemoryCable>(sw.host, local.port(), sw.port(3));
        ingress.cable.reach = SOFTIB_REACH_ONE;
        egress.cable.reach = SOFTIB_REACH_ONE;
        await_link(sim, source.end, ingress);
        await_link(sim, far.end, egress);
        sender.start_datagrams();
        sim.run_for(kMillisecond);
    }

    // Sends a datagram that fits one frame to @to, with its bytes as @change leaves them.
    Bytes send(HcaBase& to, const std::function<void(std::span<uint8_t>)>& change) {
        Qp& receiver = *receivers.emplace_back(&sim.add<Qp>(to, QpOptions{.type = IB_QPT_UD}));
        receiver.start_datagrams();
        receiver.post_receive(0, {sim.add<MemoryRegion>(to, 200).sge(0, 200)});
        Bytes sent;
        first.filter = [&](const Nic& from, const Bytes& frame) {
            if (&from != &source.end.nic || !carries_packet(frame) || !sent.empty()) {
                return true;
            }
            Bytes changed = frame;
            change(std::span(changed).subspan(kData));
            sent.assign(changed.begin() + kData, changed.end());
            ingress.nic.arrive(changed, from.mac);
            return false;
        };
        passed_on.clear();
        second.filter = [&](const Nic& from, const Bytes& frame) {
            if (&from == &egress.nic && carries_packet(frame)) {
                passed_on.assign(frame.begin() + kData, frame.end());
            }
            return true;
        };
        sender.post({.local = {memory.sge(0, 100)},
                     .ud = {{sim.add<Ah>(source, source.path_to(to)).number, receiver.number,
                             Qp::kQkey, 0, 0}}});
        sim.run_for(kMillisecond);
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

    Simulation sim;
    EthernetSegment& first = sim.add<EthernetSegment>();
    EthernetSegment& second = sim.add<EthernetSegment>();
    Switch& sw = sim.add<Switch>(sim.add<Node>("switch"), 0x100, 3, true);
    struct End : SimObject, CableEnd {
        End(Simulation& /*sim*/, EthernetSegment& ethernet, Switch& sw, int number)
            : CableEnd(ethernet, sw.host, sw.port(number)) {}
    };
    End& ingress = sim.add<End>(first, sw, 1);
    End& egress = sim.add<End>(second, sw, 2);
    Hca& source = sim.add<Hca>(first, 1);
    Hca& far = sim.add<Hca>(second, 2);
    HostedHca& local = sim.add<HostedHca>(sw.host, 3);
    MemoryRegion& memory = sim.add<MemoryRegion>(source, 100);
    Qp& sender = sim.add<Qp>(source, QpOptions{.type = IB_QPT_UD});
    std::vector<Qp*> receivers;
    Bytes passed_on;
};

TEST_F(SwitchPassthrough, UnknownOpcodesAndVersionsPassUnchanged) {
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

TEST_F(SwitchPassthrough, ReservedBitsPassWithTheIcrcThatCoversThem) {
    const Bytes sent = send(far, [](std::span<uint8_t> packet) {
        packet[kOpcode + offsetof(softib_bth, ack_psn)] |= 0x7f;
        renew_icrc(packet);
    });
    EXPECT_EQ(passed_on, sent);
    EXPECT_TRUE(has_arrived());
}

TEST_F(SwitchPassthrough, DamageIsFoundAtTheDestinationOnACableOrInMemory) {
    for (HcaBase* to : std::initializer_list<HcaBase*>{&far, &local}) {
        send(*to, [](std::span<uint8_t> packet) { packet[50] ^= 1; });
        EXPECT_EQ(to->port().counters[SOFTIB_DROP_ICRC], 1);
        EXPECT_FALSE(has_arrived());
        send(*to, [](std::span<uint8_t>) {});
        EXPECT_TRUE(has_arrived());
    }
    EXPECT_EQ(sw.total(SOFTIB_DROP_ICRC), 0);
}

TEST_F(SwitchPassthrough, FaultAtTheSwitchStillCorruptsWhatItPassesOn) {
    ASSERT_EQ(set_fault(sw.host, sw.port(2), {.kind = SOFTIB_FAULT_CORRUPT}), "");
    send(far, [](std::span<uint8_t>) {});
    EXPECT_EQ(far.end.count(SOFTIB_DROP_ICRC), 1);
}

}  // namespace
}  // namespace softib::sim
