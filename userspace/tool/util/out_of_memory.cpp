// SPDX-License-Identifier: GPL-2.0
// The handlers that report a failed allocation.
#include "util/out_of_memory.hpp"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "util/text.hpp"

namespace softib {
namespace {

const char* current_file = nullptr;
bool allocation_failed = false;
std::terminate_handler usual_termination = nullptr;

}  // namespace

CurrentFile::CurrentFile(const std::string& file)
    : name_(escape_controls(file)), outer_(std::exchange(current_file, name_.c_str())) {}

CurrentFile::~CurrentFile() {
    current_file = outer_;
}

const char* message_of(const std::exception& error) {
    return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

void report_uncaught_out_of_memory() {
    // A terminate handler cannot rely on std::current_exception(), so the failure is noted here.
    std::set_new_handler([] {
        allocation_failed = true;
        throw std::bad_alloc();
    });
    usual_termination = std::set_terminate([] {
        if (!allocation_failed) {
            usual_termination();
        } else if (current_file != nullptr) {
            std::fprintf(stderr, "softib: %s: Out of memory\n", current_file);
        } else {
            std::fputs("softib: out of memory\n", stderr);
        }
        _exit(1);
    });
}

}  // namespace softib
