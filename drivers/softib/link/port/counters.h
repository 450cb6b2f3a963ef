/* SPDX-License-Identifier: GPL-2.0 */
/* A port's counters. Documentation/reference/counters.md says what each one means. */
#ifndef SOFTIB_PORT_COUNTERS_H
#define SOFTIB_PORT_COUNTERS_H

#define SOFTIB_FOR_EACH_COUNTER(X)				\
	X(TX_PACKETS,		tx_packets)			\
	X(TX_BYTES,		tx_bytes)			\
	X(RX_PACKETS,		rx_packets)			\
	X(RX_BYTES,		rx_bytes)			\
	X(TX_UNICAST,		tx_unicast)			\
	X(RX_UNICAST,		rx_unicast)			\
	X(TX_MULTICAST,		tx_multicast)			\
	X(RX_MULTICAST,		rx_multicast)			\
	X(TX_WAIT,		tx_wait_us)			\
	X(LOOPBACK_PACKETS,	loopback_packets)		\
	X(SHARD_PACKETS,	shard_packets)			\
	X(TX_FRAMES,		tx_frames)			\
	X(RX_FRAMES,		rx_frames)			\
	X(CABLE_RESENDS,	cable_resends)			\
	X(CABLE_PROBES,		cable_probes)			\
	X(LINK_DOWNED,		link_downed)			\
	X(SYMBOL_ERRORS,	symbol_errors)			\
	X(FEC_CORRECTED,	fec_corrected)			\
	X(FEC_UNCORRECTABLE,	fec_uncorrectable)		\
	X(INTEGRITY_ERRORS,	link_integrity_errors)		\
	X(LINK_RECOVERIES,	link_recoveries)		\
	X(RX_REMOTE_ERRORS,	rx_remote_errors)		\
	X(ADAPTIVE_MOVES,	adaptive_moves)			\
	X(CREDIT_STALLS,	credit_stalls)			\
	X(DOORBELLS,		doorbells)			\
	X(RC_RETRANSMITS,	rc_retransmits)			\
	X(RC_TIMEOUTS,		rc_timeouts)			\
	X(RC_DUPLICATES,	rc_duplicate_requests)		\
	X(RC_SEQUENCE_NAKS_TX,	rc_sequence_naks_sent)		\
	X(RC_SEQUENCE_NAKS_RX,	rc_sequence_naks_received)	\
	X(RC_RNR_NAKS_TX,	rc_rnr_naks_sent)		\
	X(RC_RNR_NAKS_RX,	rc_rnr_naks_received)		\
	X(RC_ERROR_NAKS_TX,	rc_error_naks_sent)		\
	X(RC_ERROR_NAKS_RX,	rc_error_naks_received)		\
	X(RC_CREDIT_PROBES,	rc_credit_probes)		\
	X(PAGE_FAULTS,		page_faults)			\
	X(PAGE_FAULTS_FAILED,	page_faults_failed)		\
	X(PATH_MIGRATIONS,	path_migrations)		\
	X(RC_EARLY_RESENDS,	rc_early_resends)		\
	X(ECN_MARKS,		ecn_marks_received)		\
	X(FECNS_SET,		fecns_set)			\
	X(FECNS_RX,		fecns_received)			\
	X(BECNS_RX,		becns_received)			\
	X(CNPS_TX,		cnps_sent)			\
	X(CNPS_RX,		cnps_received)			\
	X(MKEY_VIOLATIONS,	mkey_violations)		\
	X(PKEY_VIOLATIONS,	pkey_violations)		\
	X(CC_KEY_VIOLATIONS,	cc_key_violations)		\
	X(DROP_FRAME_TRUNCATED,	drop_frame_truncated)		\
	X(DROP_FRAME_FOREIGN,	drop_frame_foreign)		\
	X(DROP_FRAME_VERSION,	drop_frame_version)		\
	X(DROP_FRAME_CORRUPT,	drop_frame_corrupt)		\
	X(DROP_FRAME_KEY,	drop_frame_key)			\
	X(DROP_FRAME_STRANGER,	drop_frame_stranger)		\
	X(DROP_FRAME_DUPLICATE,	drop_frame_duplicate)		\
	X(DROP_FRAME_BACKLOG,	drop_frame_backlog)		\
	X(DROP_LENGTH,		drop_length)			\
	X(DROP_HEADER,		drop_header)			\
	X(DROP_OPCODE,		drop_opcode)			\
	X(DROP_ICRC,		drop_icrc)			\
	X(DROP_PORT_STATE,	drop_port_state)		\
	X(DROP_VL,		drop_vl)			\
	X(DROP_OVERRUN,		drop_overrun)			\
	X(DROP_NO_MEMORY,	drop_no_memory)			\
	X(DROP_VL15,		drop_vl15)			\
	X(DROP_ADDRESS,		drop_address)			\
	X(DROP_NO_QP,		drop_no_qp)			\
	X(DROP_QP_STATE,	drop_qp_state)			\
	X(DROP_PKEY,		drop_pkey)			\
	X(DROP_QKEY,		drop_qkey)			\
	X(DROP_NO_RECEIVE,	drop_no_receive)		\
	X(DROP_SEQUENCE,	drop_sequence)			\
	X(DROP_STALE_RESPONSE,	drop_stale_response)		\
	X(DROP_UC_MESSAGE,	drop_uc_message)		\
	X(DROP_PAGE_FAULT,	drop_page_fault)		\
	X(DROP_NO_GROUP,	drop_no_group)			\
	X(DROP_NO_ROUTE,	drop_no_route)			\
	X(DROP_LOOP,		drop_loop)			\
	X(DROP_HOP_LIMIT,	drop_hop_limit)			\
	X(DROP_NO_NEIGHBOR,	drop_no_neighbor)		\
	X(DROP_SL,		drop_sl)			\
	X(DROP_RX_PARTITION,	drop_rx_partition)		\
	X(DROP_TX_PARTITION,	drop_tx_partition)		\
	X(DROP_MTU,		drop_mtu)			\
	X(DROP_HOQ_LIFETIME,	drop_hoq_lifetime)		\
	X(DROP_SWITCH_LIFETIME,	drop_switch_lifetime)		\
	X(DROP_TX,		drop_tx)			\
	X(DROP_FAULT,		drop_fault)			\
	X(STRICT_REPORTS,	strict_reports)

#define SOFTIB_COUNTER_ID(id, name)	SOFTIB_##id,

enum softib_counter {
	SOFTIB_FOR_EACH_COUNTER(SOFTIB_COUNTER_ID)
	SOFTIB_COUNTERS
};

/* The counters that a port has for each SL or VL. Only the PMA shows them, and it clears them. */
enum softib_lane_counter {
	SOFTIB_SL_TX_BYTES,
	SOFTIB_SL_RX_BYTES,
	SOFTIB_SL_FECNS_RX,
	SOFTIB_SL_BECNS_RX,
	SOFTIB_VL_TX_WAIT,
	SOFTIB_VL_TIMEOUTS,
	SOFTIB_LANE_COUNTERS
};

extern const char *const softib_counter_names[SOFTIB_COUNTERS];

#endif
