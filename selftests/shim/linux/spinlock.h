/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_SPINLOCK_H
#define SHIM_LINUX_SPINLOCK_H

#include <linux/types.h>

typedef struct {
	bool is_locked;
} spinlock_t;

static inline void spin_lock_init(spinlock_t *lock)
{
	lock->is_locked = false;
}

static inline void spin_lock(spinlock_t *lock)
{
	while (__atomic_test_and_set(&lock->is_locked, __ATOMIC_ACQUIRE))
		continue;
}

static inline void spin_unlock(spinlock_t *lock)
{
	__atomic_clear(&lock->is_locked, __ATOMIC_RELEASE);
}

#endif
