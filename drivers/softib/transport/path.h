/* SPDX-License-Identifier: GPL-2.0 */
/* Address vectors: the path of a connected QP or of an address handle (AH). */
#ifndef SOFTIB_TRANSPORT_PATH_H
#define SOFTIB_TRANSPORT_PATH_H

#include <linux/xarray.h>

#include "link/port/port.h"
#include "transport/mr/mr.h"

struct softib_path {
	u16 dlid;
	u8 sl;
	u8 path_bits;
	u8 static_rate;
	u8 port_number;
	bool global;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
	u32 flow_label;
	struct softib_gid dgid;
	/* RoCE only. The SGID is copied because the RDMA core owns the GID table. */
	struct softib_gid sgid;
	struct softib_ethernet ethernet;
	bool dgid_is_own;
};

struct softib_ah {
	const struct softib_pd *pd;
	u32 number;
	struct softib_path path;
};

/*
 * AHs by number. They are created and destroyed in any context, so the xarray's own lock guards
 * this table instead of the engine lock.
 */
struct softib_ah_table {
	struct xarray table;
	u32 next_number;
};

void softib_ah_table_init(struct softib_ah_table *ahs);
int softib_ah_table_add(struct softib_ah_table *ahs, struct softib_ah *ah, gfp_t gfp);
void softib_ah_table_remove(struct softib_ah_table *ahs, const struct softib_ah *ah);
/* Copies the path of AH @number. Returns false if that AH does not exist or is not in @pd. */
bool softib_ah_table_find(struct softib_ah_table *ahs, const struct softib_pd *pd, u32 number,
			  struct softib_path *path);

void softib_path_write_grh(const struct softib_path *path, const struct softib_port *port,
			   struct softib_packet *packet);

/* The part of softib_path_matches() for a path with a GRH. */
bool softib_path_matches_grh(const struct softib_path *path, const struct softib_port *port,
			     const struct softib_packet *packet);

/*
 * True if @packet, which is addressed to @port, comes from the other end of @path. A connected QP
 * silently drops any other packet.
 */
static inline bool softib_path_matches(const struct softib_path *path,
				       const struct softib_port *port,
				       const struct softib_packet *packet)
{
	if (packet->global != path->global)
		return false;
	return path->global ? softib_path_matches_grh(path, port, packet) :
			      packet->slid == path->dlid;
}

static inline u16 softib_path_slid(const struct softib_path *path, const struct softib_port *port)
{
	u16 mask = softib_port_path_mask(port);

	return (port->addr.lid & ~mask) | (path->path_bits & mask);
}

/* True if the path leads to @port itself, so that its packets are looped back. */
static inline bool softib_path_is_loopback(const struct softib_path *path,
					   const struct softib_port *port)
{
	return softib_port_owns_lid(port, path->dlid) || path->dgid_is_own;
}

/* Fills in the LRH and the GRH. */
static inline void softib_path_address(const struct softib_path *path,
				       const struct softib_port *port, struct softib_packet *packet)
{
	packet->dlid = path->dlid;
	packet->sl = path->sl;
	packet->slid = softib_path_slid(path, port);
	if (!port->addr.lid || path->dlid == SOFTIB_LID_PERMISSIVE)
		packet->slid = SOFTIB_LID_PERMISSIVE;
	packet->global = path->global;
	if (path->global)
		softib_path_write_grh(path, port, packet);
}

#endif
