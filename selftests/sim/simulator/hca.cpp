// SPDX-License-Identifier: GPL-2.0
// Creates the verbs objects of a simulated HCA, posts WQEs and polls CQs.
#include "hca.hpp"

#include <algorithm>
#include <stdexcept>

namespace softib::sim {
namespace {

void lay_out(softib_ring& ring, Bytes& storage, uint32_t entries, uint32_t stride) {
    ring.entries = entries;
    ring.stride = stride;
    storage.resize(softib_ring_size(&ring));
    ring.header = reinterpret_cast<softib_ring_header*>(storage.data());
}

// Repeats @step while it returns -EAGAIN, with a fresh engine budget each time.
int repeat_while_eagain(softib_engine& engine, const std::function<int()>& step) {
    int error = -EAGAIN;
    while (error == -EAGAIN) {
        softib_engine_enter(&engine, engine.now);
        error = step();
    }
    return error;
}

// Resizes the ring of @queue. Returns false if the module refuses the new size.
template <class Queue>
bool replace_ring(softib_engine& engine, Queue* queue, Bytes& storage, uint32_t entries,
                  softib_resize (*begin)(const Queue*, softib_ring*),
                  int (*resize)(Queue*, softib_resize*)) {
    softib_ring new_ring{};
    Bytes new_storage;
    lay_out(new_ring, new_storage, entries, queue->ring.stride);
    softib_resize progress = begin(queue, &new_ring);
    if (repeat_while_eagain(engine, [&] { return resize(queue, &progress); })) {
        return false;
    }
    storage = std::move(new_storage);
    return true;
}

template <typename Entry>
Entry& push(softib_ring& ring, const Entry& entry, std::span<const std::byte> tail) {
    if (!Qp::has_room(ring) || sizeof(entry) + tail.size() > ring.stride) {
        throw std::logic_error("the test has posted more than fits");
    }
    auto* slot = static_cast<Entry*>(softib_ring_entry(&ring, ring.header->producer++));
    *slot = entry;
    std::ranges::copy(tail, reinterpret_cast<std::byte*>(slot + 1));
    return *slot;
}

softib_recv_wqe& push_receive(softib_ring& ring, uint64_t id, const std::vector<softib_sge>& list) {
    return push(ring, softib_recv_wqe{id, static_cast<u32>(list.size()), 0},
                std::as_bytes(std::span(list)));
}

softib_send_wqe encode(const SendWr& send) {
    softib_send_wqe wqe{};
    wqe.wr_id = send.id;
    wqe.opcode = send.opcode;
    wqe.flags = send.flags;
    wqe.count = send.flags & SOFTIB_SEND_INLINE ? send.inline_data.size() : send.local.size();
    wqe.imm_data = send.immediate;
    if (send.ud) {
        wqe.ud = *send.ud;
    } else {
        wqe.rdma = {send.remote.addr, send.remote.lkey, send.srq_number};
    }
    if (send.opcode == SOFTIB_WR_BIND_MW || send.opcode == SOFTIB_WR_REG_MR) {
        wqe.bind = {send.remote.length, send.access, 0};
    } else if (send.opcode == SOFTIB_WR_FLUSH) {
        wqe.flush = {send.remote.length, send.placement, send.selectivity, 0};
    } else if (send.opcode == SOFTIB_WR_VERIFY) {
        wqe.verify = {send.remote.length, send.immediate};
    } else {
        wqe.atomic = send.atomic;
    }
    return wqe;
}

// The simulation that timestamps CQEs. It is global because the clock callback has no argument.
const Simulation* clock_source;

}  // namespace

HcaBase::Core::Core(Node& host, uint64_t guid, uint8_t count) : softib_hca{} {
    static const softib_hca_ops kOps = {
        .qp_event = [](softib_qp* qp,
                       ib_event_type type) { static_cast<Qp*>(qp)->events.push_back(type); },
        .srq_limit = [](softib_srq* srq) { static_cast<Srq*>(srq)->limit_events++; },
        .port_event = [](softib_hca*, u8, ib_event_type) {},
        .report = [](softib_hca*, u8, const char*) {},
        .start_page_fault = Pager::start,
        .put_page_fault = Pager::put,
    };
    softib_hca_init(this, &kOps, &host.engine, storage.data(), count);
    for (uint8_t i = 0; i < count; i++) {
        softib_hca_port_init(this, i + 1, guid + (uint64_t{i} << 32));
        storage.at(i).port.self_start = true;
    }
}

Hca::Hca(Simulation& sim, EthernetSegment& ethernet, uint64_t guid, const Nic* shared_nic,
         uint8_t ports)
    : Node(sim, "hca " + std::to_string(guid)),
      HcaBase(static_cast<Node&>(*this), guid, ports),
      end(ethernet, *this, port(), shared_nic) {}

softib_path HcaBase::path_to(const HcaBase& other, uint8_t sl, bool global, int number) const {
    softib_path path{};
    path.port_number = number;
    path.dlid = other.port(number).addr.lid;
    path.sl = sl;
    path.global = global;
    path.hop_limit = 1;
    path.dgid = {htobe64(other.port(number).addr.gid_prefix),
                 htobe64(other.port(number).addr.guid)};
    if (port(number).addr.gid_prefix != other.port(number).addr.gid_prefix) {
        path.dlid = gateway;
        path.global = true;
        path.hop_limit = UINT8_MAX;
    }
    if (port().is_roce) {
        constexpr uint64_t kIpv4Mapped = 0xffff00000000;
        path.global = true;
        path.sgid = {0, htobe64(kIpv4Mapped | port().addr.guid)};
        path.dgid = {0, htobe64(kIpv4Mapped | other.port().addr.guid)};
        path.ethernet.framing = SOFTIB_FRAMING_IPV4;
    }
    return path;
}

MemoryRegion::MemoryRegion(Simulation& sim, HcaBase& hca, uint64_t size, uint32_t access,
                           size_t distinct_pages)
    : hca_(hca) {
    region.pd = &hca.pd;
    region.access = access;
    region.length = size;
    region.page_shift = 12;
    region.iova = (sim.random.next() >> 11) * sizeof(uint64_t);
    region.first_offset = distinct_pages == SIZE_MAX ? region.iova % kPage : 0;

    pages_.resize(DIV_ROUND_UP(region.first_offset + size, kPage));
    for (size_t i = 0; i < pages_.size(); i++) {
        pages_[i] = i < distinct_pages || i + 1 == pages_.size()
                        ? storage_.emplace_back(sim.random.bytes(kPage)).data()
                        : pages_[i % distinct_pages];
    }
    region.pages = pages_.data();
    if (softib_mr_table_add(&hca.core.mrs, &region)) {
        throw std::runtime_error("no key for a region");
    }
    if (hca.pager.pages_new_regions && storage_.size() == pages_.size()) {
        page_on_demand();
    }
}

PageTable& MemoryRegion::page_on_demand() {
    // The second page begins a new leaf of the page table.
    constexpr uint64_t kAddress = 1000 * SOFTIB_LEAF_SPAN - kPage;
    if (!page_table_) {
        page_table_ = std::make_shared<PageTable>(hca_.pager, kAddress, storage_, pages_);
        region.layout = SOFTIB_LAYOUT_ON_DEMAND;
        region.page_table = page_table_.get();
        region.first_offset += kAddress;
    }
    return *page_table_;
}

void** MemoryRegion::pin() {
    if (page_table_) {
        page_table_->is_pinned = true;
    }
    return pages_.data();
}

void MemoryRegion::deregister() {
    hca_.host.recall();
    softib_mr_table_remove(&hca_.core.mrs, &region);
    if (page_table_) {
        page_table_->close();
    }
    storage_.clear();
}

softib_sge MemoryRegion::sge(uint64_t offset, uint32_t length) const {
    return {region.iova + offset, length, region.key};
}

std::span<uint8_t> MemoryRegion::piece(uint64_t offset, size_t most) const {
    offset += region.first_offset % kPage;
    return {static_cast<uint8_t*>(pages_.at(offset / kPage)) + offset % kPage,
            std::min(most, kPage - offset % kPage)};
}

Bytes MemoryRegion::read(uint64_t offset, size_t length) const {
    Bytes bytes(length);
    for (size_t done = 0; done < length;) {
        const auto from = piece(offset + done, length - done);
        memcpy(&bytes[done], from.data(), from.size());
        done += from.size();
    }
    return bytes;
}

void MemoryRegion::write(uint64_t offset, std::span<const uint8_t> bytes) {
    for (size_t done = 0; done < bytes.size();) {
        const auto to = piece(offset + done, bytes.size() - done);
        memcpy(to.data(), &bytes[done], to.size());
        done += to.size();
    }
}

uint64_t MemoryRegion::word(uint64_t offset) const {
    uint64_t value = 0;
    memcpy(&value, read(offset, sizeof(value)).data(), sizeof(value));
    return value;
}

void MemoryRegion::set_word(uint64_t offset, uint64_t value) {
    write(offset, {reinterpret_cast<const uint8_t*>(&value), sizeof(value)});
}

BindableKey::BindableKey(Simulation& /*sim*/, HcaBase& hca, softib_mr_kind of_kind)
    : softib_mr{}, hca_(hca) {
    pd = &hca.pd;
    kind = of_kind;
    is_free = true;
    staged = &list_;
    if (softib_mr_table_add(&hca.core.mrs, this)) {
        throw std::runtime_error("no key for a window");
    }
    latest = key;
}

BindableKey::~BindableKey() {
    hca_.host.recall();
    softib_mr_table_remove(&hca_.core.mrs, this);
}

void BindableKey::stage(MemoryRegion& memory) {
    list_ = {static_cast<u32>(memory.page_count()),
             static_cast<u32>(memory.region.first_offset % MemoryRegion::kPage),
             memory.region.page_shift,
             {memory.pin()}};
    table_.resize(std::max(table_.size(), memory.page_count()));
    pages = table_.data();
}

void BindableKey::stage_extents(const std::vector<std::span<uint8_t>>& pieces) {
    uint64_t end = 0;
    staged_extents_.clear();
    for (const auto piece : pieces) {
        end += piece.size();
        staged_extents_.push_back({piece.data(), end});
    }
    list_.count = pieces.size();
    list_.extents = staged_extents_.data();
    extents_.resize(pieces.size());
    extents = extents_.data();
    layout = SOFTIB_LAYOUT_EXTENTS;
}

SendWr BindableKey::bind_or_reg(softib_sge range, uint32_t rights) {
    latest = (latest & ~0xffU) | ((latest + 1) & 0xff);
    SendWr send{
        .opcode = SOFTIB_WR_BIND_MW, .remote = range, .immediate = latest, .access = rights};
    if (kind == SOFTIB_MR_FAST_REG) {
        send.opcode = SOFTIB_WR_REG_MR;
    }
    return send;
}

Cq::Cq(Simulation& sim, Node& host, uint32_t entries) : softib_cq{}, sim_(sim) {
    static const softib_cq_ops kOps = {
        .notify =
            [](softib_cq* cq) {
                Cq& self = *static_cast<Cq*>(cq);
                self.notifications++;
                if (self.on_notify) {
                    self.sim_.at(self.sim_.now(), self.on_notify);
                }
            },
        .overrun = [](softib_cq* cq) { static_cast<Cq*>(cq)->overruns++; },
        .clock = []() -> u64 { return clock_source->now(); },
    };
    ops = &kOps;
    lay_out(ring, storage_, entries, sizeof(softib_cqe));
    softib_cq_init(this, &host.engine);
    clock_source = &sim;
}

bool Cq::resize(uint32_t entries) {
    return replace_ring<softib_cq>(*task.engine, this, storage_, entries, softib_cq_begin_resize,
                                   softib_cq_resize);
}

std::optional<softib_cqe> Cq::poll() {
    if (ring.header->consumer == ring.header->producer) {
        return std::nullopt;
    }
    return *static_cast<softib_cqe*>(softib_ring_entry(&ring, ring.header->consumer++));
}

softib_cqe Cq::await(Time limit) {
    std::optional<softib_cqe> cqe;
    const auto arrived = [&] { return (cqe = poll()).has_value(); };
    sim_.await("a completion", arrived, limit);
    return *cqe;
}

Srq::Srq(Simulation& /*sim*/, HcaBase& hca, SrqOptions options) : softib_srq{} {
    softib_srq::hca = &hca.core;
    pd = &hca.pd;
    xrcd = options.xrcd;
    cq = options.cq;
    tags = options.tags ? softib_tag_list_alloc(options.tags) : nullptr;
    max_sge = options.max_sge;
    lay_out(ring, storage_, options.entries, softib_rq_stride(max_sge));
    ring.header->producer = ring.header->consumer = taken = options.first_index;
    if (softib_srq_init(this)) {
        throw std::runtime_error("no number for an SRQ");
    }
}

void Srq::destroy() {
    if (!storage_.empty()) {
        softib_engine_recall(hca->engine);
        softib_srq_destroy(this);
        kvfree(tags);
        storage_ = Bytes();
    }
}

softib_recv_wqe& Srq::post(uint64_t id, const std::vector<softib_sge>& list) {
    return push_receive(ring, id, list);
}

bool Srq::resize(uint32_t entries) {
    return replace_ring<softib_srq>(*hca->engine, this, storage_, entries, softib_srq_begin_resize,
                                    softib_srq_resize);
}

Ah::Ah(Simulation& /*sim*/, HcaBase& hca, const softib_path& to)
    : softib_ah{&hca.pd, 0, to}, hca_(hca) {
    if (softib_ah_table_add(&hca.core.ahs, this, GFP_KERNEL)) {
        throw std::runtime_error("no number for an address handle");
    }
}

Qp::Qp(Simulation& sim, HcaBase& hca, QpOptions options)
    : softib_qp{},
      node(hca),
      send_cq(sim, hca.host, options.cq_entries),
      recv_cq(sim, hca.host, options.cq_entries) {
    softib_qp::hca = &hca.core;
    port = hca.core.ports;
    type = options.type;
    rq.srq = options.srq;
    rq.xrcd = options.xrcd;
    rq.matches_tags = rq.srq && rq.srq->tags;
    if (rq.matches_tags) {
        options.entries = SOFTIB_RNDV_WQES;
        options.max_sge = SOFTIB_MAX_TAG_SGE;
        options.max_inline = sizeof(softib_tm_headers);
    }
    if (type != IB_QPT_XRC_TGT) {
        pd = &hca.pd;
        sq.cq = rq.matches_tags ? rq.srq->cq : &send_cq;
        sq.max_sge = options.max_sge;
        sq.max_inline = options.max_inline;
        lay_out(sq.ring, send_storage_, options.entries,
                softib_sq_stride(sq.max_sge, sq.max_inline));
        sq.ring.header->producer = options.first_index;
    }
    if (type != IB_QPT_XRC_TGT && type != IB_QPT_XRC_INI) {
        rq.cq = &recv_cq;
    }
    if (rq.cq && !rq.srq) {
        rq.max_sge = options.max_sge;
        lay_out(rq.ring, recv_storage_, options.entries, softib_rq_stride(rq.max_sge));
        rq.ring.header->producer = options.first_index;
    }
    require(softib_qp_init(this));
    require(softib_qp_publish(this));
    require(enter(IB_QPS_RESET));
}

Qp::~Qp() {
    node.host.recall();
    softib_qp_destroy(this);
}

void Qp::require(int error) {
    if (error) {
        node.host.sim.fail(node.host.name + " refused a verb: " + strerror(-error));
    }
}

int Qp::modify(const ib_qp_attr& attributes, int mask, const softib_path& to) {
    softib_engine& engine = node.host.engine;
    const auto flush = [this] { return softib_qp_flush(this) ? 0 : -EAGAIN; };
    softib_engine_enter(&engine, node.host.sim.now());
    node.host.wake();
    softib_resp_resources larger{};
    if ((mask & IB_QP_MAX_DEST_RD_ATOMIC) && softib_qp_is_reliable(this) &&
        attributes.max_dest_rd_atomic > resp_resources.size &&
        attributes.max_dest_rd_atomic <= SOFTIB_MAX_RD_ATOMIC &&
        !softib_resp_resources_alloc(&larger, attributes.max_dest_rd_atomic)) {
        softib_qp_grow_resources(this, &larger);
        softib_resp_resources_free(&larger);
    }
    if (state == IB_QPS_SQE) {
        repeat_while_eagain(engine, flush);
    }
    const int error = softib_qp_modify(this, &attributes, mask, &to, &to);
    repeat_while_eagain(engine, flush);
    return error;
}

int Qp::enter(ib_qp_state next) {
    ib_qp_attr attributes{};
    attributes.qp_state = next;
    attributes.en_sqd_async_notify = true;
    return modify(attributes, IB_QP_STATE | (next == IB_QPS_SQD ? IB_QP_EN_SQD_ASYNC_NOTIFY : 0));
}

void Qp::listen_to(const Qp& peer, const Connection& connection) {
    require(enter(IB_QPS_RESET));
    ib_qp_attr attributes{};
    attributes.qp_state = IB_QPS_INIT;
    attributes.port_num = 1;
    attributes.qp_access_flags = connection.access;
    require(modify(attributes, IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS));

    attributes.qp_state = IB_QPS_RTR;
    attributes.path_mtu = connection.mtu;
    attributes.dest_qp_num = peer.number;
    attributes.rq_psn = connection.psn;
    attributes.max_dest_rd_atomic = connection.reads;
    attributes.min_rnr_timer = connection.rnr_timer;
    require(modify(attributes,
                   IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
                       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
                   node.path_to(peer.node, connection.sl, connection.global)));
}

void Qp::connect_to(const Qp& peer, const Connection& connection) {
    listen_to(peer, connection);
    ib_qp_attr attributes{};
    attributes.qp_state = IB_QPS_RTS;
    attributes.sq_psn = connection.psn;
    attributes.max_rd_atomic = connection.reads;
    attributes.timeout = connection.timeout;
    attributes.retry_cnt = connection.retries;
    attributes.rnr_retry = connection.rnr_retries;
    require(modify(attributes, IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC | IB_QP_TIMEOUT |
                                   IB_QP_RETRY_CNT | IB_QP_RNR_RETRY));
}

void Qp::start_datagrams() {
    require(enter(IB_QPS_RESET));
    ib_qp_attr attributes{};
    attributes.qp_state = IB_QPS_INIT;
    attributes.qkey = kQkey;
    require(modify(attributes, IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_QKEY));
    require(enter(IB_QPS_RTR));
    attributes.qp_state = IB_QPS_RTS;
    require(modify(attributes, IB_QP_STATE | IB_QP_SQ_PSN));
}

void Qp::rearm(const softib_path& to, uint8_t timeout) {
    ib_qp_attr attributes{};
    attributes.alt_port_num = to.port_number;
    attributes.alt_timeout = timeout;
    attributes.path_mig_state = IB_MIG_REARM;
    require(modify(attributes, IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE, to));
}

int Qp::set_migration(ib_mig_state next) {
    ib_qp_attr attributes{};
    attributes.path_mig_state = next;
    return modify(attributes, IB_QP_PATH_MIG_STATE);
}

bool Qp::has_room(const softib_ring& ring) {
    return ring.header->producer - ring.header->consumer < ring.entries;
}

void Qp::ring_if_asked(const softib_ring& ring) {
    if (ring.header->flags & SOFTIB_RING_NEED_DOORBELL) {
        doorbells++;
        node.host.ring(task);
    }
}

softib_send_wqe& Qp::post(const SendWr& send) {
    const auto list = std::as_bytes(std::span(send.local));
    std::vector tail(list.begin(), list.end());
    if (send.flags & SOFTIB_SEND_INLINE) {
        const auto data = std::as_bytes(std::span(send.inline_data));
        tail.assign(data.begin(), data.end());
    } else if (softib_wr_is(send.opcode, SOFTIB_WQE_MASKED)) {
        const auto masks = std::as_bytes(std::span(&send.masks, 1));
        tail.insert(tail.end(), masks.begin(), masks.end());
    }
    softib_send_wqe& entry = push(sq.ring, encode(send), tail);
    ring_if_asked(sq.ring);
    return entry;
}

softib_recv_wqe& Qp::post_receive(uint64_t id, const std::vector<softib_sge>& list) {
    softib_recv_wqe& entry = push_receive(rq.ring, id, list);
    ring_if_asked(rq.ring);
    return entry;
}

void connect(Qp& a, Qp& b, const Connection& connection) {
    a.connect_to(b, connection);
    b.connect_to(a, connection);
}

}  // namespace softib::sim
