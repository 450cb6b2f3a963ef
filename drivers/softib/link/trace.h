/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints of packets and cables. Each identifies its port by its GUID. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM softib

#if !defined(SOFTIB_LINK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SOFTIB_LINK_TRACE_H

#include <linux/tracepoint.h>

#include "link/port/counters.h"
#include "wire/packet.h"

#define SOFTIB_REASON_LEN	32
#define SOFTIB_MESSAGE_LEN	96

/* A port has sent, received or looped back a packet: see enum softib_direction. */
TRACE_EVENT(softib_packet,
	    TP_PROTO(u64 guid, u8 port, u8 direction, const struct softib_packet *packet),
	    TP_ARGS(guid, port, direction, packet),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u8, port)
			     __field(u8, direction)
			     __field(u8, vl)
			     __field(u8, opcode)
			     __field(u16, dlid)
			     __field(u32, qpn)
			     __field(u32, psn)
			     __field(u32, length)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->port = port;
			   __entry->direction = direction;
			   __entry->vl = packet->vl;
			   __entry->opcode = packet->opcode;
			   __entry->dlid = packet->dlid;
			   __entry->qpn = packet->dest_qpn;
			   __entry->psn = packet->psn;
			   __entry->length = packet->length;),
	    TP_printk("port=%016llx/%u %s vl=%u opcode=0x%02x dlid=%u qpn=%u psn=%u length=%u",
		      __entry->guid, __entry->port,
		      __print_symbolic(__entry->direction, { 0, "tx" }, { 1, "rx" }, { 2, "loop" }),
		      __entry->vl, __entry->opcode, __entry->dlid, __entry->qpn, __entry->psn,
		      __entry->length)
);

/* A port has dropped a packet or a frame, and incremented the counter @reason. */
TRACE_EVENT(softib_drop,
	    TP_PROTO(u64 guid, enum softib_counter reason),
	    TP_ARGS(guid, reason),
	    TP_STRUCT__entry(__field(u64, guid)
			     __array(char, reason, SOFTIB_REASON_LEN)),
	    TP_fast_assign(__entry->guid = guid;
			   strscpy_pad(__entry->reason, softib_counter_names[reason],
				       SOFTIB_REASON_LEN);),
	    TP_printk("port=%016llx reason=%s",
		      __entry->guid, __entry->reason)
);

/* A cable over Ethernet or UDP has come up or gone down. */
TRACE_EVENT(softib_cable_state,
	    TP_PROTO(u64 guid, u8 port, const char *message),
	    TP_ARGS(guid, port, message),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u8, port)
			     __array(char, message, SOFTIB_MESSAGE_LEN)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->port = port;
			   strscpy_pad(__entry->message, message,
				       SOFTIB_MESSAGE_LEN);),
	    TP_printk("port=%016llx/%u %s",
		      __entry->guid, __entry->port, __entry->message)
);

/* A cable has sent a lost frame again. */
TRACE_EVENT(softib_cable_resend,
	    TP_PROTO(u64 guid, u8 port, u32 seq),
	    TP_ARGS(guid, port, seq),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u8, port)
			     __field(u32, seq)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->port = port;
			   __entry->seq = seq;),
	    TP_printk("port=%016llx/%u seq=%u",
		      __entry->guid, __entry->port, __entry->seq)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH link
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
