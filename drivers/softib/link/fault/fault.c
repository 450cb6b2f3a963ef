// SPDX-License-Identifier: GPL-2.0
/* A port's list of faults, and the task that triggers those that packets do not. */
#include <linux/slab.h>
#include <linux/time64.h>

#include "link/fault/fault.h"

static u64 after(u64 now, u32 microseconds)
{
	return microseconds ? now + (u64)microseconds * NSEC_PER_USEC : SOFTIB_NEVER;
}

static void trigger(struct softib_faults *faults, struct softib_fault *fault)
{
	const struct softib_fault_spec *spec = &fault->spec;
	struct softib_port *port = faults->port;

	if (spec->kind == SOFTIB_FAULT_BER) {
		softib_ber_tick(port, fault);
		return;
	}
	fault->due = after(port->engine->now, spec->period);
	if (spec->kind == SOFTIB_FAULT_STALL || spec->kind == SOFTIB_FAULT_FLAP)
		fault->ends = after(port->engine->now, spec->time);
	else if (spec->kind == SOFTIB_FAULT_FATAL)
		port->ops->force_event(port, 0, IB_EVENT_DEVICE_FATAL);
	else if (!port->ops->force_event(port, fault->qpn, spec->value))
		return;
	fault->hits++;
}

static void apply_stalls_and_flaps(struct softib_faults *faults)
{
	struct softib_port *port = faults->port;
	bool flapped = false;
	u16 withheld = 0;

	for (u32 i = 0; i < faults->count; i++) {
		const struct softib_fault_spec *spec = &faults->list[i].spec;

		if (faults->list[i].ends && spec->kind == SOFTIB_FAULT_FLAP)
			flapped = true;
		else if (faults->list[i].ends)
			withheld |= spec->vl == SOFTIB_ANY ? U16_MAX : BIT(spec->vl);
	}
	softib_lanes_withhold(&port->lanes, withheld);
	if (flapped == port->phys.flapped)
		return;
	port->phys.flapped = flapped;
	softib_port_retrain(port, SOFTIB_FLAP_MESSAGE);
}

static void run(struct softib_task *task)
{
	struct softib_faults *faults = container_of(task, struct softib_faults, task);
	u64 now = task->engine->now;

	faults->trigger_due = false;
	for (u32 i = 0; i < faults->count; i++) {
		struct softib_fault *fault = &faults->list[i];

		if (fault->ends <= now)
			fault->ends = 0;
		if (fault->due <= now)
			trigger(faults, fault);
		softib_task_run_by(task, min(fault->due, fault->ends ?: SOFTIB_NEVER));
	}
	apply_stalls_and_flaps(faults);
	softib_task_run_by(task, softib_inject_release(faults));
	if (faults->count || faults->delayed_bytes)
		return;
	faults->port->ops = faults->node;
	faults->port->is_faulty = false;
}

void softib_faults_attach(struct softib_port *port, struct softib_faults *faults)
{
	faults->port = port;
	softib_task_init(&faults->task, port->engine, run);
	for (size_t i = 0; i < ARRAY_SIZE(faults->queues); i++)
		INIT_LIST_HEAD(&faults->queues[i].entries);
	port->faults = faults;
}

void softib_faults_destroy(struct softib_port *port)
{
	softib_task_cancel(&port->faults->task);
	softib_inject_purge(port->faults);
	if (port->is_faulty)
		port->ops = port->faults->node;
	port->is_faulty = false;
	kfree(port->faults);
	port->faults = NULL;
}

static bool is_in_same_place(const struct softib_fault_spec *a, const struct softib_fault_spec *b)
{
	return a->kind == b->kind && a->below == b->below && a->qpn == b->qpn && a->vl == b->vl &&
	       !memcmp(a->opcodes, b->opcodes, sizeof(a->opcodes));
}

u32 softib_fault_slot(const struct softib_faults *faults, const struct softib_fault_spec *spec)
{
	u32 slot = 0;

	while (slot < faults->count && !is_in_same_place(&faults->list[slot].spec, spec))
		slot++;
	return slot;
}

struct softib_fault *softib_faults_find_ber(struct softib_faults *faults)
{
	for (u32 i = 0; i < faults->count; i++) {
		if (faults->list[i].spec.kind == SOFTIB_FAULT_BER)
			return &faults->list[i];
	}
	return NULL;
}

static void install_ops(struct softib_port *port)
{
	struct softib_faults *faults = port->faults;

	faults->node = port->ops;
	faults->ops = *port->ops;
	faults->ops.pull = softib_inject_pull;
	faults->ops.sent = softib_inject_sent;
	faults->ops.receive = softib_ber_receive;
	port->ops = &faults->ops;
	port->is_faulty = true;
}

void softib_fault_set(struct softib_port *port, const struct softib_fault_spec *spec)
{
	struct softib_faults *faults = port->faults;
	u32 slot = softib_fault_slot(faults, spec);
	struct softib_fault *fault = &faults->list[slot];

	if (slot < faults->count && softib_fault_delays(spec))
		softib_inject_expire_all(faults);
	*fault = (struct softib_fault){ .spec = *spec, .due = SOFTIB_NEVER, .qpn = spec->qpn };
	prandom_seed_state(&fault->random, spec->seed);
	if (spec->kind == SOFTIB_FAULT_BER)
		softib_ber_start(port, fault);
	faults->count += slot == faults->count;
	if (!port->is_faulty)
		install_ops(port);
	/* Trigger it now, or the next command could replace it before the task has run. */
	if (!softib_fault_is_per_packet(spec) && !softib_fault_is_paging(spec))
		trigger(faults, fault);
	apply_stalls_and_flaps(faults);
	softib_task_schedule(&faults->task);
}

void softib_faults_clear(struct softib_port *port, enum softib_fault_kind kind)
{
	struct softib_faults *faults = port->faults;
	u32 kept = 0;

	if (!port->is_faulty)
		return;
	for (u32 i = 0; i < faults->count; i++) {
		if (kind && faults->list[i].spec.kind != kind)
			faults->list[kept++] = faults->list[i];
		else if (softib_fault_delays(&faults->list[i].spec))
			softib_inject_expire_all(faults);
	}
	faults->count = kept;
	if (!softib_faults_find_ber(faults))
		softib_rates_fail(port, 0);
	apply_stalls_and_flaps(faults);
	softib_task_schedule(&faults->task);
}
