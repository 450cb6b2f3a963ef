// SPDX-License-Identifier: GPL-2.0
/* The commands that change ports and cables. */
#include <net/ipv6.h>

#include "fabric/netlink/netlink.h"

/* Fits an Ethernet of 1500 under IPv6, with room for a cloud's own tunnel. */
#define DEFAULT_UDP_MTU	1400

static int check_settings(const struct softib_change *change, bool is_wire)
{
	u64 rate = softib_attr(change, SOFTIB_A_RATE, 0);

	if (!softib_width_code(softib_attr(change, SOFTIB_A_WIDTH, 1)))
		return softib_refuse(change->extack, -EINVAL, "a width is 1, 2, 4, 8 or 12");
	if (!softib_is_rate(rate))
		return softib_refuse(change->extack, -ERANGE, "the lowest rate is 8 kbit/s");
	if (!is_wire &&
	    (change->attrs[SOFTIB_A_FABRIC_NUMBER] || change->attrs[SOFTIB_A_PINNED_GUID]))
		return softib_refuse(change->extack, -EINVAL,
				     "only a cable over a netdev or UDP has a fabric number or a pinned peer");
	return 0;
}

static void set_end(const struct softib_change *change, struct softib_managed_port *managed)
{
	struct softib_port *port = managed->port;

	port->width = softib_attr(change, SOFTIB_A_WIDTH, port->width);
	port->speed = softib_attr(change, SOFTIB_A_SPEED, port->speed);
	softib_port_set_rate(port, softib_attr(change, SOFTIB_A_RATE, port->cable_rate));
	softib_port_set_pulled(port, softib_attr(change, SOFTIB_A_PULLED, port->pulled));
}

static void apply_settings(const struct softib_change *change, struct softib_element *element,
			   u8 number)
{
	struct softib_managed_port *managed = softib_element_port(element, number);
	const struct softib_jack *jack = softib_jack(element, number);
	struct softib_wire *wire = jack->wire;

	softib_runner_lock(element->runner);
	set_end(change, managed);
	if (jack->peer)
		set_end(change, softib_element_port(jack->peer, jack->patch.other->number));
	if (wire && (change->attrs[SOFTIB_A_FABRIC_NUMBER] || change->attrs[SOFTIB_A_PINNED_GUID]))
		softib_wire_choose(wire,
				   softib_attr(change, SOFTIB_A_FABRIC_NUMBER, wire->cable.fabric),
				   softib_attr(change, SOFTIB_A_PINNED_GUID,
					       wire->cable.pinned_guid));
	softib_runner_unlock(element->runner);
	softib_task_run_now(&managed->port->transmitter);

	softib_offer_renew(element);
	if (jack->peer)
		softib_offer_renew(jack->peer);
}

int softib_port_set(const struct softib_change *change)
{
	const struct softib_jack *jack;
	struct softib_element *element;
	u8 number;
	int err;

	element = softib_named_port(change, &number);
	if (!element)
		return -ENODEV;
	jack = softib_jack(element, number);
	if (softib_jack_is_empty(jack) &&
	    (change->attrs[SOFTIB_A_RATE] || change->attrs[SOFTIB_A_PULLED]))
		return softib_refuse(change->extack, -ENOLINK, "the port has no cable");
	err = check_settings(change, jack->wire);
	if (!err)
		apply_settings(change, element, number);
	return err;
}

static struct softib_wire_spec wire_spec(const struct softib_change *change)
{
	return (struct softib_wire_spec){
		.fabric = softib_attr(change, SOFTIB_A_FABRIC_NUMBER, 0),
		.pinned_guid = softib_attr(change, SOFTIB_A_PINNED_GUID, 0),
	};
}

static int add_in_memory(const struct softib_change *change, struct softib_element *element,
			 u8 *number)
{
	u8 peer_number = softib_attr(change, SOFTIB_A_PEER_PORT, 0);
	struct softib_element *peer;

	peer = softib_named_element(change->realm, change->attrs[SOFTIB_A_PEER_NODE],
				    change->extack);
	if (!peer)
		return -ENODEV;
	return softib_cable_patch(element, number, peer, &peer_number, change->extack);
}

static int add_on_segment(const struct softib_change *change, struct softib_element *element,
			  u8 *number)
{
	struct softib_segment *segment = softib_named_segment(change);
	const struct softib_wire_spec spec = wire_spec(change);
	int err;

	if (IS_ERR(segment))
		return PTR_ERR(segment);
	err = softib_cable_to_segment(element, number, segment, &spec, change->extack);
	softib_segment_put(segment);
	return err;
}

static bool read_address(const struct nlattr *attr, struct in6_addr *address)
{
	__be32 ipv4;

	if (nla_len(attr) == sizeof(ipv4))
		ipv6_addr_set_v4mapped(nla_get_in_addr(attr), address);
	else if (nla_len(attr) == sizeof(*address))
		*address = nla_get_in6_addr(attr);
	else
		return false;
	ipv4 = address->s6_addr32[3];
	if (ipv6_addr_v4mapped(address))
		return ipv4 && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
	return (ipv6_addr_type(address) & (IPV6_ADDR_UNICAST | IPV6_ADDR_LINKLOCAL)) ==
	       IPV6_ADDR_UNICAST;
}

static int add_over_udp(const struct softib_change *change, struct softib_element *element,
			u8 *number)
{
	const struct softib_wire_spec spec = wire_spec(change);
	struct softib_udp_peer peer = {
		.port = softib_attr(change, SOFTIB_A_UDP_PORT, SOFTIB_UDP_PORT),
		.local_port = softib_attr(change, SOFTIB_A_LOCAL_UDP_PORT, SOFTIB_UDP_PORT),
		.mtu = softib_attr(change, SOFTIB_A_MTU, DEFAULT_UDP_MTU),
	};

	if (!read_address(change->attrs[SOFTIB_A_ADDRESS], &peer.address))
		return softib_refuse(change->extack, -EINVAL,
				     "the peer needs a unicast address that is not link-local");
	return softib_cable_over_udp(element, number, &peer, &spec, change->extack);
}

/* The first attribute of each is required. */
static const struct {
	int (*add)(const struct softib_change *change, struct softib_element *element, u8 *number);
	u8 attrs[5];
} media[] = {
	[SOFTIB_MEDIUM_MEMORY] = { add_in_memory, { SOFTIB_A_PEER_NODE, SOFTIB_A_PEER_PORT } },
	[SOFTIB_MEDIUM_ETHERNET] = { add_on_segment, { SOFTIB_A_NETDEV } },
	[SOFTIB_MEDIUM_UDP] = {
		add_over_udp,
		{ SOFTIB_A_ADDRESS, SOFTIB_A_UDP_PORT, SOFTIB_A_LOCAL_UDP_PORT, SOFTIB_A_MTU },
	},
};

static int check_medium(const struct softib_change *change, u8 medium)
{
	if (!change->attrs[media[medium].attrs[0]])
		return softib_refuse(change->extack, -EINVAL, "the cable's other end is missing");
	for (size_t other = 0; other < ARRAY_SIZE(media); other++) {
		for (const u8 *type = media[other].attrs; other != medium && *type; type++) {
			if (change->attrs[*type])
				return softib_refuse(change->extack, -EINVAL,
						     "an attribute belongs to another medium");
		}
	}
	return 0;
}

int softib_cable_new(const struct softib_change *change)
{
	u8 number, medium = softib_attr(change, SOFTIB_A_MEDIUM, 0);
	struct softib_element *element = softib_named_port(change, &number);
	int err;

	if (!element)
		return -ENODEV;
	err = check_medium(change, medium) ?:
	      check_settings(change, medium != SOFTIB_MEDIUM_MEMORY) ?:
	      media[medium].add(change, element, &number);
	if (!err)
		apply_settings(change, element, number);
	return err;
}

int softib_cable_del(const struct softib_change *change)
{
	struct softib_element *element;
	u8 number;

	element = softib_named_port(change, &number);
	if (!element)
		return -ENODEV;
	if (softib_jack_is_empty(softib_jack(element, number)))
		return softib_refuse(change->extack, -ENOLINK, "the port has no cable");
	if (softib_element_runs_alone(element))
		return softib_refuse(change->extack, -EOPNOTSUPP,
				     "this cable lasts as long as its device; it can be pulled");
	softib_cable_remove(element, number);
	softib_realms_tend();
	return 0;
}
