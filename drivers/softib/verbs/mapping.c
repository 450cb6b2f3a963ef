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
	gfp_t gfp = udata ? GFP_KERNEL_ACCOUNT : GFP_KERNEL;
	int err;

	ring->entries = roundup_pow_of_two(entries ?: 1);
	ring->stride = stride;
	/* A user's cgroup pays for each page, for as long as it is mapped. */
	ring->header = __vmalloc(PAGE_ALIGN(softib_ring_size(ring)),
				 gfp | __GFP_ZERO | __GFP_NOWARN);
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
	int err = 0;

	/* The core has checked that the mapping is shared, and of the entry's size. */
	if (!entry)
		return -EINVAL;
	for (size_t offset = 0; !err && offset < entry->npages << PAGE_SHIFT; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page(mapping_of(entry)->memory + offset));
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
