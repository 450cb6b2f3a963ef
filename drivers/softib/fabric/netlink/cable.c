// SPDX-License-Identifier: GPL-2.0
/* The netlink commands that add and delete cables, and that set and list ports. */
#include <net/ipv6.h>

#include "fabric/netlink/netlink.h"

static int check_settings(const struct softib_nl_request *req, bool is_remote)
{
	u64 rate = softib_nl_get_uint(req, SOFTIB_A_RATE, 0);

	if (!softib_width_bit(softib_nl_get_uint(req, SOFTIB_A_MAX_WIDTH, 1)) ||
	    !softib_width_bit(softib_nl_get_uint(req, SOFTIB_A_CABLE_WIDTH, 1)))
		return softib_refuse(req->extack, -EINVAL, "a width is 1, 2, 4, 8 or 12");
	if (!softib_is_rate(rate))
		return softib_refuse(req->extack, -ERANGE, "the lowest rate is 8 kbit/s");
	if (!is_remote && (req->attrs[SOFTIB_A_FABRIC_NUMBER] || req->attrs[SOFTIB_A_PINNED_GUID]))
		return softib_refuse(req->extack, -EINVAL,
				     "only a cable over a netdev or UDP has a fabric number or a pinned peer");
	return 0;
}

static u16 rate_in(const struct softib_nl_request *req, enum softib_attr width,
		   enum softib_attr speed)
{
	return softib_width_bit(softib_nl_get_uint(req, width, 0)) |
	       (req->attrs[speed] ? SOFTIB_SPEED(nla_get_u8(req->attrs[speed])) : 0);
}

static struct softib_rate_change rates_of(const struct softib_nl_request *req)
{
	return (struct softib_rate_change){
		.port = rate_in(req, SOFTIB_A_MAX_WIDTH, SOFTIB_A_MAX_SPEED),
		.cable = rate_in(req, SOFTIB_A_CABLE_WIDTH, SOFTIB_A_CABLE_SPEED),
	};
}

static void set_end(const struct softib_nl_request *req, struct softib_port *port)
{
	softib_port_set_rate(port, softib_nl_get_uint(req, SOFTIB_A_RATE, port->qos.cable_rate));
	softib_port_set_pulled(port, softib_nl_get_uint(req, SOFTIB_A_PULLED, port->phys.pulled));
}

static void apply_settings(const struct softib_nl_request *req, struct softib_node *node, u8 number,
			   struct softib_rate_change rates)
{
	struct softib_port *port = softib_node_port(node, number);
	const struct softib_cable_slot *slot = softib_cable_slot(node, number);
	struct softib_remote_cable *remote = slot->remote;

	softib_runner_lock(node->runner);
	set_end(req, port);
	if (slot->peer)
		set_end(req, slot->mem.other);
	softib_rates_change(port, softib_mem_cable_far_end(port), rates);
	if (remote && (req->attrs[SOFTIB_A_FABRIC_NUMBER] || req->attrs[SOFTIB_A_PINNED_GUID]))
		softib_cable_set_pairing(&remote->cable,
					 softib_nl_get_uint(req, SOFTIB_A_FABRIC_NUMBER,
							    remote->cable.fabric),
					 softib_nl_get_uint(req, SOFTIB_A_PINNED_GUID,
							    remote->cable.pinned_guid));
	softib_runner_unlock(node->runner);
	softib_task_run_now(&port->tx.task);

	softib_offer_renew(node);
	if (slot->peer)
		softib_offer_renew(slot->peer);
}

static int port_set(const struct softib_nl_request *req)
{
	const struct softib_cable_slot *slot;
	struct softib_node *node;
	u8 number;
	int err;

	node = softib_nl_find_port(req, &number);
	if (!node)
		return -ENODEV;
	slot = softib_cable_slot(node, number);
	if (softib_slot_is_empty(slot) &&
	    (req->attrs[SOFTIB_A_RATE] || req->attrs[SOFTIB_A_PULLED]))
		return softib_refuse(req->extack, -ENOLINK, "the port has no cable");
	err = check_settings(req, slot->remote);
	if (!err)
		apply_settings(req, node, number, rates_of(req));
	return err;
}

SOFTIB_NL_DOIT(softib_nl_port_set, softib_nl_change_topology, port_set, SOFTIB_A_NODE,
	       SOFTIB_A_PORT)

static struct softib_pairing pairing_of(const struct softib_nl_request *req)
{
	return (struct softib_pairing){
		.fabric = softib_nl_get_uint(req, SOFTIB_A_FABRIC_NUMBER, 0),
		.pinned_guid = softib_nl_get_uint(req, SOFTIB_A_PINNED_GUID, 0),
		.rates = rates_of(req),
	};
}

static int add_in_memory(const struct softib_nl_request *req, struct softib_node *node, u8 *number)
{
	u8 peer_number = softib_nl_get_uint(req, SOFTIB_A_PEER_PORT, 0);
	struct softib_node *peer;

	peer = softib_nl_find_node(req, SOFTIB_A_PEER_NODE);
	if (!peer)
		return -ENODEV;
	return softib_cable_in_memory(node, number, peer, &peer_number, rates_of(req), req->extack);
}

static int add_on_segment(const struct softib_nl_request *req, struct softib_node *node, u8 *number)
{
	struct softib_segment *segment = softib_nl_get_segment(req);
	const struct softib_pairing spec = pairing_of(req);
	int err;

	if (IS_ERR(segment))
		return PTR_ERR(segment);
	err = softib_cable_to_segment(node, number, segment, &spec, req->extack);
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

static int add_over_udp(const struct softib_nl_request *req, struct softib_node *node, u8 *number)
{
	struct softib_pairing spec = pairing_of(req);
	struct softib_udp_peer peer = {
		.port = softib_nl_get_uint(req, SOFTIB_A_UDP_PORT, SOFTIB_UDP_PORT),
		.local_port = softib_nl_get_uint(req, SOFTIB_A_LOCAL_UDP_PORT, SOFTIB_UDP_PORT),
		.mtu = softib_nl_get_uint(req, SOFTIB_A_MTU, SOFTIB_MAX_FRAME),
	};
	siphash_key_t key;

	spec.key = softib_nl_get_key(req, &key);
	if (!read_address(req->attrs[SOFTIB_A_ADDRESS], &peer.address))
		return softib_refuse(req->extack, -EINVAL,
				     "the peer needs a unicast address that is not link-local");
	return softib_cable_over_udp(node, number, &peer, &spec, req->extack);
}

/* For each medium, how a cable is added and its attributes, of which the first is required. */
static const struct {
	int (*add)(const struct softib_nl_request *req, struct softib_node *node, u8 *number);
	u8 attrs[6];
} media[] = {
	[SOFTIB_MEDIUM_MEMORY] = { add_in_memory, { SOFTIB_A_PEER_NODE, SOFTIB_A_PEER_PORT } },
	[SOFTIB_MEDIUM_ETHERNET] = { add_on_segment, { SOFTIB_A_NETDEV } },
	[SOFTIB_MEDIUM_UDP] = {
		add_over_udp,
		{ SOFTIB_A_ADDRESS, SOFTIB_A_UDP_PORT, SOFTIB_A_LOCAL_UDP_PORT, SOFTIB_A_MTU,
		  SOFTIB_A_KEY },
	},
};

static int check_medium(const struct softib_nl_request *req, u8 medium)
{
	if (!req->attrs[media[medium].attrs[0]])
		return softib_refuse(req->extack, -EINVAL, "the cable's other end is missing");
	for (size_t other = 0; other < ARRAY_SIZE(media); other++) {
		for (const u8 *type = media[other].attrs; other != medium && *type; type++) {
			if (req->attrs[*type])
				return softib_refuse(req->extack, -EINVAL,
						     "an attribute belongs to another medium");
		}
	}
	return 0;
}

static int cable_new(const struct softib_nl_request *req)
{
	u8 number, medium = softib_nl_get_uint(req, SOFTIB_A_MEDIUM, 0);
	struct softib_node *node = softib_nl_find_port(req, &number);
	int err;

	if (!node)
		return -ENODEV;
	err = check_medium(req, medium) ?:
	      check_settings(req, medium != SOFTIB_MEDIUM_MEMORY) ?:
	      media[medium].add(req, node, &number);
	/* The width and the speed were set before the link could train. */
	if (!err)
		apply_settings(req, node, number, (struct softib_rate_change){});
	return err;
}

SOFTIB_NL_DOIT(softib_nl_cable_new, softib_nl_change_topology, cable_new, SOFTIB_A_NODE,
	       SOFTIB_A_MEDIUM)

static int cable_del(const struct softib_nl_request *req)
{
	struct softib_node *node;
	u8 number;

	node = softib_nl_find_port(req, &number);
	if (!node)
		return -ENODEV;
	if (softib_slot_is_empty(softib_cable_slot(node, number)))
		return softib_refuse(req->extack, -ENOLINK, "the port has no cable");
	if (softib_node_has_own_engine(node))
		return softib_refuse(req->extack, -EOPNOTSUPP,
				     "this cable lasts as long as its device; it can be pulled");
	softib_cable_remove(node, number);
	softib_gc_schedule();
	return 0;
}

SOFTIB_NL_DOIT(softib_nl_cable_del, softib_nl_change_topology, cable_del, SOFTIB_A_NODE,
	       SOFTIB_A_PORT)

static bool put_address(struct sk_buff *skb, const struct softib_udp_peer *peer)
{
	return (ipv6_addr_v4mapped(&peer->address) ?
		nla_put_in_addr(skb, SOFTIB_A_ADDRESS, peer->address.s6_addr32[3]) :
		nla_put_in6_addr(skb, SOFTIB_A_ADDRESS, &peer->address)) ||
	       nla_put_u16(skb, SOFTIB_A_UDP_PORT, peer->port);
}

static bool put_udp(struct sk_buff *skb, const struct softib_remote_cable *remote)
{
	const struct softib_udp_peer peer =
		softib_udp_peer_of(remote->endpoint, &remote->cable.peer.addr);

	return nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_UDP) ||
	       (peer.port && put_address(skb, &peer)) ||
	       nla_put_u16(skb, SOFTIB_A_LOCAL_UDP_PORT, peer.local_port) ||
	       nla_put_u16(skb, SOFTIB_A_MTU, peer.mtu) ||
	       softib_put_flag(skb, SOFTIB_A_KEYED, remote->cable.key);
}

static bool put_medium(struct sk_buff *skb, const struct softib_remote_cable *remote)
{
	if (!remote->segment)
		return put_udp(skb, remote);
	return nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_ETHERNET) ||
	       softib_put_netdev(skb, softib_segment_netdev(remote->segment));
}

static bool put_link(struct sk_buff *skb, const struct softib_cable *cable)
{
	return softib_put_u64(skb, SOFTIB_A_PEER_GUID, cable->peer.identity.guid) ||
	       nla_put_u8(skb, SOFTIB_A_PEER_PORT, cable->peer.identity.number) ||
	       nla_put_u16(skb, SOFTIB_A_PATH_MTU, cable->path_mtu.size) ||
	       nla_put_u32(skb, SOFTIB_A_RTT, cable->cubic.rtt.srtt / NSEC_PER_USEC) ||
	       nla_put_u32(skb, SOFTIB_A_CWND, cable->cubic.cwnd);
}

static bool put_remote(struct sk_buff *skb, const struct softib_remote_cable *remote)
{
	const struct softib_cable *cable = &remote->cable;

	return put_medium(skb, remote) || nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, cable->fabric) ||
	       (cable->pinned_guid &&
		softib_put_u64(skb, SOFTIB_A_PINNED_GUID, cable->pinned_guid)) ||
	       softib_put_flag(skb, SOFTIB_A_OFFERED, cable->offered) ||
	       (softib_cable_is_up(cable) && put_link(skb, cable));
}

static bool put_peer(struct softib_dump *dump, const struct softib_cable_slot *slot)
{
	struct sk_buff *skb = dump->skb;

	return nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_MEMORY) ||
	       (softib_dump_is_foreign(dump) ?
		softib_put_u64(skb, SOFTIB_A_PEER_GUID, slot->mem.other->addr.guid) :
		nla_put_string(skb, SOFTIB_A_PEER_NODE, slot->peer->name)) ||
	       nla_put_u8(skb, SOFTIB_A_PEER_PORT, slot->mem.other->number);
}

static bool put_cable(struct softib_dump *dump, const struct softib_cable_slot *slot,
		      const struct softib_port *port)
{
	struct sk_buff *skb = dump->skb;

	if ((port->qos.cable_rate && softib_put_u64(skb, SOFTIB_A_RATE, port->qos.cable_rate)) ||
	    (port->phys.pulled && nla_put_u8(skb, SOFTIB_A_PULLED, 1)))
		return true;
	if (slot->remote)
		return put_remote(skb, slot->remote);
	return slot->peer && put_peer(dump, slot);
}

/* The cable's width and speed are shown only where they are below the port's. */
static bool put_rates(struct sk_buff *skb, const struct softib_port_phys *phys)
{
	u16 supported = phys->rates.supported, limited = supported & phys->rates.beyond_cable;
	u16 carried = supported & ~limited;

	return nla_put_u8(skb, SOFTIB_A_WIDTH, phys->width) ||
	       nla_put_u8(skb, SOFTIB_A_SPEED, phys->speed) ||
	       nla_put_u8(skb, SOFTIB_A_MAX_WIDTH, softib_highest_width(supported)) ||
	       nla_put_u8(skb, SOFTIB_A_MAX_SPEED, softib_highest_speed(supported)) ||
	       ((limited & SOFTIB_WIDTHS) &&
		nla_put_u8(skb, SOFTIB_A_CABLE_WIDTH, softib_highest_width(carried))) ||
	       ((limited & SOFTIB_SPEEDS) &&
		nla_put_u8(skb, SOFTIB_A_CABLE_SPEED, softib_highest_speed(carried)));
}

static bool put_limits(struct sk_buff *skb, const struct softib_port *port)
{
	u64 ceilings[SOFTIB_SLS] = {};

	for (u8 sl = 0; port->qos.sl_paces && sl < SOFTIB_SLS; sl++)
		ceilings[sl] = port->qos.sl_paces[sl].rate;
	return (port->qos.ceiling && softib_put_u64(skb, SOFTIB_A_CEILING, port->qos.ceiling)) ||
	       (memchr_inv(ceilings, 0, sizeof(ceilings)) &&
		nla_put(skb, SOFTIB_A_SL_CEILINGS, sizeof(ceilings), ceilings)) ||
	       (port->qos.floors.lanes &&
		nla_put(skb, SOFTIB_A_FLOORS, SOFTIB_DATA_VLS, port->qos.floors.percent));
}

static bool put_port(struct softib_dump *dump, const void *item)
{
	struct softib_port *port = ((const struct softib_managed_port *)item)->port;
	struct softib_node *node = dump->target.node;
	struct sk_buff *skb = dump->skb;
	u8 number = port->number;

	return nla_put_u8(skb, SOFTIB_A_PORT, number) ||
	       softib_put_u64(skb, SOFTIB_A_GUID, port->addr.guid) ||
	       nla_put_u8(skb, SOFTIB_A_STATE, port->state) ||
	       nla_put_u8(skb, SOFTIB_A_PHYS_STATE, port->phys.state) ||
	       put_rates(skb, &port->phys) ||
	       (port->addr.lid && (nla_put_u16(skb, SOFTIB_A_LID, port->addr.lid) ||
				   nla_put_u8(skb, SOFTIB_A_LMC, port->addr.lmc))) ||
	       (node->router && softib_put_u64(skb, SOFTIB_A_PREFIX, port->addr.gid_prefix)) ||
	       put_cable(dump, softib_cable_slot(node, number), port) || put_limits(skb, port) ||
	       (dump->attrs[SOFTIB_A_NODE] && softib_put_counters(skb, port, true));
}

static int show_ports(struct softib_dump *dump)
{
	return softib_dump_ports(dump, put_port);
}

int softib_nl_port_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_ib_nodes(skb, cb, show_ports);
}
