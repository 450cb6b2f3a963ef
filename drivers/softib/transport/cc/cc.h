/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What slows an HCA's flows down.
 *
 *   throttle.c  ceilings, static rates, and the delays that congestion brings
 *   becn.c      answers FECNs, and keeps the index that BECNs raise
 */
#ifndef SOFTIB_CC_CC_H
#define SOFTIB_CC_CC_H

#include "mgmt/agent.h"
#include "transport/qp.h"

/* @packet is about to leave the port. */
void softib_throttle_charge(struct softib_qp *qp, const struct softib_packet *packet);

/* @packet has FECN or BECN set. True if it is a CNP, which needs nothing more. */
bool softib_becn_rcv(struct softib_qp *qp, const struct softib_packet *packet);
/* Makes @packet, which is addressed, a CNP. */
void softib_becn_make_cnp(struct softib_port *port, struct softib_packet *packet);
/* The entry of the congestion control table that applies to @qp now. */
u16 softib_becn_delay(struct softib_qp *qp);

/* True if @packet is a CNP, which needs nothing more. */
bool softib_dcqcn_rcv(struct softib_qp *qp, const struct softib_packet *packet);
void softib_dcqcn_build_cnp(struct softib_qp *qp, struct softib_packet *packet);
void softib_dcqcn_charge(struct softib_qp *qp, u32 length);

/* NULL unless BECNs have an effect. */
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

/* True if the QP must send no data now. Its task runs when it may. */
static inline bool softib_throttle_holds(struct softib_qp *qp)
{
	if (likely(qp->throttle.held_until <= softib_qp_now(qp)))
		return false;
	softib_task_run_by(&qp->task, qp->throttle.held_until);
	return true;
}

#endif
