// SPDX-License-Identifier: GPL-2.0
/*
 * Free ports say hello to everybody. Of two that hear each other, the one with
 * the lower GUID proposes and the other accepts, so proposals form no cycle.
 */
#include <linux/random.h>
#include <linux/time64.h>

#include "link/training.h"

#define EAGER_HELLOS		10
#define EAGER_INTERVAL		(100 * NSEC_PER_MSEC)
#define PATIENT_INTERVAL	NSEC_PER_SEC

enum hint {
	HINT_TAKEN,
	HINT_SAME_GUID,
};

static const char *const hints[] = {
	[HINT_TAKEN] =
		"staying in Polling: the other HCAs on this segment are cabled to each other; give each pair a segment or VLAN of its own",
	[HINT_SAME_GUID] =
		"another port on this segment has this GUID; give the two netdevs different MAC addresses, then add the link again",
};

static void give_hint(struct softib_cable *cable, enum hint hint)
{
	if (cable->training.told & BIT(hint))
		return;
	cable->training.told |= BIT(hint);
	cable->port->ops->report(cable->port, hints[hint]);
}

static bool may_self_start(const struct softib_cable *cable)
{
	return cable->self_start && !cable->port->managed;
}

static bool is_proposing(const struct softib_cable *cable)
{
	return cable->port->phys_state ==
	       IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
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
	hello->node_type = RDMA_NODE_IB_CA;
	hello->port_number = cable->port->number;
	if (may_self_start(cable))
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
	u32 to_session;
	u16 flags;
	u16 mtu;
};

static void propose(struct softib_cable *cable, const struct greeting *greeting)
{
	cable->peer = greeting->from;
	if (is_proposing(cable))
		return;
	cable->port->phys_state = IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
	cable->training.hellos = 0;
	cable->training.hello_at = 0;
}

static void join(struct softib_cable *cable, const struct greeting *greeting)
{
	struct softib_port *port = cable->port;

	cable->peer = greeting->from;
	cable->mtu = min_t(u32, cable->carrier_mtu, greeting->mtu);
	cable->training.told = 0;
	softib_cable_up(cable);
	if (!(greeting->flags & SOFTIB_HELLO_CABLED))
		greet_peer(cable, SOFTIB_HELLO_CABLED);

	if (may_self_start(cable) && (greeting->flags & SOFTIB_HELLO_SELF_START)) {
		softib_port_set_lid(port, port->guid < cable->peer.guid ? 1 : 2, 0);
		softib_port_set_state(port, IB_PORT_ACTIVE);
	} else {
		port->ops->report(port, "port is in Initialize, and waits for a subnet manager");
	}
}

static void hear_while_free(struct softib_cable *cable,
			    const struct greeting *greeting)
{
	bool to_me = greeting->to_session == cable->training.session;
	bool committed = is_proposing(cable) ||
			 cable->port->engine->now < cable->training.loyal_until;

	if (greeting->flags & SOFTIB_HELLO_TAKEN) {
		if (to_me)
			give_hint(cable, HINT_TAKEN);
	} else if ((committed && greeting->from.guid != cable->peer.guid) ||
		   (greeting->to_session && !to_me)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
	} else if (to_me) {
		join(cable, greeting);
	} else if (cable->port->guid < greeting->from.guid) {
		propose(cable, greeting);
	} else {
		say_hello(cable, &greeting->from.station, 0, 0);
	}
}

static void hear_while_cabled(struct softib_cable *cable,
			      const struct greeting *greeting)
{
	if (greeting->flags & SOFTIB_HELLO_TAKEN)
		return;

	if (greeting->from.guid != cable->peer.guid) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		say_hello(cable, &greeting->from.station, greeting->from.session,
			  SOFTIB_HELLO_TAKEN);
	} else if (greeting->from.session != cable->peer.session) {
		/* It may be stale. A peer that did restart answers goodbye. */
		cable->watch.probe_due = true;
	} else if (!(greeting->flags & SOFTIB_HELLO_CABLED)) {
		greet_peer(cable, SOFTIB_HELLO_CABLED);
	}
}

void softib_training_hear(struct softib_cable *cable,
			  const struct softib_frame *frame)
{
	const struct softib_hello *hello = (struct softib_hello *)frame->data;
	const struct greeting greeting = {
		.from.station = frame->source,
		.from.guid = be64_to_cpu(hello->guid),
		.from.session = be32_to_cpu(hello->session),
		.to_session = be32_to_cpu(hello->header.session),
		.flags = be16_to_cpu(hello->header.flags),
		.mtu = be16_to_cpu(hello->mtu),
	};

	if (!greeting.from.guid || !greeting.from.session ||
	    greeting.mtu < SOFTIB_MIN_FRAME) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_CORRUPT);
	} else if (be32_to_cpu(hello->fabric) != cable->fabric ||
		   hello->node_type != RDMA_NODE_IB_CA) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
	} else if (greeting.from.guid == cable->port->guid) {
		/* In this session, it is only a reflection. */
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		if (greeting.from.session != cable->training.session)
			give_hint(cable, HINT_SAME_GUID);
	} else if (softib_cable_is_up(cable)) {
		hear_while_cabled(cable, &greeting);
	} else {
		hear_while_free(cable, &greeting);
	}
}
