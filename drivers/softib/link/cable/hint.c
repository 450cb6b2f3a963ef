// SPDX-License-Identifier: GPL-2.0
/* The causes that a cable gives, in the log and to `softib doctor`, when its link is not right. */
#include "link/cable/cable.h"

static const char *const texts[] = {
	[SOFTIB_HINT_CROWDED] =
		"staying in Polling: the other HCAs on this segment are cabled to each other, and one is pinned",
	[SOFTIB_HINT_SWITCH_FULL] =
		"staying in Polling: the switch on this segment has no free port",
	[SOFTIB_HINT_SPLIT] =
		"another subnet on this segment has the same fabric number; run `softib doctor`",
	[SOFTIB_HINT_SAME_GUID] =
		"another port has this GUID too; give a clone its own MAC address, or use `softib hca set` or `softib switch set`",
	[SOFTIB_HINT_KEY] =
		"the other end has another key, or only one end has a key",
	[SOFTIB_HINT_NO_RATE] =
		"staying in Polling: the two ends have no working width and speed in common",
};

void softib_cable_hint(struct softib_cable *cable, enum softib_hint kind, u64 value)
{
	struct softib_cable_hint *hint = &cable->hint;
	char text[128];

	hint->kind = kind;
	hint->value = value;
	hint->until = softib_cable_now(cable) + SOFTIB_HELLO_MEMORY;
	/* All of a switch's offered ports hear the same, so only the open one logs it. */
	if ((hint->logged & BIT(kind)) || cable->reserved)
		return;
	hint->logged |= BIT(kind);
	if (kind != SOFTIB_HINT_VERSION) {
		cable->port->ops->report(cable->port, texts[kind]);
		return;
	}
	snprintf(text, sizeof(text),
		 "the other end speaks version %u of the cable protocol, and this one %u; upgrade the older",
		 (u8)value, SOFTIB_CABLE_VERSION);
	cable->port->ops->report(cable->port, text);
}
