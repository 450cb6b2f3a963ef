// SPDX-License-Identifier: GPL-2.0
// Tests the reader of ibnetdiscover output and ibsim net files.
#include "topology/read.hpp"

#include <gtest/gtest.h>

#include "text_edits.hpp"
#include "topology/generate.hpp"
#include "topology/write.hpp"
#include "topology_reading.hpp"

namespace softib {
namespace {

const std::string discovered = R"(#
# Topology file: generated on Mon Jan  5 10:00:00 2026
#

vendid=0x2c9
devid=0xd2f0
sysimgguid=0xa0
switchguid=0xa1(a2)
Switch	8 "S-00000000000000a1"		# "top of rack" enhanced port 0 lid 1 lmc 0
[1]	"H-00000000000000b0"[1](b1) 		# "alpha 1xSDR" lid 2 4xHDR
[2]	"H-00000000000000b0"[2](b7) 		# "alpha 1xSDR" lid 3 2xFDR10
[8]	"R-00000000000000c0"[1](c0) 		# "gateway" lid 4 12xQDR

vendid=0x2c9
devid=0x101b
caguid=0xb0
Ca	3 "H-00000000000000b0"		# "alpha 1xSDR"
[1](b1) 	"S-00000000000000a1"[1]		# lid 2 lmc 0 "top of rack" lid 1 4xHDR
[2](b7) 	"S-00000000000000a1"[2]		# lid 3 lmc 0 "top of rack" lid 1 2xFDR10

devid=0x0
rtguid=0xc0
Rt	1 "R-00000000000000c0"		# "gateway"
[1](c0) 	"S-00000000000000a1"[8]		# lid 4 lmc 0 "top of rack" lid 1 12xQDR
)";

std::string edited(std::string_view from, std::string_view to, std::string text = discovered) {
    EXPECT_NE(text.find(from), std::string::npos) << from;
    return replaced(std::move(text), from, to);
}

Rate rate_of(const std::string& tail, const Warnings& warnings = {}) {
    return read("Hca 1 \"a\"\n[1] \"b\"[1] " + tail + "\nHca 1 \"b\"\n", warnings)
        .cables.at(0)
        .rate;
}

TEST(Read, KeepsEverythingThatIbnetdiscoverTells) {
    const Topology expected{{{NodeType::Switch,
                              "S-00000000000000a1",
                              "top of rack",
                              8,
                              0xa1,
                              0xa0,
                              {0xa2},
                              0x2c9,
                              0xd2f0,
                              true,
                              {{1, 0}}},
                             {NodeType::Hca,
                              "H-00000000000000b0",
                              "alpha 1xSDR",
                              3,
                              0xb0,
                              0,
                              {0xb1, 0xb7, 0xb3},
                              0x2c9,
                              0x101b,
                              false,
                              {{2, 0}, {3, 0}, {}}},
                             {NodeType::Router,
                              "R-00000000000000c0",
                              "gateway",
                              1,
                              0xc0,
                              0xc0,
                              {0xc0},
                              SOFTIB_VENDOR_ID,
                              0,
                              false,
                              {{4, 0}}}},
                            {{{0, 1}, {1, 1}, {Width::X4, Speed::Hdr}},
                             {{0, 2}, {1, 2}, {Width::X2, Speed::Fdr10}},
                             {{0, 8}, {2, 1}, {Width::X12, Speed::Qdr}}}};
    EXPECT_EQ(read(discovered), expected);
}

TEST(Read, TakesFilesAsPeopleSaveThem) {
    const std::string files[] = {
        edited("\n", "\r\n"),
        edited("\n", "\r"),
        edited("\n", " \t\r\r\n\n   "),
        edited("\n\n", "\n"),
        edited("\n[", "\n# a \"remark\"[1]\n["),
        edited("\t", "    "),
        edited("\t", "\xc2\xa0"),
        edited("\"[", "\" ["),
        edited("guid=", "guid = "),
        edited("4xHDR", "4xHDR # the \"long\" one"),
        edited("lmc 0\n", "lmc 0 # the \"old\" one\n"),
        edited("Switch\t", "SWITCH "),
        edited("caguid=0xb0\n", ""),
        edited("4xHDR", "4XHDR s=4 w=2 v=4 (scp)"),
        edited("[1](c0) \t\"S-", "# "),
        edited("[8]", "[8][ext 14]"),
        edited("\nvendid=0x2c9\ndevid=0x101b", "Non-Chassis Nodes\nvendid=0x2c9\ndevid=0x101b"),
        "Chassis 1 (guid 0xa0)\nHostname: x\n" + edited("=0xa0", "=0xa0\t\t# Chassis 1"),
        "\xef\xbb\xbf" + discovered.substr(discovered.find("vendid")),
        "[root@head ~]# ibnetdiscover\n" + discovered + "[1]+ Done\n[root@head ~]# ",
        "[1] 4711\n\x1b[32mme@head\x1b[0m$ sudo ibnetdiscover\nibwarn: [7] timeout\n" + discovered,
        discovered.substr(0, discovered.size() - 1),
        utf16(discovered, false),
        utf16(discovered, true),
    };
    const Topology clean = read(discovered);
    for (const std::string& file : files) {
        EXPECT_EQ(read(file), clean) << file;
    }
}

TEST(Read, WarnsOfIgnoredLines) {
    EXPECT_EQ(read(edited("devid=0x0", "--More--\ndevid=0x0"),
                   {R"(f: line 21: warning: ignored "--More--")"}),
              read(discovered));
    read(discovered + "do Unlink \"a\"\ncaguid=0x5\n",
         {R"(f: line 25: warning: ignored an ibsim command: "do Unlink "a"")",
          "f: line 26: warning: no node follows this GUID; is the file cut short?"});
}

TEST(Read, ShowsOnlyTheFirstWarnings) {
    std::string text = discovered;
    for (int i = 0; i < 100; i++) {
        text += "do Verbose 1\n";
    }
    Warnings warnings;
    read_topology(text, "f", [&](auto line) { warnings.emplace_back(line); });
    ASSERT_EQ(warnings.size(), 11);
    EXPECT_EQ(warnings.back(), "f: further warnings are not shown");
}

TEST(Read, WritesWhatIbnetdiscoverWrites) {
    const std::string records = R"(
vendid=0x0
devid=0x0
sysimgguid=0xa0
switchguid=0xa0(a0)
Switch	2 "S-00000000000000a0"		# "leaf" base port 0 lid 1 lmc 0
[1]	"H-00000000000000b0"[1](b1) 		# "alpha" lid 8 4xHDR

vendid=0x2c9
devid=0x101b
sysimgguid=0xb0
caguid=0xb0
Ca	3 "H-00000000000000b0"		# "alpha"
[1](b1) 	"S-00000000000000a0"[1]		# lid 8 lmc 2 "leaf" lid 1 4xHDR
[2](b2) 	"H-00000000000000b0"[3] (b3) 		# lid 12 lmc 1 "alpha" lid 0 4xEDR
[3](b3) 	"H-00000000000000b0"[2] (b2) 		# lid 0 lmc 0 "alpha" lid 12 4xEDR
#softib first  "one"
#softib second
)";
    const Topology topology = read("#softib format 2\n" + records);
    EXPECT_TRUE(to_text(topology).ends_with(records)) << to_text(topology);
}

TEST(Read, TakesALidFromThePeerIfThePortHasNone) {
    const Topology topology = read(
        "Switch 2 \"s\"\n[1] \"a\" # \"a lid 9\" lid 7\nHca 1 \"a\"\nHca 1 \"b\"\n"
        "[1] \"s\"[2] # lid 4 lmc 1 \"s\" lid 3\n");
    EXPECT_EQ(topology.nodes.at(0).lid(2), (PortLid{3, 0}));
    EXPECT_EQ(topology.nodes.at(1).lid(1), (PortLid{7, 0}));
    EXPECT_EQ(topology.nodes.at(2).lid(1), (PortLid{4, 1}));
}

TEST(Read, DropsUnusableLidsWithAWarning) {
    const std::pair<std::string, std::string> cases[] = {
        {"49152 lmc 0", "49152 of \"t\": unicast LIDs are 1 to 49151"},
        {"256 lmc 8", "256 of \"t\": an LMC is at most 7, not 8"},
        {"18 lmc 2", "18 of \"t\": LMC 2 needs a multiple of 4"},
        {"11 lmc 0", R"(11 of "t": "s" has LID 11 on line 1)"},
        {"8 lmc 3", R"(8 of "t": "s" has LID 10 on line 1)"},
    };
    for (const auto& [lid, warning] : cases) {
        const Topology topology =
            read("Switch 1 \"s\" # \"s\" lid 10 lmc 1\nSwitch 1 \"t\" # \"t\" lid " + lid,
                 {"f: line 2: warning: ignored LID " + warning});
        EXPECT_EQ(topology.nodes.at(0).lid(0), (PortLid{10, 1}));
        EXPECT_EQ(topology.nodes.at(1).lid(0), PortLid{});
    }
    EXPECT_EQ(read(edited("\"gateway\" lid 4", "\"gateway\" lid 5"),
                   {"f: line 12: warning: ignored LID 5 of port 1 of \"R-00000000000000c0\": "
                    "line 24 gives it LID 4"}),
              read(discovered));
}

TEST(Read, ANodeThatIbnetdiscoverShowsWithoutASystemImageGuidHasNone) {
    const Topology topology = read(
        "vendid=0x2c9\ncaguid=0xb0\nCa 1 \"H-00000000000000b0\"\n"
        "vendid=0x2c9\ncaguid=0xc0\nCa 1 \"by hand\"\n");
    EXPECT_EQ(topology.nodes.at(0).system_guid, 0);
    EXPECT_EQ(topology.nodes.at(1).system_guid, 0xc0);
    EXPECT_EQ(read(to_text(topology)).nodes.at(0).system_guid, 0);
}

TEST(Read, DefaultIds) {
    using Ids = std::pair<uint32_t, uint16_t>;
    const auto ids = [](const Node& node) { return Ids(node.vendor_id, node.device_id); };
    const Topology topology = read(
        "Hca 1 \"a\"\nHca 1 \"b\"\nSwitch 2 \"s\"\n[1] \"b\" # 4xFDR10\n[2] \"c\" # 4xFDR10\n"
        "vendid=0\ndevid=0\nHca 1 \"c\"\n");
    EXPECT_EQ(ids(topology.nodes.at(0)), Ids(SOFTIB_VENDOR_ID, 0x5349));
    EXPECT_EQ(ids(topology.nodes.at(1)), Ids(0x2c9, 0x1003));
    EXPECT_EQ(ids(topology.nodes.at(2)), Ids(0x2c9, 0xc738));
    EXPECT_EQ(ids(topology.nodes.at(3)), Ids(0, 0));

    Style style;
    EXPECT_EQ(ids(generate(Grid{{2}, false}, style).nodes.at(0)), Ids(SOFTIB_VENDOR_ID, 0x5349));
    style.rate.speed = Speed::Fdr10;
    EXPECT_EQ(ids(generate(Grid{{2}, false}, style).nodes.at(0)), Ids(0x2c9, 0xc738));
}

TEST(Read, Directives) {
    const Topology topology = read(
        "#softib format 2\n#softibs\nHca 1 \"a\"\n  #softib\tone # two \n# softib "
        "no\n#softib-no\n#softib\n"
        "Hca 1 \"b\"\r#softib three\n");
    EXPECT_EQ(topology.nodes.at(0).directives, (std::vector<Directive>{{0, "one # two"}}));
    EXPECT_EQ(topology.nodes.at(0).directives.at(0).line, 4);
    EXPECT_EQ(topology.nodes.at(1).directives, (std::vector<Directive>{{0, "three"}}));
    EXPECT_EQ(error_of("#softib format 2\n#softib early\nHca 1 \"a\""),
              "f: line 2: a #softib line comes before any Switch, Ca, Hca or Rt line");
    EXPECT_EQ(
        error_of("#softib format 3\nHca 1 \"a\""),
        "f: line 1: this file has \"format 3\", and this release of softib reads up to format 2");
}

TEST(Read, CommentsOfFormat1AreNoDirectives) {
    EXPECT_EQ(read("#softib lab, second floor\nHca 1 \"a\"\n#softib name b\n"),
              read("Hca 1 \"a\""));
}

TEST(Read, Rates) {
    EXPECT_EQ(rate_of(""), Rate{});
    EXPECT_EQ(rate_of("# 8xNDR"), (Rate{Width::X8, Speed::Ndr}));
    EXPECT_EQ(rate_of("# \"b\" lid 0 4x???"), (Rate{Width::X4, {}}));
    EXPECT_EQ(rate_of("# \"b\" lid 0 ??DDR"), (Rate{{}, Speed::Ddr}));
    EXPECT_EQ(rate_of("# \"b 4xSDR\" 0x12"), Rate{});
    EXPECT_EQ(rate_of("# 4xGDR", {R"(f: line 2: warning: "4xGDR" has an unknown speed)"}),
              (Rate{Width::X4, {}}));
    EXPECT_EQ(rate_of("w=19 s=3"), (Rate{Width::X4, Speed::Ddr}));
    EXPECT_EQ(rate_of("w=12 s=7 e=3"), (Rate{Width::X12, Speed::Edr}));
    EXPECT_EQ(rate_of("w=4", {"f: line 2: warning: w=4 is a mask that means 8x; 4x is w=2"}),
              (Rate{Width::X8, {}}));
    EXPECT_EQ(read("width=1\nextspeed=4\nHca 2 \"a\"\n[1] \"a\"[2]").cables.at(0).rate,
              (Rate{Width::X1, Speed::Hdr}));
}

TEST(Read, TakesTheLowerRateWhereEndsDiffer) {
    const Topology topology =
        read(edited("lid 1 4xHDR", "lid 1 1xNDR"),
             {"f: line 18: warning: the cable is 1x here, but 4x on line 10; taking the lower",
              "f: line 18: warning: the cable is NDR here, but HDR on line 10; taking the lower"});
    EXPECT_EQ(topology.cables.at(0).rate, (Rate{Width::X1, Speed::Hdr}));
}

TEST(Read, Descriptions) {
    const auto description = [](const std::string& comment, const Warnings& warnings = {}) {
        return read("Switch 1 \"name\" " + comment + "\n", warnings).nodes.at(0).description;
    };
    EXPECT_EQ(description(""), "name");
    EXPECT_EQ(description("# \"\""), "");
    EXPECT_EQ(description("# old style base port 0 lid 1"), "old style");
    EXPECT_EQ(description("# \" a \"b\" #c\\\x1b\r\xff\" base port 0"), " a \"b\" #c\\\x1b\r\xff");
    EXPECT_EQ(description("# \"" + std::string(63, 'x') + "\xc3\xa9\"",
                          {"f: line 1: warning: the description is cut to 64 bytes"}),
              std::string(63, 'x'));
}

TEST(Read, MissingGuidsSurviveEditsAndAvoidStatedOnes) {
    const Node alone = read("Hca 2 \"a\"").nodes.at(0);
    EXPECT_EQ(alone.guid >> 40, SOFTIB_VENDOR_ID);
    EXPECT_EQ(alone.port_guids, (std::vector{alone.guid + 1, alone.guid + 2}));
    EXPECT_EQ(read("Switch 4 \"s\"\nHca 1 \"b\"\nHca 2 \"a\"").nodes.at(2), alone);

    const Topology crowded =
        read(fmt::format("Hca 2 \"a\"\nrtguid={:#x}\nRt 1 \"r\"\ncaguid=0x10\nHca 1 "
                         "\"b\"\nswitchguid=0x11\nSwitch 1 \"s\"",
                         alone.guid));
    EXPECT_NE(crowded.nodes.at(0).guid, alone.guid);
    EXPECT_EQ(crowded.nodes.at(1).guid, alone.guid);
    EXPECT_NE(crowded.nodes.at(2).port_guid(1), 0x11);
    EXPECT_EQ(crowded.nodes.at(3).port_guid(0), 0x11);
}

TEST(Read, CountsGuidsOnAsIbsimDoes) {
    const Topology topology = read(
        "hcaguids=0x100\nHca 2 \"a\"\nHca 1 \"b\"\nHca 1 \"c\"\nhcaguids+5\nHca 1 \"d\"\n"
        "switchguid=0x200\nSwitch 8 \"s\"\nSwitch 8 \"t\"\n");
    EXPECT_EQ(topology.nodes.at(1).guid, 0x103);
    EXPECT_EQ(topology.nodes.at(2).guid >> 40, SOFTIB_VENDOR_ID);
    EXPECT_EQ(topology.nodes.at(3).guid, 0x105);
    EXPECT_EQ(topology.nodes.at(5).guid, 0x201);
}

TEST(Read, NamesTheLineAndCauseOfEachError) {
    const std::string nodes = "Hca 2 \"a\"\nHca 2 \"b\"\nSwitch 4 \"s\"\n";
    const std::pair<std::string, const char*> cases[] = {
        {"[1] \"a\"[1]\n[1] \"b\"[1]", R"(5: port 1 of "s" is used twice, here and on line 4)"},
        {"[1] \"a\"\n[2] \"a\"",
         R"(5: port 1 of "a" is used twice: it leads to port 2 of "s" here, but to port 1 of "s" on line 4)"},
        {"[1] \"c\"\nHca 1 \"c\"\n[1] \"s\"[2]", R"(6: port 1 of "c" is used twice)"},
        {"[1] \"c\"", R"(4: missing peer: port 1 of "s" leads to "c")"},
        {"[1] \"a\"[3]", R"(4: "a" has no port 3: line 1 gives it ports 1 to 2)"},
        {"[1] \"a\"[0]", R"(4: "a" has no port 0)"},
        {"[5] \"a\"", R"(4: "s" has no port 5)"},
        {"[0] \"a\"", R"(4: "s" has no port 0)"},
        {"[1] \"s\"[1]", R"(4: port 1 of "s" is cabled to itself)"},
        {"Rt 1 \"a\"", R"(4: duplicate node "a": it is defined on line 1)"},
        {"caguid=7\nCa 1 \"c\"\nrtguid=7\nRt 1 \"d\"",
         R"(6: duplicate GUID 0x0000000000000007: "c" has it on line 4)"},
        {"[1] \"a\"[1](9)\n[2] \"b\"[1](9)",
         R"(5: duplicate GUID 0x0000000000000009: port 1 of "a")"},
        {"[1] \"c\"[1](9)\nCa 1 \"c\"\n[1](8) \"s\"[1]",
         R"(6: port 1 of "c" has the GUID 0x0000000000000008 here)"},
        {"caguid=0x0", "4: a node's GUID cannot be 0"},
        {"caguid=0x10000000000000000", "4: expected a GUID"},
        {"caguid=0x12 34", "4: expected the end of the line"},
        {"Switch 255 \"t\"", "4: the number of ports is at most 254, not 255"},
        {"Switch 0 \"t\"", "4: a node needs at least one port"},
        {"Switch \"t\"", "4: expected the number of ports"},
        {"Switch 4 \u201ca\"b\u201d", "4: expected a node's name"},
        {"Switch 4 t", "4: expected a node's name"},
        {"Switch 4 \"t\" # \"cut sh", "4: the description lacks its closing quote"},
        {"Swtich 4 \"t\"", R"(4: "Swtich 4 "t"" is neither a node)"},
        {"1] \"a\"[1]", R"(4: "1] "a"[1]" is neither a node)"},
        {"[1] \"a\"[1", "4: expected ']'"},
        {"[1] \"a\"[1] fast", "4: expected w=, s=, e= or a comment"},
        {"[1] \"a\"[1] s=8", "4: a mask of speeds is at most 7"},
        {"include \"more.net\"", "4: ibsim's include"},
        {"CA 4 1 0x0000000000000001 4x EDR", "4: this is the output of ibnetdiscover -p"},
        {std::string("\x1f\x8b\0", 3), "4: a NUL byte"},
        {std::string(max_line_bytes + 1, '#'), "4: longer than the limit of 4096 bytes"},
    };
    for (const auto& [tail, message] : cases) {
        const std::string expected = std::string("f: line ") + message;
        EXPECT_EQ(error_of(nodes + tail).substr(0, expected.size()), expected);
    }
    EXPECT_EQ(error_of("[1] \"a\"[1]"),
              "f: line 1: a port comes before any Switch, Ca, Hca or Rt line");
    EXPECT_TRUE(error_of("").starts_with("f: no Switch, Ca, Hca or Rt record"));
    EXPECT_EQ(error_of("\xff\xfe#"), "f: invalid UTF-16 at byte 2");
}

TEST(Read, StopsAtItsLimits) {
    const auto nodes = [](size_t count, unsigned ports) {
        std::string text;
        for (size_t i = 0; i < count; i++) {
            text += fmt::format("Ca {} \"{}\"\n", ports, i);
        }
        return text;
    };
    EXPECT_EQ(error_of(nodes(max_nodes + 1, 1)),
              "f: line 49152: more than the limit of 49151 nodes");
    EXPECT_EQ(error_of(nodes(4097, 128)),
              "f: line 4097: more than the limit of 524288 ports in all");
}

}  // namespace
}  // namespace softib
