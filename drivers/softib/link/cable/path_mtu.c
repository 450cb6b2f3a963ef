// SPDX-License-Identifier: GPL-2.0
/*
 * Path MTU discovery by probing (RFC 8899). A cable starts at SOFTIB_BASE_MTU, and uses a larger
 * size once a padded frame of that size has reached the peer. retry.c notices when long frames stop
 * arriving, and restarts the search.
 */
#include <linux/minmax.h>
#include <linux/string.h>

#include "link/cable/cable.h"

#define MAX_PROBES	3
/* A search that has ended below the limit is repeated after this time. */
#define RAISE_TIME	(30ULL * NSEC_PER_SEC)

static void set_size(struct softib_cable *cable, u32 size)
{
	cable->path_mtu.size = size;
	softib_framer_set_mtu(cable, size);
}

static void try_size(struct softib_cable *cable, u32 size)
{
	struct softib_path_mtu *path = &cable->path_mtu;

	path->trying = size > path->size ? size : 0;
	path->failures = 0;
	path->is_awaited = false;
	path->search_at = softib_cable_now(cable) + RAISE_TIME;
}

/* The limit goes first, since most paths carry it. Then the search is binary. */
static void try_next(struct softib_cable *cable)
{
	const struct softib_path_mtu *path = &cable->path_mtu;

	try_size(cable, path->too_big > path->limit ? path->limit :
			(path->size + path->too_big) / 2);
}

void softib_path_mtu_restart(struct softib_cable *cable)
{
	struct softib_path_mtu *path = &cable->path_mtu;
	u32 previous = path->size;

	path->limit = min_t(u32, cable->carrier_mtu, cable->peer_mtu);
	path->too_big = path->limit + 1;
	set_size(cable, SOFTIB_BASE_MTU);
	/* The frames may have been lost by chance, and then the previous size is soon confirmed. */
	try_size(cable, previous > SOFTIB_BASE_MTU ? previous : path->limit);
}

void softib_path_mtu_update_limit(struct softib_cable *cable)
{
	struct softib_path_mtu *path = &cable->path_mtu;
	u32 limit = min_t(u32, cable->carrier_mtu, cable->peer_mtu);

	if (limit == path->limit)
		return;
	path->limit = limit;
	path->too_big = limit + 1;
	if (path->size > limit)
		set_size(cable, limit);
	try_next(cable);
}

void softib_path_mtu_run(struct softib_cable *cable)
{
	struct softib_path_mtu *path = &cable->path_mtu;
	struct softib_frame *frame;

	/* One byte more tells whether the path has grown, at the cost of few lost frames. */
	if (!path->trying && path->size < path->limit &&
	    softib_cable_now(cable) >= path->search_at) {
		path->too_big = path->limit + 1;
		try_size(cable, path->size + 1);
	}
	if (!path->trying || path->is_awaited)
		return;
	frame = softib_cable_alloc(cable, path->trying - softib_cable_tag_len(cable));
	if (!frame)
		return;
	memset(frame->data, 0, frame->len);
	path->serial = softib_retry_next_serial(cable);
	if (!path->failures)
		path->first_serial = path->serial;
	path->is_awaited = true;
	((struct softib_mtu_probe *)frame->data)->serial = cpu_to_be32(path->serial);
	softib_cable_send_to_peer(cable, frame, SOFTIB_FRAME_MTU_PROBE, 0);
	/* The answer to the short probe that follows shows whether this one has arrived. */
	cable->prober.probe_due = true;
}

bool softib_path_mtu_rcv_status(struct softib_cable *cable, const struct softib_status *status)
{
	struct softib_path_mtu *path = &cable->path_mtu;

	if (!path->is_awaited)
		return false;
	/* An earlier probe of this size, which the short one has overtaken, counts too. */
	if (be32_to_cpu(status->mtu_probe) - path->first_serial <=
	    path->serial - path->first_serial) {
		set_size(cable, path->trying);
		try_next(cable);
		return true;
	}
	if (!softib_before(path->serial, be32_to_cpu(status->echo)))
		return false;
	path->is_awaited = false;
	if (++path->failures == MAX_PROBES) {
		path->too_big = path->trying;
		try_next(cable);
	}
	return true;
}
