// SPDX-License-Identifier: GPL-2.0
// Work in another process. No shell takes part.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace softib {

struct Ending {
    bool succeeded;
    std::string output;
    std::string complaint;  // standard error on one line, or else how it failed
};

// For code that may crash, hang or print.
Ending run_apart(const std::function<void()>& body, unsigned most_seconds);

// Nothing if PATH has no such program.
std::optional<Ending> run_program(std::vector<std::string> words, std::string_view input = {});

}  // namespace softib
