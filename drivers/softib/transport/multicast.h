/* SPDX-License-Identifier: GPL-2.0 */
/* The multicast groups to which an HCA's QPs are attached. */
#ifndef SOFTIB_TRANSPORT_MULTICAST_H
#define SOFTIB_TRANSPORT_MULTICAST_H

#include <linux/list.h>

#include "transport/limits.h"
#include "wire/headers.h"

#define SOFTIB_MCG_BUCKETS	64

struct softib_qp;

struct softib_mcg_member {
	struct softib_qp *qp;
	u32 attachments;	/* the RDMA core expects one detach for each attach */
};

struct softib_mcg {
	struct list_head node;
	struct softib_gid gid;
	u16 lid;
	u32 member_count;
	struct softib_mcg_member members[SOFTIB_MAX_GROUP_QPS];
};

struct softib_mcg_table {
	struct list_head buckets[SOFTIB_MCG_BUCKETS];
	u32 count;
};

void softib_mcg_table_init(struct softib_mcg_table *table);
struct softib_mcg *softib_mcg_find(struct softib_mcg_table *table, const struct softib_gid *gid,
				   u16 lid);
/*
 * Attaches @qp to the group with the MGID and MLID in @group, which is from kzalloc(). Takes
 * ownership of @group: it is added to the table if the group is new, and freed otherwise.
 */
int softib_mcg_attach(struct softib_mcg_table *table, struct softib_mcg *group,
		      struct softib_qp *qp);
int softib_mcg_detach(struct softib_mcg_table *table, const struct softib_gid *gid, u16 lid,
		      const struct softib_qp *qp);

#endif
