/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One end of a cable: a lossless InfiniBand link, made out of a carrier.
 *
 *   cable.c       takes frames in, pulls packets out
 *   training.c    finds the other end
 *   watch.c       probes it
 *   framer.c      packets into frames
 *   deframer.c    frames into packets
 *   drop_frame.c  drop reports into frames, and back
 *   retry.c       numbers, acknowledges and resends frames
 *   lanes.c       credits
 */
#ifndef SOFTIB_CABLE_CABLE_H
#define SOFTIB_CABLE_CABLE_H

#include "link/cable/frame.h"
#include "link/fault/fault.h"

/* The most frames that a packet can touch. */
#define SOFTIB_PACKET_FRAMES \
	(1 + DIV_ROUND_UP(SOFTIB_MAX_PACKET, \
			  SOFTIB_MIN_FRAME - sizeof(struct softib_data)))

/* With no data going the other way, every so many frames draw a status. */
#define SOFTIB_ACK_EVERY	32

/* Frames sent back to back share doorbells and interrupts below. */
#define SOFTIB_BURST	64

struct softib_peer {
	struct softib_carrier_addr addr;
	struct softib_identity identity;
	u32 session;
};

struct softib_training {
	u32 session;
	u32 hellos;		/* sent in this session */
	u64 hello_at;
	u64 reserved_until;	/* until then, only the last peer will do */
	u64 switch_until;	/* until then, a switch counts as being there */
	u64 crowded_until;	/* and a pair that has no room for this port */
	u8 logged_hints;		/* hints already in the log */
};

struct softib_framer {
	struct softib_frame *open;
	struct softib_frame *full[SOFTIB_BURST];	/* not yet sent */
	u32 full_count;
	bool has_data;		/* those hold more than acknowledgments */
	struct softib_frame *spare;	/* a stack, with the frames that have come back */
	u32 spares;
	u32 spares_wanted;
	bool initialize_due;
};

/* The pieces of a packet that has yet to end, and the frames that hold them. */
struct softib_deframer {
	struct kvec spans[SOFTIB_PACKET_FRAMES];
	struct softib_frame *frames[SOFTIB_PACKET_FRAMES];
	u32 pieces;
	u32 missing;
	struct softib_packet packet;	/* a local would be zeroed each time */
};

struct softib_sent_frame {
	struct softib_frame *frame;	/* NULL once the peer has it */
	u32 serial;			/* of its last transmission */
	u16 resends;
	bool is_lost;			/* and has yet to be resent */
};

struct softib_retry {
	u32 serial;
	u32 next_seq;
	u32 acked;
	u32 timed_seq;
	u64 timed_since;	/* when that frame left; zero once it is acknowledged */
	u32 resend_seq;		/* no frame before it waits to be resent */
	bool has_lost;		/* some from there on may */
	bool is_slow;		/* the last one timed took long */
	struct softib_sent_frame sent[SOFTIB_MAX_UNACKED];

	u32 echo;
	u32 expected;
	u32 frontier;		/* follows the newest that has arrived */
	u32 ack_sent;
	u32 arrivals;		/* how many of @arrived are in use */
	bool status_due;
	u64 more_since;		/* the peer has promised more frames; else zero */
	struct softib_frame *arrived[SOFTIB_MAX_UNACKED];
};

enum softib_awaited {
	SOFTIB_AWAIT_NOTHING,
	SOFTIB_AWAIT_CREDIT,
	SOFTIB_AWAIT_ACK,
};

struct softib_prober {
	enum softib_awaited awaited;
	u64 since;		/* the last progress or probe */
	u64 received_at;
	u32 without_progress;		/* probes since the last progress */
	bool unanswered;
	u64 silence;		/* spent waiting on unanswered probes */
	bool probe_due;
	u64 busy_at;		/* when it last awaited something */
	u64 fast_until;		/* it has lately lost a frame */
};

struct softib_cable {
	struct softib_link link;
	struct softib_port *port;
	struct softib_task receiver;	/* the carrier rings it */
	struct softib_carrier *carrier;

	/* Whom it pairs with. A change takes effect when the link next trains. */
	u32 fabric;
	u64 pinned_guid;
	bool dedicated;			/* the carrier reaches one station only */
	/*
	 * The node's ports on one segment. Once an offered one has had a peer
	 * it is reserved: it keeps quiet, and waits for that peer to come back.
	 */
	struct list_head siblings;
	bool offered;
	bool reserved;

	u32 carrier_mtu;
	u32 mtu;		/* agreed with the peer */
	struct softib_peer peer;
	struct softib_training training;
	struct softib_prober prober;
	struct softib_framer framer;
	struct softib_deframer deframer;
	struct softib_retry retry;
	struct softib_frame *drops;	/* the drop reports that have yet to be sent, or NULL */
	u32 drop_count;
};

/* A patch cable joins two ports of one engine, in memory. */
struct softib_mem_cable {
	struct softib_link link;
	struct softib_port *port;
	struct softib_port *other;
};

/* Each port has one end. */
void softib_mem_cable_plug(struct softib_mem_cable *a, struct softib_port *port_a,
			   struct softib_mem_cable *b, struct softib_port *port_b);
/* Unplugs both ends. */
void softib_mem_cable_unplug(struct softib_mem_cable *end);

/* @cable is zeroed, but for whom it pairs with. The carrier may ring its receiver from here on. */
void softib_cable_plug(struct softib_cable *cable, struct softib_port *port,
		       struct softib_carrier *carrier);
/* Says goodbye and frees every frame. The carrier rings no more. */
void softib_cable_unplug(struct softib_cable *cable);

/* The rest is for this room alone. */

/* Starts training anew. @why goes to the log if the link was up. */
void softib_cable_down(struct softib_cable *cable, const char *why);

/* True if a packet of any size can now be written without failing. */
bool softib_framer_reserve(struct softib_link *link);
void softib_framer_write(struct softib_link *link, const struct softib_packet *packet);
/* Takes over a frame that the peer has received, to fill it again. */
void softib_framer_recycle(struct softib_cable *cable, struct softib_frame *frame);

void softib_drop_frame_write(struct softib_link *link, const struct softib_drop_report *report);

/* Enters Polling, with a new session. */
void softib_training_restart(struct softib_cable *cable);
/* Sends a hello if one is due, and returns when the next will be. */
u64 softib_training_run(struct softib_cable *cable);
void softib_training_rcv_hello(struct softib_cable *cable, const struct softib_frame *frame);
void softib_training_send_goodbye(struct softib_cable *cable, const struct softib_carrier_addr *to,
				  u32 id);
/* The peer's status has come. An idle pair that has heard a switch parts here. */
void softib_training_consider_switch(struct softib_cable *cable, bool peer_stays);

void softib_cable_receive(struct softib_task *task);
u64 softib_cable_transmit(struct softib_link *link);

static inline bool softib_cable_is_up(const struct softib_cable *cable)
{
	return softib_port_is_up(cable->port);
}

static inline bool softib_cable_is_crowded_out(const struct softib_cable *cable)
{
	return !softib_cable_is_up(cable) &&
	       cable->port->engine->now < cable->training.crowded_until;
}

/* True if it would not leave its peer for a switch. */
static inline bool softib_cable_stays(const struct softib_cable *cable)
{
	return cable->port->in_use || cable->pinned_guid;
}

static inline u32 softib_cable_id(const struct softib_cable *cable)
{
	return cable->training.session ^ cable->peer.session;
}

static inline struct softib_frame *softib_cable_alloc(struct softib_cable *cable,
						      u32 len)
{
	struct softib_frame *frame = cable->carrier->ops->alloc(cable->carrier, len);

	if (frame)
		frame->len = len;
	return frame;
}

static inline void softib_cable_free(struct softib_cable *cable,
				     struct softib_frame *frame)
{
	cable->carrier->ops->free(cable->carrier, frame);
}

/* Counts a frame that is about to leave. False if a fault has other plans for it. */
static inline bool softib_cable_may_send(struct softib_cable *cable,
					 const struct softib_frame *frame,
					 const struct softib_carrier_addr *to)
{
	softib_count(cable->port, SOFTIB_TX_FRAMES);
	return likely(!cable->port->is_faulty) || !softib_inject_frame(cable->port, frame, to);
}

static inline void softib_cable_send(struct softib_cable *cable,
				     struct softib_frame *frame,
				     const struct softib_carrier_addr *to)
{
	if (softib_cable_may_send(cable, frame, to))
		cable->carrier->ops->send(cable->carrier, frame, to);
	else
		softib_cable_free(cable, frame);
}

static inline bool softib_cable_from_peer(const struct softib_cable *cable,
					  const struct softib_frame *frame)
{
	return !memcmp(&frame->source, &cable->peer.addr, sizeof(frame->source));
}

static inline u32 softib_retry_unacked(const struct softib_cable *cable)
{
	return cable->retry.next_seq - cable->retry.acked;
}

/* On a slow carrier a whole window would queue for longer than RC waits. */
static inline u32 softib_retry_max_unacked(const struct softib_cable *cable)
{
	return cable->retry.is_slow ? SOFTIB_MAX_UNACKED / 2 : SOFTIB_MAX_UNACKED;
}

static inline struct softib_sent_frame *softib_sent_slot(struct softib_cable *cable, u32 seq)
{
	return &cable->retry.sent[seq % SOFTIB_MAX_UNACKED];
}

static inline struct softib_frame **softib_arrival_slot(struct softib_cable *cable, u32 seq)
{
	return &cable->retry.arrived[seq % SOFTIB_MAX_UNACKED];
}

static inline void softib_prober_restart(struct softib_cable *cable)
{
	cable->prober.since = cable->port->engine->now;
	cable->prober.without_progress = 0;
}

static inline bool softib_cable_is_enabled(const struct softib_cable *cable)
{
	return cable->carrier_mtu && softib_port_may_train(cable->port);
}

static inline struct softib_cable *softib_cable_of(struct softib_link *link)
{
	return container_of(link, struct softib_cable, link);
}

static inline void softib_deframer_reset(struct softib_cable *cable)
{
	struct softib_deframer *deframer = &cable->deframer;

	while (deframer->pieces)
		softib_cable_free(cable, deframer->frames[--deframer->pieces]);
	deframer->missing = 0;
}

static inline struct softib_frame *softib_framer_pop_spare(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;
	struct softib_frame *frame = framer->spare;

	cable->link.has_room = false;
	framer->spare = frame->next;
	framer->spares--;
	return frame;
}

/* Frees the empty frames. */
static inline void softib_framer_trim(struct softib_cable *cable)
{
	while (cable->framer.spares)
		softib_cable_free(cable, softib_framer_pop_spare(cable));
}

#endif
