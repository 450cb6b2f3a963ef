// SPDX-License-Identifier: GPL-2.0
// The mode --traffic of softib-verbs, which scripts use as background load.
#pragma once

namespace softib::test {

// Runs this process's side of endless, checked RC traffic. SIGTERM to the requester ends both sides
// cleanly, and any other end throws. Once traffic flows, the TCP channel is not needed.
void run_traffic();

}  // namespace softib::test
