/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_LINK_FRAMING_H
#define SOFTIB_LINK_FRAMING_H

#include "link/cable/cable.h"

/* True if a packet of any size can now be written without failing. */
bool softib_framer_reserve(struct softib_cable *cable);
void softib_framer_write(struct softib_cable *cable,
			 const struct softib_packet *packet);
/* Sends the frames that have been written. */
void softib_framer_flush(struct softib_cable *cable);
/* Sends a frame with no packets, only @flags. Needs a reservation. */
void softib_framer_signal(struct softib_cable *cable, u16 flags);
/* Takes over a frame that the peer has received, to fill it again. */
void softib_framer_recycle(struct softib_cable *cable, struct softib_frame *frame);
/* Frees the empty frames. */
void softib_framer_trim(struct softib_cable *cable);
void softib_framer_reset(struct softib_cable *cable);

/* Takes over the next data frame in order, and delivers what ends in it. */
void softib_deframer_read(struct softib_cable *cable, struct softib_frame *frame);
void softib_deframer_reset(struct softib_cable *cable);

void softib_drop_frame_write(struct softib_cable *cable, const struct softib_drop_report *report);
/* Sends the reports that have been written. */
void softib_drop_frame_flush(struct softib_cable *cable);
void softib_drop_frame_read(struct softib_cable *cable, const struct softib_drops *drops);
void softib_drop_frame_reset(struct softib_cable *cable);

#endif
