// SPDX-License-Identifier: GPL-2.0
// Tests configuration and topology files as editors save them, and as word processors rewrite them.
#include <gmock/gmock.h>

#include "config/parse.hpp"
#include "text_edits.hpp"
#include "topology/read.hpp"

namespace softib {
namespace {

using testing::HasSubstr;
using Commands = std::vector<std::pair<std::string, std::map<std::string, std::string>>>;

const std::string config = R"(# Bob's rack
softib switch add sw-0 description 'rack_1,_top'

# and "its" HCAs
rdma link add ib0 type softib netdev eth0
softib hca set ib0 description "a b"   # a remark
)";

const std::string topology = R"(# a 19" rack
switchguid=0xa1
Switch 8 "top" # "rack_1" enhanced port 0 lid 1 lmc 0
[1] "alpha"[1] # "x 1xSDR" lid 2 4xHDR

Hca 1 "alpha"
)";

// Replaces each space that is not between double quotes.
std::string with_spaces(const std::string& text, std::string_view space) {
    std::string result;
    bool quoted = false;
    for (const char c : text) {
        quoted = c != '\n' && quoted != (c == '"');
        result += c == ' ' && !quoted ? std::string(space) : std::string(1, c);
    }
    return result;
}

std::string with_quotes(const std::string& text, std::string_view open, std::string_view close) {
    std::string result;
    bool quoted = false;
    for (const char c : text) {
        quoted = c != '\n' && quoted != (c == '"');
        result += c == '"' ? std::string(quoted ? open : close) : std::string(1, c);
    }
    return result;
}

std::vector<std::string> variants_of(const std::string& text) {
    return {replaced(text, "\n", "\r"),
            replaced(text, "\n", "\r") + "\n",
            replaced(text, "\n", "\r") + "# added by echo\n",
            "# a first line\n" + replaced(text, "\n", "\r"),
            replaced(text, "\n", "\r\n"),
            replaced(text, "\n", "\r\r\n"),
            replaced(text, "\n", "\n\r"),
            replaced(text, "\n", "\u2028"),
            replaced(text, "\n", "\n\ufeff"),
            replaced(text, "\n", "\n\u200b"),
            replaced(text, "\n", "\u00a0\n"),
            utf16(replaced(text, "\n", "\r\n"), false),
            utf16(replaced(text, "\n", "\r"), true),
            with_spaces(text, "\u00a0"),
            with_spaces(text, "\u202f"),
            with_spaces(text, "\u3000"),
            with_quotes(text, "\u201c", "\u201d"),
            with_quotes(text, "\u201e", "\u201c"),
            with_quotes(text, "\u00ab", "\u00bb")};
}

Commands commands_of(const std::string& text) {
    Commands commands;
    try {
        for (const Step& step : parse_config(text, "f").steps) {
            commands.emplace_back(step.invocation.path, step.invocation.arguments.values);
        }
    } catch (const Error& error) {
        commands = {{error.what(), {}}};
    }
    return commands;
}

std::string description_of(const std::string& words) {
    const Commands commands = commands_of("softib hca add a description " + words + "\n");
    return commands.at(0).second.empty() ? commands[0].first : commands[0].second.at("description");
}

// Returns the topology, and the text of its warnings and its error.
std::pair<Topology, std::string> topology_of(const std::string& text) {
    std::string messages;
    try {
        Topology read = read_topology(text, "f", [&](auto line) { messages += line; });
        return {std::move(read), messages};
    } catch (const Error& error) {
        return {Topology(), messages + error.what()};
    }
}

TEST(TextFile, ConfigReadsAsTheCleanOne) {
    // With a bare word last, since a no-break space after a description would belong to it.
    const std::string text = replaced(config, "top'", "top' ports 8");
    const Commands clean = commands_of(text);
    ASSERT_EQ(clean.size(), 3U);
    for (const std::string& variant : variants_of(text)) {
        EXPECT_EQ(commands_of(variant), clean) << variant;
    }
    EXPECT_EQ(commands_of(replaced(text, "-", "\u2013")), clean);
    EXPECT_EQ(description_of("\u2018Bob\u2019s \u2013 $5\u2019"), "Bob\u2019s \u2013 $5");
}

TEST(TextFile, TopologyReadsAsTheCleanOne) {
    const auto clean = topology_of(topology);
    ASSERT_EQ(clean.first.cables.size(), 1U);
    for (const std::string& variant : variants_of(topology)) {
        const auto [read, messages] = topology_of(variant);
        EXPECT_TRUE(read == clean.first) << variant;
        EXPECT_EQ(messages, "") << variant;
    }
}

TEST(TextFile, LinesAreCountedAsAnEditorShowsThem) {
    for (const char* end : {"\r", "\r\n", "\r\r\n"}) {
        EXPECT_THAT(commands_of(replaced(config + "reboot\n", "\n", end)).at(0).first,
                    HasSubstr("f: line 7: \"reboot\""));
    }
}

TEST(TextFile, ValidLinesKeepEveryCharacter) {
    for (const std::string word : {"a\u00a0b", "a\u2013b", "\u201ca\u201d", "Bob\u2019s", "\xe9"}) {
        EXPECT_EQ(description_of(word), word);
        EXPECT_EQ(description_of("'" + word + "'\u00a0guid 1"), word);
    }
    EXPECT_EQ(description_of("'a\rb' # c\rd"), "a\rb");

    const auto [read, messages] =
        topology_of("Hca 2 \"a\" # \u201cb\u201d\n[1] \"a\"[2]\r # 4xHDR\n");
    EXPECT_EQ(read.nodes.at(0).description, "\u201cb\u201d");
    EXPECT_EQ(read.cables.at(0).rate, (Rate{Width::X4, Speed::Hdr}));
    EXPECT_EQ(messages, "f: line 1: warning: the description keeps its typographic quotes");
}

TEST(TextFile, ColourCodesAreNamedAsTheCause) {
    EXPECT_THAT(commands_of("\x1b[32msoftib hca add a").at(0).first, HasSubstr("colour codes"));
    EXPECT_THAT(topology_of(topology + "\x1b[01;31mHca\x1b[m 1 \"beta\"\n").second,
                HasSubstr("colour codes"));
}

TEST(TextFile, AnotherEncodingIsNamedAsTheCause) {
    EXPECT_THAT(description_of("\x93rack 1\x94"), HasSubstr("save the file as UTF-8"));
    EXPECT_THAT(commands_of(with_spaces(config, "\xa0")).at(0).first,
                HasSubstr("save the file as UTF-8"));
    for (const char* word : {"Switch", "Switch 8", "Hca"}) {
        const std::string text =
            replaced(topology, word + std::string(" "), word + std::string("\xa0"));
        EXPECT_THAT(topology_of(text).second, HasSubstr("save the file as UTF-8")) << word;
    }
}

}  // namespace
}  // namespace softib
