// SPDX-License-Identifier: GPL-2.0
#include <linux/if_arp.h>

#include "fabric/topology/topology.h"

int softib_check_netdev(const struct net_device *netdev, struct netlink_ext_ack *extack)
{
	if (netdev->type != ARPHRD_ETHER)
		return softib_refuse(extack, -EMEDIUMTYPE, "it is not an Ethernet netdev");
	if (READ_ONCE(netdev->mtu) < SOFTIB_MIN_FRAME)
		return softib_refuse(extack, -EMSGSIZE, "the netdev's MTU is below 1280");
	return 0;
}

static struct softib_port *port_of(const struct softib_element *element, u8 number)
{
	return softib_element_port(element, number)->port;
}

/* An open offer gives way to a cable that names its port. @other is spoken for. */
static int choose_port(struct softib_element *element, u8 *number, u8 other,
		       struct netlink_ext_ack *extack)
{
	if (*number > element->node->port_count)
		return softib_refuse(extack, -ERANGE, "the node has no such port");
	if (*number && *number == other)
		return softib_refuse(extack, -EINVAL, "a port cannot be cabled to itself");
	if (*number && (softib_jack_is_empty(softib_jack(element, *number)) ||
			softib_offer_is_open(element, *number)))
		return 0;
	if (*number)
		return softib_refuse(extack, -EBUSY, "the port already has a cable");

	softib_for_each_port(candidate, element) {
		if (candidate != other && softib_jack_is_empty(softib_jack(element, candidate))) {
			*number = candidate;
			return 0;
		}
	}
	return softib_refuse(extack, -ENOSPC, "the node has no free port");
}

int softib_cable_patch(struct softib_element *a, u8 *number_a, struct softib_element *b,
		       u8 *number_b, struct netlink_ext_ack *extack)
{
	int err;

	/* This also refuses an HCA that runs alone: its one port is taken. */
	err = choose_port(a, number_a, a == b ? *number_b : 0, extack) ?:
	      choose_port(b, number_b, a == b ? *number_a : 0, extack);
	if (err)
		return err;
	softib_cable_remove(a, *number_a);
	softib_cable_remove(b, *number_b);

	softib_jack(a, *number_a)->peer = b;
	softib_jack(b, *number_b)->peer = a;
	softib_runner_lock(a->runner);
	softib_patch_plug(&softib_jack(a, *number_a)->patch, port_of(a, *number_a),
			  &softib_jack(b, *number_b)->patch, port_of(b, *number_b));
	softib_runner_unlock(a->runner);
	/* So that the link is up when the command returns. */
	softib_task_run_now(&port_of(a, *number_a)->transmitter);
	return 0;
}

static void join_siblings(struct softib_element *element, struct softib_wire *new)
{
	softib_for_each_port(number, element) {
		struct softib_wire *wire = softib_jack(element, number)->wire;

		if (wire && wire->segment == new->segment) {
			list_add(&new->cable.siblings, &wire->cable.siblings);
			return;
		}
	}
}

/* Takes over @tap. */
static int plug_wire(struct softib_element *element, u8 number, struct softib_tap *tap,
		     struct softib_segment *segment, const struct softib_wire_spec *spec,
		     struct netlink_ext_ack *extack)
{
	struct softib_wire *wire = tap ? kvzalloc(sizeof(*wire), GFP_KERNEL) : NULL;

	if (!wire) {
		if (tap)
			tap->ops->close(tap);
		return softib_refuse(extack, -ENOMEM, "out of memory");
	}
	softib_cable_remove(element, number);
	wire->tap = tap;
	wire->segment = segment;
	wire->cable.fabric = spec->fabric;
	wire->cable.pinned_guid = spec->pinned_guid;
	wire->cable.offered = spec->offered;
	wire->cable.dedicated = !segment;
	tap->inbox.receiver = &wire->cable.receiver;
	WRITE_ONCE(element->wire_count, element->wire_count + 1);

	softib_runner_lock(element->runner);
	softib_cable_plug(&wire->cable, port_of(element, number), &tap->carrier);
	if (segment)
		join_siblings(element, wire);
	softib_runner_unlock(element->runner);
	softib_jack(element, number)->wire = wire;

	tap->ops->listen(tap);
	softib_task_run_now(tap->inbox.receiver);
	return 0;
}

int softib_cable_to_segment(struct softib_element *element, u8 *number,
			    struct softib_segment *segment, const struct softib_wire_spec *spec,
			    struct netlink_ext_ack *extack)
{
	return choose_port(element, number, 0, extack) ?:
	       plug_wire(element, *number, softib_segment_tap(segment), segment, spec, extack);
}

int softib_cable_over_udp(struct softib_element *element, u8 *number,
			  const struct softib_udp_peer *peer, const struct softib_wire_spec *spec,
			  struct netlink_ext_ack *extack)
{
	int err = choose_port(element, number, 0, extack);
	struct softib_tap *tap;

	if (err)
		return err;
	tap = softib_udp_tap(element->realm->net, peer);
	switch (PTR_ERR_OR_ZERO(tap)) {
	case 0:
		return plug_wire(element, *number, tap, NULL, spec, extack);
	case -EEXIST:
		return softib_refuse(extack, -EEXIST,
				     "another cable joins these two UDP ports; choose others");
	case -EADDRINUSE:
		return softib_refuse(extack, -EADDRINUSE, "the local UDP port is in use");
	default:
		return softib_refuse(extack, PTR_ERR(tap), "cannot open a UDP socket");
	}
}

/* These belong to the cable, though the port keeps them. */
static void forget_cable(struct softib_port *port)
{
	softib_port_set_pulled(port, false);
	softib_port_set_rate(port, 0);
}

static void remove_patch(struct softib_element *element, struct softib_jack *jack)
{
	struct softib_port *other = jack->patch.other;

	softib_runner_lock(element->runner);
	softib_patch_unplug(&jack->patch);
	forget_cable(jack->patch.port);
	forget_cable(other);
	softib_runner_unlock(element->runner);
	softib_jack(jack->peer, other->number)->peer = NULL;
	jack->peer = NULL;
}

static void remove_wire(struct softib_element *element, struct softib_jack *jack)
{
	struct softib_wire *wire = jack->wire;

	wire->tap->ops->deafen(wire->tap);
	softib_runner_lock(element->runner);
	softib_cable_unplug(&wire->cable);
	forget_cable(wire->cable.port);
	softib_runner_unlock(element->runner);
	wire->tap->ops->close(wire->tap);
	kvfree(wire);
	jack->wire = NULL;
	WRITE_ONCE(element->wire_count, element->wire_count - 1);
}

void softib_cable_remove(struct softib_element *element, u8 number)
{
	struct softib_jack *jack = softib_jack(element, number);

	lockdep_assert_held(&softib_topology_lock);
	if (jack->peer)
		remove_patch(element, jack);
	else if (jack->wire)
		remove_wire(element, jack);
}

void softib_wire_choose(struct softib_wire *wire, u32 fabric, u64 pinned_guid)
{
	struct softib_cable *cable = &wire->cable;
	bool keeps_peer = softib_port_is_up(cable->port) && fabric == cable->fabric &&
			  (!pinned_guid || pinned_guid == cable->peer.identity.guid);

	cable->fabric = fabric;
	cable->pinned_guid = pinned_guid;
	if (keeps_peer)
		return;
	softib_port_retrain(cable->port, "link is down: the port is to have another peer");
	cable->training.loyal_until = 0;
	cable->training.switch_until = 0;
}
