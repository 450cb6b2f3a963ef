// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the HCAs of an Ethernet segment in one subnet, and with their LIDs.
 *
 * A port whose link is up still broadcasts hellos, called beacons. When three HCAs hear each other
 * and no switch, the one with the lowest GUID has a switch created. Every HCA moves to the best
 * switch that it hears: one that a user has added, or else the elected one with the lowest GUID. So
 * two switches that were elected apart become one. Each HCA also remembers the LIDs of the others,
 * and tells a host that has restarted what its LID was.
 */
#include "link/cable/cable.h"

#define BEACON_INTERVAL	NSEC_PER_SEC
/* A full switch answers a hello this soon, before the sender pairs with another HCA. */
#define FULL_ANSWER_DELAY	(5 * NSEC_PER_MSEC)
/* An HCA on a switch announces only its LID: when that changes, and at this interval. */
#define LID_INTERVAL	(10ULL * NSEC_PER_SEC)
/* The time that the other HCAs have to answer, before this one takes itself for the lowest. */
#define ELECTION_DELAY	(100 * NSEC_PER_MSEC)

static bool holds(const struct softib_cable *cable, u64 until)
{
	return softib_cable_now(cable) < until;
}

static u64 remember(const struct softib_cable *cable)
{
	return softib_cable_now(cable) + SOFTIB_HELLO_MEMORY;
}

static bool faces_switch(const struct softib_cable *cable)
{
	return softib_cable_is_up(cable) && softib_peer_is_switch(&cable->peer);
}

static bool has_seen_switch(const struct softib_cable *cable)
{
	return holds(cable, cable->election.switch_until) ||
	       holds(cable, cable->election.full_until);
}

/* Returns true if the switch @a is better than an elected switch with @guid. */
static bool beats_elected(const struct softib_peer *a, u64 guid)
{
	return !a->is_elected || a->identity.guid < guid;
}

/* Returns true if the switch @a is a better peer than @b. */
static bool is_better(const struct softib_peer *a, const struct softib_peer *b)
{
	return !softib_peer_is_switch(b) || (b->is_elected && beats_elected(a, b->identity.guid));
}

bool softib_election_is_retiring(const struct softib_cable *cable)
{
	return cable->is_elected && holds(cable, cable->election.switch_until) &&
	       beats_elected(&cable->election.best_switch, cable->port->addr.guid);
}

bool softib_election_prefers_other(const struct softib_cable *cable,
				   const struct softib_peer *candidate)
{
	const struct softib_election *election = &cable->election;

	if (softib_cable_on_switch(cable) || cable->pinned_guid)
		return false;
	if (!softib_peer_is_switch(candidate))
		return !candidate->is_pinned &&
		       (has_seen_switch(cable) || holds(cable, election->third_until));
	return holds(cable, election->switch_until) && is_better(&election->best_switch, candidate);
}

bool softib_election_moves_to(const struct softib_cable *cable, const struct softib_peer *candidate)
{
	return cable->reach == SOFTIB_REACH_SEGMENT && !softib_cable_on_switch(cable) &&
	       !softib_cable_stays(cable) && softib_peer_is_switch(candidate) &&
	       is_better(candidate, &cable->peer) &&
	       !softib_election_prefers_other(cable, candidate);
}

bool softib_cable_wants_switch(const struct softib_cable *cable)
{
	const struct softib_election *election = &cable->election;

	return cable->port->node_type == SOFTIB_NODE_HCA && softib_cable_is_enabled(cable) &&
	       !softib_cable_stays(cable) && !faces_switch(cable) && !has_seen_switch(cable) &&
	       holds(cable, election->third_until) && !holds(cable, election->lower_until);
}

u64 softib_election_subnet(const struct softib_cable *cable)
{
	u64 own = cable->port->addr.guid, peer = cable->peer.identity.guid;

	if (softib_cable_on_switch(cable))
		return own;
	if (!softib_cable_is_up(cable))
		return 0;
	return faces_switch(cable) ? peer : min(own, peer);
}

static u16 lid_of(const struct softib_election *election, u64 guid)
{
	for (u16 lid = 1; lid <= SOFTIB_MAX_PORTS; lid++) {
		if (election->guid_of_lid[lid] == guid)
			return lid;
	}
	return 0;
}

/* An HCA without a LID avoids those of the others, which may reach the switch after it. */
u16 softib_election_lid(struct softib_cable *cable)
{
	const struct softib_election *election = &cable->election;

	if (cable->port->node_type != SOFTIB_NODE_HCA)
		return 0;
	if (cable->port->addr.lid)
		return cable->port->addr.lid;
	if (election->knows_lids &&
	    (!cable->training.lid || election->guid_of_lid[cable->training.lid]))
		cable->training.lid = lid_of(election, 0);
	return cable->training.lid;
}

static void note_lid(struct softib_cable *cable, const struct softib_hello_info *info)
{
	struct softib_election *election = &cable->election;
	struct softib_peer from = info->from;

	if (info->flags & SOFTIB_HELLO_NEW) {
		from.lid = lid_of(election, from.identity.guid);
		if (!info->to_session && cable->port->addr.lid)
			softib_training_send_hello(cable, &from, SOFTIB_HELLO_TAKEN);
	} else if (from.lid && from.lid <= SOFTIB_MAX_PORTS &&
		   election->guid_of_lid[from.lid] != from.identity.guid) {
		election->guid_of_lid[lid_of(election, from.identity.guid)] = 0;
		election->guid_of_lid[from.lid] = from.identity.guid;
		election->knows_lids = true;
	}
}

static void note_switch(struct softib_cable *cable, const struct softib_hello_info *info)
{
	struct softib_election *election = &cable->election;

	if (info->flags & SOFTIB_HELLO_TAKEN) {
		if (info->to_session)
			return;
		election->full_until = remember(cable);
		if (!softib_cable_on_switch(cable) && !softib_cable_is_up(cable) &&
		    !holds(cable, election->switch_until))
			softib_cable_hint(cable, SOFTIB_HINT_SWITCH_FULL, info->from.identity.guid);
	} else if (!holds(cable, election->switch_until) ||
		   !is_better(&election->best_switch, &info->from)) {
		election->best_switch = info->from;
		election->switch_until = remember(cable);
	}
}

/*
 * Counts an HCA that is on no switch, and that could move to one. Two are there if the GUID that is
 * heard changes twice. It also changes once when a single host returns with another GUID.
 */
static void note_candidate(struct softib_cable *cable, u64 guid)
{
	struct softib_election *election = &cable->election;

	if (softib_cable_is_up(cable) && !faces_switch(cable) && guid != cable->peer.identity.guid)
		election->third_until = remember(cable);
	if (holds(cable, election->other_until) && guid != election->other_guid) {
		election->third_until = max(election->third_until, election->second_until);
		election->second_until = election->other_until;
	}
	election->other_guid = guid;
	election->other_until = remember(cable);
	if (guid < cable->port->addr.guid)
		election->lower_until = remember(cable);
	if (!election->elect_at && softib_cable_wants_switch(cable))
		election->elect_at = softib_cable_now(cable) + ELECTION_DELAY;
}

static bool is_trunked(const struct softib_cable *cable)
{
	if (softib_cable_on_switch(cable))
		return cable->port->ops->is_trunked(cable->port);
	return faces_switch(cable) && cable->peer.is_trunked;
}

/*
 * Subnets that are merging take a moment, so another one is reported only if it lasts. Two switches
 * that each have a link to a switch are taken to be one subnet.
 */
static void note_subnet(struct softib_cable *cable, const struct softib_hello_info *info)
{
	struct softib_election *election = &cable->election;
	u64 own = softib_election_subnet(cable);

	if (info->from.identity.guid == cable->peer.identity.guid)
		cable->peer.is_trunked = info->from.is_trunked;
	/* The subnet of an HCA on a switch is left to that switch to announce. */
	if (!own || !info->subnet || info->subnet == own || info->to_session ||
	    softib_election_is_retiring(cable) || (info->from.is_trunked && is_trunked(cable)))
		return;
	if (!holds(cable, election->split_until))
		election->split_since = softib_cable_now(cable);
	election->split_until = remember(cable);
	if (!holds(cable, election->split_since + SOFTIB_HELLO_MEMORY))
		softib_cable_hint(cable, SOFTIB_HINT_SPLIT, info->subnet);
}

void softib_election_rcv_hello(struct softib_cable *cable, const struct softib_hello_info *info)
{
	bool is_pair = (info->flags & SOFTIB_HELLO_TAKEN) && info->subnet;

	note_subnet(cable, info);
	if (softib_cable_on_switch(cable) && !info->subnet && !(info->flags & SOFTIB_HELLO_TAKEN))
		cable->election.beacon_at = min(cable->election.beacon_at,
						softib_cable_now(cable) + FULL_ANSWER_DELAY);
	if (cable->pinned_guid)
		return;
	if (info->wanted || (info->flags & SOFTIB_HELLO_STAYS)) {
		if (is_pair && !softib_election_subnet(cable) && !has_seen_switch(cable) &&
		    !softib_peer_is_switch(&info->from))
			softib_cable_hint(cable, SOFTIB_HINT_CROWDED, info->subnet);
	} else if (softib_peer_is_switch(&info->from)) {
		note_switch(cable, info);
	} else if (info->from.identity.node_type == SOFTIB_NODE_HCA &&
		   cable->port->node_type == SOFTIB_NODE_HCA) {
		note_lid(cable, info);
		if (is_pair || !(info->flags & SOFTIB_HELLO_TAKEN))
			note_candidate(cable, info->from.identity.guid);
	}
}

/* A switch's open port announces it. If it has none, its first port that is up does. */
static bool speaks_for_switch(const struct softib_cable *cable)
{
	const struct softib_cable *sibling;

	list_for_each_entry(sibling, &cable->siblings, siblings) {
		if (softib_cable_is_up(sibling) ? sibling->port->number < cable->port->number :
		    softib_cable_is_enabled(sibling) && !sibling->reserved && !sibling->pinned_guid)
			return false;
	}
	return !softib_election_is_retiring(cable);
}

static bool owes_beacon(const struct softib_cable *cable)
{
	const struct softib_election *election = &cable->election;

	if (softib_cable_on_switch(cable))
		return speaks_for_switch(cable);
	return !faces_switch(cable) || election->announced_lid != cable->port->addr.lid ||
	       !holds(cable, election->announced_at + LID_INTERVAL);
}

u64 softib_election_run(struct softib_cable *cable)
{
	struct softib_election *election = &cable->election;
	u64 now = softib_cable_now(cable);

	if (election->elect_at && now >= election->elect_at) {
		election->elect_at = 0;
		if (softib_cable_wants_switch(cable))
			softib_training_request_work(cable);
	}
	if (!softib_cable_is_up(cable))
		return election->elect_at ?: SOFTIB_NEVER;
	if (now >= election->beacon_at) {
		election->beacon_at = now + BEACON_INTERVAL;
		if (owes_beacon(cable)) {
			softib_training_send_hello(cable, NULL, SOFTIB_HELLO_TAKEN);
			election->announced_lid = cable->port->addr.lid;
			election->announced_at = now;
		}
	}
	return min_not_zero(election->elect_at, election->beacon_at);
}
