// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves a next hop's GID to a LID and an SL. No SM programs a router, so it queries each
 * subnet's SA for a PathRecord, as a host does.
 */
#include <linux/slab.h>

#include "router/router.h"

#define SA_VERSION		2
#define ATTRIBUTE_PATH_RECORD	0x0035
#define BY_DGID_AND_SGID	(BIT(2) | BIT(3))

/* The SA header's ComponentMask and the PathRecord's fields, from the start of the MAD. */
enum path_record_field {
	COMPONENTS	= SOFTIB_FIELD(384, 64),
	DGID_PREFIX	= SOFTIB_FIELD(512, 64),
	DGID_GUID	= SOFTIB_FIELD(576, 64),
	SGID_PREFIX	= SOFTIB_FIELD(640, 64),
	SGID_GUID	= SOFTIB_FIELD(704, 64),
	DLID		= SOFTIB_FIELD(768, 16),
	SL		= SOFTIB_FIELD(876, 4),
};

#define MAX_QUERIES		4
#define RESPONSE_TIMEOUT		(500ULL * NSEC_PER_MSEC)
#define PATH_LIFETIME		(5ULL * NSEC_PER_SEC)
/*
 * The blocks on each VL that may wait for the SA. Waiting packets are held in port 0's buffer and
 * not the ingress port's, because the SA's response may need that link's credit.
 */
#define WAITING_BLOCKS		16384

struct entry {
	struct list_head node;
	struct softib_switch_port *ingress;
	struct softib_rx_buf *buf;
};

static u64 now_of(const struct softib_router *router)
{
	return router->query_task.engine->now;
}

static void send_query(struct softib_router *router, struct softib_neighbor *neighbor)
{
	struct softib_switch_port *egress = &router->sw->ports[neighbor->port_number];
	struct softib_mad mad = {
		.base_version = SOFTIB_MAD_VERSION,
		.mgmt_class = SOFTIB_CLASS_ADMINISTRATION,
		.class_version = SA_VERSION,
		.method = SOFTIB_METHOD_GET,
		.transaction = cpu_to_be64((u64)neighbor->serial << 32 |
					   (neighbor - router->neighbors)),
		.attribute = cpu_to_be16(ATTRIBUTE_PATH_RECORD),
	};

	softib_field_put((u8 *)&mad, COMPONENTS, BY_DGID_AND_SGID);
	softib_field_put((u8 *)&mad, DGID_PREFIX, be64_to_cpu(neighbor->gid.prefix));
	softib_field_put((u8 *)&mad, DGID_GUID, be64_to_cpu(neighbor->gid.guid));
	softib_field_put((u8 *)&mad, SGID_PREFIX, egress->port.addr.gid_prefix);
	softib_field_put((u8 *)&mad, SGID_GUID, egress->port.addr.guid);
	softib_switch_query_sa(egress, &mad);
	neighbor->queries++;
	neighbor->query_at = now_of(router) + RESPONSE_TIMEOUT;
}

static void forward_queued(struct softib_router *router, const struct softib_neighbor *neighbor,
			   struct entry *entry)
{
	int vl = -1;

	if (neighbor->lid)
		vl = softib_router_readdress(router, neighbor, &entry->buf->packet);
	else
		softib_port_drop(&entry->ingress->port, SOFTIB_DROP_NO_NEIGHBOR);
	if (vl >= 0)
		softib_egress_enqueue(&router->sw->ports[neighbor->port_number], vl, entry->ingress,
				      entry->buf);
	softib_lanes_release(entry->buf);
	kfree(entry);
}

/*
 * Ends a query, and forwards or drops the waiting packets. If the SA has not responded, the LID
 * from an earlier query stays in use.
 */
static void end_query(struct softib_router *router, struct softib_neighbor *neighbor)
{
	struct entry *entry, *next;

	list_del_init(&neighbor->querying);
	list_for_each_entry_safe(entry, next, &neighbor->waiting, node)
		forward_queued(router, neighbor, entry);
	INIT_LIST_HEAD(&neighbor->waiting);
	neighbor->query_at = now_of(router) + (neighbor->lid ? PATH_LIFETIME : RESPONSE_TIMEOUT);
}

static void run_queries(struct softib_task *task)
{
	struct softib_router *router = container_of(task, struct softib_router, query_task);
	struct softib_neighbor *neighbor, *next;

	list_for_each_entry_safe(neighbor, next, &router->querying, querying) {
		if (now_of(router) >= neighbor->query_at && neighbor->queries == MAX_QUERIES) {
			end_query(router, neighbor);
			continue;
		}
		if (now_of(router) >= neighbor->query_at)
			send_query(router, neighbor);
		softib_task_run_by(task, neighbor->query_at);
	}
}

void softib_neighbors_rcv_path(struct softib_switch_port *ingress, const struct softib_mad *mad)
{
	struct softib_router *router = softib_router_of(ingress->sw);
	u64 transaction = be64_to_cpu(mad->transaction);
	u16 lid = softib_field_get((const u8 *)mad, DLID);
	struct softib_neighbor *neighbor;

	neighbor = &router->neighbors[transaction & (ARRAY_SIZE(router->neighbors) - 1)];
	/* The TID and the port must match a running query. After a Busy status it is retried. */
	if (list_empty(&neighbor->querying) || neighbor->serial != transaction >> 32 ||
	    neighbor->port_number != ingress->port.number ||
	    (be16_to_cpu(mad->status) & SOFTIB_MAD_BUSY))
		return;
	neighbor->lid = mad->status || lid >= SOFTIB_LID_MULTICAST ? 0 : lid;
	neighbor->sl = softib_field_get((const u8 *)mad, SL);
	end_query(router, neighbor);
}

static struct softib_neighbor *find_entry(struct softib_router *router, u8 port_number,
					  const struct softib_gid *gid)
{
	u64 hash = be64_to_cpu(gid->guid) * 0x9e3779b97f4a7c15ULL;
	u32 first = (u32)(hash >> 40) % SOFTIB_NEIGHBOR_SETS * SOFTIB_NEIGHBOR_WAYS;
	struct softib_neighbor *oldest = NULL;

	for (u32 way = 0; way < SOFTIB_NEIGHBOR_WAYS; way++) {
		struct softib_neighbor *entry = &router->neighbors[first + way];

		if (entry->port_number == port_number && !memcmp(&entry->gid, gid, sizeof(*gid)))
			return entry;
		if (list_empty(&entry->querying) && (!oldest || entry->used_at < oldest->used_at))
			oldest = entry;
	}
	if (oldest) {
		oldest->gid = *gid;
		oldest->port_number = port_number;
		oldest->lid = 0;
		oldest->query_at = 0;
	}
	return oldest;
}

struct softib_neighbor *softib_neighbor_find(struct softib_router *router, u8 port_number,
					     const struct softib_gid *gid)
{
	struct softib_neighbor *neighbor = find_entry(router, port_number, gid);

	if (!neighbor)
		return NULL;
	neighbor->used_at = now_of(router);
	if (list_empty(&neighbor->querying) && now_of(router) >= neighbor->query_at) {
		neighbor->queries = 0;
		neighbor->serial = ++router->serial;
		list_add_tail(&neighbor->querying, &router->querying);
		softib_task_schedule(&router->query_task);
	}
	return neighbor;
}

void softib_neighbor_queue_packet(struct softib_router *router, struct softib_neighbor *neighbor,
				  struct softib_switch_port *ingress,
				  const struct softib_packet *packet)
{
	struct softib_lanes *own = &router->sw->ports[0].port.lanes;
	struct entry *entry = NULL;

	/* The other half of port 0's buffer is for the router's own packets. */
	if (neighbor && !list_empty(&neighbor->querying) &&
	    own->lane[packet->vl].held_blocks < own->buffer_blocks / 2)
		entry = kmalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	if (entry)
		entry->buf = softib_lanes_hold(own, packet);
	if (!entry || !entry->buf) {
		kfree(entry);
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_NEIGHBOR);
		return;
	}
	entry->ingress = ingress;
	list_add_tail(&entry->node, &neighbor->waiting);
}

void softib_neighbors_init(struct softib_router *router)
{
	struct softib_port *own = &router->sw->ports[0].port;

	own->lanes.buffer_blocks = 2 * WAITING_BLOCKS;
	softib_task_init(&router->query_task, own->engine, run_queries);
	INIT_LIST_HEAD(&router->querying);
	for (size_t i = 0; i < ARRAY_SIZE(router->neighbors); i++) {
		INIT_LIST_HEAD(&router->neighbors[i].querying);
		INIT_LIST_HEAD(&router->neighbors[i].waiting);
	}
}

void softib_neighbors_stop(struct softib_router *router)
{
	struct softib_neighbor *neighbor, *next;

	list_for_each_entry_safe(neighbor, next, &router->querying, querying)
		end_query(router, neighbor);
	softib_task_cancel(&router->query_task);
}
