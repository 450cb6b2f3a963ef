// SPDX-License-Identifier: GPL-2.0
// Work in another process. No shell takes part.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace softib {

struct ProcessResult {
    bool succeeded;
    std::string output;
    std::string error_text;  // standard error on one line, or else how it failed
};

// For code that may crash, hang or print.
ProcessResult run_in_child(const std::function<void()>& body, unsigned timeout_seconds);

// Nothing if PATH has no such program.
std::optional<ProcessResult> run_program(std::vector<std::string> words,
                                         std::string_view input = {});

}  // namespace softib
