// SPDX-License-Identifier: GPL-2.0
#pragma once

namespace softib::test {

// Plays this process's side of endless, checked RC traffic. SIGTERM to the requester ends both
// sides in good order; anything else that ends it throws. Needs no side channel once it flows.
void run_traffic();

}  // namespace softib::test
