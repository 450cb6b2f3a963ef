/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One end of a cable: a lossless InfiniBand link over a carrier (Ethernet or UDP) that may lose
 * frames. The memory cable, which needs no carrier, is declared here too.
 *
 *   cable.c      plugging and unplugging
 *   frame.c      the frames' common header, and their checks
 *   training.c   pairing with a peer; link up and link down
 *   election.c   keeping the HCAs of an Ethernet segment in one subnet
 *   hint.c       the causes that are given to the user
 *   send.c       packing packets into frames; status frames and probes
 *   retry.c      sending data frames within the window, and resending lost ones
 *   cubic.c      the congestion window and pacing
 *   path_mtu.c   path MTU discovery
 *   receive.c    putting frames in order, and reassembling packets
 *   mem_cable.c  the memory cable
 */
#ifndef SOFTIB_CABLE_CABLE_H
#define SOFTIB_CABLE_CABLE_H

#include "link/cable/cubic.h"
#include "link/cable/frame.h"
#include "link/fault/fault.h"

/* The most frames that one packet can span. */
#define SOFTIB_PACKET_FRAMES	(1 + DIV_ROUND_UP(SOFTIB_MAX_PACKET, SOFTIB_FRAGMENT_LEN))

/* The size of the arrays that a sequence number or a serial indexes: a power of two. */
#define SOFTIB_SLOTS	8192

/* Full frames are sent in bursts of this many, to share the NIC's doorbells and interrupts. */
#define SOFTIB_BURST	64

/* How long a hello is remembered. A port that has something to announce sends one a second. */
#define SOFTIB_HELLO_MEMORY	(3ULL * NSEC_PER_SEC)

struct softib_cable;

struct softib_peer {
	struct softib_carrier_addr addr;
	struct softib_identity identity;
	u64 default_guid;
	u32 session;
	u16 lid;		/* that it has, or that this end has proposed for it */
	bool is_elected;
	bool is_trunked;
	bool is_pinned;
};

/* A hello, decoded. */
struct softib_hello_info {
	struct softib_peer from;
	u64 wanted;
	u64 subnet;
	u32 to_session;
	u16 your_lid;
	u16 flags;
	u16 mtu;
	struct softib_rate_offer rates;
};

struct softib_training {
	u32 session;
	struct softib_rate_offer rates;	/* stays for the session, so that both ends agree */
	u32 hellos;		/* hellos sent since the port began to poll or to propose */
	u64 hello_at;
	u64 reserved_until;	/* until then, the port is kept for its previous peer */
	u64 work_at;		/* the cable's creator is not asked for work before then */
	u64 rival_at;		/* when a hello last had the peer's GUID and another session */
	/* The link that this port has left for a switch. It is not ended until @former_until. */
	u32 former_id;
	u64 former_until;
	u8 lid;			/* the LID to ask for, while the port has none */
	bool has_been_up;
	bool wants_guid;	/* the creator is to replace a default GUID that collides */
	bool has_own_guid;	/* it has done so */
};

/* What a port has heard on its Ethernet segment. Each fact holds until the time beside it. */
struct softib_election {
	struct softib_peer best_switch;		/* of those with an open port */
	u64 switch_until;
	u64 full_until;		/* there is a switch without an open port */
	u64 other_guid;		/* the last HCA heard that is on no switch */
	u64 other_until;
	u64 second_until;	/* a different one was heard before it */
	u64 third_until;	/* there are two such HCAs */
	u64 lower_until;	/* one of them has a lower GUID than this port */
	u64 split_since;
	u64 split_until;	/* there is another subnet */

	u64 elect_at;		/* when to ask for a switch, or zero */
	u64 beacon_at;
	u64 announced_at;
	u16 announced_lid;
	bool knows_lids;
	u64 guid_of_lid[SOFTIB_MAX_PORTS + 1];
};

struct softib_cable_hint {
	enum softib_hint kind;
	u64 value;
	u64 until;
	struct softib_carrier_addr source;
	u16 logged;		/* bitmap of the kinds logged since the link last came up */
};

/* Packs outgoing packets into data frames. @open is the frame being filled. */
struct softib_framer {
	struct softib_frame *open;
	bool has_data;		/* the unsent frames hold packets other than plain ACKs */
	/* A queue of empty frames. New ones are used in their order, which is that in memory. */
	struct softib_frame *spare;
	struct softib_frame *last_spare;
	u32 spares;
	u32 spares_wanted;
	u32 stale;		/* unacknowledged frames that were allocated for another MTU */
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
	u16 len;
	u8 resends;
	bool is_lost;			/* reported lost, and not yet resent */
};

/* The sending side of link-level retry. The order of the numbers is @acked, @next_seq, @written. */
struct softib_retry {
	u32 serial;
	u32 acked;
	u32 next_seq;
	u32 written;
	u32 in_flight;		/* frames that are sent, and neither received nor lost */
	u32 lost;		/* frames that wait to be resent */
	u32 resend_seq;		/* none of them is before this one */
	u32 unrequested;	/* frames sent since the last SOFTIB_DATA_ACK_REQ */
	u32 echo;		/* the newest serial that the peer has echoed */
	u32 recovery_serial;	/* the last serial before the window was reduced */
	bool is_recovering;
	u16 reordering;		/* as the peer has reported it */
	u32 burst;		/* frames are sent once so many are written */
	u32 queue_room;		/* frames that may be sent before the local queue is checked */
	u64 held_until;		/* pacing or the local queue stops the sender; otherwise zero */
	u64 requested_at;
	struct softib_sent_frame sent[SOFTIB_SLOTS];
	u32 sent_at[SOFTIB_SLOTS];	/* by serial, in units of 1024 ns */
};

/* The receiving side of link-level retry. */
struct softib_arrivals {
	u32 echo;
	u64 echo_at;
	u32 mtu_probe;
	u32 expected;
	u32 frontier;		/* the highest sequence number received, plus one */
	u32 ack_sent;
	u16 reordering;
	u64 reordered_at;
	bool status_due;	/* at once */
	bool ack_due;		/* once the frames that are queued here have been read */
	u32 unreported;		/* data frames since the last status */
	u64 status_at;
	/* When SOFTIB_DATA_MORE was first seen since the last ack, or zero. */
	u64 more_since;
	struct softib_frame *frames[SOFTIB_SLOTS];
	u8 missing[SOFTIB_SLOTS];		/* bitmap of the fragments that a frame lacks */
};

/* The search for the path MTU. Sizes count the whole frame, with its tag. */
struct softib_path_mtu {
	u32 size;		/* known to reach the peer */
	u32 limit;		/* the lower of the two ends' MTUs */
	u32 too_big;		/* the lowest size that has failed, or @limit + 1 */
	u32 trying;		/* zero between searches */
	u32 first_serial;	/* of the first and the last probe of @trying */
	u32 serial;
	u8 failures;
	bool is_awaited;
	u64 search_at;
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

/**
 * struct softib_cable_ops - the callback to the cable's creator, called by the engine's owner
 * @schedule_work: softib_cable_wants_switch() or the cable's @training.wants_guid has become true.
 */
struct softib_cable_ops {
	void (*schedule_work)(struct softib_cable *cable);
};

/* Whom a cable's carrier reaches. */
enum softib_reach {
	SOFTIB_REACH_SEGMENT,		/* every host of an Ethernet segment */
	SOFTIB_REACH_ONE,		/* one configured address */
	SOFTIB_REACH_CALLERS,		/* whoever calls: a switch that listens on UDP */
};

struct softib_cable {
	struct softib_link link;
	struct softib_port *port;
	struct softib_task receiver;	/* the carrier kicks it when frames arrive */
	struct softib_carrier *carrier;

	/* The creator sets these. A change takes effect when the link next trains. */
	const struct softib_cable_ops *ops;
	const siphash_key_t *key;	/* NULL if frames are not authenticated */
	enum softib_reach reach;
	u32 fabric;
	u64 pinned_guid;
	/*
	 * @siblings links the node's cables on one Ethernet segment, or those over UDP. An offered
	 * port becomes reserved once it has had a peer: when its link is down it soon stops sending
	 * hellos, and waits for that peer to return.
	 */
	struct list_head siblings;
	bool offered;
	bool reserved;
	bool is_elected;		/* a port of an elected switch */

	u32 carrier_mtu;
	u32 carrier_changes;
	u32 mtu;		/* the longest data frame to be written, without its tag */
	u16 peer_mtu;
	/* A status with the peer's cookie proves that a new address is the peer's. */
	u64 cookie;
	u64 peer_cookie;
	struct softib_peer peer;
	struct softib_training training;
	struct softib_cable_hint hint;
	struct softib_prober prober;
	struct softib_framer framer;
	struct softib_deframer deframer;
	struct softib_cubic cubic;
	struct softib_path_mtu path_mtu;
	struct softib_frame *drops;	/* a frame of unsent drop reports, or NULL */
	u32 drop_count;
	struct softib_retry retry;
	struct softib_arrivals arrivals;
	struct softib_election election;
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
/* Returns the other end of the port's memory cable, even while the link is down. NULL if none. */
struct softib_port *softib_mem_cable_far_end(const struct softib_port *port);

/*
 * Makes @cable the link of @port. @cable must be zeroed, except for the fields that its creator
 * sets. After the call the carrier may kick @cable->receiver.
 */
void softib_cable_plug(struct softib_cable *cable, struct softib_port *port,
		       struct softib_carrier *carrier);
/*
 * Takes the link down with a goodbye frame, frees all frames and detaches @cable from its port. The
 * carrier must have stopped kicking @cable->receiver.
 */
void softib_cable_unplug(struct softib_cable *cable);
/* Sets the fabric number and the pinned peer. The link retrains unless its peer still qualifies. */
void softib_cable_set_pairing(struct softib_cable *cable, u32 fabric, u64 pinned_guid);
/* Returns true if this port's host has been elected to run the segment's switch. */
bool softib_cable_wants_switch(const struct softib_cable *cable);

static inline u64 softib_cable_now(const struct softib_cable *cable)
{
	return cable->port->engine->now;
}

static inline bool softib_cable_is_up(const struct softib_cable *cable)
{
	return softib_port_is_up(cable->port);
}

static inline enum softib_hint softib_cable_current_hint(const struct softib_cable *cable)
{
	return softib_cable_now(cable) < cable->hint.until ? cable->hint.kind : SOFTIB_HINT_NONE;
}

/* The declarations below are internal to link/cable/. */

/* training.c */
/* Takes the link down and restarts training. Logs @why if the link was up. */
void softib_cable_down(struct softib_cable *cable, const char *why);
/* Enters Polling, with a new session. */
void softib_training_restart(struct softib_cable *cable);
/* Sends a hello if one is due. Returns when the next is due. */
u64 softib_training_run(struct softib_cable *cable);
void softib_training_rcv_hello(struct softib_cable *cable, const struct softib_frame *frame);
/* Sends a hello to @to, or broadcasts it if that is NULL. */
void softib_training_send_hello(struct softib_cable *cable, const struct softib_peer *to,
				u16 flags);
void softib_training_send_goodbye(struct softib_cable *cable, const struct softib_carrier_addr *to,
				  u32 id);
/* Calls the creator's schedule_work, and returns true, unless it has only just been called. */
bool softib_training_request_work(struct softib_cable *cable);

/* election.c */
/* Learns from a valid hello with this port's fabric number, which need not be for this port. */
void softib_election_rcv_hello(struct softib_cable *cable, const struct softib_hello_info *info);
/* Sends a beacon and asks for a switch, if either is due. Returns when it must next be called. */
u64 softib_election_run(struct softib_cable *cable);
/* Returns true if this port is to wait for a better peer than @candidate. */
bool softib_election_prefers_other(const struct softib_cable *cable,
				   const struct softib_peer *candidate);
/* Returns true if this port is to leave its peer for @candidate. */
bool softib_election_moves_to(const struct softib_cable *cable,
			      const struct softib_peer *candidate);
/* Returns true for a port of an elected switch that is giving way to another switch. */
bool softib_election_is_retiring(const struct softib_cable *cable);
/* Returns the LID that this port has or asks for, or zero if any will do. */
u16 softib_election_lid(struct softib_cable *cable);
/* Returns what identifies this port's subnet on the segment, or zero if it is in none. */
u64 softib_election_subnet(const struct softib_cable *cable);

/* hint.c */
/* Records a cause for `softib doctor`, and logs it once. */
void softib_cable_hint(struct softib_cable *cable, enum softib_hint kind, u64 value);

/* send.c */
u64 softib_cable_transmit(struct softib_link *link);
/* Reserves frames. Returns true if a packet of any size can now be written without failing. */
bool softib_framer_reserve(struct softib_link *link);
void softib_framer_write(struct softib_link *link, const struct softib_packet *packet);
/* Takes a frame that the peer has acknowledged, and keeps it for reuse or frees it. */
void softib_framer_recycle(struct softib_cable *cable, struct softib_frame *frame);
/* Makes @size the length of the frames that are written from now on, with their tags. */
void softib_framer_set_mtu(struct softib_cable *cable, u32 size);
void softib_framer_purge(struct softib_cable *cable);
void softib_drop_frame_write(struct softib_link *link, const struct softib_drop_report *report);

/* retry.c */
/* Numbers a data frame and queues it to be sent. @flags is zero or SOFTIB_DATA_INITIALIZE. */
void softib_retry_queue(struct softib_cable *cable, struct softib_frame *frame, u16 flags);
/* Sends lost and then queued frames, as far as the window, pacing and the local queue allow. */
void softib_retry_send(struct softib_cable *cable);
/* Returns true if one more frame than those that wait could be sent without an ack. */
bool softib_retry_has_room(struct softib_cable *cable);
/* Takes the next serial, for a frame that is about to be sent. */
u32 softib_retry_next_serial(struct softib_cable *cable);
/* These two return true if frames have been acknowledged. A status may take the link down. */
bool softib_retry_rcv_ack(struct softib_cable *cable, u32 ack);
bool softib_retry_rcv_status(struct softib_cable *cable, const struct softib_frame *frame);
/* The link's delay operation. */
u64 softib_retry_delay(struct softib_link *link);
void softib_retry_purge(struct softib_cable *cable);

/* path_mtu.c */
/* Returns to SOFTIB_BASE_MTU and searches again, as when the link comes up. */
void softib_path_mtu_restart(struct softib_cable *cable);
/* Called when either end's MTU may have changed. */
void softib_path_mtu_update_limit(struct softib_cable *cable);
/* Sends an MTU probe if one is due. */
void softib_path_mtu_run(struct softib_cable *cable);
/* Returns true if @status has told the fate of an MTU probe. */
bool softib_path_mtu_rcv_status(struct softib_cable *cable, const struct softib_status *status);

/* receive.c */
void softib_cable_receive(struct softib_task *task);
/* Returns the length of the bitmap that a status needs, and writes it. */
u32 softib_arrivals_bitmap_len(const struct softib_cable *cable);
void softib_arrivals_write_bitmap(const struct softib_cable *cable, u8 *bitmap);
void softib_arrivals_purge(struct softib_cable *cable);

static inline bool softib_peer_is_switch(const struct softib_peer *peer)
{
	return peer->identity.node_type == SOFTIB_NODE_SWITCH;
}

static inline bool softib_cable_on_switch(const struct softib_cable *cable)
{
	return cable->port->node_type == SOFTIB_NODE_SWITCH;
}

/* Returns true if this port does not leave its peer for a switch, because either is pinned. */
static inline bool softib_cable_stays(const struct softib_cable *cable)
{
	return cable->pinned_guid || (softib_cable_is_up(cable) && cable->peer.is_pinned);
}

static inline u32 softib_cable_id(const struct softib_cable *cable)
{
	return cable->training.session ^ cable->peer.session;
}

static inline u32 softib_cable_tag_len(const struct softib_cable *cable)
{
	return cable->key ? SOFTIB_TAG_LEN : 0;
}

/* Allocates a frame of @len bytes, with room for its tag. */
static inline struct softib_frame *softib_cable_alloc(struct softib_cable *cable, u32 len)
{
	struct softib_frame *frame =
		cable->carrier->ops->alloc(cable->carrier, len + softib_cable_tag_len(cable));

	if (frame)
		frame->len = len;
	return frame;
}

static inline void softib_cable_free(struct softib_cable *cable,
				     struct softib_frame *frame)
{
	cable->carrier->ops->free(cable->carrier, frame);
}

/* Fills in the common header of @frame, and appends its tag if the cable has a key. */
static inline void softib_cable_finalize(const struct softib_cable *cable,
					 struct softib_frame *frame, enum softib_frame_type type,
					 u16 flags, u32 session)
{
	if (cable->key)
		flags |= SOFTIB_FRAME_KEYED |
			 (cable->training.session > cable->peer.session ? SOFTIB_FRAME_HIGHER : 0);
	softib_frame_finalize(frame, type, flags, session);
	if (cable->key)
		softib_frame_sign(frame, cable->key);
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

static inline void softib_cable_send_to_peer(struct softib_cable *cable, struct softib_frame *frame,
					     enum softib_frame_type type, u16 flags)
{
	softib_cable_finalize(cable, frame, type, flags, softib_cable_id(cable));
	softib_cable_send(cable, frame, &cable->peer.addr);
}

/* Returns the ack for a frame that is about to be sent, and records it as sent. */
static inline __be32 softib_arrivals_take_ack(struct softib_arrivals *arrivals)
{
	arrivals->ack_sent = arrivals->expected;
	arrivals->more_since = 0;
	return cpu_to_be32(arrivals->expected);
}

static inline void softib_prober_restart(struct softib_cable *cable)
{
	cable->prober.since = softib_cable_now(cable);
	cable->prober.without_progress = 0;
}

/* Returns true if the peer has not answered for longer than a slow path can explain. */
static inline bool softib_prober_is_silent(const struct softib_cable *cable)
{
	return cable->prober.silence >= 64 * NSEC_PER_MSEC + softib_rtt_bound(&cable->cubic.rtt);
}

static inline bool softib_cable_is_enabled(const struct softib_cable *cable)
{
	return cable->carrier_mtu && softib_port_may_train(cable->port);
}

static inline struct softib_cable *softib_cable_of(struct softib_link *link)
{
	return container_of(link, struct softib_cable, link);
}

#endif
