// SPDX-License-Identifier: GPL-2.0
// Fuzzes the shared rings: their entries, indices and flags, before and while the module uses them.
#include "harness/link_peer.hpp"
#include "harness/verbs_user.hpp"
#include "simulator/fault_injection.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

void corrupt_ring(Input& input, std::span<uint8_t> ring) {
    if (ring.empty()) {
        return;
    }
    auto& header = *reinterpret_cast<softib_ring_header*>(ring.data());
    if (input.flag()) {
        u32& word = *input.one_of({&header.producer, &header.consumer, &header.flags, &header.arm});
        word = input.flag() ? input.take<u32>() : word + input.take<int8_t>();
        return;
    }
    const auto entries = ring.subspan(sizeof(header));
    const auto rest = entries.subspan(input.take<uint16_t>() % entries.size());
    input.fill(rest.first(std::min(rest.size(), input.one_of<size_t>({1, 1, 2, 4, 8, 48}))));
}

void fuzz(Input& input) {
    Simulation sim;
    auto& host = sim.add<Node>("host");
    auto& hca = sim.add<HostedHca>(host, 1);
    hca.port().addr.lid = 1;
    sim.add<LinkPeer>(host, hca.port());
    Qp& target = sim.add<Qp>(hca, QpOptions{.entries = 8, .cq_entries = 8});
    auto& user = sim.add<VerbsUser>(input, hca, target);

    while (!input.is_exhausted()) {
        const int choice = input.below(16);
        if (choice < 7) {
            user.act();
        } else if (choice < 11) {
            corrupt_ring(input, user.expose_ring());
        } else if (choice < 12) {
            host.ring(user.any_qp().task);
        } else if (choice < 13) {
            const Qp& peer = user.any_qp();
            target.listen_to(peer, {.mtu = IB_MTU_256, .psn = peer.requester.unacked_psn});
            target.post_receive(0, {user.regions.range(input)});
        } else {
            advance_time(sim, input);
        }
    }
    await_idle(host);
    clear_faults(host, hca.port());
    check_write_works(sim, hca, hca);
    user.verify();
}

}  // namespace
}  // namespace softib::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::fuzz::Input input(data, size);
    softib::fuzz::fuzz(input);
    return 0;
}
