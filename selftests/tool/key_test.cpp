// SPDX-License-Identifier: GPL-2.0
// Tests key files, and the requests of the commands that take one.
#include "cli/key.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "fake_module.hpp"
#include "text_edits.hpp"

namespace softib {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const std::string digits = "00112233445566778899aabbccddeeff";
constexpr Key key{0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77,
                  0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};

TEST(KeyFile, ReadsAsItWasSaved) {
    const std::string cases[] = {
        digits,
        digits + "\n",
        digits + "\r",
        "\ufeff" + digits + "\r\n",
        "\n \t" + digits + " \r\n\r\n",
        "\u200b" + digits + "\u00a0\n",
        "00112233445566778899AABBCCDDEEFF\n",
        "00112233 44556677\n8899aabb ccddeeff\n",
        utf16(digits + "\r\n", false),
        utf16(digits, true),
    };
    for (const std::string& bytes : cases) {
        EXPECT_EQ(parse_key(bytes, "f"), key) << bytes;
    }
}

TEST(KeyFile, GivesTheCauseButNotTheContents) {
    const std::string form = "; a key is 32 hexadecimal digits, as from 'openssl rand -hex 16'";
    const std::string not_a_digit = ": a character is not a hexadecimal digit";
    const std::pair<std::string, std::string> cases[] = {
        {"", "the file is empty"},
        {"\ufeff\r\n", "the file is empty"},
        {digits.substr(1), "the file has 31 digits"},
        {digits + "\n" + digits, "the file has 64 digits"},
        {"0x" + digits, "line 1" + not_a_digit},
        {digits + "\r\n# secret\r\n", "line 2" + not_a_digit},
        {std::string(key.begin(), key.end()),
         "line 1" + not_a_digit + " (the line is not printable UTF-8; save the file as UTF-8)"},
        {digits + std::string(5000, ' '), "the file is too large"},
    };
    for (const auto& [bytes, cause] : cases) {
        try {
            parse_key(bytes, "f");
            ADD_FAILURE() << cause;
        } catch (const Error& error) {
            EXPECT_EQ(error.what(), fmt::format("f: {}{}", cause, form));
        }
    }
}

class Keyed : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_NE(mkdtemp(directory.data()), nullptr);
        write("key", digits + "\n");
        write("conf",
              "softib switch add hub listen key key\n"
              "softib hca add far udp 192.0.2.1 key key\n"
              "softib cable add hub udp 192.0.2.2 key DIR/key\n");
    }

    void TearDown() override { std::filesystem::remove_all(directory); }

    // In these two, DIR stands for the test's directory.
    void write(const std::string& name, const std::string& text) const {
        std::ofstream(directory + "/" + name) << replaced(text, "DIR", directory);
    }
    std::string run(const std::string& line) const {
        return replaced(run_tool(replaced(line, "DIR", directory)), directory, "DIR");
    }

    Reply sent(size_t index) const { return module.changes.at(index).attributes(); }

    std::string directory = testing::TempDir() + "softib-XXXXXX";
    FakeModule module;
};

TEST_F(Keyed, SwitchListens) {
    EXPECT_EQ(run("switch add a listen key DIR/key"), "");
    EXPECT_EQ(sent(0).number(SOFTIB_A_LOCAL_UDP_PORT), SOFTIB_UDP_PORT);
    EXPECT_EQ(sent(0).numbers<uint8_t>(SOFTIB_A_KEY), std::vector(key.begin(), key.end()));

    EXPECT_EQ(run("switch add b port 9 ports 4 key DIR/key fabric 7 listen"), "");
    EXPECT_EQ(sent(1).number(SOFTIB_A_LOCAL_UDP_PORT), 9);
    EXPECT_EQ(sent(1).number(SOFTIB_A_FABRIC_NUMBER), 7);
    EXPECT_FALSE(sent(1).has(SOFTIB_A_UDP_PORT));

    EXPECT_EQ(run("switch add c"), "");
    EXPECT_FALSE(sent(2).has(SOFTIB_A_LOCAL_UDP_PORT));
}

TEST_F(Keyed, HcaGetsTheSameCableInOneCommandAsInTwo) {
    const std::string cable = " udp ::1 port 8 local-port 9 mtu 1300 key DIR/key fabric 7";
    EXPECT_EQ(run("hca add a guid 0x100"), "");
    EXPECT_EQ(run("cable add a/1" + cable), "");
    EXPECT_EQ(run("hca add a guid 0x100" + cable), "");
    ASSERT_THAT(module.commands(), ElementsAre(SOFTIB_CMD_NODE_NEW, SOFTIB_CMD_CABLE_NEW,
                                               SOFTIB_CMD_NODE_NEW, SOFTIB_CMD_CABLE_NEW));
    EXPECT_EQ(module.changes[2].bytes, module.changes[0].bytes);
    EXPECT_EQ(module.changes[3].bytes, module.changes[1].bytes);
    EXPECT_TRUE(sent(3).has(SOFTIB_A_KEY));
}

TEST_F(Keyed, HcaIsRemovedIfItsCableFails) {
    module.refusals[SOFTIB_CMD_CABLE_NEW] = "in use";
    EXPECT_EQ(run("hca add a udp ::1"), "in use");
    EXPECT_THAT(module.commands(),
                ElementsAre(SOFTIB_CMD_NODE_NEW, SOFTIB_CMD_CABLE_NEW, SOFTIB_CMD_NODE_DEL));
    EXPECT_EQ(sent(2).text(SOFTIB_A_NODE), "a");
    module.refusals[SOFTIB_CMD_NODE_DEL] = "busy";
    EXPECT_EQ(run("hca add a udp ::1"), "in use; a could not be removed again: busy");
}

TEST_F(Keyed, HcaThatExistedIsKept) {
    module.refusals[SOFTIB_CMD_NODE_NEW] = "exists";
    EXPECT_EQ(run("hca add a udp ::1"), "exists");
    EXPECT_THAT(module.commands(), ElementsAre(SOFTIB_CMD_NODE_NEW));
}

TEST_F(Keyed, BadKeyChangesNothing) {
    write("key", "0011");
    for (const std::string start :
         {"switch add a listen", "hca add a udp ::1", "cable add a udp ::1"}) {
        EXPECT_THAT(run(start + " key DIR/key"), StartsWith("DIR/key: the file has 4 digits"));
        EXPECT_EQ(run(start + " key DIR/none"), "DIR/none: No such file or directory");
        EXPECT_EQ(run(start + " key DIR"), "DIR: Is a directory");
        EXPECT_THAT(run(start + " key /dev/zero"), HasSubstr("too large"));
    }
    write("conf", "softib hca add a\nsoftib cable add a udp ::1 key key\n");
    EXPECT_THAT(run("config up DIR/conf"), StartsWith("DIR/conf: line 2: DIR/key: the file has 4"));
    EXPECT_THAT(run("config check DIR/conf"), StartsWith("DIR/conf: line 2: DIR/key: the file"));
    EXPECT_THAT(module.changes, IsEmpty());
}

TEST_F(Keyed, KeyInPlaceOfItsFileIsNotRepeated) {
    write("conf", "softib switch add a listen key " + digits);
    EXPECT_EQ(run("config check DIR/conf"),
              "DIR/conf: line 1: key needs the name of a file that holds the key, not the key "
              "itself");
}

TEST_F(Keyed, ConfigFindsAKeyBesideIt) {
    EXPECT_EQ(run("config check DIR/conf"), "3 commands, 2 nodes\n");
    EXPECT_EQ(run("config up DIR/conf"), "");
    EXPECT_THAT(module.commands(), ElementsAre(SOFTIB_CMD_NODE_NEW, SOFTIB_CMD_NODE_NEW,
                                               SOFTIB_CMD_CABLE_NEW, SOFTIB_CMD_CABLE_NEW));
    for (const size_t index : {0, 2, 3}) {
        EXPECT_TRUE(sent(index).has(SOFTIB_A_KEY)) << index;
    }
}

TEST_F(Keyed, ConfigIsUndoneWithoutItsKey) {
    std::filesystem::remove(directory + "/key");
    module.add_reply(SOFTIB_CMD_NODE_GET, "hub")
        .put_number<uint8_t>(SOFTIB_A_TYPE, SOFTIB_NODE_SWITCH);
    module.add_reply(SOFTIB_CMD_NODE_GET, "far")
        .put_number<uint8_t>(SOFTIB_A_TYPE, SOFTIB_NODE_HCA);
    EXPECT_EQ(run("config down DIR/conf"), "");
    ASSERT_THAT(module.commands(), ElementsAre(SOFTIB_CMD_NODE_DEL, SOFTIB_CMD_NODE_DEL));
    EXPECT_EQ(sent(0).text(SOFTIB_A_NODE), "far");
    EXPECT_EQ(sent(1).text(SOFTIB_A_NODE), "hub");
}

TEST_F(Keyed, ConfigIsCheckedByAUserWhoMayNotReadItsKey) {
    using std::filesystem::perms;
    std::filesystem::permissions(directory,
                                 perms::owner_all | perms::group_exec | perms::others_exec);
    std::filesystem::permissions(directory + "/conf", perms::all);
    std::filesystem::permissions(directory + "/key", perms::none);
    // Root may read any file, so it runs the commands as nobody.
    const uid_t user = geteuid();
    ASSERT_EQ(seteuid(user == 0 ? 65534 : user), 0);
    testing::internal::CaptureStderr();
    EXPECT_EQ(run("config check DIR/conf"), "3 commands, 2 nodes\n");
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("/key is not checked"));
    EXPECT_EQ(run("config up DIR/conf"), "DIR/conf: line 1: DIR/key: Permission denied");
    EXPECT_EQ(seteuid(user), 0);
}

}  // namespace
}  // namespace softib
