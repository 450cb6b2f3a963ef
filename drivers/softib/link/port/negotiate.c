// SPDX-License-Identifier: GPL-2.0
/* Keeps the widths and speeds that a port supports and enables, and chooses those of its link. */
#include "link/port/port.h"

#define RETRAIN_MESSAGE	"link is down: its width or speed is changing"

#define QDR		SOFTIB_SPEED(SOFTIB_SPEED_QDR)
#define FDR10		SOFTIB_SPEED(SOFTIB_SPEED_FDR10)
#define HDR		SOFTIB_SPEED(SOFTIB_SPEED_HDR)
#define NDR		SOFTIB_SPEED(SOFTIB_SPEED_NDR)

static const u8 lanes_of_width[] = { 1, 2, 4, 8, 12 };

u16 softib_width_bit(u8 lanes)
{
	for (size_t i = 0; i < ARRAY_SIZE(lanes_of_width); i++) {
		if (lanes_of_width[i] == lanes)
			return BIT(i);
	}
	return 0;
}

u8 softib_highest_width(u16 rates)
{
	return lanes_of_width[fls(rates & SOFTIB_WIDTHS) - 1];
}

u16 softib_rates_active(const struct softib_port *port)
{
	return softib_width_bit(port->phys.width) | SOFTIB_SPEED(port->phys.speed);
}

/* Returns all widths if @rates has a width, and all speeds if it has a speed. */
static u16 kinds_in(u16 rates)
{
	return (rates & SOFTIB_WIDTHS ? SOFTIB_WIDTHS : 0) |
	       (rates & SOFTIB_SPEEDS ? SOFTIB_SPEEDS : 0);
}

/* Returns the width and the speed in @highest, and all lower ones. */
static u16 up_to(u16 highest)
{
	u16 width = highest & SOFTIB_WIDTHS, speed = highest & SOFTIB_SPEEDS;

	return (width ? 2 * width - 1 : 0) | (speed ? (2 * speed - 1) & SOFTIB_SPEEDS : 0);
}

/* As in hardware, FDR10 is optional, and a 4X port has 2X only from HDR on. */
static void support(struct softib_port_rates *rates, u16 highest)
{
	rates->supported |= (up_to(highest) & ~(SOFTIB_2X | FDR10)) | highest;
	if ((rates->supported & SOFTIB_4X) && (rates->supported & HDR))
		rates->supported |= SOFTIB_2X;
}

static void use_highest(struct softib_port *port, u16 rates)
{
	port->phys.width = softib_highest_width(rates);
	port->phys.speed = softib_highest_speed(rates);
}

static u32 highest_rate(u16 rates)
{
	return softib_link_rate(softib_highest_width(rates), softib_highest_speed(rates));
}

/* A port without a link reports the highest rate that it and its cable have. */
static void show_own_rate(struct softib_port *port)
{
	struct softib_port_rates *rates = &port->phys.rates;

	use_highest(port, rates->supported & ~rates->beyond_cable);
	rates->full_rate = highest_rate(rates->supported);
}

void softib_rates_init(struct softib_port *port)
{
	support(&port->phys.rates, SOFTIB_4X | QDR);
	show_own_rate(port);
}

struct softib_rate_offer softib_rates_offer(const struct softib_port *port)
{
	const struct softib_port_rates *rates = &port->phys.rates;

	return (struct softib_rate_offer){
		.supported = rates->supported,
		.fixed = rates->fixed,
		.excluded = rates->beyond_cable | rates->failed | rates->disabled | rates->held,
	};
}

bool softib_rates_are_valid(struct softib_rate_offer offer)
{
	u16 lowest = SOFTIB_1X | SOFTIB_SPEED(SOFTIB_SPEED_SDR);

	return (offer.supported & lowest) == lowest &&
	       !(offer.supported & ~(SOFTIB_WIDTHS | SOFTIB_SPEEDS));
}

static u16 supported_by_both(struct softib_rate_offer a, struct softib_rate_offer b)
{
	return (a.supported | (b.supported & ~a.fixed)) & (b.supported | (a.supported & ~b.fixed));
}

u16 softib_rates_common(struct softib_rate_offer a, struct softib_rate_offer b)
{
	u16 common = supported_by_both(a, b) & ~(a.excluded | b.excluded);

	/* The faster speeds show as QDR in LinkSpeedActive, and XDR as NDR in the next field. */
	if (!(common & QDR))
		common &= up_to(SOFTIB_12X | QDR);
	if (!(common & NDR))
		common &= up_to(SOFTIB_12X | NDR);
	return kinds_in(common) == (SOFTIB_WIDTHS | SOFTIB_SPEEDS) ? common : 0;
}

bool softib_rates_release_held(struct softib_port *port)
{
	struct softib_port_rates *rates = &port->phys.rates;
	bool had_any = rates->held & ~rates->disabled;

	rates->held = 0;
	rates->keeps_held = false;
	return had_any;
}

static void take_result(struct softib_port *port, struct softib_rate_offer own,
			struct softib_rate_offer peer)
{
	struct softib_port_rates *rates = &port->phys.rates;

	rates->supported |= supported_by_both(own, peer) & ~rates->fixed;
	rates->full_rate = highest_rate(supported_by_both(own, peer));
	use_highest(port, softib_rates_common(own, peer));
	softib_port_set_rate(port, port->qos.cable_rate);
}

void softib_rates_agree(struct softib_port *port, struct softib_rate_offer own,
			struct softib_rate_offer peer)
{
	struct softib_port_rates *rates = &port->phys.rates;

	take_result(port, own, peer);
	if (!rates->keeps_held)
		rates->held = 0;
	rates->keeps_held = false;
}

/* Returns what the link of a memory cable that is up could use if it trained now. */
static u16 common_with_peer(const struct softib_port *port)
{
	return softib_rates_common(softib_rates_offer(port), softib_rates_offer(port->peer));
}

/*
 * Retrains the link after a change of the offer, unless the result is known to stay. The other end
 * of a cable over Ethernet or UDP learns of an offer only in training.
 */
static void review(struct softib_port *port, struct softib_rate_offer before)
{
	const struct softib_rate_offer own = softib_rates_offer(port);
	u16 common = port->peer ? common_with_peer(port) : 0;

	if (common && softib_highest_width(common) == port->phys.width &&
	    softib_highest_speed(common) == port->phys.speed) {
		take_result(port, own, softib_rates_offer(port->peer));
		take_result(port->peer, softib_rates_offer(port->peer), own);
	} else if (port->peer || !softib_port_is_up(port) || memcmp(&own, &before, sizeof(own))) {
		softib_port_retrain(port, RETRAIN_MESSAGE);
		show_own_rate(port);
	}
}

static void set_cable(struct softib_port *port, struct softib_rate_change change)
{
	struct softib_port_rates *rates = &port->phys.rates;
	u16 kinds = kinds_in(change.port | change.cable);

	rates->held &= ~kinds;
	rates->beyond_cable &= ~kinds;
	rates->beyond_cable |= kinds_in(change.cable) & ~up_to(change.cable);
	support(rates, change.cable);
}

static void set_port(struct softib_port *port, struct softib_rate_change change, bool fixes)
{
	struct softib_port_rates *rates = &port->phys.rates;
	u16 kinds = kinds_in(change.port);

	rates->supported &= ~kinds;
	rates->disabled &= ~kinds;
	rates->fixed = fixes ? rates->fixed | kinds : rates->fixed & ~kinds;
	support(rates, change.port);
	set_cable(port, change);
}

void softib_rates_prepare(struct softib_port *port, struct softib_rate_change change, bool fixes)
{
	set_port(port, change, fixes);
	show_own_rate(port);
}

void softib_rates_change(struct softib_port *port, struct softib_port *far_end,
			 struct softib_rate_change change)
{
	const struct softib_rate_offer before = softib_rates_offer(port);

	if (!change.port && !change.cable)
		return;
	set_port(port, change, true);
	if (far_end)
		set_cable(far_end, change);
	review(port, before);
	if (far_end && !softib_port_is_up(far_end))
		show_own_rate(far_end);
}

void softib_rates_fail(struct softib_port *port, u16 failed)
{
	const struct softib_rate_offer before = softib_rates_offer(port);

	if (failed == port->phys.rates.failed)
		return;
	port->phys.rates.failed = failed;
	review(port, before);
}

static bool may_stay(const struct softib_port *port)
{
	const struct softib_rate_offer own = softib_rates_offer(port);
	u16 active = softib_rates_active(port);

	return (softib_rates_common(own, own) & active) == active;
}

/*
 * A memory cable trains at once, so that the response to the SMP has the new state. Otherwise that
 * response may have to cross this link first.
 */
static void retrain_for_management(struct softib_port *port)
{
	if (port->phys.request >= SOFTIB_LINK_POLL)
		return;
	port->phys.rates.held = port->phys.rates.disabled;
	port->phys.rates.keeps_held = true;
	if (port->peer && common_with_peer(port)) {
		softib_port_retrain(port, RETRAIN_MESSAGE);
		port->link->ops->train(port->link);
	} else {
		port->phys.request = SOFTIB_LINK_POLL;
		softib_task_schedule(&port->tx.task);
	}
}

void softib_rates_disable(struct softib_port *port, u16 disabled)
{
	struct softib_port_rates *rates = &port->phys.rates;

	if (disabled == rates->disabled)
		return;
	rates->disabled = disabled;
	if (port->state == IB_PORT_ACTIVE || !softib_port_is_up(port))
		rates->held = 0;
	if (!softib_port_is_up(port))
		softib_port_retrain(port, RETRAIN_MESSAGE);
	else if (port->link && !may_stay(port))
		retrain_for_management(port);
}
