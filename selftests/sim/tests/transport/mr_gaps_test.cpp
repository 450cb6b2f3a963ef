// SPDX-License-Identifier: GPL-2.0
// Tests MRs with gaps, whose extents have any length and address.
#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

class MrWithGaps : public ConnectedPair {
protected:
    static constexpr uint64_t kIova = 0x10000;

    // Each extent ends where its allocation does, and starts @skew bytes into it.
    void register_extents(const std::vector<uint32_t>& lengths, uint32_t skew) {
        pieces.clear();
        size = 0;
        for (const uint32_t length : lengths) {
            pieces.push_back(
                std::span(storage.emplace_back(sim.random.bytes(skew + length))).subspan(skew));
            size += length;
        }
        b.pd.privileged = true;
        if (!key.is_free) {
            qb.post(key.invalidate());
            EXPECT_EQ(qb.send_cq.await().status, IB_WC_SUCCESS);
        }
        key.stage_extents(pieces);
        qb.post(key.bind_or_reg({kIova, size, 0}, kAllAccess));
        EXPECT_EQ(qb.send_cq.await().status, IB_WC_SUCCESS);
    }

    Bytes contents() const {
        Bytes bytes;
        for (const auto piece : pieces) {
            bytes.insert(bytes.end(), piece.begin(), piece.end());
        }
        return bytes;
    }

    softib_sge range(uint32_t offset, uint32_t length) const {
        return {kIova + offset, length, key.latest};
    }

    int access(uint8_t opcode, uint32_t offset, uint32_t length) {
        return post_and_wait({.opcode = opcode,
                              .local = {mr_a.sge(0, length)},
                              .remote = range(offset, length),
                              .atomic = {1, 0}});
    }

    BindableKey& key = sim.add<BindableKey>(b, SOFTIB_MR_FAST_REG);
    std::deque<Bytes> storage;
    std::vector<std::span<uint8_t>> pieces;
    uint32_t size = 0;
};

TEST_F(MrWithGaps, RemoteAndLocalAccessesFollowTheExtents) {
    Random& random = sim.random;
    for (int round = 0; round < 200; round++) {
        std::vector<uint32_t> lengths(random.between(1, 12));
        for (uint32_t& length : lengths) {
            length = random.between(1, random.one_of({9, 1100, 5000}));
        }
        register_extents(lengths, random.between(0, 7));
        const uint32_t offset = random.between(0, size - 1);
        const uint32_t length =
            random.one_of<uint64_t>({size - offset, random.between(1, size - offset)});
        const Bytes data = random.bytes(length);
        Bytes expected = contents();
        std::ranges::copy(data, expected.begin() + offset);
        mr_a.write(0, data);
        if (round % 2) {
            ASSERT_EQ(access(SOFTIB_WR_RDMA_WRITE, offset, length), IB_WC_SUCCESS);
            ASSERT_EQ(access(SOFTIB_WR_RDMA_READ, 0, size), IB_WC_SUCCESS);
        } else {
            qb.post_receive(
                0, {range(offset, length / 2), range(offset + length / 2, length - length / 2)});
            ASSERT_EQ(post_and_wait(request(SOFTIB_WR_SEND, length)), IB_WC_SUCCESS);
            qb.post({.opcode = SOFTIB_WR_RDMA_WRITE,
                     .local = {range(0, size)},
                     .remote = mr_a.sge(0, size)});
            ASSERT_EQ(qb.send_cq.await().status, IB_WC_SUCCESS);
        }
        ASSERT_TRUE(contents() == expected) << round;
        ASSERT_TRUE(mr_a.read(0, size) == expected) << round;
    }
    EXPECT_EQ(access(SOFTIB_WR_RDMA_READ, 1, size), IB_WC_REM_ACCESS_ERR);
}

TEST_F(MrWithGaps, AtomicMayNotCrossAGap) {
    register_extents({12, 12}, 0);
    const Bytes before = contents();
    EXPECT_EQ(access(SOFTIB_WR_FETCH_ADD, 0, 8), IB_WC_SUCCESS);
    EXPECT_EQ(mr_a.read(0, 8), Bytes(before.begin(), before.begin() + 8));
    const Bytes after = contents();
    EXPECT_NE(after, before);
    EXPECT_EQ(access(SOFTIB_WR_FETCH_ADD, 8, 8), IB_WC_REM_INV_REQ_ERR);
    EXPECT_EQ(contents(), after);
}

TEST_F(MrWithGaps, PacketMayTouchOnlySoManyExtents) {
    register_extents(std::vector<uint32_t>(SOFTIB_MAX_SPANS + 1, 3), 1);
    EXPECT_EQ(access(SOFTIB_WR_RDMA_WRITE, 3, size - 3), IB_WC_SUCCESS);
    EXPECT_EQ(access(SOFTIB_WR_RDMA_WRITE, 0, size), IB_WC_REM_ACCESS_ERR);
}

}  // namespace
}  // namespace softib::sim
