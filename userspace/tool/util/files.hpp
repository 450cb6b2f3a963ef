// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace softib {

// These stop soon after `limit` bytes, so that even an endless stream ends. A failure is an Error
// that starts with the file's name.
std::string read_stream(std::FILE* file, const std::string& name, size_t limit);
std::string read_file(const std::string& path, size_t limit);

// For files that may well be absent. What cannot be read is empty.
std::string contents_of(const std::string& path, size_t limit = SIZE_MAX);
std::string first_line_of(const std::string& path);
// Their names.
std::vector<std::string> entries_of(const std::string& directory);
bool exists(const std::string& path);

}  // namespace softib
