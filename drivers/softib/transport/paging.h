/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging, as a QP sees it. An access to a page that is not present starts a page fault,
 * which the verbs layer resolves outside the engine. Until then the part of the QP that made the
 * access is parked, and afterwards it makes the access again.
 */
#ifndef SOFTIB_TRANSPORT_PAGING_H
#define SOFTIB_TRANSPORT_PAGING_H

#include "transport/mr/mr.h"
#include "wire/packet.h"

struct softib_qp;

/* The four parts of a QP that access memory. Each is parked by itself. */
enum softib_qp_part {
	SOFTIB_TX_REQUESTS,	/* the requester reads the payload of a SEND or WRITE */
	SOFTIB_TX_RESPONSES,	/* the responder reads the data of a READ or VERIFY */
	SOFTIB_RX_REQUESTS,	/* the responder executes a request, or UD receives a datagram */
	SOFTIB_RX_RESPONSES,	/* the completer places the response to a READ or atomic */
	SOFTIB_QP_PARTS
};

enum softib_page_fault_state {
	SOFTIB_PAGE_FAULT_PENDING,
	SOFTIB_PAGE_FAULT_RESOLVED,
	SOFTIB_PAGE_FAULT_FAILED,	/* the process has no such memory, or lacks the right */
};

/* A page fault. The verbs layer sets @state with a release, and then kicks the QP's task. */
struct softib_page_fault {
	enum softib_page_fault_state state;
};

struct softib_page_wait {
	struct softib_page_fault *fault;	/* NULL unless the part waits for one */
	u64 resume_at;		/* the part stays parked until then, even without a fault */
	u64 address;		/* of the access that faulted last */
	bool has_failed;	/* that access is to be refused */
	bool has_faulted;	/* no fault is injected until an access has succeeded */

	/* The packets that have arrived for a parked part, in order. */
	struct list_head held;
	u32 held_bytes;
	u64 hold_until;
	bool is_dropping;	/* those were discarded, as are all others until the part resumes */
};

void softib_paging_init(struct softib_qp *qp);
/* Abandons the QP's page faults, and discards its held packets. */
void softib_paging_reset(struct softib_qp *qp);
/* The slow path of softib_qp_may_access(). */
bool softib_paging_check(struct softib_qp *qp, enum softib_qp_part part, bool is_mapped,
			 const struct softib_odp_access *access, u32 wanted);
/* Parks @part until the next turn of the QP's task. */
void softib_paging_yield(struct softib_qp *qp, enum softib_qp_part part);
/* Keeps a copy of @packet, which has arrived for the parked @part, or drops it if it cannot. */
void softib_paging_hold(struct softib_qp *qp, enum softib_qp_part part,
			const struct softib_packet *packet);
/* From the QP's task: resumes each part whose wait has ended, and delivers its held packets. */
void softib_paging_resume(struct softib_qp *qp);

#endif
