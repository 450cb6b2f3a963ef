// SPDX-License-Identifier: GPL-2.0
// Builds and parses RoCE packets and cable frames, without using the module's code.
#include "raw_link.hpp"

#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <net/if.h>

#include <algorithm>
#include <cstring>

namespace softib::test {
namespace {

using namespace cable;

constexpr size_t kLrh = 8;
constexpr size_t kIpv4 = 20;
constexpr size_t kIpv4Udp = 28;
constexpr size_t kBth = 12;
constexpr size_t kIcrc = 4;
constexpr size_t kDataLanes = 15;
constexpr uint16_t kProbe = 1;
constexpr uint16_t kAckRequest = 4;
constexpr uint16_t kRocePort = 4791;
constexpr uint32_t kPortIp = 0x0a4f0001;
constexpr uint32_t kOwnIp = 0x0a4f0002;

Mac mac_address(uint8_t number) {
    return {2, 0, 0, 0, 0x79, number};
}

// Serializes @packet, leaving @front bytes for the outer headers and space for the ICRC.
Bytes lay_out(const Packet& packet, size_t front) {
    const size_t pad = -packet.body.size() % 4;
    Bytes bytes(front + kBth + packet.body.size() + pad + kIcrc);
    bytes[front] = packet.opcode;
    bytes[front + 1] = 0x40 | pad << 4;
    put(bytes, front + 2, 2, packet.pkey);
    put(bytes, front + 5, 3, packet.qpn);
    bytes[front + 8] = 0x80;  // AckReq
    put(bytes, front + 9, 3, packet.psn);
    std::ranges::copy(packet.body, &bytes[front + kBth]);
    return bytes;
}

Packet decode(const Bytes& bytes, size_t front, size_t length) {
    const size_t pad = bytes.at(front + 1) >> 4 & 3;
    return {bytes[front], static_cast<uint32_t>(get(bytes, front + 5, 3)),
            static_cast<uint32_t>(get(bytes, front + 9, 3)),
            Bytes(&bytes[front + kBth], &bytes.at(length - kIcrc - pad))};
}

// @masked is @bytes with ones in the fields that may change on the way.
void write_icrc(Bytes& bytes, const Bytes& masked) {
    put(bytes, bytes.size() - kIcrc, kIcrc,
        __builtin_bswap32(crc32(0, masked.data(), masked.size() - kIcrc)));
}

}  // namespace

PacketSocket::PacketSocket(const std::string& netdev, uint16_t type, uint8_t number)
    : address_(mac_address(number)),
      type_(type),
      socket_(socket(AF_PACKET, SOCK_RAW, 0), "a packet socket") {
    sockaddr_ll place{};
    place.sll_family = AF_PACKET;
    place.sll_protocol = htons(type);
    place.sll_ifindex = static_cast<int>(if_nametoindex(netdev.c_str()));
    // Index 0 would be every netdev.
    check(place.sll_ifindex == 0 ? ENODEV : 0, netdev);
    checked(bind(socket_.get(), reinterpret_cast<sockaddr*>(&place), sizeof(place)), "bind");
}

void PacketSocket::send_as(const Mac& from, const Mac& to, const Bytes& bytes) const {
    Bytes frame(ETH_HLEN + bytes.size());
    std::ranges::copy(to, frame.data());
    std::ranges::copy(from, &frame[ETH_ALEN]);
    put(frame, ETH_HLEN - 2, 2, type_);
    std::memcpy(&frame[ETH_HLEN], bytes.data(), bytes.size());
    await("room for a frame",
          [&] { return ::send(socket_.get(), frame.data(), frame.size(), 0) > 0; });
}

std::optional<PacketSocket::Frame> PacketSocket::receive(std::chrono::milliseconds patience,
                                                         const std::optional<Mac>& to) const {
    const Mac wanted = to.value_or(address_);
    std::array<uint8_t, ETH_FRAME_LEN> frame{};
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (;;) {
        const ssize_t length = recv(socket_.get(), frame.data(), frame.size(), MSG_DONTWAIT);
        if (length >= ETH_HLEN && std::memcmp(frame.data(), wanted.data(), ETH_ALEN) == 0) {
            Frame received{{}, Bytes(&frame[ETH_HLEN], frame.data() + length)};
            std::memcpy(received.source.data(), &frame[ETH_ALEN], ETH_ALEN);
            return received;
        }
        if (length < 0 &&
            (std::chrono::steady_clock::now() >= deadline || !readable(socket_.get(), patience))) {
            return std::nullopt;
        }
    }
}

Address RoceLink::address() const {
    return {{.global = {0, htobe64(0xffff00000000 | kOwnIp)}}, 0};
}

void RoceLink::send(const Packet& packet) {
    Bytes bytes = lay_out(packet, kIpv4Udp);
    put(bytes, 0, 4, 0x45000000 | bytes.size());
    put(bytes, 6, 4, 0x40004011);  // DF, a TTL of 64, UDP
    put(bytes, 12, 4, kOwnIp);
    put(bytes, 16, 4, kPortIp);
    uint32_t sum = 0;
    for (size_t offset = 0; offset < kIpv4; offset += 2) {
        sum += get(bytes, offset, 2);
    }
    put(bytes, 10, 2, ~(sum % 0xffff));
    put(bytes, kIpv4, 4, 0xc0000000 | kRocePort);
    put(bytes, kIpv4 + 4, 2, bytes.size() - kIpv4);

    Bytes masked(kLrh, 0xff);
    masked.insert(masked.end(), bytes.begin(), bytes.end());
    // TOS, TTL, the two checksums, and the BTH's congestion bits.
    for (const size_t offset : {1, 8, 10, 11, 26, 27, 32}) {
        masked[kLrh + offset] = 0xff;
    }
    write_icrc(bytes, masked);
    raw_socket_.send(mac_address(1), bytes);
}

std::optional<Packet> RoceLink::receive(std::chrono::milliseconds patience) {
    while (const auto frame = raw_socket_.receive(patience)) {
        if (frame->bytes.size() > kIpv4Udp && get(frame->bytes, kIpv4 + 2, 2) == kRocePort) {
            return decode(frame->bytes, kIpv4Udp, frame->bytes.size());
        }
    }
    return std::nullopt;
}

Bytes Hello::frame() const {
    return frame_of(kHello, to_session, [&](Bytes& frame) {
        put(frame, kFlags, 2, flags);
        put(frame, kGuid, 8, guid);
        put(frame, kOwnSession, 4, session);
        put(frame, kMtu, 2, ETH_DATA_LEN);
        frame[kNodeType] = is_switch ? 2 : 1;
        frame[kPortNumber] = 1;
        put(frame, kYourLid, 2, your_lid);
        put(frame, kSupportedRates, 2, kUpTo4xQdr);
    });
}

CableEnd::CableEnd(const std::string& netdev, uint8_t number, uint16_t target_lid, uint32_t blocks)
    : credit(blocks),
      raw_socket_(netdev, kEtherType, number),
      guid_(number),
      target_lid_(target_lid) {
    train();
}

CableEnd::~CableEnd() {
    try {
        raw_socket_.send(port_, frame_of(kGoodbye, token_));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "no goodbye: %s\n", error.what());
    }
}

void CableEnd::retrain() {
    raw_socket_.send(port_, frame_of(kGoodbye, token_));
    train();
}

void CableEnd::train() {
    await("a link", [&] { return try_training(); });
}

// A switch answers a broadcast hello with a proposal, which this end accepts. An HCA answers with
// its session number, and accepts a proposal to that session.
bool CableEnd::try_training() {
    while (raw_socket_.receive({})) {
    }
    raw_socket_.send(PacketSocket::kBroadcast, Hello{guid_, ++session_}.frame());
    std::optional<PacketSocket::Frame> answer;
    do {
        answer = raw_socket_.receive(5 * kShortWait);
    } while (answer && (answer->bytes[kType] != kHello ||
                        (get(answer->bytes, kFlags, 2) & Hello::kTaken) != 0));
    if (!answer) {
        return false;
    }
    const auto theirs = static_cast<uint32_t>(get(answer->bytes, kOwnSession, 4));
    port_ = answer->source;
    const bool is_switch = answer->bytes[kNodeType] == 2;
    lid_ = is_switch ? get(answer->bytes, kYourLid, 2) : 1;
    token_ = session_ ^ theirs;
    serial_ = echoed_ = next_ = their_next_ = acknowledged_ = their_blocks_ = 0;
    partial_.clear();
    const uint16_t flags = Hello::kSelfStart | (is_switch ? Hello::kCabled : 0);
    raw_socket_.send(port_, Hello{guid_, session_, theirs, flags, false, target_lid_}.frame());
    is_up_ = true;
    catch_up();
    return is_up_;
}

Bytes CableEnd::encode(const Packet& packet, uint8_t lane) const {
    Bytes bytes = lay_out(packet, kLrh);
    bytes[0] = lane << 4;
    bytes[1] = lane << 4 | 2;  // the SL, and no GRH
    put(bytes, 2, 2, target_lid_);
    put(bytes, 4, 2, bytes.size() / 4);
    put(bytes, 6, 2, lid_);
    Bytes masked = bytes;
    masked[0] |= 0xf0;
    masked[kLrh + 4] = 0xff;
    write_icrc(bytes, masked);
    return bytes;
}

void CableEnd::send_data(const Bytes& packets) {
    const auto number = [&](Bytes& frame) {
        put(frame, kSerial, 4, ++serial_);
        put(frame, kSeq, 4, next_++);
        put(frame, kDataAck, 4, acknowledged_);
    };
    raw_socket_.send(port_, frame_of(kData, token_, number, packets));
    // A frame that the port had no room for would leave a gap for good.
    if (next_ % 256 == 0) {
        catch_up();
    }
}

void CableEnd::send_status(const std::function<void(Bytes&)>& change) {
    acknowledged_ = acknowledges ? their_next_ : acknowledged_;
    raw_socket_.send(port_, frame_of(kStatus, token_, [&](Bytes& frame) {
                         put(frame, kSerial, 4, ++serial_);
                         put(frame, kNextSeq, 4, next_);
                         put(frame, kStatusAck, 4, acknowledged_);
                         for (size_t lane = 0; lane < kDataLanes; ++lane) {
                             put(frame, kLanes + 8 * lane + 4, 4, their_blocks_ + credit);
                         }
                         change(frame);
                     }));
}

void CableEnd::catch_up() {
    const uint32_t wanted = serial_ + 1;
    await("the answer to a probe", [&] {
        send_status([](Bytes& frame) { put(frame, kFlags, 2, kProbe); });
        while (is_up_ && echoed_ < wanted && receive_frame(kShortWait)) {
        }
        return !is_up_ || echoed_ >= wanted;
    });
}

bool CableEnd::receive_frame(std::chrono::milliseconds patience) {
    const auto frame = raw_socket_.receive(patience);
    if (!frame || get(frame->bytes, kSession, 4) != token_) {
        return frame.has_value();
    }
    if (frame->bytes[kType] == kGoodbye) {
        is_up_ = false;
    } else if (frame->bytes[kType] == kStatus) {
        receive_status(frame->bytes);
    } else if (frame->bytes[kType] == kData) {
        receive_data(frame->bytes);
    }
    return true;
}

void CableEnd::receive_status(const Bytes& frame) {
    echoed_ = get(frame, kEcho, 4);
    their_blocks_ = get(frame, kLanes, 4);
    if (their_next_ != get(frame, kNextSeq, 4)) {
        partial_.clear();
    }
    their_next_ = get(frame, kNextSeq, 4);
    if ((get(frame, kFlags, 2) & kProbe) != 0) {
        send_status([](Bytes&) {});
    }
}

void CableEnd::receive_data(const Bytes& frame) {
    const auto seq = static_cast<uint32_t>(get(frame, kSeq, 4));
    if (seq < their_next_) {
        return;
    }
    if (seq != their_next_) {
        partial_.clear();
    }
    their_next_ = seq + 1;
    if ((get(frame, kFlags, 2) & kAckRequest) != 0) {
        send_status([](Bytes&) {});
    }
    const size_t start = kHeaderLength[kData] + (partial_.empty() ? get(frame, kContinued, 2) : 0);
    partial_.insert(partial_.end(), frame.data() + start,
                    frame.data() + get(frame, kFrameLength, 2));
    while (partial_.size() >= kLrh && partial_.size() >= 4 * get(partial_, 4, 2)) {
        const size_t length = 4 * get(partial_, 4, 2);
        arrived_.push_back(decode(partial_, kLrh, length));
        partial_.erase(partial_.begin(), partial_.begin() + static_cast<ptrdiff_t>(length));
    }
}

std::optional<Packet> CableEnd::receive(std::chrono::milliseconds patience) {
    while (arrived_.empty() && receive_frame(patience)) {
    }
    if (arrived_.empty()) {
        return std::nullopt;
    }
    Packet oldest = std::move(arrived_.front());
    arrived_.pop_front();
    return oldest;
}

}  // namespace softib::test
