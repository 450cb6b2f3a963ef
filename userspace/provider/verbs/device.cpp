// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Queries the attributes of a device and its ports, and the device's clock.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "abi/uverbs.hpp"
#include "util/clock.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

void copy_identity(ibv_device_attr& to, const ib_uverbs_query_device_resp& from) {
    const auto version_part = [&](int shift) { return std::uint16_t(from.fw_ver >> shift); };
    std::snprintf(to.fw_ver, sizeof to.fw_ver, "%d.%d.%d", version_part(32), version_part(16),
                  version_part(0));
    to.node_guid = from.node_guid;
    to.sys_image_guid = from.sys_image_guid;
    to.vendor_id = from.vendor_id;
    to.vendor_part_id = from.vendor_part_id;
    to.hw_ver = from.hw_ver;
    to.phys_port_cnt = from.phys_port_cnt;
    to.device_cap_flags = from.device_cap_flags;
    to.page_size_cap = from.page_size_cap;
    to.atomic_cap = static_cast<ibv_atomic_cap>(from.atomic_cap);
    to.local_ca_ack_delay = from.local_ca_ack_delay;
}

// The limits for RD, raw QPs and FMRs stay zero, because Linux does not support those.
void copy_limits(ibv_device_attr& to, const ib_uverbs_query_device_resp& from) {
    to.max_pkeys = from.max_pkeys;
    to.max_pd = static_cast<int>(from.max_pd);
    to.max_ah = static_cast<int>(from.max_ah);
    to.max_mr = static_cast<int>(from.max_mr);
    to.max_mr_size = from.max_mr_size;
    to.max_mw = static_cast<int>(from.max_mw);
    to.max_cq = static_cast<int>(from.max_cq);
    to.max_cqe = static_cast<int>(from.max_cqe);
    to.max_qp = static_cast<int>(from.max_qp);
    to.max_qp_wr = static_cast<int>(from.max_qp_wr);
    to.max_sge = static_cast<int>(from.max_sge);
    to.max_sge_rd = static_cast<int>(from.max_sge_rd);
    to.max_qp_rd_atom = static_cast<int>(from.max_qp_rd_atom);
    to.max_qp_init_rd_atom = static_cast<int>(from.max_qp_init_rd_atom);
    to.max_res_rd_atom = static_cast<int>(from.max_res_rd_atom);
    to.max_srq = static_cast<int>(from.max_srq);
    to.max_srq_wr = static_cast<int>(from.max_srq_wr);
    to.max_srq_sge = static_cast<int>(from.max_srq_sge);
    to.max_mcast_grp = static_cast<int>(from.max_mcast_grp);
    to.max_mcast_qp_attach = static_cast<int>(from.max_mcast_qp_attach);
    to.max_total_mcast_qp_attach = static_cast<int>(from.max_total_mcast_qp_attach);
}

}  // namespace

// `size` is that of the caller's structure, which may be older or newer than ours.
int query_device(ibv_context* context, const ibv_query_device_ex_input* input,
                 ibv_device_attr_ex* attr, std::size_t size) {
    if ((input && input->comp_mask) || size < sizeof(ibv_device_attr)) {
        return EINVAL;
    }
    constexpr std::uint32_t kCommand =
        IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE;
    const ib_uverbs_ex_query_device request{};
    ib_uverbs_ex_query_device_resp response{};
    if (const int error =
            uverbs::execute(context, kCommand, uverbs::in(request), uverbs::out(response))) {
        return error;
    }

    ibv_device_attr_ex full_attr{};
    copy_identity(full_attr.orig_attr, response.base);
    copy_limits(full_attr.orig_attr, response.base);
    full_attr.device_cap_flags_ex = response.device_cap_flags_ex;
    full_attr.phys_port_cnt_ex = response.base.phys_port_cnt;
    full_attr.completion_timestamp_mask = response.timestamp_mask;
    full_attr.hca_core_clock = response.hca_core_clock;
    full_attr.cq_mod_caps = {response.cq_moderation_caps.max_cq_moderation_count,
                             response.cq_moderation_caps.max_cq_moderation_period};
    std::memset(attr, 0, size);
    std::memcpy(attr, &full_attr, std::min(size, sizeof full_attr));
    return 0;
}

int query_rt_values(ibv_context* /*context*/, ibv_values_ex* values) {
    if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK) {
        return EOPNOTSUPP;
    }
    if (values->comp_mask) {
        // As with hardware providers, tv_nsec holds the whole count, which compares with a
        // completion's timestamp.
        values->raw_clock = {0, static_cast<long>(device_time())};
    }
    return 0;
}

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
