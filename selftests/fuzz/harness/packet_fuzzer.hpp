// SPDX-License-Identifier: GPL-2.0
// The main loop that the fuzzers `packets` and `roce` share.
#pragma once

#include "link_peer.hpp"
#include "packet_generator.hpp"

namespace softib::fuzz {

// Sends generated packets to the QPs of a VerbsUser, interleaved with that user's verbs calls.
inline void fuzz_packets(Input& input, bool is_roce) {
    sim::Simulation sim;
    auto& host = sim.add<sim::Node>("host");
    auto& hca = sim.add<sim::HostedHca>(host, 1);
    auto& other = sim.add<sim::HostedHca>(host, 2);
    hca.port().addr.lid = 1;
    other.port().addr.lid = 2;
    hca.pd.privileged = input.flag();
    if (is_roce) {
        softib_port_make_roce(&hca.port());
    }
    auto& link_peer = sim.add<LinkPeer>(host, hca.port());
    const auto& remote_qp = sim.add<sim::Qp>(other, sim::QpOptions{.entries = 1, .cq_entries = 1});
    auto& user = sim.add<VerbsUser>(input, hca, remote_qp);

    while (!input.is_exhausted()) {
        const int choice = input.below(32);
        if (choice < 14) {
            const uint8_t framing = is_roce ? SOFTIB_FRAMING_ROCE_V1 + input.below(3) : 0;
            link_peer.send(serialize_and_mutate(input, generate_packet(input, user, framing)),
                           framing, input);
        } else if (choice < 24) {
            user.act();
        } else if (choice < 31) {
            advance_time(sim, input);
        } else {
            link_peer.block(input.below(4));
        }
    }
    await_idle(host);
    user.verify();
}

}  // namespace softib::fuzz
