// SPDX-License-Identifier: GPL-2.0
// Fuzzes a cable with the frames that a host on the same Ethernet segment could send if it knew the
// session number.
#include "harness/link_peer.hpp"
#include "harness/packet_generator.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

constexpr size_t kMostFrames = 2 * SOFTIB_MAX_UNACKED + 2 * SOFTIB_PACKET_FRAMES;

template <typename Header>
Bytes bytes_of(const Header& header) {
    const auto* start = reinterpret_cast<const uint8_t*>(&header);
    return {start, start + sizeof(header)};
}

class FrameGenerator {
public:
    FrameGenerator(Input& input, VerbsUser& user) : input_(input), user_(user) {}

    void send(CableEnd& end) {
        const softib_cable& cable = end.cable;
        const auto type =
            input_.one_of({SOFTIB_FRAME_DATA, SOFTIB_FRAME_DATA, SOFTIB_FRAME_DATA,
                           SOFTIB_FRAME_STATUS, SOFTIB_FRAME_STATUS, SOFTIB_FRAME_HELLO});
        uint32_t session = softib_cable_id(&cable);
        Bytes bytes;
        if (type == SOFTIB_FRAME_HELLO) {
            bytes = hello(cable);
            session = input_.flag() ? cable.training.session : 0;
        } else {
            bytes = type == SOFTIB_FRAME_DATA ? data(cable) : status(cable);
        }
        softib_frame frame{bytes.data(), static_cast<u32>(bytes.size()), {}};
        const uint16_t flags = input_.flag() ? 0 : input_.below(256);
        const auto other = input_.one_of({SOFTIB_FRAME_GOODBYE, SOFTIB_FRAME_MTU_PROBE});
        softib_frame_finalize(&frame, input_.below(32) == 31 ? other : type, flags,
                              input_.around(session));
        if (input_.seldom()) {
            input_.edit(bytes, 2);
            bytes.resize(input_.around<uint16_t>(bytes.size()));
        }
        softib_carrier_addr source = cable.peer.addr;
        reinterpret_cast<uint8_t*>(&source)[0] ^= input_.seldom();
        end.nic.arrive(bytes, source);
    }

private:
    __be32 near(uint32_t usual) { return htobe32(input_.around(usual)); }

    Bytes hello(const softib_cable& cable) {
        return bytes_of(softib_hello{
            .header = {},
            .guid = htobe64(
                input_.one_of<u64>({cable.peer.identity.guid, 9, cable.port->addr.guid, 0})),
            .session = near(input_.flag() ? cable.peer.session : 7),
            .fabric = near(0),
            .mtu = htobe16(input_.around<uint16_t>(SOFTIB_MIN_FRAME)),
            .node_type = input_.below(5),
            .port_number = input_.around<uint8_t>(1),
            .wanted = htobe64(input_.one_of<u64>({0, 0, cable.port->addr.guid, 9})),
            .default_guid = htobe64(input_.one_of<u64>({0, cable.port->addr.guid})),
            .subnet = htobe64(input_.one_of<u64>({0, 9})),
            .lid = htobe16(input_.around<uint16_t>(1)),
            .your_lid = htobe16(input_.around<uint16_t>(cable.port->addr.lid)),
            .supported_rates = htobe16(input_.around<uint16_t>(cable.training.rates.supported)),
            .fixed_rates = htobe16(input_.one_of<uint16_t>({0, SOFTIB_WIDTHS, 0x5555})),
            .excluded_rates = htobe16(input_.around<uint16_t>(0))});
    }

    Bytes status(const softib_cable& cable) {
        softib_status status{.header = {},
                             .serial = near(cable.arrivals.echo + 1),
                             .echo = near(cable.retry.serial),
                             .next_seq = near(cable.arrivals.expected),
                             .ack = near(input_.flag() ? cable.retry.next_seq : cable.retry.acked),
                             .echo_delay = near(0),
                             .mtu_probe = near(cable.path_mtu.serial),
                             .cookie = htobe64(input_.flag() ? cable.peer_cookie : 9),
                             .mtu = htobe16(input_.around<uint16_t>(cable.peer_mtu)),
                             .reordering = htobe16(input_.around<uint16_t>(0)),
                             .lanes = {}};
        for (int vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
            const softib_lane& lane = cable.port->lanes.lane[vl];
            status.lanes[vl] = {htobe32(lane.abr), htobe32(lane.fctbs + kLaneBlocks)};
        }
        softib_lane_status& mutated = status.lanes[input_.below(SOFTIB_DATA_VLS)];
        mutated = {near(be32toh(mutated.fctbs)), near(be32toh(mutated.fccl))};
        Bytes frame = bytes_of(status);
        frame.resize(frame.size() + input_.one_of({0, 1, 8, SOFTIB_MAX_UNACKED / 8 + 1}));
        input_.edit(std::span(frame).subspan(sizeof(status)), 2);
        return frame;
    }

    // Builds a data frame. Bytes of packets that do not fit continue in the next frame.
    Bytes data(const softib_cable& cable) {
        const size_t room = input_.one_of<size_t>({1400, 1400, SOFTIB_FRAGMENT_LEN, 300, 9, 0});
        Bytes frame = bytes_of(softib_data{
            .header = {},
            .serial = near(cable.arrivals.echo + 1),
            .seq = near(cable.arrivals.expected +
                        input_.one_of({0, 0, 0, 1, 2, SOFTIB_MAX_UNACKED - 1})),
            .ack = near(cable.retry.acked),
            .fccl = near(cable.port->lanes.lane[0].fccl),
            .continued = htobe16(input_.around<uint16_t>(std::min(unsent_.size(), room))),
            .credit_vl = input_.around<uint8_t>(0),
            .fragment = input_.one_of<u8>({0, 0, 0, 0, 0x10, 0x20, 0x21, 0x87, 0x92})});
        for (int left = input_.below(3); left && unsent_.size() < room; left--) {
            const Bytes packet = serialize_and_mutate(input_, generate_packet(input_, user_));
            unsent_.insert(unsent_.end(), packet.begin(), packet.end());
        }
        const auto end = unsent_.begin() + static_cast<int>(std::min(unsent_.size(), room));
        frame.insert(frame.end(), unsent_.begin(), end);
        unsent_.erase(unsent_.begin(), end);
        return frame;
    }

    Input& input_;
    VerbsUser& user_;
    Bytes unsent_;
};

void fuzz(Input& input) {
    Simulation sim;
    auto& ethernet = sim.add<EthernetSegment>();
    auto& hca = sim.add<Hca>(ethernet, 1);
    auto& peer = sim.add<Hca>(ethernet, 2);
    await_link(sim, hca.end, peer.end);
    const Qp& remote_qp = sim.add<Qp>(peer, QpOptions{.entries = 1, .cq_entries = 1});
    auto& user = sim.add<VerbsUser>(input, hca, remote_qp);
    Switch* sw = nullptr;
    FrameGenerator generator(input, user);

    while (!input.is_exhausted()) {
        const int choice = input.below(64);
        if (choice < 32) {
            generator.send(sw && input.flag() ? input.any_of(sw->offered) : hca.end);
            sim.run_for(input.one_of({10 * kMicrosecond, 10 * kMicrosecond, Time{0}}));
        } else if (choice < 50) {
            user.act();
        } else if (choice < 60) {
            advance_time(sim, input);
        } else if (choice < 62) {
            peer.end.nic.muted = input.flag();
        } else if (choice < 63) {
            hca.end.nic.allocation_failure = input.one_of({0.0, 0.3, 1.0});
        } else if (!sw) {
            sw = &sim.add<Switch>(peer, 0x100, 3, true);
            sw->offer(ethernet);
        }
        if (hca.end.nic.frames_in_use() > kMostFrames) {
            sim.fail("the cable keeps too many frames");
        }
    }
    await_idle(hca);
    user.verify();
    if (sw) {
        return;
    }
    // Whatever frames the cable received, it must work again after retraining.
    peer.end.nic.muted = false;
    hca.end.nic.allocation_failure = 0;
    set_pulled(hca, hca.port(), true);
    set_pulled(hca, hca.port(), false);
    await_link(sim, hca.end, peer.end, 20 * kSecond);
    check_write_works(sim, hca, peer);
}

}  // namespace
}  // namespace softib::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::fuzz::Input input(data, size);
    softib::fuzz::fuzz(input);
    return 0;
}
