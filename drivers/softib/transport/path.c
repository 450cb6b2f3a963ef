// SPDX-License-Identifier: GPL-2.0
#include "transport/path.h"

void softib_ahs_init(struct softib_ahs *ahs)
{
	xa_init_flags(&ahs->table, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	ahs->next_number = 0;
}

int softib_ahs_add(struct softib_ahs *ahs, struct softib_ah *ah, gfp_t gfp)
{
	unsigned long flags;
	int err;

	xa_lock_irqsave(&ahs->table, flags);
	err = __xa_alloc_cyclic(&ahs->table, &ah->number, ah, xa_limit_32b,
				&ahs->next_number, gfp);
	xa_unlock_irqrestore(&ahs->table, flags);
	return min(err, 0);
}

void softib_ahs_remove(struct softib_ahs *ahs, const struct softib_ah *ah)
{
	unsigned long flags;

	xa_lock_irqsave(&ahs->table, flags);
	__xa_erase(&ahs->table, ah->number);
	xa_unlock_irqrestore(&ahs->table, flags);
}

bool softib_ahs_find(struct softib_ahs *ahs, const struct softib_pd *pd,
		     u32 number, struct softib_path *path)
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

void softib_path_address(const struct softib_path *path,
			 const struct softib_port *port,
			 struct softib_packet *packet)
{
	u16 mask = softib_port_path_mask(port);

	packet->dlid = path->dlid;
	packet->sl = path->sl;
	packet->slid = (port->lid & ~mask) | (path->path_bits & mask);
	if (!port->lid || path->dlid == SOFTIB_LID_PERMISSIVE)
		packet->slid = SOFTIB_LID_PERMISSIVE;
	packet->global = path->global;
	if (!path->global)
		return;

	packet->grh = (struct softib_grh){
		.version_class_flow =
			cpu_to_be32(FIELD_PREP(SOFTIB_GRH_VERSION, SOFTIB_GRH_IP_VERSION) |
				    FIELD_PREP(SOFTIB_GRH_CLASS, path->traffic_class) |
				    FIELD_PREP(SOFTIB_GRH_FLOW, path->flow_label)),
		.next_header = SOFTIB_GRH_NEXT_BTH,
		.hop_limit = path->hop_limit,
		.sgid = { cpu_to_be64(port->gid_prefix), cpu_to_be64(port->guid) },
		.dgid = path->dgid,
	};
}
