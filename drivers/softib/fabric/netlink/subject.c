// SPDX-License-Identifier: GPL-2.0
#include <net/netlink.h>

#include "fabric/netlink/subject.h"

/* RoCE devices follow the elements, in the order in which they were made. */
#define FIRST_ROCE_INDEX	SOFTIB_MAX_NODES

void softib_subjects_lock(void)
{
	mutex_lock(&softib_topology_lock);
	mutex_lock(&softib_adapters_lock);
}

void softib_subjects_unlock(void)
{
	mutex_unlock(&softib_adapters_lock);
	mutex_unlock(&softib_topology_lock);
}

static void take_element(struct softib_subject *subject, struct softib_element *element)
{
	*subject = (struct softib_subject){
		.index = element->index,
		.runner = element->runner,
		.node = element->node,
		.device = element->device,
		.element = element,
		.first_port = 1,
		.last_port = element->node->port_count,
	};
	strscpy(subject->name, element->name, sizeof(subject->name));
}

static bool take_roce_from(struct softib_subject *subject, const struct net *net,
			   unsigned long index)
{
	unsigned long serial = index - FIRST_ROCE_INDEX;
	struct softib_device *device = softib_roce_device_from(net, &serial);

	if (!device)
		return false;
	*subject = (struct softib_subject){
		.index = FIRST_ROCE_INDEX + serial,
		.runner = device->runner,
		.node = &device->node,
		.device = device,
		.first_port = 1,
		.last_port = 1,
	};
	strscpy(subject->name, device->ibdev.name, sizeof(subject->name));
	return true;
}

bool softib_subject_from(struct softib_subject *subject, const struct net *net,
			 unsigned long index)
{
	struct softib_realm *realm = softib_realm_find(net);
	struct softib_element *element;

	element = realm ? xa_find(&realm->elements, &index, ULONG_MAX, XA_PRESENT) : NULL;
	if (!element)
		return take_roce_from(subject, net, max_t(unsigned long, index, FIRST_ROCE_INDEX));
	take_element(subject, element);
	return true;
}

static bool find_by_name(struct softib_subject *subject, const struct net *net, const char *name)
{
	struct softib_element *element = softib_element_find(softib_realm_find(net), name);
	unsigned long index = FIRST_ROCE_INDEX;

	if (element) {
		take_element(subject, element);
		return true;
	}
	for (; take_roce_from(subject, net, index); index = subject->index + 1) {
		if (!strcmp(subject->name, name))
			return true;
	}
	return false;
}

int softib_subject_named(struct softib_subject *subject, const struct net *net,
			 struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	if (!find_by_name(subject, net, nla_data(attrs[SOFTIB_A_NODE]))) {
		NL_SET_ERR_MSG_ATTR(extack, attrs[SOFTIB_A_NODE], "no node has that name");
		return -ENODEV;
	}
	if (!attrs[SOFTIB_A_PORT])
		return 0;
	if (nla_get_u8(attrs[SOFTIB_A_PORT]) > subject->last_port)
		return softib_refuse(extack, -ENODEV, "the node has no such port");
	subject->first_port = nla_get_u8(attrs[SOFTIB_A_PORT]);
	subject->last_port = subject->first_port;
	return 0;
}
