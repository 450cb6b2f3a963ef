// SPDX-License-Identifier: GPL-2.0
// Packets that are nearly what a QP expects.
#pragma once

#include "verbs_user.hpp"

namespace softib::fuzz {

sim::Packet generate_packet(Input& input, VerbsUser& user, uint8_t framing = SOFTIB_FRAMING_IB);

// Its bytes, some of them changed or cut off, and mostly with an ICRC to match.
sim::Bytes serialize_and_mutate(Input& input, sim::Packet packet);

}  // namespace softib::fuzz
