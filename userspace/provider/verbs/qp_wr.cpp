// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The functions of ibv_qp_ex, which implement ibv_wr_*().
#include <cstring>

#include "verbs/context.hpp"
#include "verbs/qp.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

using Key = std::uint32_t;
using Address = std::uint64_t;

SendQueue& sq_of(ibv_qp_ex* qp) {
    return Qp::from(&qp->qp_base).sq;
}

SendQueue& add(ibv_qp_ex* qp, softib_send_opcode opcode) {
    sq_of(qp).add(opcode, qp->wr_id, qp->wr_flags);
    return sq_of(qp);
}

SendQueue& add(ibv_qp_ex* qp, softib_send_opcode opcode, Key rkey, Address address) {
    add(qp, opcode).set<SendWqeWriter::set_remote>(rkey, address);
    return sq_of(qp);
}

template <softib_send_opcode kOpcode>
void add_with_imm_or_rkey(ibv_qp_ex* qp, std::uint32_t value) {
    add(qp, kOpcode).template set<SendWqeWriter::set_imm_or_rkey>(value);
}

template <softib_send_opcode kOpcode>
void add_rdma(ibv_qp_ex* qp, Key rkey, Address address) {
    add(qp, kOpcode, rkey, address);
}

void add_send(ibv_qp_ex* qp) {
    add(qp, SOFTIB_WR_SEND);
}

void add_write_with_immediate(ibv_qp_ex* qp, Key rkey, Address address, __be32 immediate) {
    add(qp, SOFTIB_WR_RDMA_WRITE_WITH_IMM, rkey, address)
        .set<SendWqeWriter::set_imm_or_rkey>(immediate);
}

void add_compare_swap(ibv_qp_ex* qp, Key rkey, Address address, std::uint64_t compare,
                      std::uint64_t swap) {
    add(qp, SOFTIB_WR_COMPARE_SWAP, rkey, address).set<SendWqeWriter::set_atomic>(compare, swap);
}

void add_fetch_add(ibv_qp_ex* qp, Key rkey, Address address, std::uint64_t addend) {
    add(qp, SOFTIB_WR_FETCH_ADD, rkey, address).set<SendWqeWriter::set_atomic>(addend, 0U);
}

void add_bind(ibv_qp_ex* qp, ibv_mw* mw, Key key, const ibv_mw_bind_info* info) {
    add(qp, SOFTIB_WR_BIND_MW).set<SendWqeWriter::set_bind>(mw, key, *info);
}

void add_tso(ibv_qp_ex* qp, void* /*header*/, std::uint16_t /*size*/, std::uint16_t /*mss*/) {
    sq_of(qp).add(IBV_WR_TSO, 0, 0);  // no QP supports TSO, so the batch fails
}

void add_atomic_write(ibv_qp_ex* qp, Key rkey, Address address, const void* value) {
    add(qp, SOFTIB_WR_ATOMIC_WRITE, rkey, address).set<SendWqeWriter::set_atomic_write>(value);
}

void add_flush(ibv_qp_ex* qp, Key rkey, Address address, std::size_t length, std::uint8_t placement,
               std::uint8_t selectivity) {
    add(qp, SOFTIB_WR_FLUSH, rkey, address)
        .set<SendWqeWriter::set_flush>(length, placement, selectivity);
}

void set_ud_addr(ibv_qp_ex* qp, ibv_ah* ah, std::uint32_t qp_num, std::uint32_t qkey) {
    sq_of(qp).set_address<&SendWqeWriter::set_ud_addr>(ah, qp_num, qkey);
}

void set_xrc_srqn(ibv_qp_ex* qp, std::uint32_t number) {
    sq_of(qp).set_address<&SendWqeWriter::set_xrc_srqn>(number);
}

void set_sge_list(ibv_qp_ex* qp, std::size_t count, const ibv_sge* list) {
    sq_of(qp).set<&SendWqeWriter::set_sg_list>(SgList(list, count));
}

void set_sge(ibv_qp_ex* qp, Key lkey, Address address, std::uint32_t length) {
    const ibv_sge sge{address, length, lkey};
    set_sge_list(qp, 1, &sge);
}

void set_inline_list(ibv_qp_ex* qp, std::size_t count, const ibv_data_buf* list) {
    sq_of(qp).set<&SendWqeWriter::set_inline_data<ibv_data_buf>>(std::span(list, count));
}

void set_inline(ibv_qp_ex* qp, void* data, std::size_t length) {
    const ibv_data_buf buffer{data, length};
    set_inline_list(qp, 1, &buffer);
}

int complete(ibv_qp_ex* qp) {
    const PostResult result = sq_of(qp).complete();
    if (result.is_lazy) {
        Qp::from(&qp->qp_base).note_lazy_post();
    }
    return result.needs_doorbell ? ring_send_doorbell(&qp->qp_base) : result.error;
}

// wr_atomic_write and wr_flush were appended to ibv_qp_ex without a new private ABI version, and
// libibverbs keeps its flags just after the last function. So the layout depends on the library
// that is loaded, and not on the header that was compiled.
constexpr std::size_t kAppendedOpsOffset = offsetof(ibv_qp_ex, wr_abort) + sizeof(void*);

template <class Value>
void store_appended(abi::Qp& self, std::size_t slot, Value value) {
    auto* slots = reinterpret_cast<std::byte*>(&self) + kAppendedOpsOffset;
    std::memcpy(slots + slot * sizeof(void*), &value, sizeof value);
}

// Writes the flag at `slot`, and returns whether libibverbs reads its flags from there.
bool mark_extended(abi::Qp& self, std::size_t slot) {
    store_appended(self, slot, abi::Qp::kIsExtended);
    return Context::from(self.qp.context).library->qp_to_qp_ex(&self.qp);
}

// Returns the opcodes that this libibverbs has no function for.
Opcodes init_appended_ops(abi::Qp& self) {
    if (mark_extended(self, 0)) {  // up to rdma-core 43
        return opcode_set(SOFTIB_WR_ATOMIC_WRITE, SOFTIB_WR_FLUSH);
    }
    store_appended(self, 0, &add_atomic_write);
    if (mark_extended(self, 1)) {  // rdma-core 44
        return opcode_set(SOFTIB_WR_FLUSH);
    }
    store_appended(self, 1, &add_flush);
    return mark_extended(self, 2) ? 0 : ~Opcodes{0};
}

// An operation's bit in IBV_QP_EX_WITH_* is that of its opcode, except for these two. They are
// given as numbers because older headers lack them, and older kernels support neither.
struct AppendedOperation {
    std::uint64_t flag;
    softib_send_opcode opcode;
    std::uint64_t capability;
};
constexpr std::array<AppendedOperation, 2> kAppendedOperations{{
    {1 << 11, SOFTIB_WR_FLUSH, 1ULL << 38},
    {1 << 12, SOFTIB_WR_ATOMIC_WRITE, 1ULL << 40},
}};

bool device_has(ibv_context* context, std::uint64_t capability) {
    ibv_device_attr_ex attr{};
    return query_device(context, nullptr, &attr, sizeof attr) == 0 &&
           attr.device_cap_flags_ex & capability;
}

bool supports(ibv_context* context, Opcodes opcodes, std::uint64_t operations) {
    for (const AppendedOperation& appended : kAppendedOperations) {
        const Opcodes bit = opcode_set(appended.opcode);
        if (operations & appended.flag && opcodes & bit &&
            device_has(context, appended.capability)) {
            operations &= ~appended.flag;
        }
        opcodes &= ~bit;
    }
    return (operations & ~std::uint64_t{opcodes}) == 0;
}

}  // namespace

int init_wr_ops(Qp& self, std::uint64_t operations) {
    ibv_qp_ex& extended = self.extended;
    extended.wr_start = [](ibv_qp_ex* qp) { sq_of(qp).start(); };
    extended.wr_complete = complete;
    extended.wr_abort = [](ibv_qp_ex* qp) { sq_of(qp).abort(); };
    extended.wr_send = add_send;
    extended.wr_send_imm = add_with_imm_or_rkey<SOFTIB_WR_SEND_WITH_IMM>;
    extended.wr_send_inv = add_with_imm_or_rkey<SOFTIB_WR_SEND_WITH_INV>;
    extended.wr_send_tso = add_tso;
    extended.wr_rdma_read = add_rdma<SOFTIB_WR_RDMA_READ>;
    extended.wr_rdma_write = add_rdma<SOFTIB_WR_RDMA_WRITE>;
    extended.wr_rdma_write_imm = add_write_with_immediate;
    extended.wr_atomic_cmp_swp = add_compare_swap;
    extended.wr_atomic_fetch_add = add_fetch_add;
    extended.wr_bind_mw = add_bind;
    extended.wr_local_inv = add_with_imm_or_rkey<SOFTIB_WR_LOCAL_INV>;
    extended.wr_set_ud_addr = set_ud_addr;
    extended.wr_set_xrc_srqn = set_xrc_srqn;
    extended.wr_set_sge = set_sge;
    extended.wr_set_sge_list = set_sge_list;
    extended.wr_set_inline_data = set_inline;
    extended.wr_set_inline_data_list = set_inline_list;
    const Opcodes opcodes =
        opcodes_of(self.qp.qp_type) & ~opcode_set(SOFTIB_WR_VERIFY) & ~init_appended_ops(self);
    return supports(self.qp.context, opcodes, operations) ? 0 : EOPNOTSUPP;
}

}  // namespace softib
