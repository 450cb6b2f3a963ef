// SPDX-License-Identifier: GPL-2.0
/*
 * Creates the switch of an Ethernet segment on the host that link/cable/election.c has chosen. The
 * switch serves other hosts too, so it stays for as long as it has a link.
 */
#include "fabric/topology/topology.h"

#define ELECTED_SWITCH_PORTS	64
/* The time that the HCAs have to find a new switch. */
#define GRACE_TIME		(3 * HZ)

/* A switch whose ports are all taken by memory cables is silent on the segment. */
static bool is_offered(struct softib_net *snet, const struct softib_segment *segment, u32 fabric)
{
	struct softib_node *node;
	unsigned long index;

	xa_for_each(&snet->nodes, index, node) {
		if (node->offer.segment == segment && node->offer.fabric == fabric &&
		    node->remote_count)
			return true;
	}
	return false;
}

/* After a failure, the next hello of another HCA makes the cable ask again. */
void softib_elected_switch_add(struct softib_node *hca, struct softib_remote_cable *remote)
{
	char name[SOFTIB_MAX_NAME + 1];
	const struct softib_node_spec spec = {
		.name = name,
		.type = SOFTIB_NODE_SWITCH,
		.port_count = ELECTED_SWITCH_PORTS,
		.netdev = softib_segment_netdev(remote->segment),
	};
	unsigned int suffix = 0;
	struct softib_node *sw;
	bool is_wanted;

	softib_runner_lock(hca->runner);
	is_wanted = softib_cable_wants_switch(&remote->cable);
	softib_runner_unlock(hca->runner);
	if (!is_wanted || is_offered(hca->snet, remote->segment, remote->cable.fabric))
		return;

	do {
		snprintf(name, sizeof(name), "auto%u", suffix++);
	} while (softib_node_find(hca->snet, name, false));
	sw = softib_node_add(hca->snet, &spec, NULL);
	if (IS_ERR(sw))
		return;
	sw->offer.is_elected = true;
	sw->offer.kept_until = jiffies + GRACE_TIME;
	if (softib_offer_on_segment(sw, softib_segment_hold(remote->segment),
				    remote->cable.fabric)) {
		softib_node_remove(sw);
		return;
	}
	pr_info("%s: elected as the switch of the HCAs on %s\n", name, spec.netdev->name);
	softib_gc_schedule_later();
}

bool softib_elected_switch_is_unused(struct softib_node *node)
{
	bool has_link;

	if (!node->offer.is_elected)
		return false;
	softib_runner_lock(node->runner);
	has_link = softib_node_has_link(node);
	softib_runner_unlock(node->runner);
	if (has_link || time_after(jiffies, node->offer.kept_until))
		return !has_link;
	softib_gc_schedule_later();
	return false;
}
