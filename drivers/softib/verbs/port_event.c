// SPDX-License-Identifier: GPL-2.0
/*
 * Dispatches port events to the RDMA core, with a rate limit. The core queues each event without
 * limit, for itself and for every program, and a peer can cause one with each frame. So events
 * beyond the rate are postponed, and postponed events of one type are merged.
 */
#include "verbs/device.h"

#define EVENTS_PER_PORT	100
#define INTERVAL	(5 * HZ)
#define POSTPONEMENT	(250 * NSEC_PER_MSEC)

static void dispatch(struct ib_device *ibdev, u8 port_number, enum ib_event_type type)
{
	const struct ib_event event = {
		.device = ibdev,
		.element.port_num = port_number,
		.event = type,
	};

	ib_dispatch_event(&event);
}

static void dispatch_postponed(struct softib_device *device, u8 port_number)
{
	u32 *postponed = &device->port_events.postponed[port_number - 1];
	unsigned long others = *postponed & ~BIT(IB_EVENT_PORT_ACTIVE);
	unsigned int type;

	for_each_set_bit(type, &others, BITS_PER_LONG)
		dispatch(&device->ibdev, port_number, type);
	if (*postponed & BIT(IB_EVENT_PORT_ACTIVE))
		dispatch(&device->ibdev, port_number, IB_EVENT_PORT_ACTIVE);
	*postponed = 0;
}

void softib_port_events_flush(struct softib_task *task)
{
	struct softib_device *device = container_of(task, struct softib_device, port_events.task);

	if (!ib_device_try_get(&device->ibdev))
		return;
	for (int number = 1; number <= device->node.port_count; number++)
		dispatch_postponed(device, number);
	ib_device_put(&device->ibdev);
}

void softib_port_event(struct softib_hca *hca, u8 port_number, enum ib_event_type type)
{
	struct softib_device *device = container_of(hca, struct softib_device, hca);
	struct softib_port_events *events = &device->port_events;
	u32 *postponed = &events->postponed[port_number - 1];

	/* The core waits only for events raised while the device is registered. */
	if (!*postponed && __ratelimit(&events->limit) && ib_device_try_get(&device->ibdev)) {
		dispatch(&device->ibdev, port_number, type);
		ib_device_put(&device->ibdev);
		return;
	}
	/*
	 * The last state event must match the port's state. A postponed PORT_ACTIVE is dispatched
	 * last, so a later PORT_ERR cancels it.
	 */
	if (type == IB_EVENT_PORT_ERR)
		*postponed &= ~BIT(IB_EVENT_PORT_ACTIVE);
	*postponed |= BIT(type);
	softib_task_run_by(&events->task, hca->engine->now + POSTPONEMENT);
}

void softib_port_events_init(struct softib_port_events *events, struct softib_engine *engine,
			     u8 port_count)
{
	softib_task_init(&events->task, engine, softib_port_events_flush);
	ratelimit_state_init(&events->limit, INTERVAL, EVENTS_PER_PORT * port_count);
	/* No event is lost, so the rate limiter need not log that it suppressed any. */
	ratelimit_set_flags(&events->limit, RATELIMIT_MSG_ON_RELEASE);
}
