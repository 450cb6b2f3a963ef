// SPDX-License-Identifier: GPL-2.0
// softib-misbehaving-program: an unprivileged program that misuses the verbs, while another user's
// process has objects on the same device.
#include <sys/resource.h>

#include "fixture.hpp"

namespace softib::test {
namespace {

constexpr uid_t kNobody = 65534;

int run() {
    const rlimit limit{kLockedLimit, RLIM_INFINITY};
    checked(setrlimit(RLIMIT_MEMLOCK, &limit), "setrlimit");
    options().local.device = "siba";
    Program::kernel_address = find_kernel_address();
    OtherUser other_user;
    Program::other_user = &other_user;
    switch_user(kNobody);
    const int status = RUN_ALL_TESTS();
    other_user.stop();
    return status;
}

}  // namespace

}  // namespace softib::test

int main(int argc, char** argv) {
    return softib::test::run_isolation_tests(argc, argv, softib::test::run);
}
