/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_BUILD_BUG_H
#define SHIM_LINUX_BUILD_BUG_H

#include <assert.h>

/* The kernel's message is optional, but clang requires one before C23. */
#ifndef __cplusplus
#undef static_assert
#define static_assert(condition, ...) _Static_assert(condition, #condition " " __VA_ARGS__)
#endif

#endif
