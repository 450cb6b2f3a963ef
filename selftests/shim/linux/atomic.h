/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_ATOMIC_H
#define SHIM_LINUX_ATOMIC_H

#include <linux/types.h>

#define smp_mb()			__atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_rmb()			__atomic_thread_fence(__ATOMIC_ACQUIRE)
#define smp_wmb()			__atomic_thread_fence(__ATOMIC_RELEASE)
#define smp_load_acquire(at)		__atomic_load_n(at, __ATOMIC_ACQUIRE)
#define smp_store_release(at, value)	__atomic_store_n(at, value, __ATOMIC_RELEASE)
#define xchg(at, value)			__atomic_exchange_n(at, value, __ATOMIC_SEQ_CST)
#define cmpxchg64(at, old, value)	__sync_val_compare_and_swap(at, old, value)

typedef long atomic_long_t;

#define atomic_long_add_return(amount, at)	__atomic_add_fetch(at, amount, __ATOMIC_SEQ_CST)
#define atomic_long_sub(amount, at)		__atomic_sub_fetch(at, amount, __ATOMIC_RELAXED)

#endif
