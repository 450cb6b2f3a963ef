// SPDX-License-Identifier: GPL-2.0
/*
 * Batches the RoCE v2 packets of one flow into a GSO sk_buff, which UDP segmentation splits again.
 * Each packet has its own ICRC. That covers the IPv4 ID, so it is computed with the ID that
 * segmentation will assign, which counts up from the first packet's.
 */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "roce/roce.h"

static u32 gso_size(const struct sk_buff *skb, u32 header_len)
{
	return skb_headlen(skb) - header_len;
}

/* All segments have the size of the first, but the last may be shorter. */
static bool has_room(const struct softib_roce *roce, const struct sk_buff *skb,
		     const struct softib_packet *packet, u32 header_len)
{
	u32 limit = min_t(u32, READ_ONCE(roce->netdev->gso_max_size), GSO_LEGACY_MAX_SIZE);
	u32 appended = skb_shinfo(skb)->nr_frags;

	return packet->length <= skb_headlen(skb) && appended < MAX_SKB_FRAGS &&
	       skb->data_len == appended * gso_size(skb, header_len) &&
	       skb_headroom(skb) + skb->len + packet->length < limit;
}

static bool shares_headers(const struct sk_buff *skb, struct softib_packet *packet, u32 header_len)
{
	u8 header[sizeof(struct softib_grh) + sizeof(struct softib_udp)];
	__be16 own_len = packet->grh.payload_len;

	packet->grh.payload_len = cpu_to_be16(gso_size(skb, header_len));
	softib_roce_write_network(packet, header);
	packet->grh.payload_len = own_len;
	return !memcmp(header, skb->data, header_len);
}

bool softib_gso_append(struct softib_roce *roce, struct sk_buff *skb,
		       const struct softib_packet *packet)
{
	u32 header_len = softib_network_len(packet->ethernet.framing);
	struct page_frag *space = &skb->sk->sk_frag;
	u32 len = packet->length - header_len;
	struct softib_packet segment;

	if (!has_room(roce, skb, packet, header_len))
		return false;
	segment = *packet;
	if (!shares_headers(skb, &segment, header_len) ||
	    !skb_page_frag_refill(packet->length, space, GFP_ATOMIC | __GFP_NOWARN) ||
	    space->size - space->offset < packet->length)
		return false;

	segment.ethernet.ip_id = skb_shinfo(skb)->nr_frags + 1;
	softib_packet_write(&segment, page_address(space->page) + space->offset);
	get_page(space->page);
	skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, space->page, space->offset + header_len,
			len, len);
	refcount_add(len, &skb->sk->sk_wmem_alloc);
	space->offset += packet->length;
	return true;
}

/* RoCE packets otherwise have no UDP checksum, but UDP segmentation requires one. */
void softib_gso_finalize(struct sk_buff *skb, u8 framing)
{
	u32 header_len = softib_network_len(framing);
	struct skb_shared_info *shared = skb_shinfo(skb);
	u32 udp_len = skb->len - header_len + sizeof(struct udphdr);
	struct udphdr *udp;

	shared->gso_type = SKB_GSO_UDP_L4;
	shared->gso_size = gso_size(skb, header_len);
	shared->gso_segs = shared->nr_frags + 1;
	skb_set_transport_header(skb, header_len - sizeof(*udp));
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
	udp = udp_hdr(skb);
	udp->len = htons(udp_len);

	if (framing == SOFTIB_FRAMING_IPV4) {
		struct iphdr *ip = ip_hdr(skb);

		ip->tot_len = htons(skb->len);
		ip_send_check(ip);
		udp->check = ~udp_v4_check(udp_len, ip->saddr, ip->daddr, 0);
	} else {
		struct ipv6hdr *ip = ipv6_hdr(skb);

		ip->payload_len = udp->len;
		udp->check = ~udp_v6_check(udp_len, &ip->saddr, &ip->daddr, 0);
	}
}
