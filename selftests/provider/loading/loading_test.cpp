// SPDX-License-Identifier: GPL-2.0
// Tests which releases of libibverbs the provider accepts. The mock is loaded as a Python wheel
// loads its copy: under another name, and with its symbols out of the global scope.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include "mock_libibverbs.hpp"

namespace softib::test {
namespace {

// The provider looks at libibverbs once, so each call needs a process of its own.
void exit_with_error_of_opening(Shape release) {
    void* library = dlopen(MOCK_LIBIBVERBS, RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(library, nullptr) << dlerror();
    auto* open = reinterpret_cast<decltype(&mock_open_device)>(dlsym(library, "mock_open_device"));
    _exit(open(PROVIDER, release));
}

void expect_refused(Shape release) {
    EXPECT_EXIT(exit_with_error_of_opening(release), testing::ExitedWithCode(ELIBBAD),
                "cannot open ib0: this provider serves rdma-core 36 to");
}

TEST(Loading, AcceptsARenamedLibrary) {
    EXPECT_EXIT(exit_with_error_of_opening({}), testing::ExitedWithCode(ENOMEM), "^$");
}

TEST(Loading, RefusesATableOfAnotherLength) {
    expect_refused({.slots = Shape{}.slots + 1});
    expect_refused({.slots = Shape{}.slots - 1});
}

TEST(Loading, RefusesATableInAnotherOrder) {
    expect_refused({.slot_of_post_send = Shape{}.slot_of_post_send + 1});
}

TEST(Loading, RefusesALargerContext) {
    expect_refused({.context_growth = Shape{}.context_growth + 1});
}

}  // namespace
}  // namespace softib::test
