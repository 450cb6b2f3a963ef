// SPDX-License-Identifier: GPL-2.0
/* The netlink commands that set, list and clear injected faults. */
#include <linux/random.h>

#include "fabric/netlink/netlink.h"

#define OPCODES_LEN	sizeof_field(struct softib_fault_spec, opcodes)

static u32 get_u32(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

static u64 get_u64(const struct nlattr *attr)
{
	return attr ? nla_get_u64(attr) : 0;
}

static int read_spec(const struct softib_nl_request *req, struct softib_fault_spec *spec)
{
	struct nlattr *attrs[SOFTIB_FAULT_A_MAX + 1];
	int err = nla_parse_nested(attrs, SOFTIB_FAULT_A_MAX, req->attrs[SOFTIB_A_FAULT],
				   NULL, req->extack);

	if (err)
		return err;
	*spec = (struct softib_fault_spec){
		.kind = get_u32(attrs[SOFTIB_FAULT_A_KIND], 0),
		.below = attrs[SOFTIB_FAULT_A_BELOW],
		.chance = get_u32(attrs[SOFTIB_FAULT_A_CHANCE], 0),
		.nth = get_u32(attrs[SOFTIB_FAULT_A_NTH], 0),
		.seed = get_u32(attrs[SOFTIB_FAULT_A_SEED], get_random_u32()),
		.qpn = get_u32(attrs[SOFTIB_FAULT_A_QPN], SOFTIB_ANY),
		.vl = get_u32(attrs[SOFTIB_FAULT_A_VL], SOFTIB_ANY),
		.time = get_u32(attrs[SOFTIB_FAULT_A_TIME], 0),
		.period = get_u32(attrs[SOFTIB_FAULT_A_PERIOD], 0),
		.value = get_u32(attrs[SOFTIB_FAULT_A_VALUE], 0),
		.ber = get_u64(attrs[SOFTIB_FAULT_A_BER]),
		.final_ber = get_u64(attrs[SOFTIB_FAULT_A_FINAL_BER]),
	};
	if (attrs[SOFTIB_FAULT_A_OPCODES])
		nla_memcpy(spec->opcodes, attrs[SOFTIB_FAULT_A_OPCODES], OPCODES_LEN);

	if (!spec->kind)
		return softib_refuse(req->extack, -EINVAL, "a fault needs a kind");
	if (spec->chance > SOFTIB_FAULT_ALWAYS)
		return softib_refuse(req->extack, -EINVAL, "a chance is 100% at most");
	if (attrs[SOFTIB_FAULT_A_QPN] && spec->qpn > SOFTIB_24_BITS)
		return softib_refuse(req->extack, -EINVAL, "a QP number has 24 bits");
	if (attrs[SOFTIB_FAULT_A_OPCODES] && !softib_fault_names_opcodes(spec))
		return softib_refuse(req->extack, -EINVAL, "the set of opcodes is empty");
	return 0;
}

/*
 * Gives each target port a struct softib_faults. An empty one has no effect, so it may stay if the
 * request fails later.
 */
static int provide_faults(struct softib_nl_target *target)
{
	softib_for_each_target_port(number, target) {
		struct softib_port *port = softib_node_port(target->node, number);
		struct softib_faults *faults;

		if (port->faults)
			continue;
		faults = kzalloc(sizeof(*faults), GFP_KERNEL);
		if (!faults)
			return -ENOMEM;
		softib_runner_lock(target->node->runner);
		softib_faults_attach(port, faults);
		softib_runner_unlock(target->node->runner);
	}
	return 0;
}

static const char *check_fault(struct softib_nl_target *target,
			       const struct softib_fault_spec *spec)
{
	softib_for_each_target_port(number, target) {
		const struct softib_port *port = softib_node_port(target->node, number);
		const char *why = softib_fault_check(port, spec);

		if (why)
			return why;
	}
	if (spec->kind == SOFTIB_FAULT_EVENT && spec->qpn != SOFTIB_ANY &&
	    !softib_fault_is_per_packet(spec) &&
	    !xa_load(&target->node->device->hca.qps, spec->qpn))
		return "no QP has that number";
	return NULL;
}

static int fault_new(const struct softib_nl_request *req, struct softib_nl_target *target)
{
	struct softib_fault_spec spec;
	int err = read_spec(req, &spec);
	const char *why;

	if (err)
		return err;
	/* A fatal event affects the whole device, so it is injected on one port only. */
	if (spec.kind == SOFTIB_FAULT_FATAL && !softib_fault_is_per_packet(&spec))
		target->last_port = target->first_port;
	err = provide_faults(target);
	if (err)
		return err;

	softib_runner_lock(target->node->runner);
	why = check_fault(target, &spec);
	softib_for_each_target_port(number, target) {
		if (!why)
			softib_fault_set(softib_node_port(target->node, number), &spec);
	}
	softib_runner_unlock(target->node->runner);
	if (!why)
		return 0;
	req->extack->_msg = why;
	return -EINVAL;
}

SOFTIB_NL_DOIT(softib_nl_fault_new, softib_nl_change_target, fault_new, SOFTIB_A_NODE,
	       SOFTIB_A_FAULT)

static int fault_del(const struct softib_nl_request *req, struct softib_nl_target *target)
{
	softib_runner_lock(target->node->runner);
	softib_for_each_target_port(number, target)
		softib_faults_clear(softib_node_port(target->node, number),
				    softib_nl_get_uint(req, SOFTIB_A_FAULT_KIND, 0));
	softib_runner_unlock(target->node->runner);
	return 0;
}

SOFTIB_NL_DOIT(softib_nl_fault_del, softib_nl_change_target, fault_del, SOFTIB_A_NODE)

static bool put_unless(struct sk_buff *skb, enum softib_fault_attr type, u32 value, u32 absent)
{
	return value != absent && nla_put_u32(skb, type, value);
}

static bool put_ratio(struct sk_buff *skb, enum softib_fault_attr type, u64 ratio)
{
	return ratio && nla_put_u64_64bit(skb, type, ratio, SOFTIB_FAULT_A_PAD);
}

static bool put_spec(struct sk_buff *skb, const struct softib_fault_spec *spec)
{
	return nla_put_u32(skb, SOFTIB_FAULT_A_KIND, spec->kind) ||
	       softib_put_flag(skb, SOFTIB_FAULT_A_BELOW, spec->below) ||
	       put_unless(skb, SOFTIB_FAULT_A_CHANCE, spec->chance, 0) ||
	       put_unless(skb, SOFTIB_FAULT_A_NTH, spec->nth, 0) ||
	       nla_put_u32(skb, SOFTIB_FAULT_A_SEED, spec->seed) ||
	       put_unless(skb, SOFTIB_FAULT_A_QPN, spec->qpn, SOFTIB_ANY) ||
	       put_unless(skb, SOFTIB_FAULT_A_VL, spec->vl, SOFTIB_ANY) ||
	       put_unless(skb, SOFTIB_FAULT_A_TIME, spec->time, 0) ||
	       put_unless(skb, SOFTIB_FAULT_A_PERIOD, spec->period, 0) ||
	       put_ratio(skb, SOFTIB_FAULT_A_BER, spec->ber) ||
	       put_ratio(skb, SOFTIB_FAULT_A_FINAL_BER, spec->final_ber) ||
	       ((spec->kind == SOFTIB_FAULT_COMPLETION || spec->kind == SOFTIB_FAULT_EVENT) &&
		nla_put_u32(skb, SOFTIB_FAULT_A_VALUE, spec->value)) ||
	       (softib_fault_names_opcodes(spec) &&
		nla_put(skb, SOFTIB_FAULT_A_OPCODES, OPCODES_LEN, spec->opcodes));
}

/* The dump's position is the port's number times SOFTIB_MAX_FAULTS, plus the fault's index. */
static bool put_fault(struct softib_dump *dump, const void *item)
{
	const struct softib_fault *fault = item;
	struct sk_buff *skb = dump->skb;
	struct nlattr *nest;

	if (nla_put_u8(skb, SOFTIB_A_PORT, dump->position->item / SOFTIB_MAX_FAULTS))
		return true;
	nest = nla_nest_start(skb, SOFTIB_A_FAULT);
	if (!nest || put_spec(skb, &fault->spec) ||
	    put_ratio(skb, SOFTIB_FAULT_A_CURRENT_BER, fault->ber.ratio) ||
	    nla_put_u64_64bit(skb, SOFTIB_FAULT_A_SEEN, fault->seen, SOFTIB_FAULT_A_PAD) ||
	    nla_put_u64_64bit(skb, SOFTIB_FAULT_A_HITS, fault->hits, SOFTIB_FAULT_A_PAD))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static int show_faults(struct softib_dump *dump)
{
	struct softib_nl_target *target = &dump->target;
	unsigned long *item = &dump->position->item;
	int err = 0;

	*item = max_t(unsigned long, *item, target->first_port * SOFTIB_MAX_FAULTS);
	softib_runner_lock(target->node->runner);
	while (!err && *item / SOFTIB_MAX_FAULTS <= target->last_port) {
		const struct softib_faults *faults =
			softib_node_port(target->node, *item / SOFTIB_MAX_FAULTS)->faults;
		u32 index = *item % SOFTIB_MAX_FAULTS;

		if (faults && index < faults->count)
			err = softib_dump_message(dump, put_fault, &faults->list[index]);
		*item += !err;
	}
	softib_runner_unlock(target->node->runner);
	return err;
}

int softib_nl_fault_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_nodes(skb, cb, show_faults);
}
