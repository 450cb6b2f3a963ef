// SPDX-License-Identifier: GPL-2.0
// Tests the checks that a configuration file passes before anything is applied.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include <gtest/gtest.h>

#include "config/names.hpp"
#include "config/tokenize.hpp"
#include "topology/generate.hpp"
#include "topology/write.hpp"

namespace softib {
namespace {

using Random = std::mt19937_64;
using Words = std::vector<std::string>;

constexpr std::string_view sample = R"(# every kind of line
rdma link add ib0 type softib netdev eth0
rdma link add ib1 netdev lo type softib   # either order
rdma link add roce0 type softib_roce netdev eth1

softib switch add sw0 ports 8 description 'rack #1, "top"'
softib hca add left guid 0x100
softib router add gate
softib hca set ib0 description ""
softib cable add left to sw0/3
softib cable add gate/1 to local
softib cable add sw0 udp 192.0.2.1 mtu 1300
softib cable set left rate 10mbit
softib port set ib0 fabric 7
softib qos set sw0/3 vl 2 floor 30%
softib route add gate default via fec0::1
)";

std::string error_text(std::string_view text, const std::string& source = "f") {
    try {
        check_names(parse_config(text, source));
        return "";
    } catch (const Error& error) {
        return error.what();
    }
}

TEST(Config, ReadsEveryKindOfLine) {
    const Config config = parse_config(sample, "f");
    ASSERT_EQ(config.steps.size(), 14U);
    EXPECT_EQ(config.steps[1].creates, ObjectType::Hca);
    EXPECT_EQ(config.steps[2].creates, ObjectType::RoceLink);
    EXPECT_EQ(config.steps[3].creates, ObjectType::Switch);
    EXPECT_EQ(config.steps[3].invocation.arguments.text("description"), R"(rack #1, "top")");
    EXPECT_EQ(config.steps[5].creates, ObjectType::Router);
    EXPECT_EQ(config.steps[6].creates, ObjectType::Nothing);
    EXPECT_EQ(check_names(config),
              (Names{{"ib0", 2}, {"ib1", 3}, {"roce0", 4}, {"sw0", 6}, {"left", 7}, {"gate", 8}}));
}

TEST(Config, TakesWhatOtherEditorsWrite) {
    EXPECT_TRUE(parse_config("", "f").steps.empty());
    EXPECT_EQ(
        check_names(parse_config("\xef\xbb\xbfsoftib hca add a\r\n\r\n\tsoftib hca\tadd b", "f")),
        (Names{{"a", 1}, {"b", 3}}));
}

TEST(Config, NamesTheLineAndTheCause) {
    const std::pair<std::string, std::string> cases[] = {
        {"modprobe softib", "\"modprobe\" is not one of: rdma, softib"},
        {"softib", "expected one of: switch"},
        {"softib config up", "\"config\" is not one of"},
        {"softib hca delete a", "\"delete\" is not one of: add, set"},
        {"softib hca add", "NAME is missing"},
        {"softib hca add -j", "the option \"-j\""},
        {"softib hca add b ports many", "ports must be"},
        {"softib hca add b description 'open", "' is never closed"},
        {"softib hca add b$n", "put $ in single quotes"},
        {"softib hca add b description \"`id`\"", "put ` in single quotes"},
        {"softib hca add b; reboot", "put ; in single quotes"},
        {std::string("softib\0", 7), "NUL"},
        {"softib switch add a", "line 1 has made \"a\" already"},
        {"softib hca set b guid 1", "no earlier line makes \"b\""},
        {"softib cable add a to b/2", "no earlier line makes \"b\""},
        {"softib cable add a to local", "no earlier line makes \"local\""},
        {"softib cable add a", "just one of: to, netdev, udp"},
        {"softib qos set b ceiling 1mbit", "no earlier line makes \"b\""},
        {"softib qos set a ceiling fast", "\"fast\""},
        {"softib route add b default via fec0::1", "no earlier line makes \"b\""},
        {"softib fabric up -", "needs the name of a topology file"},
        {"softib fabric up /none/x.topo", "/none/x.topo: No such file"},
        {"rdma link add b type rxe netdev eth0", "type must be softib or softib_roce"},
        {"rdma link add b type softib", "netdev is missing"},
        {"rdma link add b type softib netdev 0123456789abcdef", "a netdev's name has"},
        {"rdma link add 0123456789abcdefghij type softib netdev lo", "at most 19"},
    };
    for (const auto& [line, cause] : cases) {
        const std::string said = error_text("softib hca add a\n\n" + line + "\nsoftib hca add z\n");
        EXPECT_TRUE(said.starts_with("f: line 3: ")) << line << "\n" << said;
        EXPECT_NE(said.find(cause), std::string::npos) << line << "\n" << said;
    }
    EXPECT_EQ(error_text(std::string(max_config_bytes + 1, '\n')),
              "f: larger than the limit of 1 MiB");
}

TEST(Config, KnowsTheNodesOfAFabricBesideIt) {
    std::string directory = testing::TempDir() + "softib-XXXXXX";
    ASSERT_NE(mkdtemp(directory.data()), nullptr);
    std::ofstream(directory + "/pair.topo")
        << to_text(generate(Grid{.sizes = {2}, .wraps = false}, {}));
    const std::string source = directory + "/f";
    const std::string start = "softib hca add hca0\nsoftib fabric up pair.topo\n";

    EXPECT_EQ(check_names(parse_config(start + "softib cable set hca2 rate 1mbit", source)),
              (Names{{"hca0", 1}, {"hca1", 2}, {"hca2", 2}, {"sw0", 2}, {"sw1", 2}}));
    EXPECT_EQ(error_text(start + "softib fabric up pair.topo", source),
              source + ": line 3: line 2 has made \"pair.topo\" already");
    EXPECT_NE(error_text(start + "softib fabric up pair.topo name b devices x", source)
                  .find("line 3: devices: no HCA"),
              std::string::npos);
    std::filesystem::remove_all(directory);
}

TEST(Config, SaysWhyAFileCannotBeRead) {
    for (const auto& [path, cause] : {std::pair("/none", "No such file"),
                                      {"/", "Is a directory"},
                                      {"/dev/zero", "larger than"}}) {
        try {
            read_config_file(path);
            ADD_FAILURE() << path;
        } catch (const Error& error) {
            EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
        }
    }
}

// Each byte goes into whichever quotes can hold it.
std::string spell(const std::string& word, Random& random) {
    std::string text = "''";
    for (const char c : word) {
        const bool needs_single = std::string_view("\"$`\\").find(c) != std::string_view::npos;
        const char mark = c != '\'' && (needs_single || random() % 2) ? '\'' : '"';
        text += c >= 'a' && c <= 'z' ? std::string(1, c) : std::string{mark, c, mark};
    }
    return text;
}

TEST(ConfigProperty, AnyWordsSurviveQuoting) {
    for (unsigned seed = 0; seed < 500; seed++) {
        Random random(seed);
        Words words(random() % 6);
        std::string line;
        for (std::string& word : words) {
            for (size_t count = random() % 12; count > 0; count--) {
                word += static_cast<char>(1 + random() % 255);
            }
            line += spell(word, random) + (random() % 2 ? " " : "\t ");
        }
        EXPECT_EQ(split_words(line + (random() % 2 ? "# it's $x" : "")), words) << "seed " << seed;
    }
}

// Damage to one line is either harmless or reported for that line, and the other lines parse as
// before.
TEST(ConfigProperty, ErrorNamesTheDamagedLine) {
    const Config sound = parse_config(sample, "f");
    unsigned refused = 0;
    for (unsigned seed = 0; seed < 500; seed++) {
        Random random(seed);
        std::string text(sample);
        const size_t at = random() % text.size();
        const auto byte = static_cast<char>(random() % 2 ? random() : text[random() % text.size()]);
        if (text[at] == '\n' || byte == '\n') {
            continue;
        }
        text[at] = byte;
        const size_t line = 1 + std::ranges::count(sample.substr(0, at), '\n');
        try {
            const auto others = [&](const Config& config) {
                std::map<size_t, std::map<std::string, std::string>> values;
                for (const Step& step : config.steps) {
                    values[step.line] = step.invocation.arguments.values;
                }
                values.erase(line);
                return values;
            };
            EXPECT_EQ(others(parse_config(text, "f")), others(sound)) << "seed " << seed;
        } catch (const Error& error) {
            EXPECT_TRUE(std::string(error.what()).starts_with(fmt::format("f: line {}: ", line)))
                << "seed " << seed << ": " << error.what();
            refused++;
        }
    }
    EXPECT_GT(refused, 200U);
}

}  // namespace
}  // namespace softib
