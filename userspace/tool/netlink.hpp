// SPDX-License-Identifier: GPL-2.0
// The conversation with the module, over its generic netlink family.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include <rdma/softib-netlink.h>

struct mnl_socket;
struct nlattr;
struct nlmsghdr;

namespace softib {

class Request {
public:
    explicit Request(uint8_t command);

    // The caller names the type, because its size is the attribute's.
    template <std::unsigned_integral Number>
    Request& put_number(uint16_t attribute, std::type_identity_t<Number> value) {
        return put_bytes(attribute, &value, sizeof(value));
    }
    Request& put_flag(uint16_t attribute) { return put_bytes(attribute, "", 0); }
    Request& put_string(uint16_t attribute, std::string_view text);
    Request& put_bytes(uint16_t attribute, const void* bytes, size_t size);

    nlmsghdr* header() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

private:
    std::vector<char> buffer_;
};

// A view of one message. Asking for an attribute that it lacks is an Error.
class Reply {
public:
    using Counter = std::pair<std::string_view, uint64_t>;

    explicit Reply(const nlmsghdr* message);

    bool has(uint16_t attribute) const { return attributes_.at(attribute) != nullptr; }
    uint64_t number(uint16_t attribute) const;
    std::string_view text(uint16_t attribute) const;
    std::string_view bytes(uint16_t attribute) const;
    std::vector<Counter> counters() const;

private:
    const nlattr* get(uint16_t attribute) const;

    std::array<const nlattr*, SOFTIB_A_MAX + 1> attributes_{};
};

// A refusal is an Error in the kernel's words.
class Module {
public:
    using Visitor = std::function<void(const Reply&)>;

    // Makes the kernel load softib if need be.
    Module();

    void change(Request request);
    void dump(Request request, const Visitor& visit);

private:
    struct Verdict;

    Verdict exchange(Request& request, uint16_t flags, const Visitor& visit);

    std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_;
    std::vector<char> buffer_;
    uint16_t family_;
    uint32_t sequence_ = 0;
};

}  // namespace softib
