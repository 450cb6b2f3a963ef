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

#define FIRST_INTERVAL	(10 * NSEC_PER_MSEC)
#define FAST_HELLOS	10
#define FAST_INTERVAL	(100 * NSEC_PER_MSEC)
#define SLOW_INTERVAL	NSEC_PER_SEC
/* An HCA without a LID asks for its old one in so many hellos. */
#define NEW_HELLOS	3
/* After its link goes down, a port is kept for its previous peer for this long. */
#define PEER_RESERVATION	(2ULL * NSEC_PER_SEC)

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

/* Returns true while this HCA waits for the others on its segment to tell it its old LID. */
static bool is_new(const struct softib_cable *cable)
{
	const struct softib_port *port = cable->port;

	return cable->reach == SOFTIB_REACH_SEGMENT && port->node_type == SOFTIB_NODE_HCA &&
	       port->phys.state == IB_PORT_PHYS_STATE_POLLING && port->self_start &&
	       !cable->pinned_guid && !port->addr.lid && !cable->training.lid &&
	       cable->training.hellos <= NEW_HELLOS;
}

static u16 own_flags(const struct softib_cable *cable)
{
	const struct softib_port *port = cable->port;
	bool on_switch = softib_cable_on_switch(cable);
	u16 flags = 0;

	/* An HCA that has stayed Active on its way to a switch needs an Active port there. */
	if (port->self_start || (!on_switch && port->state == IB_PORT_ACTIVE))
		flags |= SOFTIB_HELLO_SELF_START;
	/* The beacon of a full switch holds for all HCAs, whichever offered port sends it. */
	if (cable->offered ? cable->pinned_guid : softib_cable_stays(cable))
		flags |= SOFTIB_HELLO_STAYS;
	if (is_new(cable))
		flags |= SOFTIB_HELLO_NEW;
	if (cable->is_elected)
		flags |= SOFTIB_HELLO_ELECTED;
	if (on_switch && port->ops->is_trunked(port))
		flags |= SOFTIB_HELLO_TRUNKED;
	return flags;
}

void softib_training_send_hello(struct softib_cable *cable, const struct softib_peer *to, u16 flags)
{
	struct softib_port *port = cable->port;
	bool leaves_subnet_to_peer = !softib_cable_on_switch(cable) &&
				     softib_peer_is_switch(&cable->peer);
	struct softib_frame *frame = softib_cable_alloc(cable, sizeof(struct softib_hello));

	if (!frame)
		return;
	flags |= own_flags(cable);
	*(struct softib_hello *)frame->data = (struct softib_hello){
		.guid = cpu_to_be64(port->addr.guid),
		.session = cpu_to_be32(cable->training.session),
		.fabric = cpu_to_be32(cable->fabric),
		.mtu = cpu_to_be16(cable->carrier_mtu),
		.node_type = port->node_type,
		.port_number = port->number,
		.wanted = cpu_to_be64(softib_cable_is_up(cable) ? cable->pinned_guid :
								  wanted_guid(cable)),
		.default_guid = cpu_to_be64(port->addr.default_guid),
		.subnet = cpu_to_be64(leaves_subnet_to_peer ? 0 : softib_election_subnet(cable)),
		.lid = cpu_to_be16(flags & SOFTIB_HELLO_NEW ? 0 : softib_election_lid(cable)),
		.your_lid = cpu_to_be16(to ? to->lid : 0),
		.supported_rates = cpu_to_be16(cable->training.rates.supported),
		.fixed_rates = cpu_to_be16(cable->training.rates.fixed),
		.excluded_rates = cpu_to_be16(cable->training.rates.excluded),
	};
	softib_cable_finalize(cable, frame, SOFTIB_FRAME_HELLO, flags, to ? to->session : 0);
	softib_cable_send(cable, frame, to ? &to->addr : NULL);
}

/* Makes this port known to the sender of @info, which can then propose. */
static void answer(struct softib_cable *cable, const struct softib_hello_info *info)
{
	const struct softib_peer to = { .addr = info->from.addr };

	softib_training_send_hello(cable, &to, 0);
}

static void decline(struct softib_cable *cable, const struct softib_hello_info *info, u16 flags)
{
	const struct softib_peer to = { .addr = info->from.addr, .session = info->from.session };

	softib_training_send_hello(cable, &to, SOFTIB_HELLO_TAKEN | flags);
}

void softib_training_send_goodbye(struct softib_cable *cable, const struct softib_carrier_addr *to,
				  u32 id)
{
	struct softib_frame *frame;

	frame = softib_cable_alloc(cable, sizeof(struct softib_frame_header));
	if (!frame)
		return;
	softib_cable_finalize(cable, frame, SOFTIB_FRAME_GOODBYE, 0, id);
	softib_cable_send(cable, frame, to);
}

bool softib_training_request_work(struct softib_cable *cable)
{
	if (softib_cable_now(cable) < cable->training.work_at)
		return false;
	cable->training.work_at = softib_cable_now(cable) + FAST_INTERVAL;
	cable->ops->schedule_work(cable);
	return true;
}

void softib_training_restart(struct softib_cable *cable)
{
	if (is_proposing(cable))
		cable->port->phys.state = IB_PORT_PHYS_STATE_POLLING;
	cable->training.session = get_random_u32() ?: 1;
	cable->training.rates = softib_rates_offer(cable->port);
	cable->training.hellos = 0;
	cable->training.hello_at = 0;
}

/* Returns true if another of this node's cables has had a peer with @peer's default GUID. */
static bool collides_with_sibling(const struct softib_cable *cable, const struct softib_peer *peer)
{
	const struct softib_cable *sibling;

	if (!peer->default_guid || softib_peer_is_switch(peer))
		return false;
	list_for_each_entry(sibling, &cable->siblings, siblings) {
		if (sibling->peer.default_guid == peer->default_guid &&
		    (softib_cable_is_up(sibling) || is_proposing(sibling) ||
		     sibling->peer.identity.guid != peer->identity.guid))
			return true;
	}
	return false;
}

static void send_proposal(struct softib_cable *cable)
{
	softib_training_send_hello(cable, &cable->peer, collides_with_sibling(cable, &cable->peer) ?
							SOFTIB_HELLO_COLLIDES : 0);
}

u64 softib_training_run(struct softib_cable *cable)
{
	struct softib_training *training = &cable->training;
	u64 now = softib_cable_now(cable);

	if (now < training->hello_at)
		return training->hello_at;
	if (is_proposing(cable) && training->hellos >= FAST_HELLOS)
		softib_training_restart(cable);
	if (!is_proposing(cable) && (cable->reach == SOFTIB_REACH_CALLERS ||
				     (cable->reserved && training->hellos >= FAST_HELLOS)))
		return SOFTIB_NEVER;

	training->hellos++;
	if (is_proposing(cable))
		send_proposal(cable);
	else if (!softib_election_is_retiring(cable))
		softib_training_send_hello(cable, NULL, 0);
	if (training->hellos == 1 && is_new(cable))
		training->hello_at = now + FIRST_INTERVAL;
	else
		training->hello_at =
			now + (training->hellos <= FAST_HELLOS ? FAST_INTERVAL : SLOW_INTERVAL);
	return training->hello_at;
}

static bool is_to_me(const struct softib_cable *cable, const struct softib_hello_info *info)
{
	return info->to_session == cable->training.session;
}

static bool is_from_peer(const struct softib_cable *cable, const struct softib_hello_info *info)
{
	return info->from.identity.guid == cable->peer.identity.guid &&
	       info->from.identity.number == cable->peer.identity.number;
}

static void choose(struct softib_cable *cable, const struct softib_hello_info *info)
{
	cable->peer = info->from;
	WRITE_ONCE(cable->carrier->channel, softib_cable_id(cable));
}

/*
 * The proposer decides the LIDs of a link that self-starts. An HCA keeps the LID that it has if
 * that is free, and otherwise a pair takes 1 and 2. Returns the LID for the sender of @info.
 */
static u16 propose_lid(struct softib_cable *cable, const struct softib_hello_info *info)
{
	u16 own, wanted = info->from.lid;

	if (info->from.identity.node_type != SOFTIB_NODE_HCA)
		return 0;
	if (!wanted && cable->reserved)
		wanted = cable->peer.lid;
	if (softib_cable_on_switch(cable))
		return cable->port->ops->assign_lid(cable->port,
						    wanted <= SOFTIB_MAX_PORTS ? wanted : 0);
	own = softib_election_lid(cable) ?: wanted == 1 ? 2 : 1;
	if (!cable->port->addr.lid)
		cable->training.lid = own;
	if (!wanted)
		return own == 2 ? 1 : 2;
	return wanted == own ? own % SOFTIB_MAX_PORTS + 1 : wanted;
}

static void propose(struct softib_cable *cable, const struct softib_hello_info *info)
{
	u16 lid;

	if (is_proposing(cable) && info->from.session == cable->peer.session)
		return;
	lid = propose_lid(cable, info);
	choose(cable, info);
	cable->peer.lid = lid;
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

/* Starts the exchange of frames with the sender of @info. */
static void start_session(struct softib_cable *cable, const struct softib_hello_info *info)
{
	choose(cable, info);
	cable->port->phys.peer_type = info->from.identity.node_type;
	softib_rates_agree(cable->port, cable->training.rates, info->rates);
	cable->reserved = cable->offered;
	cable->training.has_been_up = true;
	cable->hint = (struct softib_cable_hint){};
	/* A switch looks full until it has opened its next port. */
	cable->election.beacon_at =
		softib_cable_on_switch(cable) ? softib_cable_now(cable) + FAST_INTERVAL : 0;
	cable->election.announced_lid = 0;
	cable->election.split_until = 0;
	cable->cookie = get_random_u64() ?: 1;
	cable->peer_cookie = 0;
	cable->peer_mtu = info->mtu;
	cable->path_mtu.size = 0;
	softib_path_mtu_restart(cable);
	softib_cubic_init(&cable->cubic);
	/* The first probe and the peer's reply carry the initial credits. */
	cable->prober = (struct softib_prober){
		.since = softib_cable_now(cable),
		.probe_due = true,
	};
}

static void join(struct softib_cable *cable, const struct softib_hello_info *info)
{
	bool has_proposed = is_proposing(cable) && info->from.session == cable->peer.session;
	u16 lid = has_proposed ? softib_election_lid(cable) : info->your_lid;
	struct softib_port *port = cable->port;

	start_session(cable, info);
	report_state(port, "link is up");
	softib_port_link_up(port);
	if (!port->self_start || !(info->flags & SOFTIB_HELLO_SELF_START) ||
	    !softib_port_self_start(port, lid))
		port->ops->report(port, "port is in Initialize, and waits for a subnet manager");
	if (!has_proposed)
		softib_training_send_hello(cable, &cable->peer, SOFTIB_HELLO_CABLED);
}

/* Frees every frame that waits to be sent, acknowledged, filled or read. */
static void purge_frames(struct softib_cable *cable)
{
	softib_framer_purge(cable);
	softib_retry_purge(cable);
	softib_arrivals_purge(cable);
}

static void end_link(struct softib_cable *cable, const char *why)
{
	softib_training_send_goodbye(cable, &cable->peer.addr, softib_cable_id(cable));
	purge_frames(cable);
	cable->training.reserved_until = softib_cable_now(cable) + PEER_RESERVATION;
	report_state(cable->port, why);
	softib_port_link_down(cable->port);
}

void softib_cable_down(struct softib_cable *cable, const char *why)
{
	if (softib_cable_is_up(cable))
		end_link(cable, why);
	softib_training_restart(cable);
}

/*
 * Accepts the proposal of a better switch while the link is up. If the switch routes this port's
 * LID at once, the port stays Active, so its connections lose only the packets in flight. The other
 * HCA of a pair is then not told, since it has to stay Active until it has moved too.
 */
static void move(struct softib_cable *cable, const struct softib_hello_info *info)
{
	struct softib_port *port = cable->port;

	if (port->state != IB_PORT_ACTIVE || !(info->flags & SOFTIB_HELLO_SELF_START) ||
	    info->your_lid != port->addr.lid || port->addr.lmc) {
		end_link(cable, "link is down: moving to a switch");
		join(cable, info);
		return;
	}
	if (softib_peer_is_switch(&cable->peer))
		softib_training_send_goodbye(cable, &cable->peer.addr, softib_cable_id(cable));
	cable->training.former_id = softib_cable_id(cable);
	cable->training.former_until = softib_cable_now(cable) + SOFTIB_HELLO_MEMORY;
	purge_frames(cable);
	softib_port_reset_credits(port);
	start_session(cable, info);
	report_state(port, "link has moved to a switch");
	softib_training_send_hello(cable, &cable->peer, SOFTIB_HELLO_CABLED);
}

/*
 * Returns true if this unpaired port takes the eligible @candidate now. It waits for a better peer
 * if there is one, and for its own peer while it proposes or is kept for that peer. A switch
 * overrides a peer that is not a switch, or that was elected.
 */
static bool accepts(const struct softib_cable *cable, const struct softib_peer *candidate)
{
	if (softib_election_is_retiring(cable) || softib_election_prefers_other(cable, candidate))
		return false;
	if (!is_proposing(cable) && softib_cable_now(cable) >= cable->training.reserved_until)
		return true;
	return candidate->identity.guid == cable->peer.identity.guid ||
	       (softib_peer_is_switch(candidate) &&
		(!softib_peer_is_switch(&cable->peer) || cable->peer.is_elected));
}

/*
 * An HCA that asks for its old LID pairs meanwhile only where no LID has been given out yet. Of two
 * that ask, the first hello's answers are awaited to know that.
 */
static bool awaits_lid(const struct softib_cable *cable, const struct softib_hello_info *info)
{
	if (is_new(cable))
		return softib_peer_is_switch(&info->from) ||
		       (cable->election.knows_lids && !is_to_me(cable, info)) ||
		       ((info->flags & SOFTIB_HELLO_NEW) && cable->training.hellos <= 1);
	return (info->flags & SOFTIB_HELLO_NEW) &&
	       (softib_cable_on_switch(cable) || cable->port->addr.lid ||
		cable->election.knows_lids);
}

static bool goes_first(const struct softib_cable *cable, const struct softib_peer *other)
{
	if (softib_cable_on_switch(cable) != softib_peer_is_switch(other))
		return softib_cable_on_switch(cable);
	return cable->port->addr.guid < other->identity.guid;
}

static void rcv_taken(struct softib_cable *cable, const struct softib_hello_info *info)
{
	if (is_proposing(cable) && is_from_peer(cable, info)) {
		softib_training_restart(cable);
		cable->training.hello_at = softib_cable_now(cable) + FAST_INTERVAL;
	} else if (info->flags & SOFTIB_HELLO_COLLIDES) {
		softib_cable_hint(cable, SOFTIB_HINT_SAME_GUID, 0);
	} else if (is_new(cable) && info->your_lid && info->your_lid <= SOFTIB_MAX_PORTS) {
		cable->training.lid = info->your_lid;
		cable->training.hello_at = 0;
	}
}

static void rcv_hello_while_down(struct softib_cable *cable, const struct softib_hello_info *info)
{
	bool to_me = is_to_me(cable, info);

	if (info->flags & SOFTIB_HELLO_TAKEN) {
		if (to_me)
			rcv_taken(cable, info);
	} else if (is_proposing(cable) && to_me && info->from.session == cable->peer.session) {
		join(cable, info);
	} else if (!accepts(cable, &info->from) || (info->to_session && !to_me)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		if (to_me)
			decline(cable, info, 0);
	} else if (awaits_lid(cable, info)) {
		return;
	} else if (to_me && !(info->flags & SOFTIB_HELLO_CABLED)) {
		join(cable, info);
	} else if (goes_first(cable, &info->from)) {
		propose(cable, info);
	} else {
		answer(cable, info);
	}
}

static void rcv_third_party(struct softib_cable *cable, const struct softib_hello_info *info)
{
	bool is_proposal = is_to_me(cable, info) && !(info->flags & SOFTIB_HELLO_CABLED);

	if (softib_election_moves_to(cable, &info->from) && is_proposal) {
		move(cable, info);
	} else if (softib_election_moves_to(cable, &info->from) && !info->to_session) {
		answer(cable, info);
	} else if (is_to_me(cable, info)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
		decline(cable, info, 0);
	}
}

/*
 * A hello has the peer's GUID and another session. A peer that has restarted answers the probe with
 * a goodbye. If it has answered with a status since the last such hello, the sender is a clone.
 */
static void rcv_rival(struct softib_cable *cable, const struct softib_hello_info *info)
{
	u64 now = softib_cable_now(cable), last = cable->training.rival_at;

	if (now - last < SOFTIB_HELLO_MEMORY && cable->prober.received_at > last)
		decline(cable, info, SOFTIB_HELLO_COLLIDES);
	cable->training.rival_at = now;
	cable->prober.probe_due = true;
}

static void rcv_hello_while_up(struct softib_cable *cable, const struct softib_hello_info *info)
{
	if (info->flags & SOFTIB_HELLO_TAKEN)
		return;

	if (!is_from_peer(cable, info))
		rcv_third_party(cable, info);
	else if (info->from.session != cable->peer.session)
		rcv_rival(cable, info);
	else if (is_to_me(cable, info) && !(info->flags & SOFTIB_HELLO_CABLED))
		softib_training_send_hello(cable, &cable->peer, SOFTIB_HELLO_CABLED);
}

static bool is_reserved_for(const struct softib_cable *cable, u64 guid)
{
	const struct softib_cable *sibling;

	list_for_each_entry(sibling, &cable->siblings, siblings) {
		if (sibling->reach == cable->reach && wanted_guid(sibling) == guid)
			return true;
	}
	return false;
}

/* Returns true if the pairing rules allow this port and the hello's sender to be cabled. */
static bool is_eligible(const struct softib_cable *cable, const struct softib_hello_info *info)
{
	u64 guid = info->from.identity.guid;

	if (info->wanted && info->wanted != cable->port->addr.guid)
		return false;
	if (wanted_guid(cable))
		return guid == wanted_guid(cable);
	if (!softib_cable_on_switch(cable) || cable->reach == SOFTIB_REACH_ONE)
		return true;
	return (!softib_peer_is_switch(&info->from) || info->wanted ||
		cable->reach == SOFTIB_REACH_CALLERS) && !is_reserved_for(cable, guid);
}

/*
 * Hosts that were cloned from one image derive the same default GUID. A port that meets its own
 * default GUID has it replaced before its link first comes up. The other clone keeps announcing
 * that default, so the same happens after each restart. Returns true if the hello is to be ignored.
 */
static bool resolves_collision(struct softib_cable *cable, const struct softib_hello_info *info)
{
	const struct softib_port_addr *addr = &cable->port->addr;
	struct softib_training *training = &cable->training;
	bool is_same = info->from.identity.guid == addr->guid;
	bool is_clone = info->from.default_guid == addr->default_guid ||
			((info->flags & SOFTIB_HELLO_COLLIDES) && is_to_me(cable, info));
	bool may_change = addr->default_guid && !softib_cable_is_up(cable);
	bool must_change = may_change && is_clone && !training->has_own_guid &&
			   !training->has_been_up;

	if ((must_change || (may_change && is_same)) && softib_training_request_work(cable))
		training->wants_guid = true;
	if (is_same && !must_change) {
		softib_cable_hint(cable, SOFTIB_HINT_SAME_GUID, 0);
		cable->hint.source = info->from.addr;
		/* The next beacon tells the clone. */
		cable->election.announced_lid = 0;
	}
	return is_same || must_change;
}

static bool is_valid(const struct softib_hello_info *info)
{
	const struct softib_identity *identity = &info->from.identity;

	return identity->guid && identity->number && identity->number <= SOFTIB_MAX_PORTS &&
	       identity->node_type >= SOFTIB_NODE_HCA &&
	       identity->node_type <= SOFTIB_NODE_ROUTER &&
	       info->from.session && info->mtu >= SOFTIB_MIN_FRAME &&
	       softib_rates_are_valid(info->rates) &&
	       info->from.lid < SOFTIB_LID_MULTICAST && info->your_lid < SOFTIB_LID_MULTICAST;
}

static void dispatch_hello(struct softib_cable *cable, const struct softib_hello_info *info)
{
	bool is_beacon = (info->flags & SOFTIB_HELLO_TAKEN) && !is_to_me(cable, info);

	if (cable->reach == SOFTIB_REACH_SEGMENT &&
	    info->from.identity.guid != cable->port->addr.guid)
		softib_election_rcv_hello(cable, info);
	if (!is_eligible(cable, info)) {
		/* Every port of a switch receives the hellos for all the others. */
		if (!is_beacon && (!softib_cable_on_switch(cable) || is_to_me(cable, info)))
			softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
	} else if (info->from.session == cable->training.session ||
		   resolves_collision(cable, info)) {
		/* A hello with this port's session number is a reflection of its own. */
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
	} else if (!softib_rates_common(cable->training.rates, info->rates)) {
		if (is_beacon || softib_cable_is_up(cable))
			return;
		if (softib_rates_release_held(cable->port))
			softib_training_restart(cable);
		else
			softib_cable_hint(cable, SOFTIB_HINT_NO_RATE, 0);
	} else if (softib_cable_is_up(cable)) {
		rcv_hello_while_up(cable, info);
	} else {
		rcv_hello_while_down(cable, info);
	}
}

void softib_training_rcv_hello(struct softib_cable *cable, const struct softib_frame *frame)
{
	const struct softib_hello *hello = (struct softib_hello *)frame->data;
	u16 flags = softib_frame_flags(frame);
	const struct softib_hello_info info = {
		.from.addr = frame->source,
		.from.identity = { be64_to_cpu(hello->guid), hello->node_type, hello->port_number },
		.from.default_guid = be64_to_cpu(hello->default_guid),
		.from.session = be32_to_cpu(hello->session),
		.from.lid = be16_to_cpu(hello->lid),
		.from.is_elected = flags & SOFTIB_HELLO_ELECTED,
		.from.is_trunked = flags & SOFTIB_HELLO_TRUNKED,
		.from.is_pinned = hello->wanted && (flags & SOFTIB_HELLO_STAYS),
		.wanted = be64_to_cpu(hello->wanted),
		.subnet = be64_to_cpu(hello->subnet),
		.to_session = be32_to_cpu(hello->header.session),
		.your_lid = be16_to_cpu(hello->your_lid),
		.flags = flags,
		.mtu = be16_to_cpu(hello->mtu),
		.rates = { be16_to_cpu(hello->supported_rates), be16_to_cpu(hello->fixed_rates),
			   be16_to_cpu(hello->excluded_rates) },
	};

	if (!is_valid(&info))
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_CORRUPT);
	else if (be32_to_cpu(hello->fabric) == cable->fabric)
		dispatch_hello(cable, &info);
	else if (!(flags & SOFTIB_HELLO_TAKEN) && !softib_cable_on_switch(cable))
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
}
