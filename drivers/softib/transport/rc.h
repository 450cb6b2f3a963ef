/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reliable connection service, in the order in which a message meets it:
 *
 *   linger.c     decides whether a post needs a doorbell
 *   requester.c  sends requests
 *   responder.c  carries them out
 *   replier.c    sends acknowledgments and READ responses
 *   piggyback.c  holds an acknowledgment back for a reply
 *   completer.c  takes those in, and completes or goes back
 */
#ifndef SOFTIB_TRANSPORT_RC_H
#define SOFTIB_TRANSPORT_RC_H

#include "transport/qp.h"

/* The send ring is empty. True if the engine will look again by itself. */
bool softib_linger(struct softib_qp *qp);
void softib_linger_note_request(struct softib_qp *qp);

void softib_requester_start(struct softib_qp *qp, u32 psn);
bool softib_requester_is_ready(struct softib_qp *qp);
/* Each builder returns false if it met an error instead. */
bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet);

void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Answers @psn with a fatal NAK, and fails the QP. */
void softib_responder_refuse(struct softib_qp *qp, u32 psn, u8 syndrome);

bool softib_replier_build(struct softib_qp *qp, struct softib_packet *packet);
/* Tells a starved peer of new receives. */
void softib_responder_check_credit(struct softib_qp *qp);

/* A message has ended. True if its ACK is to wait. */
bool softib_piggyback_hold(struct softib_qp *qp);
void softib_piggyback_note_request(struct softib_qp *qp);
/* True if an ACK is due afterwards. */
bool softib_piggyback_release(struct softib_qp *qp);
void softib_piggyback_check_timer(struct softib_qp *qp);

void softib_completer_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Fails the QP if its oldest request has met a local error. */
void softib_completer_check_failed(struct softib_qp *qp);
void softib_requester_restart_ack_timer(struct softib_qp *qp);
void softib_requester_check_timers(struct softib_qp *qp);

static inline u32 softib_rc_mtu(const struct softib_qp *qp)
{
	return BIT(softib_mtu_shift(qp->attr.path_mtu));
}

/* An empty message takes a packet too. */
static inline u32 softib_rc_packets(const struct softib_qp *qp, u32 length)
{
	return length ? ((length - 1) >> softib_mtu_shift(qp->attr.path_mtu)) + 1 : 1;
}

static inline u32 softib_rc_offset(const struct softib_qp *qp,
				   const struct softib_request *request, u32 psn)
{
	return (psn - request->first_psn) << softib_mtu_shift(qp->attr.path_mtu);
}

static inline bool softib_consumes_receive(u8 opcode)
{
	return opcode != SOFTIB_WR_RDMA_WRITE && opcode != SOFTIB_WR_RDMA_READ;
}

/* The READ that is @n places behind the oldest. */
static inline struct softib_read *softib_responder_read(struct softib_responder *responder,
							u32 n)
{
	return &responder->reads[(responder->first_read + n) % SOFTIB_MAX_READS];
}

static inline bool softib_responder_owes_only_ack(const struct softib_qp *qp)
{
	return qp->responder.ack_due && !qp->responder.read_count;
}

static inline void softib_responder_fall_silent(struct softib_qp *qp)
{
	qp->piggyback.held_until = 0;
	qp->responder.ack_due = false;
	qp->responder.read_count = 0;
}

/* A QP that a request has failed still sends the answers up to its NAK. */
static inline bool softib_rc_is_ready(struct softib_qp *qp)
{
	return qp->responder.ack_due || qp->responder.read_count ||
	       softib_requester_is_ready(qp);
}

bool softib_rc_build(struct softib_qp *qp, struct softib_packet *packet);
void softib_rc_receive(struct softib_qp *qp, const struct softib_packet *packet);

#endif
