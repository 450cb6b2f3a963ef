// SPDX-License-Identifier: GPL-2.0
// The conversation with the module, over its generic netlink family.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <rdma/softib-netlink.h>

#include "util/error.hpp"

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
    // What `fill` puts goes inside `attribute`.
    Request& put_nested(uint16_t attribute, const std::function<void(Request&)>& fill);

    nlmsghdr* header() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

private:
    std::vector<char> buffer_;
};

// A view of one message, or of a nest in it. Asking for an attribute that it lacks is an Error.
class Reply {
public:
    using Counter = std::pair<std::string_view, uint64_t>;

    explicit Reply(const nlmsghdr* message);

    bool has(uint16_t attribute) const { return attributes_.at(attribute) != nullptr; }
    uint64_t number(uint16_t attribute) const;
    std::string_view text(uint16_t attribute) const;
    std::string_view bytes(uint16_t attribute) const;
    Reply nested(uint16_t attribute) const;
    std::vector<Counter> counters() const;

    // These allow the attribute to be absent.
    std::optional<uint64_t> find_number(uint16_t attribute) const;
    // The contents of each attribute of this type, in order.
    std::vector<std::string_view> every(uint16_t attribute) const;
    template <std::unsigned_integral Number>
    std::vector<Number> numbers(uint16_t attribute) const {
        const std::string_view array = has(attribute) ? bytes(attribute) : "";
        std::vector<Number> result(array.size() / sizeof(Number));
        for (size_t i = 0; i < result.size(); i++) {
            std::memcpy(&result[i], &array[i * sizeof(Number)], sizeof(Number));
        }
        return result;
    }

private:
    explicit Reply(std::string_view attributes);

    const nlattr* get(uint16_t attribute) const;

    std::string_view all_;
    // No nest has as many types as a message.
    std::array<const nlattr*, SOFTIB_A_MAX + 1> attributes_{};
};

// In the kernel's words, if it gave any.
class Refusal : public Error {
public:
    Refusal(int code, std::string_view words) : Error("{}", words), code_(code) {}

    int code() const { return code_; }  // an errno

private:
    int code_;
};

// While one exists, making a Module throws End. A verb reads its arguments first, so running it
// then checks them and changes nothing.
class Rehearsal {
public:
    struct End {};

    Rehearsal();
    Rehearsal(const Rehearsal&) = delete;
    Rehearsal& operator=(const Rehearsal&) = delete;
    ~Rehearsal();
};

// Each request may end in a Refusal.
class Module {
public:
    using Visitor = std::function<void(const Reply&)>;

    // Makes the kernel load softib if need be.
    Module();

    static bool is_loaded();

    void change(Request request);
    // For a request with a single reply.
    void ask(Request request, const Visitor& visit);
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
