// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/string.h>

#include "transport/qp.h"

void softib_groups_init(struct softib_groups *groups)
{
	for (int i = 0; i < SOFTIB_GROUP_BUCKETS; i++)
		INIT_LIST_HEAD(&groups->buckets[i]);
	groups->count = 0;
}

static struct list_head *bucket(struct softib_groups *groups, const struct softib_gid *gid)
{
	return &groups->buckets[be64_to_cpu(gid->guid) % SOFTIB_GROUP_BUCKETS];
}

struct softib_group *softib_groups_find(struct softib_groups *groups,
					const struct softib_gid *gid, u16 lid)
{
	struct softib_group *group;

	list_for_each_entry(group, bucket(groups, gid), node) {
		if (group->lid == lid && !memcmp(&group->gid, gid, sizeof(*gid)))
			return group;
	}
	return NULL;
}

static struct softib_member *find_member(struct softib_group *group, const struct softib_qp *qp)
{
	for (u32 i = 0; i < group->member_count; i++) {
		if (group->members[i].qp == qp)
			return &group->members[i];
	}
	return NULL;
}

static int add_member(struct softib_group *group, struct softib_qp *qp)
{
	struct softib_member *member = find_member(group, qp);

	if (member)
		member->attachments++;
	else if (group->member_count < SOFTIB_MAX_GROUP_QPS)
		group->members[group->member_count++] = (struct softib_member){ qp, 1 };
	else
		return -ENOMEM;
	return 0;
}

int softib_groups_attach(struct softib_groups *groups, struct softib_group *group,
			 struct softib_qp *qp)
{
	struct softib_group *known = softib_groups_find(groups, &group->gid, group->lid);

	if (known || groups->count == SOFTIB_MAX_GROUPS) {
		kfree(group);
		return known ? add_member(known, qp) : -ENOMEM;
	}
	list_add_tail(&group->node, bucket(groups, &group->gid));
	groups->count++;
	return add_member(group, qp);
}

int softib_groups_detach(struct softib_groups *groups, const struct softib_gid *gid, u16 lid,
			 const struct softib_qp *qp)
{
	struct softib_group *group = softib_groups_find(groups, gid, lid);
	struct softib_member *member = group ? find_member(group, qp) : NULL;

	if (!member)
		return -EINVAL;
	if (!--member->attachments)
		*member = group->members[--group->member_count];
	if (!group->member_count) {
		list_del(&group->node);
		groups->count--;
		kfree(group);
	}
	return 0;
}
