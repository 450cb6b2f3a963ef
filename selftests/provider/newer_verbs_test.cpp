// SPDX-License-Identifier: GPL-2.0
// Tests the verbs that the installed libibverbs may be too old for. The provider's sources for them
// are part of this program, and work on the objects of the installed provider.
#include <fstream>

#include "fixture.hpp"
#include "verbs/verbs.hpp"

namespace softib::test {
namespace {

using enum CntrEntry;
using enum CntrChange;
using Counter = Handle<abi::CompCntr>;
using Counts = std::vector<std::uint64_t>;
using NewerVerbsTest = ProviderTest;

// The bit numbers of enum ibv_qp_attach_comp_cntr_op.
enum Operation { kSend, kRecv, kRead, kRemoteRead, kWrite, kRemoteWrite, kOperations };

TEST_F(NewerVerbsTest, PortSpeedIsTheRateInSysfs) {
    double gigabits = 0;
    std::ifstream(std::string(context->device->ibdev_path) + "/ports/1/rate") >> gigabits;
    std::uint64_t speed = 0;
    ASSERT_EQ(query_port_speed(context.get(), kPort, &speed), 0);
    EXPECT_GT(speed, 0U);
    EXPECT_EQ(static_cast<double>(speed), 10 * gigabits);
    EXPECT_EQ(query_port_speed(context.get(), kPort + 1, &speed), EINVAL);
}

TEST_F(NewerVerbsTest, ExtendedRegistrationTakesAnAddressWithOrWithoutAnIova) {
    using Attr = abi::MrInitAttr;
    const auto qp = create_ready_qp();
    for (const std::uint64_t mask : {Attr::kHasAddress, Attr::kHasAddress | Attr::kHasIova}) {
        Attr attr{64, kAccess, mask, 0x70000, memory.data(), -1, 0};
        const auto region = own(reg_mr_ex(pd.get(), &attr), ibv_dereg_mr);
        // libibverbs would set these.
        region->context = context.get();
        region->addr = attr.address;
        region->length = attr.length;
        memory[10] = static_cast<char>('a' + mask);
        ibv_sge destination = sge(100, 1);
        ibv_send_wr read{};
        read.opcode = IBV_WR_RDMA_READ;
        read.send_flags = IBV_SEND_SIGNALED;
        read.sg_list = &destination;
        read.num_sge = 1;
        read.wr.rdma = {(mask & Attr::kHasIova ? attr.iova : sge(0, 0).addr) + 10, region->rkey};
        ibv_send_wr* bad_wr = nullptr;
        ASSERT_EQ(ibv_post_send(qp.get(), &read, &bad_wr), 0);
        EXPECT_EQ(next_completion().status, IBV_WC_SUCCESS);
        EXPECT_EQ(memory[100], memory[10]);
    }
}

TEST_F(NewerVerbsTest, ExtendedRegistrationChecksItsMask) {
    using Attr = abi::MrInitAttr;
    constexpr std::uint64_t kDmaBuf = Attr::kHasIova | Attr::kHasFd | Attr::kHasFdOffset;
    constexpr std::uint64_t kHasDmaHandle = 1 << 4;
    const auto error = [&](std::uint64_t mask) {
        Attr attr{64, 0, mask, 0, memory.data(), -1, 0};
        return error_of(reg_mr_ex(pd.get(), &attr));
    };
    EXPECT_EQ(error(kDmaBuf), EBADF);
    EXPECT_EQ(error(kDmaBuf | Attr::kHasAddress), EINVAL);
    EXPECT_EQ(error(Attr::kHasFd), EINVAL);
    EXPECT_EQ(error(0), EINVAL);
    EXPECT_EQ(error(Attr::kHasAddress | kHasDmaHandle), EOPNOTSUPP);
}

class CompCntrTest : public ProviderTest {
protected:
    void SetUp() override {
        const int error = query_comp_cntr_caps(context.get(), &caps, sizeof caps);
        if (error == EOPNOTSUPP) {
            abi::CompCntrInitAttr attr{};
            EXPECT_EQ(error_of(create_comp_cntr(context.get(), &attr)), EOPNOTSUPP);
            GTEST_SKIP() << "the kernel has no completion counters";
        }
        ASSERT_EQ(error, 0);
        while (counters.size() < kOperations) {
            abi::CompCntrInitAttr attr{};
            counters.push_back(own(create_comp_cntr(context.get(), &attr), destroy_comp_cntr));
        }
    }

    static int attach(ibv_qp* qp, const Counter& counter, std::uint32_t operations) {
        abi::CompCntrAttachAttr attr{0, operations};
        return qp_attach_comp_cntr(qp, counter.get(), &attr);
    }

    // A QP that is its own peer, with a counter for each operation.
    Handle<ibv_qp> create_counted_qp() const {
        Handle<ibv_qp> qp = create_qp();
        for (int operation = 0; operation < kOperations; ++operation) {
            EXPECT_EQ(attach(qp.get(), counters[operation], 1U << operation), 0);
        }
        make_ready(qp.get());
        return qp;
    }

    void post(ibv_qp* qp, ibv_wr_opcode opcode, unsigned flags, std::uint32_t rkey) const {
        ibv_sge local = sge(0, opcode == IBV_WR_SEND ? 0 : 2000);
        ibv_send_wr request{};
        request.opcode = opcode;
        request.send_flags = flags;
        request.sg_list = &local;
        request.num_sge = 1;
        request.wr.rdma = {sge(2048, 0).addr, rkey};
        ibv_send_wr* bad_wr = nullptr;
        ASSERT_EQ(ibv_post_send(qp, &request, &bad_wr), 0);
    }

    Counts read(CntrEntry entry) const {
        Counts counts;
        for (const Counter& counter : counters) {
            EXPECT_EQ(read_comp_cntr(counter.get(), entry, counts.emplace_back()), 0);
        }
        return counts;
    }

    void expect_soon(CntrEntry entry, const Counts& counts) const {
        eventually([&] { return read(entry) == counts; });
        EXPECT_EQ(read(entry), counts);
    }

    abi::CompCntrCaps caps{};
    std::vector<Counter> counters;
};

TEST_F(CompCntrTest, CapabilitiesNameEachOperation) {
    EXPECT_EQ(caps.max_value, UINT64_MAX);
    EXPECT_EQ(caps.max_counters, 65536U);
    EXPECT_EQ(caps.supported_qp_attach_ops, (1U << kOperations) - 1);
    abi::CompCntrInitAttr of_bytes{0, 1, 0};
    EXPECT_EQ(error_of(create_comp_cntr(context.get(), &of_bytes)), EOPNOTSUPP);
}

TEST_F(CompCntrTest, CountsEachOperationSignalledOrNot) {
    const auto qp = create_counted_qp();
    Counts expected(kOperations);
    for (const unsigned flags : {0U, unsigned{IBV_SEND_SIGNALED}}) {
        for (const auto& [opcode, near, far] : {std::tuple{IBV_WR_SEND, kSend, kRecv},
                                                {IBV_WR_RDMA_READ, kRead, kRemoteRead},
                                                {IBV_WR_RDMA_WRITE, kWrite, kRemoteWrite}}) {
            if (far == kRecv) {
                ASSERT_EQ(post_receive(qp.get()), 0);
            }
            post(qp.get(), opcode, flags, mr->rkey);
            ++expected[near];
            ++expected[far];
            expect_soon(kCompletions, expected);
        }
    }
    EXPECT_EQ(read(kErrors), Counts(kOperations));
}

TEST_F(CompCntrTest, CountsFailedAndFlushedRequestsAsErrors) {
    const auto first = create_qp();
    const auto second = create_qp();
    for (int operation = 0; operation < kOperations; ++operation) {
        ASSERT_EQ(attach(first.get(), counters[operation], 1U << operation), 0);
        ASSERT_EQ(attach(second.get(), counters[operation], 1U << operation), 0);
    }
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE}) {
        make_ready(first.get(), second.get());
        make_ready(second.get(), first.get());
        ASSERT_EQ(post_receive(second.get()), 0);
        post(first.get(), opcode, 0, mr->rkey + 1);
        post(first.get(), IBV_WR_SEND, 0, 0);
        expect_soon(kErrors, opcode == IBV_WR_RDMA_READ ? Counts{1, 1, 1, 1, 0, 0}
                                                        : Counts{2, 2, 1, 1, 1, 1});
        ASSERT_EQ(move_to(first.get(), IBV_QPS_RESET), 0);
        ASSERT_EQ(move_to(second.get(), IBV_QPS_RESET), 0);
    }
    EXPECT_EQ(read(kCompletions), Counts(kOperations));
}

TEST_F(CompCntrTest, IsSetAndIncrementedAndWraps) {
    abi::CompCntr* sends = counters[kSend].get();
    EXPECT_EQ(modify_comp_cntr(sends, kCompletions, kSet, UINT64_MAX - 1), 0);
    EXPECT_EQ(modify_comp_cntr(sends, kCompletions, kIncrement, 5), 0);
    EXPECT_EQ(modify_comp_cntr(sends, kErrors, kSet, 1ULL << 40), 0);
    EXPECT_EQ(modify_comp_cntr(sends, kErrors, kIncrement, 7), 0);
    const auto qp = create_counted_qp();
    ASSERT_EQ(post_receive(qp.get()), 0);
    post(qp.get(), IBV_WR_SEND, 0, 0);
    expect_soon(kCompletions, {4, 1, 0, 0, 0, 0});
    EXPECT_EQ(read(kErrors), (Counts{(1ULL << 40) + 7, 0, 0, 0, 0, 0}));
}

TEST_F(CompCntrTest, IsAttachedOnceUntilInitAndOutlivesItsQp) {
    auto qp = create_qp();
    ASSERT_EQ(attach(qp.get(), counters[0], 1 << kSend | 1 << kRecv), 0);
    EXPECT_EQ(attach(qp.get(), counters[1], 1 << kRecv), EBUSY);
    EXPECT_EQ(attach(qp.get(), counters[1], 0), EINVAL);
    EXPECT_EQ(attach(qp.get(), counters[1], 1 << kOperations), EOPNOTSUPP);
    ASSERT_EQ(move_to(qp.get(), IBV_QPS_INIT), 0);
    EXPECT_EQ(attach(qp.get(), counters[1], 1 << kRead), 0);
    make_ready(qp.get());
    EXPECT_EQ(attach(qp.get(), counters[2], 1 << kWrite), EINVAL);
    ASSERT_EQ(destroy_comp_cntr(counters[0].get()), EBUSY);
    qp.reset();
    EXPECT_EQ(destroy_comp_cntr(counters[0].release()), 0);
}

}  // namespace
}  // namespace softib::test
