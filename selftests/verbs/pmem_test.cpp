// SPDX-License-Identifier: GPL-2.0
// Tests of FLUSH to persistence. Those that need persistent memory use /dev/dax0.0, and overwrite
// it, so they run only in the suite Pmem, which is asked for by name.
#include "on_demand.hpp"

namespace softib::test {
namespace {

// rdma-core 44 has no names for these.
constexpr unsigned kPersistent = 1 << 9;
constexpr uint64_t kQpWithFlush = 1 << 11;
constexpr uint8_t kToPersistence = 2;
constexpr uint8_t kRange = 0;
constexpr uint8_t kWholeRegion = 1;

template <class Qp>
concept HasFlush = requires(Qp qp) {
    qp.wr_flush;
};

// Posts a persistent FLUSH on a new QP, and returns its status.
template <class Qp = ibv_qp_ex>
ibv_wc_status flush([[maybe_unused]] ibv_sge range, [[maybe_unused]] uint8_t selectivity) {
    if constexpr (HasFlush<Qp>) {
        const LocalPair pair({.access = kRemoteAccess | kPersistent,
                              .extended = true,
                              .more_operations = kQpWithFlush});
        Qp* qp = ibv_qp_to_qp_ex(pair.qp.get());
        ibv_wr_start(qp);
        qp->wr_flags = IBV_SEND_SIGNALED;
        qp->wr_flush(qp, range.lkey, range.addr, range.length, kToPersistence, selectivity);
        check(ibv_wr_complete(qp), "ibv_wr_complete");
        return pair.sends.next().status;
    }
    throw Skip("needs rdma-core 45");
}

void require_capability() {
    if (!device().can(kCanFlushPersistently)) {
        throw Skip("the kernel has no persistent FLUSH");
    }
}

PAIR_TEST(PersistentFlush, IsRefusedOnVolatileMemory) {
    require_capability();
    const Pages pages(kPageSize);
    EXPECT_EQ(error_of(ibv_reg_mr(device().domain(), pages.bytes().data(), kPageSize,
                                  kAllAccess | kPersistent)),
              EINVAL);
    const Region region = register_range(pages.bytes().data(), kPageSize, kOnDemand | kPersistent);
    const ibv_sge range = sge_of(*region, pages.bytes().data(), kPageSize);
    Copier copier;
    EXPECT_EQ(copier.status_of(IBV_WR_RDMA_WRITE, copier.pinned(kPageSize), range),
              IBV_WC_REM_ACCESS_ERR);
}

PAIR_TEST(Pmem, TakesWritesAndFlushes) {
    constexpr size_t kSize = 16 << 20;
    require_capability();
    if (is_responder()) {
        return;
    }
    const Descriptor dax(open("/dev/dax0.0", O_RDWR), "/dev/dax0.0");
    for (const unsigned access : {kAllAccess, kOnDemand}) {
        auto* start = static_cast<uint8_t*>(
            mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, dax.get(), 0));
        ASSERT_NE(start, MAP_FAILED);
        const Region region = register_range(start, kSize, access | kPersistent);
        const ibv_sge range = sge_of(*region, start + 1001, 50000);
        const Bytes bytes = pattern(access, range.length);
        Copier().write(range, bytes);
        EXPECT_EQ(flush(range, kRange), IBV_WC_SUCCESS);
        EXPECT_EQ(flush(range, kWholeRegion), IBV_WC_SUCCESS);
        compare({start + 1001, range.length}, bytes, "persistent memory");
        const Region without_the_right = register_range(start, kSize, access);
        EXPECT_EQ(flush(sge_of(*without_the_right, start, kPageSize), kRange),
                  IBV_WC_REM_ACCESS_ERR);
        munmap(start, kSize);
    }
}

}  // namespace
}  // namespace softib::test
