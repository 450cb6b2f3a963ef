// SPDX-License-Identifier: GPL-2.0
// Implements Json with nlohmann/json.
#include "cli/json.hpp"

#include <nlohmann/json.hpp>

namespace softib {

using nlohmann::ordered_json;

Json::Json() : value_(std::make_unique<ordered_json>()) {}
Json::Json(std::string_view text) : value_(std::make_unique<ordered_json>(text)) {}
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json Json::array(const std::vector<std::string>& texts) {
    Json result;
    *result.value_ = texts;
    return result;
}

void Json::append(Json element) {
    value_->push_back(std::move(*element.value_));
}

std::string Json::dump() const {
    return value_->dump(-1, ' ', true, ordered_json::error_handler_t::replace);
}

void Json::assign_flag(bool flag) {
    *value_ = flag;
}

void Json::assign_number(uint64_t number) {
    *value_ = number;
}

void Json::insert(const char* key, Json member) {
    (*value_)[key] = std::move(*member.value_);
}

}  // namespace softib
