// SPDX-License-Identifier: GPL-2.0
// `softib capture`: reads the module's capture records, and writes them as pcap.
#include <cerrno>
#include <csignal>

#include "capture/capture_file.hpp"
#include "capture/pcap.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "cmd/port.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr int idle_milliseconds = 20;

volatile std::sig_atomic_t signals = 0;

// SA_RESTART is not set, so that a signal also interrupts a write to a full pipe.
void catch_signals() {
    struct sigaction action {};
    action.sa_handler = [](int) { signals = signals + 1; };
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
}

void start_capture(Module& module, const Request& request) {
    try {
        module.change(request);
    } catch (const KernelError& error) {
        if (error.code() == EPERM) {
            throw Error("a capture needs CAP_NET_ADMIN and CAP_NET_RAW: run it as root");
        }
        throw;
    }
}

// Moves records from the module to the file.
class Recorder {
public:
    Recorder(Module& module, CaptureFile& file, uint64_t limit)
        : module_(module), file_(file), limit_(limit) {}

    void run() {
        write(pcap_header());
        try {
            while (!ended_ && packets_ < limit_ && !file_.is_reader_closed()) {
                step();
            }
        } catch (const KernelError& error) {
            // ENOENT means that the module was unloaded, and its netlink family with it.
            if (error.code() != ENOENT) {
                throw;
            }
            ended_ = true;
        }
    }

    bool node_was_removed() const { return ended_ && !stopped_; }
    uint64_t packets() const { return packets_; }
    uint64_t dropped() const { return dropped_; }

private:
    void step() {
        if (signals > 0 && !stopped_) {
            module_.change(new_request(SOFTIB_CMD_CAPTURE_STOP));
            stopped_ = true;
        }
        if (const std::string batch = read(); !batch.empty()) {
            write(batch);
        } else if (!ended_) {
            file_.wait(idle_milliseconds);
        }
    }

    std::string read() {
        std::string batch;
        module_.get(new_request(SOFTIB_CMD_CAPTURE_READ), [&](const Reply& reply) {
            for (const std::string_view record : reply.every(SOFTIB_A_RECORD)) {
                if (packets_ < limit_) {
                    batch += pcap_packet(record);
                    packets_++;
                }
            }
            dropped_ = reply.number(SOFTIB_A_DROPPED);
            ended_ = reply.has(SOFTIB_A_ENDED);
        });
        return batch;
    }

    void write(std::string_view bytes) {
        for (file_.write_some(bytes); !bytes.empty() && !file_.is_reader_closed();
             file_.write_some(bytes)) {
            if (signals > 1) {
                throw Error("interrupted again while waiting for the reader: the capture is cut");
            }
        }
    }

    Module& module_;
    CaptureFile& file_;
    uint64_t limit_;
    uint64_t packets_ = 0;
    uint64_t dropped_ = 0;
    bool stopped_ = false;
    bool ended_ = false;
};

void capture(const Arguments& arguments) {
    const std::string& source = arguments.text("DEV|PORT");
    const PortName name = to_port_name(source);
    const auto path = arguments.find("-w");
    if (!path) {
        throw UsageError("a capture needs -w FILE, or -w - for a pipe");
    }
    const auto count = arguments.find("-c");
    const uint64_t limit = count ? to_number("the count", *count, 1, UINT64_MAX) : UINT64_MAX;
    Request request = request_for(SOFTIB_CMD_CAPTURE_NEW, name);
    if (arguments.find("--flow-control")) {
        request.put_flag(SOFTIB_A_FLOW_CONTROL);
    }

    // Start the capture before opening the file, so that a failed request does not truncate it.
    Module module;
    start_capture(module, request);
    CaptureFile file(*path);
    catch_signals();
    if (!arguments.json) {
        report("capturing on " + source);
    }
    Recorder recorder(module, file, limit);
    recorder.run();

    if (arguments.json) {
        fmt::print(stderr, "{{\"packets\":{},\"dropped\":{}}}\n", recorder.packets(),
                   recorder.dropped());
        return;
    }
    if (recorder.node_was_removed()) {
        report(name.node + " is gone");
    }
    report(fmt::format("{} packets captured, {} dropped", recorder.packets(), recorder.dropped()));
}

}  // namespace

Command capture_object() {
    return {.name = "capture",
            .summary = "Record packets for Wireshark and tshark",
            .operands = {{"DEV|PORT", "A device, switch or router, or one port as DEV/N"}},
            .keywords = {{"-w", "FILE", "Where the pcap goes; - is standard output"},
                         {"-c", "COUNT", "End after this many packets"},
                         {"--flow-control", "", "Record flow-control packets too"}},
            .run = capture};
}

}  // namespace softib
