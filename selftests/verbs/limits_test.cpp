// SPDX-License-Identifier: GPL-2.0
// The device grants what it reports, and refuses one more.
#include "support/pair_test.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kMostInline = 512;

// Zero if the QP could be made.
int creation_error(const std::function<void(ibv_qp_init_attr&)>& change) {
    const CompletionQueue queue(1);
    ibv_qp_init_attr wanted = creation_attributes({.depth = 1}, queue.get(), queue.get());
    change(wanted);
    const QpHandle qp(ibv_create_qp(device().domain(), &wanted));
    return qp ? 0 : errno;
}

// Others on the machine, the kernel included, may hold a few.
template <typename Handle, typename Make>
void expect_count_enforced(int limit, Make make) {
    constexpr int kHeldByOthers = 32;
    std::vector<Handle> held;
    while (std::ssize(held) <= limit && held.emplace_back(make())) {
    }
    const int error = errno;
    ASSERT_FALSE(held.back()) << "more than " << limit << " were granted";
    EXPECT_EQ(error, ENOMEM);
    EXPECT_GT(std::ssize(held), limit - kHeldByOthers);
    held.front().reset();
    EXPECT_TRUE(Handle(make())) << "a freed one was not granted again";
}

TEST(Limits, ReportedAsDocumented) {
    const ibv_device_attr& limits = device().limits();
    EXPECT_EQ(limits.max_sge, 32);
    EXPECT_EQ(limits.max_qp_wr, 16384);
    EXPECT_EQ(limits.max_cqe, 262144);
    EXPECT_EQ(limits.max_qp_rd_atom, 16);
    EXPECT_EQ(limits.max_qp_init_rd_atom, 16);
    EXPECT_EQ(device().port().max_msg_sz, 1U << 31);
}

TEST(Limits, QueueCapacities) {
    const ibv_device_attr& limits = device().limits();
    const std::vector<std::pair<uint32_t ibv_qp_cap::*, uint32_t>> capacities{
        {&ibv_qp_cap::max_send_wr, limits.max_qp_wr},
        {&ibv_qp_cap::max_recv_wr, limits.max_qp_wr},
        {&ibv_qp_cap::max_send_sge, limits.max_sge},
        {&ibv_qp_cap::max_recv_sge, limits.max_sge},
        {&ibv_qp_cap::max_inline_data, kMostInline}};
    for (const auto& capacity : capacities) {
        for (const uint32_t asked : {capacity.second, capacity.second + 1, ~0U}) {
            EXPECT_EQ(creation_error([&](ibv_qp_init_attr& qp) { qp.cap.*capacity.first = asked; }),
                      asked == capacity.second ? 0 : EINVAL)
                << asked;
        }
    }
}

TEST(Limits, CompletionQueueSize) {
    const int most = device().limits().max_cqe;
    EXPECT_GE(CompletionQueue(most).get()->cqe, most);
    for (const int entries : {most + 1, -1}) {
        EXPECT_EQ(ibv_create_cq(device().context(), entries, nullptr, nullptr, 0), nullptr);
        EXPECT_EQ(errno, EINVAL);
    }
}

TEST(Limits, OtherTransportsAreUnsupported) {
    for (const ibv_qp_type type : {IBV_QPT_UC, IBV_QPT_RAW_PACKET, IBV_QPT_XRC_SEND}) {
        EXPECT_EQ(creation_error([&](ibv_qp_init_attr& qp) { qp.qp_type = type; }), EOPNOTSUPP);
    }
}

TEST(Limits, UnmappedMemoryCannotBeRegistered) {
    EXPECT_EQ(ibv_reg_mr(device().domain(), nullptr, 4096, kAllAccess), nullptr);
    EXPECT_EQ(errno, EFAULT);
}

PAIR_TEST(Limits, FullSendQueueKeepsWhatItAccepted) {
    Connection link({.depth = 8});
    Transfers transfers;
    while (transfers.size() < link.qp.capacity().max_send_wr) {
        transfers.push_back(link.plan(IBV_WR_RDMA_WRITE, {100}));
    }
    const Transfer extra = link.plan(IBV_WR_RDMA_WRITE, {100});
    if (is_requester()) {
        link.qp.move(IBV_QPS_SQD);
        link.post(transfers);
        EXPECT_EQ(link.qp.try_post({link.request(extra)}), ENOMEM);
        link.qp.move(IBV_QPS_RTS);
    }
    link.conclude(transfers);
}

PAIR_TEST(Limits, BadRequestEndsItsList) {
    Connection link({.inline_bytes = 64});
    const ibv_qp_cap capacity = link.qp.capacity();
    Transfer atomic = link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8});
    for (const Transfer& bad :
         {atomic, link.plan(IBV_WR_RDMA_WRITE, Lengths(capacity.max_send_sge + 1, 1)),
          link.plan(IBV_WR_RDMA_WRITE, {capacity.max_inline_data + 1}, {}, IBV_SEND_INLINE),
          link.plan(IBV_WR_RDMA_READ, {8}, {}, IBV_SEND_INLINE)}) {
        const Transfer good = link.plan(IBV_WR_RDMA_WRITE, {100});
        const Transfer unreached = link.plan(IBV_WR_RDMA_WRITE, {100});
        meet();
        if (is_requester()) {
            size_t accepted = 0;
            EXPECT_EQ(
                link.qp.try_post({link.request(good), link.request(bad), link.request(unreached)},
                                 &accepted),
                EINVAL);
            EXPECT_EQ(accepted, 1U);
        }
        link.conclude({good});
    }
    EXPECT_EQ(link.qp.try_post_receive(1, std::vector<ibv_sge>(capacity.max_recv_sge + 1)), EINVAL);
}

TEST(Counts, Domains) {
    expect_count_enforced<Domain>(device().limits().max_pd,
                                  [] { return ibv_alloc_pd(device().context()); });
}

TEST(Counts, AddressHandles) {
    ibv_ah_attr route{};
    route.dlid = device().address().lid;
    route.port_num = device().attachment().port;
    expect_count_enforced<AddressHandle>(device().limits().max_ah,
                                         [&] { return ibv_create_ah(device().domain(), &route); });
}

TEST(Counts, Regions) {
    char byte = 0;
    expect_count_enforced<Region>(device().limits().max_mr,
                                  [&] { return ibv_reg_mr(device().domain(), &byte, 1, 0); });
}

TEST(Counts, CompletionQueues) {
    expect_count_enforced<Owned<ibv_cq, ibv_destroy_cq>>(device().limits().max_cq, [] {
        return ibv_create_cq(device().context(), 1, nullptr, nullptr, 0);
    });
}

TEST(Counts, QueuePairs) {
    const CompletionQueue queue(1);
    ibv_qp_init_attr wanted = creation_attributes({.depth = 1}, queue.get(), queue.get());
    expect_count_enforced<QpHandle>(device().limits().max_qp,
                                    [&] { return ibv_create_qp(device().domain(), &wanted); });
}

}  // namespace
}  // namespace softib::test
