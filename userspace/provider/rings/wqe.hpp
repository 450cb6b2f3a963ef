// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Checks work requests (WRs), and writes them as send and receive WQEs.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/softib-abi.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "verbs/ah.hpp"

namespace softib {

using SgList = std::span<const ibv_sge>;

// The cast makes a negative num_sge larger than any limit.
template <class Wr>
std::size_t sge_count(const Wr& wr) {
    return static_cast<unsigned>(wr.num_sge);
}

template <class Wqe>
void write_sg_list(Wqe& wqe, SgList sg_list) {
    auto* to = reinterpret_cast<softib_sge*>(&wqe + 1);
    for (const ibv_sge& sge : sg_list) {
        *to++ = {sge.addr, sge.length, sge.lkey};
    }
}

// Writes receive WQEs.
struct RecvWqeWriter {
    using Wr = ibv_recv_wr;
    using Wqe = softib_recv_wqe;

    std::uint32_t max_sge;

    std::size_t wqe_size() const { return sizeof(Wqe) + max_sge * sizeof(softib_sge); }

    int write(Wqe& wqe, const Wr& wr) const {
        if (sge_count(wr) > max_sge) {
            return EINVAL;
        }
        wqe = {};
        wqe.wr_id = wr.wr_id;
        wqe.num_sge = wr.num_sge;
        write_sg_list(wqe, {wr.sg_list, sge_count(wr)});
        return 0;
    }
};

// A set of enum softib_send_opcode.
using Opcodes = std::uint32_t;

template <class... Opcode>
constexpr Opcodes opcode_set(Opcode... opcodes) {
    return ((Opcodes{1} << opcodes) | ...);
}

inline constexpr Opcodes kInlineOpcodes =
    opcode_set(SOFTIB_WR_SEND, SOFTIB_WR_SEND_WITH_IMM, SOFTIB_WR_SEND_WITH_INV,
               SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_WRITE_WITH_IMM);
inline constexpr Opcodes kSgListOpcodes =
    kInlineOpcodes | opcode_set(SOFTIB_WR_RDMA_READ, SOFTIB_WR_COMPARE_SWAP, SOFTIB_WR_FETCH_ADD);
inline constexpr Opcodes kLocalOpcodes = opcode_set(SOFTIB_WR_LOCAL_INV, SOFTIB_WR_BIND_MW);
// ibv_send_wr has no place for the operands of FLUSH, ATOMIC_WRITE and VERIFY.
inline constexpr Opcodes kPostSendOpcodes = kSgListOpcodes | kLocalOpcodes;

constexpr Opcodes opcodes_of(ibv_qp_type type) {
    constexpr Opcodes kSends = opcode_set(SOFTIB_WR_SEND, SOFTIB_WR_SEND_WITH_IMM);
    constexpr Opcodes kReliable =
        kPostSendOpcodes | opcode_set(SOFTIB_WR_FLUSH, SOFTIB_WR_ATOMIC_WRITE);
    switch (type) {
    case IBV_QPT_UD:
        return kSends;
    case IBV_QPT_UC:
        return kSends | kLocalOpcodes |
               opcode_set(SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_WRITE_WITH_IMM);
    case IBV_QPT_RC:
        return kReliable | opcode_set(SOFTIB_WR_VERIFY);
    case IBV_QPT_XRC_SEND:
        return kReliable;
    default:
        return 0;
    }
}

// Writes send WQEs: with write() for ibv_post_send(), or with begin() and then the setters in any
// order for ibv_wr_*(). begin() and each setter return whether their arguments are valid.
class SendWqeWriter {
public:
    using Wr = ibv_send_wr;
    using Wqe = softib_send_wqe;

    SendWqeWriter() = default;
    constexpr SendWqeWriter(ibv_qp_type qp_type, std::uint32_t max_sge, std::uint32_t max_inline)
        : qp_type_(qp_type),
          opcodes_(opcodes_of(qp_type)),
          max_sge_(max_sge),
          max_inline_(max_inline) {}

    std::size_t wqe_size() const {
        return sizeof(Wqe) + std::max<std::size_t>(max_sge_ * sizeof(softib_sge), max_inline_);
    }

    int write(Wqe& wqe, const Wr& wr) const {
        if (!is_one_of(wr.opcode, kPostSendOpcodes)) {
            return EINVAL;
        }
        write_header(wqe, wr.opcode, wr.wr_id, wr.send_flags);
        // As on ConnectX and rxe, an opcode that UD or UC does not support is posted, and completes
        // in error.
        if (!is_one_of(wr.opcode, opcodes_)) {
            return 0;
        }
        const bool valid =
            write_operands(wqe, wr) && write_address(wqe, wr) && write_payload(wqe, wr);
        return valid ? 0 : EINVAL;
    }

    bool begin(Wqe& wqe, unsigned opcode, std::uint64_t id, unsigned flags) const {
        write_header(wqe, opcode, id, flags);
        return is_one_of(opcode, opcodes_);
    }

    // Whether the WQE is incomplete without set_ud_addr() or set_xrc_srqn().
    bool needs_address(const Wqe& wqe) const {
        return qp_type_ == IBV_QPT_UD ||
               (qp_type_ == IBV_QPT_XRC_SEND && !is_one_of(wqe, kLocalOpcodes));
    }

    bool set_ud_addr(Wqe& wqe, const ibv_ah* ah, std::uint32_t qp_num, std::uint32_t qkey) const {
        if (qp_type_ != IBV_QPT_UD || !ah) {
            return false;
        }
        wqe.ud = {static_cast<const Ah*>(ah)->number, qp_num, qkey, 0, 0};
        return true;
    }

    bool set_xrc_srqn(Wqe& wqe, std::uint32_t number) const {
        wqe.rdma.srq_number = number;
        return qp_type_ == IBV_QPT_XRC_SEND;
    }

    // Sets the immediate data, or the rkey to invalidate.
    static bool set_imm_or_rkey(Wqe& wqe, std::uint32_t value) {
        wqe.key = value;
        return true;
    }

    static bool set_remote(Wqe& wqe, std::uint32_t rkey, std::uint64_t address) {
        wqe.rdma.rkey = rkey;
        wqe.rdma.remote_addr = address;
        return true;
    }

    static bool set_atomic(Wqe& wqe, std::uint64_t compare_add, std::uint64_t swap) {
        wqe.atomic = {compare_add, swap};
        return true;
    }

    static bool set_atomic_write(Wqe& wqe, const void* value) {
        if (value) {
            std::memcpy(wqe.atomic_write, value, sizeof wqe.atomic_write);
        }
        return value;
    }

    static bool set_flush(Wqe& wqe, std::size_t length, std::uint8_t placement,
                          std::uint8_t selectivity) {
        wqe.flush = {static_cast<std::uint32_t>(length), placement, selectivity, 0};
        return wqe.flush.length == length;
    }

    static bool set_verify(Wqe& wqe, std::uint32_t length, std::uint32_t digest) {
        wqe.verify = {length, digest};
        return true;
    }

    // The user chooses only the low byte of the new rkey. A bind of length zero unbinds the MW, and
    // needs no MR.
    static bool set_bind(Wqe& wqe, ibv_mw* mw, std::uint32_t key, const ibv_mw_bind_info& info) {
        constexpr std::uint32_t kUserKeyMask = 0xff;
        if (!mw || (!info.mr && info.length != 0)) {
            return false;
        }
        wqe.key = (mw->rkey & ~kUserKeyMask) | (key & kUserKeyMask);
        // Programs pass mw->rkey to their peers, as ibv_alloc_mw(3) describes, so it is updated
        // here. For a type 1 MW, bind_mw() updates it.
        if (mw->type == IBV_MW_TYPE_2) {
            mw->rkey = wqe.key;
        }
        wqe.bind = {info.length, info.mw_access_flags, 0};
        return set_remote(wqe, info.mr ? info.mr->lkey : 0, info.addr);
    }

    bool set_sg_list(Wqe& wqe, SgList sg_list) const {
        if (sg_list.size() > max_sge_ || !is_one_of(wqe, kSgListOpcodes)) {
            return false;
        }
        wqe.flags &= ~SOFTIB_SEND_INLINE;
        wqe.count = sg_list.size();
        write_sg_list(wqe, sg_list);
        return true;
    }

    // `Buffer` is ibv_sge or ibv_data_buf.
    template <class Buffer>
    bool set_inline_data(Wqe& wqe, std::span<const Buffer> buffers) const {
        auto* data = reinterpret_cast<std::byte*>(&wqe + 1);
        std::uint32_t length = 0;
        for (const Buffer& buffer : buffers) {
            if (buffer.length > max_inline_ - length) {
                return false;
            }
            if (buffer.length != 0) {
                std::memcpy(data + length, reinterpret_cast<const void*>(buffer.addr),
                            buffer.length);
                length += buffer.length;
            }
        }
        wqe.flags |= SOFTIB_SEND_INLINE;
        wqe.count = length;
        return is_one_of(wqe, kInlineOpcodes);
    }

private:
    static bool is_one_of(unsigned opcode, Opcodes opcodes) {
        return opcode <= SOFTIB_WR_VERIFY && ((opcodes >> opcode) & 1);
    }

    static bool is_one_of(const Wqe& wqe, Opcodes opcodes) {
        return is_one_of(wqe.opcode, opcodes);
    }

    static void write_header(Wqe& wqe, unsigned opcode, std::uint64_t id, unsigned flags) {
        wqe = {};
        wqe.wr_id = id;
        wqe.opcode = opcode;
        wqe.flags = flags & (SOFTIB_SEND_FENCE | SOFTIB_SEND_SIGNALED | SOFTIB_SEND_SOLICITED);
    }

    static bool write_operands(Wqe& wqe, const Wr& wr) {
        const auto& rdma = wr.wr.rdma;
        const auto& atomic = wr.wr.atomic;
        const auto& bind = wr.bind_mw;
        switch (wr.opcode) {
        case IBV_WR_SEND:
            return true;
        case IBV_WR_SEND_WITH_IMM:
        case IBV_WR_SEND_WITH_INV:
        case IBV_WR_LOCAL_INV:
            return set_imm_or_rkey(wqe, wr.imm_data);
        case IBV_WR_RDMA_WRITE_WITH_IMM:
            set_imm_or_rkey(wqe, wr.imm_data);
            [[fallthrough]];
        case IBV_WR_RDMA_WRITE:
        case IBV_WR_RDMA_READ:
            return set_remote(wqe, rdma.rkey, rdma.remote_addr);
        case IBV_WR_ATOMIC_CMP_AND_SWP:
        case IBV_WR_ATOMIC_FETCH_AND_ADD:
            return set_remote(wqe, atomic.rkey, atomic.remote_addr) &&
                   set_atomic(wqe, atomic.compare_add, atomic.swap);
        case IBV_WR_BIND_MW:
            return set_bind(wqe, bind.mw, bind.rkey, bind.bind_info);
        default:
            return false;
        }
    }

    bool write_address(Wqe& wqe, const Wr& wr) const {
        if (qp_type_ == IBV_QPT_UD) {
            const auto& target = wr.wr.ud;
            return set_ud_addr(wqe, target.ah, target.remote_qpn, target.remote_qkey);
        }
        return !needs_address(wqe) || set_xrc_srqn(wqe, wr.qp_type.xrc.remote_srqn);
    }

    bool write_payload(Wqe& wqe, const Wr& wr) const {
        if (!is_one_of(wqe, kSgListOpcodes)) {
            return true;
        }
        if (sge_count(wr) > max_sge_) {
            return false;
        }
        const SgList sg_list(wr.sg_list, sge_count(wr));
        return wr.send_flags & IBV_SEND_INLINE ? set_inline_data(wqe, sg_list)
                                               : set_sg_list(wqe, sg_list);
    }

    ibv_qp_type qp_type_{};
    Opcodes opcodes_ = 0;
    std::uint32_t max_sge_ = 0;
    std::uint32_t max_inline_ = 0;
};

}  // namespace softib
