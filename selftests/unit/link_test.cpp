// SPDX-License-Identifier: GPL-2.0
// Tests the link layer's parts in isolation: VL arbiter, credits, port and frame format. The
// simulator tests whole cables.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "recording_port.hpp"
#include "shim.hpp"

namespace softib::sim {
namespace {

class Arbiter : public testing::Test {
protected:
    using Table = std::array<softib_arbiter_entry, SOFTIB_ARBITER_ENTRIES>;

    Arbiter() { softib_arbiter_init(&arbiter); }

    void load(const Table& high, const Table& low, u8 high_limit) {
        softib_arbiter_load(&arbiter.high, high.data());
        softib_arbiter_load(&arbiter.low, low.data());
        arbiter.high_limit = high_limit;
    }

    // The VLs that send the next @count packets, a hexadecimal digit each.
    std::string turns(int count, u16 ready, u32 length) {
        std::string result;
        while (count--) {
            const int vl = softib_arbiter_pick(&arbiter, ready);
            result += "-0123456789abcde"[vl + 1];
            if (vl >= 0) {
                softib_arbiter_charge(&arbiter, length);
            }
        }
        return result;
    }

    static constexpr u32 kOneBlock = 60;
    softib_arbiter arbiter{};
};

TEST_F(Arbiter, LanesWeighTheSameAtFirst) {
    EXPECT_EQ(turns(16, 0x4005, 4120), "00002222eeee0000");
}

TEST_F(Arbiter, WeightsCountBlocksAndEntriesMayRepeat) {
    load({}, {{{0, 3}, {1, 1}, {2, 0}, {0, 1}, {3, 2}}}, 0);
    EXPECT_EQ(turns(14, 0xf, kOneBlock), "00010330001033");
}

TEST_F(Arbiter, AnyWeightLeftAllowsAWholePacket) {
    load({}, {{{0, 1}, {1, 66}}}, 0);
    EXPECT_EQ(turns(6, 0x3, 4120), "011011");
}

TEST_F(Arbiter, LaneWithoutAWeightNeverSends) {
    load({}, {{{0, 1}, {1, 0}}}, 0);
    EXPECT_EQ(turns(2, 0x2, kOneBlock), "--");
}

TEST_F(Arbiter, HighLimitOfZeroAllowsOnePacket) {
    load({{{1, 255}}}, {{{0, 255}}}, 0);
    EXPECT_EQ(turns(6, 0x3, kOneBlock), "101010");
    EXPECT_EQ(turns(3, 0x2, kOneBlock), "111");
    EXPECT_EQ(turns(3, 0x1, kOneBlock), "000");
}

TEST_F(Arbiter, HighLimitCountsFourKibibytes) {
    load({{{1, 255}}}, {{{0, 255}}}, 2);
    EXPECT_EQ(turns(10, 0x3, 2072), "1111011110");
}

TEST_F(Arbiter, HighLimitOf255StarvesTheLowTable) {
    load({{{1, 255}}}, {{{0, 255}}}, 255);
    EXPECT_EQ(turns(600, 0x3, 4120), std::string(600, '1'));
}

class Lanes : public testing::Test {
protected:
    static constexpr u32 kBuffer = 200;

    Lanes() {
        port.state = IB_PORT_ACTIVE;
        port.phys.state = IB_PORT_PHYS_STATE_LINK_UP;
        port.link = &link;
        lanes.buffer_blocks = kBuffer;
    }
    void TearDown() override { shim::allocation_fails = nullptr; }

    // Receives a packet of 65 flow control blocks on @vl.
    void arrive(u8 vl, u8 mark = 0) {
        softib_packet fields{};
        fields.vl = vl;
        softib_lanes_receive(&lanes, &Packet(fields, Bytes(SOFTIB_MTU, mark)).view());
    }

    softib_link link{};
    RecordingPort port;
    softib_lanes& lanes = port.lanes;
};

TEST_F(Lanes, BlocksCountTheVcrc) {
    EXPECT_EQ(softib_blocks(60), 1);
    EXPECT_EQ(softib_blocks(64), 2);
    EXPECT_EQ(softib_blocks(4120), 65);
}

TEST_F(Lanes, SendOnlyWithCreditForTheLargestPacketAlsoAcrossTheWrap) {
    for (const u32 start : {0U, 0xffffffd0U}) {
        lanes.lane[3].fctbs = lanes.lane[3].fccl = start;
        EXPECT_TRUE(softib_lanes_grant(&lanes, 3, start + 65));
        EXPECT_EQ(lanes.credited, 0);
        EXPECT_TRUE(softib_lanes_grant(&lanes, 3, start + 66));
        EXPECT_FALSE(softib_lanes_grant(&lanes, 3, start + 10));
        EXPECT_EQ(lanes.credited, BIT(3));
        softib_lanes_charge(&lanes, 3, 24);
        EXPECT_EQ(lanes.credited, 0);
    }
}

TEST_F(Lanes, HeldPacketsKeepTheirCreditAndTheirBytes) {
    port.holding = true;
    arrive(0, 1);
    arrive(0, 2);
    port.holding = false;
    arrive(1, 3);
    EXPECT_EQ(softib_lanes_advertise(&lanes, 0), kBuffer);
    EXPECT_EQ(softib_lanes_advertise(&lanes, 1), kBuffer + 65);
    port.release();
    EXPECT_EQ(lanes.urgent & 3, BIT(0));
    EXPECT_EQ(softib_lanes_advertise(&lanes, 0), kBuffer + 130);
    EXPECT_EQ(port.payloads,
              (std::vector{Bytes(SOFTIB_MTU, 3), Bytes(SOFTIB_MTU, 1), Bytes(SOFTIB_MTU, 2)}));
}

TEST_F(Lanes, PeerThatIgnoresCreditCannotGrowTheBuffer) {
    port.holding = true;
    for (int i = 0; i < 5; i++) {
        arrive(0);
    }
    EXPECT_EQ(lanes.lane[0].held_blocks, 3 * 65);
    EXPECT_EQ(port.counters[SOFTIB_DROP_OVERRUN], 2);
}

TEST_F(Lanes, EveryDropIsCountedAndReturnsItsCredit) {
    port.holding = true;
    shim::allocation_fails = [] { return true; };
    arrive(2);
    port.data_vls = 2;
    arrive(2);
    port.state = IB_PORT_INIT;
    arrive(2);
    for (const auto reason : {SOFTIB_DROP_NO_MEMORY, SOFTIB_DROP_VL, SOFTIB_DROP_PORT_STATE}) {
        EXPECT_EQ(port.counters[reason], 1) << softib_counter_names[reason];
    }
    EXPECT_EQ(softib_lanes_advertise(&lanes, 2), kBuffer + 3 * 65);
}

TEST(Port, PkeysMatchIfOneIsAFullMember) {
    RecordingPort port;
    port.addr.pkeys[1] = 0x0005;
    port.addr.pkeys[2] = 0x0006;
    port.addr.pkeys[3] = 0x8006;
    EXPECT_EQ(softib_port_match_pkey(&port, 0x7fff), 0);
    EXPECT_EQ(softib_port_match_pkey(&port, 0x8005), 1);
    EXPECT_EQ(softib_port_match_pkey(&port, 0x0005), -1);
    EXPECT_EQ(softib_port_match_pkey(&port, 0x8006), 3);
    EXPECT_EQ(softib_port_match_pkey(&port, 0x8000), -1);
}

TEST(Port, OwnsTheLidsThatItsLmcCovers) {
    RecordingPort port;
    EXPECT_FALSE(softib_port_owns_lid(&port, 0));
    softib_port_set_lid(&port, 8, 2);
    for (u16 lid = 0; lid < 16; lid++) {
        EXPECT_EQ(softib_port_owns_lid(&port, lid), lid >= 8 && lid < 12) << lid;
    }
}

Bytes sealed_frame(softib_frame_type type, Bytes bytes) {
    softib_frame frame{bytes.data(), static_cast<u32>(bytes.size()), {}};
    softib_frame_finalize(&frame, type, 0x0102, 0x03040506);
    return bytes;
}

std::string check(Bytes bytes, const siphash_key_t* key = nullptr) {
    softib_frame frame{bytes.data(), static_cast<u32>(bytes.size()), {}};
    softib_counter reason{};
    return softib_frame_check(&frame, key, &reason) ? std::to_string(frame.len) + " bytes"
                                                    : softib_counter_names[reason];
}

// The sizes that Documentation/internals/cable.md gives.
constexpr std::array<std::pair<softib_frame_type, size_t>, 5> kHeaders = {{
    {SOFTIB_FRAME_HELLO, 70},
    {SOFTIB_FRAME_GOODBYE, 16},
    {SOFTIB_FRAME_STATUS, 172},
    {SOFTIB_FRAME_DATA, 36},
    {SOFTIB_FRAME_MTU_PROBE, 20},
}};

TEST(Frame, HeaderIsAsDocumented) {
    // The first four bytes are Python's zlib.crc32() of the other twelve.
    EXPECT_EQ(sealed_frame(SOFTIB_FRAME_GOODBYE, Bytes(16)),
              (Bytes{0xf3, 0x9d, 0x0e, 0x29, 'I', 'B', 3, 1, 0, 16, 1, 2, 3, 4, 5, 6}));
}

TEST(Frame, PaddingIsTrimmedAndEveryTruncationRefused) {
    for (const auto& [type, size] : kHeaders) {
        Bytes frame = sealed_frame(type, Bytes(size));
        frame.resize(size + 10);
        EXPECT_EQ(check(frame), std::to_string(size) + " bytes");
        for (size_t length = 0; length < size; length++) {
            EXPECT_EQ(check({frame.data(), frame.data() + length}), "drop_frame_truncated");
        }
    }
}

TEST(Frame, EveryFlippedBitOfAHeaderIsRefused) {
    for (const auto& [type, size] : kHeaders) {
        for (size_t bit = 0; bit < size * 8; bit++) {
            Bytes frame = sealed_frame(type, Bytes(size));
            frame[bit / 8] ^= 1 << bit % 8;
            EXPECT_TRUE(check(frame).starts_with("drop_frame_")) << type << " " << bit;
        }
    }
}

TEST(Frame, DataFieldsOutOfRangeAreRefusedThoughTheCheckIsRight) {
    const auto with = [](size_t offset, u8 value) {
        Bytes frame(sizeof(softib_data) + 8);
        frame[offset] = value;
        return check(sealed_frame(SOFTIB_FRAME_DATA, frame));
    };
    EXPECT_EQ(with(offsetof(softib_data, credit_vl), 14), "44 bytes");
    EXPECT_EQ(with(offsetof(softib_data, credit_vl), 15), "drop_frame_corrupt");
    EXPECT_EQ(with(offsetof(softib_data, continued) + 1, 8), "44 bytes");
    EXPECT_EQ(with(offsetof(softib_data, continued) + 1, 9), "drop_frame_corrupt");
    EXPECT_EQ(with(offsetof(softib_data, fragment), 0x87), "44 bytes");
    // A short fragment that is not the last, an index past the count, and too many fragments.
    for (const u8 fragment : {0x20, 0x22, 0x98}) {
        EXPECT_EQ(with(offsetof(softib_data, fragment), fragment), "drop_frame_corrupt");
    }
}

TEST(Frame, TagCoversEveryByteAndNeedsTheKey) {
    const siphash_key_t key{{1, 2}};
    const siphash_key_t other{{1, 3}};
    Bytes bytes(sizeof(softib_data) + 8 + SOFTIB_TAG_LEN);
    softib_frame frame{bytes.data(), static_cast<u32>(bytes.size() - SOFTIB_TAG_LEN), {}};
    softib_frame_finalize(&frame, SOFTIB_FRAME_DATA, SOFTIB_FRAME_KEYED, 1);
    softib_frame_sign(&frame, &key);

    EXPECT_EQ(check(bytes, &key), "44 bytes");
    EXPECT_EQ(check(bytes, &other), "drop_frame_key");
    EXPECT_EQ(check(bytes), "drop_frame_key");
    EXPECT_EQ(check({bytes.begin(), bytes.end() - 1}, &key), "drop_frame_key");
    EXPECT_EQ(check(sealed_frame(SOFTIB_FRAME_DATA, Bytes(60)), &key), "drop_frame_key");
    for (size_t offset = sizeof(softib_data); offset < bytes.size(); offset++) {
        Bytes changed = bytes;
        changed[offset] ^= 1;
        EXPECT_EQ(check(changed, &key), "drop_frame_key") << offset;
    }
}

}  // namespace
}  // namespace softib::sim
