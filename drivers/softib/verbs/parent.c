// SPDX-License-Identifier: GPL-2.0
/*
 * The parent of an RDMA device, which stands where a card has its PCI function. IPoIB needs one and
 * has its netdevs there, and programs tell HCAs apart by its path and its NUMA node.
 */
#include <linux/nodemask.h>
#include <linux/topology.h>

#include "verbs/device.h"

static ssize_t numa_node_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%d\n", dev_to_node(dev));
}
static DEVICE_ATTR_RO(numa_node);

static const struct cpumask *local_cpus(struct device *dev)
{
	return dev_to_node(dev) == NUMA_NO_NODE ? cpu_online_mask :
						  cpumask_of_node(dev_to_node(dev));
}

static ssize_t local_cpus_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%*pb\n", cpumask_pr_args(local_cpus(dev)));
}
static DEVICE_ATTR_RO(local_cpus);

static ssize_t local_cpulist_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%*pbl\n", cpumask_pr_args(local_cpus(dev)));
}
static DEVICE_ATTR_RO(local_cpulist);

static struct attribute *parent_attrs[] = {
	&dev_attr_numa_node.attr,
	&dev_attr_local_cpus.attr,
	&dev_attr_local_cpulist.attr,
	NULL
};
ATTRIBUTE_GROUPS(parent);

/* Successive HCAs take the NUMA nodes that have CPUs in turn. */
static int numa_node_of(unsigned int serial)
{
	unsigned int skipped = serial % num_node_state(N_CPU);
	int node;

	for_each_node_state(node, N_CPU) {
		if (!skipped--)
			return node;
	}
	return NUMA_NO_NODE;
}

int softib_parent_add(struct ib_device *ibdev)
{
	static atomic_t serials;
	unsigned int serial = atomic_fetch_inc(&serials);
	struct device *parent;
	char name[24];
	int err;

	/*
	 * NCCL takes the last four characters for a PCI device and function, and merges the HCAs
	 * whose paths differ only there.
	 */
	snprintf(name, sizeof(name), "softib%u.hca", serial);
	parent = root_device_register(name);
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	set_dev_node(parent, numa_node_of(serial));
	err = device_add_groups(parent, parent_groups);
	if (err) {
		root_device_unregister(parent);
		return err;
	}
	ibdev->dev.parent = parent;
	return 0;
}

void softib_parent_remove(struct ib_device *ibdev)
{
	struct device *parent = ibdev->dev.parent;

	if (!parent)
		return;
	device_remove_groups(parent, parent_groups);
	root_device_unregister(parent);
	ibdev->dev.parent = NULL;
}
