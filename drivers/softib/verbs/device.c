// SPDX-License-Identifier: GPL-2.0
/*
 * The RDMA device: its allocation and registration, its attributes and limits, and its sysfs files.
 */
#define UVERBS_MODULE_NAME softib
#include <rdma/uverbs_named_ioctl.h>

#include "compat.h"
#include "verbs/objects.h"
#include "verbs/odp/odp.h"

/* 4.096 us << 14 is 67 ms: an acknowledgment may wait for a descheduled CPU. */
#define ACK_DELAY_EXPONENT	14
#define MIN_VECTORS		4
#define MAX_VECTORS		64
#define CLOCK_KHZ		(NSEC_PER_SEC / MSEC_PER_SEC)
/* There is no firmware, but monitoring tools skip a device that reports no version. */
#define FIRMWARE_MAJOR		1
#define FIRMWARE_MINOR		0
#define FIRMWARE_PATCH		0

#define CAPABILITIES	(IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR | \
			 IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT | \
			 IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN | \
			 IB_DEVICE_AUTO_PATH_MIG | IB_DEVICE_SRQ_RESIZE | IB_DEVICE_XRC | \
			 IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B | \
			 IB_DEVICE_MEM_MGT_EXTENSIONS | SOFTIB_PLACEMENT_CAPABILITIES)

#define ODP_UD		(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV)
#define ODP_UC		(ODP_UD | IB_ODP_SUPPORT_WRITE)
#define ODP_RC		(ODP_UC | IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | \
			 SOFTIB_PLACEMENT_ODP_CAPABILITIES)

static const struct ib_odp_caps odp_caps = {
	.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
	.per_transport_caps = {
		.rc_odp_caps = ODP_RC,
		.uc_odp_caps = ODP_UC,
		.ud_odp_caps = ODP_UD,
		.xrc_odp_caps = ODP_RC & ~IB_ODP_SUPPORT_RECV,
	},
};

static const struct ib_tm_caps tm_caps = {
	.max_rndv_hdr_size = SOFTIB_MAX_RNDV_HEADER,
	.max_num_tags = SOFTIB_MAX_TAGS,
	.flags = IB_TM_CAP_RNDV_RC,
	/* A list operation is over when its verb returns, so only the CQ limits them. */
	.max_ops = SOFTIB_MAX_CQE,
	.max_sge = SOFTIB_MAX_TAG_SGE,
};

static const int limits[SOFTIB_RESOURCES] = {
	[SOFTIB_PDS] = SOFTIB_MAX_PDS,
	[SOFTIB_CQS] = SOFTIB_MAX_CQS,
	[SOFTIB_QPS] = SOFTIB_MAX_QPS,
	[SOFTIB_MRS] = SOFTIB_MAX_MRS,
	[SOFTIB_AHS] = SOFTIB_MAX_AHS,
	[SOFTIB_SRQS] = SOFTIB_MAX_SRQS,
	[SOFTIB_XRCDS] = SOFTIB_MAX_XRCDS,
	[SOFTIB_MWS] = SOFTIB_MAX_MWS,
	[SOFTIB_COMP_CNTRS] = SOFTIB_MAX_COMP_CNTRS,
};

int softib_device_get_quota(struct softib_device *device, enum softib_resource resource)
{
	return atomic_add_unless(&device->used[resource], 1, limits[resource]) ? 0 : -ENOMEM;
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	struct softib_query_device_resp own = { .flags = SOFTIB_DEVICE_QP_CEILING };

	*attr = (struct ib_device_attr){
		.fw_ver = (u64)FIRMWARE_MAJOR << 32 | FIRMWARE_MINOR << 16 | FIRMWARE_PATCH,
		.sys_image_guid = cpu_to_be64(softib_device_of(ibdev)->node.system_guid),
		.vendor_id = SOFTIB_VENDOR_ID,
		.vendor_part_id = SOFTIB_DEVICE_ID,
		.hw_ver = SOFTIB_REVISION,
		.device_cap_flags = CAPABILITIES,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG | IBK_BLOCK_MULTICAST_LOOPBACK |
				    IBK_SG_GAPS_REG,
		.max_mr_size = U64_MAX,
		.page_size_cap = GENMASK_ULL(63, SOFTIB_MIN_PAGE_SHIFT),
		.max_pd = limits[SOFTIB_PDS],
		.max_cq = limits[SOFTIB_CQS],
		.max_qp = limits[SOFTIB_QPS],
		.max_mr = limits[SOFTIB_MRS],
		.max_ah = limits[SOFTIB_AHS],
		.max_mw = limits[SOFTIB_MWS],
		.max_srq = limits[SOFTIB_SRQS],
		.max_srq_wr = SOFTIB_MAX_SRQ_WR,
		.max_srq_sge = SOFTIB_MAX_SGE,
		.max_fast_reg_page_list_len = SOFTIB_MAX_FAST_PAGES,
		.max_mcast_grp = SOFTIB_MAX_GROUPS,
		.max_mcast_qp_attach = SOFTIB_MAX_GROUP_QPS,
		.max_total_mcast_qp_attach = SOFTIB_MAX_GROUPS * SOFTIB_MAX_GROUP_QPS,
		.cq_caps = { U16_MAX, U16_MAX },
		.timestamp_mask = U64_MAX,
		.hca_core_clock = CLOCK_KHZ,
		.max_cqe = SOFTIB_MAX_CQE,
		.max_qp_wr = SOFTIB_MAX_QP_WR,
		.max_send_sge = SOFTIB_MAX_SGE,
		.max_recv_sge = SOFTIB_MAX_SGE,
		.max_sge_rd = SOFTIB_MAX_SGE,
		.max_qp_rd_atom = SOFTIB_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = SOFTIB_MAX_RD_ATOMIC,
		.max_res_rd_atom = SOFTIB_MAX_RD_ATOMIC * SOFTIB_MAX_QPS,
		/* Atomics are also atomic against CPUs, but hardware would not promise that. */
		.atomic_cap = IB_ATOMIC_HCA,
		.masked_atomic_cap = IB_ATOMIC_HCA,
		.max_pkeys = softib_device_of(ibdev)->hca.ports->port.addr.pkey_count,
		.local_ca_ack_delay = ACK_DELAY_EXPONENT,
		.tm_caps = tm_caps,
		.max_dm_size = SOFTIB_DM_SIZE,
	};
	if (IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING)) {
		attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
		attr->odp_caps = odp_caps;
	}
	if (softib_device_of(ibdev)->roce) {
		/* The core resolves no alternate path on Ethernet. */
		attr->device_cap_flags &= ~IB_DEVICE_AUTO_PATH_MIG;
		attr->masked_atomic_cap = IB_ATOMIC_NONE;
	} else {
		own.flags |= SOFTIB_DEVICE_VERIFY;
	}
	return udata && udata->outlen ? softib_copy_to_udata(udata, &own, sizeof(own)) : 0;
}

void softib_device_update_identity(struct softib_device *device)
{
	device->ibdev.node_guid = cpu_to_be64(device->node.guid);
	device->ibdev.attrs.sys_image_guid = cpu_to_be64(device->node.system_guid);
	if (!memcmp(device->ibdev.node_desc, device->node.description, SOFTIB_DESCRIPTION_LEN))
		return;
	memcpy(device->ibdev.node_desc, device->node.description, SOFTIB_DESCRIPTION_LEN);
	for (int i = 0; i < device->node.port_count; i++)
		softib_trap_raise(&device->node.ports[i], SOFTIB_TRAP_DESCRIPTION);
}

static int modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	struct softib_device *device = softib_device_of(ibdev);

	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	if (mask && device->keeps_description)
		return -EPERM;
	softib_runner_lock(device->runner);
	if (mask & IB_DEVICE_MODIFY_NODE_DESC) {
		memcpy(device->node.description, modify->node_desc, SOFTIB_DESCRIPTION_LEN);
		softib_device_update_identity(device);
	}
	softib_runner_unlock(device->runner);
	return 0;
}

/*
 * A device is not registered while it moves to another namespace, but its ports keep running. This
 * dispatches the port events that were postponed meanwhile.
 */
static int enable_driver(struct ib_device *ibdev)
{
	struct softib_device *device = softib_device_of(ibdev);

	softib_runner_lock(device->runner);
	softib_port_events_flush(&device->port_events.task);
	softib_runner_unlock(device->runner);
	return 0;
}

static void report(struct softib_hca *hca, u8 port_number, const char *text)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, 100);
	const struct softib_device *device = container_of(hca, struct softib_device, hca);

	if (__ratelimit(&limit))
		pr_info("%s/%u: %s\n", device->ibdev.name, port_number, text);
}

static const struct softib_hca_ops hca_ops = {
	.qp_event = softib_qp_dispatch_event,
	.srq_limit = softib_srq_dispatch_event,
	.port_event = softib_port_event,
	.report = report,
	.start_page_fault = softib_start_page_fault,
	.put_page_fault = softib_put_page_fault,
};

static void dealloc_driver(struct ib_device *ibdev)
{
	struct softib_device *device = softib_device_of(ibdev);

	device->removed(device);
}

static void get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%u", FIRMWARE_MAJOR, FIRMWARE_MINOR,
		 FIRMWARE_PATCH);
}

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%s\n", KBUILD_MODNAME);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%x\n", SOFTIB_REVISION);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *text)
{
	const struct softib_device *device = softib_device_of(rdma_device_to_ibdev(dev));

	return sysfs_emit(text, "%s\n", device->roce ? "softib_roce" : "softib");
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *device_attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	NULL
};

static const struct attribute_group device_group = { .attrs = device_attributes };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = SOFTIB_DRIVER_ID,
	.uverbs_abi_ver = SOFTIB_UVERBS_ABI_VERSION,

	.device_group = &device_group,
	.get_dev_fw_str = get_dev_fw_str,
	.query_device = query_device,
	.modify_device = modify_device,
	.enable_driver = enable_driver,
	.dealloc_driver = dealloc_driver,
};

/*
 * A provider that imports a device states its ring ABI too, but the core's QUERY_CONTEXT method
 * takes no driver data. This adds it.
 */
ADD_UVERBS_ATTRIBUTES_SIMPLE(import_request, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT,
			     UVERBS_ATTR_UHW());

static const struct uapi_definition uapi_additions[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &import_request),
	UAPI_DEF_CHAIN(softib_dm_uapi),
	UAPI_DEF_CHAIN(softib_srq_uapi),
	{}
};

static void init_ibdev(struct softib_device *device)
{
	static const struct ib_device_ops *const all_ops[] = {
		&device_ops, &softib_context_ops, &softib_port_ops, &softib_mr_ops,
		&softib_fast_reg_ops, &softib_dmabuf_ops, &softib_dm_ops,
		&softib_mw_ops, &softib_ah_ops, &softib_cq_ops,
		&softib_poll_ops, &softib_srq_ops, &softib_qp_ops, &softib_qp_attr_ops,
		&softib_multicast_ops, &softib_post_ops,
	};
	struct ib_device *ibdev = &device->ibdev;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = device->node.port_count;
	ibdev->num_comp_vectors = clamp_t(int, num_online_cpus(), MIN_VECTORS, MAX_VECTORS);
	ibdev->driver_def = uapi_additions;
	/* The provider uses these two commands, with no work requests, as doorbells. */
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_RECV);
	for (size_t i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(ibdev, all_ops[i]);
	if (IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING))
		ib_set_device_ops(ibdev, &softib_odp_ops);
	if (SOFTIB_HAS_COMP_CNTRS)
		ib_set_device_ops(ibdev, &softib_comp_cntr_ops);
}

struct softib_device *softib_device_alloc(struct softib_runner *runner, u64 guid,
					  u8 port_count, bool self_start)
{
	struct softib_managed_port *managed = kcalloc(port_count, sizeof(*managed), GFP_KERNEL);
	struct softib_hca_port *ports = kcalloc(port_count, sizeof(*ports), GFP_KERNEL);
	struct softib_device *device = NULL;

	if (managed && ports)
		device = ib_alloc_device(softib_device, ibdev);
	if (!device) {
		kfree(managed);
		kfree(ports);
		return NULL;
	}

	device->runner = runner;
	softib_managed_node_init(&device->node, SOFTIB_NODE_HCA, guid, managed, port_count);
	softib_port_events_init(&device->port_events, &runner->engine, port_count);
	softib_hca_init(&device->hca, &hca_ops, &runner->engine, ports, port_count);
	device->hca.node = &device->node;
	for (int i = 0; i < port_count; i++) {
		softib_hca_port_init(&device->hca, i + 1, guid + i);
		ports[i].port.self_start = self_start;
		softib_managed_port_init(&managed[i], &ports[i].port);
	}
	init_ibdev(device);
	return device;
}

void softib_device_make_roce(struct softib_device *device, struct net *net,
			     struct net_device *netdev, bool speaks_v1)
{
	device->roce = &device->roce_link;
	device->roce->ibdev = &device->ibdev;
	device->roce->net = net;
	device->roce->netdev = netdev;
	device->roce->speaks_v1 = speaks_v1;
	softib_port_make_roce(&device->hca.ports->port);
}

int softib_device_register(struct softib_device *device, const char *name,
			   struct net_device *netdev)
{
	struct ib_device *ibdev = &device->ibdev;
	int err = netdev ? ib_device_set_netdev(ibdev, netdev, 1) : 0;

	softib_device_update_identity(device);
	/* With no DMA device, kernel users pass kernel addresses. */
	err = err ?: softib_parent_add(ibdev) ?: ib_register_device(ibdev, name, NULL);
	return err == -ENFILE ? -EEXIST : err;
}

void softib_device_finish(struct softib_device *device)
{
	if (device->roce_link.port)
		softib_roce_unplug(&device->roce_link);
	softib_runner_lock(device->runner);
	for (int i = 0; i < device->node.port_count; i++)
		softib_managed_port_stop(&device->node.ports[i]);
	softib_hca_destroy(&device->hca);
	softib_task_cancel(&device->port_events.task);
	softib_runner_unlock(device->runner);
	softib_parent_remove(&device->ibdev);
	kfree(device->hca.ports);
	kfree(device->node.ports);
}
