// SPDX-License-Identifier: GPL-2.0
// Reads and writes whole files, and lists directories.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace softib {

// These stop reading soon after `limit` bytes, so that an endless stream ends too. On failure they
// throw an Error that starts with the file's name.
std::string read_stream(std::FILE* file, const std::string& name, size_t limit);
std::string read_file(const std::string& path, size_t limit);

// Replaces the file only once all of `bytes` are written. A device or a pipe is written directly.
void write_file(const std::string& path, std::string_view bytes);

// These are for files that may be absent. They return an empty result if reading fails.
std::string contents_of(const std::string& path, size_t limit = SIZE_MAX);
std::string first_line_of(const std::string& path);
// The names of the directory's entries.
std::vector<std::string> entries_of(const std::string& directory);
bool exists(const std::string& path);

}  // namespace softib
