/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM softib

#if !defined(SOFTIB_LINK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SOFTIB_LINK_TRACE_H

#include <linux/tracepoint.h>

#include "link/port/counters.h"

#ifndef SOFTIB_REASON_LEN
#define SOFTIB_REASON_LEN 32
#endif

TRACE_EVENT(softib_drop,
	    TP_PROTO(u64 guid, enum softib_counter reason),
	    TP_ARGS(guid, reason),
	    TP_STRUCT__entry(__field(u64, guid)
			     __array(char, reason, SOFTIB_REASON_LEN)),
	    TP_fast_assign(__entry->guid = guid;
			   strscpy_pad(__entry->reason, softib_counter_names[reason],
				       SOFTIB_REASON_LEN);),
	    TP_printk("port=%016llx reason=%s", __entry->guid, __entry->reason)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH link
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
