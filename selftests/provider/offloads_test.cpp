// SPDX-License-Identifier: GPL-2.0
// Calls the verbs of advice, device memory, dma-bufs and tag matching through libibverbs.
// softib-verbs tests their behaviour.
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.hpp"

namespace softib::test {
namespace {

using OffloadsTest = ProviderTest;

TEST_F(OffloadsTest, QueryReportsThem) {
    ibv_device_attr_ex attr{};
    ASSERT_EQ(ibv_query_device_ex(context.get(), nullptr, &attr), 0);
    EXPECT_EQ(attr.max_dm_size, 4U << 20);
    EXPECT_EQ(attr.tm_caps.max_rndv_hdr_size, 256U);
    EXPECT_EQ(attr.tm_caps.max_num_tags, 1024U);
    EXPECT_EQ(attr.tm_caps.flags, IBV_TM_CAP_RC);
    EXPECT_EQ(attr.tm_caps.max_sge, 4U);
}

// The list is longer than one ioctl can carry, and only its last entry names the second page.
TEST_F(OffloadsTest, AdviceCoversEachEntryOfALongList) {
    ibv_device_attr_ex attr{};
    ASSERT_EQ(ibv_query_device_ex(context.get(), nullptr, &attr), 0);
    if (!(attr.odp_caps.general_caps & IBV_ODP_SUPPORT)) {
        GTEST_SKIP() << "the kernel has no on-demand paging";
    }
    const std::size_t page = getpagesize();
    void* start =
        mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    constexpr int kOnDemand = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND;
    const auto lazy = own(ibv_reg_mr(pd.get(), start, 3 * page, kOnDemand), ibv_dereg_mr);
    std::vector<ibv_sge> list(5000, {reinterpret_cast<std::uintptr_t>(start), 1, lazy->lkey});
    const auto advise = [&] {
        return ibv_advise_mr(pd.get(), IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
                             IBV_ADVISE_MR_FLAG_FLUSH, list.data(), list.size());
    };
    list.back().addr += page;
    EXPECT_EQ(advise(), 0);
    std::array<unsigned char, 3> resident{};
    ASSERT_EQ(mincore(start, 3 * page, resident.data()), 0);
    EXPECT_EQ(resident, (std::array<unsigned char, 3>{1, 1, 0}));
    list.back() = sge(0, 1);
    EXPECT_EQ(advise(), EINVAL) << "a pinned MR";
    munmap(start, 3 * page);
}

TEST_F(OffloadsTest, DeviceMemoryIsAllocatedImportedRegisteredAndFreed) {
    ibv_alloc_dm_attr request{100, 0, 0};
    auto dm = own(ibv_alloc_dm(context.get(), &request), ibv_free_dm);
    EXPECT_EQ(error_of(ibv_import_dm(context.get(), dm->handle + 1000)), ENOENT);
    ibv_dm* same = ibv_import_dm(context.get(), dm->handle);
    ASSERT_NE(same, nullptr);
    EXPECT_EQ(ibv_memcpy_to_dm(dm.get(), 8, "content", 8), 0);
    EXPECT_EQ(ibv_memcpy_from_dm(memory.data(), same, 8, 8), 0);
    EXPECT_STREQ(memory.data(), "content");
    ibv_unimport_dm(same);

    auto region =
        own(ibv_reg_dm_mr(pd.get(), dm.get(), 8, 92, IBV_ACCESS_ZERO_BASED), ibv_dereg_mr);
    EXPECT_EQ(region->length, 92U);
    EXPECT_EQ(region->pd, pd.get());
    ASSERT_EQ(ibv_free_dm(dm.get()), EBUSY);
    region.reset();
    EXPECT_EQ(ibv_free_dm(dm.release()), 0);
    request.comp_mask = 1;
    EXPECT_EQ(error_of(ibv_alloc_dm(context.get(), &request)), EINVAL);
}

TEST_F(OffloadsTest, DmaBufRegistrationPassesItsDescriptor) {
    EXPECT_EQ(error_of(ibv_reg_dmabuf_mr(pd.get(), 0, 1, 0, -1, 0)), EBADF);
    EXPECT_EQ(error_of(ibv_reg_dmabuf_mr(pd.get(), 0, 1, 0, context->async_fd, 0)), EINVAL);
}

TEST_F(OffloadsTest, ListOperationsStopAtTheFirstBadOne) {
    ibv_srq_init_attr_ex request{};
    request.attr = {1, 1, 0};
    request.comp_mask =
        IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ | IBV_SRQ_INIT_ATTR_TM;
    request.srq_type = IBV_SRQT_TM;
    request.pd = pd.get();
    request.cq = cq.get();
    request.tm_cap = {4, 4};
    const auto srq = own(ibv_create_srq_ex(context.get(), &request), ibv_destroy_srq);
    std::array<ibv_sge, 5> too_many{};
    ibv_ops_wr third{3, nullptr, IBV_WR_TAG_SYNC, IBV_OPS_SIGNALED, {}};
    ibv_ops_wr second{2, &third, IBV_WR_TAG_ADD, IBV_OPS_SIGNALED, {}};
    second.tm.add = {0, too_many.data(), too_many.size(), 0, 0};
    ibv_ops_wr first{1, &second, IBV_WR_TAG_ADD, IBV_OPS_SIGNALED, {}};
    ibv_ops_wr* bad_wr = nullptr;
    EXPECT_EQ(ibv_post_srq_ops(srq.get(), &first, &bad_wr), EINVAL);
    EXPECT_EQ(bad_wr, &second);
    ibv_wc completion = next_completion();
    EXPECT_EQ(completion.wr_id, 1U);
    EXPECT_EQ(completion.opcode, IBV_WC_TM_ADD);
    EXPECT_EQ(ibv_poll_cq(cq.get(), 1, &completion), 0);
    EXPECT_EQ(ibv_post_srq_ops(create_srq().get(), &third, &bad_wr), EINVAL) << "a basic SRQ";
}

}  // namespace
}  // namespace softib::test
