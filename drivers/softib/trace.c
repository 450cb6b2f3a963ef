// SPDX-License-Identifier: GPL-2.0
/* Instantiates the tracepoints of all layers. */
#define CREATE_TRACE_POINTS
#include "link/trace.h"
