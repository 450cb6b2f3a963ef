// SPDX-License-Identifier: GPL-2.0
// Netlink, spoken directly: to start `ip`, `rdma` or `softib` costs more than most of their
// requests, and would bury a request's own allocations among thousands.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "common.hpp"

struct nlattr;

namespace softib::stress {

class Message {
public:
    explicit Message(uint16_t type);

    // The family's own header.
    template <typename Header>
    Message& with(const Header& header) {
        append(&header, sizeof(header));
        fixed_ = fixed_ != 0 ? fixed_ : sizeof(header);
        return *this;
    }
    // The caller names the type, because its size is the attribute's.
    template <std::unsigned_integral Number>
    Message& number(uint16_t type, std::type_identity_t<Number> value) {
        return bytes(type, &value, sizeof(value));
    }
    Message& flag(uint16_t type) { return bytes(type, "", 0); }
    Message& text(uint16_t type, const std::string& value) {
        return bytes(type, value.c_str(), value.size() + 1);
    }
    Message& bytes(uint16_t type, const void* value, size_t size);
    Message& nest(uint16_t type, const std::function<void(Message&)>& fill);

private:
    friend class Socket;

    void append(const void* value, size_t size);

    std::vector<char> buffer_;
    size_t fixed_ = 0;
};

using Attributes = std::multimap<uint16_t, std::string_view>;

Attributes parse(std::string_view nest);
// Of the first attribute of that type.
std::string_view value_of(const Attributes& attributes, uint16_t type);
uint64_t number_of(const Attributes& attributes, uint16_t type);

// It belongs to the network namespace in which it was made.
class Socket {
public:
    using Visitor = std::function<void(const Attributes&)>;

    explicit Socket(int protocol);

    // These return an errno, or zero.
    int ask(Message message, uint16_t flags = 0, const Visitor& visit = {}) const;
    int dump(Message message, const Visitor& visit) const;

private:
    Descriptor descriptor_;
};

}  // namespace softib::stress
