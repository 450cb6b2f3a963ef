// SPDX-License-Identifier: GPL-2.0
// Tests of on-demand paging: each operation, changes to the address space, errors and advice.
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "on_demand.hpp"
#include "window.hpp"

namespace softib::test {
namespace {

const uint32_t kLength = 5 * kPageSize;

Settings on_demand(ibv_qp_type type) {
    return {.type = type, .memory = 512 << 10, .on_demand = true};
}

// Before each transfer, both sides' MRs get empty page tables.
void run_each_with_faults(Connection& link, const Transfers& transfers) {
    for (const Transfer& transfer : transfers) {
        const CounterDelta faults("page_faults");
        link.memory.register_anew();
        barrier();
        link.run({transfer, link.plan(IBV_WR_SEND, {1})});
        EXPECT_GT(faults.value(), 0U) << "opcode " << transfer.opcode;
    }
}

PAIR_TEST(Paging, EachOperationOnEachService) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND}) {
        SCOPED_TRACE(testing::Message() << "QP type " << type);
        Connection link(on_demand(type));
        Transfers transfers = link.plan_each_opcode({type == IBV_QPT_UD ? 1000U : 20000U});
        if (is_reliable(type)) {
            transfers.push_back(link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8}));
            transfers.push_back(link.plan(IBV_WR_ATOMIC_CMP_AND_SWP, {8}));
        }
        run_each_with_faults(link, transfers);
    }
}

PAIR_TEST(Paging, ReceivesOfAnSrq) {
    const SharedReceiveQueue srq(8);
    Settings settings = on_demand(IBV_QPT_RC);
    settings.srq = &srq;
    Connection link(settings);
    run_each_with_faults(link, {link.plan(IBV_WR_SEND, {9000, 1}, {100, 8000, 901})});
}

PAIR_TEST(Paging, ThroughWindows) {
    for (const ibv_mw_type type : {IBV_MW_TYPE_1, IBV_MW_TYPE_2}) {
        Connection link(small());
        Window window(link, type, kBindable | IBV_ACCESS_ON_DEMAND);
        const Transfer write = link.plan(IBV_WR_RDMA_WRITE, {9000});
        const RemoteBuffer theirs = channel().exchange(window.bind(write.far[0]));
        link.run({write}, [&](Request& request) { theirs.apply(request); });
    }
}

// Each of these tests runs with an explicit MR, and with an implicit one.
class PagingOf : public testing::TestWithParam<bool> {
protected:
    ibv_sge range() const { return sge_of(*region, start, kLength); }
    Bytes contents() const { return {start, start + kLength}; }

    // Writes new bytes with the HCA, and requires that the CPU and the HCA then see them.
    void expect_shared_view() {
        const Bytes bytes = pattern(++writes, kLength);
        copier.write(range(), bytes);
        compare(contents(), bytes, "what the CPU sees");
        std::ranges::copy(pattern(++writes, kLength), start);
        compare(copier.read(range()), contents(), "what the HCA sees");
    }

    // Each way to reach the range must fail as it does with a bad key.
    void expect_errors(bool may_read) {
        const auto status = [&](ibv_wr_opcode opcode, bool is_local) {
            Copier other;
            const ibv_sge pinned = other.pinned(kLength);
            return is_local ? other.status_of(opcode, range(), pinned)
                            : other.status_of(opcode, pinned, range());
        };
        EXPECT_EQ(status(IBV_WR_RDMA_WRITE, true), may_read ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
        EXPECT_EQ(status(IBV_WR_RDMA_READ, true), IBV_WC_LOC_PROT_ERR);
        EXPECT_EQ(status(IBV_WR_RDMA_WRITE, false), IBV_WC_REM_ACCESS_ERR);
        EXPECT_EQ(status(IBV_WR_RDMA_READ, false),
                  may_read ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
        Copier other;
        other.responder.qp.post_receive(1, {range()});
        EXPECT_EQ(other.status_of(IBV_WR_SEND, other.pinned(kLength)), IBV_WC_REM_OP_ERR);
        EXPECT_EQ(other.responder.receives.next().status, IBV_WC_LOC_PROT_ERR);
    }

    Pages pages{4 * kLength};
    uint8_t* start = &pages.bytes()[kLength];
    Region region =
        GetParam() ? register_address_space() : register_range(pages.bytes().data(), 4 * kLength);
    Copier copier;
    uint64_t writes = 0;
};

INSTANTIATE_TEST_SUITE_P(Paging, PagingOf, testing::Bool(),
                         [](const auto& info) { return info.param ? "Implicit" : "Explicit"; });

TEST_P(PagingOf, UntouchedPagesReadAsZerosAndStayTheirOwn) {
    EXPECT_EQ(copier.read(range()), Bytes(kLength));
    expect_shared_view();
    EXPECT_EQ(copier.read(sge_of(*region, start + kLength, kLength)), Bytes(kLength));
}

TEST_P(PagingOf, FollowsDiscardedAndReplacedPages) {
    expect_shared_view();
    checked(madvise(start, kLength, MADV_DONTNEED), "madvise");
    EXPECT_EQ(copier.read(range()), Bytes(kLength));
    expect_shared_view();
    map_over(start, kLength);
    EXPECT_EQ(copier.read(range()), Bytes(kLength));
    expect_shared_view();
}

TEST_P(PagingOf, FollowsMovedPages) {
    expect_shared_view();
    const Bytes before = contents();
    uint8_t* elsewhere = start + 2 * kLength;
    ASSERT_EQ(mremap(start, kLength, kLength, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere), elsewhere);
    map_over(start, kLength);
    expect_shared_view();
    EXPECT_EQ(copier.read(sge_of(*region, elsewhere, kLength)), before);
}

TEST_P(PagingOf, WritesAfterAForkReachOnlyTheOwner) {
    expect_shared_view();
    const Bytes before = contents();
    Child child([&](Channel& parent) {
        parent.exchange(true);
        compare(contents(), before, "the child's copy");
    });
    expect_shared_view();
    child.channel().exchange(true);
    child.join();
}

TEST_P(PagingOf, WritesCancelALazyFree) {
    expect_shared_view();
    checked(madvise(start, kLength, MADV_FREE), "madvise");
    const Bytes bytes = pattern(100, kLength);
    copier.write(range(), bytes);
    checked(madvise(start, kLength, MADV_PAGEOUT), "madvise");
    compare(contents(), bytes, "the pages after reclaim");
}

TEST_P(PagingOf, ReachesAFileUntilItIsTruncated) {
    const Descriptor file = new_memfd(kLength);
    map_over(start, kLength, file.get());
    expect_shared_view();
    checked(ftruncate(file.get(), 2 * kPageSize), "ftruncate");
    expect_errors(false);
    checked(ftruncate(file.get(), kLength), "ftruncate");
    expect_shared_view();
}

// The pages of a file on a disk are read by a thread, not by the work item.
TEST_P(PagingOf, ReadsAProgramFromItsFile) {
    const Descriptor file(open("/bin/bash", O_RDONLY), "open");
    Bytes expected(kLength);
    ASSERT_EQ(pread(file.get(), expected.data(), kLength, 0), kLength);
    ASSERT_EQ(mmap(start, kLength, PROT_READ, MAP_SHARED | MAP_FIXED, file.get(), 0), start);
    EXPECT_EQ(copier.read(range()), expected);
    expect_errors(true);
}

TEST_P(PagingOf, RefusesWhatTheProcessMayNotAccess) {
    expect_shared_view();
    const CounterDelta failures("page_faults_failed");
    checked(mprotect(start + 2 * kPageSize, kPageSize, PROT_READ), "mprotect");
    expect_errors(true);
    checked(mprotect(start + 2 * kPageSize, kPageSize, PROT_NONE), "mprotect");
    expect_errors(false);
    EXPECT_GE(failures.value(), 8U);
}

TEST_P(PagingOf, RefusesUnmappedPages) {
    expect_shared_view();
    // The QP is made first, or one of its rings might fill the hole.
    Copier other;
    checked(munmap(start + 2 * kPageSize, kPageSize), "munmap");
    EXPECT_EQ(other.status_of(IBV_WR_RDMA_WRITE, other.pinned(kLength), range()),
              IBV_WC_REM_ACCESS_ERR);
    map_over(start, kLength);
    expect_shared_view();
}

// The kernel has no address for these pages.
TEST_P(PagingOf, RefusesSecretMemory) {
    const auto created = static_cast<int>(syscall(SYS_memfd_secret, 0));
    if (created < 0) {
        GTEST_SKIP() << "the kernel has no memfd_secret()";
    }
    const Descriptor secret(created, "memfd_secret");
    checked(ftruncate(secret.get(), kLength), "ftruncate");
    map_over(start, kLength, secret.get());
    std::fill_n(start, kLength, 1);
    expect_errors(false);
}

TEST_P(PagingOf, AdviceSavesTheFaults) {
    const auto faults_of = [](const std::function<void()>& action) {
        const CounterDelta faults("page_faults");
        action();
        return faults.value();
    };
    const auto read = [&] { copier.read(range()); };
    const auto write = [&] { copier.write(range(), pattern(1, kLength)); };
    const auto is_resident = [&] {
        unsigned char state = 0;
        checked(mincore(start + kLength - kPageSize, kPageSize, &state), "mincore");
        return state != 0;
    };

    ASSERT_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, range()), 0);
    EXPECT_FALSE(is_resident());
    ASSERT_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH, range()), 0);
    EXPECT_EQ(faults_of(read), 0U);
    EXPECT_GT(faults_of(write), 0U);

    map_over(start, kLength);
    ASSERT_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, range()), 0);
    EXPECT_EQ(faults_of(write), 0U);

    map_over(start, kLength);
    std::fill_n(start + kPageSize, kLength - kPageSize, 1);
    ASSERT_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, range()), 0);
    EXPECT_EQ(
        faults_of([&] { copier.read(sge_of(*region, start + kPageSize, kLength - kPageSize)); }),
        0U);

    map_over(start, kLength);
    ASSERT_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, range(), 0), 0);
    await("the prefetch", is_resident);
}

TEST(Paging, BadAdviceGivesTheErrorsOfTheManual) {
    const Mapping pinned(kPageSize, kAllAccess);
    const Mapping readable(2 * kPageSize, IBV_ACCESS_ON_DEMAND);
    const auto prefetch = [](ibv_sge range) {
        return advise(IBV_ADVISE_MR_ADVICE_PREFETCH, range);
    };
    ibv_sge range = readable.sge(0, 2 * kPageSize);
    EXPECT_EQ(prefetch(range), 0);
    EXPECT_EQ(prefetch(pinned.sge(0, kPageSize)), EINVAL);
    EXPECT_EQ(prefetch(readable.sge(1, 2 * kPageSize)), EFAULT);
    EXPECT_EQ(prefetch({range.addr, range.length, range.lkey ^ 1}), ENOENT);
    EXPECT_EQ(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, range), EPERM);
    EXPECT_EQ(
        ibv_advise_mr(device().new_domain().get(), IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &range, 1),
        EPERM);
    checked(mprotect(&readable.bytes()[kPageSize], kPageSize, PROT_NONE), "mprotect");
    EXPECT_EQ(prefetch(range), EFAULT);
}

TEST(Paging, ImplicitMrRefusesAddressesOfTheKernel) {
    const Region region = register_address_space();
    const uint64_t own = reinterpret_cast<uintptr_t>(&region);
    for (const uint64_t address :
         {0ULL, 0xffff888000000000ULL, 0xffffffffff600000ULL, ~0ULL - 8, own | 1ULL << 60}) {
        Copier copier;
        EXPECT_EQ(copier.status_of(IBV_WR_RDMA_READ, copier.pinned(8), {address, 8, region->rkey}),
                  IBV_WC_REM_ACCESS_ERR)
            << std::hex << address;
    }
}

TEST(Paging, IovaMayDifferFromTheAddress) {
    const Pages pages(2 * kLength);
    uint8_t* start = &pages.bytes()[100];
    const Region region(checked(
        ibv_reg_mr_iova(device().domain(), start, kLength, 0x7000000064, kOnDemand), "ibv_reg_mr"));
    const Bytes bytes = pattern(1, kLength - 7);
    Copier().write({0x7000000064 + 7, kLength - 7, region->rkey}, bytes);
    compare({start + 7, kLength - 7}, bytes, "the MR");
}

TEST(Paging, ReregistrationPinsAndUnpins) {
    const auto pinned_kib = [] { return kib_in("/proc/self/status", "VmPin"); };
    Copier copier;
    const Pages pages(kLength);
    const long before = pinned_kib();
    const Region region = register_range(pages.bytes().data(), kLength);
    for (const unsigned access : {kAllAccess, kOnDemand}) {
        ASSERT_EQ(ibv_rereg_mr(region.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0,
                               static_cast<int>(access)),
                  0);
        EXPECT_EQ(pinned_kib() - before, access == kOnDemand ? 0 : kLength / 1024);
        const Bytes bytes = pattern(access, kLength);
        copier.write(sge_of(*region, pages.bytes().data(), kLength), bytes);
        compare(pages.bytes(), bytes, "the MR");
    }
}

TEST(Paging, OnlyItsOwnProcessMakesAnMrWritable) {
    const Pages pages(kPageSize);
    const Region region = register_range(pages.bytes().data(), kPageSize, IBV_ACCESS_ON_DEMAND);
    const auto make_writable = [&] {
        const int result = ibv_rereg_mr(region.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr,
                                        0, static_cast<int>(kOnDemand));
        return result == 0 ? 0 : errno;
    };
    const pid_t other = checked(fork(), "fork");
    if (other == 0) {
        _exit(make_writable());
    }
    int status = 0;
    checked(waitpid(other, &status, 0), "waitpid");
    EXPECT_EQ(WEXITSTATUS(status), EPERM);
    EXPECT_EQ(make_writable(), 0);
}

TEST(Paging, ImplicitMrHasAnEvenKeyForUcx) {
    for (int i = 0; i < 32; ++i) {
        EXPECT_EQ(register_address_space()->lkey % 2, 0U);
    }
}

TEST(Paging, SparseMappingCostsOnlyWhatIsTouched) {
    Child([](Channel&) {
        constexpr long kSlackKib = 2048;
        const auto status = [](const char* name) { return kib_in("/proc/self/status", name); };
        Copier copier;
        const Pages pages(kSparseSize, MAP_NORESERVE);
        // Without huge pages, so that each touch is worth one page.
        madvise(pages.bytes().data(), kSparseSize, MADV_NOHUGEPAGE);
        const long pinned = status("VmPin");
        const long resident = status("VmRSS");
        const rlimit nothing{};
        checked(setrlimit(RLIMIT_MEMLOCK, &nothing), "setrlimit");
        checked(setuid(65534), "setuid");

        const Region region = register_range(pages.bytes().data(), kSparseSize);
        for (size_t offset = kSparseSize - kPageSize; offset > kPageSize; offset /= 3) {
            const Bytes bytes = pattern(offset, kPageSize);
            copier.write(sge_of(*region, &pages.bytes()[offset], kPageSize), bytes);
            compare(pages.bytes().subspan(offset, kPageSize), bytes, "a page");
        }
        if (status("VmPin") != pinned || status("VmRSS") > resident + kSlackKib) {
            throw std::runtime_error("the MR has pinned memory, or made it resident");
        }
    }).join();
}

TEST(Paging, InHugePages) {
    constexpr size_t kHuge = 2 << 20;
    std::optional<Pages> pages;
    try {
        pages.emplace(2 * kHuge, MAP_HUGETLB);
    } catch (const std::system_error&) {
        GTEST_SKIP() << "needs two free huge pages of 2 MiB";
    }
    const Region region =
        register_range(pages->bytes().data(), 2 * kHuge, kOnDemand | IBV_ACCESS_HUGETLB);
    const auto middle = pages->bytes().subspan(kHuge - 5001, kLength);
    Copier copier;
    for (const uint64_t round : {1, 2}) {
        copier.write(sge_of(*region, middle.data(), kLength), pattern(round, kLength));
        compare(middle, pattern(round, kLength), "the huge pages");
        checked(madvise(pages->bytes().data(), 2 * kHuge, MADV_DONTNEED), "madvise");
        EXPECT_EQ(copier.read(sge_of(*region, middle.data(), kLength)), Bytes(kLength));
    }
}

// The forked owner shares this process's context, which keeps the MR after the owner has gone.
TEST(Paging, MrOutlivesItsOwnerButNotItsMemory) {
    const Pages pages(kLength);
    std::pair<Channel, Channel> ends = Channel::pair();
    const pid_t owner = checked(fork(), "fork");
    if (owner == 0) {
        std::ranges::copy(pattern(1, kLength), pages.bytes().begin());
        const ibv_mr* region =
            ibv_reg_mr(device().domain(), pages.bytes().data(), kLength, kOnDemand);
        ends.second.exchange(region->handle);
        ends.second.exchange(true);
        _exit(0);
    }
    const Region region(
        checked(ibv_import_mr(device().domain(), ends.first.exchange(0U)), "import"));
    const ibv_sge range = sge_of(*region, pages.bytes().data(), kLength);
    Copier copier;
    EXPECT_EQ(copier.read(range), pattern(1, kLength));
    ends.first.exchange(true);
    checked(waitpid(owner, nullptr, 0), "waitpid");
    // The last fault may hold the address space for a moment longer.
    await("the end of the owner's memory", [&] {
        return copier.status_of(IBV_WR_RDMA_READ, copier.pinned(kLength), range) ==
               IBV_WC_REM_ACCESS_ERR;
    });
}

}  // namespace
}  // namespace softib::test
