// SPDX-License-Identifier: GPL-2.0
// Writes JSON text in order, for output so large that building a Json would take most of the time.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace softib {

// The text is what Json::dump() returns for the same value. Keys must need no escapes.
class JsonWriter {
public:
    explicit JsonWriter(size_t expected_bytes) { text_.reserve(expected_bytes); }

    // Writes the outermost object, or an element of an array. `fill` sets its members.
    void object(std::invocable auto fill) {
        separate();
        text_ += '{';
        fill();
        text_ += '}';
    }
    // Sets a member to an array. `fill` writes its elements.
    void array(std::string_view key, std::invocable auto fill) {
        put_key(key);
        text_ += '[';
        fill();
        text_ += ']';
    }
    void set(std::string_view key, std::string_view text);
    template <std::unsigned_integral Number>
    void set(std::string_view key, Number number) {
        put_key(key);
        if constexpr (std::same_as<Number, bool>) {
            text_ += number ? "true" : "false";
        } else {
            put_number(number);
        }
    }

    std::string finish() { return std::move(text_); }

private:
    void separate();
    void put_key(std::string_view key);
    void put_number(uint64_t number);

    std::string text_;
};

}  // namespace softib
