// SPDX-License-Identifier: GPL-2.0
#include "verbs/objects.h"

/* 4.096 us << 14 is 67 ms: an acknowledgment may wait for a descheduled CPU. */
#define ACK_DELAY_EXPONENT	14

static const int limits[SOFTIB_RESOURCES] = {
	[SOFTIB_PDS] = SOFTIB_MAX_PDS,
	[SOFTIB_CQS] = SOFTIB_MAX_CQS,
	[SOFTIB_QPS] = SOFTIB_MAX_QPS,
	[SOFTIB_MRS] = SOFTIB_MAX_MRS,
	[SOFTIB_AHS] = SOFTIB_MAX_AHS,
};

int softib_device_take(struct softib_device *device, enum softib_resource resource)
{
	return atomic_add_unless(&device->used[resource], 1, limits[resource]) ? 0 : -ENOMEM;
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(softib_device_of(ibdev)->node.system_guid),
		.vendor_id = SOFTIB_VENDOR_ID,
		.vendor_part_id = SOFTIB_DEVICE_ID,
		.hw_ver = SOFTIB_REVISION,
		.device_cap_flags = IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
				    IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.max_mr_size = U64_MAX,
		.page_size_cap = PAGE_MASK,
		.max_pd = limits[SOFTIB_PDS],
		.max_cq = limits[SOFTIB_CQS],
		.max_qp = limits[SOFTIB_QPS],
		.max_mr = limits[SOFTIB_MRS],
		.max_ah = limits[SOFTIB_AHS],
		.max_cqe = SOFTIB_MAX_CQE,
		.max_qp_wr = SOFTIB_MAX_QP_WR,
		.max_send_sge = SOFTIB_MAX_SGE,
		.max_recv_sge = SOFTIB_MAX_SGE,
		.max_sge_rd = SOFTIB_MAX_SGE,
		.max_qp_rd_atom = SOFTIB_MAX_READS,
		.max_qp_init_rd_atom = SOFTIB_MAX_READS,
		.max_res_rd_atom = SOFTIB_MAX_READS * SOFTIB_MAX_QPS,
		.atomic_cap = IB_ATOMIC_NONE,
		.max_pkeys = SOFTIB_PKEYS,
		.local_ca_ack_delay = ACK_DELAY_EXPONENT,
	};
	return 0;
}

void softib_device_show_identity(struct softib_device *device)
{
	device->ibdev.node_guid = cpu_to_be64(device->node.guid);
	device->ibdev.attrs.sys_image_guid = cpu_to_be64(device->node.system_guid);
	memcpy(device->ibdev.node_desc, device->node.description, SOFTIB_DESCRIPTION_LEN);
}

static int modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	struct softib_device *device = softib_device_of(ibdev);

	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	softib_runner_lock(device->runner);
	if (mask & IB_DEVICE_MODIFY_NODE_DESC) {
		memcpy(device->node.description, modify->node_desc, SOFTIB_DESCRIPTION_LEN);
		softib_device_show_identity(device);
	}
	softib_runner_unlock(device->runner);
	return 0;
}

static struct softib_device *device_of_hca(struct softib_hca *hca)
{
	return container_of(hca, struct softib_device, hca);
}

static void port_event(struct softib_hca *hca, u8 port_number, enum ib_event_type type)
{
	struct ib_device *ibdev = &device_of_hca(hca)->ibdev;
	const struct ib_event event = {
		.device = ibdev,
		.element.port_num = port_number,
		.event = type,
	};

	/* The core waits only for events raised while the device is registered. */
	if (!ib_device_try_get(ibdev))
		return;
	ib_dispatch_event(&event);
	ib_device_put(ibdev);
}

static void report(struct softib_hca *hca, u8 port_number, const char *text)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, 100);

	if (__ratelimit(&limit))
		pr_info("%s/%u: %s\n", device_of_hca(hca)->ibdev.name, port_number, text);
}

static const struct softib_hca_ops hca_ops = {
	.qp_event = softib_qp_announce,
	.port_event = port_event,
	.report = report,
};

static void dealloc_driver(struct ib_device *ibdev)
{
	struct softib_device *device = softib_device_of(ibdev);

	device->removed(device);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = SOFTIB_DRIVER_ID,
	.uverbs_abi_ver = SOFTIB_UVERBS_ABI_VERSION,

	.query_device = query_device,
	.modify_device = modify_device,
	.dealloc_driver = dealloc_driver,
};

static void init_ibdev(struct softib_device *device)
{
	static const struct ib_device_ops *const all_ops[] = {
		&device_ops, &softib_context_ops, &softib_port_ops, &softib_mr_ops,
		&softib_ah_ops, &softib_cq_ops, &softib_qp_ops, &softib_post_ops,
	};
	struct ib_device *ibdev = &device->ibdev;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = device->node.port_count;
	ibdev->num_comp_vectors = 1;
	/* The doorbells. */
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_RECV);
	for (size_t i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(ibdev, all_ops[i]);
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
	device->node = (struct softib_node){
		.type = SOFTIB_NODE_HCA,
		.port_count = port_count,
		.guid = guid,
		.system_guid = guid,
		.ports = managed,
	};
	softib_hca_init(&device->hca, &hca_ops, &runner->engine, ports, port_count);
	for (int i = 0; i < port_count; i++) {
		softib_hca_port_init(&device->hca, i + 1, guid + i);
		ports[i].port.self_start = self_start;
		softib_managed_port_init(&managed[i], &ports[i].port);
	}
	init_ibdev(device);
	return device;
}

/* IPoIB needs a parent, and looks for its netdevs there: one for each device. */
static int add_parent(struct softib_device *device)
{
	static atomic_t serial;
	struct device *parent;
	char name[24];

	snprintf(name, sizeof(name), "softib%u", atomic_fetch_inc(&serial));
	parent = root_device_register(name);
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	device->ibdev.dev.parent = parent;
	return 0;
}

int softib_device_register(struct softib_device *device, const char *name,
			   struct net_device *netdev)
{
	struct ib_device *ibdev = &device->ibdev;
	int err = netdev ? ib_device_set_netdev(ibdev, netdev, 1) : 0;

	softib_device_show_identity(device);
	/* With no DMA device, kernel users pass kernel addresses. */
	err = err ?: add_parent(device) ?: ib_register_device(ibdev, name, NULL);
	return err == -ENFILE ? -EEXIST : err;
}

void softib_device_finish(struct softib_device *device)
{
	softib_runner_lock(device->runner);
	softib_hca_destroy(&device->hca);
	softib_runner_unlock(device->runner);
	if (device->ibdev.dev.parent)
		root_device_unregister(device->ibdev.dev.parent);
	device->ibdev.dev.parent = NULL;
	kfree(device->hca.ports);
	kfree(device->node.ports);
}
