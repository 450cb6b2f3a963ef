/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_RDMA_LINK_H
#define SOFTIB_RDMA_LINK_H

void softib_rdma_link_init(void);
/* Removes every device too. */
void softib_rdma_link_exit(void);

#endif
