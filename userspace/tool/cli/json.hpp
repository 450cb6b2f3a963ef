// SPDX-License-Identifier: GPL-2.0
// A JSON value for output. nlohmann/json is slow to compile, so only json.cpp includes it.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace softib {

class Json {
public:
    Json();  // null
    explicit Json(std::string_view text);
    template <std::unsigned_integral Number>
    explicit Json(Number number) : Json() {
        if constexpr (std::same_as<Number, bool>) {
            assign_flag(number);
        } else {
            assign_number(number);
        }
    }
    Json(Json&&) noexcept;
    Json& operator=(Json&&) noexcept;
    ~Json();

    static Json array(const std::vector<std::string>& texts = {});

    // Sets a member, and makes this value an object. Members keep the order of insertion.
    template <typename Value>
    void set(const char* key, Value&& value) {
        insert(key, Json(std::forward<Value>(value)));
    }
    void append(Json element);

    // Returns one line of ASCII. Bytes that are not UTF-8 become U+FFFD.
    std::string dump() const;

private:
    void assign_flag(bool flag);
    void assign_number(uint64_t number);
    void insert(const char* key, Json member);

    std::unique_ptr<nlohmann::ordered_json> value_;
};

}  // namespace softib
