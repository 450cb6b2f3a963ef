// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include <array>
#include <string_view>
#include <vector>

#include "rings/wqe.hpp"

namespace softib::test {
namespace {

constexpr SendFormat kRc{IBV_QPT_RC, 2, 40};
constexpr SendFormat kUc{IBV_QPT_UC, 2, 40};
constexpr SendFormat kXrc{IBV_QPT_XRC_SEND, 2, 40};
constexpr SendFormat kUd{IBV_QPT_UD, 2, 40};

ibv_sge sge_of(std::string_view text) {
    return {reinterpret_cast<std::uintptr_t>(text.data()), std::uint32_t(text.size()), 0};
}

// One dirty entry of exactly the size its format declares, so that ASan sees any excess.
template <class Format>
class FormatTest : public testing::Test {
protected:
    FormatTest() {
        request.sg_list = list.data();
        request.num_sge = 2;
    }

    int write(const Format& format) {
        memory_.assign(format.entry_size(), 0xff);
        return format.write(entry(), request);
    }

    auto& entry() { return *reinterpret_cast<typename Format::Entry*>(memory_.data()); }
    const char* payload() { return reinterpret_cast<const char*>(&entry() + 1); }
    bool holds_list() { return std::memcmp(payload(), list.data(), 2 * sizeof(ibv_sge)) == 0; }

    std::array<ibv_sge, 3> list{{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}};
    typename Format::Request request{};

private:
    std::vector<unsigned char> memory_;
};

using RecvFormatTest = FormatTest<RecvFormat>;
using SendFormatTest = FormatTest<SendFormat>;

TEST_F(RecvFormatTest, WritesTheRequest) {
    request.wr_id = 77;
    ASSERT_EQ(write({2}), 0);
    EXPECT_EQ(entry().wr_id, 77U);
    EXPECT_EQ(entry().num_sge, 2U);
    EXPECT_EQ(entry().reserved, 0U);
    EXPECT_TRUE(holds_list());
}

TEST_F(RecvFormatTest, RefusesABadSgeCount) {
    EXPECT_EQ(write({1}), EINVAL);
    request.num_sge = -1;
    EXPECT_EQ(write({2}), EINVAL);
}

TEST_F(SendFormatTest, WritesAnRdmaRequestWithoutUnknownFlags) {
    request.wr_id = 77;
    request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    request.send_flags = IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_IP_CSUM;
    request.imm_data = 11;
    request.wr.rdma = {0x1234567890, 12};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(entry().wr_id, 77U);
    EXPECT_EQ(entry().opcode, SOFTIB_WR_RDMA_WRITE_WITH_IMM);
    EXPECT_EQ(entry().flags, SOFTIB_SEND_FENCE | SOFTIB_SEND_SIGNALED | SOFTIB_SEND_SOLICITED);
    EXPECT_EQ(entry().imm_data, 11U);
    EXPECT_EQ(entry().rdma.remote_addr, 0x1234567890U);
    EXPECT_EQ(entry().rdma.rkey, 12U);
    EXPECT_EQ(entry().rdma.srq_number, 0U);
    EXPECT_EQ(entry().count, 2);
    EXPECT_TRUE(holds_list());
}

TEST_F(SendFormatTest, DatagramNeedsAnAddressHandle) {
    request.opcode = IBV_WR_SEND;
    EXPECT_EQ(write(kUd), EINVAL);
    Ah ah{{}, 21};
    request.wr.ud = {&ah, 22, 23};
    ASSERT_EQ(write(kUd), 0);
    EXPECT_EQ(entry().ud.ah_number, 21U);
    EXPECT_EQ(entry().ud.remote_qpn, 22U);
    EXPECT_EQ(entry().ud.remote_qkey, 23U);
    EXPECT_EQ(entry().ud.reserved, 0);
}

TEST_F(SendFormatTest, PostsTheOpcodesOfRcOnAnyQpType) {
    Ah ah{};
    request.wr.ud.ah = &ah;
    ibv_mw window{};
    request.bind_mw.mw = &window;
    for (const SendFormat& format : {kUd, kUc, kRc, kXrc}) {
        for (int opcode = 0; opcode <= IBV_WR_SEND_WITH_INV; ++opcode) {
            request.opcode = static_cast<ibv_wr_opcode>(opcode);
            EXPECT_EQ(write(format), 0) << opcode;
            EXPECT_EQ(entry().opcode, opcode);
        }
        for (const ibv_wr_opcode opcode : {IBV_WR_TSO, IBV_WR_DRIVER1}) {
            request.opcode = opcode;
            EXPECT_EQ(write(format), EINVAL) << opcode;
        }
    }
}

TEST_F(SendFormatTest, BeginsOnlyTheOpcodesOfItsQpType) {
    const auto taken = [](const SendFormat& format) {
        std::vector<int> opcodes;
        for (int opcode = 0; opcode <= IBV_WR_SEND_WITH_INV; ++opcode) {
            SendFormat::Entry begun{};
            if (format.begin(begun, opcode, 0, 0)) {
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

TEST_F(SendFormatTest, RefusesOpcodesThatARequestCannotDescribe) {
    for (const int opcode : {SOFTIB_WR_FLUSH, SOFTIB_WR_ATOMIC_WRITE}) {
        request.opcode = static_cast<ibv_wr_opcode>(opcode);
        EXPECT_EQ(write(kRc), EINVAL) << opcode;
    }
    EXPECT_FALSE(kRc.begin(entry(), 256 + SOFTIB_WR_SEND, 0, 0));
}

TEST_F(SendFormatTest, WritesAnAtomicOnXrc) {
    request.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    request.wr.atomic = {0x1234567890, 11, 12, 13};
    request.qp_type.xrc.remote_srqn = 14;
    ASSERT_EQ(write(kXrc), 0);
    EXPECT_EQ(entry().rdma.remote_addr, 0x1234567890U);
    EXPECT_EQ(entry().atomic.compare_add, 11U);
    EXPECT_EQ(entry().atomic.swap, 12U);
    EXPECT_EQ(entry().rdma.rkey, 13U);
    EXPECT_EQ(entry().rdma.srq_number, 14U);
    EXPECT_TRUE(holds_list());
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(entry().rdma.srq_number, 0U);
    request.send_flags = IBV_SEND_INLINE;
    list = {};
    EXPECT_EQ(write(kRc), EINVAL);
}

TEST_F(SendFormatTest, BindChangesOnlyTheLowByteOfItsWindowsKey) {
    ibv_mw window{};
    window.rkey = 0x123456;
    ibv_mr region{};
    region.lkey = 21;
    request.opcode = IBV_WR_BIND_MW;
    request.bind_mw = {&window, 0xabcdef, {&region, 22, 1ULL << 40, IBV_ACCESS_REMOTE_READ}};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(entry().key, 0x1234efU);
    EXPECT_EQ(entry().rdma.rkey, 21U);
    EXPECT_EQ(entry().rdma.remote_addr, 22U);
    EXPECT_EQ(entry().bind.length, 1ULL << 40);
    EXPECT_EQ(entry().bind.access, IBV_ACCESS_REMOTE_READ);
    EXPECT_EQ(entry().count, 0);

    request.bind_mw.bind_info.mr = nullptr;
    EXPECT_EQ(write(kRc), EINVAL);
    request.bind_mw.bind_info.length = 0;
    EXPECT_EQ(write(kRc), 0);
    request.bind_mw.mw = nullptr;
    EXPECT_EQ(write(kRc), EINVAL);
}

TEST_F(SendFormatTest, OnlyTheRemoteInvalidationCarriesData) {
    request.invalidate_rkey = 31;
    for (const ibv_wr_opcode opcode : {IBV_WR_LOCAL_INV, IBV_WR_SEND_WITH_INV}) {
        request.opcode = opcode;
        ASSERT_EQ(write(kRc), 0);
        EXPECT_EQ(entry().key, 31U);
        EXPECT_EQ(entry().count, opcode == IBV_WR_LOCAL_INV ? 0 : 2);
    }
}

TEST_F(SendFormatTest, RefusesABadSgeCount) {
    for (const int count : {3, -1}) {
        request.num_sge = count;
        EXPECT_EQ(write(kRc), EINVAL) << count;
    }
}

TEST_F(SendFormatTest, GathersInlineDataUpToTheLimit) {
    constexpr std::string_view kText = "forty bytes, which is all that will fit.";
    request.send_flags = IBV_SEND_INLINE;
    list = {sge_of(kText.substr(0, 7)), sge_of(kText.substr(7))};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(std::string_view(payload(), entry().count), kText);
    for (const std::uint32_t length : {34U, UINT32_MAX}) {
        list[1].length = length;
        EXPECT_EQ(write(kRc), EINVAL) << length;
    }
}

TEST_F(SendFormatTest, InlineMayBeEmptyButNotARead) {
    request.send_flags = IBV_SEND_INLINE;
    list = {};
    ASSERT_EQ(write(kRc), 0);
    EXPECT_EQ(entry().count, 0);
    request.opcode = IBV_WR_RDMA_READ;
    EXPECT_EQ(write(kRc), EINVAL);
}

}  // namespace
}  // namespace softib::test
