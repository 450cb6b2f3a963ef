// SPDX-License-Identifier: GPL-2.0
// Reads the shared key of a UDP cable or of a listening switch. No error shows any part of a key.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <rdma/softib-netlink.h>

namespace softib {

using Key = std::array<uint8_t, SOFTIB_KEY_LEN>;

// Throws UsageError if `text` is empty, or is a key and not the name of its file.
void check_key_path(const std::string& text);

// A key file holds the key's hexadecimal digits. Blanks and line ends are ignored.
Key parse_key(std::string_view bytes, const std::string& source);
Key read_key_file(const std::string& path);

}  // namespace softib
