// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Tells which layouts a libibverbs has, and lays out the context and the table of verbs for it.
#pragma once

#include "abi/libibverbs_private.hpp"

namespace softib {

// A release with fewer verbs uses only the first slots.
using VerbSlots = std::array<void*, sizeof(abi::Verbs) / sizeof(void*)>;

// Leaves out the slots that the layout's release lacks.
VerbSlots table_of_verbs(const abi::Layout& layout, const abi::Verbs& verbs);

// The offset of ibv_context in verbs_context.
std::size_t context_offset(const abi::Layout& layout);

// Whether the library that `set_ops` belongs to has this layout. The number of the private ABI does
// not tell, because the table of verbs has grown within ABIs 34 and 59, and may do so again.
bool has_layout(abi::SetOps* set_ops, const abi::Layout& layout);

}  // namespace softib
