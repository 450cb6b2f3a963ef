/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a busy RC or UC connection in a shard, if both of its QPs are in one main engine and its
 * packets meet no queue, rate limit, fault or capture on their way.
 *
 * The checks that a packet's addresses pass at each hop give the same result until something is
 * reconfigured, and that recalls the connection. So they are made once, and in the shard one QP
 * builds a packet and the other receives it directly. The ports are charged at the recall.
 */
#ifndef SOFTIB_TRANSPORT_SHARD_H
#define SOFTIB_TRANSPORT_SHARD_H

#include "transport/hca.h"

/* A QP is considered for a shard each time that the main engine has sent so many packets of it. */
#define SOFTIB_SHARD_AFTER	64
#define SOFTIB_SHARD_MAX_LINKS	8

/* What a QP in a shard uses in place of the state that it otherwise shares with its HCA. */
struct softib_sharded_qp {
	struct softib_qp *qp;
	struct softib_qp *peer;
	struct softib_packet packet;	/* its addresses are filled in once */
	struct softib_mr_cache keys;
	struct softib_progress progress;
	u64 packets;
	u64 bytes;
	u64 counters[SOFTIB_COUNTERS];
	/* The port by which its packets leave on each link. A loopback path has no link. */
	struct softib_port *egress[SOFTIB_SHARD_MAX_LINKS];
	u8 links;
};

/* Moves @qp and its peer to a shard. Returns false, and changes nothing, if they must stay. */
bool softib_qp_enter_shard(struct softib_qp *qp);
/* Asks the main engine to recall @qp, which has work that a shard may not do. */
void softib_qp_leave_shard(struct softib_qp *qp);
/* Called before a key of @hca is bound, registered or invalidated, since shards read its keys. */
void softib_hca_recall(struct softib_hca *hca);

#endif
