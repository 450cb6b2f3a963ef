// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading of softib, the module that implements InfiniBand in software. */
#include <linux/module.h>
#include <net/genetlink.h>
#include <rdma/rdma_netlink.h>

#include "fabric/topology/topology.h"
#include "verbs/objects.h"
#include "verbs/odp/odp.h"
#include "wire/vector.h"

static int __init softib_init(void)
{
	int err;

	/* softib accesses registered memory by kernel virtual address, and does no DMA. */
	BUILD_BUG_ON(!IS_ENABLED(CONFIG_INFINIBAND_VIRT_DMA));

	err = softib_workqueue_init();
	if (err)
		return err;
	softib_vector_init();
	err = softib_odp_init();
	if (err)
		goto err_workqueue;
	err = softib_client_init();
	if (err)
		goto err_odp;
	err = softib_gc_init();
	if (err)
		goto err_client;
	err = softib_netlink_init();
	if (err)
		goto err_gc;
	softib_rdma_link_init();
	return 0;

err_gc:
	softib_gc_exit();
err_client:
	softib_client_exit();
err_odp:
	softib_odp_exit();
err_workqueue:
	softib_workqueue_exit();
	return err;
}

static void __exit softib_exit(void)
{
	softib_netlink_exit();
	softib_rdma_link_exit();
	softib_gc_exit();
	softib_memlock_exit();
	softib_client_exit();
	softib_odp_exit();
	softib_workqueue_exit();
}

module_init(softib_init);
module_exit(softib_exit);

MODULE_DESCRIPTION("InfiniBand in software");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_LINK("softib");
MODULE_ALIAS_RDMA_LINK("softib_roce");
MODULE_ALIAS_GENL_FAMILY(SOFTIB_GENL_NAME);
