// SPDX-License-Identifier: GPL-2.0
// Fuzzes the cable's frames, as a host on the segment that knows the session could send them.
#include "harness/link_peer.hpp"
#include "harness/packet_generator.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

constexpr size_t kMostFrames = 2 * SOFTIB_WINDOW + SOFTIB_BURST + 2 * SOFTIB_PACKET_FRAMES;

template <typename Header>
Bytes bytes_of(const Header& header) {
    const auto* start = reinterpret_cast<const uint8_t*>(&header);
    return {start, start + sizeof(header)};
}

class Intruder {
public:
    Intruder(Input& input, Program& program) : input_(input), program_(program) {}

    void send(CableEnd& end) {
        const softib_cable& cable = end.cable;
        const auto type =
            input_.one_of({SOFTIB_FRAME_DATA, SOFTIB_FRAME_DATA, SOFTIB_FRAME_DATA,
                           SOFTIB_FRAME_STATUS, SOFTIB_FRAME_STATUS, SOFTIB_FRAME_HELLO});
        uint32_t session = softib_cable_token(&cable);
        Bytes bytes;
        if (type == SOFTIB_FRAME_HELLO) {
            bytes = hello(cable);
            session = input_.flag() ? cable.training.session : 0;
        } else {
            bytes = type == SOFTIB_FRAME_DATA ? data(cable) : status(cable);
        }
        softib_frame frame{bytes.data(), static_cast<u32>(bytes.size()), {}, nullptr};
        const uint16_t flags = input_.flag() ? 0 : input_.below(8);
        softib_frame_seal(&frame, input_.below(64) == 63 ? SOFTIB_FRAME_GOODBYE : type, flags,
                          input_.around(session));
        if (input_.seldom()) {
            input_.edit(bytes, 2);
            bytes.resize(input_.around<uint16_t>(bytes.size()));
        }
        softib_station source = cable.peer.station;
        reinterpret_cast<uint8_t*>(&source)[0] ^= input_.seldom();
        end.tap.arrive(bytes, source);
    }

private:
    __be32 near(uint32_t usual) { return htobe32(input_.around(usual)); }

    Bytes hello(const softib_cable& cable) {
        return bytes_of(softib_hello{
            .header = {},
            .guid = htobe64(input_.one_of<u64>({cable.peer.identity.guid, 9, cable.port->guid, 0})),
            .session = near(input_.flag() ? cable.peer.session : 7),
            .fabric = near(0),
            .mtu = htobe16(input_.around<uint16_t>(SOFTIB_MIN_FRAME)),
            .node_type = input_.below(5),
            .port_number = input_.around<uint8_t>(1),
            .wanted = htobe64(input_.one_of<u64>({0, 0, cable.port->guid, 9}))});
    }

    Bytes status(const softib_cable& cable) {
        softib_status status{.header = {},
                             .serial = near(cable.retry.echo + 1),
                             .echo = near(cable.retry.serial + 1),
                             .next_seq = near(cable.retry.expected),
                             .ack = near(input_.flag() ? cable.retry.next_seq : cable.retry.acked),
                             .held = {},
                             .lanes = {}};
        input_.edit(status.held, 2);
        for (int vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
            const softib_lane& lane = cable.port->lanes.lane[vl];
            status.lanes[vl] = {htobe32(lane.abr), htobe32(lane.fctbs + kLaneBlocks)};
        }
        softib_lane_status& lie = status.lanes[input_.below(SOFTIB_DATA_VLS)];
        lie = {near(be32toh(lie.fctbs)), near(be32toh(lie.fccl))};
        return bytes_of(status);
    }

    // What a frame has no room for continues in the next.
    Bytes data(const softib_cable& cable) {
        const size_t room = input_.one_of({1400, 1400, 1400, 300, 9, 0});
        Bytes frame = bytes_of(softib_data{
            .header = {},
            .serial = near(cable.retry.echo + 1),
            .seq = near(cable.retry.expected + input_.one_of({0, 0, 0, 1, 2, SOFTIB_WINDOW - 1})),
            .ack = near(cable.retry.acked),
            .fccl = near(cable.port->lanes.lane[0].fccl),
            .continued = htobe16(input_.around<uint16_t>(std::min(unsent_.size(), room))),
            .credit_vl = input_.around<uint8_t>(0),
            .reserved = 0});
        for (int left = input_.below(3); left && unsent_.size() < room; left--) {
            const Bytes packet = spoil(input_, forge_packet(input_, program_));
            unsent_.insert(unsent_.end(), packet.begin(), packet.end());
        }
        const auto end = unsent_.begin() + static_cast<int>(std::min(unsent_.size(), room));
        frame.insert(frame.end(), unsent_.begin(), end);
        unsent_.erase(unsent_.begin(), end);
        return frame;
    }

    Input& input_;
    Program& program_;
    Bytes unsent_;
};

void fuzz(Input& input) {
    World world;
    auto& segment = world.add<Segment>();
    auto& hca = world.add<Hca>(segment, 1);
    auto& peer = world.add<Hca>(segment, 2);
    await_link(world, hca.end, peer.end);
    const Qp& stranger = world.add<Qp>(peer, QpShape{.entries = 1, .cq_entries = 1});
    auto& program = world.add<Program>(input, hca, stranger);
    Switch* sw = nullptr;
    Intruder intruder(input, program);

    while (!input.is_spent()) {
        const int choice = input.below(64);
        if (choice < 32) {
            intruder.send(sw && input.flag() ? input.any_of(sw->offered) : hca.end);
            world.run_for(input.one_of({10 * kMicrosecond, 10 * kMicrosecond, Time{0}}));
        } else if (choice < 50) {
            program.act();
        } else if (choice < 60) {
            pass_time(world, input);
        } else if (choice < 62) {
            peer.end.tap.muted = input.flag();
        } else if (choice < 63) {
            hca.end.tap.allocation_failure = input.one_of({0.0, 0.3, 1.0});
        } else if (!sw) {
            sw = &world.add<Switch>(peer, 0x100, 3, true);
            sw->offer(segment);
        }
        if (hca.end.tap.frames_in_use() > kMostFrames) {
            world.fail("the cable keeps too many frames");
        }
    }
    await_rest(hca);
    program.verify();
    if (sw) {
        return;
    }
    // Whatever the cable was told, it works again once it has trained anew.
    peer.end.tap.muted = false;
    hca.end.tap.allocation_failure = 0;
    set_pulled(hca, hca.port(), true);
    set_pulled(hca, hca.port(), false);
    await_link(world, hca.end, peer.end, 20 * kSecond);
    check_service(world, hca, peer);
}

}  // namespace
}  // namespace softib::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::fuzz::Input input(data, size);
    softib::fuzz::fuzz(input);
    return 0;
}
