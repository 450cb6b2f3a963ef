// SPDX-License-Identifier: GPL-2.0
// What a program sees of a WRITE that is under way. softib-verbs watches one from another CPU.
#include <algorithm>

#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kMtu = 1024;

using Placement = Pair;

TEST_F(Placement, WordThatTwoPacketsShareIsStoredWithTheSecond) {
    for (uint32_t offset = 1; offset < sizeof(uint64_t); offset++) {
        // The WRITE ends with that word.
        const uint32_t length = kMtu + sizeof(uint64_t) - offset;
        here.write(0, world.random.bytes(2 * kMtu));
        const uint64_t before = there.word(kMtu);
        lose(b, 2);
        qa.post(request(SOFTIB_WR_RDMA_WRITE, length, offset));
        settle();
        EXPECT_TRUE(agree(kMtu - offset, offset));
        EXPECT_EQ(there.word(kMtu), before);
        EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
        EXPECT_TRUE(agree(length, offset));
    }
}

TEST_F(Placement, EveryAlignmentOfEitherEndMovesJustItsBytes) {
    for (uint32_t to = 0; to < sizeof(uint64_t); to++) {
        for (uint32_t from = 0; from < sizeof(uint64_t); from++) {
            for (const uint32_t length : {1U, 7U, 8U, 9U, 23U, kMtu + 1, 5 * kMtu + to}) {
                const Bytes message = world.random.bytes(length);
                Bytes expected = there.read(0, 6 * kMtu);
                std::ranges::copy(message, expected.begin() + to);
                here.write(from, message);
                const uint32_t cut = length / 3;
                ASSERT_EQ(
                    outcome({.opcode = SOFTIB_WR_RDMA_WRITE,
                             .local = {here.sge(from, cut), here.sge(from + cut, length - cut)},
                             .remote = there.sge(to, length)}),
                    IB_WC_SUCCESS);
                ASSERT_TRUE(there.read(0, 6 * kMtu) == expected) << to << from << " " << length;
            }
        }
    }
}

TEST_F(Placement, PacketThatOverlapsItsSourceIsReadBeforeItIsStored) {
    Qp& other = world.add<Qp>(a);
    connect(qa, other);
    for (const uint64_t to : {0, 99, 100, 101, 108, 600}) {
        const Bytes message = here.read(100, kMtu);
        ASSERT_EQ(outcome({.opcode = SOFTIB_WR_RDMA_WRITE,
                           .local = {here.sge(100, kMtu)},
                           .remote = here.sge(to, kMtu)}),
                  IB_WC_SUCCESS);
        EXPECT_TRUE(here.read(to, kMtu) == message) << to;
    }
}

}  // namespace
}  // namespace softib::sim
