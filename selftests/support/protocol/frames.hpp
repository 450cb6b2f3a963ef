// SPDX-License-Identifier: GPL-2.0
// The cable's frames, built from Documentation/internals/cable.md and not by the module's code.
#pragma once

#include <net/ethernet.h>
#include <zlib.h>

#include <array>
#include <functional>

#include "support/util/pattern.hpp"

namespace softib::test {

using Mac = std::array<uint8_t, ETH_ALEN>;

// put() and get() access a big-endian integer of @width bytes.
inline void put(Bytes& bytes, size_t offset, size_t width, uint64_t value) {
    for (size_t i = width; i-- > 0; value >>= 8) {
        bytes.at(offset + i) = value;
    }
}

inline uint64_t get(const Bytes& bytes, size_t offset, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; ++i) {
        value = value << 8 | bytes.at(offset + i);
    }
    return value;
}

namespace cable {

constexpr uint16_t kEtherType = 0x88b5;

enum Type : uint8_t { kHello, kGoodbye, kStatus, kData };
constexpr std::array<size_t, 4> kHeaderLength{70, 16, 172, 36};

enum Offset { kMagic = 4, kVersion = 6, kType = 7, kFrameLength = 8, kFlags = 10, kSession = 12 };
enum HelloOffset { kGuid = 16, kOwnSession = 24, kMtu = 32, kNodeType = 34, kPortNumber = 35 };
constexpr size_t kYourLid = 62;
constexpr size_t kSupportedRates = 64;
constexpr uint16_t kUpTo4xQdr = 0x00e5;
enum StatusOffset { kSerial = 16, kEcho = 20, kNextSeq = 24, kStatusAck = 28, kLanes = 52 };
enum DataOffset { kSeq = 20, kDataAck = 24, kContinued = 32, kCreditLane = 34 };

// Builds a valid frame. @change may edit the header before its CRC is computed.
inline Bytes frame_of(
    Type type, uint32_t session, const std::function<void(Bytes&)>& change = [](Bytes&) {},
    std::span<const uint8_t> packets = {}) {
    Bytes frame(kHeaderLength.at(type));
    put(frame, kMagic, 2, 0x4942);
    frame[kVersion] = 3;
    frame[kType] = type;
    put(frame, kFrameLength, 2, frame.size() + packets.size());
    put(frame, kSession, 4, session);
    change(frame);
    put(frame, 0, 4, crc32(0, &frame[kMagic], frame.size() - kMagic));
    frame.insert(frame.end(), packets.begin(), packets.end());
    return frame;
}

}  // namespace cable
}  // namespace softib::test
