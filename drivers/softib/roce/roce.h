/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The link of a RoCE port. Packets go directly onto Ethernet, as RoCE v1 or v2, without a cable's
 * VLs, credits or link-level retry.
 */
#ifndef SOFTIB_ROCE_ROCE_H
#define SOFTIB_ROCE_ROCE_H

#include "carrier/ethernet.h"
#include "carrier/udp_socket.h"
#include "link/port/port.h"

/* A RoCE port's entry among the receivers of its namespace's IPv4 or IPv6 UDP socket. */
struct softib_roce_socket {
	struct list_head node;
	struct softib_udp_socket *socket;	/* NULL for IPv6 in a kernel that has none */
	struct softib_roce *roce;
};

struct softib_roce {
	struct softib_link link;
	struct softib_port *port;
	struct ib_device *ibdev;	/* its GID table lists the port's addresses */
	struct net_device *netdev;
	struct net *net;
	bool speaks_v1;

	struct softib_segment *segment;	/* the segment of @netdev; the caller holds the reference */
	struct softib_roce_socket udp[2];
	struct packet_type v1;
	struct softib_rx_queue rx_queue;
	struct softib_task receiver;
	struct softib_packet packet;

	struct socket *tx_socket;		/* charged for skbs that the netdev has queued */
	struct sk_buff_head burst;
	u32 burst_packets;
	bool is_blocked;
};

/* These four may sleep, and their callers serialize them. */

/* Binds UDP port 4791 in @net, or shares it. Fails with -EADDRINUSE if something else has it. */
int softib_roce_sockets_get(struct softib_roce_socket udp[2], struct net *net);
void softib_roce_sockets_put(struct softib_roce_socket udp[2]);
/*
 * Makes @roce the link of @port, and on success takes over the sockets in @udp. The caller has
 * set @roce's ibdev, netdev, net and speaks_v1, zeroed the rest, and registered the device.
 */
int softib_roce_plug(struct softib_roce *roce, struct softib_segment *segment,
		     struct softib_port *port, const struct softib_roce_socket udp[2]);
/* Undoes a softib_roce_plug() that succeeded. */
void softib_roce_unplug(struct softib_roce *roce);

/* True if the port has @gid, on @netdev or, if that is NULL, on any netdev. */
bool softib_roce_has_gid(struct ib_device *ibdev, const union ib_gid *gid, enum ib_gid_type type,
			 struct net_device *netdev);

/* These two join and leave a multicast group, and may sleep. Each join needs its own leave. */
int softib_roce_join(struct softib_roce *roce, const struct softib_gid *group);
void softib_roce_leave(struct softib_roce *roce, const struct softib_gid *group);

/* The declarations below are internal to roce/. */

int softib_roce_rcv_v2(struct sock *sk, struct sk_buff *skb);
int softib_roce_rcv_v1(struct sk_buff *skb, struct net_device *netdev, struct packet_type *type,
		       struct net_device *original);
void softib_roce_receive(struct softib_task *task);

bool softib_roce_reserve(struct softib_link *link);
void softib_roce_write(struct softib_link *link, const struct softib_packet *packet);
/*
 * Sends the port's waiting packets. Returns when to try again if too much is queued in the netdev,
 * or else SOFTIB_NEVER.
 */
u64 softib_roce_send(struct softib_roce *roce);

/* Appends @packet to @skb as a GSO segment. Returns false if it needs an sk_buff of its own. */
bool softib_gso_append(struct softib_roce *roce, struct sk_buff *skb,
		       const struct softib_packet *packet);
void softib_gso_finalize(struct sk_buff *skb, u8 framing);

static inline struct softib_roce *softib_roce_of(struct softib_link *link)
{
	return container_of(link, struct softib_roce, link);
}

#endif
