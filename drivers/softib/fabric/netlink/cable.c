// SPDX-License-Identifier: GPL-2.0
/* The commands that change ports and cables. */
#include <net/ipv6.h>

#include "fabric/netlink/dump.h"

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
		return softib_refuse(
			change->extack, -EINVAL,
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

static int port_set(const struct softib_change *change)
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

int softib_nl_port_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, port_set,
					 SOFTIB_NL_REQUIRED(SOFTIB_A_NODE, SOFTIB_A_PORT));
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

static int cable_new(const struct softib_change *change)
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

int softib_nl_cable_new_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, cable_new,
					 SOFTIB_NL_REQUIRED(SOFTIB_A_NODE, SOFTIB_A_MEDIUM));
}

static int cable_del(const struct softib_change *change)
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

int softib_nl_cable_del_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, cable_del,
					 SOFTIB_NL_REQUIRED(SOFTIB_A_NODE, SOFTIB_A_PORT));
}

static bool put_udp(struct sk_buff *skb, const struct softib_udp_peer *peer)
{
	return nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_UDP) ||
	       (ipv6_addr_v4mapped(&peer->address) ?
		nla_put_in_addr(skb, SOFTIB_A_ADDRESS, peer->address.s6_addr32[3]) :
		nla_put_in6_addr(skb, SOFTIB_A_ADDRESS, &peer->address)) ||
	       nla_put_u16(skb, SOFTIB_A_UDP_PORT, peer->port) ||
	       nla_put_u16(skb, SOFTIB_A_LOCAL_UDP_PORT, peer->local_port) ||
	       nla_put_u16(skb, SOFTIB_A_MTU, peer->mtu);
}

static bool put_medium(struct sk_buff *skb, const struct softib_wire *wire)
{
	if (!wire->segment)
		return put_udp(skb, softib_udp_peer_of(wire->tap));
	return nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_ETHERNET) ||
	       softib_put_netdev(skb, softib_segment_netdev(wire->segment));
}

static bool put_wire(struct sk_buff *skb, const struct softib_wire *wire)
{
	const struct softib_cable *cable = &wire->cable;

	return put_medium(skb, wire) || nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, cable->fabric) ||
	       (cable->pinned_guid &&
		softib_put_u64(skb, SOFTIB_A_PINNED_GUID, cable->pinned_guid)) ||
	       (softib_port_is_up(cable->port) &&
		(softib_put_u64(skb, SOFTIB_A_PEER_GUID, cable->peer.identity.guid) ||
		 nla_put_u8(skb, SOFTIB_A_PEER_PORT, cable->peer.identity.number)));
}

static bool put_cable(struct sk_buff *skb, const struct softib_jack *jack,
		      const struct softib_port *port)
{
	if ((port->cable_rate && softib_put_u64(skb, SOFTIB_A_RATE, port->cable_rate)) ||
	    (port->pulled && nla_put_u8(skb, SOFTIB_A_PULLED, 1)))
		return true;
	if (jack->wire)
		return put_wire(skb, jack->wire);
	return jack->peer && (nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_MEMORY) ||
			      nla_put_string(skb, SOFTIB_A_PEER_NODE, jack->peer->name) ||
			      nla_put_u8(skb, SOFTIB_A_PEER_PORT, jack->patch.other->number));
}

static bool put_limits(struct sk_buff *skb, const struct softib_port *port)
{
	u64 ceilings[SOFTIB_SLS] = {};

	for (u8 sl = 0; port->sl_paces && sl < SOFTIB_SLS; sl++)
		ceilings[sl] = port->sl_paces[sl].rate;
	return (port->ceiling && softib_put_u64(skb, SOFTIB_A_CEILING, port->ceiling)) ||
	       (memchr_inv(ceilings, 0, sizeof(ceilings)) &&
		nla_put(skb, SOFTIB_A_SL_CEILINGS, sizeof(ceilings), ceilings)) ||
	       (port->floors.lanes &&
		nla_put(skb, SOFTIB_A_FLOORS, SOFTIB_DATA_VLS, port->floors.percent));
}

static bool put_port(struct softib_dump *dump, const void *item)
{
	struct softib_port *port = ((const struct softib_managed_port *)item)->port;
	struct softib_element *element = dump->subject.element;
	struct sk_buff *skb = dump->skb;
	u8 number = port->number;

	return nla_put_u8(skb, SOFTIB_A_PORT, number) ||
	       softib_put_u64(skb, SOFTIB_A_GUID, port->guid) ||
	       nla_put_u8(skb, SOFTIB_A_STATE, port->state) ||
	       nla_put_u8(skb, SOFTIB_A_PHYS_STATE, port->phys_state) ||
	       nla_put_u8(skb, SOFTIB_A_WIDTH, port->width) ||
	       nla_put_u8(skb, SOFTIB_A_SPEED, port->speed) ||
	       (port->lid && (nla_put_u16(skb, SOFTIB_A_LID, port->lid) ||
			      nla_put_u8(skb, SOFTIB_A_LMC, port->lmc))) ||
	       (element->router && softib_put_u64(skb, SOFTIB_A_PREFIX, port->gid_prefix)) ||
	       put_cable(skb, softib_jack(element, number), port) || put_limits(skb, port) ||
	       (dump->attrs[SOFTIB_A_NODE] && softib_put_counters(skb, port, true));
}

static int show_ports(struct softib_dump *dump)
{
	return softib_dump_ports(dump, put_port);
}

int softib_nl_port_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_elements(skb, cb, show_ports);
}
