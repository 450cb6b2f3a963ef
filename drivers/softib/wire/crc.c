// SPDX-License-Identifier: GPL-2.0
/* The invariant CRC, which masks what may change on the way, and the variant. */
#include <linux/bitfield.h>
#include <linux/string.h>

#include "wire/crc.h"
#include "wire/headers.h"
#include "wire/roce.h"

#define VCRC_POLYNOMIAL	0xd008	/* x^16 + x^12 + x^3 + x + 1, reflected */

static u8 *mask_whole_lrh(u8 *at)
{
	memset(at, 0xff, sizeof(struct softib_lrh));
	return at + sizeof(struct softib_lrh);
}

static u8 *mask_grh(u8 *at)
{
	struct softib_grh *grh = (struct softib_grh *)at;

	grh->version_class_flow |= cpu_to_be32(SOFTIB_GRH_CLASS | SOFTIB_GRH_FLOW);
	grh->hop_limit = 0xff;
	return at + sizeof(*grh);
}

static u8 *mask_ipv4(u8 *at)
{
	struct softib_ipv4 *ip = (struct softib_ipv4 *)at;

	ip->tos = 0xff;
	ip->ttl = 0xff;
	ip->checksum = cpu_to_be16(0xffff);
	return at + sizeof(*ip);
}

static u8 *mask_udp(u8 *at)
{
	struct softib_udp *udp = (struct softib_udp *)at;

	udp->checksum = cpu_to_be16(0xffff);
	return at + sizeof(*udp);
}

static void mask_bth(u8 *at)
{
	struct softib_bth *bth = (struct softib_bth *)at;

	bth->congestion_qpn |= cpu_to_be32(SOFTIB_BTH_CONGESTION);
}

u32 softib_icrc_begin_ib(const u8 *headers, u32 len)
{
	u8 masked[SOFTIB_MAX_OVERHEAD];
	struct softib_lrh *lrh = (struct softib_lrh *)masked;

	memcpy(masked, headers, len);
	if (FIELD_GET(SOFTIB_LRH_NEXT, lrh->sl_next) == SOFTIB_LNH_GLOBAL) {
		mask_bth(mask_grh(mask_whole_lrh(masked)));
	} else {
		lrh->vl_version |= SOFTIB_LRH_VL;
		mask_bth(masked + sizeof(*lrh));
	}
	return softib_crc32(~0U, masked, len);
}

u32 softib_icrc_begin_roce_v2(const u8 *headers, u32 len)
{
	u8 masked[sizeof(struct softib_lrh) + SOFTIB_MAX_OVERHEAD];
	u8 *ip = mask_whole_lrh(masked);

	memcpy(ip, headers, len);
	mask_bth(mask_udp(softib_is_ipv4(ip) ? mask_ipv4(ip) : mask_grh(ip)));
	return softib_crc32(~0U, masked, sizeof(struct softib_lrh) + len);
}

/* Bit by bit: on a cable Ethernet's FCS does this job, so no packet waits. */
__le16 softib_vcrc(const u8 *packet, u32 len)
{
	u16 crc = 0xffff;

	while (len--) {
		crc ^= *packet++;
		for (int bit = 0; bit < 8; bit++)
			crc = (crc >> 1) ^ (crc & 1 ? VCRC_POLYNOMIAL : 0);
	}
	return cpu_to_le16(crc ^ 0xffff);
}
