// SPDX-License-Identifier: GPL-2.0
// Tests the verbs of CQs, QPs, SRQs and AHs.
#include <chrono>
#include <cstring>
#include <future>

#include "fixture.hpp"

namespace softib::test {
namespace {

class QueuesTest : public ProviderTest {
protected:
    // Sends "hello" from the QP to itself, and returns the receive's completion.
    ibv_wc exchange(ibv_qp* qp, ibv_send_wr send) {
        ibv_sge destination = sge(kInbox, 100);
        ibv_recv_wr receive{7, nullptr, &destination, 1};
        ibv_recv_wr* bad_receive = nullptr;
        EXPECT_EQ(ibv_post_recv(qp, &receive, &bad_receive), 0);

        std::memcpy(memory.data(), "hello", 6);
        ibv_sge source = sge(0, 6);
        send.opcode = IBV_WR_SEND_WITH_IMM;
        send.imm_data = kImmediate;
        send.sg_list = &source;
        send.num_sge = 1;
        ibv_send_wr* bad_send = nullptr;
        EXPECT_EQ(ibv_post_send(qp, &send, &bad_send), 0);

        const ibv_wc completion = next_completion();
        EXPECT_EQ(completion.status, IBV_WC_SUCCESS);
        EXPECT_EQ(completion.opcode, IBV_WC_RECV);
        EXPECT_EQ(completion.wr_id, 7U);
        EXPECT_EQ(completion.qp_num, qp->qp_num);
        EXPECT_EQ(completion.imm_data, kImmediate);
        return completion;
    }

    // Leaves one completion in the CQ, and one event unacknowledged.
    void complete_a_write(ibv_qp* qp, std::uint64_t id) {
        ASSERT_EQ(ibv_req_notify_cq(cq.get(), 0), 0);
        ASSERT_EQ(post_write(qp, id), 0);
        ASSERT_TRUE(eventually([&] { return readable(channel->fd); }));
        ibv_cq* source = nullptr;
        void* source_context = nullptr;
        ASSERT_EQ(ibv_get_cq_event(channel.get(), &source, &source_context), 0);
        EXPECT_EQ(source, cq.get());
        EXPECT_EQ(source_context, &memory);
    }

    static void expect_destroy_waits(const std::function<int()>& destroy,
                                     const std::function<void()>& acknowledge) {
        auto result = std::async(std::launch::async, destroy);
        ASSERT_EQ(result.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
        acknowledge();
        EXPECT_EQ(result.get(), 0);
    }

    static constexpr std::size_t kInbox = 1000;
    static constexpr std::uint32_t kImmediate = 0x01020304;
};

TEST_F(QueuesTest, CreationReportsRealCapacities) {
    EXPECT_EQ(cq->cqe, 128);
    ibv_qp_init_attr request = qp_request(IBV_QPT_RC);
    const auto qp = own(ibv_create_qp(pd.get(), &request), ibv_destroy_qp);
    EXPECT_EQ(request.cap.max_send_wr, 8U);
    EXPECT_EQ(request.cap.max_recv_wr, 4U);
    EXPECT_GE(request.cap.max_inline_data, 20U);

    ASSERT_EQ(move_to(qp.get(), IBV_QPS_INIT), 0);
    for (std::uint32_t i = 0; i < request.cap.max_recv_wr; ++i) {
        ASSERT_EQ(post_receive(qp.get()), 0);
    }
    EXPECT_EQ(post_receive(qp.get()), ENOMEM);
}

TEST_F(QueuesTest, QpMayHaveNoReceiveQueue) {
    ibv_qp_init_attr request = qp_request(IBV_QPT_RC);
    request.cap.max_recv_wr = 0;
    const auto qp = own(ibv_create_qp(pd.get(), &request), ibv_destroy_qp);
    ASSERT_EQ(move_to(qp.get(), IBV_QPS_INIT), 0);
    EXPECT_EQ(post_receive(qp.get()), ENOMEM);
}

TEST_F(QueuesTest, BadCreationIsRefused) {
    ibv_device_attr limits{};
    ASSERT_EQ(ibv_query_device(context.get(), &limits), 0);
    EXPECT_EQ(error_of(ibv_create_cq(context.get(), limits.max_cqe + 1, nullptr, nullptr, 0)),
              EINVAL);
    ibv_qp_init_attr too_deep = qp_request(IBV_QPT_RC);
    too_deep.cap.max_send_wr = limits.max_qp_wr + 1;
    EXPECT_EQ(error_of(ibv_create_qp(pd.get(), &too_deep)), EINVAL);
    ibv_qp_init_attr without_cq = qp_request(IBV_QPT_RC);
    without_cq.recv_cq = nullptr;
    EXPECT_EQ(error_of(ibv_create_qp(pd.get(), &without_cq)), EINVAL);
    ibv_ah_attr without_port{};
    EXPECT_EQ(error_of(ibv_create_ah(pd.get(), &without_port)), EINVAL);
}

TEST_F(QueuesTest, QueryReturnsWhatModifySet) {
    const auto qp = create_ready_qp();
    ibv_qp_attr attr{};
    ibv_qp_init_attr init{};
    ASSERT_EQ(ibv_query_qp(qp.get(), &attr, IBV_QP_STATE, &init), 0);
    EXPECT_EQ(attr.qp_state, IBV_QPS_RTS);
    EXPECT_EQ(attr.path_mtu, IBV_MTU_1024);
    EXPECT_EQ(attr.dest_qp_num, qp->qp_num);
    EXPECT_EQ(attr.sq_psn, kPsn);
    EXPECT_EQ(attr.rq_psn, kPsn);
    EXPECT_EQ((std::vector<int>{attr.max_rd_atomic, attr.max_dest_rd_atomic, attr.min_rnr_timer,
                                attr.timeout, attr.retry_cnt, attr.rnr_retry}),
              (std::vector{2, 4, 12, 18, 6, 7}));
    const ibv_ah_attr address = own_address();
    EXPECT_EQ(attr.ah_attr.dlid, address.dlid);
    EXPECT_EQ(attr.ah_attr.grh.dgid.global.interface_id, address.grh.dgid.global.interface_id);
    EXPECT_EQ(attr.ah_attr.grh.hop_limit, address.grh.hop_limit);
    EXPECT_EQ(init.qp_context, pd.get());
    EXPECT_EQ(init.send_cq, cq.get());
    EXPECT_EQ(init.qp_type, IBV_QPT_RC);
    EXPECT_EQ(init.cap.max_send_wr, 8U);
}

TEST_F(QueuesTest, StateDecidesWhatMayBePosted) {
    const auto qp = create_qp();
    EXPECT_EQ(move_to(qp.get(), IBV_QPS_RTS), EINVAL);
    bool is_new = true;
    for (const ibv_qp_state state :
         {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_ERR, IBV_QPS_RESET}) {
        ASSERT_EQ(move_to(qp.get(), state), 0) << state;
        EXPECT_EQ(post_receive(qp.get()), state == IBV_QPS_RESET && !is_new ? EINVAL : 0) << state;
        is_new = false;
        EXPECT_EQ(post_write(qp.get()), state < IBV_QPS_RTS ? EINVAL : 0) << state;
    }
}

TEST_F(QueuesTest, ReceivePostedInResetServesTheFirstMessage) {
    const auto qp = create_qp();
    ASSERT_EQ(post_receive(qp.get()), 0);
    make_ready(qp.get());
    ibv_send_wr send{};
    send.opcode = IBV_WR_SEND;
    ibv_send_wr* bad_wr = nullptr;
    ASSERT_EQ(ibv_post_send(qp.get(), &send, &bad_wr), 0);
    const ibv_wc received = next_completion();
    EXPECT_EQ(received.status, IBV_WC_SUCCESS);
    EXPECT_EQ(received.opcode, IBV_WC_RECV);
}

TEST_F(QueuesTest, RefusedResetLeavesTheQpUsable) {
    const auto qp = create_ready_qp();
    ibv_qp_attr reset{};
    ASSERT_EQ(ibv_modify_qp(qp.get(), &reset, IBV_QP_STATE | IBV_QP_SQ_PSN), EINVAL);
    ASSERT_EQ(post_write(qp.get()), 0);
    EXPECT_EQ(next_completion().status, IBV_WC_SUCCESS);
}

TEST_F(QueuesTest, RcCarriesInlineData) {
    const auto qp = create_ready_qp();
    ibv_send_wr send{};
    send.send_flags = IBV_SEND_INLINE;
    EXPECT_EQ(exchange(qp.get(), send).byte_len, 6U);
    EXPECT_STREQ(&memory[kInbox], "hello");
}

TEST_F(QueuesTest, UdGoesWhereItsAddressHandleSays) {
    const auto qp = create_ready_qp(IBV_QPT_UD);
    ibv_ah_attr address = own_address();
    auto ah = own(ibv_create_ah(pd.get(), &address), ibv_destroy_ah);
    ibv_send_wr send{};
    send.wr.ud = {ah.get(), qp->qp_num, kQkey};
    const ibv_wc completion = exchange(qp.get(), send);
    EXPECT_EQ(completion.src_qp, qp->qp_num);
    EXPECT_EQ(completion.slid, address.dlid);
    EXPECT_TRUE(completion.wc_flags & IBV_WC_GRH);
    EXPECT_STREQ(&memory[kInbox + sizeof(ibv_grh)], "hello");
    EXPECT_EQ(ibv_destroy_ah(ah.release()), 0);
}

TEST_F(QueuesTest, ResetAndDestroyRemoveOnlyThatQpsCompletions) {
    const auto reset = create_ready_qp();
    const auto kept = create_ready_qp();
    auto destroyed = create_ready_qp();
    for (ibv_qp* qp : {reset.get(), kept.get(), destroyed.get()}) {
        ASSERT_NO_FATAL_FAILURE(complete_a_write(qp, qp->qp_num));
        ibv_ack_cq_events(cq.get(), 1);
    }
    ASSERT_EQ(move_to(reset.get(), IBV_QPS_RESET), 0);
    ASSERT_EQ(ibv_destroy_qp(destroyed.release()), 0);

    std::array<ibv_wc, 3> left{};
    ASSERT_EQ(ibv_poll_cq(cq.get(), left.size(), left.data()), 1);
    EXPECT_EQ(left[0].wr_id, kept->qp_num);
}

TEST_F(QueuesTest, CqOutlivesItsQpsAndItsEvents) {
    auto qp = create_ready_qp();
    ASSERT_EQ(ibv_destroy_cq(cq.get()), EBUSY);
    ASSERT_NO_FATAL_FAILURE(complete_a_write(qp.get(), 0));
    qp.reset();
    ibv_cq* doomed = cq.release();
    expect_destroy_waits([&] { return ibv_destroy_cq(doomed); },
                         [&] { ibv_ack_cq_events(doomed, 1); });
}

TEST_F(QueuesTest, QpOutlivesItsEvents) {
    auto qp = create_ready_qp();
    ibv_qp_attr drain{};
    drain.qp_state = IBV_QPS_SQD;
    drain.en_sqd_async_notify = 1;
    ASSERT_EQ(ibv_modify_qp(qp.get(), &drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
    ibv_async_event event = next_event(context.get());
    EXPECT_EQ(event.event_type, IBV_EVENT_SQ_DRAINED);
    EXPECT_EQ(event.element.qp, qp.get());
    expect_destroy_waits([&] { return ibv_destroy_qp(qp.release()); },
                         [&] { ibv_ack_async_event(&event); });
}

TEST_F(QueuesTest, UcCarriesASend) {
    const auto qp = create_ready_qp(IBV_QPT_UC);
    EXPECT_EQ(exchange(qp.get(), {}).byte_len, 6U);
}

TEST_F(QueuesTest, QueryReturnsTheAlternatePath) {
    const auto qp = create_ready_qp();
    ibv_qp_attr attr{};
    attr.alt_ah_attr = own_address();
    attr.alt_ah_attr.sl = 3;
    attr.alt_port_num = kPort;
    attr.alt_timeout = 17;
    attr.path_mig_state = IBV_MIG_REARM;
    ASSERT_EQ(ibv_modify_qp(qp.get(), &attr, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE), 0);
    ibv_qp_init_attr init{};
    ASSERT_EQ(ibv_query_qp(qp.get(), &attr, IBV_QP_ALT_PATH, &init), 0);
    EXPECT_EQ(attr.path_mig_state, IBV_MIG_REARM);
    EXPECT_EQ(attr.alt_ah_attr.dlid, own_address().dlid);
    EXPECT_EQ((std::vector<int>{attr.alt_ah_attr.sl, attr.alt_ah_attr.grh.hop_limit,
                                attr.alt_port_num, attr.alt_timeout}),
              (std::vector<int>{3, 9, kPort, 17}));
}

TEST_F(QueuesTest, QpOutlivesItsMulticastGroups) {
    auto qp = create_qp(IBV_QPT_UD);
    const ibv_gid group{{0xff, 0x12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
    ASSERT_EQ(ibv_attach_mcast(qp.get(), &group, 0xc123), 0);
    ASSERT_EQ(ibv_destroy_qp(qp.get()), EBUSY);
    EXPECT_EQ(ibv_detach_mcast(qp.get(), &group, 0xc124), EINVAL);
    EXPECT_EQ(ibv_detach_mcast(qp.get(), &group, 0xc123), 0);
    EXPECT_EQ(ibv_destroy_qp(qp.release()), 0);
}

TEST_F(QueuesTest, ResizedCqKeepsItsCompletionsAndStillArms) {
    const auto qp = create_ready_qp();
    for (const std::uint64_t id : {1, 2}) {
        ASSERT_NO_FATAL_FAILURE(complete_a_write(qp.get(), id));
        ibv_ack_cq_events(cq.get(), 1);
        ASSERT_EQ(ibv_resize_cq(cq.get(), 1000), 0);
    }
    EXPECT_EQ(ibv_resize_cq(cq.get(), 1), EINVAL);
    EXPECT_EQ(cq->cqe, 1024);
    EXPECT_EQ(next_completion().wr_id, 1U);
    EXPECT_EQ(next_completion().wr_id, 2U);
}

TEST_F(QueuesTest, ModerationDelaysTheEventByItsPeriod) {
    ibv_modify_cq_attr moderation{IBV_CQ_ATTR_MODERATE, {2, 60'000}};
    ASSERT_EQ(ibv_modify_cq(cq.get(), &moderation), 0);
    const auto qp = create_ready_qp();
    const auto start = std::chrono::steady_clock::now();
    ASSERT_NO_FATAL_FAILURE(complete_a_write(qp.get(), 0));
    ibv_ack_cq_events(cq.get(), 1);
    EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(60));
}

TEST_F(QueuesTest, SrqHoldsWhatItReportsBeforeAndAfterAResize) {
    const auto srq = create_srq();
    EXPECT_EQ(srq->srq_context, pd.get());
    const auto fill = [&] {
        int taken = 0;
        while (post_receive(srq.get()) == 0) {
            ++taken;
        }
        return taken;
    };
    EXPECT_EQ(fill(), 4);
    ibv_srq_attr attr{2, 0, 0};
    EXPECT_EQ(ibv_modify_srq(srq.get(), &attr, IBV_SRQ_MAX_WR), EINVAL);
    attr = {9, 0, 3};
    ASSERT_EQ(ibv_modify_srq(srq.get(), &attr, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT), 0);
    EXPECT_EQ(attr.max_wr, 16U);
    EXPECT_EQ(fill(), 12);
    attr = {};
    ASSERT_EQ(ibv_query_srq(srq.get(), &attr), 0);
    EXPECT_EQ((std::array{attr.max_wr, attr.srq_limit}), (std::array{16U, 3U}));
    std::uint32_t number = 0;
    EXPECT_EQ(ibv_get_srq_num(srq.get(), &number), EOPNOTSUPP);
}

TEST_F(QueuesTest, SrqOutlivesItsQpsAndItsEvents) {
    auto srq = create_srq();
    ibv_qp_init_attr request = qp_request(IBV_QPT_RC);
    request.srq = srq.get();
    auto qp = own(ibv_create_qp(pd.get(), &request), ibv_destroy_qp);
    make_ready(qp.get());
    EXPECT_EQ(request.cap.max_recv_wr, 0U);
    EXPECT_EQ(post_receive(qp.get()), EINVAL);
    ASSERT_EQ(ibv_destroy_srq(srq.get()), EBUSY);

    ASSERT_EQ(post_receive(srq.get(), 7), 0);
    ibv_srq_attr limit{0, 0, 1};
    ASSERT_EQ(ibv_modify_srq(srq.get(), &limit, IBV_SRQ_LIMIT), 0);
    ibv_send_wr send{};
    send.opcode = IBV_WR_SEND;
    ibv_send_wr* bad_wr = nullptr;
    ASSERT_EQ(ibv_post_send(qp.get(), &send, &bad_wr), 0);
    EXPECT_EQ(next_completion().wr_id, 7U);
    ibv_async_event event = next_event(context.get());
    EXPECT_EQ(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
    EXPECT_EQ(event.element.srq, srq.get());
    qp.reset();
    expect_destroy_waits([&] { return ibv_destroy_srq(srq.release()); },
                         [&] { ibv_ack_async_event(&event); });
}

}  // namespace
}  // namespace softib::test
