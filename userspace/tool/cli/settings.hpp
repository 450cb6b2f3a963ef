// SPDX-License-Identifier: GPL-2.0
// The `keyword VALUE` pairs that become attributes of a request. A keyword means the same under
// every object, so one table has its help, its parser and its attribute.
#pragma once

#include <initializer_list>

#include "cli/command.hpp"
#include "module/module.hpp"
#include "topology/topology.hpp"

namespace softib {

std::vector<Keyword> settings(std::initializer_list<std::string_view> names);

// Adds each setting that the user gave.
void put_settings(Request& request, const Arguments& arguments);

// Likewise for a verb that would do nothing without one.
void put_required_settings(Request& request, const Arguments& arguments);

void put_width(Request& request, Width width);

// The module knows nothing faster than NDR.
void put_speed(Request& request, Speed speed);
void warn_of_xdr();

}  // namespace softib
