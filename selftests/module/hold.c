// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps softib in the middle of a change for as long as this module is loaded, so that a script
 * can see what waits for that change.
 */
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include "test.h"

static bool holding;
module_param(holding, bool, 0444);
MODULE_PARM_DESC(holding, "Shows that hold= has taken effect");

static DECLARE_COMPLETION(released);
static struct task_struct *rtnl_holder;

static void hold(void)
{
	WRITE_ONCE(holding, true);
	wait_for_completion(&released);
}

/* A removal would also hold a lock of the RDMA core's, which each namespace takes as it ends. */
static int hold_addition(struct ib_device *device)
{
	hold();
	return 0;
}

static struct ib_client addition_holder = { .name = KBUILD_MODNAME, .add = hold_addition };

static int hold_rtnl(void *data)
{
	rtnl_lock();
	hold();
	rtnl_unlock();
	return 0;
}

int test_hold_begin(const char *what)
{
	if (!strcmp(what, "additions"))
		return ib_register_client(&addition_holder);
	if (strcmp(what, "rtnl")) {
		pr_err("hold= takes additions or rtnl, not '%s'\n", what);
		return -EINVAL;
	}
	rtnl_holder = kthread_create(hold_rtnl, NULL, KBUILD_MODNAME);
	if (IS_ERR(rtnl_holder))
		return PTR_ERR(rtnl_holder);
	get_task_struct(rtnl_holder);
	wake_up_process(rtnl_holder);
	return 0;
}

void test_hold_end(void)
{
	complete_all(&released);
	if (!rtnl_holder) {
		ib_unregister_client(&addition_holder);
		return;
	}
	kthread_stop(rtnl_holder);
	put_task_struct(rtnl_holder);
}
