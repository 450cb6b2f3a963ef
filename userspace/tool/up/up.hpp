// SPDX-License-Identifier: GPL-2.0
// Makes and removes a set of RDMA devices on which rdma_cm works.
#pragma once

#include "up/link_layer.hpp"

namespace softib {

struct UpResult {
    IpSubnet subnet;
    std::vector<AddressedPort> ports;  // the nth has the subnet's nth address
};

// Makes all that is requested or nothing. If an equal request was served before, it restores only
// what has gone since.
UpResult set_up(UpRequest request);

// Undoes set_up(), if there is anything to undo.
void tear_down();

}  // namespace softib
