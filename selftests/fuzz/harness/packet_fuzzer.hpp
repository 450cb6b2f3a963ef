// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "link_peer.hpp"
#include "packet_generator.hpp"

namespace softib::fuzz {

// Forged packets meet the QPs of a program, while it goes on using them.
inline void run_barrage(Input& input, bool is_roce) {
    sim::World world;
    auto& host = world.add<sim::Node>("host");
    auto& hca = world.add<sim::HostedHca>(host, 1);
    auto& other = world.add<sim::HostedHca>(host, 2);
    hca.port().lid = 1;
    other.port().lid = 2;
    hca.pd.privileged = input.flag();
    if (is_roce) {
        softib_port_make_roce(&hca.port());
    }
    auto& outside = world.add<Outside>(host, hca.port());
    const auto& stranger = world.add<sim::Qp>(other, sim::QpShape{.entries = 1, .cq_entries = 1});
    auto& program = world.add<Program>(input, hca, stranger);

    while (!input.is_spent()) {
        const int choice = input.below(32);
        if (choice < 14) {
            const uint8_t framing = is_roce ? SOFTIB_FRAMING_ROCE_V1 + input.below(3) : 0;
            outside.send(spoil(input, forge_packet(input, program, framing)), framing, input);
        } else if (choice < 24) {
            program.act();
        } else if (choice < 31) {
            pass_time(world, input);
        } else {
            outside.block(input.below(4));
        }
    }
    await_rest(host);
    program.verify();
}

}  // namespace softib::fuzz
