// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Copies address attributes between ibv_ah_attr and the kernel's two forms of it. The field names
// are the same in all three, but the kernel's form for QPs has the GRH fields at its top level.
#pragma once

#include <infiniband/verbs.h>

#include <cstring>

namespace softib {

template <class To, class From>
void copy_local_path(To& to, const From& from) {
    to.port_num = from.port_num;
    to.dlid = from.dlid;
    to.src_path_bits = from.src_path_bits;
    to.sl = from.sl;
    to.static_rate = from.static_rate;
    to.is_global = from.is_global;
}

template <class To, class From>
void copy_global_route(To& to, const From& from) {
    static_assert(sizeof to.dgid == sizeof from.dgid);
    std::memcpy(&to.dgid, &from.dgid, sizeof to.dgid);
    to.sgid_index = from.sgid_index;
    to.flow_label = from.flow_label;
    to.traffic_class = from.traffic_class;
    to.hop_limit = from.hop_limit;
}

}  // namespace softib
