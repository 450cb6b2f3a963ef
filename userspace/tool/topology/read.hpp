// SPDX-License-Identifier: GPL-2.0
// Reads the output of ibnetdiscover and iblinkinfo, and ibsim net files, as
// Documentation/reference/topology.md describes.
#pragma once

#include <functional>

#include "topology/topology.hpp"

namespace softib {

constexpr size_t max_file_bytes = size_t{64} << 20;
constexpr size_t max_line_bytes = 4096;

using WarningSink = std::function<void(std::string_view)>;

// Throws Error at the first invalid line. Errors and warnings start with "SOURCE: line N: ".
Topology read_topology(std::string_view bytes, const std::string& source, const WarningSink& warn);

// The name that messages use for the file at `path`.
std::string topology_source(const std::string& path);

// The path "-" is standard input.
Topology read_topology_file(const std::string& path, const WarningSink& warn);

}  // namespace softib
