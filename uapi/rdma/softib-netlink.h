/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/*
 * The generic netlink family by which nodes, cables and fabrics are made and
 * shown. Each network namespace has its own. A change needs CAP_NET_ADMIN, and
 * a refusal gives its cause in an extended acknowledgment.
 */
#ifndef SOFTIB_NETLINK_H
#define SOFTIB_NETLINK_H

#define SOFTIB_GENL_NAME	"softib"
#define SOFTIB_GENL_VERSION	1

/* A locally administered OUI. The GUIDs that softib invents start with it. */
#define SOFTIB_VENDOR_ID	0x025349

/* Names are printable ASCII, with no space, '/' or '%'. */
#define SOFTIB_MAX_NAME		63
/* libibumad, and so opensm, overlooks a device with a longer name. */
#define SOFTIB_MAX_DEVICE_NAME	19
#define SOFTIB_DESCRIPTION_LEN	64
#define SOFTIB_MAX_PORTS	254
#define SOFTIB_MAX_DEVICE_PORTS	8
#define SOFTIB_MAX_NODES	49151	/* in one namespace */
#define SOFTIB_UDP_PORT		21321

/**
 * enum softib_command - with the attributes of each; [] marks optional ones
 * @SOFTIB_CMD_UNSPEC: unused.
 * @SOFTIB_CMD_NODE_GET: a dump, [NODE]. Each node has NODE, TYPE, GUID,
 *	SYSTEM_GUID, DESCRIPTION, PORT_COUNT, [DEVICE, FABRIC, NETDEV,
 *	FABRIC_NUMBER, LID].
 * @SOFTIB_CMD_NODE_NEW: NODE, TYPE, [GUID, SYSTEM_GUID, DESCRIPTION, PORT_COUNT,
 *	FABRIC, NO_SELF_START]; an HCA also [DEVICE, PORT_GUIDS]; a switch also
 *	[NETDEV, FABRIC_NUMBER], to offer its free ports on that segment.
 * @SOFTIB_CMD_NODE_SET: NODE, [TYPE, GUID, DESCRIPTION, FABRIC_NUMBER].
 * @SOFTIB_CMD_NODE_DEL: NODE, [TYPE]. Its cables go too.
 * @SOFTIB_CMD_PORT_GET: a dump, [NODE, PORT]. Each port has NODE, TYPE, PORT,
 *	GUID, STATE, PHYS_STATE, WIDTH, SPEED, [LID, LMC], and COUNTERS if NODE
 *	was given. One with a cable also has MEDIUM, [RATE, PULLED], and: in
 *	memory, PEER_NODE and PEER_PORT; otherwise FABRIC_NUMBER, [PINNED_GUID],
 *	PEER_GUID and PEER_PORT while the link is up, and NETDEV, or ADDRESS,
 *	UDP_PORT, LOCAL_UDP_PORT and MTU.
 * @SOFTIB_CMD_PORT_SET: NODE, PORT, [WIDTH, SPEED, RATE, PULLED, FABRIC_NUMBER,
 *	PINNED_GUID]. On a cable in memory it sets both ends.
 * @SOFTIB_CMD_CABLE_NEW: NODE, MEDIUM, [PORT, WIDTH, SPEED, RATE], and by medium:
 *	PEER_NODE, [PEER_PORT]; or NETDEV, [FABRIC_NUMBER, PINNED_GUID]; or
 *	ADDRESS, [UDP_PORT, LOCAL_UDP_PORT, MTU, FABRIC_NUMBER, PINNED_GUID]. A
 *	port that is left out is the node's first free one.
 * @SOFTIB_CMD_CABLE_DEL: NODE, PORT.
 * @SOFTIB_CMD_FABRIC_GET: a dump. Each fabric has FABRIC, NODE_COUNT, [PENDING].
 * @SOFTIB_CMD_FABRIC_NEW: FABRIC. Unless it is committed, the fabric and its
 *	nodes are removed when this socket closes.
 * @SOFTIB_CMD_FABRIC_COMMIT: FABRIC.
 * @SOFTIB_CMD_FABRIC_DEL: FABRIC. Its nodes go too.
 */
enum softib_command {
	SOFTIB_CMD_UNSPEC,
	SOFTIB_CMD_NODE_GET,
	SOFTIB_CMD_NODE_NEW,
	SOFTIB_CMD_NODE_SET,
	SOFTIB_CMD_NODE_DEL,
	SOFTIB_CMD_PORT_GET,
	SOFTIB_CMD_PORT_SET,
	SOFTIB_CMD_CABLE_NEW,
	SOFTIB_CMD_CABLE_DEL,
	SOFTIB_CMD_FABRIC_GET,
	SOFTIB_CMD_FABRIC_NEW,
	SOFTIB_CMD_FABRIC_COMMIT,
	SOFTIB_CMD_FABRIC_DEL,
};

enum softib_attr {
	SOFTIB_A_UNSPEC,
	SOFTIB_A_PAD,
	SOFTIB_A_NODE,		/* string: its name, and its device's */
	SOFTIB_A_TYPE,		/* u8: enum softib_node_type */
	SOFTIB_A_GUID,		/* u64 */
	SOFTIB_A_SYSTEM_GUID,	/* u64 */
	SOFTIB_A_DESCRIPTION,	/* bytes, unterminated: any but NUL */
	SOFTIB_A_PORT_COUNT,	/* u8; by default 1 for an HCA, 36 for a switch */
	SOFTIB_A_PORT_GUIDS,	/* u64 for each port; zero: GUID + port - 1 */
	SOFTIB_A_DEVICE,	/* flag: the HCA is an RDMA device */
	SOFTIB_A_NO_SELF_START,	/* flag */
	SOFTIB_A_FABRIC,	/* string: a fabric's name */
	SOFTIB_A_NODE_COUNT,	/* u32 */
	SOFTIB_A_PENDING,	/* flag: not yet committed */

	SOFTIB_A_PORT,		/* u8, from 1 */
	SOFTIB_A_STATE,		/* u8: PortInfo's PortState */
	SOFTIB_A_PHYS_STATE,	/* u8: PortInfo's PortPhysicalState */
	SOFTIB_A_LID,		/* u16 */
	SOFTIB_A_LMC,		/* u8 */
	SOFTIB_A_WIDTH,		/* u8: 1, 2, 4, 8 or 12 lanes */
	SOFTIB_A_SPEED,		/* u8: enum softib_speed */
	SOFTIB_A_COUNTERS,	/* nested: COUNTER_NAME, COUNTER_VALUE, and so on */
	SOFTIB_A_COUNTER_NAME,	/* string */
	SOFTIB_A_COUNTER_VALUE,	/* u64 */

	SOFTIB_A_MEDIUM,	/* u8: enum softib_medium */
	SOFTIB_A_RATE,		/* u64: bits a second, from 8000; zero: unpaced */
	SOFTIB_A_PULLED,	/* u8: 0 or 1 */
	SOFTIB_A_PEER_NODE,	/* string */
	SOFTIB_A_PEER_PORT,	/* u8 */
	SOFTIB_A_PEER_GUID,	/* u64 */
	SOFTIB_A_PINNED_GUID,	/* u64: the only port GUID to hear; zero: any */
	SOFTIB_A_FABRIC_NUMBER,	/* u32: only ports with the same one pair */
	SOFTIB_A_NETDEV,	/* string */
	SOFTIB_A_ADDRESS,	/* the peer's: 4 bytes for IPv4, 16 for IPv6 */
	SOFTIB_A_UDP_PORT,	/* u16: the peer's */
	SOFTIB_A_LOCAL_UDP_PORT,	/* u16 */
	SOFTIB_A_MTU,		/* u16: the longest UDP payload; by default 1400 */

	__SOFTIB_A_END,
	SOFTIB_A_MAX = __SOFTIB_A_END - 1
};

/* The values are those of NodeInfo's NodeType. */
enum softib_node_type {
	SOFTIB_NODE_HCA		= 1,
	SOFTIB_NODE_SWITCH	= 2,
};

enum softib_medium {
	SOFTIB_MEDIUM_MEMORY	= 1,
	SOFTIB_MEDIUM_ETHERNET	= 2,
	SOFTIB_MEDIUM_UDP	= 3,
};

/* What a port reports of each lane. It does not pace the port. */
enum softib_speed {
	SOFTIB_SPEED_SDR,
	SOFTIB_SPEED_DDR,
	SOFTIB_SPEED_QDR,
	SOFTIB_SPEED_FDR10,	/* PortInfo has no code for it, and says QDR */
	SOFTIB_SPEED_FDR,
	SOFTIB_SPEED_EDR,
	SOFTIB_SPEED_HDR,
	SOFTIB_SPEED_NDR,
};

#endif /* SOFTIB_NETLINK_H */
