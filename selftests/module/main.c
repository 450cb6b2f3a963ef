// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel user of softib. Loading it runs every case, and leaves the results as
 * KTAP in the debugfs file softib_test.
 */
#include <linux/debugfs.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "test.h"

static char *device_name;
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "The device to test. Its port 1 must be Active.");

static char *peer_name;
module_param_named(peer, peer_name, charp, 0444);
MODULE_PARM_DESC(peer, "The device at the other end (default: the same)");

static char *hold;
module_param(hold, charp, 0444);
MODULE_PARM_DESC(hold, "Runs no case, and holds up 'additions' of RDMA devices, or 'rtnl'");

struct ib_device *test_device, *test_peer_device;
struct task_struct *test_loader;

static const struct test_case *const all_cases[] = {
	context_cases, handler_cases, fast_reg_cases, gap_cases, on_demand_cases, dmabuf_cases,
	operation_cases, teardown_cases,
};

struct deferred {
	struct list_head node;
	void (*undo)(void *object);
	void *object;
};

static LIST_HEAD(deferred_list);
static DECLARE_COMPLETION(case_ended);
static bool case_failed;

static char report_text[SZ_16K];
static struct debugfs_blob_wrapper report_blob = { .data = report_text };
static struct dentry *report_file;

static __printf(1, 2) void report(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report_blob.size += vscnprintf(report_text + report_blob.size,
				       sizeof(report_text) - report_blob.size, format, arguments);
	va_end(arguments);
}

void test_check(bool holds, const char *file, int line, const char *format, ...)
{
	va_list arguments;
	struct va_format message = { format, &arguments };

	if (holds)
		return;
	va_start(arguments, format);
	report("# %s:%d: %pV\n", kbasename(file), line, &message);
	va_end(arguments);
	case_failed = true;
	kthread_complete_and_exit(&case_ended, 0);
}

void test_check_equal(u64 actual, u64 expected, const char *file, int line, const char *what)
{
	test_check(actual == expected, file, line, "%s is %lld (%#llx), not %lld (%#llx)", what,
		   actual, actual, expected, expected);
}

void *test_check_pointer(void *pointer, const char *file, int line, const char *what)
{
	test_check(!IS_ERR_OR_NULL(pointer), file, line, "%s gave %pe", what, pointer);
	return pointer;
}

void test_defer(void (*undo)(void *object), void *object)
{
	struct deferred *deferred = kmalloc(sizeof(*deferred), GFP_KERNEL | __GFP_NOFAIL);

	deferred->undo = undo;
	deferred->object = object;
	list_add(&deferred->node, &deferred_list);
}

static void undo_deferred(void)
{
	struct deferred *deferred, *next;

	list_for_each_entry_safe(deferred, next, &deferred_list, node) {
		deferred->undo(deferred->object);
		kfree(deferred);
	}
	INIT_LIST_HEAD(&deferred_list);
}

static void free_memory(void *memory)
{
	kfree(memory);
}

void *test_alloc(size_t size)
{
	void *memory = require_pointer(kzalloc(size, GFP_KERNEL));

	test_defer(free_memory, memory);
	return memory;
}

void test_fill(void *buffer, size_t length)
{
	static u64 state = 1;

	for (size_t done = 0; done < length; done += sizeof(state)) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
		memcpy(buffer + done, &state, min(sizeof(state), length - done));
	}
}

static int case_thread(void *argument)
{
	const struct test_case *test = argument;

	test->run(test->variant);
	kthread_complete_and_exit(&case_ended, 0);
}

static bool case_passes(const struct test_case *test)
{
	struct task_struct *thread;

	case_failed = false;
	thread = kthread_run(case_thread, (void *)test, KBUILD_MODNAME);
	if (IS_ERR(thread)) {
		report("# no thread: %pe\n", thread);
		return false;
	}
	wait_for_completion(&case_ended);
	undo_deferred();
	return !case_failed;
}

static void run_all_cases(void)
{
	int count = 0;

	report("KTAP version 1\n");
	for (int i = 0; i < ARRAY_SIZE(all_cases); i++) {
		for (const struct test_case *test = all_cases[i]; test->name; test++) {
			bool passed = case_passes(test);

			report("%s %d %s\n", passed ? "ok" : "not ok", ++count, test->name);
		}
	}
	report("1..%d\n", count);
}

static const char *wanted_name;
static struct ib_device *wanted_device;

static int hold_if_wanted(struct ib_device *device)
{
	if (!strcmp(dev_name(&device->dev), wanted_name) && ib_device_try_get(device))
		wanted_device = device;
	return -EOPNOTSUPP;
}

/* Not every kernel exports a lookup by name, but all call a new client for each device. */
static struct ib_device *find_device(const char *name)
{
	struct ib_client finder = { .name = KBUILD_MODNAME, .add = hold_if_wanted };

	wanted_name = name;
	wanted_device = NULL;
	if (!ib_register_client(&finder))
		ib_unregister_client(&finder);
	return wanted_device;
}

static struct ib_device *get_device_named(const char *name)
{
	struct ib_device *device = find_device(name);

	if (!device) {
		pr_err("there is no RDMA device '%s'\n", name);
		return NULL;
	}
	/* The cases give kernel pointers as DMA addresses. */
	if (!ib_uses_virt_dma(device) || !rdma_protocol_ib(device, 1)) {
		pr_err("%s is not InfiniBand in software\n", name);
		ib_device_put(device);
		return NULL;
	}
	return device;
}

static int __init softib_test_init(void)
{
	if (hold)
		return test_hold_begin(hold);
	if (!device_name) {
		pr_err("name the device to test, with device=\n");
		return -EINVAL;
	}
	test_device = get_device_named(device_name);
	if (!test_device)
		return -ENODEV;
	test_peer_device = get_device_named(peer_name ?: device_name);
	if (!test_peer_device) {
		ib_device_put(test_device);
		return -ENODEV;
	}
	test_loader = current;
	run_all_cases();
	ib_device_put(test_peer_device);
	ib_device_put(test_device);
	report_file = debugfs_create_blob(KBUILD_MODNAME, 0400, NULL, &report_blob);
	return 0;
}

static void __exit softib_test_exit(void)
{
	if (hold)
		test_hold_end();
	debugfs_remove(report_file);
}

module_init(softib_test_init);
module_exit(softib_test_exit);
MODULE_DESCRIPTION("Tests of softib's verbs for kernel users");
MODULE_LICENSE("GPL");
