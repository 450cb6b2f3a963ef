/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_LINK_WATCH_H
#define SOFTIB_LINK_WATCH_H

#include "link/cable/cable.h"

/* A frame came from the peer; with @progress, it brought an ack or credit. */
void softib_watch_heard(struct softib_cable *cable, bool progress);
void softib_watch_note_loss(struct softib_cable *cable);
/* Probes if that is due, and returns when it next is. May take the link down. */
u64 softib_watch_run(struct softib_cable *cable, enum softib_awaited awaited);

#endif
