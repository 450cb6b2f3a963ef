/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_COMPILER_H
#define SHIM_LINUX_COMPILER_H

#define __packed	__attribute__((packed))
#define __aligned(bytes)	__attribute__((__aligned__(bytes)))
#define __force
#define __rcu
#define likely(condition)	(!!(condition))
#define unlikely(condition)	(!!(condition))
#define barrier()		__asm__ volatile("" ::: "memory")
#define READ_ONCE(x)		(*(const volatile __typeof__(x) *)&(x))
#define WRITE_ONCE(x, value)	((void)(*(volatile __typeof__(x) *)&(x) = (value)))

#ifndef __cplusplus
#undef __always_inline
#define __always_inline	inline __attribute__((__always_inline__))
#define noinline	__attribute__((__noinline__))
#define fallthrough	__attribute__((__fallthrough__))
#endif

#endif
