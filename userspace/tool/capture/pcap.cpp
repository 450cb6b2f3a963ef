// SPDX-License-Identifier: GPL-2.0
// Writes the pcap and ERF headers of captured packets, and Ethernet headers for RoCE packets.
#include "capture/pcap.hpp"

#include <linux/if_ether.h>

#include <array>

#include <rdma/softib-capture.h>

#include "util/error.hpp"

namespace softib {
namespace {

constexpr uint32_t nanosecond_magic = 0xa1b23c4d;
constexpr uint32_t link_type_erf = 197;
constexpr uint64_t second = 1'000'000'000;

enum ErfType : uint8_t { erf_ethernet = 2, erf_infiniband = 21, erf_infiniband_link = 25 };
constexpr uint8_t erf_has_extension = 0x80;
constexpr uint8_t erf_varying_length = 0x04;
constexpr uint8_t erf_flow_id = 16;
constexpr size_t erf_header_bytes = 24;  // including one extension header

constexpr uint16_t ether_type_roce = 0x8915;
// Flow-control packets are padded to the length of an LRH and a GRH. Wireshark also parses a link
// packet as an LRH, which may seem to announce a GRH, and calls a shorter packet malformed.
constexpr size_t flow_control_bytes = 48;

void put_little(std::string& out, uint64_t value, int bytes) {
    for (int i = 0; i < bytes; i++) {
        out += static_cast<char>(value >> 8 * i);
    }
}

void put_big(std::string& out, uint64_t value, int bytes) {
    for (int i = bytes - 1; i >= 0; i--) {
        out += static_cast<char>(value >> 8 * i);
    }
}

uint32_t frame_check_sequence(std::string_view frame) {
    static constexpr auto table = [] {
        std::array<uint32_t, 256> remainders{};
        for (uint32_t byte = 0; byte < remainders.size(); byte++) {
            uint32_t rest = byte;
            for (int bit = 0; bit < 8; bit++) {
                rest = rest >> 1 ^ (rest & 1 ? 0xedb88320 : 0);
            }
            remainders[byte] = rest;
        }
        return remainders;
    }();
    uint32_t crc = ~0U;
    for (const char byte : frame) {
        crc = crc >> 8 ^ table[static_cast<uint8_t>(crc ^ byte)];
    }
    return ~crc;
}

struct Frame {
    ErfType type;
    std::string bytes;
};

// The module records RoCE packets without an Ethernet header, so the MAC addresses are invented:
// 02:00:00:00:00:01 is the captured port, and 02:00:00:00:00:02 is any other.
Frame ethernet_frame(uint8_t direction, uint16_t ether_type, std::string_view packet) {
    constexpr uint64_t own = 0x0200'0000'0001;
    constexpr uint64_t other = own + 1;
    std::string bytes;
    put_big(bytes, direction == SOFTIB_SENT ? other : own, ETH_ALEN);
    put_big(bytes, direction == SOFTIB_RECEIVED ? other : own, ETH_ALEN);
    put_big(bytes, ether_type, ETH_TLEN);
    bytes += packet;
    put_little(bytes, frame_check_sequence(bytes), ETH_FCS_LEN);
    return {erf_ethernet, std::move(bytes)};
}

Frame frame_of(const softib_record& record, std::string_view packet) {
    switch (record.kind) {
    case SOFTIB_RECORD_IB:
        return {erf_infiniband, std::string(packet)};
    case SOFTIB_RECORD_ROCE_V1:
        return ethernet_frame(record.direction, ether_type_roce, packet);
    case SOFTIB_RECORD_IPV4:
        return ethernet_frame(record.direction, ETH_P_IP, packet);
    case SOFTIB_RECORD_IPV6:
        return ethernet_frame(record.direction, ETH_P_IPV6, packet);
    case SOFTIB_RECORD_FLOW_CONTROL: {
        Frame frame{erf_infiniband_link, std::string(packet)};
        frame.bytes.resize(flow_control_bytes);
        return frame;
    }
    default:
        throw Error("the module recorded a packet of kind {}; is it of another version?",
                    record.kind);
    }
}

std::string erf_record(const softib_record& record, const Frame& frame) {
    const size_t padding = frame.type == erf_ethernet ? 2 : 0;
    std::string out;
    put_little(out, (record.time % second << 32) / second, 4);
    put_little(out, record.time / second, 4);
    put_big(out, frame.type | erf_has_extension, 1);
    put_big(out, erf_varying_length | record.direction, 1);
    put_big(out, erf_header_bytes + padding + frame.bytes.size(), 2);
    put_big(out, 0, 2);  // the loss counter, which the module does not report for each packet
    put_big(out, frame.bytes.size(), 2);
    // ERF's interface field has two bits, which hold the direction. The port number goes into the
    // source ID of a flow ID extension header.
    put_big(out, erf_flow_id, 1);
    put_big(out, record.port, 1);
    out.resize(erf_header_bytes + padding);
    return out + frame.bytes;
}

}  // namespace

std::string pcap_header() {
    std::string out;
    put_little(out, nanosecond_magic, 4);
    put_little(out, 2, 2);  // version 2.4
    put_little(out, 4, 2);
    put_little(out, 0, 8);           // no time zone or accuracy
    put_little(out, UINT16_MAX, 4);  // the snapshot length
    put_little(out, link_type_erf, 4);
    return out;
}

std::string pcap_packet(std::string_view record) {
    softib_record head{};
    record.copy(reinterpret_cast<char*>(&head), sizeof(head));
    if (record.size() < sizeof(head) + head.length || head.direction > SOFTIB_LOOPED) {
        throw Error("the module's record of a packet is malformed; is it of another version?");
    }
    const std::string erf =
        erf_record(head, frame_of(head, record.substr(sizeof(head), head.length)));
    std::string out;
    put_little(out, head.time / second, 4);
    put_little(out, head.time % second, 4);
    put_little(out, erf.size(), 4);  // the captured length, then the original length
    put_little(out, erf.size(), 4);
    return out + erf;
}

}  // namespace softib
