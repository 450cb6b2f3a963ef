/* SPDX-License-Identifier: GPL-2.0 */
/* Management datagrams, and the bit fields of their attributes. */
#ifndef SOFTIB_MGMT_MAD_H
#define SOFTIB_MGMT_MAD_H

#include <linux/kernel.h>

#include "wire/packet.h"

#define SOFTIB_MAD_LEN		256
#define SOFTIB_SMP_DATA_LEN	64

enum softib_mad_class {
	SOFTIB_CLASS_SUBNET		= 0x01,
	SOFTIB_CLASS_ADMINISTRATION	= 0x03,
	SOFTIB_CLASS_PERF		= 0x04,
	SOFTIB_CLASS_CONGESTION		= 0x21,
	SOFTIB_CLASS_DIRECTED		= 0x81,
};

enum softib_mad_method {
	SOFTIB_METHOD_GET		= 0x01,
	SOFTIB_METHOD_SET		= 0x02,
	SOFTIB_METHOD_TRAP		= 0x05,
	SOFTIB_METHOD_TRAP_REPRESS	= 0x07,
	SOFTIB_METHOD_RESPONSE		= 0x80,
	SOFTIB_METHOD_GET_RESPONSE	= 0x81,
};

enum softib_mad_status {
	SOFTIB_MAD_OK			= 0x00,
	SOFTIB_MAD_BUSY			= 0x01,
	SOFTIB_MAD_BAD_VERSION		= 0x04,
	SOFTIB_MAD_BAD_METHOD		= 0x08,
	SOFTIB_MAD_BAD_ATTRIBUTE	= 0x0c,
	SOFTIB_MAD_BAD_VALUE		= 0x1c,
};

#define SOFTIB_MAD_RETURNING	0x8000	/* the D bit of a directed-route SMP */

#define SOFTIB_MAX_HOPS		63
#define SOFTIB_MAD_VERSION	1
#define SOFTIB_GSI_QKEY		0x80010000

/*
 * The body of a directed-route SMP: its data, its initial path (each hop's egress port) and its
 * return path (each hop's ingress port).
 */
struct softib_directed_route {
	u8 data[SOFTIB_SMP_DATA_LEN];
	u8 out[SOFTIB_MAX_HOPS + 1];
	u8 in[SOFTIB_MAX_HOPS + 1];
};

/* A MAD. Subnet, performance and congestion management have their data at the same offset. */
struct softib_mad {
	u8 base_version;
	u8 mgmt_class;
	u8 class_version;
	u8 method;
	__be16 status;
	u8 hop_pointer;
	u8 hop_count;
	__be64 transaction;
	__be16 attribute;
	__be16 reserved;
	__be32 modifier;
	__be64 mkey;		/* or the CC_Key */
	__be16 route_slid;	/* DrSLID; it and DrDLID give the LID-routed parts */
	__be16 route_dlid;
	u8 class_header[28];
	union {
		u8 data[192];
		struct softib_directed_route route;
	};
} __packed;

/* True for Get and Set, the methods that the agents here serve. */
static inline bool softib_mad_is_request(const struct softib_mad *mad)
{
	return mad->method == SOFTIB_METHOD_GET || mad->method == SOFTIB_METHOD_SET;
}

static inline bool softib_mad_is_returning(const struct softib_mad *mad)
{
	return be16_to_cpu(mad->status) & SOFTIB_MAD_RETURNING;
}

static inline bool softib_lid_is_permissive(__be16 lid)
{
	return be16_to_cpu(lid) == SOFTIB_LID_PERMISSIVE;
}

/* Names a field of an attribute by its offset and width in bits, most significant bit first. */
#define SOFTIB_FIELD(offset, width)	((offset) << 8 | (width))

static inline u32 softib_table_entry(u32 index, u32 width)
{
	return SOFTIB_FIELD(index * width, width);
}

/* Initializes @packet as a directed-route SMP whose payload is the MAD in @span. */
void softib_smp_prepare(struct softib_packet *packet, const struct kvec *span);

u64 softib_field_get(const u8 *data, u32 field);
void softib_field_put(u8 *data, u32 field, u64 value);
/* As softib_field_put(), but stops at the field's largest value, as IBA counters do. */
void softib_field_put_saturated(u8 *data, u32 field, u64 value);

#endif
