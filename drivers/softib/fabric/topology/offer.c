// SPDX-License-Identifier: GPL-2.0
/*
 * A switch keeps one port open on its segment, and opens the next when a host
 * has taken it. A host that leaves keeps its port until no other is left.
 */
#include "fabric/topology/topology.h"

static struct softib_cable *offered_cable(struct softib_element *element, u8 number)
{
	struct softib_wire *wire = softib_jack(element, number)->wire;

	return wire && wire->cable.offered ? &wire->cable : NULL;
}

static bool is_vacant(const struct softib_cable *cable)
{
	return cable && !softib_port_is_up(cable->port) && softib_port_may_train(cable->port) &&
	       !cable->pinned_guid;
}

bool softib_offer_is_open(struct softib_element *element, u8 number)
{
	const struct softib_cable *cable = offered_cable(element, number);
	bool open;

	if (!cable)
		return false;
	softib_runner_lock(element->runner);
	open = is_vacant(cable) && !cable->reserved;
	softib_runner_unlock(element->runner);
	return open;
}

static void reopen_vacant_port(struct softib_element *element)
{
	softib_runner_lock(element->runner);
	softib_for_each_port(number, element) {
		struct softib_cable *cable = offered_cable(element, number);

		if (is_vacant(cable)) {
			cable->reserved = false;
			softib_wire_choose(softib_jack(element, number)->wire, cable->fabric, 0);
			break;
		}
	}
	softib_runner_unlock(element->runner);
}

int softib_offer_renew(struct softib_element *element)
{
	const struct softib_wire_spec spec = { .fabric = element->offer_fabric, .offered = true };
	u8 first_free = 0;
	int err;

	if (!element->offer)
		return 0;
	softib_for_each_port(number, element) {
		if (softib_offer_is_open(element, number))
			return 0;
	}
	err = softib_cable_to_segment(element, &first_free, element->offer, &spec, NULL);
	if (err == -ENOSPC) {
		reopen_vacant_port(element);
		return 0;
	}
	if (err)
		softib_realms_tend_later();
	return err;
}

void softib_offer_withdraw(struct softib_element *element)
{
	if (element->offer)
		softib_segment_put(element->offer);
	WRITE_ONCE(element->offer, NULL);
}
