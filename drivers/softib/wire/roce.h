/* SPDX-License-Identifier: GPL-2.0 */
/* The headers that stand before the BTH in RoCE v2. */
#ifndef SOFTIB_WIRE_ROCE_H
#define SOFTIB_WIRE_ROCE_H

#include <linux/types.h>

#define SOFTIB_ROCE_UDP_PORT	4791
#define SOFTIB_IP_PROTOCOL_UDP	17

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

/* RoCE allows no IPv4 options, so the first byte has one value. */
static inline bool softib_is_ipv4(const u8 *header)
{
	return header[0] == 0x45;
}

#endif
