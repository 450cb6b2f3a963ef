// SPDX-License-Identifier: GPL-2.0
// Builds snapshots of fabrics without the module, for the tests of top, fabric draw and doctor.
#pragma once

#include <gmock/gmock.h>

#include "topology/generate.hpp"
#include "watch/snapshot.hpp"

namespace softib {

// Quotes, escapes of a terminal, of Graphviz and of XML, control characters, and invalid UTF-8.
constexpr const char* hostile_text = "\"]; \\N\\\" <b>&lt; \033[2J\a\n\xff\xc3 \xef\xbf\xbf é{}\\";

// The topology as a subnet manager with min-hop routing would configure it. Every HCA is a device.
Snapshot managed(const Topology& topology);
Snapshot one_switch(unsigned hcas);

// The same fabric a second later.
Snapshot later(Snapshot snapshot);

// These look up a port by its name, NODE/N.
PortId port_id_named(const Snapshot& snapshot, std::string_view name);
LivePort& port_named(Snapshot& snapshot, std::string_view name);

// Sets one member of a VL, or the whole of it.
void set_lane(LivePort& port, size_t vl, const Lane& lane);
template <typename Value>
void set_lane(LivePort& port, size_t vl, Value Lane::*member, std::type_identity_t<Value> value) {
    Lane lane = port.lanes[vl];
    lane.*member = value;
    set_lane(port, vl, lane);
}

// Sets one entry of the port's SL-to-VL tables.
void set_sl2vl(LivePort& port, size_t index, uint8_t vl);

// Takes the link down at both ends.
void take_down(Snapshot& snapshot, std::string_view name);

}  // namespace softib
