// SPDX-License-Identifier: GPL-2.0
// The `interval` keyword of top, doctor and fabric draw, and the clock that times their snapshots.
#pragma once

#include "cli/command.hpp"

namespace softib {

Keyword interval_keyword();
double interval_of(const Arguments& arguments);

double seconds_now();
void sleep_until(double seconds);

}  // namespace softib
