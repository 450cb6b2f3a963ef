// SPDX-License-Identifier: GPL-2.0
/*
 * Ports that a switch offers on a netdev or on a UDP port. The switch keeps one port open, and
 * opens the next when a host has taken it. The port of a host that leaves stays reserved for it
 * until the switch has no other port to offer.
 */
#include "fabric/topology/topology.h"

static void reopen_vacant_port(struct softib_node *node)
{
	softib_runner_lock(node->runner);
	softib_for_each_port(number, node) {
		struct softib_cable *cable = softib_offered_cable(node, number);

		if (softib_cable_is_vacant(cable)) {
			cable->reserved = false;
			softib_cable_set_pairing(cable, cable->fabric, 0);
			break;
		}
	}
	softib_runner_unlock(node->runner);
}

int softib_offer_renew(struct softib_node *node)
{
	const struct softib_offer *offer = &node->offer;
	const struct softib_pairing spec = {
		.fabric = offer->fabric,
		.offered = true,
		.key = offer->segment ? NULL : &offer->key,
	};
	u8 first_free = 0;
	int err;

	if (!offer->is_open)
		return 0;
	softib_for_each_port(number, node) {
		if (softib_offer_is_open(node, number))
			return 0;
	}
	err = offer->segment ?
	      softib_cable_to_segment(node, &first_free, offer->segment, &spec, NULL) :
	      softib_cable_to_listener(node, &first_free, &spec);
	if (err == -ENOSPC) {
		reopen_vacant_port(node);
		return 0;
	}
	if (err)
		softib_gc_schedule_later();
	return err;
}

static int open_offer(struct softib_node *node, u32 fabric)
{
	node->offer.fabric = fabric;
	WRITE_ONCE(node->offer.is_open, true);
	return softib_offer_renew(node);
}

int softib_offer_on_segment(struct softib_node *node, struct softib_segment *segment, u32 fabric)
{
	node->offer.segment = segment;
	return open_offer(node, fabric);
}

int softib_offer_on_udp(struct softib_node *node, u16 port, const siphash_key_t *key, u32 fabric,
			struct netlink_ext_ack *extack)
{
	int err = softib_udp_listen(&node->offer.listener, node->snet->net, port);

	if (err == -EADDRINUSE)
		return softib_refuse(extack, err, "the local UDP port is in use");
	if (err)
		return softib_refuse(extack, err, "cannot open a UDP socket");
	node->offer.key = *key;
	return open_offer(node, fabric);
}

void softib_offer_withdraw(struct softib_node *node)
{
	struct softib_offer *offer = &node->offer;

	WRITE_ONCE(offer->is_open, false);
	if (offer->segment)
		softib_segment_put(offer->segment);
	offer->segment = NULL;
	softib_udp_stop_listening(&offer->listener);
	memzero_explicit(&offer->key, sizeof(offer->key));
}
