// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "abi/uverbs.hpp"
#include "verbs/verbs.hpp"

namespace softib {

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attr) {
    ib_uverbs_query_port request{};
    request.port_num = port;
    ib_uverbs_query_port_resp response{};
    if (const int error = uverbs::execute(context, IB_USER_VERBS_CMD_QUERY_PORT,
                                          uverbs::in(request), uverbs::out(response))) {
        return error;
    }

    attr->link_layer = response.link_layer;
    attr->state = static_cast<ibv_port_state>(response.state);
    attr->phys_state = response.phys_state;
    attr->port_cap_flags = response.port_cap_flags;
    attr->flags = response.flags;
    attr->lid = response.lid;
    attr->lmc = response.lmc;
    attr->sm_lid = response.sm_lid;
    attr->sm_sl = response.sm_sl;
    attr->subnet_timeout = response.subnet_timeout;
    attr->init_type_reply = response.init_type_reply;
    attr->active_width = response.active_width;
    attr->active_speed = response.active_speed;
    attr->active_mtu = static_cast<ibv_mtu>(response.active_mtu);
    attr->max_mtu = static_cast<ibv_mtu>(response.max_mtu);
    attr->max_msg_sz = response.max_msg_sz;
    attr->max_vl_num = response.max_vl_num;
    attr->gid_tbl_len = static_cast<int>(response.gid_tbl_len);
    attr->pkey_tbl_len = response.pkey_tbl_len;
    attr->bad_pkey_cntr = response.bad_pkey_cntr;
    attr->qkey_viol_cntr = response.qkey_viol_cntr;
    return 0;
}

}  // namespace softib
