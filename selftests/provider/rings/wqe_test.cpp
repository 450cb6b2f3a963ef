// SPDX-License-Identifier: GPL-2.0
// Tests how work requests are checked and written as WQEs.
#include <gtest/gtest.h>

#include <array>
#include <string_view>
#include <vector>

#include "rings/wqe.hpp"

namespace softib::test {
namespace {

constexpr SendWqeWriter kRc{IBV_QPT_RC, 2, 40};
constexpr SendWqeWriter kUc{IBV_QPT_UC, 2, 40};
constexpr SendWqeWriter kXrc{IBV_QPT_XRC_SEND, 2, 40};
constexpr SendWqeWriter kUd{IBV_QPT_UD, 2, 40};

ibv_sge sge_of(std::string_view text) {
    return {reinterpret_cast<std::uintptr_t>(text.data()), std::uint32_t(text.size()), 0};
}

// Holds one WQE, filled with garbage and of exactly the size that its writer declares, so that ASan
// detects a write past it.
template <class Writer>
class WqeWriterTest : public testing::Test {
protected:
    WqeWriterTest() {
        wr.sg_list = list.data();
        wr.num_sge = 2;
    }

    int write(const Writer& writer) {
        memory_.assign(writer.wqe_size(), 0xff);
        return writer.write(wqe(), wr);
    }

    auto& wqe() { return *reinterpret_cast<typename Writer::Wqe*>(memory_.data()); }
    const char* payload() { return reinterpret_cast<const char*>(&wqe() + 1); }
    bool holds_list() { return std::memcmp(payload(), list.data(), 2 * sizeof(ibv_sge)) == 0; }

    std::array<ibv_sge, 3> list{{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}};
    typename Writer::Wr wr{};

private:
    std::vector<unsigned char> memory_;
};

using RecvWqeTest = WqeWriterTest<RecvWqeWriter>;
using SendWqeTest = WqeWriterTest<SendWqeWriter>;

TEST_F(RecvWqeTest, WritesTheRequest) {
    wr.wr_id = 77;
    ASSERT_EQ(write({2}), 0);
    EXPECT_EQ(wqe().wr_id, 77U);
    EXPECT_EQ(wqe().num_sge, 2U);
    EXPECT_EQ(wqe().reserved, 0U);
    EXPECT_TRUE(holds_list());
}

TEST_F(RecvWqeTest, RefusesABadSgeCount) {
    EXPECT_EQ(write({1}), EINVAL);
    wr.num_sge = -1;
    EXPECT_EQ(write({2}), EINVAL);
}

TEST_F(SendWqeTest, WritesAnRdmaRequestWithoutUnknownFlags) {
    wr.wr_id = 77;
    wr.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    wr.send_flags = IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_IP_CSUM;
    wr.imm_data = 11;
    wr.wr.rdma = {0x1234567890, 12};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(wqe().wr_id, 77U);
    EXPECT_EQ(wqe().opcode, SOFTIB_WR_RDMA_WRITE_WITH_IMM);
    EXPECT_EQ(wqe().flags, SOFTIB_SEND_FENCE | SOFTIB_SEND_SIGNALED | SOFTIB_SEND_SOLICITED);
    EXPECT_EQ(wqe().imm_data, 11U);
    EXPECT_EQ(wqe().rdma.remote_addr, 0x1234567890U);
    EXPECT_EQ(wqe().rdma.rkey, 12U);
    EXPECT_EQ(wqe().rdma.srq_number, 0U);
    EXPECT_EQ(wqe().count, 2);
    EXPECT_TRUE(holds_list());
}

TEST_F(SendWqeTest, DatagramNeedsAnAddressHandle) {
    wr.opcode = IBV_WR_SEND;
    EXPECT_EQ(write(kUd), EINVAL);
    Ah ah{{}, 21};
    wr.wr.ud = {&ah, 22, 23};
    ASSERT_EQ(write(kUd), 0);
    EXPECT_EQ(wqe().ud.ah_number, 21U);
    EXPECT_EQ(wqe().ud.remote_qpn, 22U);
    EXPECT_EQ(wqe().ud.remote_qkey, 23U);
    EXPECT_EQ(wqe().ud.reserved, 0);
}

TEST_F(SendWqeTest, PostsTheOpcodesOfRcOnAnyQpType) {
    Ah ah{};
    wr.wr.ud.ah = &ah;
    ibv_mw mw{};
    wr.bind_mw.mw = &mw;
    for (const SendWqeWriter& writer : {kUd, kUc, kRc, kXrc}) {
        for (int opcode = 0; opcode <= IBV_WR_SEND_WITH_INV; ++opcode) {
            wr.opcode = static_cast<ibv_wr_opcode>(opcode);
            EXPECT_EQ(write(writer), 0) << opcode;
            EXPECT_EQ(wqe().opcode, opcode);
        }
        for (const ibv_wr_opcode opcode : {IBV_WR_TSO, IBV_WR_DRIVER1}) {
            wr.opcode = opcode;
            EXPECT_EQ(write(writer), EINVAL) << opcode;
        }
    }
}

TEST_F(SendWqeTest, BeginsOnlyTheOpcodesOfItsQpType) {
    const auto taken = [](const SendWqeWriter& writer) {
        std::vector<int> opcodes;
        for (int opcode = 0; opcode <= IBV_WR_SEND_WITH_INV; ++opcode) {
            SendWqeWriter::Wqe begun{};
            if (writer.begin(begun, opcode, 0, 0)) {
                opcodes.push_back(begun.opcode);
            }
        }
        return opcodes;
    };
    EXPECT_EQ(taken(kUd), (std::vector<int>{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM}));
    EXPECT_EQ(taken(kUc),
              (std::vector<int>{IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND,
                                IBV_WR_SEND_WITH_IMM, IBV_WR_LOCAL_INV, IBV_WR_BIND_MW}));
    EXPECT_EQ(taken(kRc), (std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
    EXPECT_EQ(taken(kXrc), taken(kRc));
}

TEST_F(SendWqeTest, RefusesOpcodesThatARequestCannotDescribe) {
    for (const int opcode : {SOFTIB_WR_FLUSH, SOFTIB_WR_ATOMIC_WRITE}) {
        wr.opcode = static_cast<ibv_wr_opcode>(opcode);
        EXPECT_EQ(write(kRc), EINVAL) << opcode;
    }
    EXPECT_FALSE(kRc.begin(wqe(), 256 + SOFTIB_WR_SEND, 0, 0));
}

TEST_F(SendWqeTest, WritesAnAtomicOnXrc) {
    wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    wr.wr.atomic = {0x1234567890, 11, 12, 13};
    wr.qp_type.xrc.remote_srqn = 14;
    ASSERT_EQ(write(kXrc), 0);
    EXPECT_EQ(wqe().rdma.remote_addr, 0x1234567890U);
    EXPECT_EQ(wqe().atomic.compare_add, 11U);
    EXPECT_EQ(wqe().atomic.swap, 12U);
    EXPECT_EQ(wqe().rdma.rkey, 13U);
    EXPECT_EQ(wqe().rdma.srq_number, 14U);
    EXPECT_TRUE(holds_list());
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(wqe().rdma.srq_number, 0U);
    wr.send_flags = IBV_SEND_INLINE;
    list = {};
    EXPECT_EQ(write(kRc), EINVAL);
}

TEST_F(SendWqeTest, BindChangesOnlyTheLowByteOfItsWindowsKey) {
    ibv_mw mw{};
    mw.rkey = 0x123456;
    ibv_mr region{};
    region.lkey = 21;
    wr.opcode = IBV_WR_BIND_MW;
    wr.bind_mw = {&mw, 0xabcdef, {&region, 22, 1ULL << 40, IBV_ACCESS_REMOTE_READ}};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(wqe().key, 0x1234efU);
    EXPECT_EQ(wqe().rdma.rkey, 21U);
    EXPECT_EQ(wqe().rdma.remote_addr, 22U);
    EXPECT_EQ(wqe().bind.length, 1ULL << 40);
    EXPECT_EQ(wqe().bind.access, IBV_ACCESS_REMOTE_READ);
    EXPECT_EQ(wqe().count, 0);

    wr.bind_mw.bind_info.mr = nullptr;
    EXPECT_EQ(write(kRc), EINVAL);
    wr.bind_mw.bind_info.length = 0;
    EXPECT_EQ(write(kRc), 0);
    wr.bind_mw.mw = nullptr;
    EXPECT_EQ(write(kRc), EINVAL);
}

TEST_F(SendWqeTest, OnlyTheRemoteInvalidationCarriesData) {
    wr.invalidate_rkey = 31;
    for (const ibv_wr_opcode opcode : {IBV_WR_LOCAL_INV, IBV_WR_SEND_WITH_INV}) {
        wr.opcode = opcode;
        ASSERT_EQ(write(kRc), 0);
        EXPECT_EQ(wqe().key, 31U);
        EXPECT_EQ(wqe().count, opcode == IBV_WR_LOCAL_INV ? 0 : 2);
    }
}

TEST_F(SendWqeTest, RefusesABadSgeCount) {
    for (const int count : {3, -1}) {
        wr.num_sge = count;
        EXPECT_EQ(write(kRc), EINVAL) << count;
    }
}

TEST_F(SendWqeTest, GathersInlineDataUpToTheLimit) {
    constexpr std::string_view kText = "forty bytes, which is all that will fit.";
    wr.send_flags = IBV_SEND_INLINE;
    list = {sge_of(kText.substr(0, 7)), sge_of(kText.substr(7))};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(std::string_view(payload(), wqe().count), kText);
    for (const std::uint32_t length : {34U, UINT32_MAX}) {
        list[1].length = length;
        EXPECT_EQ(write(kRc), EINVAL) << length;
    }
}

TEST_F(SendWqeTest, InlineMayBeEmptyButNotARead) {
    wr.send_flags = IBV_SEND_INLINE;
    list = {};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(wqe().count, 0);
    wr.opcode = IBV_WR_RDMA_READ;
    EXPECT_EQ(write(kRc), EINVAL);
}

}  // namespace
}  // namespace softib::test
