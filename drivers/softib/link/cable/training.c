// SPDX-License-Identifier: GPL-2.0
/*
 * Link training: pairs a cable's end with a peer, and takes the link up and down.
 *
 * Unpaired ports broadcast hello frames. When two find each other, the switch, or else the port
 * with the lower GUID, proposes and the other accepts. So proposals cannot form a cycle.
 */
#include <linux/random.h>
#include <linux/time64.h>

#include "link/cable/cable.h"

#define FAST_HELLOS		10
#define FAST_INTERVAL		(100 * NSEC_PER_MSEC)
#define SLOW_INTERVAL	NSEC_PER_SEC
/* How long a switch's hello is remembered. A switch that offers a port sends one a second. */
#define SWITCH_MEMORY		(3ULL * NSEC_PER_SEC)

/* After its link goes down, a port is kept for its previous peer for this long. */
#define PEER_RESERVATION		(2ULL * NSEC_PER_SEC)

enum hint {
	HINT_TAKEN,
	HINT_SWITCH,
	HINT_SAME_GUID,
};

static const char *const hints[] = {
	[HINT_TAKEN] =
		"staying in Polling: the other HCAs on this segment are cabled to each other; join them all with `softib switch add sw0 netdev NETDEV` on one host",
	[HINT_SWITCH] =
		"a switch offers ports, but this pair is in use; to move, run `softib cable pull DEVICE` and then `softib cable plug DEVICE`",
	[HINT_SAME_GUID] =
		"the port at the other end has this GUID too; change one with `softib hca set` or `softib switch set`",
};

static void log_hint(struct softib_cable *cable, enum hint hint)
{
	if (cable->training.logged_hints & BIT(hint))
		return;
	cable->training.logged_hints |= BIT(hint);
	cable->port->ops->report(cable->port, hints[hint]);
}

static bool is_proposing(const struct softib_cable *cable)
{
	return cable->port->phys.state ==
	       IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
}

static u64 wanted_guid(const struct softib_cable *cable)
{
	return cable->reserved && !cable->pinned_guid ? cable->peer.identity.guid :
							cable->pinned_guid;
}

static void send_hello(struct softib_cable *cable, const struct softib_carrier_addr *to,
		       u32 session, u16 flags)
{
	struct softib_frame *frame;
	struct softib_hello *hello;

	frame = softib_cable_alloc(cable, sizeof(*hello));
	if (!frame)
		return;
	hello = (struct softib_hello *)frame->data;
	hello->guid = cpu_to_be64(cable->port->addr.guid);
	hello->session = cpu_to_be32(cable->training.session);
	hello->fabric = cpu_to_be32(cable->fabric);
	hello->mtu = cpu_to_be16(cable->carrier_mtu);
	hello->node_type = cable->port->node_type;
	hello->port_number = cable->port->number;
	hello->wanted = cpu_to_be64(wanted_guid(cable));
	if (cable->port->self_start)
		flags |= SOFTIB_HELLO_SELF_START;
	softib_frame_finalize(frame, SOFTIB_FRAME_HELLO, flags, session);
	softib_cable_send(cable, frame, to);
}

static void send_hello_to_peer(struct softib_cable *cable, u16 flags)
{
	send_hello(cable, &cable->peer.addr, cable->peer.session, flags);
}

void softib_training_send_goodbye(struct softib_cable *cable, const struct softib_carrier_addr *to,
				  u32 id)
{
	struct softib_frame *frame;

	frame = softib_cable_alloc(cable, sizeof(struct softib_frame_header));
	if (!frame)
		return;
	softib_frame_finalize(frame, SOFTIB_FRAME_GOODBYE, 0, id);
	softib_cable_send(cable, frame, to);
}

void softib_training_restart(struct softib_cable *cable)
{
	if (is_proposing(cable))
		cable->port->phys.state = IB_PORT_PHYS_STATE_POLLING;
	cable->training.session = get_random_u32() ?: 1;
	cable->training.hellos = 0;
	cable->training.hello_at = 0;
}

u64 softib_training_run(struct softib_cable *cable)
{
	struct softib_training *training = &cable->training;

	if (cable->port->engine->now < training->hello_at)
		return training->hello_at;
	if (is_proposing(cable) && training->hellos >= FAST_HELLOS)
		softib_training_restart(cable);
	if (cable->reserved && training->hellos >= FAST_HELLOS)
		return SOFTIB_NEVER;

	if (is_proposing(cable))
		send_hello_to_peer(cable, 0);
	else
		send_hello(cable, NULL, 0, 0);
	training->hellos++;
	training->hello_at = cable->port->engine->now +
			     (training->hellos <= FAST_HELLOS ? FAST_INTERVAL : SLOW_INTERVAL);
	return training->hello_at;
}

/* A hello, decoded. */
struct hello_info {
	struct softib_peer from;
	u64 wanted;
	u32 to_session;
	u16 flags;
	u16 mtu;
};

static bool is_switch(const struct softib_peer *peer)
{
	return peer->identity.node_type == SOFTIB_NODE_SWITCH;
}

static bool on_switch(const struct softib_cable *cable)
{
	return cable->port->node_type == SOFTIB_NODE_SWITCH;
}

static bool is_to_me(const struct softib_cable *cable, const struct hello_info *info)
{
	return info->to_session == cable->training.session;
}

static bool is_from_peer(const struct softib_cable *cable, const struct hello_info *info)
{
	return info->from.identity.guid == cable->peer.identity.guid &&
	       info->from.identity.number == cable->peer.identity.number;
}

static void choose(struct softib_cable *cable, const struct hello_info *info)
{
	cable->peer = info->from;
	WRITE_ONCE(cable->carrier->channel, softib_cable_id(cable));
}

static void decline(struct softib_cable *cable, const struct hello_info *info)
{
	send_hello(cable, &info->from.addr, info->from.session, SOFTIB_HELLO_TAKEN);
}

static void propose(struct softib_cable *cable, const struct hello_info *info)
{
	choose(cable, info);
	if (is_proposing(cable))
		return;
	cable->port->phys.state = IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
	cable->training.hellos = 0;
	cable->training.hello_at = 0;
}

static void report_state(struct softib_port *port, const char *message)
{
	trace_softib_cable_state(port->addr.guid, port->number, message);
	port->ops->report(port, message);
}

static void softib_cable_up(struct softib_cable *cable)
{
	struct softib_port *port = cable->port;

	cable->framer.spares_wanted =
		DIV_ROUND_UP(SOFTIB_MAX_PACKET, cable->mtu - (u32)sizeof(struct softib_data));
	/* The first probe and the peer's reply carry the initial credits. */
	cable->prober = (struct softib_prober){ .since = port->engine->now, .probe_due = true };
	report_state(port, "link is up");
	softib_port_link_up(port);
}

static void join(struct softib_cable *cable, const struct hello_info *info)
{
	struct softib_port *port = cable->port;

	choose(cable, info);
	cable->mtu = min_t(u32, cable->carrier_mtu, info->mtu);
	cable->reserved = cable->offered;
	cable->training.logged_hints = 0;
	softib_cable_up(cable);
	if (!(info->flags & SOFTIB_HELLO_CABLED))
		send_hello_to_peer(cable, SOFTIB_HELLO_CABLED);

	if (!port->self_start || !(info->flags & SOFTIB_HELLO_SELF_START) ||
	    !softib_port_self_start(port, &cable->peer.identity))
		port->ops->report(port, "port is in Initialize, and waits for a subnet manager");
}

static bool has_seen_switch(const struct softib_cable *cable)
{
	return cable->port->engine->now < cable->training.switch_until;
}

/*
 * Returns true if this unpaired port takes the eligible @candidate now. It waits for a switch if it
 * has seen one, and for its peer while it proposes or is kept for that peer. A switch overrides a
 * peer that is not a switch.
 */
static bool accepts(const struct softib_cable *cable, const struct softib_peer *candidate)
{
	if (!is_switch(candidate) && has_seen_switch(cable))
		return false;
	if (!is_proposing(cable) && cable->port->engine->now >= cable->training.reserved_until)
		return true;
	return candidate->identity.guid == cable->peer.identity.guid ||
	       (is_switch(candidate) && !is_switch(&cable->peer));
}

static bool goes_first(const struct softib_cable *cable, const struct softib_peer *other)
{
	if (on_switch(cable) != is_switch(other))
		return on_switch(cable);
	return cable->port->addr.guid < other->identity.guid;
}

/*
 * Handles a hello with SOFTIB_HELLO_TAKEN. When many hosts start together, pairs form and part
 * before a switch is seen, so the hint is logged only after the first FAST_HELLOS hellos.
 */
static void rcv_taken(struct softib_cable *cable, const struct hello_info *info)
{
	if (is_proposing(cable) && is_from_peer(cable, info)) {
		softib_training_restart(cable);
	} else if (!on_switch(cable) && !has_seen_switch(cable) &&
		   cable->training.hellos >= FAST_HELLOS) {
		log_hint(cable, HINT_TAKEN);
		cable->training.crowded_until = cable->port->engine->now + 3ULL * SLOW_INTERVAL;
	}
}

static void rcv_hello_while_down(struct softib_cable *cable, const struct hello_info *info)
{
	bool to_me = is_to_me(cable, info);

	if (info->flags & SOFTIB_HELLO_TAKEN) {
		if (to_me)
			rcv_taken(cable, info);
	} else if (!accepts(cable, &info->from) || (info->to_session && !to_me)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		if (to_me)
			decline(cable, info);
	} else if (to_me) {
		join(cable, info);
	} else if (goes_first(cable, &info->from)) {
		propose(cable, info);
	} else {
		send_hello(cable, &info->from.addr, 0, 0);
	}
}

void softib_training_consider_switch(struct softib_cable *cable, bool peer_stays)
{
	if (is_switch(&cable->peer) || !has_seen_switch(cable))
		return;
	if (peer_stays || softib_cable_stays(cable))
		log_hint(cable, HINT_SWITCH);
	else
		softib_cable_down(cable, "link is down: moving to a switch");
}

static void rcv_third_party(struct softib_cable *cable, const struct hello_info *info)
{
	bool in_pair = !on_switch(cable) && !is_switch(&cable->peer);

	if (in_pair && is_switch(&info->from) && !info->to_session) {
		/* A switch offers a port. Probe, to learn whether the peer is in use now. */
		cable->prober.probe_due = true;
	} else if (is_to_me(cable, info) || (in_pair && !info->to_session)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		decline(cable, info);
	}
}

static void rcv_hello_while_up(struct softib_cable *cable, const struct hello_info *info)
{
	if (info->flags & SOFTIB_HELLO_TAKEN)
		return;

	if (!is_from_peer(cable, info))
		rcv_third_party(cable, info);
	else if (info->from.session != cable->peer.session)
		/* The hello may be stale, so probe: a restarted peer replies with a goodbye. */
		cable->prober.probe_due = true;
	else if (!(info->flags & SOFTIB_HELLO_CABLED))
		send_hello_to_peer(cable, SOFTIB_HELLO_CABLED);
}

static bool is_reserved_for(const struct softib_cable *cable, u64 guid)
{
	const struct softib_cable *sibling;

	list_for_each_entry(sibling, &cable->siblings, siblings) {
		if (wanted_guid(sibling) == guid)
			return true;
	}
	return false;
}

/* Returns true if the pairing rules allow this port and the hello's sender to be cabled. */
static bool is_eligible(const struct softib_cable *cable, const struct hello_info *info)
{
	u64 guid = info->from.identity.guid;

	if (info->wanted && info->wanted != cable->port->addr.guid)
		return false;
	if (wanted_guid(cable))
		return guid == wanted_guid(cable);
	if (!on_switch(cable) || cable->dedicated)
		return true;
	return (!is_switch(&info->from) || info->wanted) && !is_reserved_for(cable, guid);
}

static bool is_valid(const struct hello_info *info)
{
	const struct softib_identity *identity = &info->from.identity;

	return identity->guid && identity->number && identity->number <= SOFTIB_MAX_PORTS &&
	       identity->node_type >= SOFTIB_NODE_HCA &&
	       identity->node_type <= SOFTIB_NODE_ROUTER &&
	       info->from.session && info->mtu >= SOFTIB_MIN_FRAME;
}

static void dispatch_hello(struct softib_cable *cable, const struct hello_info *info)
{
	if (info->from.identity.guid == cable->port->addr.guid) {
		/* With this port's own session number too, it is a reflection of its own hello. */
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		if (info->from.session != cable->training.session)
			log_hint(cable, HINT_SAME_GUID);
		return;
	}
	if (!on_switch(cable) && !cable->dedicated && is_switch(&info->from))
		cable->training.switch_until = cable->port->engine->now + SWITCH_MEMORY;
	if (softib_cable_is_up(cable))
		rcv_hello_while_up(cable, info);
	else
		rcv_hello_while_down(cable, info);
}

void softib_training_rcv_hello(struct softib_cable *cable, const struct softib_frame *frame)
{
	const struct softib_hello *hello = (struct softib_hello *)frame->data;
	const struct hello_info info = {
		.from.addr = frame->source,
		.from.identity = { be64_to_cpu(hello->guid), hello->node_type, hello->port_number },
		.from.session = be32_to_cpu(hello->session),
		.wanted = be64_to_cpu(hello->wanted),
		.to_session = be32_to_cpu(hello->header.session),
		.flags = be16_to_cpu(hello->header.flags),
		.mtu = be16_to_cpu(hello->mtu),
	};

	if (!is_valid(&info))
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_CORRUPT);
	else if (be32_to_cpu(hello->fabric) == cable->fabric && is_eligible(cable, &info))
		dispatch_hello(cable, &info);
	/* Every port of a switch receives the hellos for all the others; those are not drops. */
	else if (!on_switch(cable) || is_to_me(cable, &info))
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
}

static void free_if_any(struct softib_cable *cable, struct softib_frame *frame)
{
	if (frame)
		softib_cable_free(cable, frame);
}

/* Frees every frame that waits to be sent, acknowledged, filled or read. */
static void purge_frames(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	for (u32 seq = 0; seq < SOFTIB_MAX_UNACKED; seq++) {
		free_if_any(cable, cable->retry.sent[seq].frame);
		free_if_any(cable, cable->retry.arrived[seq]);
	}
	while (framer->full_count)
		softib_cable_free(cable, framer->full[--framer->full_count]);
	free_if_any(cable, framer->open);
	free_if_any(cable, cable->drops);
	softib_framer_trim(cable);
	softib_deframer_reset(cable);
	memset(&cable->retry, 0, sizeof(cable->retry));
	memset(framer, 0, sizeof(*framer));
	cable->drops = NULL;
}

void softib_cable_down(struct softib_cable *cable, const char *why)
{
	struct softib_port *port = cable->port;

	if (softib_cable_is_up(cable)) {
		softib_training_send_goodbye(cable, &cable->peer.addr, softib_cable_id(cable));
		purge_frames(cable);
		cable->training.reserved_until = port->engine->now + PEER_RESERVATION;
		report_state(port, why);
		softib_port_link_down(port);
	}
	softib_training_restart(cable);
}
