// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace softib {

// It is no Error, so that code which passes over an unreadable file does not pass over this.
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

// What to tell the user, to whom the name of a C++ type says nothing.
const char* message_of(const std::exception& error);

// The destructor of a JSON value allocates, and no exception can leave it. After this call, a
// failure in such a place ends the tool with the usual message and status 1, instead of an abort.
void report_uncaught_out_of_memory();

}  // namespace softib
