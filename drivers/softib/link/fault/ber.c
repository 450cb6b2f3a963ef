// SPDX-License-Identifier: GPL-2.0
/*
 * Bit errors in what a port receives. A link carries symbols at its reported rate whether or not it
 * has packets, so errors in packets are found as those arrive, and the others at each tick.
 */
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/time64.h>

#include "link/fault/fault.h"

#define TICK			(100ULL * NSEC_PER_MSEC)
/* Bounds the time that one late tick accounts for, so that its product cannot overflow. */
#define MAX_TICK		(10ULL * NSEC_PER_SEC)
#define MEGABIT			1000000
/* The ratios from which a link trains without its highest width, and does not train. */
#define NARROWING_BER		(SOFTIB_BER_BITS / 1000000)
#define FAILING_BER		(SOFTIB_BER_BITS / 10000)
/* LocalPhyErrors is taken as the errors allowed in this time. */
#define THRESHOLD_TIME		(10ULL * NSEC_PER_MSEC)
#define RECOVERY_INTERVAL	(1ULL * NSEC_PER_SEC)
/* The ratio is that after FEC, which corrects so many errors for each that it cannot. */
#define CORRECTED_PER_ERROR	1000
#define LOG_SHIFT		16

/* A base-2 logarithm in fixed point, linear between powers of two, and its inverse. */
static s64 to_log(u64 value)
{
	u32 power = ilog2(value);

	return ((s64)(power - 1ULL) << LOG_SHIFT) + (value << LOG_SHIFT >> power);
}

static u64 from_log(s64 log)
{
	u64 mantissa = BIT_ULL(LOG_SHIFT) | (log & (BIT(LOG_SHIFT) - 1));

	return mantissa << (log >> LOG_SHIFT) >> LOG_SHIFT;
}

/* A ratio that changes does so by the same factor in each moment. */
static u64 ratio_at(const struct softib_fault *fault, u64 now)
{
	const struct softib_fault_spec *spec = &fault->spec;
	s64 elapsed = div_u64(now - fault->ber.set_at, NSEC_PER_USEC);
	s64 start;

	if (!spec->final_ber || !elapsed)
		return spec->ber;
	if (elapsed >= spec->time)
		return spec->final_ber;
	start = to_log(spec->ber);
	return from_log(start + div64_s64((to_log(spec->final_ber) - start) * elapsed, spec->time));
}

static void count_errors(struct softib_port *port, struct softib_ber *ber, u64 errors)
{
	if (!errors)
		return;
	ber->tick_errors += errors;
	softib_fault_mark_errored(port);
	port->counters[SOFTIB_SYMBOL_ERRORS] += errors;
	if (softib_port_has_fec(port))
		port->counters[SOFTIB_FEC_UNCORRECTABLE] += errors;
}

/* Counts the errors between packets during @time, and what FEC has corrected on the whole link. */
static void count_idle_errors(struct softib_port *port, struct softib_ber *ber, u64 time)
{
	u64 megabits = div_u64(softib_link_rate(port->phys.width, port->phys.speed) * time,
			       NSEC_PER_SEC);
	u64 idle = megabits - min(megabits, div_u64(ber->packet_bits, MEGABIT));
	u32 one_error = SOFTIB_BER_BITS / MEGABIT;

	count_errors(port, ber,
		     div_u64_rem(ber->error_rest + idle * ber->ratio, one_error, &ber->error_rest));
	if (softib_port_has_fec(port))
		port->counters[SOFTIB_FEC_CORRECTED] +=
			div_u64_rem(ber->corrected_rest + megabits * ber->ratio,
				    one_error / CORRECTED_PER_ERROR, &ber->corrected_rest);
}

static void check_threshold(struct softib_port *port, struct softib_ber *ber, u64 time)
{
	if (ber->tick_errors <= div64_u64(port->phys.error_threshold * time, THRESHOLD_TIME) ||
	    port->engine->now < ber->recovery_at)
		return;
	ber->recovery_at = port->engine->now + RECOVERY_INTERVAL;
	softib_count(port, SOFTIB_INTEGRITY_ERRORS);
	softib_count(port, SOFTIB_LINK_RECOVERIES);
	if (port->ops->integrity_error)
		port->ops->integrity_error(port);
}

static u16 failed_widths(const struct softib_port *port, u64 ratio)
{
	const struct softib_port_rates *rates = &port->phys.rates;
	u8 highest = softib_highest_width(rates->supported & ~rates->beyond_cable);

	if (ratio >= FAILING_BER)
		return SOFTIB_WIDTHS;
	if (ratio < NARROWING_BER)
		return 0;
	return SOFTIB_WIDTHS & ~(softib_width_bit(highest) - 1) & ~SOFTIB_1X;
}

/* Returns the exposure after which the next error in a packet comes. Its mean is one error's. */
static u64 draw_gap(struct softib_fault *fault)
{
	return 1 + (2 * SOFTIB_BER_BITS >> 32) * prandom_u32_state(&fault->random);
}

void softib_ber_start(struct softib_port *port, struct softib_fault *fault)
{
	fault->ber.set_at = port->engine->now;
	fault->ber.ticked_at = port->engine->now;
	fault->ber.gap = draw_gap(fault);
}

void softib_ber_tick(struct softib_port *port, struct softib_fault *fault)
{
	struct softib_ber *ber = &fault->ber;
	u64 now = port->engine->now, time = min(now - ber->ticked_at, MAX_TICK);

	if (softib_port_is_up(port)) {
		count_idle_errors(port, ber, time);
		check_threshold(port, ber, time);
	}
	ber->packet_bits = 0;
	ber->tick_errors = 0;
	ber->ticked_at = now;
	ber->ratio = ratio_at(fault, now);
	fault->due = now + TICK;
	softib_rates_fail(port, failed_widths(port, ber->ratio));
}

/*
 * A cut-through switch has begun to forward a packet when it finds the damage, and ends it with
 * the "end bad packet" delimiter. Each later port on its way counts that.
 */
static void count_downstream(struct softib_port *port, u16 dlid)
{
	for (u8 hops = 0; port->ops->next_hop && hops < U8_MAX; hops++) {
		const struct softib_port *egress = port->ops->next_hop(port, dlid);

		if (!egress || !egress->peer)
			return;
		port = egress->peer;
		softib_count(port, SOFTIB_RX_REMOTE_ERRORS);
	}
}

static bool is_damaged(struct softib_port *port, struct softib_fault *fault, u32 length)
{
	struct softib_ber *ber = &fault->ber;
	u64 bits = 8 * (length + SOFTIB_VCRC_LEN), exposure = bits * ber->ratio;
	u32 errors = 0;

	fault->seen++;
	ber->packet_bits += bits;
	for (; exposure >= ber->gap; ber->gap = draw_gap(fault)) {
		exposure -= ber->gap;
		errors++;
	}
	ber->gap -= exposure;
	count_errors(port, ber, errors);
	return errors;
}

struct softib_port *softib_ber_receive(struct softib_port *port, struct softib_packet *packet)
{
	struct softib_fault *fault = softib_faults_find_ber(port->faults);

	if (!fault || !is_damaged(port, fault, packet->length))
		return port->faults->node->receive(port, packet);
	fault->hits++;
	softib_port_drop(port, SOFTIB_DROP_ICRC);
	softib_port_report_rx_drop(port, packet);
	count_downstream(port, packet->dlid);
	return NULL;
}
