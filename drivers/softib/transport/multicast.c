// SPDX-License-Identifier: GPL-2.0
/* Attaching QPs to multicast groups and detaching them. Delivery is in receive.c. */
#include <linux/slab.h>
#include <linux/string.h>

#include "transport/qp.h"

void softib_mcg_table_init(struct softib_mcg_table *table)
{
	for (int i = 0; i < SOFTIB_MCG_BUCKETS; i++)
		INIT_LIST_HEAD(&table->buckets[i]);
	table->count = 0;
}

static struct list_head *bucket(struct softib_mcg_table *table, const struct softib_gid *gid)
{
	return &table->buckets[be64_to_cpu(gid->guid) % SOFTIB_MCG_BUCKETS];
}

struct softib_mcg *softib_mcg_find(struct softib_mcg_table *table, const struct softib_gid *gid,
				   u16 lid)
{
	struct softib_mcg *group;

	list_for_each_entry(group, bucket(table, gid), node) {
		if (group->lid == lid && !memcmp(&group->gid, gid, sizeof(*gid)))
			return group;
	}
	return NULL;
}

static struct softib_mcg_member *find_member(struct softib_mcg *group, const struct softib_qp *qp)
{
	for (u32 i = 0; i < group->member_count; i++) {
		if (group->members[i].qp == qp)
			return &group->members[i];
	}
	return NULL;
}

static int add_member(struct softib_mcg *group, struct softib_qp *qp)
{
	struct softib_mcg_member *member = find_member(group, qp);

	if (member)
		member->attachments++;
	else if (group->member_count < SOFTIB_MAX_GROUP_QPS)
		group->members[group->member_count++] = (struct softib_mcg_member){ qp, 1 };
	else
		return -ENOMEM;
	return 0;
}

int softib_mcg_attach(struct softib_mcg_table *table, struct softib_mcg *group,
		      struct softib_qp *qp)
{
	struct softib_mcg *known = softib_mcg_find(table, &group->gid, group->lid);

	if (known || table->count == SOFTIB_MAX_GROUPS) {
		kfree(group);
		return known ? add_member(known, qp) : -ENOMEM;
	}
	list_add_tail(&group->node, bucket(table, &group->gid));
	table->count++;
	return add_member(group, qp);
}

int softib_mcg_detach(struct softib_mcg_table *table, const struct softib_gid *gid, u16 lid,
		      const struct softib_qp *qp)
{
	struct softib_mcg *group = softib_mcg_find(table, gid, lid);
	struct softib_mcg_member *member = group ? find_member(group, qp) : NULL;

	if (!member)
		return -EINVAL;
	if (!--member->attachments)
		*member = group->members[--group->member_count];
	if (!group->member_count) {
		list_del(&group->node);
		table->count--;
		kfree(group);
	}
	return 0;
}
