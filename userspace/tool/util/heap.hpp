// SPDX-License-Identifier: GPL-2.0
// Saves page faults while the heap grows quickly.
#pragma once

namespace softib {

// Maps the pages that malloc() has added to the heap since the last call, with one system call in
// place of a fault for each. That takes a third of the time in User Mode Linux. If the heap has not
// grown, this makes no system call. The first call also makes malloc() grow the heap in larger
// steps.
void prefault_heap();

}  // namespace softib
