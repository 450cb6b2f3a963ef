// SPDX-License-Identifier: GPL-2.0
// Converts the module's capture records to pcap with link type ERF, which Wireshark decodes with
// its default settings.
#pragma once

#include <string>
#include <string_view>

namespace softib {

std::string pcap_header();

// `record` is a struct softib_record followed by its packet. Throws Error if it is malformed.
std::string pcap_packet(std::string_view record);

}  // namespace softib
