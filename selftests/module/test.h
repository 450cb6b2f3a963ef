/* SPDX-License-Identifier: GPL-2.0 */
/* Test cases, each of which runs in a thread of its own. */
#ifndef SOFTIB_TEST_H
#define SOFTIB_TEST_H

#include <linux/delay.h>
#include <linux/jiffies.h>
#include <rdma/ib_verbs.h>

/* How long anything that should happen at once may take, on a busy host. */
#define TEST_PATIENCE	(20 * HZ)

struct test_case {
	const char *name;
	void (*run)(long variant);
	long variant;
};

/* Each list ends with an empty case. */
extern const struct test_case context_cases[];
extern const struct test_case dmabuf_cases[];
extern const struct test_case fast_reg_cases[];
extern const struct test_case gap_cases[];
extern const struct test_case handler_cases[];
extern const struct test_case on_demand_cases[];
extern const struct test_case operation_cases[];
extern const struct test_case teardown_cases[];

/* The two ends of every link. They may be one device. */
extern struct ib_device *test_device, *test_peer_device;
/* The process that loads the module. It waits for each case, and runs what that has deferred. */
extern struct task_struct *test_loader;

/* A failure ends the case's thread, so only that thread may check, and with no lock held. */
__printf(4, 5) void test_check(bool holds, const char *file, int line, const char *format, ...);
void test_check_equal(u64 actual, u64 expected, const char *file, int line, const char *what);
void *test_check_pointer(void *pointer, const char *file, int line, const char *what);

#define require_that(holds, ...) test_check(holds, __FILE__, __LINE__, __VA_ARGS__)
#define require(holds) require_that(holds, "%s is false", #holds)
#define require_equal(actual, expected) \
	test_check_equal(actual, expected, __FILE__, __LINE__, #actual)
#define require_ok(call) test_check_equal(call, 0, __FILE__, __LINE__, #call)
#define require_pointer(call) test_check_pointer(call, __FILE__, __LINE__, #call)
#define require_same(actual, expected, length) \
	require_that(!memcmp(actual, expected, length), "%s differs from %s", #actual, #expected)

#define require_soon(holds) do {						\
	unsigned long deadline = jiffies + TEST_PATIENCE;			\
										\
	while (!(holds)) {							\
		require_that(time_before(jiffies, deadline), "never: %s", #holds); \
		usleep_range(100, 200);						\
	}									\
} while (0)

/* However the case ends, these are undone, the last first. */
void test_defer(void (*undo)(void *object), void *object);
void *test_alloc(size_t size);

/* @what is the value of the parameter hold. */
int test_hold_begin(const char *what);
void test_hold_end(void);

/* No two calls give the same bytes. */
void test_fill(void *buffer, size_t length);

#endif
