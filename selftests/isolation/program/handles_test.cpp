// SPDX-License-Identifier: GPL-2.0
// Tests with stale or foreign handles, keys and numbers, and with buffers that are unmapped or
// deregistered while in use.
#include <rdma/ib_user_verbs.h>

#include "fixture.hpp"
#include "verbs/ah.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kLength = 2000;

// A verb, and one handle that it passes to the kernel.
struct Use {
    const char* name;
    uint32_t& handle;
    std::function<int()> call;
};

class Handles : public Program {
protected:
    // Each use works with its true handle, so only the false one can have been refused.
    void expect_refusals(const std::vector<Use>& uses) {
        for (const Use& use : uses) {
            std::vector<uint32_t> wrong{device().new_domain()->handle, other_kind_->handle, ~0U};
            wrong.insert(wrong.end(), theirs().handles.begin(), theirs().handles.end());
            const uint32_t right = use.handle;
            for (const uint32_t handle : wrong) {
                use.handle = handle;
                ASSERT_NE(use.call(), 0) << use.name << " took handle " << handle;
            }
            use.handle = right;
            EXPECT_EQ(use.call(), 0) << use.name;
        }
    }

    const Pages page_{kPage};
    ibv_pd* pd_ = checked(ibv_alloc_pd(device().context()), "ibv_alloc_pd");
    ibv_cq* cq_ = checked(ibv_create_cq(device().context(), 4, nullptr, nullptr, 0), "a CQ");

private:
    const Owned<ibv_mw, ibv_dealloc_mw> other_kind_{
        checked(ibv_alloc_mw(device().domain(), IBV_MW_TYPE_1), "ibv_alloc_mw")};
};

TEST_F(Handles, ThatAreStaleOrForeignAreRefused) {
    ibv_mr* mr = nullptr;
    ibv_srq* srq = nullptr;
    ibv_qp* qp = nullptr;
    ibv_ah* ah = nullptr;
    ibv_srq_init_attr srq_wanted{nullptr, {4, 1, 0}};
    ibv_qp_init_attr qp_wanted{nullptr, cq_, cq_, nullptr, {4, 4, 1, 1, 0}, IBV_QPT_UD, 0};
    ibv_ah_attr route{{}, 1, 0, 0, 0, 0, 1};
    expect_refusals({
        {"reg_mr", pd_->handle,
         [&] { return error_of(mr = ibv_reg_mr(pd_, page_.bytes().data(), kPage, 0)); }},
        {"create_srq", pd_->handle,
         [&] { return error_of(srq = ibv_create_srq(pd_, &srq_wanted)); }},
        {"create_qp", cq_->handle, [&] { return error_of(qp = ibv_create_qp(pd_, &qp_wanted)); }},
        {"create_ah", pd_->handle, [&] { return error_of(ah = ibv_create_ah(pd_, &route)); }},
    });
    ASSERT_FALSE(HasFailure());

    ibv_qp_attr reset{};
    ibv_qp_attr found{};
    ibv_srq_attr larger{8, 0, 0};
    expect_refusals({
        {"modify_qp", qp->handle, [&] { return ibv_modify_qp(qp, &reset, IBV_QP_STATE); }},
        {"query_qp", qp->handle,
         [&] { return ibv_query_qp(qp, &found, IBV_QP_STATE, &qp_wanted); }},
        {"modify_srq", srq->handle, [&] { return ibv_modify_srq(srq, &larger, IBV_SRQ_MAX_WR); }},
        {"query_srq", srq->handle, [&] { return ibv_query_srq(srq, &larger); }},
        {"resize_cq", cq_->handle, [&] { return ibv_resize_cq(cq_, 8); }},
        {"rereg_mr", mr->handle,
         [&] { return ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, pd_, nullptr, 0, kAllAccess); }},
        {"destroy_ah", ah->handle, [&] { return ibv_destroy_ah(ah); }},
        {"destroy_qp", qp->handle, [&] { return ibv_destroy_qp(qp); }},
        {"destroy_srq", srq->handle, [&] { return ibv_destroy_srq(srq); }},
        {"dereg_mr", mr->handle, [&] { return ibv_dereg_mr(mr); }},
        {"destroy_cq", cq_->handle, [&] { return ibv_destroy_cq(cq_); }},
        {"dealloc_pd", pd_->handle, [&] { return ibv_dealloc_pd(pd_); }},
    });
}

// Sends a command as no provider would, and returns its errno.
template <typename Body>
int command_error(uint32_t command, const Body& body, uint16_t response_words) {
    const struct {
        ib_uverbs_cmd_hdr header;
        Body body;
    } message{{command, sizeof(message) / 4, response_words}, body};
    return write(device().context()->cmd_fd, &message, sizeof(message)) < 0 ? errno : 0;
}

// The module implements these verbs only for kernel users, whose rings and addresses it trusts.
TEST_F(Program, KernelUsersVerbsAreRefused) {
    const SharedReceiveQueue srq(4);
    const QpPair qps(small());
    std::array<uint32_t, 64> response{};
    const auto to = reinterpret_cast<uintptr_t>(response.data());
    const uint32_t cq = qps.near.sends.get()->handle;
    struct Posting {
        uint64_t response;
        uint32_t handle, requests, sges, request_size;
        std::array<uint8_t, sizeof(ib_uverbs_send_wr)> request;
    };
    const auto post = [&](uint32_t command, uint32_t handle, uint32_t requests) {
        return command_error(command,
                             Posting{to, handle, requests, 0, sizeof(Posting::request), {}}, 1);
    };

    EXPECT_EQ(command_error(IB_USER_VERBS_CMD_POLL_CQ, ib_uverbs_poll_cq{to, cq, 1}, 64),
              EOPNOTSUPP);
    EXPECT_EQ(command_error(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, ib_uverbs_req_notify_cq{cq, 0}, 0),
              EOPNOTSUPP);
    EXPECT_EQ(post(IB_USER_VERBS_CMD_POST_SRQ_RECV, srq.get()->handle, 1), EOPNOTSUPP);
    for (const uint32_t doorbell : {IB_USER_VERBS_CMD_POST_SEND, IB_USER_VERBS_CMD_POST_RECV}) {
        EXPECT_EQ(post(doorbell, qps.near.qp.get()->handle, 0), 0);
        EXPECT_EQ(post(doorbell, qps.near.qp.get()->handle, 1), EOPNOTSUPP);
        EXPECT_EQ(post(doorbell, theirs().handles[3], 0), ENOENT);
    }
}

TEST_F(Program, MapsOnlyItsOwnLiveRings) {
    const auto mappable = [] {
        unsigned count = 0;
        for (size_t offset = 0; offset < 32 * kPage; offset += kPage) {
            void* ring = mmap(nullptr, kPage, PROT_READ, MAP_SHARED, device().context()->cmd_fd,
                              static_cast<off_t>(offset));
            count += ring != MAP_FAILED && munmap(ring, kPage) == 0;
        }
        return count;
    };
    {
        const CompletionQueue queue(4);
        EXPECT_EQ(mappable(), 1U);
    }
    EXPECT_EQ(mappable(), 0U);
}

class Keys : public Program {
protected:
    struct BadKey {
        uint64_t address;
        uint32_t key;
    };

    std::vector<BadKey> bad_keys() const {
        const Mapping gone(kPage, kAllAccess);
        return {{(their_address() + 7) / 8 * 8, theirs().endpoint.rkey},
                {(their_address() + 7) / 8 * 8, theirs().window_key},
                {kernel_address, kDmaKey},
                {kernel_address, qps_.near.memory.region().lkey},
                {kernel_address, qps_.far.memory.region().rkey},
                {gone.sge(0, 0).addr, gone.region().rkey}};
    }

    void expect(const Request& request, ibv_wc_status status) {
        qps_.near.qp.post({request});
        qps_.near.expect_status(qps_.near.sends, request.id, status);
        qps_.verify_memory();
        qps_.reconnect();
    }

    QpPair qps_{small()};
};

TEST_F(Keys, ThatAreStaleOrForeignReachNoMemory) {
    for (const auto& [address, key] : bad_keys()) {
        for (const auto opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP}) {
            SCOPED_TRACE(fmt::format("opcode {}, key {:#x}", static_cast<int>(opcode), key));
            Request local = qps_.request(opcode, is_atomic(opcode) ? 8 : kLength);
            Request remote = local;
            local.sges[0] = {address, local.sges[0].length, key};
            expect(local, IBV_WC_LOC_PROT_ERR);
            remote.remote_address = address;
            remote.rkey = key;
            expect(remote, IBV_WC_REM_ACCESS_ERR);
        }
        qps_.far.qp.post_receive(0, {{address, kLength, key}});
        expect(qps_.request(IBV_WR_SEND, kLength), IBV_WC_REM_OP_ERR);
    }
}

TEST_F(Keys, OfAnotherAreNeitherBoundNorInvalidated) {
    const Mapping own(kPage, kAllAccess | IBV_ACCESS_MW_BIND);
    const Owned<ibv_mw, ibv_dealloc_mw> window(
        checked(ibv_alloc_mw(device().domain(), IBV_MW_TYPE_2), "ibv_alloc_mw"));
    for (const auto& [address, key] : bad_keys()) {
        expect({.opcode = IBV_WR_LOCAL_INV, .key = key}, IBV_WC_MW_BIND_ERR);
        qps_.far.qp.post_receive(0, {});
        expect({.opcode = IBV_WR_SEND_WITH_INV, .key = key}, IBV_WC_REM_ACCESS_ERR);

        ibv_mr forged_region = own.region();
        forged_region.lkey = key;
        expect({.opcode = IBV_WR_BIND_MW,
                .key = window->rkey,
                .window = window.get(),
                .binding = {&forged_region, address, 8, kRemoteAccess}},
               IBV_WC_MW_BIND_ERR);
        ibv_mw forged_window = *window;
        forged_window.rkey = key;
        expect({.opcode = IBV_WR_BIND_MW,
                .key = key,
                .window = &forged_window,
                .binding = {const_cast<ibv_mr*>(&own.region()), own.sge(0, 0).addr, 8, 0}},
               IBV_WC_MW_BIND_ERR);
    }
}

TEST_F(Program, UsesNoAddressHandleOrSrqOfAnother) {
    QpPair datagrams(small(IBV_QPT_UD));
    const AddressHandle route(checked(
        ibv_create_ah(device().domain(), &datagrams.near.qp.attributes().ah_attr), "an AH"));
    static_cast<Ah*>(route.get())->number = theirs().ah_number;
    ibv_send_wr send{};
    send.opcode = IBV_WR_SEND;
    send.wr.ud.ah = route.get();
    ibv_send_wr* refused = nullptr;
    check(ibv_post_send(datagrams.near.qp.get(), &send, &refused), "ibv_post_send");
    datagrams.near.expect_status(datagrams.near.sends, 0, IBV_WC_LOC_QP_OP_ERR);

    QpPair xrc(small(IBV_QPT_XRC_SEND));
    Request request = xrc.request(IBV_WR_SEND, kLength);
    request.srq_number = theirs().srq_number;
    xrc.near.qp.post({request});
    xrc.near.expect_status(xrc.near.sends, 0, IBV_WC_REM_INV_REQ_ERR);
}

// RC's packets do not name the QP that sent them, so the PSN is all that tells. See security.md.
TEST_F(Program, CannotWriteToAnotherUsersQpWithAWrongPsn) {
    for (const uint32_t distance : {100, -100}) {
        Endpoint own({.memory = kPage,
                      .depth = 4,
                      .psn = static_cast<int32_t>((theirs().expected_psn + distance) & 0xffffff),
                      .timeout = 1,
                      .retries = 0},
                     Role::kRequester);
        own.peer() = theirs().endpoint;
        own.qp.set_peer(theirs().endpoint.qp);
        own.qp.bring_to(IBV_QPS_RTS);
        const Transfer write = own.plan(IBV_WR_RDMA_WRITE, {1000});
        own.post({write});
        own.expect_status(own.sends, write.id, IBV_WC_RETRY_EXC_ERR);
    }
}

// An MR keeps the pages that were unmapped, and does not reach those mapped in their place.
TEST_F(Program, UnmapsBuffersInUse) {
    constexpr uint32_t kSize = 32 * kPage;
    for (unsigned round = 0; round < scaled_count(8, 800); ++round) {
        QpPair qps({.memory = kPage, .depth = 4, .rnr_timer = 1});
        const Mapping source(kSize, kAllAccess);
        const Mapping target(kSize, kAllAccess);
        const Mapping read_back(kSize, kAllAccess);
        const Bytes message = pattern(round, kSize);
        std::ranges::copy(message, source.bytes().begin());
        qps.near.qp.post({{.sges = {source.sge(0, kSize)}},
                          {.opcode = IBV_WR_RDMA_READ,
                           .sges = {read_back.sge(0, kSize)},
                           .remote_address = target.sge(0, 0).addr,
                           .rkey = target.region().rkey}});
        for (const auto bytes : {source.bytes(), target.bytes()}) {
            const void* fresh = mmap(bytes.data(), kSize, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            ASSERT_EQ(fresh, bytes.data());
            std::ranges::fill(bytes, QpPair::kOwn);
        }
        qps.far.qp.post_receive(0, {target.sge(0, kSize)});
        qps.near.expect_status(qps.near.sends, 0, IBV_WC_SUCCESS);
        qps.near.expect_status(qps.near.sends, 0, IBV_WC_SUCCESS);
        compare(read_back.bytes(), message, "what the unmapped pages hold");
        compare(target.bytes(), Bytes(kSize, QpPair::kOwn), "the pages in their place");
    }
}

TEST_F(Program, DeregistersBuffersInUse) {
    constexpr uint32_t kSize = 128 * kPage;
    const Mapping source(kSize, kAllAccess);
    std::ranges::fill(source.bytes(), QpPair::kOwn);
    const Pages pages(kSize);
    for (unsigned round = 0; round < scaled_count(8, 800); ++round) {
        QpPair qps({.memory = kPage, .depth = 4});
        Region target(checked(
            ibv_reg_mr(device().domain(), pages.bytes().data(), kSize, kAllAccess), "ibv_reg_mr"));
        Request fill{.opcode = round % 2 == 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
                     .sges = {source.sge(0, kSize)},
                     .remote_address = reinterpret_cast<uintptr_t>(target->addr),
                     .rkey = target->rkey};
        if (fill.opcode == IBV_WR_RDMA_READ) {
            fill.sges = {{fill.remote_address, kSize, target->lkey}};
            fill.remote_address = source.sge(0, 0).addr;
            fill.rkey = source.region().rkey;
        }
        qps.near.qp.post({fill, fill, fill});
        target.reset();
        std::ranges::fill(pages.bytes(), 0);
        qps.near.qp.post({fill});
        await("the QP to fail", [&] { return qps.near.qp.state() == IBV_QPS_ERR; });
        compare(pages.bytes(), Bytes(kSize), "a region that was deregistered");
    }
}

}  // namespace
}  // namespace softib::test
