/* SPDX-License-Identifier: GPL-2.0 */
/* The headers that precede the BTH in RoCE: a GRH (v1), or IP and UDP (v2). */
#ifndef SOFTIB_WIRE_ROCE_H
#define SOFTIB_WIRE_ROCE_H

#include <linux/kernel.h>

#include "wire/headers.h"

#define SOFTIB_ROCE_UDP_PORT	4791
#define SOFTIB_IP_PROTOCOL_UDP	17

#define SOFTIB_ECN_MASK		0x3
#define SOFTIB_ECN_CAPABLE	0x2
#define SOFTIB_ECN_CONGESTED	0x3

enum softib_framing {
	SOFTIB_FRAMING_IB,
	SOFTIB_FRAMING_ROCE_V1,
	SOFTIB_FRAMING_IPV4,
	SOFTIB_FRAMING_IPV6,
};

/* A RoCE packet's addressing, beyond what its GRH holds. All zeros on InfiniBand. */
struct softib_ethernet {
	u8 framing;		/* enum softib_framing */
	u8 dest_mac[6];
	u8 ip_id;
	u16 source_port;
	u16 vlan;		/* SOFTIB_CQE_VLAN plus the VLAN ID, or zero if untagged */
	int ifindex;		/* of the source GID's netdev */
};

struct softib_ipv4 {
	u8 version_words;
	u8 tos;
	__be16 length;
	__be16 id;
	__be16 fragment;
	u8 ttl;
	u8 protocol;
	__be16 checksum;
	__be32 source;
	__be32 dest;
} __packed;

struct softib_udp {
	__be16 source_port;
	__be16 dest_port;
	__be16 length;
	__be16 checksum;
} __packed;

struct softib_packet;

/* Writes the GRH, or the IP and UDP headers. Returns their length. */
u32 softib_roce_write_network(const struct softib_packet *packet, u8 *to);
/* Returns the 40 bytes that precede a UD message in its receive buffer. */
struct softib_grh softib_received_grh(const struct softib_packet *packet);
struct softib_grh softib_grh_of_ipv4(const struct softib_ipv4 *ip);

static inline u32 softib_network_len(u8 framing)
{
	if (framing == SOFTIB_FRAMING_IPV4)
		return sizeof(struct softib_ipv4) + sizeof(struct softib_udp);
	return sizeof(struct softib_grh) +
	       (framing == SOFTIB_FRAMING_IPV6 ? sizeof(struct softib_udp) : 0);
}

/* RoCE allows no IPv4 options, so an IPv4 header always starts with 0x45. */
static inline bool softib_is_ipv4(const u8 *header)
{
	return header[0] == 0x45;
}

/* An IPv6 multicast address, or an IPv4 one that is mapped into IPv6. */
static inline bool softib_gid_is_multicast(const struct softib_gid *gid)
{
	return be64_to_cpu(gid->prefix) >> 56 == 0xff ||
	       (!gid->prefix && be64_to_cpu(gid->guid) >> 28 == 0xffffe);
}

#endif
