// SPDX-License-Identifier: GPL-2.0
// Sends the datagrams of a UdFlow, and checks those that arrive.
#include "ud_flow.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kDatagrams = 12;
constexpr uint32_t kReceives = 2 * kDatagrams;
constexpr uint32_t kSlot = sizeof(softib_grh) + SOFTIB_MTU;

softib_path draw_path(Random& random, const HcaBase& from, const HcaBase& to) {
    const uint8_t sl = random.between(0, 15);
    return from.path_to(to, sl, random.chance(0.5));
}

}  // namespace

UdFlow::UdFlow(Simulation& sim, HcaBase& from, HcaBase& to, bool lossless)
    : sim_(sim),
      lossless_(lossless),
      sender_(sim.add<Qp>(from, QpOptions{.type = IB_QPT_UD})),
      receiver_(sim.add<Qp>(to, QpOptions{.type = IB_QPT_UD})),
      source_(sim.add<MemoryRegion>(from, 2 * SOFTIB_MTU)),
      slots_(sim.add<MemoryRegion>(to, kReceives * kSlot)),
      ah_(sim.add<Ah>(from, draw_path(sim.random, from, to))) {
    sender_.start_datagrams();
    receiver_.start_datagrams();
    for (uint32_t slot = 0; slot < kReceives; slot++) {
        const uint32_t cut = sim.random.between(0, 100);
        receiver_.post_receive(
            slot, {slots_.sge(slot * kSlot, cut), slots_.sge(slot * kSlot + cut, kSlot - cut)});
    }
    send(0);
}

void UdFlow::send(uint32_t index) {
    Random& random = sim_.random;
    const uint32_t length =
        random.one_of({uint64_t{0}, uint64_t{SOFTIB_MTU}, random.between(0, SOFTIB_MTU)});
    const uint32_t offset = random.between(0, SOFTIB_MTU);
    sent_.push_back(source_.read(offset, length));
    sender_.post({.id = index,
                  .opcode = SOFTIB_WR_SEND_WITH_IMM,
                  .local = {source_.sge(offset, length)},
                  .immediate = index,
                  .ud = {{ah_.number, receiver_.number, Qp::kQkey, 0, 0}}});
    if (index + 1 < kDatagrams) {
        sim_.at(sim_.now() + random.between(0, 200 * kMicrosecond),
                [this, index] { send(index + 1); });
    }
}

bool UdFlow::is_done() const {
    return sender_.send_cq.producer == kDatagrams &&
           (!lossless_ || receiver_.recv_cq.producer == kDatagrams);
}

bool UdFlow::is_sound(const softib_cqe& cqe) const {
    const Bytes& payload = sent_.at(cqe.imm_data);
    const Bytes found = slots_.read(cqe.wr_id * kSlot, sizeof(softib_grh) + payload.size());
    const auto* grh = reinterpret_cast<const softib_grh*>(found.data());
    return cqe.status == IB_WC_SUCCESS && cqe.byte_len == found.size() &&
           cqe.src_qp == sender_.number &&
           cqe.wc_flags == (IB_WC_WITH_IMM | (ah_.path.global ? uint32_t{IB_WC_GRH} : 0U)) &&
           std::equal(payload.begin(), payload.end(), found.begin() + sizeof(*grh)) &&
           (!ah_.path.global || be64toh(grh->sgid.guid) == sender_.node.port().addr.guid) &&
           // With a GRH, the ICRC does not cover the LRH, which a router writes anew.
           ((ah_.path.global && !lossless_) || cqe.slid == receiver_.node.gateway ||
            (cqe.sl == ah_.path.sl && cqe.slid == sender_.node.port().addr.lid));
}

void UdFlow::verify() {
    for (uint32_t index = 0; const auto cqe = sender_.send_cq.poll(); index++) {
        if (cqe->status || cqe->wr_id != index) {
            sim_.fail("datagram " + std::to_string(index) + " has a wrong completion");
        }
    }
    for (uint32_t index = 0; const auto cqe = receiver_.recv_cq.poll(); index++) {
        if (cqe->wr_id != index || !is_sound(*cqe) || (lossless_ && cqe->imm_data != index)) {
            sim_.fail("datagram receive " + std::to_string(index) + " is wrong");
        }
    }
}

}  // namespace softib::sim
