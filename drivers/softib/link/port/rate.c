// SPDX-License-Identifier: GPL-2.0
/* Converts link widths and speeds, and static rate codes, to Mbit/s. */
#include <linux/kernel.h>
#include <rdma/softib-netlink.h>

#include "link/port/pace.h"

u32 softib_link_rate(u8 width, u8 speed)
{
	static const u32 lane_rates[] = {
		[SOFTIB_SPEED_SDR] = 2500,	[SOFTIB_SPEED_DDR] = 5000,
		[SOFTIB_SPEED_QDR] = 10000,	[SOFTIB_SPEED_FDR10] = 10000,
		[SOFTIB_SPEED_FDR] = 14000,	[SOFTIB_SPEED_EDR] = 25000,
		[SOFTIB_SPEED_HDR] = 50000,	[SOFTIB_SPEED_NDR] = 100000,
		[SOFTIB_SPEED_XDR] = 200000,
	};

	return width * lane_rates[speed];
}

u32 softib_static_rate(u8 code)
{
	/* Indexed by enum ib_rate. */
	static const u32 rates[] = {
		0, 0, 2500, 10000, 30000, 5000, 20000, 40000, 60000, 80000, 120000, 14000, 56000,
		112000, 168000, 25000, 100000, 200000, 300000, 28000, 50000, 400000, 600000,
		800000, 1200000,
	};

	return code < ARRAY_SIZE(rates) ? rates[code] : 0;
}
