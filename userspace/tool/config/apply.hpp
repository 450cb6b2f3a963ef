// SPDX-License-Identifier: GPL-2.0
// Creates and removes the nodes, devices and fabrics that a configuration file describes.
#pragma once

#include "config/parse.hpp"

namespace softib {

// Throws Error unless every netdev that the file names exists.
void require_netdevs(const Config& config);

// Runs every step. If one fails or a terminating signal arrives, removes what was created.
void bring_up(const Config& config);

// Removes what the file describes, and skips what does not exist.
void take_down(const Config& config);

}  // namespace softib
