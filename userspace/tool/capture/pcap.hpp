// SPDX-License-Identifier: GPL-2.0
// The module's records as a pcap file of link type ERF, which Wireshark decodes with no settings.
#pragma once

#include <string>
#include <string_view>

namespace softib {

std::string pcap_header();

// `record` is a struct softib_record and its packet. A malformed one is an Error.
std::string pcap_packet(std::string_view record);

}  // namespace softib
