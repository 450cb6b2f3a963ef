// SPDX-License-Identifier: GPL-2.0
// The device grants what it reports, and refuses one more.
#include "support/pair/pair_test.hpp"
#include "support/util/address_space.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kMostInline = 512;
// Others on the machine, the kernel included, may hold a few objects.
constexpr int kHeldByOthers = 32;

// Zero if the QP could be made.
int creation_error(const std::function<void(ibv_qp_init_attr_ex&)>& change) {
    const CompletionQueue queue(1);
    ibv_qp_init_attr_ex wanted = creation_attributes({.depth = 1}, queue.get(), queue.get());
    change(wanted);
    const QpHandle qp(ibv_create_qp_ex(device().context(), &wanted));
    return qp ? 0 : errno;
}

template <typename Handle, typename Make>
void expect_count_enforced(int limit, Make make) {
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

// A bit that is added to the device fails here, until it is listed beside its tests.
TEST(Limits, EveryCapabilityHasTests) {
    const uint64_t tested = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |  // UdErrors
                            IBV_DEVICE_AUTO_PATH_MIG |                             // Migration
                            IBV_DEVICE_CURR_QP_STATE_MOD |                         // States
                            IBV_DEVICE_PORT_ACTIVE_EVENT |                         // Managed
                            IBV_DEVICE_SYS_IMAGE_GUID |                            // below
                            IBV_DEVICE_RC_RNR_NAK_GEN |                            // Rnr
                            IBV_DEVICE_SRQ_RESIZE |                                // Srq
                            IBV_DEVICE_XRC |                                       // Xrc
                            IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
                            IBV_DEVICE_MEM_MGT_EXTENSIONS;  // Windows
    EXPECT_EQ(device().limits().device_cap_flags, tested);
    // These depend on the kernel. libibverbs cannot post a FLUSH; the simulator does.
    EXPECT_EQ(device().attributes().device_cap_flags_ex &
                  ~(kCanWriteAtomically | kCanFlush | kCanFlushPersistently),
              tested);
    EXPECT_NE(device().limits().sys_image_guid, 0U);
    EXPECT_EQ(device().limits().atomic_cap, IBV_ATOMIC_HCA);

    // The scripts test the port's capabilities, through opensm and infiniband-diags.
    const uint32_t own = IBV_PORT_AUTO_MIGR_SUP | IBV_PORT_SL_MAP_SUP |
                         IBV_PORT_SYS_IMAGE_GUID_SUP | IBV_PORT_EXTENDED_SPEEDS_SUP |
                         IBV_PORT_CAP_MASK2_SUP | IBV_PORT_CLIENT_REG_SUP | IBV_PORT_TRAP_SUP |
                         IBV_PORT_CAP_MASK_NOTICE_SUP;
    const uint32_t of_services = IBV_PORT_SM | IBV_PORT_CM_SUP | IBV_PORT_DEVICE_MGMT_SUP;
    EXPECT_EQ(device().port().port_cap_flags & ~of_services, own);
}

TEST(Limits, ReportedAsDocumented) {
    const ibv_device_attr& limits = device().limits();
    const ibv_device_attr_ex& more = device().attributes();
    const ibv_port_attr port = device().port();
    using Figures = std::vector<int64_t>;
    EXPECT_EQ((Figures{limits.max_sge, limits.max_sge_rd, limits.max_srq_sge}), Figures(3, 32));
    EXPECT_EQ((Figures{limits.max_qp_wr, limits.max_srq_wr}), Figures(2, 32768));
    EXPECT_EQ((Figures{limits.max_qp_rd_atom, limits.max_qp_init_rd_atom}), Figures(2, 128));
    EXPECT_EQ((Figures{limits.max_pkeys, port.pkey_tbl_len}), Figures(2, 32));
    EXPECT_EQ((Figures{more.cq_mod_caps.max_cq_count, more.cq_mod_caps.max_cq_period}),
              Figures(2, 65535));
    EXPECT_EQ(limits.max_cqe, 262144);
    EXPECT_EQ(limits.max_res_rd_atom, limits.max_qp * limits.max_qp_rd_atom);
    EXPECT_EQ(limits.max_total_mcast_qp_attach, limits.max_mcast_grp * limits.max_mcast_qp_attach);
    EXPECT_EQ(more.phys_port_cnt_ex, limits.phys_port_cnt);
    EXPECT_EQ(more.odp_caps.general_caps, IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT);
    EXPECT_EQ(
        (Figures{more.tm_caps.max_num_tags, more.tm_caps.max_sge, more.tm_caps.max_rndv_hdr_size}),
        (Figures{1024, 4, 256}));
    EXPECT_EQ(more.max_dm_size, 4U << 20);
    EXPECT_EQ(port.gid_tbl_len, 8);
    EXPECT_EQ(port.max_mtu, kMtus.back());
    EXPECT_EQ(port.max_msg_sz, 1U << 31);

    const Figures absent{limits.max_ee,          limits.max_rdd,
                         limits.max_ee_rd_atom,  limits.max_ee_init_rd_atom,
                         limits.max_raw_ipv6_qp, limits.max_raw_ethy_qp,
                         limits.max_fmr,         limits.max_map_per_fmr,
                         more.tso_caps.max_tso,  more.rss_caps.supported_qpts,
                         more.max_wq_type_rq,    more.packet_pacing_caps.supported_qpts,
                         more.raw_packet_caps,   more.pci_atomic_caps.fetch_add};
    EXPECT_EQ(absent, Figures(absent.size(), 0));
}

TEST(Limits, WhatIsNotReportedIsUnsupported) {
    ibv_context* context = device().context();
    ibv_pd* domain = device().domain();
    Loopback loopback(small(IBV_QPT_UD));
    const std::vector<std::function<void(ibv_qp_init_attr_ex&)>> changes{
        [](auto& qp) { qp.qp_type = IBV_QPT_RAW_PACKET; },
        [](auto& qp) {
            qp.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
            qp.create_flags = IBV_QP_CREATE_SCATTER_FCS;
        },
        [](auto& qp) {
            qp.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
            qp.send_ops_flags = IBV_QP_EX_WITH_TSO;
        },
        [](auto& qp) {
            qp.qp_type = IBV_QPT_UC;
            qp.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
            qp.send_ops_flags = IBV_QP_EX_WITH_RDMA_READ;
        }};
    for (size_t i = 0; i < changes.size(); ++i) {
        EXPECT_EQ(creation_error(changes[i]), EOPNOTSUPP) << "QP " << i;
    }

    ibv_cq_init_attr_ex cq{};
    cq.cqe = 1;
    cq.wc_flags = IBV_WC_EX_WITH_CVLAN;
    EXPECT_EQ(error_of(ibv_create_cq_ex(context, &cq)), EOPNOTSUPP);
    cq.wc_flags = 0;
    cq.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
    cq.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
    EXPECT_EQ(error_of(ibv_create_cq_ex(context, &cq)), EOPNOTSUPP);

    ibv_wq_init_attr wq{nullptr, IBV_WQT_RQ, 1, 1, domain, loopback.receives.get(), 0, 0};
    EXPECT_EQ(error_of(ibv_create_wq(context, &wq)), EOPNOTSUPP);
    ibv_flow_attr flow{
        0, IBV_FLOW_ATTR_ALL_DEFAULT, sizeof(flow), 0, 0, device().port_config().port, 0};
    EXPECT_EQ(error_of(ibv_create_flow(loopback.qp.get(), &flow)), EOPNOTSUPP);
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
            EXPECT_EQ(
                creation_error([&](ibv_qp_init_attr_ex& qp) { qp.cap.*capacity.first = asked; }),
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

TEST(Limits, SharedQueueCapacities) {
    const uint32_t depth = device().limits().max_srq_wr;
    const uint32_t sges = device().limits().max_srq_sge;
    for (const ibv_srq_attr asked :
         {ibv_srq_attr{depth + 1, 1, 0}, {~0U, 1, 0}, {1, sges + 1, 0}}) {
        ibv_srq_init_attr wanted{nullptr, asked};
        EXPECT_EQ(error_of(ibv_create_srq(device().domain(), &wanted)), EINVAL);
    }
    const SharedReceiveQueue srq(1, sges);
    Loopback loopback({.sges = sges, .srq = &srq});
    loopback.run({loopback.plan(IBV_WR_SEND, {sges * 50}, Lengths(sges, 50))});
    EXPECT_EQ(srq.try_resize(depth + 1), EINVAL);
}

// Each request carries two bytes of one message, and all are queued before the first may leave.
void expect_filled_to(uint32_t depth, const SharedReceiveQueue* srq) {
    Loopback loopback(
        {.memory = 8UL * depth, .depth = depth, .sges = 1, .state = IBV_QPS_SQD, .srq = srq});
    const Transfer whole = loopback.plan(IBV_WR_SEND, {2 * depth});
    Request request = loopback.request(whole);
    std::vector<ibv_sge> buffer = loopback.memory.sges(whole.far);
    request.flags = 0;
    request.sges[0].length = buffer[0].length = 2;
    for (uint32_t i = 0; i < depth; ++i, request.sges[0].addr += 2, buffer[0].addr += 2) {
        loopback.qp.post_receive(i, buffer);
        loopback.qp.post({request});
    }
    EXPECT_EQ(loopback.qp.try_post_receive(depth, buffer), ENOMEM);
    EXPECT_EQ(loopback.qp.try_post({request}), ENOMEM);
    loopback.qp.move(IBV_QPS_RTS);
    for (uint32_t i = 0; i < depth; ++i) {
        loopback.expect_status(loopback.receives, i, IBV_WC_SUCCESS);
    }
    loopback.memory.expect(whole.far, whole.message());
    loopback.verify();
}

TEST(Counts, RequestsInAQueuePair) {
    expect_filled_to(device().limits().max_qp_wr, nullptr);
}

TEST(Counts, RequestsInASharedQueue) {
    const SharedReceiveQueue srq(device().limits().max_srq_wr, 1);
    expect_filled_to(device().limits().max_srq_wr, &srq);
}

TEST(Counts, CompletionsInAQueue) {
    const uint64_t most = device().limits().max_cqe;
    const CompletionQueue queue(most);
    QueuePair qp({.depth = 1024}, queue.get(), queue.get(), nullptr);
    qp.move(IBV_QPS_INIT);
    qp.move(IBV_QPS_ERR);
    for (uint64_t id = 0; id < most; ++id) {
        await("room in the receive queue", [&] { return qp.try_post_receive(id, {}) == 0; });
    }
    for (uint64_t id = 0; id < most; ++id) {
        ASSERT_EQ(queue.next().wr_id, id);
    }
    EXPECT_FALSE(device().has_event());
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
    link.complete_and_verify(transfers);
}

PAIR_TEST(Limits, BadRequestEndsItsList) {
    Connection link({.inline_bytes = 64, .extended = false});
    const ibv_qp_cap capacity = link.qp.capacity();
    for (const Transfer& bad :
         {link.plan(IBV_WR_TSO, {8}),
          link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8}, {}, IBV_SEND_INLINE),
          link.plan(IBV_WR_RDMA_WRITE, Lengths(capacity.max_send_sge + 1, 1)),
          link.plan(IBV_WR_RDMA_WRITE, {capacity.max_inline_data + 1}, {}, IBV_SEND_INLINE),
          link.plan(IBV_WR_RDMA_READ, {8}, {}, IBV_SEND_INLINE)}) {
        const Transfer good = link.plan(IBV_WR_RDMA_WRITE, {100});
        const Transfer unreached = link.plan(IBV_WR_RDMA_WRITE, {100});
        barrier();
        if (is_requester()) {
            size_t accepted = 0;
            EXPECT_EQ(
                link.qp.try_post({link.request(good), link.request(bad), link.request(unreached)},
                                 &accepted),
                EINVAL);
            EXPECT_EQ(accepted, 1U);
        }
        link.complete_and_verify({good});
    }
    EXPECT_EQ(link.qp.try_post_receive(1, std::vector<ibv_sge>(capacity.max_recv_sge + 1)), EINVAL);
}

TEST(Limits, EachServiceFailsWhatItLacks) {
    for (const auto& [type, opcode] : {std::pair{IBV_QPT_UD, IBV_WR_RDMA_WRITE},
                                       {IBV_QPT_UD, IBV_WR_LOCAL_INV},
                                       {IBV_QPT_UC, IBV_WR_RDMA_READ},
                                       {IBV_QPT_UC, IBV_WR_ATOMIC_CMP_AND_SWP},
                                       {IBV_QPT_UC, IBV_WR_SEND_WITH_INV}}) {
        Loopback loopback({.type = type, .memory = 4096, .extended = false});
        const Request request = loopback.request(loopback.plan(opcode, {8}));
        loopback.qp.post({request});
        loopback.expect_status(loopback.sends, request.id, IBV_WC_LOC_QP_OP_ERR);
        EXPECT_EQ(loopback.qp.state(), IBV_QPS_SQE);
        loopback.qp.move(IBV_QPS_RTS);
        loopback.run({loopback.plan(IBV_WR_SEND, {100})});
    }
}

TEST(Counts, Domains) {
    expect_count_enforced<Domain>(device().limits().max_pd,
                                  [] { return ibv_alloc_pd(device().context()); });
}

TEST(Counts, AddressHandles) {
    ibv_ah_attr route{};
    route.dlid = device().address().lid;
    route.port_num = device().port_config().port;
    expect_count_enforced<AddressHandle>(device().limits().max_ah,
                                         [&] { return ibv_create_ah(device().domain(), &route); });
}

TEST(Counts, Regions) {
    char byte = 0;
    expect_count_enforced<Region>(device().limits().max_mr,
                                  [&] { return ibv_reg_mr(device().domain(), &byte, 1, 0); });
}

TEST(Counts, Windows) {
    expect_count_enforced<Owned<ibv_mw, ibv_dealloc_mw>>(
        device().limits().max_mw, [] { return ibv_alloc_mw(device().domain(), IBV_MW_TYPE_2); });
}

TEST(Counts, SharedQueues) {
    ibv_srq_init_attr wanted{nullptr, {1, 1, 0}};
    expect_count_enforced<SrqHandle>(device().limits().max_srq,
                                     [&] { return ibv_create_srq(device().domain(), &wanted); });
}

// Every group gets as many QPs as it may have.
TEST(Counts, MulticastAttachments) {
    const ibv_device_attr& limits = device().limits();
    const CompletionQueue queue(1);
    ibv_qp_init_attr_ex wanted =
        creation_attributes({.type = IBV_QPT_UD, .depth = 1}, queue.get(), queue.get());
    const ibv_gid gid{.raw = {0xff, 0x12}};
    std::vector<QpHandle> members;
    std::vector<std::pair<ibv_qp*, int>> attachments;
    for (int member = 0; member <= limits.max_mcast_qp_attach; ++member) {
        ibv_qp* qp = checked(ibv_create_qp_ex(device().context(), &wanted), "ibv_create_qp_ex");
        members.emplace_back(qp);
        for (int lid = 0xc000; lid <= 0xc000 + limits.max_mcast_grp; ++lid) {
            const int error = ibv_attach_mcast(qp, &gid, lid);
            ASSERT_TRUE(error == 0 || error == ENOMEM) << error;
            if (error == 0) {
                attachments.emplace_back(qp, lid);
            }
        }
    }
    for (const auto& [qp, lid] : attachments) {
        check(ibv_detach_mcast(qp, &gid, lid), "ibv_detach_mcast");
    }
    const auto attached = std::ssize(attachments);
    EXPECT_LE(attached, limits.max_total_mcast_qp_attach);
    EXPECT_GT(attached,
              limits.max_total_mcast_qp_attach - kHeldByOthers * limits.max_mcast_qp_attach);
}

// No machine has max_mr_size bytes. This region passes 32 bits by mapping the same pages many
// times.
TEST(Counts, BytesInARegion) {
    if (kIs32Bit) {
        GTEST_SKIP() << "needs a 64-bit program";
    }
    constexpr size_t kPart = 16 << 20;
    constexpr size_t kRepeated = size_t{UINT32_MAX} + 1;
    Loopback loopback(small());
    const Descriptor file(memfd_create("part", 0), "memfd_create");
    checked(ftruncate(file.get(), kPart), "ftruncate");
    const Pages pages(kRepeated + kPart, MAP_NORESERVE);
    for (size_t at = 0; at < kRepeated; at += kPart) {
        ASSERT_NE(mmap(&pages.bytes()[at], kPart, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                       file.get(), 0),
                  MAP_FAILED);
    }
    const Region region(checked(
        ibv_reg_mr(device().domain(), pages.bytes().data(), pages.bytes().size(), kAllAccess),
        "ibv_reg_mr"));
    for (const size_t offset : {kRepeated - 1000, kRepeated + kPart - 3000}) {
        const Transfer write = loopback.plan(IBV_WR_RDMA_WRITE, {3000});
        Request request = loopback.request(write);
        request.remote_address = reinterpret_cast<uintptr_t>(&pages.bytes()[offset]);
        request.rkey = region->rkey;
        loopback.qp.post({request});
        loopback.expect_done(write);
        compare(pages.bytes().subspan(offset, 3000), write.message(), "the region");
    }
}

TEST(Counts, CompletionQueues) {
    expect_count_enforced<Owned<ibv_cq, ibv_destroy_cq>>(device().limits().max_cq, [] {
        return ibv_create_cq(device().context(), 1, nullptr, nullptr, 0);
    });
}

TEST(Counts, QueuePairs) {
    const CompletionQueue queue(1);
    ibv_qp_init_attr_ex wanted = creation_attributes({.depth = 1}, queue.get(), queue.get());
    expect_count_enforced<QpHandle>(device().limits().max_qp,
                                    [&] { return ibv_create_qp_ex(device().context(), &wanted); });
}

}  // namespace
}  // namespace softib::test
