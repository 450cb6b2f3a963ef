/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rate limits and congestion control for an HCA's QPs:
 *
 *   throttle.c  applies ceilings, static rates and congestion control table delays
 *   becn.c      InfiniBand congestion control: FECN, BECN and the table index
 *   dcqcn.c     RoCE congestion control: ECN marks and CNPs
 *   cwnd.c      the RC congestion window on RoCE, declared in rc/rc.h
 */
#ifndef SOFTIB_CC_CC_H
#define SOFTIB_CC_CC_H

#include "mgmt/agent.h"
#include "transport/qp.h"

/* Charges @packet, which is about to be sent, to the rate limits of its QP and its SL. */
void softib_throttle_charge(struct softib_qp *qp, const struct softib_packet *packet);

/* Handles a packet with FECN or BECN set. True if it is a CNP, which is not processed further. */
bool softib_becn_rcv(struct softib_qp *qp, const struct softib_packet *packet);
/* Turns @packet, whose addresses are already filled in, into an InfiniBand CNP. */
void softib_becn_make_cnp(struct softib_port *port, struct softib_packet *packet);
/* The entry of the congestion control table that applies to @qp now. */
u16 softib_becn_delay(struct softib_qp *qp);

/* Handles a RoCE packet's ECN mark, or a CNP. True for a CNP, which is not processed further. */
bool softib_dcqcn_rcv(struct softib_qp *qp, const struct softib_packet *packet);
void softib_dcqcn_build_cnp(struct softib_qp *qp, struct softib_packet *packet);
void softib_dcqcn_charge(struct softib_qp *qp, u32 length);

/* Returns the port's congestion settings, or NULL if BECNs have no effect on it. */
static inline struct softib_congestion_settings *
softib_cc_settings_of(const struct softib_port *port)
{
	struct softib_congestion_settings *settings = port->managed ? port->managed->congestion :
								      NULL;

	return settings && settings->index_limit ? settings : NULL;
}

static inline bool softib_sl_is_throttled(const struct softib_port *port, u8 sl)
{
	const struct softib_congestion_settings *settings = softib_cc_settings_of(port);

	return port->qos.sl_paces[sl].rate || (settings && settings->is_by_sl);
}

static inline bool softib_may_be_throttled(const struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);

	return qp->throttle.pace.rate || port->qos.cable_rate ||
	       port->qos.sl_paces[qp->path.sl].rate || softib_cc_settings_of(port);
}

/* True if a rate limit forbids the QP to send data now. Sets its task to run when it may. */
static inline bool softib_throttle_holds(struct softib_qp *qp)
{
	if (likely(qp->throttle.held_until <= softib_qp_now(qp)))
		return false;
	softib_task_run_by(&qp->task, qp->throttle.held_until);
	return true;
}

#endif
