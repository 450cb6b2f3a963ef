/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint compiles to nothing. */
#ifndef SHIM_LINUX_TRACEPOINT_H
#define SHIM_LINUX_TRACEPOINT_H

#include <linux/types.h>

#ifdef __cplusplus
#define TP_PROTO(...)	...
#else
#define TP_PROTO(...)	__VA_ARGS__
#endif
#define TRACE_EVENT(name, prototype, ...) \
	static inline void trace_##name(prototype) {} \
	static inline bool trace_##name##_enabled(void) { return false; }

#endif
