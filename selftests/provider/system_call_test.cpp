// SPDX-License-Identifier: GPL-2.0
// Tests which system calls the provider makes, and what it does when they fail.
#include <dlfcn.h>
#include <rdma/ib_user_verbs.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <utility>

#include "fixture.hpp"
#include "system_call_tracer.hpp"
#include "verbs/qp.hpp"

namespace softib::test {
namespace {

#ifdef SYS_mmap2
constexpr long kMmap = SYS_mmap2;
#else
constexpr long kMmap = SYS_mmap;
#endif

class SystemCallTest : public ProviderTest {
protected:
    void SetUp() override {
        if (prctl(PR_GET_SECCOMP) < 0) {
            GTEST_SKIP() << "this kernel has no seccomp";
        }
    }

    bool maps_ring(const seccomp_data& call) const {
        return call.nr == kMmap && int(call.args[4]) == context->cmd_fd;
    }
};

Interceptor failing(long number, int error) {
    return [=](const seccomp_data& call) { return call.nr == number ? error : 0; };
}

// The ring is idle, so the module leaves its flag alone while the test sets it both ways.
void expect_doorbell_follows_flag(const Ring& ring, const std::function<int()>& post) {
    int error = 0;
    ring.flags() &= ~SOFTIB_RING_NEED_DOORBELL;
    EXPECT_EQ(trace([&] { error = post(); }), SystemCalls{});
    EXPECT_EQ(error, 0);
    ring.flags() |= SOFTIB_RING_NEED_DOORBELL;
    EXPECT_EQ(trace([&] { error = post(); }), SystemCalls{SYS_ioctl});
    EXPECT_EQ(error, 0);
}

int ask_for_an_unknown_ring_abi(const seccomp_data& call) {
    struct Request {
        ib_uverbs_cmd_hdr header;
        std::uint64_t response;
        softib_alloc_context_req module_request;
    };
    if (call.nr == SYS_write && call.args[2] == sizeof(Request)) {
        auto* request = reinterpret_cast<Request*>(call.args[1]);
        if (request->header.command == IB_USER_VERBS_CMD_GET_CONTEXT) {
            request->module_request.ring_abi = SOFTIB_RING_ABI_VERSION + 1000;
        }
    }
    return 0;
}

TEST_F(SystemCallTest, PollingAndArmingMakeNoSystemCall) {
    const auto qp = create_ready_qp();
    ASSERT_EQ(ibv_req_notify_cq(cq.get(), 0), 0);
    ASSERT_EQ(post_write(qp.get()), 0);
    ASSERT_TRUE(eventually([&] { return readable(channel->fd); }));

    std::array<int, 4> results{};
    const SystemCalls calls = trace([&] {
        ibv_wc completion{};
        results = {ibv_poll_cq(cq.get(), 1, &completion), ibv_poll_cq(cq.get(), 1, &completion),
                   ibv_req_notify_cq(cq.get(), 1), ibv_req_notify_cq(cq.get(), 0)};
    });
    EXPECT_EQ(calls, SystemCalls{});
    EXPECT_EQ(results, (std::array{1, 0, 0, 0}));
}

TEST_F(SystemCallTest, SendRingsTheDoorbellOnlyWhenAsked) {
    const auto qp = create_ready_qp();
    const Ring& ring = Qp::from(qp.get()).sq.ring();
    ASSERT_TRUE(eventually([&] { return ring.flags() & SOFTIB_RING_NEED_DOORBELL; }));
    std::uint64_t id = 0;
    expect_doorbell_follows_flag(ring, [&] { return post_write(qp.get(), ++id); });
    EXPECT_EQ(next_completion().wr_id, 1U);
    EXPECT_EQ(next_completion().wr_id, 2U);
}

TEST_F(SystemCallTest, LazyDoorbellRingsOnTheSecondEmptyPollOrOnArming) {
    auto qp = create_ready_qp();
    const Ring& ring = Qp::from(qp.get()).sq.ring();
    const auto post_lazily = [&] {
        ASSERT_TRUE(eventually([&] { return ring.flags() & SOFTIB_RING_NEED_DOORBELL; }));
        ring.flags() = SOFTIB_RING_LAZY_DOORBELL;
        EXPECT_EQ(trace([&] { post_write(qp.get()); }), SystemCalls{});
    };
    ibv_wc completion{};
    const auto poll = [&] { EXPECT_EQ(ibv_poll_cq(cq.get(), 1, &completion), 0); };

    post_lazily();
    EXPECT_EQ(trace(poll), SystemCalls{});
    EXPECT_EQ(trace(poll), SystemCalls{SYS_ioctl});
    EXPECT_EQ(next_completion().status, IBV_WC_SUCCESS);
    post_lazily();
    EXPECT_EQ(trace([&] { ibv_req_notify_cq(cq.get(), 1); }), SystemCalls{SYS_ioctl});
    EXPECT_EQ(next_completion().status, IBV_WC_SUCCESS);
    post_lazily();
    qp.reset();
    EXPECT_EQ(trace([&] { ibv_req_notify_cq(cq.get(), 1); }), SystemCalls{});
}

TEST_F(SystemCallTest, ReceiveRingsTheDoorbellOnlyWhenAsked) {
    const auto qp = create_qp();
    ASSERT_EQ(move_to(qp.get(), IBV_QPS_INIT), 0);
    expect_doorbell_follows_flag(Qp::from(qp.get()).rq.ring(),
                                 [&] { return post_receive(qp.get()); });
}

TEST_F(SystemCallTest, BatchRingsTheDoorbellOnceAndOnlyWhenAsked) {
    ibv_qp_init_attr_ex request = extended_request(IBV_QPT_RC, IBV_QP_EX_WITH_RDMA_WRITE);
    const auto qp = own(ibv_create_qp_ex(context.get(), &request), ibv_destroy_qp);
    make_ready(qp.get());
    const Ring& ring = Qp::from(qp.get()).sq.ring();
    ASSERT_TRUE(eventually([&] { return ring.flags() & SOFTIB_RING_NEED_DOORBELL; }));
    expect_doorbell_follows_flag(ring, [extended = ibv_qp_to_qp_ex(qp.get())] {
        ibv_wr_start(extended);
        ibv_wr_rdma_write(extended, 0, 0);
        ibv_wr_rdma_write(extended, 0, 0);
        return ibv_wr_complete(extended);
    });
}

TEST_F(SystemCallTest, PostingToAnSrqMakesNoSystemCall) {
    const auto srq = create_srq();
    int error = -1;
    EXPECT_EQ(trace([&] { error = post_receive(srq.get()); }), SystemCalls{});
    EXPECT_EQ(error, 0);
}

TEST_F(SystemCallTest, FailedMappingLeavesQueuesAtTheirOldSize) {
    const auto srq = create_srq();
    const auto qp = create_ready_qp();
    ibv_srq_attr attr{100, 0, 0};
    std::array<int, 2> errors{};
    trace(
        [&] {
            errors = {ibv_resize_cq(cq.get(), 1000),
                      ibv_modify_srq(srq.get(), &attr, IBV_SRQ_MAX_WR)};
        },
        [&](const seccomp_data& call) { return maps_ring(call) ? ENFILE : 0; });
    EXPECT_EQ(errors, (std::array{ENFILE, ENFILE}));
    EXPECT_EQ(cq->cqe, 128);
    ASSERT_EQ(post_write(qp.get(), 1), 0);
    EXPECT_EQ(next_completion().wr_id, 1U);
    ASSERT_EQ(ibv_query_srq(srq.get(), &attr), 0);
    EXPECT_EQ(attr.max_wr, 4U);
    EXPECT_EQ(post_receive(srq.get()), 0);
}

TEST_F(SystemCallTest, FailedMappingLeavesNoSrq) {
    ibv_srq_init_attr request{nullptr, {1, 1, 0}};
    int error = 0;
    trace([&] { error = error_of(ibv_create_srq(pd.get(), &request)); },
          [&](const seccomp_data& call) { return maps_ring(call) ? ENFILE : 0; });
    EXPECT_EQ(error, ENFILE);
    mr.reset();
    EXPECT_EQ(ibv_dealloc_pd(pd.release()), 0);
}

TEST_F(SystemCallTest, WrongRingAbiIsRefusedWithAMessage) {
    int error = 0;
    testing::internal::CaptureStderr();
    trace([&] { error = error_of(open_device()); }, ask_for_an_unknown_ring_abi);
    const std::string words = testing::internal::GetCapturedStderr();

    EXPECT_TRUE(error == EPROTO || error == EPROTONOSUPPORT) << error;
    for (const std::string& part :
         {std::string(context->device->name), "ring ABI " + std::to_string(SOFTIB_RING_ABI_VERSION),
          std::string("Update the provider")}) {
        EXPECT_NE(words.find(part), std::string::npos) << part << " is not in: " << words;
    }
}

TEST_F(SystemCallTest, FailedMappingLeavesNoQp) {
    ibv_qp_init_attr request = qp_request(IBV_QPT_RC);
    int error = 0;
    int mappings = 0;
    trace(
        [&] { error = error_of(ibv_create_qp(pd.get(), &request)); },
        [&](const seccomp_data& call) { return maps_ring(call) && ++mappings == 2 ? ENFILE : 0; });
    EXPECT_EQ(error, ENFILE);
    EXPECT_EQ(ibv_destroy_cq(cq.release()), 0);
}

// Every command to a removed device fails with EIO.
TEST_F(SystemCallTest, RemovedDeviceFailsDestroyUnlessTheUserAllowsIt) {
    ibv_ah_attr address = own_address();
    ibv_ah* ah = own(ibv_create_ah(pd.get(), &address), ibv_destroy_ah).release();
    ibv_qp* qp = create_qp().release();
    std::array<int, 5> results{};
    const auto destroy_all = [&, cq = cq.release(), mr = mr.release(), pd = pd.release()] {
        results = {ibv_destroy_ah(ah), ibv_destroy_qp(qp), ibv_destroy_cq(cq), ibv_dereg_mr(mr),
                   ibv_dealloc_pd(pd)};
    };

    // libibverbs sets this from RDMAV_ALLOW_DISASSOC_DESTROY.
    auto* allows = static_cast<bool*>(dlsym(RTLD_DEFAULT, "verbs_allow_disassociate_destroy"));
    ASSERT_NE(allows, nullptr);
    const bool allowed = std::exchange(*allows, false);
    trace(destroy_all, failing(SYS_ioctl, EIO));
    ASSERT_EQ(results, (std::array{EIO, EIO, EIO, EIO, EIO}));
    *allows = true;
    trace(destroy_all, failing(SYS_ioctl, EIO));
    EXPECT_EQ(results, (std::array{0, 0, 0, 0, 0}));
    *allows = allowed;
}

}  // namespace
}  // namespace softib::test
