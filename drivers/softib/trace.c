// SPDX-License-Identifier: GPL-2.0
/* Instantiates the tracepoints of all layers. */
#include "transport/qp.h"

#define CREATE_TRACE_POINTS
#include "link/trace.h"

/* Each header defines a variable named after this, so the second needs another name. */
#undef TRACE_SYSTEM_VAR
#define TRACE_SYSTEM_VAR softib_transport
#include "transport/trace.h"
