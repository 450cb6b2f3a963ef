// SPDX-License-Identifier: GPL-2.0
/*
 * InfiniBand congestion control in an HCA. A packet with FECN set is answered with a BECN, in an
 * ACK or a CNP. Each BECN received raises the index (CCTI) into the congestion control table, whose
 * entry gives the delay between packets.
 */
#include "transport/cc/cc.h"

/*
 * Returns the CCTI of the QP or of its SL. It falls by one in each CCTI_Timer period, down to
 * CCTI_Min. No timer runs: the decrease is computed here from the elapsed time.
 */
static struct softib_cct_index *current_index(struct softib_qp *qp, u8 sl)
{
	const struct softib_congestion_settings *settings =
		softib_cc_settings_of(softib_qp_port(qp));
	const struct softib_ca_cong_entry *entry = &settings->entries[sl];
	struct softib_cct_index *index =
		settings->is_by_sl ? &qp->port->sl_indices[sl] : &qp->throttle.index;
	u64 period = (u64)entry->timer << SOFTIB_CC_TICK_SHIFT;
	u64 now = softib_qp_now(qp);

	if (index->value <= entry->ccti_min || !period) {
		index->since = now;
	} else if (now - index->since >= period) {
		u64 periods = div64_u64(now - index->since, period);

		index->value -= min_t(u64, periods, index->value);
		index->since += periods * period;
	}
	index->value = min_t(u16, max_t(u16, index->value, entry->ccti_min), settings->index_limit);
	return index;
}

u16 softib_becn_delay(struct softib_qp *qp)
{
	return softib_cc_settings_of(softib_qp_port(qp))
		->table[current_index(qp, qp->path.sl)->value];
}

static u8 logged_service(const struct softib_qp *qp)
{
	return softib_qp_is_reliable(qp) ? 0 : qp->service >> 5;
}

static void slow_down(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_congestion_settings *settings = softib_cc_settings_of(softib_qp_port(qp));
	u8 sl = qp->service == SOFTIB_UD ? packet->sl : qp->path.sl;
	const struct softib_congestion_event event = {
		.time = softib_congestion_time(softib_qp_now(qp)),
		.local_qpn = qp->number,
		.remote_qpn = qp->attr.dest_qpn,
		.slid = packet->dlid,
		.dlid = packet->slid,
		.sl = sl,
		.service = logged_service(qp),
	};
	const struct softib_ca_cong_entry *entry;
	struct softib_cct_index *index;

	softib_qp_count(qp, SOFTIB_BECNS_RX);
	softib_qp_port(qp)->lane_counters[SOFTIB_SL_BECNS_RX][packet->sl]++;
	if (!settings)
		return;
	entry = &settings->entries[sl];
	index = current_index(qp, sl);
	index->value = min_t(u16, index->value + entry->increase, settings->index_limit);
	if (entry->trigger && index->value >= entry->trigger)
		softib_congestion_log(settings, &event);
}

void softib_becn_make_cnp(struct softib_port *port, struct softib_packet *packet)
{
	softib_count(port, SOFTIB_CNPS_TX);
	packet->opcode = SOFTIB_OPCODE_CNP;
	packet->becn = true;
	packet->psn = 0;
}

/*
 * A UD QP has no path to the sender, so the CNP is addressed from @packet and queued on the port.
 */
static void send_ud_cnp(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_packet cnp = {
		.dlid = packet->slid,
		.slid = packet->dlid,
		.sl = packet->sl,
		.pkey = softib_qp_port(qp)->addr.pkeys[qp->attr.pkey_index],
		.dest_qpn = be32_to_cpu(packet->deth.source_qpn) & SOFTIB_24_BITS,
		.global = packet->global,
		.grh = packet->grh,
	};

	swap(cnp.grh.sgid, cnp.grh.dgid);
	cnp.grh.hop_limit = U8_MAX;
	softib_becn_make_cnp(softib_qp_port(qp), &cnp);
	softib_hca_send_cnp(qp->port, &cnp);
}

bool softib_becn_rcv(struct softib_qp *qp, const struct softib_packet *packet)
{
	bool is_cnp = packet->opcode == SOFTIB_OPCODE_CNP;

	if (softib_is_special_qp(qp->type) || softib_lid_is_multicast(packet->dlid))
		return is_cnp;
	if (packet->becn)
		slow_down(qp, packet);
	if (is_cnp) {
		softib_qp_count(qp, SOFTIB_CNPS_RX);
		return true;
	}
	if (!packet->fecn)
		return false;
	softib_qp_count(qp, SOFTIB_FECNS_RX);
	softib_qp_port(qp)->lane_counters[SOFTIB_SL_FECNS_RX][packet->sl]++;
	if (qp->service == SOFTIB_UD) {
		send_ud_cnp(qp, packet);
	} else {
		qp->becn_due = true;
		softib_task_schedule(&qp->task);
	}
	return false;
}
