// SPDX-License-Identifier: GPL-2.0
// Runs the tool as a user does. No command here reaches netlink, which would load the module.
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>

#include <gtest/gtest.h>

#include "util/text.hpp"

namespace softib {
namespace {

// The exit status, and standard output mixed with standard error.
using Outcome = std::pair<int, std::string>;

Outcome shell(const std::string& script) {
    setenv("TOOL", SOFTIB_TOOL, 1);
    const std::string command = R"(exec 2>&1; softib() { "$TOOL" "$@"; }; )" + script;
    std::FILE* pipe = popen(command.c_str(), "r");
    std::string output;
    for (int c = 0; (c = std::fgetc(pipe)) != EOF;) {
        output += static_cast<char>(c);
    }
    const int status = pclose(pipe);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

void expect_output(const std::string& script, int status, const std::string& part) {
    const auto [actual_status, output] = shell(script);
    EXPECT_EQ(actual_status, status) << script;
    EXPECT_NE(output.find(part), std::string::npos) << script << "\n" << output;
}

TEST(Command, ChecksWhatItGenerates) {
    const std::pair<std::string, std::string> cases[] = {
        {"fat-tree 648", "54 switches, 648 HCAs, 0 routers, 1296 cables\n"},
        {"fat-tree 64 radix 16", "12 switches, 64 HCAs, 0 routers, 128 cables\n"},
        {"fat-tree 16 levels 3 radix 4", "20 switches, 16 HCAs, 0 routers, 48 cables\n"},
        {"torus 3x4 hcas 2", "12 switches, 24 HCAs, 0 routers, 48 cables\n"},
        {"ring 5", "5 switches, 5 HCAs, 0 routers, 10 cables\n"},
        {"chain 60", "60 switches, 60 HCAs, 0 routers, 119 cables\n"},
    };
    for (const auto& [shape, line] : cases) {
        EXPECT_EQ(shell("softib fabric generate " + shape + " | softib fabric check -"),
                  Outcome(0, line));
    }
    expect_output("softib fabric generate chain 1 speed ndr width 2x prefix a-", 0,
                  "\"a-hca0\" lid 0 2xNDR");
}

TEST(Command, PrintsJson) {
    for (const std::string words :
         {"-j fabric check -", "fabric -j check -", "fabric check /dev/stdin --json"}) {
        EXPECT_EQ(shell("softib fabric generate chain 2 hcas 2 | softib " + words),
                  Outcome(0, "{\"switches\":2,\"hcas\":4,\"routers\":0,\"cables\":5}\n"));
    }
    expect_output("softib -j fabric generate chain 1", 0,
                  R"("port":1}],"width":"4x","speed":"EDR"}]})");
}

TEST(Command, DrawsAFile) {
    const std::string draw = "softib fabric generate fat-tree 8 radix 4 | ";
    expect_output(draw + "softib fabric draw file -", 0, "graph fabric {\n");
    expect_output(draw + "softib fabric draw file - format svg", 0, ">hca7</text>");
    expect_output(draw + "softib -j fabric draw file -", 0, R"({"node":"hca7","port":1})");
    expect_output(draw + "PATH=/nowhere softib fabric draw file - format svg", 1,
                  "install graphviz");
}

TEST(Command, WarnsOfALookalikeThatItKeeps) {
    const auto check = [](const std::string& words) {
        return shell("echo \"softib hca add a description " + words +
                     "\" | softib config check /dev/stdin");
    };
    EXPECT_EQ(
        check("\u201ca\u201d"),
        Outcome(0,
                "softib: /dev/stdin: line 1: warning: a typographic quote is taken as part of "
                "a word; if that is meant, put the word in straight quotes\n"
                "1 command, 1 node\n"));
    EXPECT_EQ(check("'\u201ca\u201d' # b \u2013 c"), Outcome(0, "1 command, 1 node\n"));
}

TEST(Command, SaysWhenMemoryRunsOut) {
    const std::string small = " '" SOFTIB_SMALL_HEAP_TOOL "' ";
    const auto nodes = [](const std::string& count) {
        return "seq -f 'Hca 1 \"%g\"' " + count + " |";
    };
    const std::pair<std::string, std::string> cases[] = {
        {small + "fabric check /dev/zero", "/dev/zero: Out of memory"},
        {small + "config check /dev/zero", "/dev/zero: Out of memory"},
        {nodes("9000") + small + "fabric check -", "standard input: Out of memory"},
        {nodes("1000") + small + "-d -j fabric check -", "standard input: Out of memory"},
        {"seq -f 'softib hca add a%g' 4000 |" + small + "config check /dev/stdin",
         "/dev/stdin: Out of memory"},
        {"echo softib fabric up /dev/zero |" + small + "config check /dev/stdin",
         "/dev/zero: Out of memory"},
        {small + "fabric generate chain 9000", "out of memory"},
    };
    for (const auto& [script, message] : cases) {
        EXPECT_EQ(shell(script), Outcome(1, "softib: " + message + "\n")) << script;
    }
}

TEST(Command, RefusesBadWaysToWatch) {
    expect_output("softib fabric draw format png", 2, "format must be dot or svg");
    expect_output("softib -j fabric draw format svg", 2, "either -j or a format");
    expect_output("softib fabric draw file - interval 1", 2, "a file has no counters");
    expect_output("softib top count many", 2, "count must be a whole number");
    expect_output("softib top node ''", 2, "is not a node's name, description or GUID");
    for (const std::string interval : {"0", "nan", "1s", "-1", "4000"}) {
        expect_output("softib doctor interval " + interval, 2, "interval must be from 0.01");
    }
}

TEST(Command, RefusesBadWaysToSetUp) {
    expect_output("softib up hcas 0", 2, "hcas must be");
    expect_output("softib up hcas 129", 2, "hcas must be");
    expect_output("softib up hcas 2 topology -", 2, "give either topology or hcas");
    expect_output("softib up roce topology -", 2, "give either topology or roce");
    expect_output("softib up subnet 10.0.0.1/24", 2, "an address in the subnet 10.0.0.0/24");
    expect_output("softib up topology /absent", 1, "/absent: No such file");
    expect_output("softib container cdi softib.txt", 2, "end in .json or .yaml");
    expect_output("softib container memlock lots", 2, "memlock must be");
}

TEST(Command, HasHelpAtEveryLevel) {
    expect_output("softib --help", 0, "Usage: softib [OPTIONS] COMMAND");
    expect_output("softib fabric help", 0, "Usage: softib fabric [OPTIONS] COMMAND");
    expect_output("softib cable --help", 0, "Commands:\n  add ");
    expect_output("softib fabric check -h", 0, "Usage: softib fabric check [OPTIONS] FILE");
    expect_output("softib fabric generate torus --help", 0, "SIZES [hcas N]");
    expect_output("softib switch show help", 0, "Usage: softib switch show [OPTIONS] [NAME]");
    expect_output("softib cable add -h", 0, "PORT [to PORT] [netdev DEV] [udp ADDRESS]");
}

TEST(Command, RefusesBadUsageWithStatus2) {
    const std::pair<std::string, std::string> cases[] = {
        {"",
         "expected one of: up, down, set, save, show, check, generate, draw; see 'softib fabric "
         "--help'"},
        {"chek", "\"chek\" is not one of: up, down, set, save, show, check, generate"},
        {"check", "FILE is missing"},
        {"check a b", "unexpected argument \"b\""},
        {"check --fast a", "unknown option \"--fast\""},
        {"generate ring many", "SWITCHES must be a whole number"},
        {"generate ring 1", "at least 2 switches"},
        {"generate ring 3 hcas", "\"hcas\" needs a value"},
        {"generate ring 3 hcas 1 hcas 2", "\"hcas\" is given twice"},
        {"generate ring 3 radix 4", "\"radix\" is not one of: hcas, width"},
        {"generate ring 3 speed fast", "speed \"fast\" is not one of: SDR"},
        {"generate ring 3 hcas 4294967295", "limit of 254 ports"},
        {"generate torus 4x", "SIZES must be like 4x4"},
        {"generate torus 65536x65536x65536x65536", "limit of 49151 nodes"},
        {"generate fat-tree 8 radix 5", "the radix must be even"},
        {"generate fat-tree 649 levels 2", "hold at most 648 HCAs"},
    };
    for (const auto& [words, message] : cases) {
        expect_output("softib fabric " + words, 2, message);
    }
}

TEST(Command, RefusesBadValuesWithStatus2) {
    const std::pair<std::string, std::string> cases[] = {
        {"switch add 'a b'", "\"a b\" is not a name"},
        {"switch add " + std::string(64, 'a'), "use 1 to 63 printable"},
        {"switch add s ports 255", "ports must be from 1 to 254, not \"255\""},
        {"switch add s netdev abcdefghijklmnop", "1 to 15 bytes"},
        {"switch add s netdev eth0 fabric 4294967296", "fabric must be from 0 to 4294967295"},
        {"switch add s fabric 7", "\"fabric\" is only for a switch with netdev or listen"},
        {"switch add s listen", "listen needs key FILE"},
        {"switch add s listen netdev eth0 key k", "just one of: netdev, listen"},
        {"switch add s netdev eth0 key k", "\"key\" is only for a switch with listen"},
        {"switch add s port 8", "\"port\" is only for a switch with listen"},
        {"switch add s listen port 0 key k", "port must be from 1 to 65535"},
        {"switch add s listen key ''", "key needs the name of a file"},
        {"hca add h key k", "\"key\" is only for an HCA with udp"},
        {"hca add h fabric 7", "\"fabric\" is only for an HCA with udp"},
        {"hca add h udp host key k", "not an IPv4 or IPv6 address"},
        {"cable add h netdev eth0 key k", "\"key\" is only for a udp cable"},
        {"switch set s", "there is nothing to set"},
        {"hca add h guid 0", "\"0\" is not a GUID"},
        {"hca add h device maybe", "device must be on or off"},
        {"hca add h description " + std::string(65, 'a'), "at most 64 bytes, not 65"},
        {"hca show a b", "unexpected argument \"b\""},
        {"cable add h", "just one of: to, netdev, udp"},
        {"cable add h to s netdev eth0", "just one of: to, netdev, udp"},
        {"cable add h to s port 7", "\"port\" is only for a udp cable"},
        {"cable add h to s fabric 7", "\"fabric\" is only for a netdev or udp cable"},
        {"cable add h to s/0", "a port number must be from 1 to 254"},
        {"cable add h udp 192.0.2", "not an IPv4 or IPv6 address"},
        {"cable add h udp 192.0.2.1 local-port 65536", "local-port must be from 1 to 65535"},
        {"cable add h udp 192.0.2.1 mtu 1279", "mtu must be from 1280 to 9216"},
        {"cable set h rate 1mbyte", "rate must be like 100mbit"},
        {"cable pull h/", "a port number must be"},
        {"port set h width 3", "width \"3\" is not one of: 1x"},
        {"port set h peer nobody", "\"nobody\" is not a GUID"},
        {"port show /1", "\"\" is not a node's name"},
        {"node exec", "HOST is missing"},
        {"fabric up /dev/null opensm-config x", "a managed fabric"},
        {"fabric up /dev/null name a/b", "\"a/b\" is not a name"},
        {"fabric down 100%", "\"100%\" is not a name"},
    };
    for (const auto& [words, message] : cases) {
        expect_output("softib " + words, 2, message);
    }
}

TEST(Command, RefusesBadLimitsAndRoutesWithStatus2) {
    const std::pair<std::string, std::string> cases[] = {
        {"qos set a", "give just one of: ceiling, floor"},
        {"qos set a ceiling 1gbit floor 5%", "give just one of: ceiling, floor"},
        {"qos set a vl 1 ceiling 1gbit", "not for a vl"},
        {"qos set a sl 16 ceiling 1gbit", "sl must be from 0 to 15"},
        {"qos set a ceiling 1kbit", "from 8kbit"},
        {"qos set a floor 5%", "a floor is for a vl"},
        {"qos set a vl 15 floor 5%", "vl must be from 0 to 14"},
        {"qos set a vl 1 floor 5", "floor must be like 30%"},
        {"qos set a vl 1 floor 101%", "from 0 to 100"},
        {"route add r fec0::/64", "needs via GID"},
        {"route add r fec0::/65 via fec0::1", "length must be from 0 to 64"},
        {"route add r fec0::1/64 via fec0::1", "is not a prefix"},
        {"route add r default via 10.0.0.1", "is not a GID"},
        {"route delete r 10.0.0.0/8", "is not a prefix"},
    };
    for (const auto& [words, message] : cases) {
        expect_output("softib " + words, 2, message);
    }
}

TEST(Command, FailsWithStatus1) {
    EXPECT_EQ(shell("softib fabric check -- -j"),
              Outcome(1, "softib: -j: No such file or directory\n"));
    expect_output("softib fabric check generate", 1, "generate: No such file");
    expect_output("softib fabric check /", 1, "Is a directory");
    expect_output("softib fabric check /dev/zero", 1, "larger than the limit of 64 MiB");
    expect_output("softib fabric generate ring 2 >/dev/full", 1, "No space left");
    expect_output("softib fabric generate ring 99 >/dev/full", 1, "No space left");
}

TEST(Command, UsersTextStaysText) {
    const std::string check =
        R"(printf 'Ca 1 "a" # "\033[2J"#\\\377\302\233\303\251"\n' | softib fabric check -d -)";
    expect_output(check, 0, "# \" [2J\"#\\   \xc3\xa9\"\n");
    expect_output(check + " -j", 0, R"("description":"\u001b[2J\"#\\\ufffd\u009b\u00e9")");
    expect_output(
        R"(printf 'Ca 1 "a"\n[1] "\033c\377"' | softib fabric check -)", 1,
        R"(softib: standard input: line 2: missing peer: port 1 of "a" leads to "\x1bc\xff")");
}

TEST(Command, KeywordsValueMayBeAnyWord) {
    for (const std::string word : {"-h", "-j", "--", "++", "help", "fabric"}) {
        expect_output("softib fabric generate chain 1 prefix " + word + " -j", 0,
                      R"("description":")" + word + "hca0");
    }
}

TEST(Text, EscapesWhatIsNotPrintableUtf8) {
    EXPECT_EQ(escape_controls("a\xc3\xa9\xf0\x9f\x99\x82"), "a\xc3\xa9\xf0\x9f\x99\x82");
    EXPECT_EQ(escape_controls("\n\x7f\xc0\x80\xed\xa0\x80\xe2\x82"),
              R"(\x0a\x7f\xc0\x80\xed\xa0\x80\xe2\x82)");
}

TEST(Command, RefusesBadDiagnosticCommandsWithStatus2) {
    const std::pair<std::string, std::string> cases[] = {
        {"capture a", "needs -w FILE"},
        {"capture a -w", "\"-w\" needs a value"},
        {"capture -w - --flow-control", "DEV|PORT is missing"},
        {"capture -w - a -w b", "\"-w\" is given twice"},
        {"capture --flow-control -c 0 a -w -", "the count must be from 1"},
        {"qp show a b", "a QP number must be"},
        {"qp show a 1 2", "unexpected argument \"2\""},
        {"fault set a", "give just one of: loss"},
        {"fault clear a rain", "kind \"rain\" is not one of: loss"},
        {"strict set a maybe", "must be on or off"},
    };
    for (const auto& [words, message] : cases) {
        expect_output("softib " + words, 2, message);
    }
}

}  // namespace
}  // namespace softib
