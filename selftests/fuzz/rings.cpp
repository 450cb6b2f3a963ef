// SPDX-License-Identifier: GPL-2.0
// Fuzzes the shared rings: their entries, indices and flags, before and while the module uses them.
#include "harness/link_peer.hpp"
#include "harness/verbs_user.hpp"
#include "simulator/fault_injection.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

void scribble(Input& input, std::span<uint8_t> ring) {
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
    World world;
    auto& host = world.add<Node>("host");
    auto& hca = world.add<HostedHca>(host, 1);
    hca.port().lid = 1;
    world.add<Outside>(host, hca.port());
    Qp& target = world.add<Qp>(hca, QpShape{.entries = 8, .cq_entries = 8});
    auto& program = world.add<Program>(input, hca, target);

    while (!input.is_spent()) {
        const int choice = input.below(16);
        if (choice < 7) {
            program.act();
        } else if (choice < 11) {
            scribble(input, program.surrender_ring());
        } else if (choice < 12) {
            host.ring(program.any_qp().task);
        } else if (choice < 13) {
            const Qp& peer = program.any_qp();
            target.listen_to(peer, {.mtu = IB_MTU_256, .psn = peer.requester.acked_psn});
            target.post_receive(0, {program.territory.range(input)});
        } else {
            pass_time(world, input);
        }
    }
    await_rest(host);
    clear_faults(host, hca.port());
    check_service(world, hca, hca);
    program.verify();
}

}  // namespace
}  // namespace softib::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::fuzz::Input input(data, size);
    softib::fuzz::fuzz(input);
    return 0;
}
