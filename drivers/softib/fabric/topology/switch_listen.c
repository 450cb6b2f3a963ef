// SPDX-License-Identifier: GPL-2.0
/*
 * Ports that a switch offers on a netdev. The switch keeps one port open, and opens the next when a
 * host has taken it. The port of a host that leaves stays reserved for it until the switch has no
 * other port to offer.
 */
#include "fabric/topology/topology.h"

static void reopen_vacant_port(struct softib_node *node)
{
	softib_runner_lock(node->runner);
	softib_for_each_port(number, node) {
		struct softib_cable *cable = softib_offered_cable(node, number);

		if (softib_cable_is_vacant(cable)) {
			cable->reserved = false;
			softib_cable_set_pairing(softib_cable_slot(node, number)->remote,
						 cable->fabric, 0);
			break;
		}
	}
	softib_runner_unlock(node->runner);
}

int softib_offer_renew(struct softib_node *node)
{
	const struct softib_pairing spec = { .fabric = node->offer_fabric, .offered = true };
	u8 first_free = 0;
	int err;

	if (!node->offer)
		return 0;
	softib_for_each_port(number, node) {
		if (softib_offer_is_open(node, number))
			return 0;
	}
	err = softib_cable_to_segment(node, &first_free, node->offer, &spec, NULL);
	if (err == -ENOSPC) {
		reopen_vacant_port(node);
		return 0;
	}
	if (err)
		softib_gc_schedule_later();
	return err;
}

void softib_offer_withdraw(struct softib_node *node)
{
	if (node->offer)
		softib_segment_put(node->offer);
	WRITE_ONCE(node->offer, NULL);
}
