// SPDX-License-Identifier: GPL-2.0
// The simulation's event loop and its random number generator.
#include "simulation.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "shim.hpp"

namespace softib::sim {

uint64_t Random::next() {
    uint64_t value = state_ += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

bool Random::chance(double probability) {
    return probability > 0 && static_cast<double>(next() >> 11) * 0x1p-53 < probability;
}

void Random::fill(std::span<uint8_t> bytes) {
    size_t done = 0;
    for (; done + sizeof(uint64_t) <= bytes.size(); done += sizeof(uint64_t)) {
        const uint64_t word = next();
        memcpy(&bytes[done], &word, sizeof(word));
    }
    for (; done < bytes.size(); done++) {
        bytes[done] = next();
    }
}

std::vector<uint8_t> Random::bytes(size_t count) {
    std::vector<uint8_t> result(count);
    fill(result);
    return result;
}

Simulation::Simulation(uint64_t seed)
    : random(seed), seed_(seed), tracing_(getenv("SOFTIB_SIM_TRACE") != nullptr) {
    shim::seed_random(seed);
}

Simulation::~Simulation() {
    shim::allocation_fails = nullptr;
    shim::on_write_back = nullptr;
    while (!objects_.empty()) {
        objects_.pop_back();
    }
}

void Simulation::at(Time time, std::function<void()> action) {
    events_.emplace(std::max(time, now_), std::move(action));
}

void Simulation::add_invariant(std::function<void()> invariant) {
    invariants_.push_back(std::move(invariant));
}

bool Simulation::run_until(const std::function<bool()>& done, Time limit) {
    const Time end = now_ + limit;
    for (;;) {
        const bool finished = done();
        throw_if_failed();
        if (finished) {
            return true;
        }
        if (events_.empty() || events_.begin()->first > end) {
            now_ = end;
            return false;
        }
        const auto event = events_.extract(events_.begin());
        now_ = event.key();
        event.mapped()();
        for (const auto& invariant : invariants_) {
            invariant();
        }
    }
}

void Simulation::run_for(Time duration) {
    run_until([] { return false; }, duration);
}

void Simulation::await(const std::string& what, const std::function<bool()>& done, Time limit) {
    if (!run_until(done, limit)) {
        fail("stalled while waiting for " + what);
        throw_if_failed();
    }
}

void Simulation::fail(const std::string& why) {
    if (failure_.empty()) {
        failure_ = "seed " + std::to_string(seed_) + ", at " + std::to_string(now_) + " ns: " + why;
    }
}

void Simulation::throw_if_failed() const {
    if (!failure_.empty()) {
        throw std::runtime_error(failure_);
    }
}

void Simulation::trace(const std::string& text) const {
    if (tracing_) {
        printf("%3llu.%09llu %s\n", now_ / kSecond, now_ % kSecond, text.c_str());
    }
}

void Simulation::record(uint64_t fact) {
    fingerprint_ = Random(fingerprint_ ^ fact).next() + now_;
}

}  // namespace softib::sim
