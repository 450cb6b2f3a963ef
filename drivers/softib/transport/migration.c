// SPDX-License-Identifier: GPL-2.0
/*
 * Automatic path migration. A QP in the Rearm state clears MigReq in its packets, and becomes Armed
 * when it receives a packet with MigReq clear. Either side may then migrate, and the other follows
 * at the first packet with MigReq set. packet->armed is the inverse of MigReq.
 */
#include "transport/rc/rc.h"

void softib_migrate(struct softib_qp *qp)
{
	const struct softib_alternate *alternate = &qp->alternate;

	softib_qp_unschedule_send(qp);
	qp->port = &qp->hca->ports[alternate->path.port_number - 1];
	qp->path = alternate->path;
	qp->attr.pkey_index = alternate->pkey_index;
	qp->attr.timeout = alternate->timeout;
	qp->alternate = (struct softib_alternate){ .awaits_peer = true };
	softib_qp_hash_by_peer(qp);
	if (softib_qp_is_reliable(qp)) {
		softib_requester_resend_all(qp);
		/*
		 * Send an ACK to carry MigReq. If this QP has no request to send, the peer would
		 * otherwise migrate only after running out of retries.
		 */
		qp->responder.ack_due = qp->type != IB_QPT_XRC_INI;
	}
	softib_task_schedule(&qp->task);
	softib_qp_count(qp, SOFTIB_PATH_MIGRATIONS);
	softib_qp_event(qp, IB_EVENT_PATH_MIG);
}

static bool arrived_on(const struct softib_path *path, u16 pkey_index,
		       const struct softib_port *port, const struct softib_packet *packet)
{
	return port->number == path->port_number && softib_path_matches(path, port, packet) &&
	       softib_pkeys_match(port->addr.pkeys[pkey_index], packet->pkey) &&
	       !((packet->dlid ^ path->path_bits) & softib_port_path_mask(port));
}

bool softib_follow_migration(struct softib_qp *qp, const struct softib_port *port,
			     const struct softib_packet *packet)
{
	if (!arrived_on(&qp->alternate.path, qp->alternate.pkey_index, port, packet)) {
		if (!qp->alternate.reported_error)
			softib_qp_event(qp, IB_EVENT_PATH_MIG_ERR);
		qp->alternate.reported_error = true;
		return false;
	}
	softib_migrate(qp);
	return true;
}

/*
 * A program may rearm right after a migration, but the QP keeps MigReq set in its packets, and is
 * not Armed, until the peer has migrated too.
 */
void softib_migration_rcv(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_alternate *alternate = &qp->alternate;

	/*
	 * The peer has migrated if it sets MigReq or uses exactly the new path. Packets on the old
	 * path may still be accepted, for example if only the SL differs.
	 */
	if (!packet->armed ||
	    (packet->sl == qp->path.sl &&
	     arrived_on(&qp->path, qp->attr.pkey_index, softib_qp_port(qp), packet)))
		alternate->awaits_peer = false;
	if (packet->armed && !alternate->awaits_peer && alternate->state == IB_MIG_REARM)
		alternate->state = IB_MIG_ARMED;
}
