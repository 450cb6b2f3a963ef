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

static void hold_removal(struct ib_device *device, void *data)
{
	hold();
}

static struct ib_client removal_holder = { .name = KBUILD_MODNAME, .remove = hold_removal };

static int hold_rtnl(void *data)
{
	rtnl_lock();
	hold();
	rtnl_unlock();
	return 0;
}

int test_hold_begin(const char *what)
{
	if (!strcmp(what, "removals"))
		return ib_register_client(&removal_holder);
	if (strcmp(what, "rtnl")) {
		pr_err("hold= takes removals or rtnl, not '%s'\n", what);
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
		ib_unregister_client(&removal_holder);
		return;
	}
	kthread_stop(rtnl_holder);
	put_task_struct(rtnl_holder);
}
