// SPDX-License-Identifier: GPL-2.0
// Tests what `softib top` and `softib fabric draw` show for two snapshots.
#include <csignal>

#include "cli/json.hpp"
#include "cli/json_writer.hpp"
#include "draw/dot.hpp"
#include "snapshots.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"
#include "watch/table.hpp"

namespace softib {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

size_t occurrences(std::string_view text, std::string_view part) {
    size_t count = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
        count++;
    }
    return count;
}

class Watch : public testing::Test {
protected:
    void use(const Snapshot& snapshot) {
        before = snapshot;
        now = later(snapshot);
    }

    void send(std::string_view name, unsigned vl, uint32_t blocks) {
        LivePort& from = port(name);
        LivePort& to = now.at(from.peer().value_or(PortId{}));
        from.counters["tx_bytes"] += blocks * block_bytes;
        to.counters["rx_bytes"] += blocks * block_bytes;
        set_lane(from, vl, &Lane::sent, from.lanes[vl].sent + blocks);
        set_lane(to, vl, &Lane::received, to.lanes[vl].received + blocks);
    }

    LivePort& port(std::string_view name) { return port_named(now, name); }
    Activity activity() const { return {to_baseline(before), now}; }
    std::vector<PortId> ports() const { return rank_ports(activity(), std::nullopt); }
    std::string table() const { return table_text(activity(), ports()); }
    std::string dot(bool in_full = false) const { return to_dot(drawing_of(activity()), in_full); }

    Snapshot before = one_switch(2);
    Snapshot now = later(before);
};

TEST(Abbreviate, KeepsThreeDigits) {
    EXPECT_EQ(abbreviate(999), "999");
    EXPECT_EQ(abbreviate(1000), "1.00k");
    EXPECT_EQ(abbreviate(99'960), "100k");
    EXPECT_EQ(abbreviate(999'600), "1.00M");
    EXPECT_EQ(abbreviate(256 << 10, 1024), "256K");
    EXPECT_EQ(abbreviate(UINT64_MAX), "18.4E");
}

TEST_F(Watch, LaneCountersWrapAndRestart) {
    const PortId end = port_id_named(now, "hca0/1");
    set_lane(before.at(end), 0, &Lane::sent, UINT32_MAX);
    set_lane(now.at(end), 0, &Lane::sent, 1);
    EXPECT_EQ(activity().at(end).lanes[0].tx_rate, 2 * 512);
    now.at(end).counters["link_downed"] = 1;
    EXPECT_EQ(activity().at(end).lanes[0].tx_rate, 512);
}

TEST(Lanes, KeepsEveryLane) {
    const Lane idle{.credits = 9};
    const Lane busy{.credits = 9, .sent = 1};
    for (const std::vector<Lane>& all : std::vector<std::vector<Lane>>{
             {}, {busy}, {idle, idle}, {busy, idle, idle}, {idle, busy, idle}, {idle, busy}}) {
        const Lanes lanes(all);
        ASSERT_EQ(lanes.size(), all.size());
        for (size_t vl = 0; vl < all.size(); vl++) {
            EXPECT_EQ(lanes[vl], all[vl]);
        }
    }
}

TEST(JsonWriter, WritesWhatJsonDoes) {
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        const std::string text{'a', static_cast<char>(byte)};
        Json json;
        json.set("text", text);
        json.set("list", Json::array());
        json.set("flag", true);
        json.set("number", UINT64_MAX);
        JsonWriter writer(0);
        writer.object([&] {
            writer.set("text", text);
            writer.array("list", [] {});
            writer.set("flag", true);
            writer.set("number", UINT64_MAX);
        });
        EXPECT_EQ(writer.finish(), json.dump());
    }
}

TEST_F(Watch, ANodeMayBeNewOrReplaced) {
    const PortId end = port_id_named(now, "hca0/1");
    before.at(end).counters["tx_bytes"] = 1000;
    now.at(end).counters["tx_bytes"] = 10;
    EXPECT_EQ(activity().at(end).tx_rate, 80);
    before.nodes.clear();
    EXPECT_EQ(activity().at(end).tx_rate, 80);
}

TEST_F(Watch, TableHasPortsAndTheirLanes) {
    send("hca0/1", 0, 2000);
    send("hca0/1", 3, 6000);
    send("switch0/2", 3, 100);
    set_lane(port("hca0/1"), 3, {.waiting = true, .credited = false, .sent = 6000});
    port("hca0/1").counters["tx_wait_us"] = 250'000;
    port("hca0/1").counters["rc_retransmits"] = 7;
    set_lane(port("switch0/1"), 3, &Lane::held, 4096);
    EXPECT_EQ(table(),
              "Ports: 4 of 4 active, 1 stalled   Retries: 7/s   Drops: 0/s\n"
              "PORT      STATE  VL     TX     RX CREDIT  HELD  STALL RETRY  DROP  PEER\n"
              "switch0/1 ACTIVE         -  4.10M                   -     -     -  hca0/1\n"
              "                  0      -  1.02M   256K     -\n"
              "                  3      -  3.07M   256K  256K\n"
              "hca0/1    ACTIVE     4.10M      -                 25%     7     -  switch0/1\n"
              "                  0  1.02M      -   256K     -\n"
              "                  3  3.07M      -      0     - credit\n"
              "switch0/2 ACTIVE  3  51.2k      -   256K     -      -     -     -  hca1/1\n"
              "hca1/1    ACTIVE  3      -  51.2k   256K     -      -     -     -  switch0/2\n");
    EXPECT_THAT(table_json(activity(), ports()),
                HasSubstr(R"({"vl":3,"tx_rate":3072000,"rx_rate":0,"credit_bytes":0,)"
                          R"("held_bytes":0,"lacks":"credit"})"));
}

TEST_F(Watch, ProblemsSortBeforeLoad) {
    use(one_switch(4));
    send("hca0/1", 0, 9000);
    port("hca1/1").counters["tx_wait_us"] = 2'000'000;
    EXPECT_EQ(now.name(ports()[0]), "hca1/1");
    EXPECT_THAT(table(), HasSubstr(" 100% "));
    port("hca1/1").counters = {};
    port("hca2/1").counters["drop_pkey"] = 1;
    EXPECT_EQ(now.name(ports()[0]), "hca2/1");
    port("hca2/1").counters = {};
    set_lane(port("hca3/1"), 1, {.weighted = false, .waiting = true});
    EXPECT_THAT(table(), ContainsRegex("PEER\nhca3/1 [^\n]*\n +1 [^\n]* weight\n"));
    EXPECT_EQ(rank_ports(activity(), "switch0").size(), 4);
}

TEST_F(Watch, TableFitsEveryScreenSize) {
    use(one_switch(20));
    now.nodes[port_id_named(now, "hca0/1").node].description = "ééééééééééééééééééééééééé";
    for (const size_t rows : {1, 2, 3, 4, 24, 60}) {
        for (const size_t columns : {1, 40, 85, 86, 200}) {
            const auto lines = table_lines(activity(), ports(), {columns, rows});
            ASSERT_EQ(lines.size(), rows);
            for (const std::string& line : lines) {
                const size_t start = line.find('m') + 1;
                const std::string shown = line.substr(start, line.rfind('\033') - start);
                EXPECT_LE(shown.size(), columns);
                EXPECT_EQ(escape_controls(shown), shown);
            }
        }
    }
    EXPECT_THAT(table_lines(activity(), ports(), {80, 24}).back(), HasSubstr("19 more"));
}

TEST_F(Watch, CablesShowStateLoadAndErrors) {
    use(one_switch(4));
    send("hca0/1", 0, 2000);
    take_down(now, "hca1/1");
    port_named(before, "hca2/1").counters = port("hca2/1").counters = {{"drop_icrc", 1}};
    port("switch0/4").counters = {{"drop_mtu", 3}};
    port("hca3/1").faulty = true;
    EXPECT_THAT(dot(), ContainsRegex("n0 -- n1 .*dir=back, taillabel=1, label=. 1.02Mbit/s"));
    EXPECT_THAT(dot(), ContainsRegex("n0 -- n2 [^\n]*dashed[^\n]* DOWN "));
    EXPECT_THAT(dot(), ContainsRegex("n0 -- n3 [^\n]* 1 error \""));
    EXPECT_THAT(dot(), ContainsRegex("n0 -- n4 [^\n]* 3 errors, rising [^\n]* fault set "));
    EXPECT_THAT(json_text(drawing_of(activity())),
                HasSubstr(R"({"node":"hca0","port":1,"tx_rate":1024000}],"state":"ACTIVE")"));
}

TEST_F(Watch, NetworkCablesEndAtThePeerOrTheNetwork) {
    port("switch0/1").cable = {.peer_guid = 0x42, .peer_port = 1, .netdev = "eth0"};
    port("hca0/1") = {.cable = LiveCable{.address = "192.0.2.1"}};
    EXPECT_THAT(dot(), HasSubstr(R"(label="0x0000000000000042")"));
    EXPECT_THAT(dot(), HasSubstr(R"(label="192.0.2.1")"));
    EXPECT_THAT(table(), ContainsRegex("hca0/1 +DOWN [^\n]* 192.0.2.1\n"));
}

TEST_F(Watch, ListenersOpenPortIsShownOnlyIfPulled) {
    LivePort& open = now.nodes[0].ports.emplace_back();
    LiveCable& cable = open.cable.emplace(
        LiveCable{.medium = SOFTIB_MEDIUM_UDP, .local_udp_port = 9, .offered = true});
    EXPECT_THAT(table() + dot(), Not(HasSubstr("DOWN")));
    cable.pulled = true;
    EXPECT_THAT(table(), ContainsRegex("DOWN [^\n]* udp:9\n"));
    EXPECT_THAT(dot(), HasSubstr(R"(label="udp:9")"));
}

TEST_F(Watch, LargeDrawingFoldsIdleHcas) {
    use(managed(generate(FatTree{.hcas = 32, .radix = 8}, {})));
    EXPECT_EQ(occurrences(dot(), "\"4 HCAs\""), 8);
    take_down(now, "hca5/1");
    EXPECT_EQ(occurrences(dot(), "\"3 HCAs\""), 1);
    EXPECT_THAT(dot(), HasSubstr("\"hca5\""));
    EXPECT_THAT(to_svg(dot()), HasSubstr(">leaf1/2 to hca5/1: DOWN</text>"));
    EXPECT_EQ(occurrences(dot(true), " -- "), 64);
}

TEST(Drawing, OnlyATreeIsLayered) {
    EXPECT_THAT(to_dot(drawing_of(generate(FatTree{.hcas = 16, .radix = 4}, {})), false),
                Not(HasSubstr("neato")));
    const std::string ring =
        to_dot(drawing_of(generate(Grid{.sizes = {5}, .wraps = true}, {})), false);
    EXPECT_THAT(ring, HasSubstr("neato"));
    EXPECT_EQ(occurrences(to_svg(ring), "class=\"edge\""), 10);
}

TEST_F(Watch, HostileDescriptionStaysText) {
    now.nodes[port_id_named(now, "hca0/1").node].description = hostile_text;
    const std::string escaped = R"("]; \N\" <b>&lt; \x1b[2J\x07\x0a\xff\xc3 \xef\xbf\xbf é{}\)";
    EXPECT_THAT(table(), HasSubstr(escaped + "\n"));
    EXPECT_THAT(table_lines(activity(), ports(), {200, 24})[2], HasSubstr(escaped));
    for (const std::string& json :
         {table_json(activity(), ports()), json_text(drawing_of(activity()))}) {
        EXPECT_THAT(json, HasSubstr(R"("\"]; \\N\\\" <b>&lt; \u001b[2J\u0007\n\ufffd)"));
    }
    const std::string svg = to_svg(dot());
    EXPECT_THAT(svg, HasSubstr(R"(>&quot;]; \N\&quot; &lt;b&gt;&amp;lt; \x1b[2J\x07\x0a\xff\xc3 )"
                               R"(\xef\xbf\xbf é{}\</text>)"));
    EXPECT_EQ(occurrences(svg, "class=\"node\""), 3);
}

TEST(Subprocess, ReportsOutputAndExitStatus) {
    EXPECT_FALSE(run_program({"softib-no-such-program"}));
    const std::string input(1 << 20, 'x');
    EXPECT_TRUE(run_program({"cat"}, input).value_or(ProcessResult{}).output == input);
    EXPECT_EQ(run_program({"echo", "$HOME;"}).value_or(ProcessResult{}).output, "$HOME;\n");
    EXPECT_EQ(run_program({"false"}).value_or(ProcessResult{}).error_text, "exit status 1");
    EXPECT_EQ(run_in_child([] { raise(SIGKILL); }, 60).error_text, "Killed");
    EXPECT_EQ(run_in_child([] { throw Error("why"); }, 60).error_text, "why");
    EXPECT_THAT([] { to_svg("graph {"); },
                testing::ThrowsMessage<Error>(HasSubstr("syntax error")));
}

}  // namespace
}  // namespace softib
