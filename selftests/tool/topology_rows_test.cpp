// SPDX-License-Identifier: GPL-2.0
// Tests the readers of iblinkinfo's output and of `ibnetdiscover -p`.
#include <fmt/core.h>

#include "text_edits.hpp"
#include "topology_checks.hpp"
#include "topology_reading.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

const std::string link_info = R"x(Switch: 0x00000000000000a0 top: "rack":
           1    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       2    1[  ] "alpha" ( )
           1    2[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp)==>       3    2[  ] "alpha" (Could be 4X Could be 14.0625 Gbps)
           1    3[  ] ==(12X          10.0 Gbps Active/  LinkUp)==>       4    1[  ] "gateway" ( )
           1    4[  ] ==(                Down/ Polling)==>             [  ] "" ( )
CA: alpha:
      0x00000000000000b1      2    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       1    1[  ] "top: "rack"" ( )
      0x00000000000000b2      3    2[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp)==>       1    2[  ] "top: "rack"" (Could be 4X Could be 14.0625 Gbps)
Router: gateway:
      0x00000000000000c0      4    1[  ] ==(12X          10.0 Gbps Active/  LinkUp)==>       1    3[  ] "top: "rack"" ( )
)x";

const std::string ports_report =
    R"(SW     1  4 0x00000000000000a0 4x ???                                    'top: "rack"'
SW     1  3 0x00000000000000a0 12x QDR - RT     4  1 0x00000000000000c0 ( 'top: "rack"' - 'gateway' )
SW     1  2 0x00000000000000a0 1x FDR10 - CA     3  2 0x00000000000000b2 ( 'top: "rack"' - 'alpha' )
SW     1  1 0x00000000000000a0 4x HDR - CA     2  1 0x00000000000000b1 ( 'top: "rack"' - 'alpha' )
CA     3  2 0x00000000000000b2 1x FDR10 - SW     1  2 0x00000000000000a0 ( 'alpha' - 'top: "rack"' )
CA     2  1 0x00000000000000b1 4x HDR - SW     1  1 0x00000000000000a0 ( 'alpha' - 'top: "rack"' )
RT     4  1 0x00000000000000c0 12x QDR - SW     1  3 0x00000000000000a0 ( 'gateway' - 'top: "rack"' )
)";

const std::string discovered = R"(switchguid=0xa0
Switch 4 "S-00000000000000a0" # "top: "rack"" base port 0 lid 1 lmc 0
[1] "H-00000000000000b0"[1](b1) # lid 2 4xHDR
[2] "H-00000000000000b0"[2](b2) # lid 3 1xFDR10
[3] "R-00000000000000c0"[1](c0) # lid 4 12xQDR
Ca 2 "H-00000000000000b0" # "alpha"
Rt 1 "R-00000000000000c0" # "gateway"
)";

std::string edited(const std::string& text, std::string_view from, std::string_view to) {
    EXPECT_NE(text.find(from), std::string::npos) << from;
    return replaced(text, from, to);
}

// A row of iblinkinfo for a link that is up. `own` and `peer` end with a LID and a port.
std::string row(std::string_view own, std::string_view peer, std::string_view description,
                std::string_view note = " ") {
    return fmt::format("{}[  ] ==( 4X 5.0 Gbps Active/ LinkUp)==> {}[  ] \"{}\" ({})\n", own, peer,
                       description, note);
}

std::string only_a_peer(size_t line, std::string_view what) {
    return fmt::format(
        "f: line {}: warning: the file shows {} only as a peer, so it may lack part of the fabric",
        line, what);
}

TEST(Rows, GiveTheFabricThatIbnetdiscoverGives) {
    const Topology expected = read(discovered);
    EXPECT_EQ(canonical(read(link_info)), canonical(expected));
    EXPECT_EQ(canonical(read(ports_report)), canonical(expected));
    EXPECT_EQ(read(link_info).nodes, expected.nodes);
}

TEST(Rows, TakeTheLayoutsOfOtherReleasesAndOptions) {
    const std::string files[] = {
        edited(link_info, "Switch:", "Switch"),
        edited(link_info, "(                Down", "( 4X 2.5 Gbps   Down"),
        edited(link_info, "LinkUp)", "LinkUp) (HOQ:16 VL_Stall:7)"),
        edited(link_info, "Active/  ", "Active /   "),
        edited(link_info, "Active/", "Initialize/"),
        edited(link_info, "[  ]", "[12]"),
        edited(link_info, "] ==", "]  =="),
        edited(link_info, " ( )", ""),
    };
    for (const std::string& file : files) {
        EXPECT_EQ(read(file), read(link_info)) << file;
    }
}

TEST(Rows, TakeFilesAsPeopleSaveThem) {
    for (const std::string& text : {link_info, ports_report}) {
        const std::string files[] = {
            edited(text, "\n", "\r\n"),
            edited(text, "\n", "\r"),
            edited(text, "\n", "\r") + "\n",
            edited(text, "\n", " \t\n\n  # a remark\n "),
            edited(text, "  ", "\t"),
            edited(text, "  ", "\xc2\xa0"),
            "\xef\xbb\xbf" + text,
            "\x1b[32m[me@head ~]\x1b[0m$ sudo sh\nibwarn: [7] timeout\n" + text + "[1]+ Done\n$ ",
            text.substr(0, text.size() - 1),
            utf16(text, false),
        };
        for (const std::string& file : files) {
            EXPECT_EQ(read(file), read(text)) << file;
        }
    }
    EXPECT_EQ(read(edited(link_info, "\"alpha\"", "\u201calpha\u201d")), read(link_info));
    EXPECT_EQ(read(edited(edited(ports_report, "'", "\u2019"), " - ", " \u2013 ")),
              read(ports_report));
    EXPECT_EQ(read(link_info + discovered), read(discovered));
}

TEST(Rows, CouldBe) {
    const Topology topology = read(link_info);
    EXPECT_EQ(topology.cables.at(0).could_be, Rate{});
    EXPECT_EQ(topology.cables.at(1).could_be, (Rate{Width::X4, Speed::Fdr}));

    const auto could_be = [](std::string_view note) {
        return read("Switch: 0xa s:\n" + row("1 1", "1 2", "s", note)).cables.at(0).could_be;
    };
    EXPECT_EQ(could_be("Could be 12X "), (Rate{Width::X12, {}}));
    EXPECT_EQ(could_be(" Could be FDR10 (Found link at QDR but expected speed is FDR10)"),
              (Rate{{}, Speed::Fdr10}));
    EXPECT_EQ(could_be("Could be undefined (16) Could be 212.5 Gbps"), (Rate{{}, Speed::Xdr}));
    EXPECT_EQ(could_be("Could be 2X Could be 2.5 Gbps"), Rate{});
}

TEST(Rows, InferPeersThatHaveNoRows) {
    const Topology switches_only =
        read("Switch: 0xa leaf:\n" + row("1 1", "2 1", "a") + row("1 2", "3 2", "a") +
                 row("1 3", "4 1", "b") + row("1 4", "5 1", "b") + row("1 5", "6 9", "spine"),
             {only_a_peer(2, "\"a\" and 4 more")});
    EXPECT_EQ(switches_only.count(NodeType::Switch), 2);
    EXPECT_EQ(switches_only.count(NodeType::Hca), 3);
    EXPECT_EQ(switches_only.nodes.at(1).lids, (std::vector<PortLid>{{2, 0}, {3, 0}}));
    EXPECT_TRUE(is_sound(switches_only));

    const Topology cas_only =
        read("CA: a:\n" + row("0xb1 2 1", "1 1", "leaf"), {only_a_peer(2, "\"leaf\"")});
    EXPECT_TRUE(cas_only.nodes.at(1).is_switch());
}

TEST(Rows, MatchPortsWithoutLids) {
    const std::string leaf = "Switch: 0xa s:\n" + row("0 1", "0 1", "h") + row("0 2", "0 1", "h");
    const std::string hcas =
        "CA: h:\n" + row("0xb1 0 1", "0 2", "s") + "CA: h:\n" + row("0xc1 0 1", "0 1", "s");
    EXPECT_EQ(read(leaf + hcas).cables.at(0).b, (PortId{2, 1}));
    EXPECT_TRUE(error_of(leaf + hcas + "CA: h:\n" + row("0xd1 0 1", "0 1", "s"))
                    .starts_with("f: line 2: the peer may be the port on line 7 or on line 9"));
}

TEST(Rows, DeriveHcasFromPortGuids) {
    const auto node_guids = [](std::initializer_list<const char*> ports) {
        std::vector<Guid> guids;
        const std::string text = join(ports, "\n", [](std::string_view port) {
            return "CA 0 " + replaced(std::string(port), " '", " 4x SDR '");
        });
        for (const Node& node : read(text).nodes) {
            guids.push_back(node.guid);
        }
        return guids;
    };
    using Guids = std::vector<Guid>;
    EXPECT_EQ(node_guids({"2 0x12 'a'", "1 0x11 'a'"}), Guids{0x10});
    EXPECT_EQ(node_guids({"1 0x10 'a'", "2 0x18 'a'"}), Guids{0x10});
    EXPECT_EQ(node_guids({"1 0x11 'a'", "2 0x22 'a'"}), (Guids{0x10, 0x20}));
    EXPECT_EQ(node_guids({"1 0x10 'a'", "1 0x11 'b'"}), (Guids{0x10, 0x11}));
    EXPECT_EQ(node_guids({"1 0x11 'a mlx5_1'"}), Guids{0x11});
}

TEST(Rows, WarnOfWhatTheyLeaveOut) {
    read(edited(link_info, "CA:", "--More--\nCA:"), {R"(f: line 6: warning: ignored "--More--")"});
    read(link_info + "CA: beta:\n",
         {"f: line 11: warning: no port follows this node; is the file cut short?"});
    read(edited(link_info, "Down/ Polling)==>             [  ] \"\" ( )",
                "4X 2.5 Gbps Active/ LinkUp)==> \"Port not available\""),
         {"f: line 5: warning: port 4 is up but shows no peer, so it gets no cable"});
    read("Switch: 0xa s:\n1 7[ ] ==( Down/ Polling)==> [ ] \"\" ( )",
         {"f: line 2: warning: no port has a cable; was iblinkinfo run with -d?"});
    read("Switch: 0xa s:\n1 1[ ] ==(4X 9 Gbps Active/LinkUp)==> 1 2[ ] \"s\"",
         {R"x(f: line 2: warning: "4X 9 Gbps Active/LinkUp)" has an unknown speed)x"});
    read(ports_report + "#softib x",
         {"f: line 8: warning: ignored a #softib line, which needs ibnetdiscover's format"});
}

TEST(Rows, NameTheLineAndCauseOfEachError) {
    const std::pair<std::string, const char*> cases[] = {
        {edited(link_info, "CA: alpha:\n", ""), "6: this port lacks its CA: or Router: line"},
        {row("1 1", "2 1", "a"), "1: this port lacks its Switch: line"},
        {link_info + link_info, R"(12: port 1 of "top: "rack"" is used twice, here and on line 2)"},
        {edited(link_info, "3    2[  ] \"alpha", "2    1[  ] \"alpha"),
         R"(3: port 1 of "H-00000000000000b0" is used twice)"},
        {edited(link_info, "1    4[", "1  255["), "5: a port number is at most 254"},
        {edited(link_info, "1    4[", "1    0["), "5: port numbers start at 1"},
        {edited(link_info, "00a0", "0000"), "1: a port's GUID cannot be 0"},
        {edited(link_info, "00c0", "00a0"), "10: duplicate GUID 0x00000000000000a0"},
        {edited(link_info, "\"gateway\" ( )", "\"gate"), "4: the description lacks its closing"},
        {edited(link_info, "(Could be 4X", "(Could\nbe 4X"), "3: the note after the peer lacks"},
        {edited(link_info, "Polling)", "\nPolling)"), "5: the row lacks \"==>\""},
        {edited(link_info, "4[  ] ==(", "4[  ]\n==("), "5: \"1    4[  ]\" is not a whole row"},
        {edited(link_info, "( )\n     ", "( )"), "2: two rows are on one line"},
        {edited(ports_report, "'gateway' )", "'gateway' ) x"), "2: expected the end of the line"},
        {edited(link_info, "CA:", "\x1b[1mCA\x1b[0m:"), "6: cannot read"},
        {link_info + ports_report, "11: this is the output of ibnetdiscover -p"},
        {edited(ports_report, "\nRT", "\nXT"), "7: expected SW, CA or RT"},
        {edited(ports_report, "SW", "\x1b[1mSW\x1b[0m"), "1: cannot read"},
        {edited(ports_report, "'gateway' )", "'gate"), "2: the description lacks its closing"},
        {edited(ports_report, " - 'gateway' )", " )"), "2: expected two descriptions"},
        {edited(ports_report, "00b2", "00b1"), "6: GUID 0x00000000000000b1 is on port 1 here"},
    };
    for (const auto& [text, message] : cases) {
        const std::string expected = std::string("f: line ") + message;
        EXPECT_EQ(error_of(text).substr(0, expected.size()), expected);
    }
}

TEST(Rows, StopAtTheLimits) {
    std::string text;
    for (size_t guid = 1; guid <= 4097; guid++) {
        text += fmt::format("SW 0 128 {:#x} 4x SDR 's'\n", guid);
    }
    EXPECT_EQ(error_of(text), "f: line 4097: more than the limit of 524288 ports in all");
}

}  // namespace
}  // namespace softib
