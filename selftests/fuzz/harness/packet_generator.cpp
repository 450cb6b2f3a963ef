// SPDX-License-Identifier: GPL-2.0
// Fills in packet headers from a fuzzer's input and a QP's state, and mutates the bytes.
#include "packet_generator.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

void address(softib_packet& packet, Input& input, const VerbsUser& user, const Qp& qp) {
    const softib_port& port = *softib_qp_port(&qp);
    packet.dlid = input.around(port.addr.lid);
    packet.slid = input.around(qp.path.dlid);
    packet.vl = packet.sl = input.around<uint8_t>(qp.type == IB_QPT_SMI ? SOFTIB_VL15 : 0) & 0xf;
    packet.global = port.is_roce || qp.path.global != input.seldom();
    packet.grh.version_class_flow = htobe32(SOFTIB_GRH_IP_VERSION << 28 | input.below(4) << 20);
    packet.grh.next_header = SOFTIB_GRH_NEXT_BTH;
    packet.grh.sgid = qp.path.dgid;
    packet.grh.dgid = port.is_roce
                          ? qp.path.sgid
                          : softib_gid{htobe64(port.addr.gid_prefix), htobe64(port.addr.guid)};
    packet.pkey = input.around<uint16_t>(SOFTIB_PKEY_DEFAULT);
    packet.dest_qpn = input.around(qp.number) & SOFTIB_24_BITS;
    if (qp.type == IB_QPT_UD && input.flag()) {
        packet.dlid = user.group_lid();
        packet.global = true;
        packet.grh.dgid = user.group;
        packet.dest_qpn = SOFTIB_QPN_MULTICAST;
    }
}

uint8_t draw_opcode(Input& input, const Qp& qp) {
    if (input.seldom()) {
        return input.one_of<uint8_t>(
            {SOFTIB_OPCODE_CNP, SOFTIB_OPCODE_ROCE_CNP, int{SOFTIB_VENDOR} | SOFTIB_VERIFY,
             int{SOFTIB_VENDOR} | SOFTIB_FETCH_ADD, int{SOFTIB_VENDOR} | SOFTIB_COMPARE_SWAP});
    }
    const int operation =
        qp.service == SOFTIB_UD ? SOFTIB_SEND_ONLY + input.below(2) : input.below(32);
    return input.around<uint8_t>(qp.service | operation);
}

void write_extensions(softib_packet& packet, Input& input, VerbsUser& user) {
    const auto has = [&](softib_extension extension) { return packet.traits & BIT(extension); };
    packet.xrceth.srqn = htobe32(input.around(user.srq_number()));
    if (has(SOFTIB_DETH)) {
        packet.deth = {htobe32(input.around(Qp::kQkey)), htobe32(2)};
    }
    if (has(SOFTIB_RETH) || has(SOFTIB_ATOMIC_ETH) || has(SOFTIB_IETH)) {
        const softib_sge range = user.regions.range(input);
        packet.reth = {htobe64(range.addr), htobe32(range.lkey), htobe32(range.length)};
        packet.atomic_eth = {packet.reth.va, packet.reth.rkey, 1, 0};
        packet.ieth.rkey = packet.reth.rkey;
        packet.feth.selectivity_placement = htobe32(input.around<uint32_t>(SOFTIB_FLUSH_GLOBAL));
    }
    if (has(SOFTIB_AETH)) {
        packet.aeth = softib_aeth(input.below(128), 0);
    }
}

// Returns the payload length that is valid for the packet's opcode and the QP's state.
uint32_t fitting_length(const softib_packet& packet, const Qp& qp) {
    const uint32_t mtu = 128U << std::max<int>(qp.attr.path_mtu, IB_MTU_256);
    if (!(packet.traits & SOFTIB_OP_PAYLOAD)) {
        return 0;
    }
    if (!(packet.traits & SOFTIB_OP_LAST) || qp.service == SOFTIB_UD) {
        return mtu;
    }
    if (packet.traits & SOFTIB_OP_RESPONSE) {
        const uint32_t asked = softib_sq_swqe(&qp.sq, qp.sq.completed)->length;
        return asked ? (asked - 1) % mtu + 1 : 0;
    }
    if (packet.traits & BIT(SOFTIB_RETH)) {
        return be32toh(packet.reth.length);
    }
    return packet.traits & SOFTIB_OP_WRITE ? qp.responder.length - qp.responder.received : 8;
}

void write_tag_headers(Bytes& payload, Input& input) {
    softib_tm_headers headers{};
    headers.opcode = input.below(SOFTIB_TMH_EAGER + 2);
    headers.tag = htobe64(input.below(2));
    headers.len = htobe32(input.around(input.one_of({8U, 0U, 300U})));
    payload.resize(std::max(payload.size(), input.one_of<size_t>({sizeof(headers), 0})));
    std::copy_n(reinterpret_cast<const uint8_t*>(&headers),
                std::min(payload.size(), sizeof(headers)), payload.begin());
}

void repair_icrc(Bytes& bytes, uint8_t framing) {
    if (bytes.size() < sizeof(softib_lrh) + sizeof(softib_bth) + SOFTIB_ICRC_LEN) {
        return;
    }
    const uint32_t covered = bytes.size() - SOFTIB_ICRC_LEN;
    uint32_t network = sizeof(softib_lrh);
    if (framing >= SOFTIB_FRAMING_IPV4) {
        framing = softib_is_ipv4(bytes.data()) ? SOFTIB_FRAMING_IPV4 : SOFTIB_FRAMING_IPV6;
    }
    if (framing != SOFTIB_FRAMING_IB) {
        network = softib_network_len(framing);
    } else if ((bytes[offsetof(softib_lrh, sl_next)] & SOFTIB_LRH_NEXT) == SOFTIB_LNH_GLOBAL) {
        network += sizeof(softib_grh);
    }
    if (covered >= network + sizeof(softib_bth)) {
        const __le32 icrc = softib_icrc_end(
            framing == SOFTIB_FRAMING_IB ? softib_icrc_begin_ib(bytes.data(), covered)
                                         : softib_icrc_begin_roce(framing, bytes.data(), covered));
        memcpy(&bytes[covered], &icrc, sizeof(icrc));
    }
}

}  // namespace

Packet generate_packet(Input& input, VerbsUser& user, uint8_t framing) {
    const Qp& qp = user.any_qp();
    softib_packet packet{};
    packet.ethernet.framing = framing;
    address(packet, input, user, qp);
    packet.opcode = draw_opcode(input, qp);
    packet.traits = softib_opcode_traits[packet.opcode];
    packet.psn = SOFTIB_24_BITS &
                 input.around(packet.traits & SOFTIB_OP_RESPONSE ? qp.requester.unacked_psn
                                                                 : qp.responder.expected_psn);
    const auto flags = input.take<uint8_t>();
    packet.ack_request = !(flags & 0x01);
    packet.solicited = flags & 0x02;
    packet.armed = flags & 0x04;
    packet.fecn = (flags & 0x18) == 0x18;
    packet.becn = (flags & 0x60) == 0x60;
    write_extensions(packet, input, user);
    const uint32_t length = input.around(fitting_length(packet, qp)) % (SOFTIB_MTU + 8);
    Bytes payload(length, flags);
    if (qp.rq.matches_tags && (packet.traits & SOFTIB_OP_SEND)) {
        write_tag_headers(payload, input);
    }
    return {packet, std::move(payload)};
}

Bytes serialize_and_mutate(Input& input, Packet packet) {
    const softib_packet& fields = packet.view();
    Bytes bytes(fields.length);
    softib_packet_write(&fields, bytes.data());
    if (!input.seldom()) {
        return bytes;
    }
    input.edit(std::span(bytes).first(std::min<size_t>(bytes.size(), SOFTIB_MAX_OVERHEAD)), 4);
    bytes.resize(input.around<uint16_t>(bytes.size()) % (SOFTIB_MAX_PACKET + 16));
    if (!input.seldom()) {
        repair_icrc(bytes, fields.ethernet.framing);
    }
    return bytes;
}

}  // namespace softib::fuzz
