// SPDX-License-Identifier: GPL-2.0
/* A dma-buf exporter that logs each call, to show what an MR asks of it and in which order. */
#include <linux/dma-buf.h>
#include <linux/fdtable.h>
#include <linux/module.h>
#include "link.h"

#ifdef HAVE_UNQUOTED_NS
MODULE_IMPORT_NS(DMA_BUF);
#else
MODULE_IMPORT_NS("DMA_BUF");
#endif

enum { STATIC, MOVABLE, NO_VMAP, IO_MEMORY, PIN_FAILS, ACCESS_FAILS };

/* The last reference is dropped by a worker, so this must outlive a case that fails. */
static struct {
	long variant;
	void *memory;
	int fd;
	enum dma_data_direction direction;
	char log[128];
	bool is_released;
} exporter;

static int log_call(const char *name, long failing_variant)
{
	strlcat(exporter.log, name, sizeof(exporter.log));
	return exporter.variant == failing_variant ? -EIO : 0;
}

static int on_attach(struct dma_buf *buffer, struct dma_buf_attachment *attachment)
{
	return log_call(" attach", -1);
}

static void on_detach(struct dma_buf *buffer, struct dma_buf_attachment *attachment)
{
	log_call(" detach", -1);
}

static int on_pin(struct dma_buf_attachment *attachment)
{
	return log_call(" pin", PIN_FAILS);
}

static void on_unpin(struct dma_buf_attachment *attachment)
{
	log_call(" unpin", -1);
}

static int map_for_cpu(struct dma_buf *buffer, struct iosys_map *map)
{
	if (exporter.variant == IO_MEMORY)
		iosys_map_set_vaddr_iomem(map, (void __force __iomem *)exporter.memory);
	else
		iosys_map_set_vaddr(map, exporter.memory);
	return log_call(" vmap", -1);
}

static void unmap_for_cpu(struct dma_buf *buffer, struct iosys_map *map)
{
	log_call(" vunmap", -1);
}

static int begin_cpu_access(struct dma_buf *buffer, enum dma_data_direction direction)
{
	exporter.direction = direction;
	return log_call(" begin", ACCESS_FAILS);
}

static int end_cpu_access(struct dma_buf *buffer, enum dma_data_direction direction)
{
	return log_call(direction == exporter.direction ? " end" : " end-in-other-direction", -1);
}

static struct sg_table *map_for_dma(struct dma_buf_attachment *attachment,
				    enum dma_data_direction direction)
{
	log_call(" map", -1);
	return ERR_PTR(-EIO);
}

static void unmap_for_dma(struct dma_buf_attachment *attachment, struct sg_table *table,
			  enum dma_data_direction direction)
{
}

static void release(struct dma_buf *buffer)
{
	WRITE_ONCE(exporter.is_released, true);
}

#define COMMON_OPS								\
	.attach = on_attach, .detach = on_detach, .release = release,		\
	.map_dma_buf = map_for_dma, .unmap_dma_buf = unmap_for_dma,		\
	.begin_cpu_access = begin_cpu_access, .end_cpu_access = end_cpu_access
#define VMAP_OPS	.vmap = map_for_cpu, .vunmap = unmap_for_cpu

static const struct dma_buf_ops no_vmap_ops = { COMMON_OPS };
static const struct dma_buf_ops static_ops = { COMMON_OPS, VMAP_OPS };
static const struct dma_buf_ops movable_ops = {
	COMMON_OPS, VMAP_OPS, .pin = on_pin, .unpin = on_unpin,
};

static void export(long variant, void *memory)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *buffer;

	exporter = (typeof(exporter)){ .variant = variant, .memory = memory };
	info.ops = variant == STATIC ? &static_ops :
		   variant == NO_VMAP ? &no_vmap_ops : &movable_ops;
	info.priv = &exporter;
	info.size = LINK_BUFFER;
	info.flags = O_RDWR;
	buffer = require_pointer(dma_buf_export(&info));
	exporter.fd = dma_buf_fd(buffer, O_CLOEXEC);
	if (exporter.fd < 0)
		dma_buf_put(buffer);
	require(exporter.fd >= 0);
}

/* Only uverbs calls this verb, so the test does what uverbs would. It closes the descriptor. */
static struct ib_mr *register_export(struct ib_pd *pd)
{
	const struct ib_device_ops *ops = &pd->device->ops;
	struct ib_mr *mr;

#ifdef HAVE_REG_MR_DMAH
	mr = ops->reg_user_mr_dmabuf(pd, 0, LINK_BUFFER, 0, exporter.fd, LINK_ACCESS, NULL, NULL);
#else
	mr = ops->reg_user_mr_dmabuf(pd, 0, LINK_BUFFER, 0, exporter.fd, LINK_ACCESS, NULL);
#endif
	close_fd(exporter.fd);
	if (!IS_ERR(mr)) {
		mr->device = pd->device;
		mr->pd = pd;
	}
	return mr;
}

static void deregister(void *slot)
{
	struct ib_mr *mr = *(struct ib_mr **)slot;

	if (!IS_ERR_OR_NULL(mr))
		mr->device->ops.dereg_mr(mr, NULL);
	*(struct ib_mr **)slot = NULL;
}

static struct ib_mr **register_until_end(struct end *end, long variant)
{
	struct ib_mr **slot = test_alloc(sizeof(*slot));

	export(variant, end->buffer);
	*slot = register_export(end->pd);
	test_defer(deregister, slot);
	return slot;
}

static void require_calls(const char *expected)
{
	require_that(!strcmp(exporter.log, expected), "the calls were '%s', not '%s'", exporter.log,
		     expected);
	exporter.log[0] = '\0';
}

static void calls_bracket_the_mr(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	struct ib_mr **mr = register_until_end(far, variant);

	require_pointer(*mr);
	require_equal(exporter.direction, DMA_BIDIRECTIONAL);
	require_ok(end_rdma(near, IB_WR_RDMA_WRITE, near->buffer, LINK_BUFFER, 0, (*mr)->rkey));
	require_same(far->buffer, near->buffer, LINK_BUFFER);
	require_calls(variant == MOVABLE ? " attach pin vmap begin" : " vmap begin");
	require(!READ_ONCE(exporter.is_released));

	deregister(mr);
	require_soon(READ_ONCE(exporter.is_released));
	require_calls(variant == MOVABLE ? " end vunmap unpin detach" : " end vunmap");
}

static void refusal_leaves_nothing(long variant)
{
	static const struct {
		int error;
		const char *calls;
	} outcomes[] = {
		[NO_VMAP]	= { -EOPNOTSUPP, "" },
		[IO_MEMORY]	= { -EOPNOTSUPP, " attach pin vmap vunmap unpin detach" },
		[PIN_FAILS]	= { -EIO, " attach pin detach" },
		[ACCESS_FAILS]	= { -EIO, " attach pin vmap begin vunmap unpin detach" },
	};
	struct ib_mr **mr = register_until_end(&link_open_rc()->far, variant);

	require_equal(PTR_ERR_OR_ZERO(*mr), outcomes[variant].error);
	require_soon(READ_ONCE(exporter.is_released));
	require_calls(outcomes[variant].calls);
}

const struct test_case dmabuf_cases[] = {
	{ "a dma-buf is mapped for as long as its MR lasts", calls_bracket_the_mr, STATIC },
	{ "a dma-buf that can move is also pinned", calls_bracket_the_mr, MOVABLE },
	{ "a dma-buf without vmap is refused", refusal_leaves_nothing, NO_VMAP },
	{ "a dma-buf in I/O memory is refused", refusal_leaves_nothing, IO_MEMORY },
	{ "a failing pin leaves nothing", refusal_leaves_nothing, PIN_FAILS },
	{ "a failing begin_cpu_access leaves nothing", refusal_leaves_nothing, ACCESS_FAILS },
	{}
};
