/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_LINK_TRAINING_H
#define SOFTIB_LINK_TRAINING_H

#include "link/cable/cable.h"

/* Enters Polling, with a new session. */
void softib_training_restart(struct softib_cable *cable);
/* Sends a hello if one is due, and returns when the next will be. */
u64 softib_training_run(struct softib_cable *cable);
void softib_training_hear(struct softib_cable *cable,
			  const struct softib_frame *frame);
void softib_training_goodbye(struct softib_cable *cable,
			     const struct softib_station *to, u32 token);
/* The peer's status has come. An idle pair that has heard a switch parts here. */
void softib_training_consider_switch(struct softib_cable *cable, bool peer_stays);

#endif
