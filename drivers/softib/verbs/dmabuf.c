// SPDX-License-Identifier: GPL-2.0
/*
 * MRs over dma-bufs. The engine is a CPU, so it uses the exporter's kernel mapping and no DMA
 * addresses. It cannot wait for an exporter, so CPU access lasts as long as the MR.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/module.h>

#include "compat.h"
#include "verbs/objects.h"

SOFTIB_IMPORT_NS(DMA_BUF);

struct softib_dmabuf {
	struct dma_buf *buffer;
	struct dma_buf_attachment *pin;		/* only if the exporter can move its buffers */
	struct iosys_map map;
	enum dma_data_direction direction;
	bool is_accessed;
};

static const struct dma_buf_attach_ops pinned_importer = { SOFTIB_PINNED_IMPORTER_OPS };

static int pin(struct softib_dmabuf *dmabuf, struct ib_device *ibdev)
{
	struct dma_buf_attachment *attachment;
	int err;

	if (!dmabuf->buffer->ops->pin)
		return 0;
	attachment = dma_buf_dynamic_attach(dmabuf->buffer, ibdev->dev.parent, &pinned_importer,
					    NULL);
	if (IS_ERR(attachment))
		return PTR_ERR(attachment);
	dma_resv_lock(dmabuf->buffer->resv, NULL);
	err = dma_buf_pin(attachment);
	dma_resv_unlock(dmabuf->buffer->resv);
	if (err)
		dma_buf_detach(dmabuf->buffer, attachment);
	else
		dmabuf->pin = attachment;
	return err;
}

/*
 * On Linux 6.12, udmabuf maps the first page of a huge page in place of each of its others. So a
 * first page is trusted only if the second follows it.
 */
static bool mismaps_huge_page(const struct softib_dmabuf *dmabuf)
{
	const void *end = dmabuf->map.vaddr + dmabuf->buffer->size;

	if (!is_vmalloc_addr(dmabuf->map.vaddr))
		return false;
	for (const void *at = dmabuf->map.vaddr; at < end; at += PAGE_SIZE) {
		struct page *page = vmalloc_to_page(at);
		const void *next = at + PAGE_SIZE;

		if (page && PageHead(page) &&
		    (next >= end || vmalloc_to_pfn(next) != page_to_pfn(page) + 1))
			return true;
	}
	return false;
}

static int map(struct softib_dmabuf *dmabuf, struct ib_device *ibdev)
{
	int err;

	if (!dmabuf->buffer->ops->vmap)
		return -EOPNOTSUPP;
	err = pin(dmabuf, ibdev) ?: dma_buf_vmap_unlocked(dmabuf->buffer, &dmabuf->map);
	if (err)
		return err;
	/* I/O memory needs its own accessors, and has no atomics. */
	if (dmabuf->map.is_iomem || mismaps_huge_page(dmabuf))
		return -EOPNOTSUPP;
	err = dma_buf_begin_cpu_access(dmabuf->buffer, dmabuf->direction);
	dmabuf->is_accessed = !err;
	return err;
}

void softib_dmabuf_release(struct softib_dmabuf *dmabuf)
{
	struct dma_buf *buffer = dmabuf->buffer;

	if (dmabuf->is_accessed)
		dma_buf_end_cpu_access(buffer, dmabuf->direction);
	if (iosys_map_is_set(&dmabuf->map))
		dma_buf_vunmap_unlocked(buffer, &dmabuf->map);
	if (dmabuf->pin) {
		dma_resv_lock(buffer->resv, NULL);
		dma_buf_unpin(dmabuf->pin);
		dma_resv_unlock(buffer->resv);
		dma_buf_detach(buffer, dmabuf->pin);
	}
	dma_buf_put(buffer);
	kfree(dmabuf);
}

static int import(struct softib_ib_mr *mr, struct ib_device *ibdev, int fd, u64 offset)
{
	bool is_writable = ib_access_writable(mr->core.access);
	struct dma_buf *buffer = dma_buf_get(fd);
	struct softib_dmabuf *dmabuf;

	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	dmabuf = kzalloc(sizeof(*dmabuf), GFP_KERNEL_ACCOUNT);
	if (!dmabuf) {
		dma_buf_put(buffer);
		return -ENOMEM;
	}
	dmabuf->buffer = buffer;
	dmabuf->direction = is_writable ? DMA_BIDIRECTIONAL : DMA_FROM_DEVICE;
	mr->memory.dmabuf = dmabuf;
	if (offset > buffer->size || mr->core.length > buffer->size - offset)
		return -EINVAL;
	return map(dmabuf, ibdev) ?: softib_mr_set_contiguous(&mr->core, dmabuf->map.vaddr, offset);
}

static struct ib_mr *reg_user_mr_dmabuf(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova,
					int fd, int access, SOFTIB_REG_DMABUF_CALLER)
{
	struct softib_ib_mr *mr = softib_mr_alloc(ibpd);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	return softib_mr_finish(ibpd, mr, softib_mr_describe(&mr->core, length, iova, access) ?:
					  import(mr, ibpd->device, fd, offset));
}

const struct ib_device_ops softib_dmabuf_ops = {
	.reg_user_mr_dmabuf = reg_user_mr_dmabuf,
};
