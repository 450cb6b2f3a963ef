// SPDX-License-Identifier: GPL-2.0
/* Finds a flow's equal paths through the switches of one engine, and compares them. */
#include "link/cable/cable.h"
#include "switch/adaptive.h"

/* In ascending order of merit. */
enum health { DEAD, FAULTY, HEALTHY };

struct grade {
	enum health health;
	bool is_congested;
	u64 spare;		/* the least that a link has left for the flow, in bits a second */
};

/* What all paths of one flow are compared by. */
struct search {
	struct softib_switch_port *ingress;
	const struct softib_packet *packet;
	struct softib_switch_path listed;	/* the SM's route */
	struct softib_switch_path present;
	u64 rate;
};

/* Returns the switch port at the far end of the memory cable of @egress, or NULL. */
static struct softib_switch_port *next_ingress(const struct softib_switch_port *egress)
{
	struct softib_port *far_end = softib_mem_cable_far_end(&egress->port);

	if (!far_end || far_end->node_type != SOFTIB_NODE_SWITCH)
		return NULL;
	return softib_switch_port_of(far_end);
}

/*
 * Records the path that starts at @egress, whether or not its links are up. Later switches send the
 * flow as they do now if @adapts, and otherwise by their tables. Returns false if it has no end.
 */
static bool follow(struct softib_switch_path *path, struct softib_switch_port *egress, u64 flow,
		   bool adapts)
{
	for (path->hops = 0; path->hops < SOFTIB_MAX_PATH;) {
		const struct softib_switch_port *ingress = next_ingress(egress);
		bool is_held;
		u8 number;

		path->egress[path->hops++] = egress;
		softib_engine_spend(egress->port.engine, 0);
		if (!ingress)
			return true;
		number = adapts ? softib_adaptive_port(ingress->sw, flow, &is_held) :
				  softib_forward_lookup(ingress->sw, softib_flow_dlid(flow));
		if (number > ingress->sw->node.port_count)
			return false;
		egress = &ingress->sw->ports[number];
	}
	return false;
}

bool softib_paths_carry(struct softib_switch_port *egress, u64 flow)
{
	struct softib_switch_path path;

	follow(&path, egress, flow, true);
	for (u8 hop = 0; hop < path.hops; hop++) {
		bool is_held = false;

		if (hop)
			softib_adaptive_port(path.egress[hop]->sw, flow, &is_held);
		if (is_held || softib_egress_has_flow(path.egress[hop], flow))
			return true;
		/* The new path ends at the same port, whose delay queue keeps the order. */
		if (hop + 1 < path.hops && softib_faults_delay_flow(&path.egress[hop]->port, flow))
			return true;
	}
	return false;
}

/* Every hop of an equal path is one nearer to the destination, so no choice can make a loop. */
static bool follow_equal(const struct search *search, struct softib_switch_path *path, u8 number)
{
	const struct softib_switch_path *listed = &search->listed;

	return follow(path, &search->ingress->sw->ports[number], softib_flow_of(search->packet),
		      true) &&
	       path->hops == listed->hops &&
	       path->egress[path->hops - 1] == listed->egress[path->hops - 1];
}

static enum health link_health(const struct softib_switch_port *ingress,
			       const struct softib_switch_port *egress,
			       const struct softib_packet *packet)
{
	const struct softib_port *port = &egress->port;
	int vl = softib_forward_vl(ingress, egress, packet);

	if (vl < 0 || !port->peer || port->peer->state < IB_PORT_ARMED)
		return DEAD;
	if (port->engine->now < max(port->phys.errored_until, port->peer->phys.errored_until) ||
	    (port->lanes.withheld & BIT(vl)))
		return FAULTY;
	return HEALTHY;
}

static bool is_on(const struct softib_switch_path *path, u8 hop,
		  const struct softib_switch_port *egress)
{
	return hop < path->hops && path->egress[hop] == egress;
}

static u64 capacity_of(const struct softib_port *port)
{
	return port->qos.pace.rate ?:
	       1000000ULL * softib_link_rate(port->phys.width, port->phys.speed);
}

static u64 spare_rate(const struct search *search, u8 hop, struct softib_switch_port *egress)
{
	const struct softib_port *port = &egress->port;
	u64 capacity = capacity_of(port);

	softib_meter_update(&egress->meter, port->counters[SOFTIB_TX_BYTES], port->engine->now);
	if (is_on(&search->present, hop, egress))
		capacity += search->rate;
	return capacity - min(capacity, egress->meter.rate);
}

/* The last link is the same for all paths, and is left out. */
static struct grade grade_of(const struct search *search, const struct softib_switch_path *path)
{
	const struct softib_switch_port *ingress = search->ingress;
	struct grade grade = { HEALTHY, false, U64_MAX };

	for (u8 hop = 0; hop + 1 < path->hops; hop++) {
		struct softib_switch_port *egress = path->egress[hop];

		grade.health = min(grade.health, link_health(ingress, egress, search->packet));
		grade.is_congested |= !!(egress->port.tx.waiting_lanes & ~BIT(SOFTIB_VL15));
		grade.spare = min(grade.spare, spare_rate(search, hop, egress));
		ingress = next_ingress(egress);
	}
	return grade;
}

static bool is_better(struct grade a, struct grade b)
{
	return a.health != b.health ? a.health > b.health : a.health != DEAD && a.spare > b.spare;
}

static void set_meter(struct softib_switch_port *egress, u64 rate)
{
	egress->meter = (struct softib_meter){
		.rate = rate,
		.bytes = egress->port.counters[SOFTIB_TX_BYTES],
		.since = egress->port.engine->now,
	};
}

/*
 * Books the flow's load on its new path at once, or all flows of a congested link would move to the
 * same idle one. A flow that was held up is expected to take all that is @spare.
 */
static void transfer_load(const struct search *search, const struct softib_switch_path *to,
			  u64 spare)
{
	for (u8 hop = 0; hop + 1 < to->hops; hop++) {
		struct softib_switch_port *from;

		if (is_on(&search->present, hop, to->egress[hop]))
			continue;
		set_meter(to->egress[hop], to->egress[hop]->meter.rate + spare);
		if (hop >= search->present.hops)
			continue;
		from = search->present.egress[hop];
		set_meter(from, from->meter.rate - min(from->meter.rate, search->rate));
	}
}

u8 softib_paths_choose(struct softib_switch_port *ingress, const struct softib_packet *packet,
		       u8 port, u64 rate, bool may_balance)
{
	struct search search = { .ingress = ingress, .packet = packet, .rate = rate };
	struct softib_switch *sw = ingress->sw;
	u8 listed = softib_forward_lookup(sw, packet->dlid), best_port = port;
	struct softib_switch_path path, best_path;
	struct grade best = { DEAD };
	const struct softib_port *end;

	if (!follow(&search.listed, &sw->ports[listed], softib_flow_of(packet), false))
		return listed;
	/* A route into a port without a cable has no equal, so the flow stays until the SM acts. */
	end = &search.listed.egress[search.listed.hops - 1]->port;
	if (end->number && !end->link)
		return port;
	if (follow_equal(&search, &search.present, port))
		best = grade_of(&search, &search.present);
	else
		best_port = listed;
	if (best.health == HEALTHY && !(may_balance && best.is_congested))
		return port;

	/*
	 * A flow moves only for a quarter more, and for an eighth of its link. Otherwise a small
	 * flow, as of ACKs, would follow the noise in the meters of full links.
	 */
	best.spare += max(best.spare / 4, capacity_of(&sw->ports[port].port) / 8);
	if (!may_balance)
		best.spare = U64_MAX;
	best_path.hops = 0;
	for (u32 number = 1; number <= sw->node.port_count; number++) {
		struct grade grade;

		if (number == port || !follow_equal(&search, &path, number))
			continue;
		grade = grade_of(&search, &path);
		if (is_better(grade, best)) {
			best = grade;
			best_path = path;
			best_port = number;
		}
	}
	transfer_load(&search, &best_path, best.spare);
	return best_port;
}
