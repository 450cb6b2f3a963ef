// SPDX-License-Identifier: GPL-2.0
// The Ethernet between native guests. Each guest's netdev is one end of a socket pair that carries
// a frame in each message.
//
//   ethernet serve SOCKET...          holds a guest's end for each SOCKET, and joins them
//   ethernet attach SOCKET COMMAND... runs COMMAND with that end as descriptor 3
//
// Two guests share one pair, and no frame passes through this program. With more guests it
// is a bridge. The server keeps every end open, so a guest can be killed and started again.

#include <linux/if_ether.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <deque>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <vector>

namespace {

constexpr int guest_descriptor = 3;
constexpr size_t max_frame_bytes = 65536;
// The most frames that are queued for a slow or paused guest. Further ones are dropped.
constexpr size_t queue_limit = 4096;
constexpr int receive_budget = 64;

template <typename Result>
Result checked(Result result, const std::string& what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return result;
}

// `join` is bind() or connect().
int open_socket(const std::string& path, decltype(::connect) join) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    if (path.copy(address.sun_path, sizeof(address.sun_path) - 1) != path.size()) {
        throw std::system_error(ENAMETOOLONG, std::generic_category(), path);
    }
    const int descriptor = checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    checked(join(descriptor, reinterpret_cast<sockaddr*>(&address), sizeof(address)), path);
    return descriptor;
}

// A message of one byte and one descriptor.
class DescriptorMessage {
public:
    explicit DescriptorMessage(int descriptor = -1) {
        header_.msg_iov = &vector_;
        header_.msg_iovlen = 1;
        header_.msg_control = control_.data();
        header_.msg_controllen = control_.size();
        cmsghdr* rights = CMSG_FIRSTHDR(&header_);
        *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(rights), &descriptor, sizeof(int));
    }
    DescriptorMessage(const DescriptorMessage&) = delete;
    DescriptorMessage& operator=(const DescriptorMessage&) = delete;

    // Errors are ignored, because the client may have exited.
    void send(int socket) { sendmsg(socket, &header_, MSG_NOSIGNAL); }

    int receive(int socket) {
        checked(recvmsg(socket, &header_, MSG_CMSG_CLOEXEC), "recvmsg");
        int descriptor = -1;
        if (const cmsghdr* rights = CMSG_FIRSTHDR(&header_)) {
            std::memcpy(&descriptor, CMSG_DATA(rights), sizeof(int));
            return descriptor;
        }
        throw std::system_error(ECONNRESET, std::generic_category(), "recvmsg");
    }

private:
    char byte_ = 0;
    iovec vector_{&byte_, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
    msghdr header_{};
};

std::array<int, 2> make_cable() {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()), "socketpair");
    const int bytes = 4 << 20;  // the host grants what net.core.wmem_max allows
    for (const int end : ends) {
        checked(setsockopt(end, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes)), "setsockopt");
    }
    return ends;
}

class Segment {
public:
    explicit Segment(std::span<char*> paths) : ports_(paths.size()) {
        if (ports_.size() == 2) {
            const auto ends = make_cable();
            ports_[0].guest_end = ends[0];
            ports_[1].guest_end = ends[1];
        }
        for (size_t i = 0; i < ports_.size(); i++) {
            Port& port = ports_[i];
            if (port.guest_end < 0) {
                const auto ends = make_cable();
                port.guest_end = ends[0];
                port.bridge_end = ends[1];
            }
            port.listener = open_socket(paths[i], ::bind);
            checked(listen(port.listener, 1), "listen");
        }
    }

    [[noreturn]] void serve() {
        std::vector<pollfd> events;
        for (;;) {
            events.clear();
            for (const Port& port : ports_) {
                const short wanted = port.queue.empty() ? POLLIN : POLLIN | POLLOUT;
                events.push_back({port.listener, POLLIN, 0});
                events.push_back({port.bridge_end, wanted, 0});
            }
            checked(poll(events.data(), events.size(), -1), "poll");
            for (size_t i = 0; i < ports_.size(); i++) {
                if (events[2 * i].revents != 0) {
                    send_guest_end(ports_[i]);
                }
                if ((events[2 * i + 1].revents & POLLIN) != 0) {
                    receive(ports_[i]);
                }
            }
            for (Port& port : ports_) {
                transmit(port);
            }
        }
    }

private:
    struct Port {
        int listener = -1;
        int guest_end = -1;
        int bridge_end = -1;
        std::deque<std::string> queue;
    };

    // Sends the guest's end of the socket pair to a client. Queued frames are discarded first, so
    // that a guest does not receive frames from before it booted.
    void send_guest_end(Port& port) {
        const int client = checked(accept(port.listener, nullptr, nullptr), "accept");
        port.queue.clear();
        while (recv(port.guest_end, buffer_.data(), buffer_.size(), MSG_DONTWAIT) > 0) {
        }
        DescriptorMessage(port.guest_end).send(client);
        close(client);
    }

    void receive(Port& source) {
        for (int count = 0; count < receive_budget; count++) {
            const ssize_t length = recv(source.bridge_end, buffer_.data(), buffer_.size(), 0);
            if (length < ETH_HLEN) {
                return;
            }
            forward(source, {buffer_.data(), static_cast<size_t>(length)});
        }
    }

    // A learning bridge. A multicast address is never a source, so it is never learnt and is
    // flooded.
    void forward(Port& source, std::string_view frame) {
        learnt_[std::string(frame.substr(ETH_ALEN, ETH_ALEN))] = &source;
        const auto known = learnt_.find(std::string(frame.substr(0, ETH_ALEN)));
        for (Port& port : ports_) {
            if (&port != &source && (known == learnt_.end() || known->second == &port) &&
                port.queue.size() < queue_limit) {
                port.queue.emplace_back(frame);
            }
        }
    }

    static void transmit(Port& port) {
        while (!port.queue.empty() && send(port.bridge_end, port.queue.front().data(),
                                           port.queue.front().size(), 0) >= 0) {
            port.queue.pop_front();
        }
    }

    std::vector<Port> ports_;
    std::unordered_map<std::string, const Port*> learnt_;
    std::vector<char> buffer_ = std::vector<char>(max_frame_bytes);
};

// The connected socket takes descriptor 3 and stays open, so the received descriptor is never 3
// already, and dup2() always clears its close-on-exec flag.
void attach(const std::string& path, char** command) {
    close(guest_descriptor);
    const int end = DescriptorMessage().receive(open_socket(path, ::connect));
    checked(dup2(end, guest_descriptor), "dup2");
    checked(execv(command[0], command), command[0]);
}

}  // namespace

int main(int argc, char** argv) {
    const std::span<char*> words(argv, argc);
    const std::string_view verb = words.size() > 3 ? words[1] : "";
    try {
        if (verb == "serve") {
            Segment(words.subspan(2)).serve();
        } else if (verb == "attach") {
            attach(words[2], &words[3]);
        }
        std::cerr << "Usage: ethernet serve SOCKET SOCKET... | attach SOCKET COMMAND...\n";
    } catch (const std::exception& error) {
        std::cerr << "ethernet: " << error.what() << '\n';
    }
    return 1;
}
