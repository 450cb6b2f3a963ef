// SPDX-License-Identifier: GPL-2.0
/*
 * Allocates the rings of QPs, CQs and SRQs, and maps them and device memory into user space. Also
 * copies the driver data of uverbs commands.
 */
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "verbs/objects.h"

static struct softib_mapping *mapping_of(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct softib_mapping, entry);
}

static void *alloc_memory(size_t size, gfp_t gfp)
{
	return __vmalloc(PAGE_ALIGN(size), gfp | __GFP_ZERO | __GFP_NOWARN);
}

void softib_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct softib_mapping *mapping = mapping_of(entry);

	if (mapping->charge)
		softib_memlock_uncharge(mapping->charge, mapping->memory);
	vfree(mapping->memory);
	kfree(mapping);
}

int softib_mapping_alloc(struct ib_ucontext *context, size_t size, struct softib_mapping **result)
{
	struct softib_mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!mapping)
		return -ENOMEM;
	mapping->charge = softib_memlock_charge(DIV_ROUND_UP(size, PAGE_SIZE));
	/* Each page is also charged to the process's memory cgroup. */
	if (mapping->charge)
		mapping->memory = alloc_memory(size, GFP_KERNEL_ACCOUNT);
	if (mapping->memory)
		err = rdma_user_mmap_entry_insert(context, &mapping->entry, size);
	if (err) {
		softib_mmap_free(&mapping->entry);
		return err;
	}
	*result = mapping;
	return 0;
}

/*
 * Where pages are larger than this unit, small rings of one context share a page, so that they take
 * no more locked memory than on other machines.
 */
static size_t user_ring_size(const struct softib_ring *ring)
{
	return ALIGN(softib_ring_size(ring), SZ_4K);
}

/* A ring's place is not used again, because the provider may still read a dead ring's header. */
static void place_ring(struct softib_ring *ring, struct softib_mapping *mapping)
{
	ring->header = mapping->memory + mapping->used;
	mapping->used += user_ring_size(ring);
	mapping->rings++;
}

static bool place_in_shared_page(struct softib_context *context, struct softib_ring *ring,
				 struct softib_mapping **mapping)
{
	struct softib_mapping *page;
	bool fits;

	mutex_lock(&context->lock);
	page = context->shared_page;
	fits = page && page->used + user_ring_size(ring) <= PAGE_SIZE;
	if (fits) {
		place_ring(ring, page);
		*mapping = page;
	}
	mutex_unlock(&context->lock);
	return fits;
}

static int alloc_for_user(struct softib_ring *ring, struct ib_udata *udata,
			  struct softib_mapping **mapping)
{
	struct softib_context *context =
		rdma_udata_to_drv_context(udata, struct softib_context, ibcontext);
	int err;

	if (place_in_shared_page(context, ring, mapping))
		return 0;
	err = softib_mapping_alloc(&context->ibcontext, user_ring_size(ring), mapping);
	if (err)
		return err;
	mutex_lock(&context->lock);
	place_ring(ring, *mapping);
	/* The page with more room left is the one to share. */
	if ((*mapping)->used < (context->shared_page ? context->shared_page->used : PAGE_SIZE))
		context->shared_page = *mapping;
	mutex_unlock(&context->lock);
	return 0;
}

static void free_for_user(struct softib_mapping *mapping)
{
	struct softib_context *context = softib_context_of(mapping->entry.ucontext);
	bool is_last;

	mutex_lock(&context->lock);
	is_last = !--mapping->rings;
	if (is_last && context->shared_page == mapping)
		context->shared_page = NULL;
	mutex_unlock(&context->lock);
	if (is_last)
		rdma_user_mmap_entry_remove(&mapping->entry);
}

int softib_ring_alloc(struct softib_ring *ring, u32 entries, u32 stride,
		      struct ib_udata *udata, struct softib_mapping **mapping)
{
	ring->entries = roundup_pow_of_two(entries ?: 1);
	ring->stride = stride;
	if (udata)
		return alloc_for_user(ring, udata, mapping);
	ring->header = alloc_memory(softib_ring_size(ring), GFP_KERNEL);
	return ring->header ? 0 : -ENOMEM;
}

void softib_ring_free(struct softib_ring *ring, struct softib_mapping *mapping)
{
	if (mapping)
		free_for_user(mapping);
	else
		vfree(ring->header);
}

struct softib_ring_info softib_ring_describe(const struct softib_ring *ring,
					     const struct softib_mapping *mapping)
{
	if (!mapping)
		return (struct softib_ring_info){};
	return (struct softib_ring_info){
		.mmap_offset = rdma_user_mmap_get_offset(&mapping->entry) +
			       ((void *)ring->header - mapping->memory),
		.mmap_size = user_ring_size(ring),
		.entries = ring->entries,
		.stride = ring->stride,
	};
}

int softib_read_resize_step(struct ib_udata *udata)
{
	struct softib_resize_req request;
	int err;

	/* No kernel user resizes a queue. */
	if (!udata)
		return -EOPNOTSUPP;
	err = softib_copy_from_udata(udata, &request, sizeof(request));
	if (err)
		return err;
	return request.reserved || request.step > SOFTIB_RESIZE_COMMIT ? -EOPNOTSUPP : request.step;
}

void softib_pending_ring_free(struct softib_pending_ring *pending_ring)
{
	softib_ring_close(&pending_ring->ring);
	softib_ring_free(&pending_ring->ring, pending_ring->mapping);
}

int softib_pending_ring_alloc(struct softib_pending_ring *pending_ring,
			      struct softib_runner *runner, u32 entries, u32 stride,
			      struct ib_udata *udata)
{
	struct softib_resize_resp response;
	struct softib_pending_ring other = {};
	int err;

	err = softib_ring_alloc(&other.ring, entries, stride, udata, &other.mapping);
	if (err)
		return err;
	response.ring = softib_ring_describe(&other.ring, other.mapping);
	err = softib_copy_to_udata(udata, &response, sizeof(response));
	if (!err) {
		softib_runner_lock(runner);
		swap(*pending_ring, other);
		softib_runner_unlock(runner);
	}
	softib_pending_ring_free(&other);
	return err;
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

int softib_copy_from_udata(struct ib_udata *udata, void *request, size_t size)
{
	if (udata->inlen < size)
		return -EINVAL;
	if (ib_copy_from_udata(request, udata, size))
		return -EFAULT;
	return ib_is_udata_cleared(udata, size, udata->inlen - size) ? 0 : -EOPNOTSUPP;
}

int softib_copy_to_udata(struct ib_udata *udata, const void *response, size_t size)
{
	if (udata->outlen < size)
		return -EINVAL;
	if (!ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	return ib_copy_to_udata(udata, (void *)response, size);
}
