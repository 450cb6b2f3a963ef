// SPDX-License-Identifier: GPL-2.0
// Fuzzes the parser of configuration files: it accepts a file, or reports where the error is.
#include "config/parse.hpp"
#include "harness/input.hpp"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        softib::parse_config({reinterpret_cast<const char*>(data), size}, "f");
    } catch (const softib::Error& error) {
        const std::string_view message = error.what();
        if (!message.starts_with("f: line ") && !message.starts_with("f: invalid UTF-16 ")) {
            throw;
        }
    }
    return 0;
}
