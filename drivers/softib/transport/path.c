// SPDX-License-Identifier: GPL-2.0
/* The table of address handles, and the writing and checking of a path's GRH. */
#include "transport/path.h"

void softib_ah_table_init(struct softib_ah_table *ahs)
{
	xa_init_flags(&ahs->table, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	ahs->next_number = 0;
}

int softib_ah_table_add(struct softib_ah_table *ahs, struct softib_ah *ah, gfp_t gfp)
{
	unsigned long flags;
	int err;

	xa_lock_irqsave(&ahs->table, flags);
	err = __xa_alloc_cyclic(&ahs->table, &ah->number, ah, xa_limit_32b,
				&ahs->next_number, gfp);
	xa_unlock_irqrestore(&ahs->table, flags);
	return min(err, 0);
}

void softib_ah_table_remove(struct softib_ah_table *ahs, const struct softib_ah *ah)
{
	unsigned long flags;

	xa_lock_irqsave(&ahs->table, flags);
	__xa_erase(&ahs->table, ah->number);
	xa_unlock_irqrestore(&ahs->table, flags);
}

bool softib_ah_table_find(struct softib_ah_table *ahs, const struct softib_pd *pd, u32 number,
			  struct softib_path *path)
{
	const struct softib_ah *ah;
	unsigned long flags;
	bool found;

	xa_lock_irqsave(&ahs->table, flags);
	ah = xa_load(&ahs->table, number);
	found = ah && ah->pd == pd;
	if (found)
		*path = ah->path;
	xa_unlock_irqrestore(&ahs->table, flags);
	return found;
}

void softib_path_write_grh(const struct softib_path *path, const struct softib_port *port,
			   struct softib_packet *packet)
{
	packet->grh = (struct softib_grh){
		.version_class_flow =
			cpu_to_be32(FIELD_PREP(SOFTIB_GRH_VERSION, SOFTIB_GRH_IP_VERSION) |
				    FIELD_PREP(SOFTIB_GRH_CLASS, path->traffic_class) |
				    FIELD_PREP(SOFTIB_GRH_FLOW, path->flow_label)),
		.next_header = SOFTIB_GRH_NEXT_BTH,
		.hop_limit = path->hop_limit,
		.dgid = path->dgid,
	};
	/*
	 * On RoCE sgid_index refers to the RDMA core's GID table, so it must not index the port's
	 * shorter GUID table.
	 */
	if (!port->is_roce) {
		packet->grh.sgid.prefix = cpu_to_be64(port->addr.gid_prefix);
		packet->grh.sgid.guid = cpu_to_be64(softib_port_guid(port, path->sgid_index));
		return;
	}
	packet->slid = 0;
	packet->grh.sgid = path->sgid;
	packet->ethernet = path->ethernet;
}

/* A GID is local if it has the subnet's prefix or the default (link-local) prefix. */
static bool is_on_subnet(const struct softib_port *port, const struct softib_gid *gid)
{
	u64 prefix = be64_to_cpu(gid->prefix);

	return prefix == port->addr.gid_prefix || prefix == SOFTIB_DEFAULT_PREFIX;
}

bool softib_path_matches_grh(const struct softib_path *path, const struct softib_port *port,
			     const struct softib_packet *packet)
{
	const struct softib_grh *grh = &packet->grh;

	if (grh->sgid.guid != path->dgid.guid)
		return false;
	if (port->is_roce)
		return grh->sgid.prefix == path->dgid.prefix &&
		       !memcmp(&grh->dgid, &path->sgid, sizeof(path->sgid));
	if (be64_to_cpu(grh->dgid.guid) != softib_port_guid(port, path->sgid_index))
		return false;
	/* A packet from another subnet has the SLID of any router, so the SLID is not checked. */
	if (!is_on_subnet(port, &path->dgid))
		return grh->sgid.prefix == path->dgid.prefix;
	return packet->slid == path->dlid && is_on_subnet(port, &grh->sgid);
}
