// SPDX-License-Identifier: GPL-2.0
/* The commands that show things. Each put_ function returns true if it lacks room. */
#include <net/ipv6.h>

#include "fabric/netlink.h"

/* Where a dump goes on. */
struct position {
	unsigned long index;
	unsigned long port;
};

static bool put_u64(struct sk_buff *skb, enum softib_attr type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, SOFTIB_A_PAD);
}

static bool put_netdev(struct sk_buff *skb, const struct softib_segment *segment)
{
	char name[IFNAMSIZ];

	/* A rename may be under way. */
	strscpy(name, softib_segment_netdev(segment)->name, sizeof(name));
	return nla_put_string(skb, SOFTIB_A_NETDEV, name);
}

static bool put_name(struct sk_buff *skb, const struct softib_element *element)
{
	return nla_put_string(skb, SOFTIB_A_NODE, element->name) ||
	       nla_put_u8(skb, SOFTIB_A_TYPE, element->node->type);
}

static bool put_node(struct sk_buff *skb, const struct softib_element *element)
{
	const struct softib_node *node = element->node;
	u16 lid = softib_node_home(node, &node->ports[0])->port->lid;

	return put_name(skb, element) || put_u64(skb, SOFTIB_A_GUID, node->guid) ||
	       put_u64(skb, SOFTIB_A_SYSTEM_GUID, node->system_guid) ||
	       nla_put(skb, SOFTIB_A_DESCRIPTION,
		       strnlen(node->description, SOFTIB_DESCRIPTION_LEN), node->description) ||
	       nla_put_u8(skb, SOFTIB_A_PORT_COUNT, node->port_count) ||
	       (lid && nla_put_u16(skb, SOFTIB_A_LID, lid)) ||
	       (element->device && nla_put_flag(skb, SOFTIB_A_DEVICE)) ||
	       (element->fabric && nla_put_string(skb, SOFTIB_A_FABRIC, element->fabric->name)) ||
	       (element->offer &&
		(put_netdev(skb, element->offer) ||
		 nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, element->offer_fabric)));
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
	       put_netdev(skb, wire->segment);
}

static bool put_wire(struct sk_buff *skb, const struct softib_wire *wire)
{
	const struct softib_cable *cable = &wire->cable;

	return put_medium(skb, wire) ||
	       nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, cable->fabric) ||
	       (cable->pinned_guid && put_u64(skb, SOFTIB_A_PINNED_GUID, cable->pinned_guid)) ||
	       (softib_port_is_up(cable->port) &&
		(put_u64(skb, SOFTIB_A_PEER_GUID, cable->peer.identity.guid) ||
		 nla_put_u8(skb, SOFTIB_A_PEER_PORT, cable->peer.identity.number)));
}

static bool put_cable(struct sk_buff *skb, const struct softib_jack *jack,
		      const struct softib_port *port)
{
	if ((port->pace.rate && put_u64(skb, SOFTIB_A_RATE, port->pace.rate)) ||
	    (port->pulled && nla_put_u8(skb, SOFTIB_A_PULLED, 1)))
		return true;
	if (jack->wire)
		return put_wire(skb, jack->wire);
	return jack->peer && (nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_MEMORY) ||
			      nla_put_string(skb, SOFTIB_A_PEER_NODE, jack->peer->name) ||
			      nla_put_u8(skb, SOFTIB_A_PEER_PORT, jack->patch.other->number));
}

static bool put_counters(struct sk_buff *skb, struct softib_port *port)
{
	struct nlattr *nest = nla_nest_start(skb, SOFTIB_A_COUNTERS);

	if (!nest)
		return true;
	softib_port_count_stall(port);
	for (int i = 0; i < SOFTIB_COUNTERS; i++) {
		if (nla_put_string(skb, SOFTIB_A_COUNTER_NAME, softib_counter_names[i]) ||
		    put_u64(skb, SOFTIB_A_COUNTER_VALUE, port->counters[i]))
			return true;
	}
	nla_nest_end(skb, nest);
	return false;
}

static bool put_port(struct sk_buff *skb, struct softib_element *element, u8 number,
		     bool with_counters)
{
	const struct softib_managed_port *managed = softib_element_port(element, number);
	struct softib_port *port = managed->port;

	return put_name(skb, element) || nla_put_u8(skb, SOFTIB_A_PORT, number) ||
	       put_u64(skb, SOFTIB_A_GUID, port->guid) ||
	       nla_put_u8(skb, SOFTIB_A_STATE, port->state) ||
	       nla_put_u8(skb, SOFTIB_A_PHYS_STATE, port->phys_state) ||
	       nla_put_u8(skb, SOFTIB_A_WIDTH, managed->width) ||
	       nla_put_u8(skb, SOFTIB_A_SPEED, managed->speed) ||
	       (port->lid && (nla_put_u16(skb, SOFTIB_A_LID, port->lid) ||
			      nla_put_u8(skb, SOFTIB_A_LMC, port->lmc))) ||
	       put_cable(skb, softib_jack(element, number), port) ||
	       (with_counters && put_counters(skb, port));
}

static void *begin_message(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &softib_family,
			   NLM_F_MULTI, request->cmd);
}

static int end_message(struct sk_buff *skb, void *header, bool lacks_room)
{
	if (lacks_room) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

/* Port zero stands for the node itself. */
static int show(struct sk_buff *skb, struct netlink_callback *cb, struct softib_element *element,
		u8 number, bool with_counters)
{
	void *header = begin_message(skb, cb);
	bool lacks_room;

	if (!header)
		return -EMSGSIZE;
	softib_runner_lock(element->runner);
	lacks_room = number ? put_port(skb, element, number, with_counters) :
			      put_node(skb, element);
	softib_runner_unlock(element->runner);
	return end_message(skb, header, lacks_room);
}

static int show_element(struct sk_buff *skb, struct netlink_callback *cb,
			struct softib_element *element, struct nlattr **attrs, bool ports)
{
	struct position *position = (struct position *)cb->ctx;
	u8 only = attrs[SOFTIB_A_PORT] ? nla_get_u8(attrs[SOFTIB_A_PORT]) : 0;

	if (!ports)
		return show(skb, cb, element, 0, false);
	for (; position->port < element->node->port_count; position->port++) {
		u8 number = position->port + 1;
		int err = only && only != number ? 0 :
			  show(skb, cb, element, number, attrs[SOFTIB_A_NODE]);

		if (err)
			return err;
	}
	position->port = 0;
	return 0;
}

static int show_elements(struct sk_buff *skb, struct netlink_callback *cb,
			 struct nlattr **attrs, bool ports)
{
	struct softib_realm *realm = softib_realm_find(sock_net(skb->sk));
	struct position *position = (struct position *)cb->ctx;
	unsigned long last = ULONG_MAX;
	struct softib_element *element;

	if (attrs[SOFTIB_A_NODE]) {
		element = softib_named_element(realm, attrs[SOFTIB_A_NODE], cb->extack);
		if (!element)
			return -ENODEV;
		if (attrs[SOFTIB_A_PORT] &&
		    nla_get_u8(attrs[SOFTIB_A_PORT]) > element->node->port_count)
			return softib_refuse(cb->extack, -ENODEV, "the node has no such port");
		last = element->index;
		position->index = max(position->index, last);
	}
	while (realm && (element = xa_find(&realm->elements, &position->index, last, XA_PRESENT))) {
		int err = show_element(skb, cb, element, attrs, ports);

		if (err)
			return err;
		position->index++;
	}
	return 0;
}

static int end_dump(const struct sk_buff *skb, int err)
{
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

static int dump_elements(struct sk_buff *skb, struct netlink_callback *cb, bool ports)
{
	struct nlattr *attrs[SOFTIB_A_MAX + 1];
	int err;

	BUILD_BUG_ON(sizeof(struct position) > sizeof(cb->ctx));
	err = genlmsg_parse(cb->nlh, &softib_family, attrs, SOFTIB_A_MAX, softib_family.policy,
			    cb->extack);
	if (err)
		return err;
	mutex_lock(&softib_topology_lock);
	err = show_elements(skb, cb, attrs, ports);
	mutex_unlock(&softib_topology_lock);
	return end_dump(skb, err);
}

int softib_node_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_elements(skb, cb, false);
}

int softib_port_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_elements(skb, cb, true);
}

static int show_fabric(struct sk_buff *skb, struct netlink_callback *cb,
		       const struct softib_fabric *fabric)
{
	void *header = begin_message(skb, cb);

	if (!header)
		return -EMSGSIZE;
	return end_message(skb, header,
			   nla_put_string(skb, SOFTIB_A_FABRIC, fabric->name) ||
			   nla_put_u32(skb, SOFTIB_A_NODE_COUNT, fabric->node_count) ||
			   (fabric->pending && nla_put_flag(skb, SOFTIB_A_PENDING)));
}

static int show_fabrics(struct sk_buff *skb, struct netlink_callback *cb,
			const struct softib_realm *realm)
{
	struct position *position = (struct position *)cb->ctx;
	const struct softib_fabric *fabric;
	unsigned long index = 0;

	list_for_each_entry(fabric, &realm->fabrics, node) {
		if (index++ < position->index)
			continue;
		if (show_fabric(skb, cb, fabric))
			return -EMSGSIZE;
		position->index = index;
	}
	return 0;
}

int softib_fabric_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct softib_realm *realm;
	int err;

	mutex_lock(&softib_topology_lock);
	realm = softib_realm_find(sock_net(skb->sk));
	err = realm ? show_fabrics(skb, cb, realm) : 0;
	mutex_unlock(&softib_topology_lock);
	return end_dump(skb, err);
}
