// SPDX-License-Identifier: GPL-2.0
// Tests packet parsing and serialization, the CRCs, AETH encoding and serial number arithmetic.
#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "simulator/protocol.hpp"
#include "simulator/simulation.hpp"

namespace softib::sim {
namespace {

// Parses a packet that is split at @cuts. Each piece is a separate allocation, so that ASan detects
// a read past its end.
struct Parsed {
    explicit Parsed(const Bytes& wire, std::vector<size_t> cuts = {},
                    decltype(softib_parse_ib)* parse = softib_parse_ib) {
        cuts.push_back(wire.size());
        size_t start = 0;
        for (const size_t cut : cuts) {
            Bytes& piece = pieces.emplace_back(wire.data() + start, wire.data() + cut);
            spans.push_back({piece.data(), piece.size()});
            start = cut;
        }
        verdict = parse(&packet, spans.data(), spans.size());
    }

    std::vector<Bytes> pieces;
    std::vector<kvec> spans;
    softib_packet packet{};
    softib_parse_result verdict;
};

Bytes from_hex(const std::string& hex) {
    Bytes bytes;
    for (size_t i = 0; i < hex.size(); i += 2) {
        bytes.push_back(std::stoi(hex.substr(i, 2), nullptr, 16));
    }
    return bytes;
}

// Opcode to bytes of extension headers, written down apart from the module's table.
std::map<int, size_t> known_opcodes() {
    const std::map<int, size_t> connected = {{0, 0},  {1, 0}, {2, 0}, {3, 4}, {4, 0},   {5, 4},
                                             {6, 16}, {7, 0}, {8, 0}, {9, 4}, {10, 16}, {11, 20}};
    const std::map<int, size_t> reliable = {{0x0c, 16}, {0x13, 28}, {0x14, 28}, {0x16, 4},
                                            {0x17, 4},  {0x1c, 20}, {0x1d, 16}};
    const std::map<int, size_t> responses = {{0x0d, 4}, {0x0e, 0}, {0x0f, 4},
                                             {0x10, 4}, {0x11, 4}, {0x12, 12}};
    std::map<int, size_t> all = {{0x64, 8}, {0x65, 12}, {0x80, 0}, {0x81, 16}};
    // The masked atomics and VERIFY, in the manufacturer's space.
    all[0xf3] = all[0xf4] = 28 + 16;
    all[0xfe] = 16 + 8;
    const auto add = [&](const auto& operations, int service, size_t more) {
        for (const auto& [operation, length] : operations) {
            all[service + operation] = length + more;
        }
    };
    add(connected, 0x00, 0);
    add(connected, 0x20, 0);
    add(connected, 0xa0, 4);
    add(reliable, 0x00, 0);
    add(reliable, 0xa0, 4);
    add(responses, 0x00, 0);
    add(responses, 0xa0, 0);
    return all;
}

Packet sample(int opcode, bool global, size_t payload) {
    Random random(opcode * 2 + payload);
    softib_packet fields{};
    auto* raw = reinterpret_cast<uint8_t*>(&fields);
    random.fill({raw + offsetof(softib_packet, grh), raw + sizeof(fields)});
    fields.opcode = opcode;
    fields.global = global;
    fields.grh.version_class_flow = htobe32(6U << 28 | random.between(0, 0xfffffff));
    fields.grh.next_header = 0x1b;
    fields.dlid = random.next();
    fields.slid = random.next();
    fields.vl = random.between(0, 14);
    fields.sl = random.between(0, 15);
    fields.solicited = random.chance(0.5);
    fields.ack_request = random.chance(0.5);
    fields.fecn = random.chance(0.5);
    fields.becn = random.chance(0.5);
    fields.pkey = random.next();
    fields.dest_qpn = random.between(0, 0xffffff);
    fields.psn = random.between(0, 0xffffff);
    return {fields, random.bytes(softib_opcode_traits[opcode] & SOFTIB_OP_PAYLOAD ? payload : 0)};
}

TEST(Packet, HeadersLieWhereTheIbaPutsThem) {
    softib_packet fields{};
    fields.vl = 3;
    fields.sl = 5;
    fields.dlid = 0x1122;
    fields.slid = 0x3344;
    fields.opcode = SOFTIB_WRITE_ONLY_IMM;
    fields.solicited = fields.ack_request = true;
    fields.pkey = 0x8005;
    fields.dest_qpn = 0xabcdef;
    fields.psn = 0x123456;
    fields.reth = {htobe64(0x0102030405060708), htobe32(0x090a0b0c), htobe32(1)};
    fields.immdt = {htobe32(0xfeedface)};
    Bytes wire = Packet(fields, {0x77}).serialize();
    wire.resize(wire.size() - SOFTIB_ICRC_LEN);
    EXPECT_EQ(wire, from_hex("30521122000c3344"
                             "0bf0800500abcdef80123456"
                             "0102030405060708090a0b0c00000001"
                             "feedface77000000"));
}

TEST(Packet, EveryOpcodeSurvivesARoundTrip) {
    for (const auto& [opcode, extensions] : known_opcodes()) {
        for (const size_t payload : {0, 1, 2, 3, 4, 255, SOFTIB_MTU}) {
            const bool global = payload % 2 == 0;
            SCOPED_TRACE(testing::Message() << "opcode " << opcode << ", payload " << payload);
            Packet written = sample(opcode, global, payload);
            const Bytes wire = written.serialize();
            const size_t padded = (written.view().payload_len + 3) / 4 * 4;
            ASSERT_EQ(wire.size(), 8 + (global ? 40 : 0) + 12 + extensions + padded + 4);

            const Parsed read(wire);
            ASSERT_EQ(read.verdict, SOFTIB_PACKET_VALID);
            ASSERT_EQ(read.packet.length, wire.size());
            ASSERT_EQ(Packet(read.packet).serialize(), wire);
        }
    }
}

TEST(Packet, OtherOpcodesAreRefused) {
    const auto known = known_opcodes();
    for (int opcode = 0; opcode < 256; opcode++) {
        EXPECT_EQ(Parsed(sample(opcode, false, 0).serialize()).verdict,
                  known.contains(opcode) ? SOFTIB_PACKET_VALID : SOFTIB_PACKET_BAD_OPCODE)
            << opcode;
    }
}

TEST(Packet, EveryTruncationIsRefusedEvenIfTheLengthFieldsAgree) {
    for (const auto& [opcode, extensions] : known_opcodes()) {
        for (const bool global : {false, true}) {
            const Bytes wire = sample(opcode, global, 9).serialize();
            for (size_t length = 0; length < wire.size(); length++) {
                Bytes cut = wire;
                cut.resize(length);
                ASSERT_EQ(Parsed(cut).verdict, SOFTIB_PACKET_BAD_LENGTH) << opcode << " " << length;
                if (length >= 8) {
                    cut[5] = length / 4;
                }
                if (global && length >= 48) {
                    cut[13] = length - 48;
                }
                ASSERT_NE(Parsed(cut).verdict, SOFTIB_PACKET_VALID) << opcode << " " << length;
            }
        }
    }
}

TEST(Packet, SpansMaySplitItAnywhere) {
    for (const size_t payload : {0, 13}) {
        const Bytes wire = sample(SOFTIB_WRITE_ONLY_IMM, true, payload).serialize();
        for (size_t first = 1; first < wire.size(); first++) {
            for (size_t second = first + 1; second < wire.size(); second++) {
                const Parsed read(wire, {first, second});
                ASSERT_EQ(read.verdict, SOFTIB_PACKET_VALID) << first << " " << second;
                ASSERT_EQ(Packet(read.packet).serialize(), wire) << first << " " << second;
            }
        }
    }
}

TEST(Packet, OnlyVariantBitsMayChangeUnnoticed) {
    // The bits that the ICRC leaves out and that the parser has no rule for, by byte.
    const std::map<size_t, int> local = {{0, 0xf0}, {12, 0xff}};
    const std::map<size_t, int> global = {{0, 0xf0},  {1, 0xfc},  {2, 0xff}, {3, 0xff}, {4, 0xf8},
                                          {6, 0xff},  {7, 0xff},  {8, 0x0f}, {9, 0xff}, {10, 0xff},
                                          {11, 0xff}, {15, 0xff}, {52, 0xff}};
    for (const bool is_global : {false, true}) {
        const auto& variant = is_global ? global : local;
        Bytes wire = sample(SOFTIB_WRITE_ONLY_IMM, is_global, 13).serialize();
        wire[0] = 0;
        for (size_t byte = 0; byte < wire.size(); byte++) {
            int unnoticed = 0;
            for (int bit = 1; bit < 256; bit <<= 1) {
                wire[byte] ^= bit;
                unnoticed |= Parsed(wire).verdict == SOFTIB_PACKET_VALID ? bit : 0;
                wire[byte] ^= bit;
            }
            EXPECT_EQ(unnoticed, variant.contains(byte) ? variant.at(byte) : 0) << "byte " << byte;
        }
    }
}

TEST(Packet, ImpossibleShapesAreRefusedThoughTheIcrcIsRight) {
    const auto verdict = [](const softib_packet& fields, size_t payload) {
        return Parsed(Packet(fields, Bytes(payload)).serialize()).verdict;
    };
    softib_packet fields = sample(SOFTIB_SEND_ONLY, true, 0).view();
    EXPECT_EQ(verdict(fields, SOFTIB_MTU + 1), SOFTIB_PACKET_BAD_LENGTH);
    fields.opcode = SOFTIB_ACKNOWLEDGE;
    EXPECT_EQ(verdict(fields, 4), SOFTIB_PACKET_BAD_LENGTH);
    fields.vl = SOFTIB_VL15;
    EXPECT_EQ(verdict(fields, 0), SOFTIB_PACKET_BAD_HEADER);
    fields.vl = 0;
    fields.grh.next_header = 17;
    EXPECT_EQ(verdict(fields, 0), SOFTIB_PACKET_BAD_HEADER);
}

TEST(Packet, PaddingWithoutAPayloadIsRefused) {
    for (const int pad : {1, 2, 3}) {
        Bytes wire = sample(SOFTIB_SEND_ONLY, false, 0).serialize();
        wire[sizeof(softib_lrh) + offsetof(softib_bth, flags)] |= FIELD_PREP(SOFTIB_BTH_PAD, pad);
        EXPECT_EQ(Parsed(wire).verdict, SOFTIB_PACKET_BAD_LENGTH) << pad;
    }
}

TEST(Packet, RoceComesBackAsItWasWrittenAndOnlyVariantFieldsMayChange) {
    for (const u8 framing : {SOFTIB_FRAMING_ROCE_V1, SOFTIB_FRAMING_IPV4, SOFTIB_FRAMING_IPV6}) {
        const auto parse =
            framing == SOFTIB_FRAMING_ROCE_V1 ? softib_parse_roce_v1 : softib_parse_roce_v2;
        const bool is_ipv4 = framing == SOFTIB_FRAMING_IPV4;
        Packet packet = sample(SOFTIB_WRITE_ONLY_IMM, true, 101);
        packet.view().ethernet.framing = framing;
        if (is_ipv4) {
            packet.view().grh.sgid = {0, htobe64(0xffff0a000001)};
            packet.view().grh.dgid = {0, htobe64(0xffff0a000002)};
        }
        const softib_packet& sent = packet.view();
        Bytes wire(sent.length);
        softib_packet_write(&sent, wire.data());

        const Parsed received(wire, {30}, parse);
        ASSERT_EQ(received.verdict, SOFTIB_PACKET_VALID);
        EXPECT_EQ(received.packet.ethernet.framing, framing);
        EXPECT_EQ(payload_of(received.packet), payload_of(sent));
        EXPECT_EQ(received.packet.psn, sent.psn);
        EXPECT_EQ(received.packet.grh.dgid.guid, sent.grh.dgid.guid);
        EXPECT_EQ(received.packet.grh.payload_len, sent.grh.payload_len);

        const size_t hop_limit = is_ipv4 ? 8 : 7;
        const size_t address = is_ipv4 ? 15 : 23;
        wire[hop_limit]--;
        wire[1] ^= 0x33;  // ECN, wherever it lies
        EXPECT_EQ(Parsed(wire, {}, parse).verdict, SOFTIB_PACKET_VALID);
        wire[address] ^= 1;
        EXPECT_EQ(Parsed(wire, {}, parse).verdict, SOFTIB_PACKET_BAD_ICRC);
    }
}

class EachVectorUnit : public testing::TestWithParam<enum softib_vector_unit> {
protected:
    void SetUp() override {
        if (GetParam() > softib_vector_unit) {
            GTEST_SKIP() << "this CPU lacks the instructions";
        }
        softib_vector_unit = GetParam();
    }
    void TearDown() override { softib_vector_init(); }

    Random random{1};
};

// Each buffer ends with its data, so that ASan detects an access beyond it.
TEST_P(EachVectorUnit, CrcAndCopyAgreeWithZlibAtEveryLengthAndAlignment) {
    for (u32 length = 1; length <= SOFTIB_MAX_PACKET; length++) {
        const u32 seed = random.next();
        const Bytes source = random.bytes(length + random.between(0, 31));
        const auto from = std::span(source).last(length);
        Bytes target(length + random.between(0, 31));
        const auto to = std::span(target).last(length);
        const u32 expected = ~crc32(~seed, from.data(), length);
        ASSERT_EQ(softib_crc32(seed, from.data(), length), expected) << length;
        ASSERT_EQ(softib_crc32_copy(seed, to.data(), from.data(), length), expected) << length;
        ASSERT_TRUE(std::ranges::equal(to, from)) << length;
    }
}

TEST_P(EachVectorUnit, WordsAreStoredAtEveryCountAndAlignment) {
    for (size_t count = 1; count <= SOFTIB_MTU / SOFTIB_WORD; count++) {
        const Bytes source = random.bytes(count * SOFTIB_WORD + random.between(0, 31));
        const auto from = std::span(source).last(count * SOFTIB_WORD);
        std::vector<u64> target(count + random.between(0, 3));
        const auto to = std::span(target).last(count);
        softib_store_words(to.data(), from.data(), count);
        ASSERT_EQ(memcmp(to.data(), from.data(), from.size()), 0) << count;
    }
}

INSTANTIATE_TEST_SUITE_P(, EachVectorUnit,
                         testing::Values(SOFTIB_VECTOR_NONE, SOFTIB_VECTOR_128, SOFTIB_VECTOR_256));

std::vector<Bytes> hardware_packets(const std::string& wanted) {
    std::vector<Bytes> packets;
    std::ifstream file(HARDWARE_PACKETS);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(wanted + " ")) {
            packets.push_back(from_hex(line.substr(wanted.size() + 1)));
        }
    }
    return packets;
}

class Hardware : public testing::Test {
    void SetUp() override {
        if (!std::ifstream(HARDWARE_PACKETS)) {
            GTEST_SKIP() << "no " HARDWARE_PACKETS;
        }
    }
};

TEST_F(Hardware, InfinibandPacketsParseAndAreWrittenAlike) {
    const auto packets = hardware_packets("ib");
    ASSERT_FALSE(packets.empty());
    for (Bytes wire : packets) {
        const int vcrc = wire.end()[-2] | wire.end()[-1] << 8;
        wire.resize(wire.size() - SOFTIB_VCRC_LEN);
        EXPECT_EQ(le16toh(softib_vcrc(wire.data(), wire.size())), vcrc);

        const Parsed read(wire);
        ASSERT_EQ(read.verdict, SOFTIB_PACKET_VALID);
        // That adapter fills the byte of the BTH that the ICRC leaves out.
        wire[read.packet.global ? 52 : 12] = 0;
        EXPECT_EQ(Packet(read.packet).serialize(), wire);
    }
}

TEST_F(Hardware, RocePacketsParseButNotTruncatedOrDamaged) {
    const auto packets = hardware_packets("rocev2");
    ASSERT_FALSE(packets.empty());
    for (Bytes wire : packets) {
        EXPECT_EQ(Parsed(wire, {}, softib_parse_roce_v2).verdict, SOFTIB_PACKET_VALID);
        wire.end()[-5] ^= 1;
        EXPECT_EQ(Parsed(wire, {}, softib_parse_roce_v2).verdict, SOFTIB_PACKET_BAD_ICRC);
        while (!wire.empty()) {
            wire.pop_back();
            EXPECT_EQ(Parsed(wire, {}, softib_parse_roce_v2).verdict, SOFTIB_PACKET_BAD_LENGTH);
        }
    }
}

TEST(Aeth, CreditCodesRoundDown) {
    const std::vector<u32> counts = {0,    1,    2,    3,     4,     6,     8,    12,
                                     16,   24,   32,   48,    64,    96,    128,  192,
                                     256,  384,  512,  768,   1024,  1536,  2048, 3072,
                                     4096, 6144, 8192, 12288, 16384, 24576, 32768};
    for (size_t code = 0; code < counts.size(); code++) {
        EXPECT_EQ(softib_credit_count(code), counts[code]);
        EXPECT_EQ(softib_credit_code(counts[code]), code);
        EXPECT_EQ(softib_credit_code(code < 30 ? counts[code + 1] - 1 : ~0U), code);
    }
}

TEST(Aeth, RnrDelaysFollowTheIba) {
    const std::vector<u32> microseconds = {
        655360, 10,    20,    30,    40,    60,     80,     120,    160,    240,   320,
        480,    640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240, 15360,
        20480,  30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520};
    for (size_t code = 0; code < 32; code++) {
        EXPECT_EQ(softib_rnr_delay_us(code), microseconds.at(code));
    }
}

TEST(Aeth, HoldsASyndromeAndTwentyFourBitsOfMsn) {
    const struct softib_aeth aeth = softib_aeth(SOFTIB_NAK_ACCESS, 0xff123456);
    EXPECT_EQ(be32toh(aeth.syndrome_msn), 0x62123456);
    EXPECT_EQ(softib_aeth_syndrome(aeth), 0x62);
    EXPECT_EQ(be32toh(aeth.syndrome_msn) & SOFTIB_24_BITS, 0x123456);
}

TEST(Serial, UnwrapsToTheNearestCounter) {
    for (const u32 near : {0U, 0xffffffU, 0x1000000U, 0x7fffffffU, 0xffffffffU}) {
        for (const int distance : {-0x800000, -1, 0, 1, 0x7fffff}) {
            EXPECT_EQ(softib_unwrap24((near + distance) & 0xffffff, near), near + distance);
            EXPECT_EQ(softib_before(near + distance, near), distance < 0);
        }
    }
}

}  // namespace
}  // namespace softib::sim
