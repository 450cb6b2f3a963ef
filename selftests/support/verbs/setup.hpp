// SPDX-License-Identifier: GPL-2.0
// Opens a device, creates a QP and takes it through its states, on plain libibverbs objects.
// QueuePair is built on these functions. Tests that manage the objects themselves call them too.
#pragma once

#include <infiniband/verbs.h>

#include <string>

namespace softib::test {

// Throws std::system_error, with ENODEV, if libibverbs lists no such device. Otherwise returns what
// ibv_open_device returns: null, with errno set, on failure.
ibv_context* try_open_device(const std::string& name);

// Creates a QP whose two work queues share @cq. Returns null, with errno set, on failure.
ibv_qp* try_create_qp(ibv_pd* pd, ibv_qp_type type, ibv_cq* cq, const ibv_qp_cap& capacity,
                      bool signal_all = false);

// The attribute mask that a QP needs to enter @to in the sequence Reset, Init, RTR, RTS. For any
// other state it is IBV_QP_STATE.
int mask_to_enter(ibv_qp_type type, ibv_qp_state to);
// The attribute mask that any transition requires. Outside that sequence it is IBV_QP_STATE.
int required_mask(ibv_qp_type type, ibv_qp_state from, ibv_qp_state to);

// Makes one transition with exactly the attributes in @mask, and returns an errno or 0.
int try_move_qp(ibv_qp* qp, ibv_qp_state to, ibv_qp_attr attributes, int mask);
// Makes one transition with the required attributes and those in @further_mask, or throws.
void move_qp(ibv_qp* qp, ibv_qp_state to, const ibv_qp_attr& attributes = {}, int further_mask = 0);
// Takes a QP in Reset, Init or RTR to @goal, through each of Init, RTR and RTS that precedes it.
void bring_qp_to(ibv_qp* qp, ibv_qp_state goal, const ibv_qp_attr& attributes);

}  // namespace softib::test
