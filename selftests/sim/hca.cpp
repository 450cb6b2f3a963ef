// SPDX-License-Identifier: GPL-2.0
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

}  // namespace

Adapter::Core::Core(Node& host, uint64_t guid) : softib_hca{} {
    static const softib_hca_ops kOps = {
        .qp_event = [](softib_qp* qp,
                       ib_event_type type) { static_cast<Qp*>(qp)->events.push_back(type); },
        .port_event = [](softib_hca*, u8, ib_event_type) {},
        .report = [](softib_hca*, u8, const char*) {},
    };
    softib_hca_init(this, &kOps, &host.engine, &port, 1);
    softib_hca_port_init(this, 1, guid);
    port.port.self_start = true;
}

Hca::Hca(World& world, Segment& segment, uint64_t guid, const Tap* beside)
    : Node(world, "hca " + std::to_string(guid)),
      Adapter(static_cast<Node&>(*this), guid),
      end(segment, *this, port(), beside) {}

softib_path Adapter::path_to(const Adapter& other, uint8_t sl, bool global) const {
    softib_path path{};
    path.port_number = port().number;
    path.dlid = other.port().lid;
    path.sl = sl;
    path.global = global;
    path.hop_limit = 1;
    path.dgid = {htobe64(other.port().gid_prefix), htobe64(other.port().guid)};
    return path;
}

Memory::Memory(World& world, Adapter& hca, uint64_t size, uint32_t access, size_t distinct_pages)
    : hca_(hca) {
    region.pd = &hca.pd;
    region.access = access;
    region.length = size;
    region.page_shift = 12;
    region.iova = world.random.next() >> 8;
    region.first_offset = distinct_pages == SIZE_MAX ? region.iova % kPage : 0;

    pages_.resize(DIV_ROUND_UP(region.first_offset + size, kPage));
    for (size_t i = 0; i < pages_.size(); i++) {
        pages_[i] = i < distinct_pages || i + 1 == pages_.size()
                        ? storage_.emplace_back(world.random.bytes(kPage)).data()
                        : pages_[i % distinct_pages];
    }
    region.pages = pages_.data();
    if (softib_keys_add(&hca.core.keys, &region)) {
        throw std::runtime_error("no key for a region");
    }
}

void Memory::deregister() {
    softib_keys_remove(&hca_.core.keys, &region);
    storage_.clear();
}

softib_sge Memory::sge(uint64_t offset, uint32_t length) const {
    return {region.iova + offset, length, region.key};
}

std::span<uint8_t> Memory::piece(uint64_t offset, size_t most) const {
    offset += region.first_offset;
    return {static_cast<uint8_t*>(pages_.at(offset / kPage)) + offset % kPage,
            std::min(most, kPage - offset % kPage)};
}

Bytes Memory::read(uint64_t offset, size_t length) const {
    Bytes bytes(length);
    for (size_t done = 0; done < length;) {
        const auto from = piece(offset + done, length - done);
        memcpy(&bytes[done], from.data(), from.size());
        done += from.size();
    }
    return bytes;
}

void Memory::write(uint64_t offset, std::span<const uint8_t> bytes) {
    for (size_t done = 0; done < bytes.size();) {
        const auto to = piece(offset + done, bytes.size() - done);
        memcpy(to.data(), &bytes[done], to.size());
        done += to.size();
    }
}

Cq::Cq(World& world, uint32_t entries) : softib_cq{}, world_(world) {
    static const softib_cq_ops kOps = {
        .notify =
            [](softib_cq* cq) {
                Cq& self = *static_cast<Cq*>(cq);
                self.notifications++;
                if (self.on_notify) {
                    self.world_.at(self.world_.now(), self.on_notify);
                }
            },
        .overrun = [](softib_cq* cq) { static_cast<Cq*>(cq)->overruns++; },
    };
    ops = &kOps;
    lay_out(ring, storage_, entries, sizeof(softib_cqe));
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
    world_.await("a completion", arrived, limit);
    return *cqe;
}

Ah::Ah(World& /*world*/, Adapter& hca, const softib_path& to)
    : softib_ah{&hca.pd, 0, to}, hca_(hca) {
    if (softib_ahs_add(&hca.core.ahs, this, GFP_KERNEL)) {
        throw std::runtime_error("no number for an address handle");
    }
}

Qp::Qp(World& world, Adapter& hca, QpShape shape)
    : softib_qp{}, node(hca), send_cq(world, shape.cq_entries), recv_cq(world, shape.cq_entries) {
    softib_qp::hca = &hca.core;
    port = &hca.core.port;
    pd = &hca.pd;
    type = shape.type;
    sq.cq = &send_cq;
    sq.max_sge = rq.max_sge = shape.max_sge;
    sq.max_inline = shape.max_inline;
    rq.cq = &recv_cq;
    lay_out(sq.ring, send_storage_, shape.entries, softib_sq_stride(sq.max_sge, sq.max_inline));
    lay_out(rq.ring, recv_storage_, shape.entries, softib_rq_stride(rq.max_sge));
    require(softib_qp_init(this));
    require(softib_qp_publish(this));
    sq.ring.header->producer = rq.ring.header->producer = shape.first_index;
    require(enter(IB_QPS_RESET));
}

void Qp::require(int error) {
    if (error) {
        node.host.world.fail(node.host.name + " refused a verb: " + strerror(-error));
    }
}

int Qp::modify(const ib_qp_attr& attributes, int mask, const softib_path& to) {
    node.host.wake();
    return softib_qp_modify(this, &attributes, mask, &to);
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

bool Qp::has_room(const softib_ring& ring) {
    return ring.header->producer - ring.header->consumer < ring.entries;
}

template <typename Entry>
Entry& Qp::push(softib_ring& ring, const Entry& entry, std::span<const std::byte> tail) {
    if (!has_room(ring) || sizeof(entry) + tail.size() > ring.stride) {
        throw std::logic_error("the test has posted more than fits");
    }
    auto* slot = static_cast<Entry*>(softib_ring_entry(&ring, ring.header->producer++));
    *slot = entry;
    std::ranges::copy(tail, reinterpret_cast<std::byte*>(slot + 1));
    if (ring.header->flags & SOFTIB_RING_NEED_DOORBELL) {
        doorbells++;
        node.host.ring(task);
    }
    return *slot;
}

softib_send_wqe& Qp::post(const Send& send) {
    const bool is_inline = send.flags & SOFTIB_SEND_INLINE;
    softib_send_wqe wqe{};
    wqe.wr_id = send.id;
    wqe.opcode = send.opcode;
    wqe.flags = send.flags;
    wqe.count = is_inline ? send.inline_data.size() : send.local.size();
    wqe.imm_data = send.immediate;
    if (send.ud) {
        wqe.ud = *send.ud;
    } else {
        wqe.rdma = {send.remote.addr, send.remote.lkey, 0};
    }
    return push(sq.ring, wqe,
                is_inline ? std::as_bytes(std::span(send.inline_data))
                          : std::as_bytes(std::span(send.local)));
}

softib_recv_wqe& Qp::post_receive(uint64_t id, const std::vector<softib_sge>& list) {
    return push(rq.ring, softib_recv_wqe{id, static_cast<u32>(list.size()), 0},
                std::as_bytes(std::span(list)));
}

void connect(Qp& a, Qp& b, const Connection& connection) {
    a.connect_to(b, connection);
    b.connect_to(a, connection);
}

}  // namespace softib::sim
