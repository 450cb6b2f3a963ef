// SPDX-License-Identifier: GPL-2.0
// Settings: the `keyword VALUE` pairs that become attributes of a netlink request. A keyword means
// the same under every object, so one table holds its help, its parser and its attribute.
#pragma once

#include <initializer_list>

#include "cli/command.hpp"
#include "module/module.hpp"
#include "topology/topology.hpp"

namespace softib {

// The keywords of the settings with these names, for a verb's description.
std::vector<Keyword> settings(std::initializer_list<std::string_view> names);

// Adds each setting that the user gave.
void put_settings(Request& request, const Arguments& arguments);

// As put_settings(), but throws UsageError if the user gave none.
void put_required_settings(Request& request, const Arguments& arguments);

// Unless `applies`, throws UsageError if one of `keywords` is given: it is only for `purpose`.
void allow_only_if(bool applies, const Arguments& arguments,
                   std::initializer_list<const char*> keywords, std::string_view purpose);

// The highest rate that a port supports, and that its cable carries. An empty member is left out.
void put_port_rate(Request& request, Rate rate);
void put_cable_rate(Request& request, Rate rate);
// The rate in two attributes of a port, which may be absent.
Rate rate_in(const Reply& port, softib_attr width, softib_attr speed);
// The keywords width and speed.
Rate to_rate(const Arguments& arguments);

}  // namespace softib
