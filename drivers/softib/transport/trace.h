/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints of QPs. Each names the port by its GUID, and the QP by its number. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM softib

#if !defined(SOFTIB_TRANSPORT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SOFTIB_TRANSPORT_TRACE_H

#include <linux/tracepoint.h>

#include <rdma/softib-abi.h>

/* A QP has changed its state. The values are those of enum ibv_qp_state. */
TRACE_EVENT(softib_qp_state,
	    TP_PROTO(u64 guid, u32 qpn, u8 old_state, u8 new_state),
	    TP_ARGS(guid, qpn, old_state, new_state),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(u8, old_state)
			     __field(u8, new_state)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   __entry->old_state = old_state;
			   __entry->new_state = new_state;),
	    TP_printk("port=%016llx qpn=%u old=%u new=%u",
		      __entry->guid, __entry->qpn, __entry->old_state, __entry->new_state)
);

/* A send WQE has been fetched from the ring and started. This is later than the post. */
TRACE_EVENT(softib_post_send,
	    TP_PROTO(u64 guid, u32 qpn, u64 wr_id, u8 opcode, u32 length),
	    TP_ARGS(guid, qpn, wr_id, opcode, length),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(u64, wr_id)
			     __field(u8, opcode)
			     __field(u32, length)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   __entry->wr_id = wr_id;
			   __entry->opcode = opcode;
			   __entry->length = length;),
	    TP_printk("port=%016llx qpn=%u wr_id=%llu opcode=%u length=%u",
		      __entry->guid, __entry->qpn, __entry->wr_id, __entry->opcode,
		      __entry->length)
);

/* An incoming message has taken a receive WQE, whose SGEs total @length bytes. */
TRACE_EVENT(softib_post_recv,
	    TP_PROTO(u64 guid, u32 qpn, u64 wr_id, u64 length),
	    TP_ARGS(guid, qpn, wr_id, length),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(u64, wr_id)
			     __field(u64, length)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   __entry->wr_id = wr_id;
			   __entry->length = length;),
	    TP_printk("port=%016llx qpn=%u wr_id=%llu length=%llu",
		      __entry->guid, __entry->qpn, __entry->wr_id, __entry->length)
);

/* A QP is about to write a CQE. */
TRACE_EVENT(softib_completion,
	    TP_PROTO(u64 guid, const struct softib_cqe *cqe),
	    TP_ARGS(guid, cqe),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(u64, wr_id)
			     __field(u8, opcode)
			     __field(u8, status)
			     __field(u32, length)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = cqe->qp_num;
			   __entry->wr_id = cqe->wr_id;
			   __entry->opcode = cqe->opcode;
			   __entry->status = cqe->status;
			   __entry->length = cqe->byte_len;),
	    TP_printk("port=%016llx qpn=%u wr_id=%llu opcode=%u status=%u length=%u",
		      __entry->guid, __entry->qpn, __entry->wr_id, __entry->opcode,
		      __entry->status, __entry->length)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH transport
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
