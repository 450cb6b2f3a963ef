// SPDX-License-Identifier: GPL-2.0
// Runs the programs that set up compute nodes, waits for their results, and ends processes.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace softib {

// Returns the program's output. Throws Error if it is missing or fails.
std::string run_required(const std::vector<std::string>& words, std::string_view input = {});

// Runs the lines of `commands` in the network namespace `netns`, or in this one if that is empty.
void ip(const std::string& netns, const std::string& commands);

// Replaces this process with the program. Throws Error if that fails.
[[noreturn]] void exec_program(std::vector<std::string> words);

// Throws Error if a signal that BlockedSignals holds back has arrived.
void require_uninterrupted();

// Polls `is_done`. Returns false after `limit`, and throws Error if a blocked signal arrives.
bool await(std::chrono::seconds limit, const std::function<bool()>& is_done);

// Kills each process, other than this one, for whose directory in /proc `matches` is true, until
// none is left.
void kill_processes(const std::function<bool(const std::string&)>& matches);

// The device and inode of a file, which also tell namespaces apart. Empty if there is no such file.
using FileIdentity = std::pair<dev_t, ino_t>;
std::optional<FileIdentity> identity_of(const std::string& path);

}  // namespace softib
