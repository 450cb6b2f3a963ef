// SPDX-License-Identifier: GPL-2.0
// The OBJECTs of `softib OBJECT VERB`.
#pragma once

#include "command.hpp"

namespace softib {

Command switch_object();
Command hca_object();
Command cable_object();
Command port_object();
Command fabric_object();

}  // namespace softib
