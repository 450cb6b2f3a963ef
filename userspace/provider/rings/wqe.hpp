// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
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

using ScatterList = std::span<const ibv_sge>;

// A negative count comes out larger than any limit.
template <class Request>
std::size_t sge_count(const Request& request) {
    return static_cast<unsigned>(request.num_sge);
}

template <class Entry>
void append_scatter_list(Entry& entry, ScatterList list) {
    auto* to = reinterpret_cast<softib_sge*>(&entry + 1);
    for (const ibv_sge& sge : list) {
        *to++ = {sge.addr, sge.length, sge.lkey};
    }
}

// Turns receive requests into ring entries.
struct RecvFormat {
    using Request = ibv_recv_wr;
    using Entry = softib_recv_wqe;

    std::uint32_t max_sge;

    std::size_t entry_size() const { return sizeof(Entry) + max_sge * sizeof(softib_sge); }

    int write(Entry& entry, const Request& request) const {
        if (sge_count(request) > max_sge) {
            return EINVAL;
        }
        entry = {};
        entry.wr_id = request.wr_id;
        entry.num_sge = request.num_sge;
        append_scatter_list(entry, {request.sg_list, sge_count(request)});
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
inline constexpr Opcodes kScatterListOpcodes =
    kInlineOpcodes | opcode_set(SOFTIB_WR_RDMA_READ, SOFTIB_WR_COMPARE_SWAP, SOFTIB_WR_FETCH_ADD);
inline constexpr Opcodes kLocalOpcodes = opcode_set(SOFTIB_WR_LOCAL_INV, SOFTIB_WR_BIND_MW);
// ibv_send_wr has no place for the operands of FLUSH, ATOMIC_WRITE and VERIFY.
inline constexpr Opcodes kPostSendOpcodes = kScatterListOpcodes | kLocalOpcodes;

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

// Writes send entries. An entry is begun, and then given its parts in any order: by write() for
// ibv_post_send(), or one call at a time for ibv_wr_*(). Each step says whether it was valid.
class SendFormat {
public:
    using Request = ibv_send_wr;
    using Entry = softib_send_wqe;

    SendFormat() = default;
    constexpr SendFormat(ibv_qp_type qp_type, std::uint32_t max_sge, std::uint32_t max_inline)
        : qp_type_(qp_type),
          opcodes_(opcodes_of(qp_type)),
          max_sge_(max_sge),
          max_inline_(max_inline) {}

    std::size_t entry_size() const {
        return sizeof(Entry) + std::max<std::size_t>(max_sge_ * sizeof(softib_sge), max_inline_);
    }

    int write(Entry& entry, const Request& request) const {
        if (!is_one_of(request.opcode, kPostSendOpcodes)) {
            return EINVAL;
        }
        write_header(entry, request.opcode, request.wr_id, request.send_flags);
        // As on ConnectX and rxe, what UD or UC cannot do is posted, and completes in error.
        if (!is_one_of(request.opcode, opcodes_)) {
            return 0;
        }
        const bool valid = write_operands(entry, request) && write_address(entry, request) &&
                           write_payload(entry, request);
        return valid ? 0 : EINVAL;
    }

    bool begin(Entry& entry, unsigned opcode, std::uint64_t id, unsigned flags) const {
        write_header(entry, opcode, id, flags);
        return is_one_of(opcode, opcodes_);
    }

    // Whether the request goes nowhere until set_datagram_target() or set_srq_number().
    bool needs_address(const Entry& entry) const {
        return qp_type_ == IBV_QPT_UD ||
               (qp_type_ == IBV_QPT_XRC_SEND && !is_one_of(entry, kLocalOpcodes));
    }

    bool set_datagram_target(Entry& entry, const ibv_ah* ah, std::uint32_t qp_num,
                             std::uint32_t qkey) const {
        if (qp_type_ != IBV_QPT_UD || !ah) {
            return false;
        }
        entry.ud = {static_cast<const Ah*>(ah)->number, qp_num, qkey, 0, 0};
        return true;
    }

    bool set_srq_number(Entry& entry, std::uint32_t number) const {
        entry.rdma.srq_number = number;
        return qp_type_ == IBV_QPT_XRC_SEND;
    }

    // Immediate data, or the key to invalidate.
    static bool set_word(Entry& entry, std::uint32_t word) {
        entry.key = word;
        return true;
    }

    static bool set_remote(Entry& entry, std::uint32_t rkey, std::uint64_t address) {
        entry.rdma.rkey = rkey;
        entry.rdma.remote_addr = address;
        return true;
    }

    static bool set_atomic(Entry& entry, std::uint64_t compare_add, std::uint64_t swap) {
        entry.atomic = {compare_add, swap};
        return true;
    }

    static bool set_atomic_write(Entry& entry, const void* value) {
        if (value) {
            std::memcpy(entry.atomic_write, value, sizeof entry.atomic_write);
        }
        return value;
    }

    static bool set_flush(Entry& entry, std::size_t length, std::uint8_t placement,
                          std::uint8_t selectivity) {
        entry.flush = {static_cast<std::uint32_t>(length), placement, selectivity, 0};
        return entry.flush.length == length;
    }

    static bool set_verify(Entry& entry, std::uint32_t length, std::uint32_t digest) {
        entry.verify = {length, digest};
        return true;
    }

    // Only the low byte of a key is the user's to choose. Unbinding needs no region.
    static bool set_bind(Entry& entry, ibv_mw* window, std::uint32_t key,
                         const ibv_mw_bind_info& info) {
        constexpr std::uint32_t kUsersPart = 0xff;
        if (!window || (!info.mr && info.length != 0)) {
            return false;
        }
        entry.key = (window->rkey & ~kUsersPart) | (key & kUsersPart);
        // ibv_alloc_mw(3) has programs hand this field to their peers. bind_mw() sets a type 1's.
        if (window->type == IBV_MW_TYPE_2) {
            window->rkey = entry.key;
        }
        entry.bind = {info.length, info.mw_access_flags, 0};
        return set_remote(entry, info.mr ? info.mr->lkey : 0, info.addr);
    }

    bool set_scatter_list(Entry& entry, ScatterList list) const {
        if (list.size() > max_sge_ || !is_one_of(entry, kScatterListOpcodes)) {
            return false;
        }
        entry.flags &= ~SOFTIB_SEND_INLINE;
        entry.count = list.size();
        append_scatter_list(entry, list);
        return true;
    }

    // `Buffer` is ibv_sge or ibv_data_buf.
    template <class Buffer>
    bool set_inline_data(Entry& entry, std::span<const Buffer> buffers) const {
        auto* data = reinterpret_cast<std::byte*>(&entry + 1);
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
        entry.flags |= SOFTIB_SEND_INLINE;
        entry.count = length;
        return is_one_of(entry, kInlineOpcodes);
    }

private:
    static bool is_one_of(unsigned opcode, Opcodes opcodes) {
        return opcode <= SOFTIB_WR_VERIFY && ((opcodes >> opcode) & 1);
    }

    static bool is_one_of(const Entry& entry, Opcodes opcodes) {
        return is_one_of(entry.opcode, opcodes);
    }

    static void write_header(Entry& entry, unsigned opcode, std::uint64_t id, unsigned flags) {
        entry = {};
        entry.wr_id = id;
        entry.opcode = opcode;
        entry.flags = flags & (SOFTIB_SEND_FENCE | SOFTIB_SEND_SIGNALED | SOFTIB_SEND_SOLICITED);
    }

    static bool write_operands(Entry& entry, const Request& request) {
        const auto& rdma = request.wr.rdma;
        const auto& atomic = request.wr.atomic;
        const auto& bind = request.bind_mw;
        switch (request.opcode) {
        case IBV_WR_SEND:
            return true;
        case IBV_WR_SEND_WITH_IMM:
        case IBV_WR_SEND_WITH_INV:
        case IBV_WR_LOCAL_INV:
            return set_word(entry, request.imm_data);
        case IBV_WR_RDMA_WRITE_WITH_IMM:
            set_word(entry, request.imm_data);
            [[fallthrough]];
        case IBV_WR_RDMA_WRITE:
        case IBV_WR_RDMA_READ:
            return set_remote(entry, rdma.rkey, rdma.remote_addr);
        case IBV_WR_ATOMIC_CMP_AND_SWP:
        case IBV_WR_ATOMIC_FETCH_AND_ADD:
            return set_remote(entry, atomic.rkey, atomic.remote_addr) &&
                   set_atomic(entry, atomic.compare_add, atomic.swap);
        case IBV_WR_BIND_MW:
            return set_bind(entry, bind.mw, bind.rkey, bind.bind_info);
        default:
            return false;
        }
    }

    bool write_address(Entry& entry, const Request& request) const {
        if (qp_type_ == IBV_QPT_UD) {
            const auto& target = request.wr.ud;
            return set_datagram_target(entry, target.ah, target.remote_qpn, target.remote_qkey);
        }
        return !needs_address(entry) || set_srq_number(entry, request.qp_type.xrc.remote_srqn);
    }

    bool write_payload(Entry& entry, const Request& request) const {
        if (!is_one_of(entry, kScatterListOpcodes)) {
            return true;
        }
        if (sge_count(request) > max_sge_) {
            return false;
        }
        const ScatterList list(request.sg_list, sge_count(request));
        return request.send_flags & IBV_SEND_INLINE ? set_inline_data(entry, list)
                                                    : set_scatter_list(entry, list);
    }

    ibv_qp_type qp_type_{};
    Opcodes opcodes_ = 0;
    std::uint32_t max_sge_ = 0;
    std::uint32_t max_inline_ = 0;
};

}  // namespace softib
