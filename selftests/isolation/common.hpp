// SPDX-License-Identifier: GPL-2.0
// What the misbehaving program and peer share: main(), the test sizes, and readers of /proc.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <functional>
#include <string>

#include "support/util/options.hpp"

namespace softib::test {

// The local DMA lkey, with which kernel users can access any kernel address.
constexpr uint32_t kDmaKey = 0x100;

inline uint64_t number_from_environment(const char* variable, uint64_t otherwise) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value != '\0' ? std::stoull(value) : otherwise;
}

inline bool is_torture() {
    return number_from_environment("SOFTIB_TORTURE", 0) == 1;
}

// Returns the count for this kind of run, divided by eight on a debug kernel.
inline unsigned scaled_count(unsigned quick, unsigned torture) {
    return (is_torture() ? torture : quick) / scaled(1, 8);
}

// Prints a measurement, which rogues.sh copies into its KTAP output as a comment.
inline void print_figure(const std::string& text) {
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    fmt::print("figure: {}: {}\n", test.name(), text);
}

// Returns the value of a line such as "Slab: 100 kB", in bytes.
inline int64_t bytes_listed(const char* path, const std::string& label) {
    std::ifstream file(path);
    int64_t kilobytes = 0;
    for (std::string word; file >> word;) {
        if (word == label && file >> kilobytes) {
            return kilobytes << 10;
        }
    }
    throw std::runtime_error(fmt::format("{} has no {}", path, label));
}

// Returns the address of the kernel's text. /proc/kallsyms shows it only to root.
inline uint64_t find_kernel_address() {
    std::ifstream symbols("/proc/kallsyms");
    uint64_t address = 0;
    for (std::string rest; symbols >> std::hex >> address && std::getline(symbols, rest);) {
        if (rest.ends_with(" _stext") && address != 0) {
            return address;
        }
    }
    throw std::runtime_error("/proc/kallsyms gives no address");
}

// The body of main(): reads the options and the environment, and then calls @run.
inline int run_isolation_tests(int argc, char** argv, const std::function<int()>& run) {
    try {
        testing::InitGoogleTest(&argc, argv);
        if (argc != 1 || geteuid() != 0) {
            throw std::invalid_argument(
                "this needs root and the devices that rogues.sh makes, and takes only GoogleTest's "
                "options");
        }
        options().slow = number_from_environment("SOFTIB_SLOW", 0) == 1;
        options().seed = number_from_environment("SOFTIB_SEED", 1);
        options().patience *= scaled(1, 3);
        const int status = run();
        if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
            throw std::invalid_argument("the filter matches no test");
        }
        return status;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}

}  // namespace softib::test
