// SPDX-License-Identifier: GPL-2.0
// Turns a failed allocation into a message that names the file being processed.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace softib {

// This is not an Error, so that code which ignores an unreadable file does not ignore it.
class OutOfMemory : public std::runtime_error {
public:
    explicit OutOfMemory(const std::string& file) : std::runtime_error(file + ": Out of memory") {}
};

// While it exists, report_uncaught_out_of_memory() names this file.
class CurrentFile {
public:
    explicit CurrentFile(const std::string& file);
    CurrentFile(const CurrentFile&) = delete;
    CurrentFile& operator=(const CurrentFile&) = delete;
    ~CurrentFile();

private:
    std::string name_;
    const char* outer_;
};

// Returns what `action` returns. If memory runs out, the message names `file`.
template <typename Action>
auto working_on(const std::string& file, Action action) {
    try {
        const CurrentFile current(file);
        return action();
    } catch (const std::bad_alloc&) {
        throw OutOfMemory(file);
    }
}

// The message for `error`: "out of memory" for std::bad_alloc, and otherwise what().
const char* message_of(const std::exception& error);

// Makes an allocation failure that reaches std::terminate() end the tool with the usual message and
// status 1. That happens in the destructor of a JSON value, which allocates but cannot throw.
void report_uncaught_out_of_memory();

}  // namespace softib
