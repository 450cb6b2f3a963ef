// SPDX-License-Identifier: GPL-2.0
// softib-verbs: checks every byte that the verbs move.
// Documentation/internals/testing.md shows its use.
#include <fmt/core.h>
#include <getopt.h>
#include <gtest/gtest.h>

#include <array>
#include <charconv>
#include <limits>

#include "support/pair/runner.hpp"
#include "traffic.hpp"

namespace softib::test {
namespace {

constexpr auto kUsage =
    R"(usage: softib-verbs --device DEVICE[:PORT] [OPTION...] [--gtest_OPTION...]

One process plays both sides, over one port unless --peer-device names a second:
  --peer-device DEVICE[:PORT]
  --via LID --peer-via LID      the one router between them, in each subnet
  --third-device DEVICE[:PORT]  says that opensm runs: lets Managed.* run
Or two processes with the same --gtest_filter play one side each:
  --listen ADDRESS      be the responder
  --connect ADDRESS     be the requester, whose seed, SL, timeout and interface count
  --tcp-port NUMBER     (18520)
  --traffic             no tests, but checked traffic until the requester gets SIGTERM
  --netdev NAME         this side's end of the cable: lets Frames.* send bad frames on it

  --extended            use ibv_wr_* and extended CQs throughout
  --on-demand           register the memory of transfers for on-demand paging
  --spare-rxe           no fences or empty messages, which rxe cannot repeat
  --sl NUMBER           the service level (0)
  --gid-index NUMBER    (0)
  --ack-timeout NUMBER  the exponent of RC's timeout (20)
  --seed NUMBER         (1)

SOFTIB_SLOW=1 picks small counts. SOFTIB_LONG=1 lets Long.* run.
)";

struct Command {
    std::string listen;
    std::string connect;
    uint16_t tcp_port = 18520;
    bool traffic = false;
};

template <typename T>
void parse_number(T& to, std::string_view text, T most = std::numeric_limits<T>::max()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), to);
    if (error != std::errc() || end != text.end() || to > most) {
        throw std::invalid_argument(fmt::format("'{}' is not a number from 0 to {}", text, most));
    }
}

void parse_port(PortConfig& to, std::string_view text) {
    const size_t colon = text.find(':');
    to.device = text.substr(0, colon);
    if (colon != std::string_view::npos) {
        parse_number(to.port, text.substr(colon + 1));
    }
}

bool is_switched_on(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && std::string_view(value) == "1";
}

void parse_options(Command& command, int argc, char** argv) {
    using namespace std::string_view_literals;
    using Text = const char*;
    Options& all = options();
    const std::vector<std::pair<Text, std::function<void(Text)>>> setters{
        {"device", [&](Text text) { parse_port(all.local, text); }},
        {"peer-device", [&](Text text) { parse_port(all.peer, text); }},
        {"via", [&](Text text) { parse_number(all.local.via, text); }},
        {"peer-via", [&](Text text) { parse_number(all.peer.via, text); }},
        {"third-device", [&](Text text) { parse_port(all.third, text); }},
        {"listen", [&](Text text) { command.listen = text; }},
        {"connect", [&](Text text) { command.connect = text; }},
        {"tcp-port", [&](Text text) { parse_number(command.tcp_port, text); }},
        {"netdev", [&](Text text) { all.local.netdev = text; }},
        {"sl", [&](Text text) { parse_number<uint8_t>(all.sl, text, 15); }},
        {"gid-index", [&](Text text) { parse_number(all.local.gid_index, text); }},
        {"ack-timeout", [&](Text text) { parse_number<uint8_t>(all.ack_timeout, text, 31); }},
        {"seed", [&](Text text) { parse_number(all.seed, text); }},
        {"traffic", [&](Text) { command.traffic = true; }},
        {"spare-rxe", [&](Text) { all.spares_rxe = true; }},
        {"extended", [&](Text) { all.extended = true; }},
        {"on-demand", [&](Text) { all.on_demand = true; }},
    };
    std::vector<option> known;
    known.reserve(setters.size() + 1);
    for (const auto& [name, setter] : setters) {
        const bool is_switch = name == "traffic"sv || name == "extended"sv ||
                               name == "spare-rxe"sv || name == "on-demand"sv;
        known.push_back({name, is_switch ? no_argument : required_argument, nullptr, 0});
    }
    known.emplace_back();

    int index = 0;
    int result = 0;
    while ((result = getopt_long(argc, argv, "", known.data(), &index)) == 0) {
        setters[index].second(optarg);
    }
    if (result != -1 || optind != argc || all.local.device.empty()) {
        throw std::invalid_argument(kUsage);
    }
}

Command parse_command(int argc, char** argv) {
    Command command;
    parse_options(command, argc, argv);

    Options& all = options();
    const int ways = !command.listen.empty() + !command.connect.empty() + !all.peer.device.empty();
    if (ways > 1) {
        throw std::invalid_argument("--listen, --connect and --peer-device exclude each other");
    }
    if (command.listen.empty() && command.connect.empty() &&
        (command.traffic || !all.local.netdev.empty())) {
        throw std::invalid_argument("--traffic and --netdev need --listen or --connect");
    }
    if (all.peer.device.empty() && !all.third.device.empty()) {
        throw std::invalid_argument("--third-device needs --peer-device");
    }
    if (all.peer.device.empty()) {
        all.peer = all.local;
    }
    all.peer.gid_index = all.local.gid_index;
    all.slow = is_switched_on("SOFTIB_SLOW");
    all.long_tests = is_switched_on("SOFTIB_LONG");
    all.patience *= all.long_tests ? 30 : scaled(1, 3);
    return command;
}

int run(const Command& command) {
    if (!command.listen.empty()) {
        start_one_side(Channel::listen(command.listen, command.tcp_port));
    } else if (!command.connect.empty()) {
        start_one_side(Channel::connect(command.connect, command.tcp_port));
    } else {
        start_both_sides();
    }
    if (command.traffic) {
        run_traffic();
        return 0;
    }
    const int status = RUN_ALL_TESTS();
    if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
        throw std::invalid_argument("the filter matches no test");
    }
    return status;
}

}  // namespace
}  // namespace softib::test

int main(int argc, char** argv) {
    try {
        if (argc == 2 && std::string_view(argv[1]) == "--help") {
            fmt::print("{}", softib::test::kUsage);
            return 0;
        }
        testing::InitGoogleTest(&argc, argv);
        if (GTEST_FLAG_GET(list_tests)) {
            return RUN_ALL_TESTS();
        }
        return softib::test::run(softib::test::parse_command(argc, argv));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softib-verbs: %s\n", error.what());
        return 1;
    }
}
