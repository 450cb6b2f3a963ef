// SPDX-License-Identifier: GPL-2.0
// Tests the parts of `softib capture`, `softib qp` and `softib fault` that need no module.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include <gtest/gtest.h>
#include <rdma/softib-capture.h>

#include "capture/capture_file.hpp"
#include "capture/pcap.hpp"
#include "cli/fault_spec.hpp"
#include "cli/values.hpp"
#include "module/qp_status.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

void expect_error(const std::function<void()>& action, const char* part) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, part, error_of(action));
}

Fault parse(std::string_view line) {
    static Fault parsed;
    std::vector<std::string> words;
    for (const std::string_view word : split(line, " ")) {
        words.emplace_back(word);
    }
    std::vector<char*> pointers;
    pointers.reserve(words.size());
    for (std::string& word : words) {
        pointers.push_back(word.data());
    }
    dispatch({.name = "set",
              .summary = "",
              .keywords = fault_keywords(),
              .run = [](const Arguments& arguments) { parsed = to_fault(arguments); }},
             pointers);
    return parsed;
}

TEST(FaultSpec, GivesTheModuleItsUnits) {
    const Fault loss = parse("below loss 2.5% qp 0x11 lane 3 seed 9");
    EXPECT_EQ(loss.kind, SOFTIB_FAULT_LOSS);
    EXPECT_EQ(loss.chance, 25'000'000U);
    EXPECT_TRUE(loss.below);
    EXPECT_EQ(std::tuple(loss.qpn, loss.vl, loss.seed), std::tuple(17U, 3U, 9U));
    EXPECT_EQ(parse("loss 100% nth 7").chance, std::nullopt);
    EXPECT_EQ(parse("reorder 1%").time, 1000U);
    const Fault flap = parse("flap for 1.5s every 3600s");
    EXPECT_EQ(std::tuple(flap.time, flap.period), std::tuple(1'500'000U, 3'600'000'000U));
    // With a chance, the flap would wait for a packet to trigger it.
    EXPECT_EQ(flap.chance, std::nullopt);
    EXPECT_EQ(parse("completion IBV_WC_REM_ACCESS_ERR").value, 10U);
    EXPECT_EQ(parse("event port_err").value, 10U);
    const Fault page_fault = parse("page-fault 2.5% qp 17");
    EXPECT_EQ(page_fault.kind, SOFTIB_FAULT_PAGE_FAULT);
    EXPECT_EQ(std::tuple(page_fault.chance, page_fault.qpn), std::tuple(25'000'000U, 17U));
    const Fault page_delay = parse("page-delay 40ms");
    EXPECT_EQ(page_delay.kind, SOFTIB_FAULT_PAGE_DELAY);
    EXPECT_EQ(page_delay.time, 40'000U);
}

TEST(FaultSpec, ShowsWhatWasTyped) {
    for (const char* line :
         {"loss 100%", "loss 10% below", "corrupt 0.0000001% lane 15", "duplicate 20.05% seed 0",
          "delay 1500us chance 10% opcode send,ack,0x0a qp 2", "reorder 100% hold 2s nth 3",
          "completion retry-exc-err opcode read", "stall", "stall for 5ms every 1s lane 0", "flap",
          "event cq-err qp 17", "fatal nth 1000", "ber 1e-15", "page-fault 100%",
          "page-fault 10% qp 2", "page-delay 5ms", "page-delay 2s chance 10%",
          "ber 2.5e-9 to 1e-3 over 10s seed 1"}) {
        EXPECT_EQ(fault_text(parse(line)), line);
    }
}

TEST(FaultSpec, NamesOpcodesOfEveryTransport) {
    Opcodes reads{};
    for (const int opcode : {0x0c, 0x2c, 0x6c, 0xac}) {
        reads[opcode / 8] = 1 << opcode % 8;
    }
    EXPECT_EQ(to_opcodes("read"), reads);
    reads[31] = 0x80;
    EXPECT_EQ(to_opcodes("255,read"), reads);
}

TEST(FaultSpec, RefusesInvalidArguments) {
    const std::pair<const char*, const char*> cases[] = {
        {"nth 1", "give just one of: loss, corrupt"},
        {"loss 1% fatal", "give just one of"},
        {"loss", "\"loss\" needs a value"},
        {"loss 2", "loss must be a percentage"},
        {"loss nan%", "loss must be a percentage"},
        {"loss 0%", "from 0.0000001% to 100%"},
        {"loss -1%", "from 0.0000001% to 100%"},
        {"loss 100.1%", "from 0.0000001% to 100%"},
        {"delay 5", "delay must be a time"},
        {"delay 0.4us", "from 1us to 3600s"},
        {"delay infs", "from 1us to 3600s"},
        {"delay 3601s", "from 1us to 3600s"},
        {"loss 1% chance 1%", "\"chance\" does not go with loss"},
        {"loss 1% for 1s", "\"for\" does not go with loss"},
        {"delay 1s hold 1s", "\"hold\" does not go with delay"},
        {"delay 1s every 2s", "\"every\" does not go with delay"},
        {"page-fault 5", "page-fault must be a percentage"},
        {"page-fault 5% lane 1", "\"lane\" does not go with page-fault"},
        {"page-fault 5% every 1s", "\"every\" does not go with page-fault"},
        {"page-delay 5", "page-delay must be a time"},
        {"page-delay 1s opcode read", "\"opcode\" does not go with page-delay"},
        {"page-delay 1s below", "\"below\" does not go with page-delay"},
        {"stall below", "\"below\" does not go with stall"},
        {"flap every 1s", "needs a \"for\" that is shorter"},
        {"flap for 1s every 1s", "needs a \"for\" that is shorter"},
        {"fatal every 999us", "at least 1ms"},
        {"completion success", "status \"success\" is not one of: loc-len-err"},
        {"event rain", "event \"rain\" is not one of: cq-err"},
        {"loss 1% opcode write,", "opcode \"\" is not one of: send, write"},
        {"loss 1% opcode 256", "from 0 to 255"},
        {"loss 1% lane 16", "lane must be from 0 to 15"},
        {"loss 1% nth 2", "its chance must be 100%"},
        {"ber 0", "ber must be a ratio from 1e-15 to 1e-3"},
        {"ber 0.002", "ber must be a ratio from 1e-15 to 1e-3"},
        {"ber nan", "ber must be a ratio"},
        {"ber 1e-9 to 1e-6", R"(needs both "to" and "over")"},
        {"ber 1e-9 lane 1", "\"lane\" does not go with ber"},
        {"loss 1% over 1s", "\"over\" does not go with loss"},
        {"loss 1% nth 0", "nth must be from 1"},
        {"loss 1% qp 0x1000000", "a QP number must be from 0 to 16777215"},
    };
    for (const auto& refusal : cases) {
        expect_error([&] { parse(refusal.first); }, refusal.second);
    }
}

std::string hex(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
        text += fmt::format("{:02x}", static_cast<uint8_t>(byte));
    }
    return text;
}

// A capture record with a time of 2.5 s, from port 7.
std::string record(uint8_t kind, uint8_t direction, const std::string& packet) {
    const softib_record head{.time = 2'500'000'000,
                             .length = static_cast<uint16_t>(packet.size()),
                             .kind = kind,
                             .direction = direction,
                             .port = 7,
                             .reserved = {}};
    return std::string(reinterpret_cast<const char*>(&head), sizeof(head)) + packet;
}

TEST(Pcap, StartsAsErfInNanoseconds) {
    EXPECT_EQ(hex(pcap_header()), "4d3cb2a1020004000000000000000000ffff0000c5000000");
}

TEST(Pcap, WrapsAnInfinibandPacket) {
    EXPECT_EQ(hex(pcap_packet(record(SOFTIB_RECORD_IB, SOFTIB_RECEIVED, "abc"))),
              "020000000065cd1d1b0000001b000000"  // pcap
              "00000080020000009505001b00000003"  // ERF
              "1007000000000000"                  // its extension
              "616263");
}

TEST(Pcap, PadsFlowControl) {
    EXPECT_EQ(
        hex(pcap_packet(record(SOFTIB_RECORD_FLOW_CONTROL, SOFTIB_SENT, "abcdef")).substr(24)),
        "9904004800000030"
        "1007000000000000"
        "616263646566" +
            std::string(84, '0'));
}

TEST(Pcap, PutsRoceInEthernet) {
    const auto frame = [](uint8_t kind, uint8_t direction) {
        return hex(pcap_packet(record(kind, direction, "ab")).substr(42));
    };
    EXPECT_EQ(frame(SOFTIB_RECORD_IPV4, SOFTIB_SENT), "02000000000202000000000108006162075c0c10");
    EXPECT_EQ(frame(SOFTIB_RECORD_IPV6, SOFTIB_RECEIVED),
              "02000000000102000000000286dd6162bd279946");
    EXPECT_EQ(frame(SOFTIB_RECORD_ROCE_V1, SOFTIB_LOOPED),
              "02000000000102000000000189156162c38ae6c6");
}

TEST(Pcap, RefusesMalformedRecords) {
    const std::string good = record(SOFTIB_RECORD_IB, SOFTIB_SENT, "abc");
    expect_error([&] { pcap_packet(good.substr(0, 3)); }, "malformed");
    expect_error([&] { pcap_packet(good.substr(0, good.size() - 1)); }, "malformed");
    expect_error([] { pcap_packet(record(SOFTIB_RECORD_IB, 3, "")); }, "malformed");
    expect_error([] { pcap_packet(record(99, SOFTIB_SENT, "")); }, "of kind 99");
}

TEST(CaptureFile, EmptiesAnOldFileAndMakesItPrivate) {
    std::string path = testing::TempDir() + "captureXXXXXX";
    const int old = mkstemp(path.data());
    ASSERT_EQ(write(old, "longer", 6), 6);
    ASSERT_EQ(fchmod(old, 0644), 0);
    std::string_view bytes = "new";
    CaptureFile(path).write_some(bytes);
    struct stat status {};
    ASSERT_EQ(fstat(old, &status), 0);
    EXPECT_EQ(status.st_size, 3);
    EXPECT_EQ(status.st_mode & ACCESSPERMS, 0600);
    close(old);
    unlink(path.c_str());
}

TEST(CaptureFile, RefusesATerminalAndReportsAFullDisk) {
    expect_error([] { const CaptureFile terminal("/dev/ptmx"); }, "is a terminal");
    std::string_view bytes = "packet";
    expect_error([&] { CaptureFile("/dev/full").write_some(bytes); }, "No space left");
}

TEST(CaptureFile, DetectsAClosedPipe) {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    const std::string path = fmt::format("/dev/fd/{}", ends[1]);
    CaptureFile idle(path);
    CaptureFile busy(path);
    idle.wait(0);
    EXPECT_FALSE(idle.is_reader_closed());

    close(ends[0]);
    close(ends[1]);
    idle.wait(0);
    EXPECT_TRUE(idle.is_reader_closed());
    const auto before = std::signal(SIGPIPE, SIG_IGN);
    std::string_view bytes = "packet";
    busy.write_some(bytes);
    std::signal(SIGPIPE, before);
    EXPECT_TRUE(busy.is_reader_closed());
}

QpStatus connected(const char* device, uint32_t qpn, uint32_t dest_qpn, QpStatus::Number dlid) {
    QpStatus qp;
    qp.device = device;
    qp.port = 1;
    qp.qpn = qpn;
    qp.dest_qpn = dest_qpn;
    qp.dlid = dlid;
    return qp;
}

TEST(QpPeer, IsTheQpThatIsConnectedBack) {
    const std::vector<PortLids> ports{{"a", 1, 1, 0}, {"b", 1, 4, 2}, {"c", 1, 8, 0}};
    const std::vector qps{connected("c", 20, 10, 1), connected("b", 20, 10, 1)};
    EXPECT_EQ(find_peer(connected("a", 10, 20, 7), qps, ports), &qps[1]);
    EXPECT_EQ(find_peer(connected("a", 10, 20, 9), qps, ports), nullptr);
    EXPECT_EQ(find_peer(connected("a", 11, 20, 7), qps, ports), nullptr);
    EXPECT_EQ(find_peer(connected("roce", 10, 20, {}), qps, ports), nullptr);
}

TEST(QpPeer, IsNotGuessedAmongSeveral) {
    std::vector qps{connected("b", 20, 10, {})};
    EXPECT_EQ(find_peer(connected("a", 10, 20, {}), qps, {}), qps.data());
    qps.push_back(connected("c", 20, 10, {}));
    EXPECT_EQ(find_peer(connected("a", 10, 20, {}), qps, {}), nullptr);
}

}  // namespace
}  // namespace softib
