// SPDX-License-Identifier: GPL-2.0
// Tests VERIFY, softib's own operation that compares a remote range with a CRC-32.
#include <zlib.h>

#include "fixtures/connected_pair.hpp"
#include "fixtures/seeds.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kSlice = 1 << SOFTIB_VERIFY_SHIFT;

uint32_t digest_of(const Bytes& bytes) {
    return crc32(0, bytes.data(), bytes.size());
}

SendWr verify(const MemoryRegion& memory, uint64_t offset, uint32_t length) {
    return {.opcode = SOFTIB_WR_VERIFY,
            .remote = memory.sge(offset, length),
            .immediate = digest_of(memory.read(offset, length))};
}

void flip_bit(MemoryRegion& memory, uint64_t offset) {
    memory.write(offset, Bytes{static_cast<uint8_t>(memory.read(offset, 1)[0] ^ 0x10)});
}

class Verify : public ConnectedPair {
protected:
    bool matches(const SendWr& send) {
        qa.post(send);
        const softib_cqe cqe = qa.send_cq.await();
        EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
        EXPECT_EQ(cqe.opcode, SOFTIB_WC_VERIFY);
        EXPECT_EQ(cqe.byte_len, send.remote.length);
        EXPECT_EQ(cqe.vendor_err, cqe.digest == send.immediate ? 0 : SOFTIB_VERIFY_MISMATCH);
        return cqe.vendor_err == 0;
    }

    MemoryRegion& large = sim.add<MemoryRegion>(b, 5 * kSlice);
};

TEST_F(Verify, FindsOneBitIn64MiBInSlicesAndWithoutTheData) {
    constexpr uint32_t kLength = 64 << 20;
    auto& memory = sim.add<MemoryRegion>(b, kLength, kAllAccess, 16);
    const SendWr send = verify(memory, 0, kLength);
    EXPECT_TRUE(matches(send));
    EXPECT_EQ(b.end.count(SOFTIB_TX_PACKETS), kLength / kSlice);
    EXPECT_LT(b.end.count(SOFTIB_TX_BYTES), kLength / 1000);
    flip_bit(memory, kLength - 1);
    EXPECT_FALSE(matches(send));
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 100)), IB_WC_SUCCESS);
}

TEST_F(Verify, CoversItsRangeAndNoMore) {
    for (const uint32_t length : {1U, 4097U, kSlice - 1, kSlice, kSlice + 1, 3 * kSlice}) {
        const SendWr send = verify(large, 7, length);
        flip_bit(large, 6);
        flip_bit(large, 7 + length);
        EXPECT_TRUE(matches(send));
        for (const uint32_t offset : {7U, 6 + length}) {
            flip_bit(large, offset);
            EXPECT_FALSE(matches(send));
            flip_bit(large, offset);
        }
    }
    EXPECT_TRUE(matches({.opcode = SOFTIB_WR_VERIFY}));
}

TEST_F(Verify, OnlyAMismatchCompletesUnasked) {
    SendWr send = verify(mr_b, 0, 100);
    send.flags = 0;
    qa.post(send);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    send.immediate++;
    EXPECT_FALSE(matches(send));
}

TEST_F(Verify, SeesEarlierWritesAndAFenceKeepsLaterOnesOut) {
    SendWr send = verify(mr_b, 0, kSize);
    send.immediate = digest_of(mr_a.all());
    SendWr later_write = request(SOFTIB_WR_RDMA_WRITE, 100);
    later_write.remote.addr += 1000;
    later_write.flags |= SOFTIB_SEND_FENCE;
    lose(b, 5);
    qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
    qa.post(request(SOFTIB_WR_FLUSH, 0)).count = 0;
    qa.post(send);
    qa.post(later_write);
    for (int i = 0; i < 4; i++) {
        const softib_cqe cqe = qa.send_cq.await();
        EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
        EXPECT_EQ(cqe.vendor_err, 0);
    }
}

TEST_F(Verify, NeedsWhatAReadNeeds) {
    SendWr past_end = verify(large, 0, 5 * kSlice);
    past_end.remote.addr++;
    SendWr wrong_key = verify(large, 0, 8);
    wrong_key.remote.lkey++;
    const SendWr unreadable =
        verify(sim.add<MemoryRegion>(b, 8, kAllAccess & ~IB_ACCESS_REMOTE_READ), 0, 8);
    for (const SendWr& send : {past_end, wrong_key, unreadable}) {
        connect(qa, qb);
        EXPECT_EQ(post_and_wait(send), IB_WC_REM_ACCESS_ERR);
    }
    connect(qa, qb, {.access = IB_ACCESS_REMOTE_WRITE});
    EXPECT_EQ(post_and_wait(verify(large, 0, 8)), IB_WC_REM_INV_REQ_ERR);
    connect(qa, qb);
    past_end.remote.length = (1U << 31) + 1;
    EXPECT_EQ(post_and_wait(past_end), IB_WC_LOC_LEN_ERR);
}

TEST_F(Verify, RegionMayBeDeregisteredMeanwhile) {
    auto& memory = sim.add<MemoryRegion>(b, 64 << 20, kAllAccess, 1);
    qa.post({.opcode = SOFTIB_WR_VERIFY, .remote = memory.sge(0, 64 << 20)});
    sim.await("some slices", [&] { return b.end.count(SOFTIB_TX_PACKETS) > 10; });
    memory.deregister();
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_REM_ACCESS_ERR);
}

TEST_F(Verify, PeerThatLacksItGivesAnError) {
    b.end.filter = [](const softib_packet& packet) { return packet.opcode < SOFTIB_VENDOR; };
    EXPECT_EQ(post_and_wait(verify(large, 0, 8)), IB_WC_RETRY_EXC_ERR);

    connect(qa, qb);
    b.end.filter = nullptr;
    a.end.filter = [](softib_packet& packet) {
        packet.opcode = SOFTIB_ACKNOWLEDGE;
        packet.aeth = softib_aeth(SOFTIB_NAK_INVALID_REQUEST, 0);
        return true;
    };
    EXPECT_EQ(post_and_wait(verify(large, 0, 8)), IB_WC_REM_INV_REQ_ERR);
}

TEST_F(Verify, SurvivesLostRepeatedAndLatePackets) {
    a.end.packet_faults = b.end.packet_faults = {.drop = 0.05, .duplicate = 0.1, .reorder = 0.05};
    for_each_seed(30, [&](uint64_t seed) {
        Random random(seed);
        std::vector<uint32_t> digests;
        for (uint64_t id = 0; id < 8; id++) {
            SendWr send = verify(large, random.between(0, kSlice), random.between(0, 4 * kSlice));
            digests.push_back(send.immediate);
            send.immediate += id % 2;
            qa.post(send);
            SendWr read = request(SOFTIB_WR_RDMA_READ, 3000);
            read.flags = 0;
            qa.post(read);
        }
        for (uint64_t id = 0; id < digests.size(); id++) {
            const softib_cqe cqe = qa.send_cq.await();
            ASSERT_EQ(cqe.status, IB_WC_SUCCESS);
            EXPECT_EQ(cqe.digest, digests[id]);
            EXPECT_EQ(cqe.vendor_err, id % 2);
        }
    });
    EXPECT_GT(b.end.count(SOFTIB_RC_DUPLICATES), 100);
}

}  // namespace
}  // namespace softib::sim
