/* SPDX-License-Identifier: GPL-2.0 */
/* The port operations by which a fault reaches QPs. */
#ifndef SOFTIB_TRANSPORT_VICTIM_H
#define SOFTIB_TRANSPORT_VICTIM_H

#include "link/port/port.h"

u32 softib_victim_sender(struct softib_port *port);
void softib_victim_fail_request(struct softib_port *port, enum ib_wc_status status);
bool softib_victim_force_event(struct softib_port *port, u32 qpn, enum ib_event_type type);
/* The task that carries out a fatal event. */
void softib_victim_fail_all(struct softib_task *task);

#endif
