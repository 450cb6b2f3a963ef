// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Queries the attributes of a device and its ports, and the device's clock.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>

#include "abi/uverbs.hpp"
#include "util/clock.hpp"
#include "verbs/context.hpp"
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

void copy_offloads(ibv_device_attr_ex& to, const ib_uverbs_ex_query_device_resp& from) {
    const auto& transports = from.odp_caps.per_transport_caps;
    to.odp_caps = {from.odp_caps.general_caps,
                   {transports.rc_odp_caps, transports.uc_odp_caps, transports.ud_odp_caps}};
    to.xrc_odp_caps = from.xrc_odp_caps;
    to.tm_caps = {from.tm_caps.max_rndv_hdr_size, from.tm_caps.max_num_tags, from.tm_caps.flags,
                  from.tm_caps.max_ops, from.tm_caps.max_sge};
    to.max_dm_size = from.max_dm_size;
}

// struct ib_uverbs_query_port_resp_ex, whose last field older headers lack and older kernels zero.
struct PortResponse : ib_uverbs_query_port_resp {
    std::uint16_t port_cap_flags2;
    std::uint16_t reserved;
    std::uint32_t active_speed_ex;
};

int query_port_in_kernel(ibv_context* context, std::uint32_t port, PortResponse& response) {
    const int error = uverbs::Method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT)
                          .value(UVERBS_ATTR_QUERY_PORT_PORT_NUM, std::uint64_t{port})
                          .output(UVERBS_ATTR_QUERY_PORT_RESP, uverbs::out(response))
                          .run(context);
    if (!response.active_speed_ex) {
        response.active_speed_ex = response.active_speed;
    }
    return error;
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
    copy_offloads(full_attr, response);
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
        // completion's timestamp. In a 32-bit program it cannot, so tv_sec holds the seconds.
        if constexpr (sizeof(long) < sizeof(std::uint64_t)) {
            clock_gettime(CLOCK_MONOTONIC, &values->raw_clock);
        } else {
            values->raw_clock = {0, static_cast<long>(device_time())};
        }
    }
    return 0;
}

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attr) {
    PortResponse response{};
    if (const int error = query_port_in_kernel(context, port, response)) {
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
    attr->port_cap_flags2 = response.port_cap_flags2;
    if (Context::from(context).library->has_active_speed_ex) {
        reinterpret_cast<abi::PortAttr*>(attr)->active_speed_ex = response.active_speed_ex;
    }
    return 0;
}

// The result is in units of 100 Mbit/s, and equals the rate in sysfs while the link is up.
int query_port_speed(ibv_context* context, std::uint32_t port, std::uint64_t* speed) {
    // Each of these is indexed by the number of the bit in the kernel's code.
    constexpr std::array<std::uint64_t, 5> kLanes{1, 4, 8, 12, 2};
    constexpr std::array<std::uint64_t, 9> kLaneSpeeds{25, 50, 100, 100, 140, 250, 500, 1000, 2000};
    PortResponse response{};
    if (const int error = query_port_in_kernel(context, port, response)) {
        return error;
    }
    const std::size_t width = std::countr_zero(response.active_width);
    const std::size_t lane_speed = std::countr_zero(response.active_speed_ex);
    const bool is_up =
        response.state != IBV_PORT_DOWN && width < kLanes.size() && lane_speed < kLaneSpeeds.size();
    *speed = is_up ? kLanes[width] * kLaneSpeeds[lane_speed] : 0;
    return 0;
}

}  // namespace softib
