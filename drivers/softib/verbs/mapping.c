// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "verbs/mapping.h"

struct softib_mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

static struct softib_mapping *mapping_of(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct softib_mapping, entry);
}

static int offer(struct softib_ring *ring, struct ib_udata *udata,
		 struct softib_mapping **result)
{
	struct ib_ucontext *context =
		container_of(udata, struct uverbs_attr_bundle, driver_udata)->context;
	struct softib_mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	int err;

	if (!mapping)
		return -ENOMEM;
	mapping->memory = ring->header;
	err = rdma_user_mmap_entry_insert(context, &mapping->entry, softib_ring_size(ring));
	if (err)
		kfree(mapping);
	else
		*result = mapping;
	return err;
}

int softib_ring_alloc(struct softib_ring *ring, u32 entries, u32 stride,
		      struct ib_udata *udata, struct softib_mapping **mapping)
{
	int err;

	ring->entries = roundup_pow_of_two(entries ?: 1);
	ring->stride = stride;
	ring->header = vmalloc_user(softib_ring_size(ring));
	if (!ring->header)
		return -ENOMEM;
	err = udata ? offer(ring, udata, mapping) : 0;
	if (err)
		vfree(ring->header);
	return err;
}

void softib_ring_free(struct softib_ring *ring, struct softib_mapping *mapping)
{
	if (mapping)
		rdma_user_mmap_entry_remove(&mapping->entry);
	else
		vfree(ring->header);
}

void softib_mmap_free(struct rdma_user_mmap_entry *entry)
{
	vfree(mapping_of(entry)->memory);
	kfree(mapping_of(entry));
}

struct softib_ring_info softib_ring_describe(const struct softib_ring *ring,
					     const struct softib_mapping *mapping)
{
	return (struct softib_ring_info){
		.mmap_offset = rdma_user_mmap_get_offset(&mapping->entry),
		.mmap_size = mapping->entry.npages << PAGE_SHIFT,
		.entries = ring->entries,
		.stride = ring->stride,
	};
}

/* The mapping takes its own page references, and so outlives the device. */
int softib_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	int err;

	if (!entry)
		return -EINVAL;
	err = remap_vmalloc_range(vma, mapping_of(entry)->memory, 0);
	rdma_user_mmap_entry_put(entry);
	return err;
}

int softib_respond(struct ib_udata *udata, const void *response, size_t size)
{
	if (udata->outlen < size)
		return -EINVAL;
	if (!ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	return ib_copy_to_udata(udata, (void *)response, size);
}
