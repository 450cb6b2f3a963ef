// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "carrier/ethernet.h"
#include "engine/runner.h"
#include "rdma_link.h"
#include "wire/crc32.h"

static int __init softib_init(void)
{
	int err;

	/* Pages are reached through the direct map. */
	BUILD_BUG_ON(!IS_ENABLED(CONFIG_INFINIBAND_VIRT_DMA));

	err = softib_workqueue_init();
	if (err)
		return err;
	err = softib_ethernet_init();
	if (err) {
		softib_workqueue_exit();
		return err;
	}
	softib_crc32_init();
	softib_rdma_link_init();
	return 0;
}

static void __exit softib_exit(void)
{
	softib_rdma_link_exit();
	softib_crc32_exit();
	softib_ethernet_exit();
	softib_workqueue_exit();
}

module_init(softib_init);
module_exit(softib_exit);

MODULE_DESCRIPTION("InfiniBand in software");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_LINK("softib");
MODULE_SOFTDEP("pre: crc32");
