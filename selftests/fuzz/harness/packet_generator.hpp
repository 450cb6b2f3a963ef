// SPDX-License-Identifier: GPL-2.0
// Generates packets that are valid for a QP's current state, or nearly so.
#pragma once

#include "verbs_user.hpp"

namespace softib::fuzz {

sim::Packet generate_packet(Input& input, VerbsUser& user, uint8_t framing = SOFTIB_FRAMING_IB);

// Serializes @packet. Occasionally it changes or truncates the bytes, and then usually recomputes
// the ICRC.
sim::Bytes serialize_and_mutate(Input& input, sim::Packet packet);

}  // namespace softib::fuzz
