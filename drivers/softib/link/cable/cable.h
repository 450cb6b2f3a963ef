/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One end of a cable: a lossless InfiniBand link over a carrier (Ethernet or UDP) that may lose
 * frames. The memory cable, which needs no carrier, is declared here too.
 *
 *   cable.c      plugging and unplugging
 *   training.c   pairing with a peer; link up and link down
 *   send.c       framing, retransmission, status frames and probes
 *   receive.c    frame checks, acknowledgments and packet reassembly
 *   mem_cable.c  the memory cable
 */
#ifndef SOFTIB_CABLE_CABLE_H
#define SOFTIB_CABLE_CABLE_H

#include "link/cable/frame.h"
#include "link/fault/fault.h"

/* The most frames that one packet can span. */
#define SOFTIB_PACKET_FRAMES \
	(1 + DIV_ROUND_UP(SOFTIB_MAX_PACKET, \
			  SOFTIB_MIN_FRAME - sizeof(struct softib_data)))

/* If no data frame carries the acknowledgment, a status frame does after this many frames. */
#define SOFTIB_ACK_EVERY	32

/* Full frames are sent in bursts of this many, to share the NIC's doorbells and interrupts. */
#define SOFTIB_BURST	64

struct softib_peer {
	struct softib_carrier_addr addr;
	struct softib_identity identity;
	u32 session;
};

struct softib_training {
	u32 session;
	u32 hellos;		/* hellos sent since the port began to poll or to propose */
	u64 hello_at;
	u64 reserved_until;	/* until then, the port is kept for its previous peer */
	u64 switch_until;	/* until then, a switch is assumed to be on the segment */
	u64 crowded_until;	/* until then, all other HCAs are assumed to be paired */
	u8 logged_hints;		/* bitmap of the enum hint values already logged */
};

/* Packs outgoing packets into data frames. @open is the frame being filled. */
struct softib_framer {
	struct softib_frame *open;
	struct softib_frame *full[SOFTIB_BURST];	/* not yet sent */
	u32 full_count;
	bool has_data;		/* the unsent frames hold packets other than plain ACKs */
	struct softib_frame *spare;	/* a stack of empty frames, new or recycled */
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
	/* Not on the stack, where it would be zeroed for each packet. */
	struct softib_packet packet;
};

struct softib_sent_frame {
	struct softib_frame *frame;	/* NULL once the peer has received it */
	u32 serial;			/* of its last transmission */
	u16 resends;
	bool is_lost;			/* reported lost, and not yet resent */
};

/* Link-level retry: first the state of the sender, then, from @echo on, of the receiver. */
struct softib_retry {
	u32 serial;
	u32 next_seq;
	u32 acked;
	u32 timed_seq;
	u64 timed_since;	/* when frame @timed_seq was sent; zero once it is acknowledged */
	u32 resend_seq;		/* no frame before this one waits to be resent */
	bool has_lost;		/* frames from @resend_seq on may wait to be resent */
	bool is_slow;		/* the last measured round trip exceeded SLOW_RTT */
	struct softib_sent_frame sent[SOFTIB_MAX_UNACKED];

	u32 echo;
	u32 expected;
	u32 frontier;		/* the highest sequence number received, plus one */
	u32 ack_sent;
	u32 arrivals;		/* how many of @arrived are in use */
	bool status_due;
	/* When SOFTIB_DATA_MORE was first seen since the last ack, or zero. */
	u64 more_since;
	struct softib_frame *arrived[SOFTIB_MAX_UNACKED];
};

enum softib_awaited {
	SOFTIB_AWAIT_NOTHING,
	SOFTIB_AWAIT_CREDIT,
	SOFTIB_AWAIT_ACK,
};

/* Decides when to send a probe: a status frame that the peer must answer. */
struct softib_prober {
	enum softib_awaited awaited;
	u64 since;		/* the time of the last progress or probe */
	u64 received_at;
	u32 without_progress;		/* probes since the last progress */
	bool unanswered;
	u64 silence;		/* the time spent waiting on unanswered probes */
	bool probe_due;
	u64 busy_at;		/* when @awaited was last other than SOFTIB_AWAIT_NOTHING */
	u64 fast_until;		/* probes are quicker until then, after a lost frame */
};

struct softib_cable {
	struct softib_link link;
	struct softib_port *port;
	struct softib_task receiver;	/* the carrier kicks it when frames arrive */
	struct softib_carrier *carrier;

	/* These restrict the choice of peer. A change takes effect when the link next trains. */
	u32 fabric;
	u64 pinned_guid;
	bool dedicated;			/* the carrier reaches only one remote address */
	/*
	 * @siblings links the node's cables on one Ethernet segment. An offered port becomes
	 * reserved once it has had a peer: when its link is down it soon stops sending hellos, and
	 * waits for that peer to return.
	 */
	struct list_head siblings;
	bool offered;
	bool reserved;

	u32 carrier_mtu;
	u32 mtu;		/* the longest frame, as agreed with the peer */
	struct softib_peer peer;
	struct softib_training training;
	struct softib_prober prober;
	struct softib_framer framer;
	struct softib_deframer deframer;
	struct softib_retry retry;
	struct softib_frame *drops;	/* a frame of unsent drop reports, or NULL */
	u32 drop_count;
};

/* One end of a memory cable, which joins two ports of the same engine. */
struct softib_mem_cable {
	struct softib_link link;
	struct softib_port *port;
	struct softib_port *other;
};

/* Joins @port_a and @port_b with a memory cable, whose ends are @a and @b. */
void softib_mem_cable_plug(struct softib_mem_cable *a, struct softib_port *port_a,
			   struct softib_mem_cable *b, struct softib_port *port_b);
/* Unplugs both ends. */
void softib_mem_cable_unplug(struct softib_mem_cable *end);

/*
 * Makes @cable the link of @port. @cable must be zeroed, except for the fields that restrict its
 * choice of peer. After the call the carrier may kick @cable->receiver.
 */
void softib_cable_plug(struct softib_cable *cable, struct softib_port *port,
		       struct softib_carrier *carrier);
/*
 * Takes the link down with a goodbye frame, frees all frames and detaches @cable from its port. The
 * carrier must have stopped kicking @cable->receiver.
 */
void softib_cable_unplug(struct softib_cable *cable);

/* The declarations below are internal to link/cable/. */

/* Takes the link down and restarts training. Logs @why if the link was up. */
void softib_cable_down(struct softib_cable *cable, const char *why);

/* Reserves frames. Returns true if a packet of any size can now be written without failing. */
bool softib_framer_reserve(struct softib_link *link);
void softib_framer_write(struct softib_link *link, const struct softib_packet *packet);
/* Takes a frame that the peer has acknowledged, and keeps it for reuse or frees it. */
void softib_framer_recycle(struct softib_cable *cable, struct softib_frame *frame);

void softib_drop_frame_write(struct softib_link *link, const struct softib_drop_report *report);

/* Enters Polling, with a new session. */
void softib_training_restart(struct softib_cable *cable);
/* Sends a hello if one is due. Returns when the next is due. */
u64 softib_training_run(struct softib_cable *cable);
void softib_training_rcv_hello(struct softib_cable *cable, const struct softib_frame *frame);
void softib_training_send_goodbye(struct softib_cable *cable, const struct softib_carrier_addr *to,
				  u32 id);
/*
 * Called for each status frame from the peer. If a switch has been seen and the peer is not a
 * switch, takes the link down so that both ends can move to the switch, unless either must stay.
 */
void softib_training_consider_switch(struct softib_cable *cable, bool peer_stays);

void softib_cable_receive(struct softib_task *task);
u64 softib_cable_transmit(struct softib_link *link);

static inline bool softib_cable_is_up(const struct softib_cable *cable)
{
	return softib_port_is_up(cable->port);
}

/* Returns true if the link is down because the other HCAs on the segment are already paired. */
static inline bool softib_cable_is_crowded_out(const struct softib_cable *cable)
{
	return !softib_cable_is_up(cable) &&
	       cable->port->engine->now < cable->training.crowded_until;
}

/* Returns true if this end will not leave its peer for a switch: it is in use or pinned. */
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

/* Counts a frame that is about to be sent. Returns false if a fault drops it or delays a copy. */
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

/*
 * Returns the limit on unacknowledged frames. It is halved on a slow carrier, where a full window
 * would stay queued for longer than RC's ACK timeout.
 */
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
