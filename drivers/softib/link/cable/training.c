// SPDX-License-Identifier: GPL-2.0
/*
 * Free ports say hello to everybody. Of two that hear each other, a switch or
 * else the lower GUID proposes and the other accepts, so proposals form no cycle.
 */
#include <linux/random.h>
#include <linux/time64.h>

#include "link/cable/cable.h"

#define EAGER_HELLOS		10
#define EAGER_INTERVAL		(100 * NSEC_PER_MSEC)
#define PATIENT_INTERVAL	NSEC_PER_SEC
/* A switch that offers a port is heard at least once a second. */
#define SWITCH_MEMORY		(3ULL * NSEC_PER_SEC)

/* How long a third port is kept from taking a peer that is retraining. */
#define LOYALTY		(2ULL * NSEC_PER_SEC)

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

static void give_hint(struct softib_cable *cable, enum hint hint)
{
	if (cable->training.told & BIT(hint))
		return;
	cable->training.told |= BIT(hint);
	cable->port->ops->report(cable->port, hints[hint]);
}

static bool is_proposing(const struct softib_cable *cable)
{
	return cable->port->phys_state ==
	       IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
}

static u64 wanted_guid(const struct softib_cable *cable)
{
	return cable->reserved && !cable->pinned_guid ? cable->peer.identity.guid :
							cable->pinned_guid;
}

static void say_hello(struct softib_cable *cable,
		      const struct softib_station *to, u32 session, u16 flags)
{
	struct softib_frame *frame;
	struct softib_hello *hello;

	frame = softib_cable_alloc(cable, sizeof(*hello));
	if (!frame)
		return;
	hello = (struct softib_hello *)frame->data;
	hello->guid = cpu_to_be64(cable->port->guid);
	hello->session = cpu_to_be32(cable->training.session);
	hello->fabric = cpu_to_be32(cable->fabric);
	hello->mtu = cpu_to_be16(cable->carrier_mtu);
	hello->node_type = cable->port->node_type;
	hello->port_number = cable->port->number;
	hello->wanted = cpu_to_be64(wanted_guid(cable));
	if (cable->port->self_start)
		flags |= SOFTIB_HELLO_SELF_START;
	softib_frame_seal(frame, SOFTIB_FRAME_HELLO, flags, session);
	softib_cable_send(cable, frame, to);
}

static void greet_peer(struct softib_cable *cable, u16 flags)
{
	say_hello(cable, &cable->peer.station, cable->peer.session, flags);
}

void softib_training_goodbye(struct softib_cable *cable,
			     const struct softib_station *to, u32 token)
{
	struct softib_frame *frame;

	frame = softib_cable_alloc(cable, sizeof(struct softib_frame_header));
	if (!frame)
		return;
	softib_frame_seal(frame, SOFTIB_FRAME_GOODBYE, 0, token);
	softib_cable_send(cable, frame, to);
}

void softib_training_restart(struct softib_cable *cable)
{
	if (is_proposing(cable))
		cable->port->phys_state = IB_PORT_PHYS_STATE_POLLING;
	cable->training.session = get_random_u32() ?: 1;
	cable->training.hellos = 0;
	cable->training.hello_at = 0;
}

u64 softib_training_run(struct softib_cable *cable)
{
	struct softib_training *training = &cable->training;

	if (cable->port->engine->now < training->hello_at)
		return training->hello_at;
	if (is_proposing(cable) && training->hellos >= EAGER_HELLOS)
		softib_training_restart(cable);
	if (cable->reserved && training->hellos >= EAGER_HELLOS)
		return SOFTIB_NEVER;

	if (is_proposing(cable))
		greet_peer(cable, 0);
	else
		say_hello(cable, NULL, 0, 0);
	training->hellos++;
	training->hello_at = cable->port->engine->now + (training->hellos <= EAGER_HELLOS ?
						EAGER_INTERVAL : PATIENT_INTERVAL);
	return training->hello_at;
}

/* A hello, decoded. */
struct greeting {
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

static bool is_to_me(const struct softib_cable *cable, const struct greeting *greeting)
{
	return greeting->to_session == cable->training.session;
}

static bool is_from_peer(const struct softib_cable *cable, const struct greeting *greeting)
{
	return greeting->from.identity.guid == cable->peer.identity.guid &&
	       greeting->from.identity.number == cable->peer.identity.number;
}

static void choose(struct softib_cable *cable, const struct greeting *greeting)
{
	cable->peer = greeting->from;
	WRITE_ONCE(cable->carrier->channel, softib_cable_token(cable));
}

static void decline(struct softib_cable *cable, const struct greeting *greeting)
{
	say_hello(cable, &greeting->from.station, greeting->from.session, SOFTIB_HELLO_TAKEN);
}

static void propose(struct softib_cable *cable, const struct greeting *greeting)
{
	choose(cable, greeting);
	if (is_proposing(cable))
		return;
	cable->port->phys_state = IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
	cable->training.hellos = 0;
	cable->training.hello_at = 0;
}

static void report_state(struct softib_port *port, const char *message)
{
	trace_softib_cable_state(port->guid, port->number, message);
	port->ops->report(port, message);
}

static void softib_cable_up(struct softib_cable *cable)
{
	struct softib_port *port = cable->port;

	cable->framer.spares_wanted =
		DIV_ROUND_UP(SOFTIB_MAX_PACKET, cable->mtu - (u32)sizeof(struct softib_data));
	/* The first probe and its answer carry the first credits. */
	cable->watch = (struct softib_watch){ .since = port->engine->now, .probe_due = true };
	report_state(port, "link is up");
	softib_port_link_up(port);
}

static void join(struct softib_cable *cable, const struct greeting *greeting)
{
	struct softib_port *port = cable->port;

	choose(cable, greeting);
	cable->mtu = min_t(u32, cable->carrier_mtu, greeting->mtu);
	cable->reserved = cable->offered;
	cable->training.told = 0;
	softib_cable_up(cable);
	if (!(greeting->flags & SOFTIB_HELLO_CABLED))
		greet_peer(cable, SOFTIB_HELLO_CABLED);

	if (!port->self_start || !(greeting->flags & SOFTIB_HELLO_SELF_START) ||
	    !softib_port_self_start(port, &cable->peer.identity))
		port->ops->report(port, "port is in Initialize, and waits for a subnet manager");
}

static bool has_heard_switch(const struct softib_cable *cable)
{
	return cable->port->engine->now < cable->training.switch_until;
}

/* Of the ports that would do, a free port may be holding out for another. */
static bool will_take(const struct softib_cable *cable, const struct softib_peer *suitor)
{
	if (!is_switch(suitor) && has_heard_switch(cable))
		return false;
	if (!is_proposing(cable) && cable->port->engine->now >= cable->training.loyal_until)
		return true;
	return suitor->identity.guid == cable->peer.identity.guid ||
	       (is_switch(suitor) && !is_switch(&cable->peer));
}

static bool goes_first(const struct softib_cable *cable, const struct softib_peer *other)
{
	if (on_switch(cable) != is_switch(other))
		return on_switch(cable);
	return cable->port->guid < other->identity.guid;
}

/* While a crowd arrives, pairs come and go before a switch is heard: so no early hint. */
static void hear_refusal(struct softib_cable *cable, const struct greeting *greeting)
{
	if (is_proposing(cable) && is_from_peer(cable, greeting)) {
		softib_training_restart(cable);
	} else if (!on_switch(cable) && !has_heard_switch(cable) &&
		   cable->training.hellos >= EAGER_HELLOS) {
		give_hint(cable, HINT_TAKEN);
		cable->training.crowded_until = cable->port->engine->now + 3ULL * PATIENT_INTERVAL;
	}
}

static void hear_while_free(struct softib_cable *cable,
			    const struct greeting *greeting)
{
	bool to_me = is_to_me(cable, greeting);

	if (greeting->flags & SOFTIB_HELLO_TAKEN) {
		if (to_me)
			hear_refusal(cable, greeting);
	} else if (!will_take(cable, &greeting->from) || (greeting->to_session && !to_me)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		if (to_me)
			decline(cable, greeting);
	} else if (to_me) {
		join(cable, greeting);
	} else if (goes_first(cable, &greeting->from)) {
		propose(cable, greeting);
	} else {
		say_hello(cable, &greeting->from.station, 0, 0);
	}
}

void softib_training_consider_switch(struct softib_cable *cable, bool peer_stays)
{
	if (is_switch(&cable->peer) || !has_heard_switch(cable))
		return;
	if (peer_stays || softib_cable_stays(cable))
		give_hint(cable, HINT_SWITCH);
	else
		softib_cable_down(cable, "link is down: moving to a switch");
}

static void hear_third_port(struct softib_cable *cable, const struct greeting *greeting)
{
	bool in_pair = !on_switch(cable) && !is_switch(&cable->peer);

	if (in_pair && is_switch(&greeting->from) && !greeting->to_session) {
		/* Only a fresh status says whether the peer is in use. */
		cable->watch.probe_due = true;
	} else if (is_to_me(cable, greeting) || (in_pair && !greeting->to_session)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		decline(cable, greeting);
	}
}

static void hear_while_cabled(struct softib_cable *cable,
			      const struct greeting *greeting)
{
	if (greeting->flags & SOFTIB_HELLO_TAKEN)
		return;

	if (!is_from_peer(cable, greeting))
		hear_third_port(cable, greeting);
	else if (greeting->from.session != cable->peer.session)
		/* It may be stale. A peer that did restart answers goodbye. */
		cable->watch.probe_due = true;
	else if (!(greeting->flags & SOFTIB_HELLO_CABLED))
		greet_peer(cable, SOFTIB_HELLO_CABLED);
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

/* Whether the two may ever be cabled to each other. */
static bool would_do(const struct softib_cable *cable, const struct greeting *greeting)
{
	u64 guid = greeting->from.identity.guid;

	if (greeting->wanted && greeting->wanted != cable->port->guid)
		return false;
	if (wanted_guid(cable))
		return guid == wanted_guid(cable);
	if (!on_switch(cable) || cable->dedicated)
		return true;
	return (!is_switch(&greeting->from) || greeting->wanted) && !is_reserved_for(cable, guid);
}

static bool is_sound(const struct greeting *greeting)
{
	const struct softib_identity *identity = &greeting->from.identity;

	return identity->guid && identity->number && identity->number <= SOFTIB_MAX_PORTS &&
	       identity->node_type >= SOFTIB_NODE_HCA &&
	       identity->node_type <= SOFTIB_NODE_ROUTER &&
	       greeting->from.session && greeting->mtu >= SOFTIB_MIN_FRAME;
}

static void hear_greeting(struct softib_cable *cable, const struct greeting *greeting)
{
	if (greeting->from.identity.guid == cable->port->guid) {
		/* In this session, it is only a reflection. */
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		if (greeting->from.session != cable->training.session)
			give_hint(cable, HINT_SAME_GUID);
		return;
	}
	if (!on_switch(cable) && !cable->dedicated && is_switch(&greeting->from))
		cable->training.switch_until = cable->port->engine->now + SWITCH_MEMORY;
	if (softib_cable_is_up(cable))
		hear_while_cabled(cable, greeting);
	else
		hear_while_free(cable, greeting);
}

void softib_training_hear(struct softib_cable *cable,
			  const struct softib_frame *frame)
{
	const struct softib_hello *hello = (struct softib_hello *)frame->data;
	const struct greeting greeting = {
		.from.station = frame->source,
		.from.identity = { be64_to_cpu(hello->guid), hello->node_type, hello->port_number },
		.from.session = be32_to_cpu(hello->session),
		.wanted = be64_to_cpu(hello->wanted),
		.to_session = be32_to_cpu(hello->header.session),
		.flags = be16_to_cpu(hello->header.flags),
		.mtu = be16_to_cpu(hello->mtu),
	};

	if (!is_sound(&greeting))
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_CORRUPT);
	else if (be32_to_cpu(hello->fabric) == cable->fabric && would_do(cable, &greeting))
		hear_greeting(cable, &greeting);
	/* Each of a switch's ports hears the hellos meant for all the others. */
	else if (!on_switch(cable) || is_to_me(cable, &greeting))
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

	for (u32 seq = 0; seq < SOFTIB_WINDOW; seq++) {
		free_if_any(cable, cable->retry.sent[seq].frame);
		free_if_any(cable, cable->retry.arrived[seq]);
	}
	while (framer->fulls)
		softib_cable_free(cable, framer->full[--framer->fulls]);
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
		softib_training_goodbye(cable, &cable->peer.station,
					softib_cable_token(cable));
		purge_frames(cable);
		cable->training.loyal_until = port->engine->now + LOYALTY;
		report_state(port, why);
		softib_port_link_down(port);
	}
	softib_training_restart(cable);
}
