// SPDX-License-Identifier: GPL-2.0
// softib-misbehaving-peer: a host that misbehaves at the far end of the veth pairs that rogues.sh
// creates.
#include "isolation/common.hpp"

int main(int argc, char** argv) {
    return softib::test::run_isolation_tests(argc, argv, [] { return RUN_ALL_TESTS(); });
}
