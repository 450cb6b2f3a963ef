/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between kernels. Kbuild probes the headers for each HAVE_. */
#ifndef SOFTIB_COMPAT_H
#define SOFTIB_COMPAT_H

#include <linux/hrtimer.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* The last argument of create_cq. It is NULL for kernel users. */
#ifdef HAVE_CREATE_CQ_BUNDLE
#define softib_cq_caller		uverbs_attr_bundle

static inline struct ib_udata *softib_cq_udata(struct softib_cq_caller *caller)
{
	return caller ? &caller->driver_udata : NULL;
}
#else
#define softib_cq_caller		ib_udata

static inline struct ib_udata *softib_cq_udata(struct softib_cq_caller *caller)
{
	return caller;
}
#endif

#endif
