/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_LINK_RETRY_H
#define SOFTIB_LINK_RETRY_H

#include "link/cable/cable.h"

/* Sends a data frame, and keeps it until the peer has it. */
void softib_retry_send(struct softib_cable *cable, struct softib_frame *frame,
		       u16 flags);
/* Resends the frames that statuses have shown to be lost, within the budget. */
void softib_retry_resend(struct softib_cable *cable);
/* False if there was no memory for it. */
bool softib_retry_send_status(struct softib_cable *cable, u16 flags);
bool softib_retry_owes_status(const struct softib_cable *cable);
/* True while an answer would only be followed by a better one. */
bool softib_retry_acks_may_wait(const struct softib_cable *cable);

/* Takes over a data frame. True if it brought a new ack or credit. */
bool softib_retry_hear_data(struct softib_cable *cable,
			    struct softib_frame *frame);
/* Returns the same. May take the link down. */
bool softib_retry_hear_status(struct softib_cable *cable,
			      const struct softib_status *status);
/* The next data frame in order, if it is here. */
struct softib_frame *softib_retry_next(struct softib_cable *cable);

void softib_retry_reset(struct softib_cable *cable);

static inline u32 softib_retry_unacked(const struct softib_cable *cable)
{
	return cable->retry.next_seq - cable->retry.acked;
}

/* On a slow carrier a whole window would queue for longer than RC waits. */
static inline u32 softib_retry_window(const struct softib_cable *cable)
{
	return cable->retry.is_slow ? SOFTIB_WINDOW / 2 : SOFTIB_WINDOW;
}

#endif
