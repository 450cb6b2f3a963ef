// SPDX-License-Identifier: GPL-2.0
// The socket over which the two sides of a test exchange addresses and synchronize.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "support/util/descriptor.hpp"

namespace softib::test {

enum class Role { kRequester, kResponder };

// The other side ended the test early; its verdict says why.
struct PeerLeft : std::runtime_error {
    PeerLeft() : std::runtime_error("the other side left the test") {}
};

class Channel {
public:
    Channel(Descriptor socket, Role role) : socket_(std::move(socket)), role_(role) {}
    static Channel listen(const std::string& address, uint16_t port);
    static Channel connect(const std::string& address, uint16_t port);

    // The requester's end and the responder's, for one process.
    static std::pair<Channel, Channel> pair();

    Role role() const { return role_; }
    void send(const std::string& message) { write(Kind::kMessage, message); }
    std::string receive();

    // Gives @mine to the other side and returns its own. Both run the same build.
    template <typename T>
    requires std::is_trivially_copyable_v<T> T exchange(T mine) {
        send({reinterpret_cast<const char*>(&mine), sizeof(mine)});
        const std::string theirs = receive();
        if (theirs.size() != sizeof(mine)) {
            throw std::runtime_error("the two sides are out of step");
        }
        std::memcpy(&mine, theirs.data(), sizeof(mine));
        return mine;
    }

    // Ends a test and returns the other side's verdict. Unread messages are discarded, so that the
    // next test starts in step.
    std::string finish(const std::string& verdict);

private:
    enum class Kind : uint32_t { kMessage, kVerdict };
    struct Header {
        Kind kind;
        uint32_t length;
    };

    void write(Kind kind, const std::string& text);
    void read(void* to, size_t length);

    Descriptor socket_;
    Role role_;
    std::optional<std::string> peer_verdict_;
};

}  // namespace softib::test
