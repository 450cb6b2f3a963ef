// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <cerrno>
#include <cstdint>

#include "rings/sg_list.hpp"

namespace softib {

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

}  // namespace softib
