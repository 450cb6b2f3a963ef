// SPDX-License-Identifier: GPL-2.0
// Tests ibv_wr_*(), extended CQs, MWs, XRC, and thread and parent domains.
#include <fcntl.h>
#include <rdma/softib-abi.h>

#include <algorithm>
#include <cstring>

#include "fixture.hpp"
#include "util/clock.hpp"

namespace softib::test {
namespace {

class ExtendedTest : public ProviderTest {
protected:
    static constexpr std::size_t kInbox = 1000;
    static constexpr std::uint64_t kAllOfRc = (IBV_QP_EX_WITH_SEND_WITH_INV << 1) - 1;

    void connect(ibv_qp_init_attr_ex request, const ibv_qp* peer = nullptr) {
        owner = own(ibv_create_qp_ex(context.get(), &request), ibv_destroy_qp);
        make_ready(owner.get(), peer);
        qp = ibv_qp_to_qp_ex(owner.get());
        ASSERT_NE(qp, nullptr);
    }

    // Posts a batch of one signalled request.
    int post(const std::function<void()>& build) {
        ibv_wr_start(qp);
        qp->wr_id = 77;
        qp->wr_flags = IBV_SEND_SIGNALED;
        build();
        return ibv_wr_complete(qp);
    }

    // Runs a request that ends with `opcode`, and returns the completion of its receive, if any.
    ibv_wc run(ibv_wc_opcode opcode, const std::function<void()>& build) {
        EXPECT_EQ(post(build), 0);
        ibv_wc received{};
        for (bool sent = false; !sent || receives != 0;) {
            const ibv_wc completion = next_completion();
            EXPECT_EQ(completion.status, IBV_WC_SUCCESS);
            if (completion.wr_id == 77) {
                EXPECT_EQ(completion.opcode, opcode);
                sent = true;
            } else {
                received = completion;
                --receives;
            }
        }
        return received;
    }

    void expect_message() {
        ibv_sge destination = sge(kInbox, 100);
        ibv_recv_wr receive{0, nullptr, &destination, 1};
        ibv_recv_wr* bad_wr = nullptr;
        ASSERT_EQ(ibv_post_recv(owner.get(), &receive, &bad_wr), 0);
        ++receives;
    }

    std::uint64_t address(std::size_t offset) const { return sge(offset, 0).addr; }

    std::uint64_t word(std::size_t offset) const {
        std::uint64_t value = 0;
        std::memcpy(&value, &memory.at(offset), sizeof value);
        return value;
    }

    Handle<ibv_cq> create_cq(ibv_cq_init_attr_ex request) const {
        request.cqe = 8;
        return own(ibv_cq_ex_to_cq(ibv_create_cq_ex(context.get(), &request)), ibv_destroy_cq);
    }

    ibv_cq_ex* extended_cq() const { return reinterpret_cast<ibv_cq_ex*>(cq.get()); }

    bool start_poll() const {
        ibv_poll_cq_attr attr{};
        return eventually([&] { return ibv_start_poll(extended_cq(), &attr) == 0; });
    }

    Handle<ibv_qp> owner{nullptr, ibv_destroy_qp};
    ibv_qp_ex* qp = nullptr;
    int receives = 0;
};

TEST_F(ExtendedTest, QpIsExtendedOnlyIfAskedAndOnlyWithWhatItsTypeHas) {
    EXPECT_EQ(ibv_qp_to_qp_ex(create_qp().get()), nullptr);
    const auto refusal = [&](ibv_qp_init_attr_ex request) {
        return error_of(ibv_create_qp_ex(context.get(), &request));
    };
    EXPECT_EQ(refusal(extended_request(IBV_QPT_UD, IBV_QP_EX_WITH_RDMA_WRITE)), EOPNOTSUPP);
    EXPECT_EQ(refusal(extended_request(IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_READ)), EOPNOTSUPP);
    for (const std::uint64_t operation : {1ULL << IBV_WR_TSO, 1ULL << 14, 1ULL << 40}) {
        EXPECT_EQ(refusal(extended_request(IBV_QPT_RC, operation)), EOPNOTSUPP) << operation;
    }
    ibv_qp_init_attr_ex request = extended_request(IBV_QPT_UD);
    request.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
    request.create_flags = IBV_QP_CREATE_SCATTER_FCS;
    EXPECT_EQ(refusal(request), EOPNOTSUPP);
    request.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
    EXPECT_EQ(refusal(request), EOPNOTSUPP);
    request.comp_mask = 0;
    EXPECT_EQ(refusal(request), EINVAL);
}

TEST_F(ExtendedTest, SendsTakeEachKindOfData) {
    connect(extended_request(IBV_QPT_RC, kAllOfRc));
    std::memcpy(memory.data(), "abcdef", 6);
    const std::array list{sge(4, 2), sge(0, 1)};
    const std::array<ibv_data_buf, 2> buffers{{{&memory[3], 1}, {&memory[1], 2}}};
    const auto sent = [&](const std::function<void()>& set_data) {
        expect_message();
        const ibv_wc received = run(IBV_WC_SEND, [&] {
            ibv_wr_send(qp);
            set_data();
        });
        return std::string(&memory[kInbox], received.byte_len);
    };
    EXPECT_EQ(sent([&] { ibv_wr_set_sge(qp, mr->lkey, address(1), 2); }), "bc");
    EXPECT_EQ(sent([&] { ibv_wr_set_sge_list(qp, list.size(), list.data()); }), "efa");
    EXPECT_EQ(sent([&] { ibv_wr_set_inline_data(qp, &memory[2], 4); }), "cdef");
    EXPECT_EQ(sent([&] { ibv_wr_set_inline_data_list(qp, buffers.size(), buffers.data()); }),
              "dbc");

    ibv_wr_start(qp);
    ibv_wr_send_imm(qp, 1);
    ibv_wr_abort(qp);
    EXPECT_EQ(post([&] { ibv_wr_send_tso(qp, nullptr, 0, 0); }), EINVAL);
    expect_message();
    EXPECT_EQ(run(IBV_WC_SEND, [&] { ibv_wr_send_imm(qp, 2); }).imm_data, 2U);
}

TEST_F(ExtendedTest, RdmaAndAtomicsReachTheirAddress) {
    connect(extended_request(IBV_QPT_RC, kAllOfRc));
    const auto run_on_word = [&](ibv_wc_opcode opcode, std::size_t local, auto build) {
        return run(opcode, [&] {
            build();
            ibv_wr_set_sge(qp, mr->lkey, address(local), 8);
        });
    };
    const std::uint32_t key = mr->rkey;
    run_on_word(IBV_WC_FETCH_ADD, 0, [&] { ibv_wr_atomic_fetch_add(qp, key, address(8), 5); });
    run_on_word(IBV_WC_COMP_SWAP, 16, [&] { ibv_wr_atomic_cmp_swp(qp, key, address(8), 5, 6); });
    run_on_word(IBV_WC_RDMA_READ, 24, [&] { ibv_wr_rdma_read(qp, key, address(8)); });
    run_on_word(IBV_WC_RDMA_WRITE, 16, [&] { ibv_wr_rdma_write(qp, key, address(32)); });
    expect_message();
    const ibv_wc received =
        run_on_word(IBV_WC_RDMA_WRITE, 8, [&] { ibv_wr_rdma_write_imm(qp, key, address(40), 9); });
    EXPECT_EQ(received.imm_data, 9U);
    EXPECT_EQ((std::array{word(0), word(8), word(16), word(24), word(32), word(40)}),
              (std::array<std::uint64_t, 6>{0, 6, 5, 6, 5, 6}));
}

// rdma-core 44 appended wr_atomic_write to ibv_qp_ex, and rdma-core 45 appended wr_flush.
class AppendedOperationTest : public ExtendedTest {
protected:
    // Connects if libibverbs and the device both know the operation, and expects a refusal if not.
    bool connect_if_known(int release, int operation_bit, int capability_bit) {
        ibv_device_attr_ex attr{};
        EXPECT_EQ(ibv_query_device_ex(context.get(), nullptr, &attr), 0);
        ibv_qp_init_attr_ex request = extended_request(IBV_QPT_RC, 1ULL << operation_bit);
        if (loaded_release() >= release && (attr.device_cap_flags_ex >> capability_bit) & 1) {
            connect(request);
        } else {
            EXPECT_EQ(error_of(ibv_create_qp_ex(context.get(), &request)), EOPNOTSUPP);
        }
        return qp;
    }

    // The headers that this program is built with may lack the function.
    template <class... Arguments>
    void call_appended(std::size_t slot, Arguments... arguments) {
        void (*function)(ibv_qp_ex*, Arguments...) = nullptr;
        const std::size_t offset = offsetof(ibv_qp_ex, wr_abort) + (slot + 1) * sizeof function;
        std::memcpy(&function, reinterpret_cast<std::byte*>(qp) + offset, sizeof function);
        function(qp, arguments...);
    }
};

TEST_F(AppendedOperationTest, AtomicWriteWorksOrIsRefused) {
    if (!connect_if_known(44, 12, 40)) {
        return;
    }
    run(static_cast<ibv_wc_opcode>(SOFTIB_WC_ATOMIC_WRITE),
        [&] { call_appended(0, mr->rkey, address(8), "8 bytes"); });
    EXPECT_STREQ(&memory[8], "8 bytes");
}

TEST_F(AppendedOperationTest, FlushWorksOrIsRefused) {
    if (!connect_if_known(45, 11, 38)) {
        return;
    }
    constexpr int kFlushGlobal = 1 << 8;
    const auto region = own(ibv_reg_mr(pd.get(), memory.data(), 64, kFlushGlobal), ibv_dereg_mr);
    ibv_qp_attr attr{};
    attr.qp_access_flags = kFlushGlobal;
    ASSERT_EQ(ibv_modify_qp(owner.get(), &attr, IBV_QP_ACCESS_FLAGS), 0);
    const auto flush = [&](std::size_t length) {
        constexpr std::uint8_t kGlobal = 1;
        constexpr std::uint8_t kRange = 0;
        call_appended(1, region->rkey, address(8), length, kGlobal, kRange);
    };
    run(static_cast<ibv_wc_opcode>(SOFTIB_WC_FLUSH), [&] { flush(56); });
    ASSERT_EQ(post([&] { flush(57); }), 0);
    ibv_async_event event = next_event(context.get());
    EXPECT_EQ(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
    ibv_ack_async_event(&event);
}

TEST_F(ExtendedTest, Type1WindowGetsANewKeyWithEachBindThatIsPosted) {
    EXPECT_EQ(error_of(ibv_alloc_mw(pd.get(), ibv_mw_type{})), EINVAL);
    auto mw = own(ibv_alloc_mw(pd.get(), IBV_MW_TYPE_1), ibv_dealloc_mw);
    const std::uint32_t first = mw->rkey;
    ibv_mw_bind bind{5, IBV_SEND_SIGNALED, {mr.get(), address(8), 8, IBV_ACCESS_REMOTE_ATOMIC}};
    EXPECT_EQ(ibv_bind_mw(create_qp().get(), mw.get(), &bind), EINVAL);
    EXPECT_EQ(mw->rkey, first);

    connect(extended_request(IBV_QPT_RC, kAllOfRc));
    ASSERT_EQ(ibv_bind_mw(owner.get(), mw.get(), &bind), 0);
    EXPECT_EQ(mw->rkey, ibv_inc_rkey(first));
    EXPECT_EQ(next_completion().wr_id, 5U);
    run(IBV_WC_FETCH_ADD, [&] {
        ibv_wr_atomic_fetch_add(qp, mw->rkey, address(8), 3);
        ibv_wr_set_sge(qp, mr->lkey, address(0), 8);
    });
    EXPECT_EQ(word(8), 3U);
    ASSERT_EQ(ibv_dereg_mr(mr.get()), EBUSY);
    EXPECT_EQ(ibv_dealloc_mw(mw.release()), 0);
    EXPECT_EQ(ibv_dereg_mr(mr.release()), 0);
}

// Only an unbound type 2 MW can be bound, so each successful bind proves that the invalidation
// before it worked.
TEST_F(ExtendedTest, Type2WindowIsFreedByEitherInvalidation) {
    connect(extended_request(IBV_QPT_RC, kAllOfRc));
    const auto mw = own(ibv_alloc_mw(pd.get(), IBV_MW_TYPE_2), ibv_dealloc_mw);
    const ibv_mw_bind_info range{mr.get(), address(0), 8, IBV_ACCESS_REMOTE_READ};
    const std::uint32_t key = ibv_inc_rkey(mw->rkey);
    const auto bind = [&] { ibv_wr_bind_mw(qp, mw.get(), key, &range); };
    run(IBV_WC_BIND_MW, bind);
    EXPECT_EQ(mw->rkey, key);
    run(IBV_WC_LOCAL_INV, [&] { ibv_wr_local_inv(qp, key); });
    run(IBV_WC_BIND_MW, bind);
    expect_message();
    const ibv_wc received = run(IBV_WC_SEND, [&] { ibv_wr_send_inv(qp, key); });
    EXPECT_EQ(received.wc_flags & IBV_WC_WITH_INV, IBV_WC_WITH_INV);
    EXPECT_EQ(received.invalidated_rkey, key);
    run(IBV_WC_BIND_MW, bind);
}

TEST_F(ExtendedTest, XrcTargetLivesWhileAnyHandleToItIsOpen) {
    ibv_xrcd_init_attr domain{IBV_XRCD_INIT_ATTR_FD, -1, O_CREAT};
    EXPECT_EQ(error_of(ibv_open_xrcd(context.get(), &domain)), EINVAL);
    domain.comp_mask |= IBV_XRCD_INIT_ATTR_OFLAGS;
    auto xrcd = own(ibv_open_xrcd(context.get(), &domain), ibv_close_xrcd);
    ibv_srq_init_attr_ex srq_request{
        nullptr,
        {1, 1, 0},
        IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD,
        IBV_SRQT_XRC,
        pd.get(),
        xrcd.get(),
        cq.get(),
        {}};
    EXPECT_EQ(error_of(ibv_create_srq_ex(context.get(), &srq_request)), EINVAL);
    srq_request.comp_mask |= IBV_SRQ_INIT_ATTR_CQ;
    auto srq = own(ibv_create_srq_ex(context.get(), &srq_request), ibv_destroy_srq);

    ibv_qp_init_attr_ex request{};
    request.qp_type = IBV_QPT_XRC_RECV;
    request.comp_mask = IBV_QP_INIT_ATTR_XRCD;
    request.xrcd = xrcd.get();
    auto first = own(ibv_create_qp_ex(context.get(), &request), ibv_destroy_qp);
    ibv_qp_open_attr opening{IBV_QP_OPEN_ATTR_RESERVED - 1, first->qp_num, xrcd.get(), &memory,
                             IBV_QPT_XRC_RECV};
    auto target = own(ibv_open_qp(context.get(), &opening), ibv_destroy_qp);
    EXPECT_EQ(target->qp_context, &memory);
    first.reset();

    connect(extended_request(IBV_QPT_XRC_SEND, IBV_QP_EX_WITH_SEND), target.get());
    make_ready(target.get(), owner.get());
    EXPECT_EQ((std::array{post_receive(owner.get()), post_receive(target.get()),
                          post_write(target.get())}),
              (std::array{EINVAL, EINVAL, EINVAL}));
    std::uint32_t number = 0;
    ASSERT_EQ(ibv_get_srq_num(srq.get(), &number), 0);
    ASSERT_EQ(post_receive(srq.get()), 0);
    ++receives;
    const ibv_wc received = run(IBV_WC_SEND, [&] {
        ibv_wr_send(qp);
        ibv_wr_set_xrc_srqn(qp, number);
    });
    EXPECT_EQ(received.qp_num, opening.qp_num);

    target.reset();
    EXPECT_EQ(error_of(ibv_open_qp(context.get(), &opening)), EINVAL);
    srq.reset();
    EXPECT_EQ(ibv_close_xrcd(xrcd.release()), 0);
}

TEST_F(ExtendedTest, CqGivesEachFieldOfADatagram) {
    ibv_cq_init_attr_ex attr{};
    attr.wc_flags = IBV_WC_STANDARD_FLAGS;
    cq = create_cq(attr);
    const auto receiver = create_ready_qp(IBV_QPT_UD);
    connect(extended_request(IBV_QPT_UD, IBV_QP_EX_WITH_SEND_WITH_IMM));
    ibv_ah_attr path = own_address();
    path.sl = 2;
    const auto ah = own(ibv_create_ah(pd.get(), &path), ibv_destroy_ah);
    ibv_sge destination = sge(kInbox, 100);
    ibv_recv_wr receive{7, nullptr, &destination, 1};
    ibv_recv_wr* bad_wr = nullptr;
    ASSERT_EQ(ibv_post_recv(receiver.get(), &receive, &bad_wr), 0);
    ibv_wr_start(qp);
    ibv_wr_send_imm(qp, 9);
    ibv_wr_set_ud_addr(qp, ah.get(), receiver->qp_num, kQkey);
    ASSERT_EQ(ibv_wr_complete(qp), 0);

    ASSERT_TRUE(start_poll());
    ibv_cq_ex* it = extended_cq();
    using Fields = std::vector<std::uint64_t>;
    EXPECT_EQ((Fields{it->wr_id, it->status, ibv_wc_read_opcode(it), ibv_wc_read_vendor_err(it),
                      ibv_wc_read_byte_len(it), ibv_wc_read_imm_data(it), ibv_wc_read_qp_num(it),
                      ibv_wc_read_src_qp(it), ibv_wc_read_wc_flags(it), ibv_wc_read_slid(it),
                      ibv_wc_read_sl(it), ibv_wc_read_dlid_path_bits(it)}),
              (Fields{7, IBV_WC_SUCCESS, IBV_WC_RECV, 0, sizeof(ibv_grh), 9, receiver->qp_num,
                      owner->qp_num, IBV_WC_GRH | IBV_WC_WITH_IMM, path.dlid, 2, 0}));
    EXPECT_EQ(ibv_next_poll(it), ENOENT);
    ibv_end_poll(it);
}

TEST_F(ExtendedTest, TimestampsLieBetweenReadingsOfTheirClocks) {
    ibv_cq_init_attr_ex attr{};
    attr.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
    cq = create_cq(attr);
    connect(extended_request(IBV_QPT_RC));
    const auto raw_clock = [&] {
        ibv_values_ex values{IBV_VALUES_MASK_RAW_CLOCK, {}};
        EXPECT_EQ(ibv_query_rt_values_ex(context.get(), &values), 0);
        EXPECT_TRUE(values.raw_clock.tv_sec == 0 || sizeof(long) < sizeof(std::uint64_t));
        return std::uint64_t{1'000'000'000} * values.raw_clock.tv_sec + values.raw_clock.tv_nsec;
    };
    const std::uint64_t date = nanoseconds(CLOCK_REALTIME);
    const std::uint64_t before = raw_clock();
    ASSERT_EQ(post_write(owner.get()), 0);
    ASSERT_TRUE(start_poll());
    const std::uint64_t timestamp = ibv_wc_read_completion_ts(extended_cq());
    const std::uint64_t wallclock = ibv_wc_read_completion_wallclock_ns(extended_cq());
    ibv_end_poll(extended_cq());
    EXPECT_TRUE(std::ranges::is_sorted(std::array{before, timestamp, raw_clock()}));
    EXPECT_TRUE(std::ranges::is_sorted(std::array{date, wallclock, nanoseconds(CLOCK_REALTIME)}));
}

TEST_F(ExtendedTest, CqRefusesWhatItLacks) {
    ibv_cq_init_attr_ex attr{};
    attr.cqe = 1;
    attr.wc_flags = IBV_WC_EX_WITH_CVLAN;
    EXPECT_EQ(error_of(ibv_create_cq_ex(context.get(), &attr)), EOPNOTSUPP);
    attr.wc_flags = 0;
    attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
    attr.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
    EXPECT_EQ(error_of(ibv_create_cq_ex(context.get(), &attr)), EOPNOTSUPP);
    attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD;
    attr.parent_domain = pd.get();
    EXPECT_EQ(error_of(ibv_create_cq_ex(context.get(), &attr)), EINVAL);
}

// With a lock, a post inside a batch or a poll inside a poll would never return.
TEST_F(ExtendedTest, ThreadDomainTakesNoLockAndOutlivesItsUsers) {
    ibv_td_init_attr td_attr{};
    auto td = own(ibv_alloc_td(context.get(), &td_attr), ibv_dealloc_td);
    ibv_parent_domain_init_attr parent_attr{};
    EXPECT_EQ(error_of(ibv_alloc_parent_domain(context.get(), &parent_attr)), EINVAL);
    parent_attr.pd = pd.get();
    parent_attr.td = td.get();
    auto parent = own(ibv_alloc_parent_domain(context.get(), &parent_attr), ibv_dealloc_pd);
    ibv_cq_init_attr_ex attr{};
    attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD;
    attr.parent_domain = parent.get();
    cq = create_cq(attr);
    ibv_qp_init_attr_ex request = extended_request(IBV_QPT_RC);
    request.pd = parent.get();
    connect(request);

    ibv_wr_start(qp);
    EXPECT_EQ(post_write(owner.get(), 1), 0);
    ibv_wr_abort(qp);
    EXPECT_TRUE(start_poll());
    EXPECT_EQ(post_write(owner.get(), 2), 0);
    EXPECT_EQ(next_completion().wr_id, 2U);
    ibv_end_poll(extended_cq());

    owner.reset();
    mr.reset();
    EXPECT_EQ(ibv_dealloc_pd(parent.get()), EBUSY);
    cq.reset();
    EXPECT_EQ(ibv_dealloc_td(td.get()), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(pd.get()), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(parent.release()), 0);
    EXPECT_EQ(ibv_dealloc_td(td.release()), 0);
    EXPECT_EQ(ibv_dealloc_pd(pd.release()), 0);
}

}  // namespace
}  // namespace softib::test
