// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <infiniband/verbs.h>
#include <rdma/softib-abi.h>

#include <cstddef>
#include <span>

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

}  // namespace softib
