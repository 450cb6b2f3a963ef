// SPDX-License-Identifier: GPL-2.0
// Tests shell completion from the command tree. Completing node names needs the module, so
// selftests/kselftest/tool/config.sh tests that.
#include "cli/completion.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "cmd/objects.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

std::string offers(std::string_view line) {
    const Command record{.name = "record",
                         .summary = {},
                         .operands = {{"slow|fast", {}}},
                         .keywords = {{"-w", "FILE", {}}, {"quietly", {}, {}}, {"count", "N", {}}},
                         .run = [](const Arguments&) {}};
    const Command root{.name = "softib",
                       .summary = {},
                       .subcommands = {switch_object(), hca_object(), cable_object(),
                                       config_object(), fabric_object(), record}};
    const auto words = split(line, " ");
    testing::internal::CaptureStdout();
    print_completions(root, {words.begin(), words.end()});
    std::string lines = testing::internal::GetCapturedStdout();
    std::ranges::replace(lines, '\n', ' ');
    return lines;
}

TEST(Completion, FollowsTheTree) {
    EXPECT_EQ(offers(""), "cable config fabric hca record switch ");
    EXPECT_EQ(offers("c"), "cable config ");
    EXPECT_EQ(offers("-j cable p"), "plug pull ");
    EXPECT_EQ(offers("fabric generate t"), "torus ");
    EXPECT_EQ(offers("hca --j"), "--json ");
    EXPECT_EQ(offers("nonsense "), "");
}

TEST(Completion, OffersEachKeywordOnce) {
    EXPECT_EQ(offers("hca add "), "");
    EXPECT_EQ(offers("hca add a "),
              "description device fabric guid key local-port mtu port ports udp ");
    EXPECT_EQ(offers("hca add a description guid -j ports 2 "),
              "device fabric guid key local-port mtu port udp ");
    EXPECT_EQ(offers("hca add a description -j d"), "device ");
}

TEST(Completion, OffersValues) {
    EXPECT_EQ(offers("hca add a device "), "off on ");
    EXPECT_EQ(offers("hca add a nonsense "), "");
    EXPECT_EQ(offers("cable set a rate "), "off ");
    EXPECT_NE((" " + offers("cable add a netdev l")).find(" lo "), std::string::npos);
    EXPECT_EQ(offers("switch add a listen k"), "key ");
    EXPECT_EQ(offers("switch add a listen key "), "/ ");
    EXPECT_EQ(offers("config up some"), "/ ");
}

TEST(Completion, KnowsKeywordsThatAreOptionsOrStandAlone) {
    EXPECT_EQ(offers("record -"), "--details --help --json -w ");
    EXPECT_EQ(offers("record -w "), "/ ");
    EXPECT_EQ(offers("record -w file "), "fast slow ");
    EXPECT_EQ(offers("record fast quietly "), "-w count ");
}

}  // namespace
}  // namespace softib
