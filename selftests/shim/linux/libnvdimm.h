/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_LIBNVDIMM_H
#define SHIM_LINUX_LIBNVDIMM_H

#include <linux/atomic.h>

void arch_wb_cache_pmem(void *address, size_t size);

#define pmem_wmb()	smp_wmb()

#endif
