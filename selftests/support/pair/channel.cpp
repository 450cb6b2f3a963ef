// SPDX-License-Identifier: GPL-2.0
// Sets up the socket between the two sides of a test, and frames the messages on it.
#include "support/pair/channel.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

namespace softib::test {
namespace {

// A side waits longer for a message than the other side waits for anything, so that the first
// failure is the one reported.
constexpr int kPeerPatiences = 3;
constexpr uint32_t kLongestText = 1U << 20;

Owned<addrinfo, freeaddrinfo> resolve(const std::string& address, uint16_t port) {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    const int error = getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found);
    if (error != 0) {
        throw std::runtime_error(address + ": " + gai_strerror(error));
    }
    return Owned<addrinfo, freeaddrinfo>(found);
}

void enable(const Descriptor& socket, int level, int option) {
    const int on = 1;
    checked(setsockopt(socket.get(), level, option, &on, sizeof(on)), "setsockopt");
}

Descriptor open_socket(const addrinfo& address) {
    Descriptor opened(socket(address.ai_family, address.ai_socktype, 0), "socket");
    enable(opened, SOL_SOCKET, SO_REUSEADDR);
    enable(opened, IPPROTO_TCP, TCP_NODELAY);
    return opened;
}

}  // namespace

Channel Channel::listen(const std::string& address, uint16_t port) {
    const auto local = resolve(address, port);
    const Descriptor listener = open_socket(*local);
    checked(bind(listener.get(), local->ai_addr, local->ai_addrlen), "bind");
    checked(::listen(listener.get(), 1), "listen");
    await_readable(listener.get(), "the requester to connect", kPeerPatiences);
    return {Descriptor(accept(listener.get(), nullptr, nullptr), "accept"), Role::kResponder};
}

Channel Channel::connect(const std::string& address, uint16_t port) {
    const auto remote = resolve(address, port);
    std::optional<Descriptor> socket;
    await("a responder at " + address, [&] {
        socket.emplace(open_socket(*remote));
        if (::connect(socket->get(), remote->ai_addr, remote->ai_addrlen) == 0) {
            return true;
        }
        check(errno == ECONNREFUSED ? 0 : errno, "connect to " + address);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        return false;
    });
    return {std::move(socket.value()), Role::kRequester};
}

std::pair<Channel, Channel> Channel::pair() {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
    return {Channel(Descriptor(ends[0], "socketpair"), Role::kRequester),
            Channel(Descriptor(ends[1], "socketpair"), Role::kResponder)};
}

std::string Channel::receive() {
    if (peer_verdict_) {
        throw PeerLeft();
    }
    Header header{};
    read(&header, sizeof(header));
    if (header.length > kLongestText) {
        throw std::runtime_error("the other side is not this program");
    }
    std::string text(header.length, '\0');
    read(text.data(), text.size());
    if (header.kind == Kind::kVerdict) {
        peer_verdict_ = text;
        throw PeerLeft();
    }
    return text;
}

std::string Channel::finish(const std::string& verdict) {
    write(Kind::kVerdict, verdict.substr(0, kLongestText));
    try {
        for (;;) {
            receive();
        }
    } catch (const PeerLeft&) {
        return std::exchange(peer_verdict_, std::nullopt).value_or("");
    }
}

void Channel::write(Kind kind, const std::string& text) {
    const Header header{kind, static_cast<uint32_t>(text.size())};
    const std::string bytes =
        std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + text;
    for (size_t done = 0; done < bytes.size();) {
        done += checked(::send(socket_.get(), &bytes[done], bytes.size() - done, MSG_NOSIGNAL),
                        "send to the other side");
    }
}

void Channel::read(void* to, size_t length) {
    for (size_t done = 0; done < length;) {
        await_readable(socket_.get(), "the other side", kPeerPatiences);
        const ssize_t got =
            checked(recv(socket_.get(), static_cast<char*>(to) + done, length - done, 0), "recv");
        if (got == 0) {
            throw std::runtime_error("the other side hung up");
        }
        done += got;
    }
}

}  // namespace softib::test
