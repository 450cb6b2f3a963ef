// SPDX-License-Identifier: GPL-2.0
/* Instantiates the tracepoints of all layers. */
#include "transport/qp.h"

#define CREATE_TRACE_POINTS
#include "link/trace.h"
#include "transport/trace.h"
