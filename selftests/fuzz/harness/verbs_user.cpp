// SPDX-License-Identifier: GPL-2.0
// Creates and modifies QPs, posts work requests and polls CQs, as a fuzzer's input chooses.
#include "verbs_user.hpp"

#include "simulator/fault_injection.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

constexpr uint32_t kEntries = 8;

std::span<uint8_t> bytes_of(const softib_ring& ring) {
    return {reinterpret_cast<uint8_t*>(ring.header), ring.header ? softib_ring_size(&ring) : 0};
}

Connection draw_connection(Input& input) {
    return {.mtu = input.one_of({IB_MTU_256, IB_MTU_256, IB_MTU_1024, IB_MTU_4096}),
            .sl = input.one_of<uint8_t>({0, 0, 1, 15}),
            .global = input.seldom(),
            .psn = input.one_of({0U, 0xfffffeU, 0x7fffffU}),
            .reads = input.one_of<uint8_t>({4, 0, 1, 16}),
            .timeout = input.one_of<uint8_t>({14, 0, 31}),
            .retries = input.one_of<uint8_t>({7, 0, 1}),
            .rnr_retries = input.one_of<uint8_t>({1, 0, 7}),
            .access = input.seldom() ? 0 : static_cast<int>(kAllAccess)};
}

FaultSpec draw_fault(Input& input, uint32_t qpn) {
    return {.kind = static_cast<softib_fault_kind>(1 + input.below(SOFTIB_FAULT_PAGE_DELAY)),
            .below = input.seldom(),
            .chance = input.one_of({0U, 0U, 30 * kPercent}),
            .nth = input.one_of({0U, 0U, 1U, 2U}),
            .qpn = input.one_of({SOFTIB_ANY, SOFTIB_ANY, qpn}),
            .vl = input.seldom() ? input.below(SOFTIB_VL15 + 1) : SOFTIB_ANY,
            .time = input.one_of({Time{0}, kMillisecond}),
            .period = input.seldom() ? 100 * kMillisecond : 0,
            .value = input.flag() ? input.below(32) : 0U};
}

}  // namespace

VerbsUser::VerbsUser(Simulation& sim, Input& input, HcaBase& hca, const Qp& remote_qp)
    : regions(sim, hca),
      sim_(sim),
      input_(input),
      hca_(hca),
      remote_qp_(remote_qp),
      srq_cq_(sim.add<Cq>(hca.host, kEntries)),
      srq_(sim.add<Srq>(hca, SrqOptions{.entries = kEntries})),
      xrc_srq_(
          sim.add<Srq>(hca, SrqOptions{.entries = kEntries, .xrcd = &domain_, .cq = &srq_cq_})),
      tag_srq_(sim.add<Srq>(hca, SrqOptions{.entries = kEntries, .cq = &srq_cq_, .tags = 4})) {
    if (hca.port().is_roce) {
        framing_ = input.one_of({SOFTIB_FRAMING_IPV4, SOFTIB_FRAMING_IPV6, SOFTIB_FRAMING_ROCE_V1});
    }
    softib_path to_group = hca.path_to(hca, 0, true);
    to_group.dlid = group_lid();
    to_group.dgid = group;
    for (const softib_path& path : {hca.path_to(remote_qp.node), hca.path_to(hca), to_group}) {
        add_address(path);
    }
    for (int left = 1 + input.below(3); left; left--) {
        add_qp();
    }
    for (Queues& queues : queues_) {
        restart(queues);
    }
}

VerbsUser::~VerbsUser() {
    for (const Queues& queues : queues_) {
        softib_mcg_detach(&hca_.core.mcgs, &group, group_lid(), queues.qp);
    }
}

void VerbsUser::add_address(softib_path path) {
    path.ethernet.framing = framing_;
    addresses_.push_back(sim_.add<Ah>(hca_, path).number);
}

void VerbsUser::add_qp() {
    QpOptions options{.type = input_.one_of({IB_QPT_RC, IB_QPT_RC, IB_QPT_RC, IB_QPT_UC, IB_QPT_UD,
                                             IB_QPT_XRC_INI, IB_QPT_XRC_TGT}),
                      .entries = kEntries,
                      .cq_entries = input_.seldom() ? 2 : 4 * kEntries,
                      .first_index = input_.flag() ? ~0U - 2 : 0};
    if (queues_.empty() && hca_.pd.privileged && input_.seldom()) {
        options.type = hca_.port().is_roce || input_.flag() ? IB_QPT_GSI : IB_QPT_SMI;
    } else if (options.type == IB_QPT_XRC_TGT) {
        options.xrcd = &domain_;
    } else if (options.type != IB_QPT_XRC_INI && input_.below(4) == 3) {
        options.srq = options.type == IB_QPT_RC && input_.flag() ? &tag_srq_ : &srq_;
    }
    Qp& qp = sim_.add<Qp>(hca_, options);
    qp.sq.is_strict = qp.send_cq.is_strict = qp.recv_cq.is_strict = input_.seldom();
    queues_.push_back({&qp});
    if (options.type == IB_QPT_UD) {
        auto* entry = static_cast<softib_mcg*>(kzalloc(sizeof(softib_mcg), GFP_KERNEL));
        entry->gid = group;
        entry->lid = group_lid();
        softib_mcg_attach(&hca_.core.mcgs, entry, &qp);
    }
}

void VerbsUser::restart(Queues& queues) {
    Qp& qp = *queues.qp;
    const auto state = input_.one_of(
        {IB_QPS_RTS, IB_QPS_RTS, IB_QPS_RTS, IB_QPS_RTS, IB_QPS_RTR, IB_QPS_INIT, IB_QPS_RESET});
    const Qp& peer = input_.below(4) == 3 ? any_qp() : remote_qp_;
    qp.enter(IB_QPS_RESET);
    poll(queues);
    queues.sends.forget();
    queues.receives.forget();

    if (state < IB_QPS_RTR) {
        qp.enter(state);
    } else if (qp.service == SOFTIB_UD) {
        qp.start_datagrams();
    } else if (state == IB_QPS_RTR) {
        qp.listen_to(peer, draw_connection(input_));
    } else {
        qp.connect_to(peer, draw_connection(input_));
    }
    qp.path.ethernet.framing = framing_;
}

void VerbsUser::change_state(Queues& queues) {
    Qp& qp = *queues.qp;
    const int choice = input_.below(8);
    if (choice == 7) {
        qp.enter(IB_QPS_ERR);
    } else if (choice >= 5 || qp.state < IB_QPS_RTS || qp.state == IB_QPS_ERR) {
        restart(queues);
    } else if (qp.state != IB_QPS_RTS) {
        qp.enter(IB_QPS_RTS);
    } else if (choice < 2 || qp.service == SOFTIB_UD) {
        qp.enter(IB_QPS_SQD);
    } else if (choice == 2) {
        qp.set_migration(IB_MIG_MIGRATED);
    } else {
        softib_path path = qp.path;
        path.sl = input_.below(2);
        qp.rearm(path);
    }
}

void VerbsUser::tune(Qp& qp) {
    Cq& cq = input_.flag() ? qp.recv_cq : qp.send_cq;
    const uint32_t entries = 1U << input_.below(6);
    const std::array<std::function<void()>, 9> changes{
        [&] {
            cq.arm(input_.one_of({SOFTIB_CQ_ARM_NEXT, SOFTIB_CQ_ARM_SOLICITED}));
        },
        [&] { softib_cq_moderate(&cq, entries, input_.below(100)); },
        [&] { cq.resize(entries); },
        [&] { srq_.resize(entries); },
        [&] { srq_.limit = entries; },
        [&] {
            softib_qp_set_ceiling(&qp, input_.one_of({0, 10'000'000}));
        },
        [&] { regions.deregister_one(); },
        [&] { regions.remap_page(input_); },
        [&] { set_fault(hca_.host, hca_.port(), draw_fault(input_, qp.number)); },
    };
    reconfigure(hca_.host, input_.any_of(changes));
}

std::vector<softib_sge> VerbsUser::draw_list() {
    std::vector<softib_sge> list(input_.one_of({1, 1, 1, 0, 2, 3}));
    for (softib_sge& sge : list) {
        sge = regions.range(input_);
        // Avoid the DMA key: the module trusts the addresses that a kernel user gives with it.
        sge.lkey += hca_.pd.privileged && sge.lkey == SOFTIB_DMA_KEY;
    }
    return list;
}

SendWr VerbsUser::draw_request() {
    if (input_.below(8) == 7) {
        BindableKey& key = regions.any_key(input_);
        const auto rights = input_.around<uint32_t>(SOFTIB_ACCESS_REMOTE);
        return input_.below(3) == 2 ? key.invalidate()
                                    : key.bind_or_reg(regions.range(input_), rights);
    }
    SendWr send{.opcode = input_.around(input_.one_of<uint8_t>(
                    {SOFTIB_WR_SEND, SOFTIB_WR_SEND, SOFTIB_WR_SEND_WITH_IMM,
                     SOFTIB_WR_SEND_WITH_INV, SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_WRITE_WITH_IMM,
                     SOFTIB_WR_RDMA_READ, SOFTIB_WR_RDMA_READ, SOFTIB_WR_COMPARE_SWAP,
                     SOFTIB_WR_FETCH_ADD, SOFTIB_WR_MASKED_FETCH_ADD, SOFTIB_WR_FLUSH,
                     SOFTIB_WR_ATOMIC_WRITE, SOFTIB_WR_VERIFY})),
                .remote = regions.range(input_),
                .immediate = regions.any_key(input_).key};
    if (softib_wr_opcodes[send.opcode].traits & (SOFTIB_WQE_GATHERS | SOFTIB_WQE_SCATTERS)) {
        send.local = draw_list();
    }
    if (input_.seldom()) {
        send.flags |= SOFTIB_SEND_INLINE;
        send.inline_data.resize(input_.below(QpOptions().max_inline + 1));
    }
    return send;
}

void VerbsUser::post_request(Queues& queues) {
    Qp& qp = *queues.qp;
    if (qp.rq.matches_tags) {
        change_tags();
        return;
    }
    if (!softib_ring_exists(&qp.sq.ring) || !Qp::has_room(qp.sq.ring)) {
        return;
    }
    SendWr send = draw_request();
    send.flags ^= input_.below(SOFTIB_SEND_INLINE);
    send.id = queues.sends.post(send.flags & SOFTIB_SEND_SIGNALED);
    if (qp.service == SOFTIB_XRC) {
        send.srq_number = input_.around(srq_number());
    } else if (qp.service == SOFTIB_UD) {
        send.ud = {{input_.around(input_.any_of(addresses_)),
                    input_.flag() ? SOFTIB_QPN_MULTICAST : any_qp().number,
                    input_.around(Qp::kQkey), input_.around<uint16_t>(0), 0}};
    }
    qp.post(send);
}

void VerbsUser::change_tags() {
    const std::vector<softib_sge> list = draw_list();
    softib_tag_op op{};
    uint32_t handle = 0;
    op.opcode = input_.around<uint8_t>(
        input_.one_of({SOFTIB_TAG_ADD, SOFTIB_TAG_ADD, SOFTIB_TAG_DEL, SOFTIB_TAG_SYNC}));
    op.flags = input_.below(4);
    op.num_sge = input_.around<uint16_t>(list.size());
    op.unexpected_count = input_.around(tag_srq_.tags->unexpected);
    op.handle = input_.around<uint32_t>(input_.below(4));
    op.mask = input_.below(2);
    std::ranges::copy(list, op.sge);
    reconfigure(hca_.host, [&] { softib_tm_execute(&tag_srq_, &op, &handle); });
}

void VerbsUser::post_receive(Queues& queues) {
    Qp& qp = *queues.qp;
    Srq& srq = qp.rq.srq ? *static_cast<Srq*>(qp.rq.srq) : xrc_srq_;
    if (!softib_ring_exists(&qp.rq.ring)) {
        if (Qp::has_room(srq.ring)) {
            srq.post(0, draw_list());
        }
    } else if (Qp::has_room(qp.rq.ring)) {
        qp.post_receive(queues.receives.post(true), draw_list());
    }
}

void VerbsUser::poll(Queues& queues) {
    Qp& qp = *queues.qp;
    const auto drain = [&](Cq& cq, CompletionTracker* tracker) {
        std::optional<softib_cqe> cqe;
        for (uint32_t left = cq.ring.entries; left && (cqe = cq.poll()); left--) {
            if (trusts_rings_ && tracker && !tracker->complete(cqe->wr_id)) {
                sim_.fail("a completion is out of turn");
            }
        }
    };
    drain(qp.send_cq, &queues.sends);
    drain(qp.recv_cq, qp.rq.srq ? nullptr : &queues.receives);
    drain(srq_cq_, nullptr);
}

// Reads a QP's diagnostics as `softib qp show` does, and checks that a failed QP has a reason.
void VerbsUser::inspect(const Qp& qp) {
    const softib_qp_summary failure = softib_qp_summarize(&qp);
    std::array<char, SOFTIB_CAUSE_TEXT> text{};
    softib_qp_wait_reason(&qp);
    if (failure.err.kind) {
        softib_qp_error_describe(&failure.err, text.data());
    }
    const bool has_failed = qp.state == IB_QPS_ERR || qp.state == IB_QPS_SQE;
    if (has_failed != std::string_view(text.data()).ends_with('.')) {
        sim_.fail("a QP has failed, and no sentence says why");
    }
}

void VerbsUser::act() {
    Queues& queues = input_.any_of(queues_);
    const int choice = input_.below(16);
    inspect(*queues.qp);
    if (choice < 7) {
        post_request(queues);
    } else if (choice < 11) {
        post_receive(queues);
    } else if (choice < 13) {
        poll(queues);
    } else if (choice < 15) {
        change_state(queues);
    } else {
        tune(*queues.qp);
    }
}

std::span<uint8_t> VerbsUser::expose_ring() {
    const Qp& qp = any_qp();
    trusts_rings_ = false;
    // User space cannot map the send queue of such a QP.
    if (qp.rq.matches_tags) {
        return bytes_of(tag_srq_.ring);
    }
    return bytes_of(
        *input_.one_of<const softib_ring*>({&qp.sq.ring, &qp.sq.ring, &qp.rq.ring, &qp.send_cq.ring,
                                            &qp.recv_cq.ring, &srq_.ring, &xrc_srq_.ring}));
}

void VerbsUser::verify() {
    clear_faults(hca_.host, hca_.port());
    for (const Queues& queues : queues_) {
        inspect(*queues.qp);
        queues.qp->enter(IB_QPS_ERR);
    }
    sim_.run_for(3 * SOFTIB_STRICT_DELAY);
    for (Queues& queues : queues_) {
        poll(queues);
        if (trusts_rings_ && ((!queues.qp->send_cq.overruns && !queues.sends.all_completed()) ||
                              (!queues.qp->recv_cq.overruns && !queues.receives.all_completed()))) {
            sim_.fail("a completion is missing");
        }
        if (queues.qp->parked & ~BIT(SOFTIB_TX_RESPONSES)) {
            sim_.fail("a QP in Error still waits for a page fault");
        }
    }
    regions.verify();
    sim_.run_for(0);
}

void check_write_works(Simulation& sim, HcaBase& from, HcaBase& to) {
    constexpr QpOptions kOptions{.entries = 1, .cq_entries = 1};
    constexpr uint32_t kLength = 2000;
    Qp& requester = sim.add<Qp>(from, kOptions);
    auto& source = sim.add<MemoryRegion>(from, kLength);
    auto& target = sim.add<MemoryRegion>(to, kLength);
    connect(requester, sim.add<Qp>(to, kOptions));
    requester.post({.opcode = SOFTIB_WR_RDMA_WRITE,
                    .local = {source.sge(0, kLength)},
                    .remote = target.sge(0, kLength)});
    if (requester.send_cq.await().status != IB_WC_SUCCESS || source.all() != target.all()) {
        sim.fail("the HCA no longer works");
    }
    sim.run_for(0);
}

}  // namespace softib::fuzz
