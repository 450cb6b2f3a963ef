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

softib_engine& initialized(softib_engine& engine) {
    softib_engine_init(&engine);
    return engine;
}

}  // namespace

Buffer::Buffer(size_t size, u8 seed) : pages_(size / kPage), mask_(size - 1) {
    std::iota(bytes().begin(), bytes().end(), seed);
}

MemoryCarrier::MemoryCarrier() : softib_carrier{} {
    static const softib_carrier_ops kOps = {
        .mtu = [](softib_carrier*) -> u32 { return sizeof Frame::bytes; },
        .alloc = [](softib_carrier* carrier,
                    u32 size) { return static_cast<MemoryCarrier*>(carrier)->allocate(size); },
        .free =
            [](softib_carrier*, softib_frame* plain) {
                auto* frame = static_cast<Frame*>(plain);
                if (--frame->users == 0) {
                    frame->owner->unused_.push_back(frame);
                }
            },
        .send =
            [](softib_carrier* carrier, softib_frame* frame, const softib_carrier_addr*) {
                static_cast<MemoryCarrier*>(carrier)->pass_on(frame);
            },
        .send_kept =
            [](softib_carrier* carrier, softib_frame* frame, const softib_carrier_addr*) {
                static_cast<Frame*>(frame)->users++;
                static_cast<MemoryCarrier*>(carrier)->pass_on(frame);
            },
        .reclaim = [](softib_carrier*,
                      softib_frame* frame) { return static_cast<Frame*>(frame)->users == 1; },
        .receive =
            [](softib_carrier* carrier) { return static_cast<MemoryCarrier*>(carrier)->take(); },
        .take_losses = [](softib_carrier*, softib_loss) -> u32 { return 0; },
        .tx_queue = [](softib_carrier*) { return softib_tx_queue{}; },
    };
    ops = &kOps;
}

void MemoryCarrier::join(MemoryCarrier& peer, softib_task& receiver) {
    peer_ = &peer;
    receiver_ = &receiver;
}

softib_frame* MemoryCarrier::allocate(u32 /*size*/) {
    if (unused_.empty()) {
        unused_.push_back(&frames_.emplace_back());
    }
    Frame* frame = unused_.back();
    unused_.pop_back();
    frame->owner = this;
    frame->users = 1;
    frame->data = frame->bytes.data();
    return frame;
}

void MemoryCarrier::pass_on(softib_frame* frame) {
    frame->source = {{this < peer_}};
    if (peer_->arrived_.empty()) {
        softib_task_kick(peer_->receiver_);
    }
    peer_->arrived_.push_back(static_cast<Frame*>(frame));
}

softib_frame* MemoryCarrier::take() {
    if (arrived_.empty()) {
        return nullptr;
    }
    Frame* frame = arrived_.front();
    arrived_.pop_front();
    return frame;
}

Ring::Ring(softib_ring& ring, u32 entries, u32 stride) {
    ring = {.header = nullptr, .entries = entries, .stride = stride, .flags = 0};
    storage_.resize(softib_ring_size(&ring));
    ring.header = reinterpret_cast<softib_ring_header*>(storage_.data());
}

Host::Host(softib_engine& engine, u64 guid, size_t working_set)
    : memory(working_set, guid),
      rings_{Ring(cq.ring, kDepth, sizeof(softib_cqe)),
             Ring(qp.sq.ring, kDepth, softib_sq_stride(1, 0)),
             Ring(qp.rq.ring, 1, softib_rq_stride(0))} {
    static const softib_hca_ops kOps = {
        .qp_event = [](softib_qp*, ib_event_type) {},
        .srq_limit = nullptr,
        .port_event = [](softib_hca*, u8, ib_event_type) {},
        .report = [](softib_hca*, u8, const char*) {},
    };
    softib_hca_init(&hca_, &kOps, &engine, &port, 1);
    softib_hca_port_init(&hca_, 1, guid);
    port.port.self_start = true;

    for (size_t offset = 0; offset < working_set; offset += kPage) {
        pages_.push_back(&memory.bytes()[offset]);
    }
    region_.pd = &pd_;
    region_.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
    region_.length = working_set;
    region_.page_shift = std::countr_zero(kPage);
    region_.pages = pages_.data();
    require(softib_mr_table_add(&hca_.mrs, &region_));

    softib_cq_init(&cq, &engine);
    qp.hca = &hca_;
    qp.port = &port;
    qp.pd = &pd_;
    qp.type = IB_QPT_RC;
    qp.sq.cq = qp.rq.cq = &cq;
    qp.sq.max_sge = 1;
    require(softib_qp_init(&qp));
    require(softib_qp_publish(&qp));
}

Host::~Host() {
    softib_qp_destroy(&qp);
    softib_hca_destroy(&hca_);
}

// Goes from Reset straight to RTS, since only the RDMA core checks the state transitions.
void Host::connect_to(const Host& peer) {
    ib_qp_attr attributes{};
    attributes.qp_state = IB_QPS_RTS;
    attributes.qp_access_flags = IB_ACCESS_REMOTE_WRITE;
    attributes.path_mtu = IB_MTU_4096;
    attributes.dest_qp_num = peer.qp.number;
    attributes.timeout = 14;
    softib_path path{};
    path.dlid = peer.port.port.addr.lid;
    require(softib_qp_modify(&qp, &attributes,
                             IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
                                 IB_QP_AV | IB_QP_TIMEOUT | IB_QP_SQ_PSN,
                             &path, nullptr));
}

void Host::post_write(const Host& peer, u32 length) {
    softib_ring& ring = qp.sq.ring;
    auto* entry = static_cast<softib_send_wqe*>(softib_ring_entry(&ring, ring.header->producer++));
    entry->opcode = SOFTIB_WR_RDMA_WRITE;
    entry->flags = SOFTIB_SEND_SIGNALED;
    entry->count = 1;
    entry->rdma.remote_addr = memory.next_offset();
    entry->rdma.rkey = peer.region_.key;
    *reinterpret_cast<softib_sge*>(entry + 1) = {entry->rdma.remote_addr, length, region_.key};
}

u32 Host::take_completions() {
    softib_ring_header& header = *cq.ring.header;
    const u32 count = header.producer - header.consumer;
    while (header.consumer != header.producer) {
        if (static_cast<softib_cqe*>(softib_ring_entry(&cq.ring, header.consumer++))->status) {
            throw std::runtime_error("a WRITE has failed");
        }
    }
    return count;
}

HcaPair::HcaPair(Medium medium, size_t working_set)
    : medium_(medium), from_(initialized(engine_), 1, working_set), to_(engine_, 2, working_set) {
    const std::array ports{&from_.port.port, &to_.port.port};
    if (medium == Medium::kMemory) {
        softib_mem_cable_plug(&memory_cable_[0], ports[0], &memory_cable_[1], ports[1]);
    }
    for (size_t i = 0; medium == Medium::kWire && i < ports.size(); i++) {
        carriers_[i].join(carriers_[1 - i], cables_[i].receiver);
        softib_cable_plug(&cables_[i], ports[i], &carriers_[i]);
    }
    while (ports[0]->state != IB_PORT_ACTIVE || ports[1]->state != IB_PORT_ACTIVE) {
        step();
    }
    from_.connect_to(to_);
    to_.connect_to(from_);
}

HcaPair::~HcaPair() {
    if (medium_ == Medium::kMemory) {
        softib_mem_cable_unplug(memory_cable_.data());
        return;
    }
    for (softib_cable& cable : cables_) {
        softib_cable_unplug(&cable);
    }
}

// Runs one engine pass. The clock advances only when no work is ready.
void HcaPair::step() {
    const u64 due = softib_engine_due(&engine_);
    if (due == SOFTIB_NEVER) {
        throw std::runtime_error("the engine has stopped");
    }
    now_ = std::max(now_, due);
    softib_engine_run(&engine_, now_, SOFTIB_PASS_BUDGET);
}

void HcaPair::write(u32 count, u32 length) {
    for (u32 posted = 0; posted < count; posted++) {
        from_.post_write(to_, length);
    }
    softib_task_kick(&from_.qp.task);
    while (count > 0) {
        step();
        count -= from_.take_completions();
    }
}

bool HcaPair::has_copied(u32 length) {
    return std::ranges::equal(from_.memory.bytes().first(length), to_.memory.bytes().first(length));
}

}  // namespace softib::bench
