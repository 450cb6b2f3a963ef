// SPDX-License-Identifier: GPL-2.0
// Copies and serializes packets for the tests.
#include "protocol.hpp"

#include <utility>

namespace softib::sim {

Bytes payload_of(const softib_packet& packet) {
    Bytes payload(packet.payload_len);
    softib_spans_read(packet.payload, payload.data(), packet.payload_len);
    return payload;
}

Packet::Packet(const softib_packet& fields, Bytes payload)
    : fields_(fields), payload_(std::move(payload)) {}

Packet::Packet(const softib_packet& borrowed) : Packet(borrowed, payload_of(borrowed)) {}

softib_packet& Packet::view() {
    span_ = {payload_.data(), payload_.size()};
    fields_.payload = &span_;
    fields_.spans = payload_.empty() ? 0 : 1;
    fields_.payload_len = payload_.size();
    if (!fields_.is_unparsed) {
        softib_packet_finalize(&fields_);
    }
    return fields_;
}

Bytes Packet::serialize() {
    Bytes wire(SOFTIB_MAX_OVERHEAD);
    const u32 headers = softib_packet_write_headers(&view(), wire.data());
    wire.resize(headers);
    wire.insert(wire.end(), payload_.begin(), payload_.end());
    wire.resize(wire.size() + softib_pad_len(payload_.size()) + SOFTIB_ICRC_LEN);

    const u32 covered = wire.size() - SOFTIB_ICRC_LEN;
    const __le32 icrc = softib_icrc_end(softib_crc32(softib_icrc_begin_ib(wire.data(), headers),
                                                     &wire[headers], covered - headers));
    memcpy(&wire[covered], &icrc, sizeof(icrc));
    return wire;
}

}  // namespace softib::sim
