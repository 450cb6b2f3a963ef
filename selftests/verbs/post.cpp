// SPDX-License-Identifier: GPL-2.0
// softib-post: posts the requests that its command line names, between two devices of this machine,
// and prints their results. Its QPs have no ACK timeout, so a script can keep them waiting.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "support/verbs/completion_queue.hpp"
#include "support/verbs/mapping.hpp"
#include "support/verbs/queue_pair.hpp"

namespace softib::test {
namespace {

constexpr auto kUsage =
    "usage: softib-post [-k] [-n ROUNDS] [-s BYTES] DEVICE PEER REQUEST...\n"
    "  REQUEST  write, read, send, unexpected-send, bad-key, bad-range or bad-right\n"
    "  -k       keep the QPs and go on printing events, until killed";

constexpr uint32_t kDepth = 16;
constexpr uint32_t kBufferBytes = 1 << 16;

// With no ACK timeout and unlimited RNR retries, a request waits for ever.
Settings qp_settings() {
    return {.depth = kDepth, .sges = 1, .psn = 0, .timeout = 0, .rnr_timer = 0, .reads = 1};
}

// One end of the connection. Constructing it makes its device the thread's.
struct End {
    explicit End(const char* name)
        : hca({.device = name, .netdev = {}}),
          buffer((use_device(hca), kBufferBytes), kAllAccess) {}

    void connect(const End& peer) {
        use_device(hca);
        qp.set_peer(peer.qp.name());
        qp.bring_to(IBV_QPS_RTS);
    }

    Device hca;
    Mapping buffer;
    CompletionQueue sends{kDepth};
    CompletionQueue receives{kDepth};
    QueuePair qp{qp_settings(), sends.get(), receives.get(), nullptr};
};

class Pair {
public:
    Pair(const char* name, const char* peer_name, uint32_t bytes)
        : near_(name), far_(peer_name), bytes_(bytes) {
        near_.connect(far_);
        far_.connect(near_);
        for (uint32_t i = 0; i < bytes; i++) {
            near_.buffer.bytes()[i] = i % 251 + 1;
        }
        std::printf("qp %u peer %u\n", near_.qp.get()->qp_num, far_.qp.get()->qp_num);
    }

    void post(std::string_view kind) {
        Request request{.opcode = IBV_WR_RDMA_WRITE,
                        .sges = {near_.buffer.sge(0, bytes_)},
                        .remote_address = far_.buffer.sge(0, 0).addr,
                        .rkey = far_.buffer.region().rkey};
        if (kind == "read") {
            request.opcode = IBV_WR_RDMA_READ;
        } else if (kind == "send") {
            request.opcode = IBV_WR_SEND;
            far_.qp.post_receive(0, {far_.buffer.sge(0, kBufferBytes)});
        } else if (kind == "unexpected-send") {
            request.opcode = IBV_WR_SEND;
        } else if (kind == "bad-key") {
            request.rkey = ibv_inc_rkey(request.rkey);
        } else if (kind == "bad-range") {
            request.remote_address += kBufferBytes - 1;
        } else if (kind == "bad-right") {
            request.remote_address = far_read_only_.sge(0, 0).addr;
            request.rkey = far_read_only_.region().rkey;
        } else if (kind != "write") {
            throw std::invalid_argument(kUsage);
        }
        near_.qp.post({request});
        outstanding_++;
    }

    // Returns whether all that were posted have succeeded.
    bool await_all() {
        bool good = true;
        while (outstanding_ > 0) {
            const std::optional<ibv_wc> completion = near_.sends.poll();
            if (!completion) {
                print_event(10);
                continue;
            }
            outstanding_--;
            if (completion->status != IBV_WC_SUCCESS) {
                std::printf("completion: %s\n", ibv_wc_status_str(completion->status));
                good = false;
            }
        }
        while (far_.receives.poll()) {
        }
        return good;
    }

    bool has_same_data() const {
        return std::ranges::equal(near_.buffer.bytes().first(bytes_),
                                  far_.buffer.bytes().first(bytes_));
    }

    void print_event(int milliseconds) const {
        ibv_context* context = near_.hca.context();
        if (readable(context->async_fd, std::chrono::milliseconds(milliseconds))) {
            ibv_async_event event{};
            checked(ibv_get_async_event(context, &event), "ibv_get_async_event");
            std::printf("event: %s\n", ibv_event_type_str(event.event_type));
            ibv_ack_async_event(&event);
        }
    }

private:
    End near_;
    End far_;
    Mapping far_read_only_{kBufferBytes, IBV_ACCESS_REMOTE_READ};
    uint32_t bytes_;
    int outstanding_ = 0;
};

int run(int argc, char** argv) {
    bool keep = false;
    int64_t repeats = 1;
    int64_t bytes = 4096;
    for (int option = 0; (option = getopt(argc, argv, "kn:s:")) != -1;) {
        if (option == 'k') {
            keep = true;
        } else if (option == 'n' || option == 's') {
            (option == 'n' ? repeats : bytes) = std::strtol(optarg, nullptr, 0);
        } else {
            throw std::invalid_argument(kUsage);
        }
    }
    if (argc - optind < 3 || repeats < 1 || bytes < 2 || bytes > kBufferBytes) {
        throw std::invalid_argument(kUsage);
    }

    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    Pair pair(argv[optind], argv[optind + 1], bytes);
    bool good = true;
    for (int64_t round = 0; good && round < repeats; round++) {
        for (const char* request : std::span(argv, argc).subspan(optind + 2)) {
            pair.post(request);
        }
        std::fputs(round == 0 ? "posted\n" : "", stdout);
        good = pair.await_all();
    }
    good = good && pair.has_same_data();
    std::puts(good ? "delivered" : "failed");
    if (!keep) {
        return good ? 0 : 1;
    }
    for (;;) {
        pair.print_event(-1);
    }
}

}  // namespace
}  // namespace softib::test

int main(int argc, char** argv) try {
    return softib::test::run(argc, argv);
} catch (const std::exception& error) {
    std::fprintf(stderr, "softib-post: %s\n", error.what());
    return 1;
}
