// SPDX-License-Identifier: GPL-2.0
// Sets up the benchmark's HCAs and their cable, and runs RDMA WRITEs between them.
#include "hca_pair.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace softib::bench {
namespace {

constexpr u32 kDepth = 128;

void require(int error) {
    if (error) {
        throw std::system_error(-error, std::generic_category());
    }
}

}  // namespace

Buffer::Buffer(size_t size, u8 seed) : pages_(size / kPage), mask_(size - 1) {
    std::iota(bytes().begin(), bytes().end(), seed);
}

Ring::Ring(softib_ring& ring, u32 entries, u32 stride) {
    ring = {.header = nullptr, .entries = entries, .stride = stride, .flags = 0};
    storage_.resize(softib_ring_size(&ring) / kPage + 1);
    ring.header = reinterpret_cast<softib_ring_header*>(storage_.data());
}

Host::Host(softib_engine& engine, u64 guid) {
    static const softib_hca_ops kOps = {
        .qp_event = [](softib_qp*, ib_event_type) {},
        .srq_limit = nullptr,
        .port_event = [](softib_hca*, u8, ib_event_type) {},
        .report = [](softib_hca*, u8, const char*) {},
        .start_page_fault = nullptr,
        .put_page_fault = nullptr,
    };
    softib_hca_init(&hca, &kOps, &engine, &port, 1);
    softib_hca_port_init(&hca, 1, guid);
    port.port.self_start = true;
}

Endpoint::Endpoint(Host& host, size_t working_set, u8 seed)
    : memory(working_set, seed),
      rings_{Ring(cq.ring, kDepth, sizeof(softib_cqe)),
             Ring(qp.sq.ring, kDepth, softib_sq_stride(1, 0)),
             Ring(qp.rq.ring, 1, softib_rq_stride(0))} {
    for (size_t offset = 0; offset < working_set; offset += kPage) {
        pages_.push_back(&memory.bytes()[offset]);
    }
    region_.pd = &host.pd;
    region_.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
    region_.length = working_set;
    region_.page_shift = std::countr_zero(kPage);
    region_.pages = pages_.data();
    require(softib_mr_table_add(&host.hca.mrs, &region_));

    softib_cq_init(&cq, host.hca.engine);
    qp.hca = &host.hca;
    qp.port = &host.port;
    qp.pd = &host.pd;
    qp.type = IB_QPT_RC;
    qp.sq.cq = qp.rq.cq = &cq;
    qp.sq.max_sge = 1;
    require(softib_qp_init(&qp));
    require(softib_qp_publish(&qp));
}

// Goes from Reset straight to RTS, since only the RDMA core checks the state transitions.
void Endpoint::connect_to(const Endpoint& peer) {
    ib_qp_attr attributes{};
    attributes.qp_state = IB_QPS_RTS;
    attributes.qp_access_flags = IB_ACCESS_REMOTE_WRITE;
    attributes.path_mtu = IB_MTU_4096;
    attributes.dest_qp_num = peer.qp.number;
    attributes.timeout = 14;
    softib_path path{};
    path.dlid = peer.qp.port->port.addr.lid;
    require(softib_qp_modify(&qp, &attributes,
                             IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
                                 IB_QP_AV | IB_QP_TIMEOUT | IB_QP_SQ_PSN,
                             &path, nullptr));
}

void Endpoint::post_write(const Endpoint& peer, u32 length) {
    softib_ring& ring = qp.sq.ring;
    auto* entry = static_cast<softib_send_wqe*>(softib_ring_entry(&ring, ring.header->producer++));
    entry->opcode = SOFTIB_WR_RDMA_WRITE;
    entry->flags = SOFTIB_SEND_SIGNALED;
    entry->count = 1;
    entry->rdma.remote_addr = memory.next_offset();
    entry->rdma.rkey = peer.region_.key;
    *reinterpret_cast<softib_sge*>(entry + 1) = {entry->rdma.remote_addr, length, region_.key};
}

u32 Endpoint::take_completions() {
    softib_ring_header& header = *cq.ring.header;
    const u32 count = header.producer - header.consumer;
    while (header.consumer != header.producer) {
        if (static_cast<softib_cqe*>(softib_ring_entry(&cq.ring, header.consumer++))->status) {
            throw std::runtime_error("a WRITE has failed");
        }
    }
    return count;
}

HcaPair::Flow::Flow(HcaPair& pair, size_t working_set)
    : from(pair.from_, working_set, 1), to(pair.to_, working_set, 2) {
    from.connect_to(to);
    to.connect_to(from);
}

HcaPair::HcaPair(Medium medium, size_t working_set, u32 threads)
    : medium_(medium),
      from_(engines_[0], 1),
      to_(engines_[medium == Medium::kWire ? threads - 1 : 0], 2) {
    plug();
    if (medium == Medium::kWire) {
        flows_.emplace_back(*this, working_set);
        return;
    }
    add_shards(threads);
    while (flows_.size() < threads) {
        Flow& flow = flows_.emplace_back(*this, working_set);
        while (!flow.from.qp.sharded) {
            write(flows_.size() - 1, 0);
        }
    }
}

HcaPair::~HcaPair() {
    softib_engine_recall(from_.hca.engine);
    if (medium_ == Medium::kMemory) {
        softib_mem_cable_unplug(memory_cable_.data());
        return;
    }
    for (softib_cable& cable : cables_) {
        softib_cable_unplug(&cable);
    }
}

void HcaPair::add_shards(u32 count) {
    constexpr auto kNothing = [](softib_engine*) {};
    static const softib_shard_ops kOps = {.lock = kNothing, .unlock = kNothing, .wake = kNothing};
    softib_shards_init(&shards_, &kOps, from_.hca.engine);
    while (shard_engines_.size() < count) {
        auto& [engine, shard] = shard_engines_.emplace_back();
        softib_shards_add(&shards_, &shard, &engine);
    }
}

void HcaPair::plug() {
    const std::array ports{&from_.port.port, &to_.port.port};
    if (medium_ == Medium::kMemory) {
        softib_mem_cable_plug(&memory_cable_[0], ports[0], &memory_cable_[1], ports[1]);
    }
    for (size_t i = 0; medium_ == Medium::kWire && i < ports.size(); i++) {
        carriers_[i].join(carriers_[1 - i], cables_[i].receiver);
        softib_cable_plug(&cables_[i], ports[i], &carriers_[i]);
    }
    while (ports[0]->state != IB_PORT_ACTIVE || ports[1]->state != IB_PORT_ACTIVE) {
        step(*from_.hca.engine);
        if (has_engine_for_each_end()) {
            step(*to_.hca.engine);
        }
    }
}

// Runs one pass. An engine that holds both ends has a clock of its own, which advances only when no
// work is ready. Two engines share the real one.
void HcaPair::step(softib_engine& engine) {
    const u64 due = softib_engine_due(&engine);
    u64 now = std::max({engine.now, due, u64{1}});
    if (has_engine_for_each_end()) {
        now = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count();
    } else if (due == SOFTIB_NEVER) {
        throw std::runtime_error("the engine has stopped");
    }
    if (due <= now) {
        softib_engine_run(&engine, now, SOFTIB_PASS_BUDGET);
    }
}

// With an engine for each end, one batch stays outstanding, so that neither end has to wait.
void HcaPair::write(size_t connection, u32 length) {
    Flow& flow = flows_[connection];
    for (u32 posted = 0; posted < kBatch; posted++) {
        flow.from.post_write(flow.to, length);
    }
    softib_task_kick(&flow.from.qp.task);
    flow.outstanding += kBatch;
    complete(connection, has_engine_for_each_end() ? kBatch : 0);
}

void HcaPair::complete(size_t connection, u32 left) {
    Flow& flow = flows_[connection];
    while (flow.outstanding > left) {
        step(*flow.from.qp.task.engine);
        flow.outstanding -= flow.from.take_completions();
    }
}

void HcaPair::recall_and_place() {
    softib_engine_recall(from_.hca.engine);
    if (!softib_qp_enter_shard(&flows_.front().from.qp)) {
        throw std::runtime_error("the connection has stayed in the main engine");
    }
}

u64 HcaPair::run_second_thread(const std::stop_token& stop, u32 length) {
    u64 posted = 0;
    do {
        if (has_engine_for_each_end()) {
            step(*to_.hca.engine);
        } else {
            write(1, length);
            posted += kBatch;
        }
    } while (!stop.stop_requested());
    return posted;
}

bool HcaPair::has_copied(u32 length) {
    return std::ranges::all_of(flows_, [&](Flow& flow) {
        const size_t offset = flow.from.memory.last_offset();
        return std::ranges::equal(flow.from.memory.bytes().subspan(offset, length),
                                  flow.to.memory.bytes().subspan(offset, length));
    });
}

u64 HcaPair::packets() {
    softib_engine_recall(from_.hca.engine);
    return from_.port.port.counters[SOFTIB_TX_PACKETS];
}

}  // namespace softib::bench
