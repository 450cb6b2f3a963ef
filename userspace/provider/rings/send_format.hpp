// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "ah.hpp"
#include "rings/scatter_list.hpp"

namespace softib {

// Turns send requests into ring entries.
struct SendFormat {
    using Request = ibv_send_wr;
    using Entry = softib_send_wqe;

    ibv_qp_type qp_type;
    std::uint32_t max_sge;
    std::uint32_t max_inline;

    std::size_t entry_size() const {
        return sizeof(Entry) + std::max<std::size_t>(max_sge * sizeof(softib_sge), max_inline);
    }

    int write(Entry& entry, const Request& request) const {
        constexpr unsigned kKnownFlags =
            SOFTIB_SEND_FENCE | SOFTIB_SEND_SIGNALED | SOFTIB_SEND_SOLICITED | SOFTIB_SEND_INLINE;

        entry = {};
        entry.wr_id = request.wr_id;
        entry.opcode = request.opcode;
        entry.flags = request.send_flags & kKnownFlags;
        if (request.opcode == IBV_WR_SEND_WITH_IMM ||
            request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
            entry.imm_data = request.imm_data;
        }
        return write_target(entry, request) && write_payload(entry, request) ? 0 : EINVAL;
    }

private:
    bool write_target(Entry& entry, const Request& request) const {
        switch (request.opcode) {
        case IBV_WR_SEND:
        case IBV_WR_SEND_WITH_IMM:
            return qp_type != IBV_QPT_UD || write_datagram_target(entry.ud, request);
        case IBV_WR_RDMA_WRITE:
        case IBV_WR_RDMA_WRITE_WITH_IMM:
        case IBV_WR_RDMA_READ:
            entry.rdma.remote_addr = request.wr.rdma.remote_addr;
            entry.rdma.rkey = request.wr.rdma.rkey;
            return qp_type == IBV_QPT_RC;
        default:
            return false;
        }
    }

    static bool write_datagram_target(softib_wqe_ud& target, const Request& request) {
        if (!request.wr.ud.ah) {
            return false;
        }
        target.ah_number = static_cast<const Ah*>(request.wr.ud.ah)->number;
        target.remote_qpn = request.wr.ud.remote_qpn;
        target.remote_qkey = request.wr.ud.remote_qkey;
        return true;
    }

    bool write_payload(Entry& entry, const Request& request) const {
        if (sge_count(request) > max_sge) {
            return false;
        }
        const ScatterList list(request.sg_list, sge_count(request));
        if (request.send_flags & IBV_SEND_INLINE) {
            return request.opcode != IBV_WR_RDMA_READ && append_inline_data(entry, list);
        }
        entry.count = list.size();
        append_scatter_list(entry, list);
        return true;
    }

    bool append_inline_data(Entry& entry, ScatterList list) const {
        auto* data = reinterpret_cast<std::byte*>(&entry + 1);
        std::uint32_t length = 0;
        for (const ibv_sge& sge : list) {
            if (sge.length > max_inline - length) {
                return false;
            }
            if (sge.length != 0) {
                std::memcpy(data + length, reinterpret_cast<const void*>(sge.addr), sge.length);
                length += sge.length;
            }
        }
        entry.count = length;
        return true;
    }
};

}  // namespace softib
