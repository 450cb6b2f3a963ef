// SPDX-License-Identifier: GPL-2.0
// Builds netlink requests and reads the attributes of replies, for any netlink protocol.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

struct nlattr;
struct nlmsghdr;

namespace softib::netlink {

class Reply;

class Request {
public:
    // `type` is the nlmsg_type.
    explicit Request(uint16_t type);

    // Appends a fixed header, such as genlmsghdr or ifinfomsg. Replies are taken to start with a
    // header of the same size as the first one.
    template <typename Header>
    Request& put_header(const Header& header) {
        return put_header(&header, sizeof(header));
    }
    // The caller names the type, because it sets the size of the attribute.
    template <std::unsigned_integral Number>
    Request& put_number(uint16_t attribute, std::type_identity_t<Number> value) {
        return put_bytes(attribute, &value, sizeof(value));
    }
    Request& put_flag(uint16_t attribute) { return put_bytes(attribute, "", 0); }
    Request& put_string(uint16_t attribute, std::string_view text);
    Request& put_bytes(uint16_t attribute, const void* bytes, size_t size);
    // The attributes that `fill` appends are nested in `attribute`.
    Request& put_nested(uint16_t attribute, const std::function<void(Request&)>& fill);
    // Gives the existing `attribute` another text.
    void replace_string(uint16_t attribute, std::string_view text);

    // These two are valid until the request changes.
    const void* fixed_header() const;
    Reply attributes() const;

    nlmsghdr* header() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }
    size_t fixed_header_size() const { return fixed_header_size_; }

private:
    Request& put_header(const void* bytes, size_t size);

    std::vector<char> buffer_;
    size_t fixed_header_size_ = 0;
};

// The value of a string attribute and of a number attribute, from the payload.
std::string_view text_of(std::string_view payload);
uint64_t number_of(uint16_t attribute, std::string_view payload);

// A view of the attributes of one message or of one nest. If a type is repeated, the accessors
// return its first attribute.
class Reply {
public:
    explicit Reply(std::string_view attributes);

    bool has(uint16_t attribute) const { return find(attribute) != nullptr; }

    // These throw Error if the attribute is absent.
    uint64_t number(uint16_t attribute) const;
    std::string_view text(uint16_t attribute) const;
    std::string_view bytes(uint16_t attribute) const;
    Reply nested(uint16_t attribute) const { return Reply(bytes(attribute)); }

    // These allow the attribute to be absent.
    std::optional<uint64_t> find_number(uint16_t attribute) const;
    // The payload of each attribute of this type, in order.
    std::vector<std::string_view> every(uint16_t attribute) const;
    // The elements of an attribute whose payload is an array.
    template <std::unsigned_integral Number>
    std::vector<Number> numbers(uint16_t attribute) const {
        const std::string_view array = has(attribute) ? bytes(attribute) : "";
        std::vector<Number> result(array.size() / sizeof(Number));
        for (size_t i = 0; i < result.size(); i++) {
            std::memcpy(&result[i], &array[i * sizeof(Number)], sizeof(Number));
        }
        return result;
    }
    // The first `count` elements of such an array. Those that it lacks are zero.
    template <std::unsigned_integral Number, size_t count>
    std::array<Number, count> first_numbers(uint16_t attribute) const {
        const std::string_view array = has(attribute) ? bytes(attribute) : "";
        std::array<Number, count> result{};
        std::memcpy(result.data(), array.data(),
                    std::min(array.size() / sizeof(Number), count) * sizeof(Number));
        return result;
    }

    // Calls `visit` for each attribute in order, with its type and its payload.
    void for_each(const std::function<void(uint16_t, std::string_view)>& visit) const;

private:
    const nlattr* find(uint16_t attribute) const;
    const nlattr* get(uint16_t attribute) const;

    std::string_view attributes_;
    // For each low type, one more than the offset of its first attribute, or zero if it is absent.
    // Higher types are searched for, and so are all types if the offsets do not fit.
    std::array<uint16_t, 128> index_{};
};

}  // namespace softib::netlink
