// SPDX-License-Identifier: GPL-2.0
/* The port verbs: attributes, the GID and P_Key tables, process_mad, and counters. */
#include <rdma/ib_mad.h>

#include "compat.h"
#include "verbs/objects.h"

#define ROCE_GIDS	256

#define COUNTER_DESCRIPTION(id, counter)	{ .name = #counter },

static const struct rdma_stat_desc counter_descriptions[SOFTIB_COUNTERS] = {
	SOFTIB_FOR_EACH_COUNTER(COUNTER_DESCRIPTION)
};

static struct softib_managed_port *lock_port(struct ib_device *ibdev, u32 number)
	__acquires(&softib_device_of(ibdev)->runner->lock)
{
	softib_runner_lock(softib_device_of(ibdev)->runner);
	return &softib_device_of(ibdev)->node.ports[number - 1];
}

static void unlock_port(struct ib_device *ibdev)
	__releases(&softib_device_of(ibdev)->runner->lock)
{
	softib_runner_unlock(softib_device_of(ibdev)->runner);
}

static enum rdma_link_layer get_link_layer(struct ib_device *ibdev, u32 number)
{
	return softib_device_of(ibdev)->roce ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

static void describe_ethernet(struct ib_device *ibdev, struct ib_port_attr *attr)
{
	attr->subnet_prefix = 0;
	attr->subnet_timeout = 0;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->port_cap_flags2 = 0;
	attr->ip_gids = true;
	attr->gid_tbl_len = ROCE_GIDS;
	attr->max_vl_num = 1;
	/* This fails only while the netdev is being removed, and the defaults then stay. */
	ib_get_eth_speed(ibdev, 1, &attr->active_speed, &attr->active_width);
}

static int query_port(struct ib_device *ibdev, u32 number, struct ib_port_attr *attr)
{
	const struct softib_managed_port *managed = lock_port(ibdev, number);
	const struct softib_port *port = managed->port;

	attr->state = port->state;
	attr->phys_state = port->phys.state;
	attr->subnet_prefix = port->addr.gid_prefix;
	attr->lid = port->addr.lid;
	attr->lmc = port->addr.lmc;
	attr->active_mtu = port->mtu;
	attr->pkey_tbl_len = port->addr.pkey_count;
	attr->sm_lid = managed->sm_lid;
	attr->sm_sl = managed->sm_sl;
	attr->subnet_timeout = managed->subnet_timeout;
	attr->port_cap_flags = managed->capabilities;
	attr->port_cap_flags2 = SOFTIB_CAPABILITIES2;
	attr->active_width = softib_active_width_code(port);
	attr->active_speed = min_t(u16, BIT(port->phys.speed), SOFTIB_HIGHEST_IB_SPEED);
	attr->bad_pkey_cntr = softib_counter_since_reset(managed, SOFTIB_PKEY_VIOLATIONS);
	attr->qkey_viol_cntr = softib_counter_since_reset(managed, SOFTIB_DROP_QKEY);
	unlock_port(ibdev);

	attr->max_mtu = IB_MTU_4096;
	attr->max_msg_sz = SOFTIB_MAX_MESSAGE;
	attr->gid_tbl_len = SOFTIB_GIDS;
	attr->max_vl_num = SOFTIB_VL_CAP;
	if (softib_device_of(ibdev)->roce)
		describe_ethernet(ibdev, attr);
	return 0;
}

static int modify_port(struct ib_device *ibdev, u32 number, int mask,
		       struct ib_port_modify *modify)
{
	struct softib_managed_port *managed;
	u32 capabilities;

	if (mask & ~IB_PORT_RESET_QKEY_CNTR)
		return -EOPNOTSUPP;
	managed = lock_port(ibdev, number);
	capabilities = (managed->capabilities | modify->set_port_cap_mask) &
		       ~modify->clr_port_cap_mask;
	if (capabilities != managed->capabilities)
		softib_trap_raise(managed, SOFTIB_TRAP_CAPABILITIES);
	managed->capabilities = capabilities;
	if (mask & IB_PORT_RESET_QKEY_CNTR)
		softib_counter_reset(managed, SOFTIB_DROP_QKEY);
	unlock_port(ibdev);
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, u32 number,
			      struct ib_port_immutable *immutable)
{
	const struct softib_roce *roce = softib_device_of(ibdev)->roce;

	immutable->core_cap_flags =
		roce ? RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP : RDMA_CORE_PORT_IBA_IB;
	if (roce && roce->speaks_v1)
		immutable->core_cap_flags |= RDMA_CORE_PORT_IBA_ROCE;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = roce ? ROCE_GIDS : SOFTIB_GIDS;
	immutable->pkey_tbl_len = softib_device_of(ibdev)->hca.ports->port.addr.pkey_count;
	return 0;
}

static int query_gid(struct ib_device *ibdev, u32 number, int index, union ib_gid *gid)
{
	const struct softib_port *port;

	if (index < 0 || index >= SOFTIB_GIDS)
		return -EINVAL;
	port = lock_port(ibdev, number)->port;
	gid->global.interface_id = cpu_to_be64(softib_port_guid(port, index));
	/* The core takes a GID of zeros for an empty entry. */
	gid->global.subnet_prefix = gid->global.interface_id ? cpu_to_be64(port->addr.gid_prefix) :
							       0;
	unlock_port(ibdev);
	return 0;
}

static int query_pkey(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey)
{
	if (index >= softib_device_of(ibdev)->node.ports->port->addr.pkey_count)
		return -EINVAL;
	*pkey = lock_port(ibdev, number)->port->addr.pkeys[index];
	unlock_port(ibdev);
	return 0;
}

static int process_mad(struct ib_device *ibdev, int flags, u32 number, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	static const int results[] = {
		[SOFTIB_MAD_REPLY] = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY,
		[SOFTIB_MAD_CONSUMED] = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED,
		[SOFTIB_MAD_PASS] = IB_MAD_RESULT_SUCCESS,
	};
	enum softib_mad_outcome outcome;

	BUILD_BUG_ON(sizeof(struct softib_mad) != sizeof(*out));
	if (softib_dying_drops_mad(softib_device_of(ibdev), (const struct softib_mad *)in))
		return results[SOFTIB_MAD_CONSUMED];
	/* A RoCE port has no SMA and no congestion control agent, only a PMA. */
	if (softib_device_of(ibdev)->roce && in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return results[SOFTIB_MAD_PASS];
	*out = *in;
	outcome = softib_agent_process(&softib_device_of(ibdev)->node, lock_port(ibdev, number),
				       (struct softib_mad *)out);
	unlock_port(ibdev);
	return results[outcome];
}

static struct rdma_hw_stats *alloc_hw_port_stats(struct ib_device *ibdev, u32 number)
{
	/* Reading them is cheap, so the core need not cache them. */
	return rdma_alloc_hw_stats_struct(counter_descriptions, SOFTIB_COUNTERS, 0);
}

static int get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 number,
			int index)
{
	const struct softib_port *port = lock_port(ibdev, number)->port;

	memcpy(stats->value, port->counters, sizeof(port->counters));
	unlock_port(ibdev);
	return SOFTIB_COUNTERS;
}

const struct ib_device_ops softib_port_ops = {
	.get_link_layer = get_link_layer,
	.query_port = query_port,
	.modify_port = modify_port,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.process_mad = process_mad,
	.alloc_hw_port_stats = alloc_hw_port_stats,
	.get_hw_stats = get_hw_stats,
	SOFTIB_NETDEV_EVENT_OPS
};
