/* SPDX-License-Identifier: GPL-2.0 */
/* Tag matching: an SRQ's list of tagged buffers, and the eager and rendezvous protocols. */
#ifndef SOFTIB_TRANSPORT_TAG_MATCHING_H
#define SOFTIB_TRANSPORT_TAG_MATCHING_H

#include <linux/list.h>
#include <rdma/softib-abi.h>

#include "wire/packet.h"

struct softib_qp;
struct softib_srq;

/* The values of enum ibv_tmh_op. */
enum softib_tmh_opcode {
	SOFTIB_TMH_NO_TAG,
	SOFTIB_TMH_RNDV,
	SOFTIB_TMH_FIN,
	SOFTIB_TMH_EAGER,
};

/* The start of a SEND's payload: the tag matching header, and for a rendezvous the RVH. */
struct softib_tm_headers {
	u8 opcode;
	u8 reserved[3];
	__be32 app_ctx;
	__be64 tag;

	__be64 va;
	__be32 rkey;
	__be32 len;
};

#define SOFTIB_TMH_LEN		offsetof(struct softib_tm_headers, va)
/* The module's own send queue for a QP of such an SRQ. A rendezvous takes two entries. */
#define SOFTIB_RNDV_WQES	64

struct softib_tag {
	struct list_head node;
	u64 tag;
	u64 mask;
	u64 wr_id;
	u32 handle;		/* its index, plus SOFTIB_MAX_TAGS for each earlier use */
	bool is_posted;
	u8 num_sge;
	struct softib_sge sge[SOFTIB_MAX_TAG_SGE];
};

/*
 * A tag that is added while the program has yet to see an unexpected message might be the one for
 * that message. So it waits, and matches nothing until the program's count has caught up.
 */
struct softib_tag_list {
	struct list_head active;
	struct list_head waiting;
	struct list_head free;
	u32 unexpected;
	u32 handled;		/* how many of those the program has reported */
	u32 size;
	struct softib_tag tags[];
};

enum softib_tm_kind {
	SOFTIB_TM_NONE,
	SOFTIB_TM_NO_TAG,
	SOFTIB_TM_UNEXPECTED,
	SOFTIB_TM_EAGER,
	SOFTIB_TM_RNDV,
	SOFTIB_TM_RNDV_INCOMPLETE,	/* matched, but left to the program */
};

/* What the headers of the message that a QP is receiving have decided. */
struct softib_tm_message {
	u8 kind;		/* enum softib_tm_kind */
	bool is_match_reported;
	u32 app_ctx;
	u64 tag;
};

/* Returns a list for @size tags, to be freed with kvfree(), or NULL. May sleep. */
struct softib_tag_list *softib_tag_list_alloc(u32 size);
/*
 * Executes a list operation on a tag matching SRQ. An addition sets *@handle, or returns -ENOMEM if
 * the list is full.
 */
int softib_tm_execute(struct softib_srq *srq, const struct softib_tag_op *op, u32 *handle);

/* The rest is internal to the transport layer. */

/*
 * Takes the buffer for the message that @packet begins: a tagged one, or else a WQE of the SRQ.
 * Sets @data to the bytes that belong there. Returns the AETH syndrome.
 */
u8 softib_tm_take(struct softib_qp *qp, const struct softib_packet *packet, struct kvec *data);
/* Adds to the CQE of a message whose kind is not SOFTIB_TM_NONE. */
void softib_tm_complete_receive(struct softib_qp *qp, struct softib_cqe *cqe);
/* Converts the CQE of a rendezvous's READ or FIN. Returns false if it is not to be written. */
bool softib_tm_complete_send(struct softib_qp *qp, struct softib_cqe *cqe);

#endif
