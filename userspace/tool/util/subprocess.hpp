// SPDX-License-Identifier: GPL-2.0
// Runs a function or a program in a child process, without a shell, and collects its output.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace softib {

struct ProcessResult {
    bool succeeded;
    std::string output;
    std::string error_text;  // standard error as one line, or else the signal or exit status
};

// Runs `body` in a forked child, for code that may crash, hang or print.
ProcessResult run_in_child(const std::function<void()>& body, unsigned timeout_seconds);

// Returns nothing if the program is not in PATH.
std::optional<ProcessResult> run_program(std::vector<std::string> words,
                                         std::string_view input = {});

}  // namespace softib
