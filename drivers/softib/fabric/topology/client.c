// SPDX-License-Identifier: GPL-2.0
/*
 * Registers the driver as an ib_client of its own devices. Only a client is told of `rdma dev set
 * name`, and of a removal before the MAD layer is.
 */
#include "fabric/topology/topology.h"

static int add_own_device(struct ib_device *ibdev)
{
	if (ibdev->ops.driver_id != SOFTIB_DRIVER_ID)
		return -EOPNOTSUPP;
	softib_device_clear_dying(softib_device_of(ibdev));
	return 0;
}

static void prepare_removal(struct ib_device *ibdev, void *data)
{
	softib_device_prepare_removal(softib_device_of(ibdev));
}

static void follow_rename(struct ib_device *ibdev, void *data)
{
	mutex_lock(&softib_topology_lock);
	softib_node_rename(softib_device_of(ibdev)->creator, dev_name(&ibdev->dev));
	mutex_unlock(&softib_topology_lock);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_own_device,
	.remove = prepare_removal,
	.rename = follow_rename,
};

int softib_client_init(void)
{
	return ib_register_client(&client);
}

/*
 * All devices must have been removed first. Otherwise this would race with a device's removal,
 * which would then not wait for this client.
 */
void softib_client_exit(void)
{
	ib_unregister_client(&client);
}
