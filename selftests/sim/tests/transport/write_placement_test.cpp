// SPDX-License-Identifier: GPL-2.0
// Tests how an RDMA WRITE places its bytes: alignment, overlap, and words that span two packets.
// softib-verbs checks what another CPU sees meanwhile.
#include <algorithm>

#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kMtu = 1024;

using WritePlacement = ConnectedPair;

TEST_F(WritePlacement, WordThatTwoPacketsShareIsStoredWithTheSecond) {
    for (uint32_t offset = 1; offset < sizeof(uint64_t); offset++) {
        // The WRITE ends with that word.
        const uint32_t length = kMtu + sizeof(uint64_t) - offset;
        mr_a.write(0, sim.random.bytes(2 * kMtu));
        const uint64_t before = mr_b.word(kMtu);
        lose(b, 2);
        qa.post(request(SOFTIB_WR_RDMA_WRITE, length, offset));
        settle();
        EXPECT_TRUE(mrs_match(kMtu - offset, offset));
        EXPECT_EQ(mr_b.word(kMtu), before);
        EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
        EXPECT_TRUE(mrs_match(length, offset));
    }
}

TEST_F(WritePlacement, EveryAlignmentOfEitherEndMovesJustItsBytes) {
    for (uint32_t to = 0; to < sizeof(uint64_t); to++) {
        for (uint32_t from = 0; from < sizeof(uint64_t); from++) {
            for (const uint32_t length : {1U, 7U, 8U, 9U, 23U, kMtu + 1, 5 * kMtu + to}) {
                const Bytes message = sim.random.bytes(length);
                Bytes expected = mr_b.read(0, 6 * kMtu);
                std::ranges::copy(message, expected.begin() + to);
                mr_a.write(from, message);
                const uint32_t cut = length / 3;
                ASSERT_EQ(post_and_wait(
                              {.opcode = SOFTIB_WR_RDMA_WRITE,
                               .local = {mr_a.sge(from, cut), mr_a.sge(from + cut, length - cut)},
                               .remote = mr_b.sge(to, length)}),
                          IB_WC_SUCCESS);
                ASSERT_TRUE(mr_b.read(0, 6 * kMtu) == expected) << to << from << " " << length;
            }
        }
    }
}

TEST_F(WritePlacement, PacketThatOverlapsItsSourceIsReadBeforeItIsStored) {
    Qp& other = sim.add<Qp>(a);
    connect(qa, other);
    for (const uint64_t to : {0, 99, 100, 101, 108, 600}) {
        const Bytes message = mr_a.read(100, kMtu);
        ASSERT_EQ(post_and_wait({.opcode = SOFTIB_WR_RDMA_WRITE,
                                 .local = {mr_a.sge(100, kMtu)},
                                 .remote = mr_a.sge(to, kMtu)}),
                  IB_WC_SUCCESS);
        EXPECT_TRUE(mr_a.read(to, kMtu) == message) << to;
    }
}

}  // namespace
}  // namespace softib::sim
