// SPDX-License-Identifier: GPL-2.0
/* Converts between the GRH in struct softib_packet and RoCE's IP and UDP headers. */
#include "wire/packet.h"

#define IPV4_VERSION_WORDS	0x45
#define IPV4_DONT_FRAGMENT	0x4000
#define IPV4_MAPPED		0xffff00000000ULL

static __be16 ipv4_checksum(const struct softib_ipv4 *ip)
{
	const u8 *bytes = (const u8 *)ip;
	u32 sum = 0;

	for (size_t i = 0; i < sizeof(*ip); i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	sum = (sum & 0xffff) + (sum >> 16);
	return cpu_to_be16(~(sum + (sum >> 16)) & 0xffff);
}

static u32 udp_len(const struct softib_packet *packet)
{
	return sizeof(struct softib_udp) + be16_to_cpu(packet->grh.payload_len);
}

static void write_ipv4(const struct softib_packet *packet, struct softib_ipv4 *ip)
{
	const struct softib_grh *grh = &packet->grh;

	*ip = (struct softib_ipv4){
		.version_words = IPV4_VERSION_WORDS,
		.tos = FIELD_GET(SOFTIB_GRH_CLASS, be32_to_cpu(grh->version_class_flow)),
		.length = cpu_to_be16(sizeof(*ip) + udp_len(packet)),
		.id = cpu_to_be16(packet->ethernet.ip_id),
		.fragment = cpu_to_be16(IPV4_DONT_FRAGMENT),
		.ttl = grh->hop_limit,
		.protocol = SOFTIB_IP_PROTOCOL_UDP,
		.source = cpu_to_be32(be64_to_cpu(grh->sgid.guid) & U32_MAX),
		.dest = cpu_to_be32(be64_to_cpu(grh->dgid.guid) & U32_MAX),
	};
	ip->checksum = ipv4_checksum(ip);
}

struct softib_grh softib_grh_of_ipv4(const struct softib_ipv4 *ip)
{
	return (struct softib_grh){
		.version_class_flow =
			cpu_to_be32(FIELD_PREP(SOFTIB_GRH_VERSION, SOFTIB_GRH_IP_VERSION) |
				    FIELD_PREP(SOFTIB_GRH_CLASS, ip->tos)),
		.hop_limit = ip->ttl,
		.sgid.guid = cpu_to_be64(IPV4_MAPPED | be32_to_cpu(ip->source)),
		.dgid.guid = cpu_to_be64(IPV4_MAPPED | be32_to_cpu(ip->dest)),
	};
}

static void write_grh(const struct softib_packet *packet, struct softib_grh *grh)
{
	*grh = packet->grh;
	if (packet->ethernet.framing != SOFTIB_FRAMING_IPV6)
		return;
	grh->payload_len = cpu_to_be16(udp_len(packet));
	grh->next_header = SOFTIB_IP_PROTOCOL_UDP;
}

u32 softib_roce_write_network(const struct softib_packet *packet, u8 *to)
{
	u32 len = softib_network_len(packet->ethernet.framing);

	if (packet->ethernet.framing == SOFTIB_FRAMING_IPV4)
		write_ipv4(packet, (struct softib_ipv4 *)to);
	else
		write_grh(packet, (struct softib_grh *)to);
	/* The UDP checksum is left zero, as RoCE NICs leave it: the ICRC protects the packet. */
	if (packet->ethernet.framing != SOFTIB_FRAMING_ROCE_V1)
		*(struct softib_udp *)(to + len - sizeof(struct softib_udp)) = (struct softib_udp){
			.source_port = cpu_to_be16(packet->ethernet.source_port),
			.dest_port = cpu_to_be16(SOFTIB_ROCE_UDP_PORT),
			.length = cpu_to_be16(udp_len(packet)),
		};
	return len;
}

/* For RoCE v2 over IPv4, the IP header occupies the last 20 of the 40 bytes. */
struct softib_grh softib_received_grh(const struct softib_packet *packet)
{
	struct softib_grh grh = {};

	if (packet->ethernet.framing == SOFTIB_FRAMING_IPV4)
		write_ipv4(packet, (struct softib_ipv4 *)(&grh + 1) - 1);
	else
		write_grh(packet, &grh);
	return grh;
}
