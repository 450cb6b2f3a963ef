/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The negotiation of a link's width and speed. A set of rates is a u16 with one bit for each width
 * and one for each speed, each in ascending order.
 */
#ifndef SOFTIB_PORT_NEGOTIATE_H
#define SOFTIB_PORT_NEGOTIATE_H

#include <linux/bitops.h>
#include <linux/bits.h>
#include <linux/types.h>
#include <rdma/softib-netlink.h>

#define SOFTIB_1X		BIT(0)
#define SOFTIB_2X		BIT(1)
#define SOFTIB_4X		BIT(2)
#define SOFTIB_8X		BIT(3)
#define SOFTIB_12X		BIT(4)
#define SOFTIB_SPEED_SHIFT	5
#define SOFTIB_SPEED(speed)	BIT(SOFTIB_SPEED_SHIFT + (speed))
#define SOFTIB_WIDTHS		GENMASK(SOFTIB_SPEED_SHIFT - 1, 0)
#define SOFTIB_SPEEDS		GENMASK(SOFTIB_SPEED_SHIFT + SOFTIB_SPEED_XDR, SOFTIB_SPEED_SHIFT)

struct softib_port;

/* What one end of a link brings to training. */
struct softib_rate_offer {
	u16 supported;
	u16 fixed;
	u16 excluded;		/* what it will not train to, for any reason */
};

struct softib_port_rates {
	u16 supported;
	/*
	 * The widths or speeds, if the user has chosen which this port supports. Otherwise the port
	 * also takes on those of its peer.
	 */
	u16 fixed;
	u16 beyond_cable;	/* what the cable does not carry */
	u16 failed;		/* the widths that bit errors rule out */
	u16 disabled;		/* by management */
	/*
	 * Management disables a rate and then resets the link, but here the link retrains between
	 * the two, and opensm then enables everything again. So what was disabled is held back from
	 * one more training, unless that leaves the ends nothing in common.
	 */
	u16 held;
	bool keeps_held;
	u32 full_rate;		/* in Mbit/s: the highest rate that both ends support */
};

/* The user's settings. Each names at most one width and one speed. */
struct softib_rate_change {
	u16 port;		/* the highest that the port supports */
	u16 cable;		/* the highest that the cable carries */
};

void softib_rates_init(struct softib_port *port);
struct softib_rate_offer softib_rates_offer(const struct softib_port *port);
/* Returns false for an offer that no port makes. */
bool softib_rates_are_valid(struct softib_rate_offer offer);
/* Returns the rates that a link between two ends could use, or zero if it cannot train. */
u16 softib_rates_common(struct softib_rate_offer a, struct softib_rate_offer b);
/* Stops holding back rates that are enabled again. Returns true if there were any. */
bool softib_rates_release_held(struct softib_port *port);
/* Gives @port the best rate that its offer @own has in common with @peer. There must be one. */
void softib_rates_agree(struct softib_port *port, struct softib_rate_offer own,
			struct softib_rate_offer peer);

/* Applies @change to one end of a cable that is about to be plugged in. */
void softib_rates_prepare(struct softib_port *port, struct softib_rate_change change, bool fixes);
/*
 * Applies @change to @port and its cable, and retrains the link if need be. @far_end is the other
 * end of a memory cable, or NULL.
 */
void softib_rates_change(struct softib_port *port, struct softib_port *far_end,
			 struct softib_rate_change change);
/*
 * Sets the rates that management has disabled. The link retrains if it uses one of them; rates that
 * are enabled again wait for the next training.
 */
void softib_rates_disable(struct softib_port *port, u16 disabled);
/* Sets the widths that bit errors rule out, and retrains the link if need be. */
void softib_rates_fail(struct softib_port *port, u16 failed);
/* Returns the port's active width and speed, as a set. */
u16 softib_rates_active(const struct softib_port *port);

/* Returns the bit of a width of so many lanes, or zero if there is no such width. */
u16 softib_width_bit(u8 lanes);
/* These two return the highest in @rates, which must have one. */
u8 softib_highest_width(u16 rates);

static inline enum softib_speed softib_highest_speed(u16 rates)
{
	return (enum softib_speed)(fls(rates & SOFTIB_SPEEDS) - 1 - SOFTIB_SPEED_SHIFT);
}

#endif
