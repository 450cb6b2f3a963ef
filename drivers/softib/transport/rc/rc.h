/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reliable services, RC and XRC, in the order in which a message meets them:
 *
 *   linger.c     decides whether a post needs a doorbell
 *   requester.c  sends requests
 *   window.c     bounds how many are in flight
 *   responder.c  carries them out
 *   atomic.c     carries out those on one word
 *   verify.c     works out digests
 *   replier.c    sends acknowledgments and READ responses
 *   keepalive.c  keeps a peer waiting whose answers are behind those of others
 *   piggyback.c  holds an acknowledgment back for a reply
 *   completer.c  takes those in, and completes or goes back
 *   timeout.c    says how long to wait for them
 */
#ifndef SOFTIB_RC_RC_H
#define SOFTIB_RC_RC_H

#include "transport/connected.h"

/* The send ring is empty. True if the engine will look again by itself. */
bool softib_linger(struct softib_qp *qp);
void softib_linger_note_request(struct softib_qp *qp);

void softib_requester_start(struct softib_qp *qp, u32 psn);
bool softib_requester_is_ready(struct softib_qp *qp);
/* For a QP that has requests, and is not in line for the link. */
enum softib_wait softib_requester_wait(const struct softib_qp *qp);
/* Each builder returns false if it met an error instead. */
bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet);

void softib_window_init(struct softib_qp *qp);
/* The others are for a QP that may lose packets. */
void softib_window_note_asking(struct softib_qp *qp);
void softib_window_note_progress(struct softib_qp *qp, u32 psn);
void softib_window_note_loss(struct softib_qp *qp);
void softib_window_note_silence(struct softib_qp *qp);
u64 softib_window_resend_delay(const struct softib_qp *qp);

/*
 * A QP in Error is silent. But if a bind has put it there, it refuses the peer's next request if
 * that is for the window, as rdma-unit-test expects of ConnectX. True if @packet is that request.
 */
bool softib_responder_owes_nak(const struct softib_qp *qp, const struct softib_packet *packet);
void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Answers @psn with a fatal NAK, and fails the QP for the refusal noted last. */
void softib_responder_refuse(struct softib_qp *qp, u32 psn, u8 syndrome);

/* Both return a syndrome. */
u8 softib_atomic_carry_out(struct softib_qp *qp, const struct softib_packet *packet);
u8 softib_atomic_write(struct softib_qp *qp, const struct softib_packet *packet);
/* What the atomic of @psn found in memory. False if that is forgotten. */
bool softib_atomic_recall(const struct softib_qp *qp, u32 psn, u64 *original);

/* Covers the next slice of @read. False if its memory has gone. */
bool softib_verify_answer(struct softib_qp *qp, struct softib_read *read,
			  struct softib_packet *packet);

bool softib_replier_build(struct softib_qp *qp, struct softib_packet *packet);
/* Repeats the ACK of all that precedes the oldest answer owed. */
void softib_replier_build_keepalive(struct softib_qp *qp, struct softib_packet *packet);
/* Drops all that the responder owes. */
void softib_responder_fall_silent(struct softib_qp *qp);
/* Tells a starved peer of new receives. */
void softib_responder_check_credit(struct softib_qp *qp);

/* The responder has begun to owe answers, or sends a packet of them. */
void softib_keepalive_restart(struct softib_qp *qp);
void softib_keepalive_check_timer(struct softib_qp *qp);

/* A message has ended. True if its ACK is to wait. */
bool softib_piggyback_hold(struct softib_qp *qp);
void softib_piggyback_note_reply(struct softib_qp *qp);
void softib_piggyback_check_timer(struct softib_qp *qp);
void softib_piggyback_release_all(struct softib_hca *hca);

void softib_completer_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Completes the oldest requests while they await no peer: local ones, or one that failed. */
void softib_completer_settle(struct softib_qp *qp);
/* Sends again all that is not acknowledged, with a full count of retries. */
void softib_requester_start_over(struct softib_qp *qp);
void softib_requester_check_timers(struct softib_qp *qp);

void softib_requester_restart_ack_timer(struct softib_qp *qp);
void softib_requester_start_resend_timer(struct softib_qp *qp);
/* An ACK has arrived while READs are under way. */
void softib_timeout_note_keepalive(struct softib_qp *qp);
/* The QP's peer or its timeout may have changed. */
void softib_timeout_index_qp(struct softib_qp *qp);
struct softib_port *softib_timeout_take_drop_report(struct softib_port *port,
						    const struct softib_drop_report *report);

static inline bool softib_qp_may_lose(const struct softib_qp *qp)
{
	return softib_qp_port(qp)->is_roce && qp->path.dlid != SOFTIB_ROCE_LID_OWN;
}

/* The READ that is @n places behind the oldest. */
static inline struct softib_read *softib_responder_read(const struct softib_qp *qp, u32 n)
{
	return &qp->resources.reads[(qp->responder.first_read + n) & (qp->resources.size - 1)];
}

/* The latest atomic has the @age 1. */
static inline struct softib_atomic_result *softib_responder_atomic(const struct softib_qp *qp,
								   u32 age)
{
	return &qp->resources.atomics[(qp->responder.next_atomic - age) & (qp->resources.size - 1)];
}

static inline bool softib_responder_owes_only_ack(const struct softib_qp *qp)
{
	return qp->responder.ack_due && !qp->responder.read_count;
}

/* A QP that a request has failed still sends the answers up to its NAK. */
static inline bool softib_rc_is_ready(struct softib_qp *qp)
{
	return qp->responder.ack_due || qp->responder.read_count ||
	       softib_requester_is_ready(qp);
}

/* True if an ACK is due afterwards. */
static inline bool softib_piggyback_release(struct softib_qp *qp)
{
	if (qp->piggyback.held_until)
		qp->responder.ack_due = true;
	qp->piggyback.held_until = 0;
	return qp->responder.ack_due;
}

static inline bool softib_is_requesters_turn(struct softib_qp *qp)
{
	struct softib_responder *responder = &qp->responder;

	softib_piggyback_release(qp);
	if (!responder->read_count)
		return !responder->ack_due;
	responder->answered_last = !(responder->answered_last &&
				     softib_requester_is_ready(qp));
	return !responder->answered_last;
}

static inline bool softib_rc_build(struct softib_qp *qp, struct softib_packet *packet)
{
	if (softib_is_requesters_turn(qp))
		return softib_requester_build(qp, packet);
	return softib_replier_build(qp, packet);
}

static inline void softib_rc_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	bool is_response = packet->traits & SOFTIB_OP_RESPONSE;

	/* An XRC QP is only half of an RC one. */
	if (qp->type == (is_response ? IB_QPT_XRC_TGT : IB_QPT_XRC_INI))
		softib_qp_drop(qp, SOFTIB_DROP_OPCODE);
	else if (is_response)
		softib_completer_receive(qp, packet);
	else
		softib_responder_receive(qp, packet);
	if ((packet->traits & (SOFTIB_OP_RESPONSE | SOFTIB_OP_LAST)) || qp->responder.ack_due)
		softib_sender_wake(qp);
}

#endif
