/* SPDX-License-Identifier: GPL-2.0 */
/* What can be watched and given faults: an element, or a RoCE device. */
#ifndef SOFTIB_NETLINK_SUBJECT_H
#define SOFTIB_NETLINK_SUBJECT_H

#include "fabric/topology/topology.h"

/* Valid while subjects are locked. */
struct softib_subject {
	unsigned long index;
	char name[SOFTIB_MAX_NAME + 1];
	struct softib_runner *runner;
	struct softib_node *node;
	struct softib_device *device;	/* NULL unless it is one */
	struct softib_element *element;	/* NULL for RoCE */
	u8 first_port;			/* those that a command has named */
	u8 last_port;
};

/* Takes the topology lock, and then that of the RoCE devices. */
void softib_subjects_lock(void);
void softib_subjects_unlock(void);
/* Finds the first one in @net whose index is at least @index. */
bool softib_subject_from(struct softib_subject *subject, const struct net *net,
			 unsigned long index);
/* Finds the one that NODE names, and narrows it to PORT. */
int softib_subject_named(struct softib_subject *subject, const struct net *net,
			 struct nlattr **attrs, struct netlink_ext_ack *extack);

static inline struct softib_port *softib_subject_port(const struct softib_subject *subject,
						      u8 number)
{
	return subject->node->ports[number - 1].port;
}

#define softib_for_named_ports(number, subject) \
	for (u8 number = (subject)->first_port; (number) <= (subject)->last_port; (number)++)

#endif
