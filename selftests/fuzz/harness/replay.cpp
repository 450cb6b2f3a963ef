// SPDX-License-Identifier: GPL-2.0
// A main() for builds without libFuzzer. With the arguments COUNT DIRECTORY..., it runs each file
// in the directories, and then COUNT seeded inputs.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "input.hpp"
#include "simulator/simulation.hpp"

namespace {

using softib::sim::Random;
using Bytes = std::vector<uint8_t>;

// Print first, since a sanitizer's finding ends the process at once.
void run(const std::string& name, const Bytes& input) {
    puts(name.c_str());
    fflush(stdout);
    LLVMFuzzerTestOneInput(input.data(), input.size());
}

std::set<std::filesystem::path> files_in(std::span<char*> directories) {
    std::set<std::filesystem::path> files;
    for (const char* directory : directories) {
        for (const auto& entry : std::filesystem::directory_iterator(directory)) {
            files.insert(entry.path());
        }
    }
    return files;
}

Bytes draw_input(Random& random, const std::vector<Bytes>& kept) {
    if (kept.empty() || random.chance(0.7)) {
        return random.bytes(random.between(0, 2000));
    }
    Bytes input = kept[random.between(0, kept.size() - 1)];
    for (auto left = input.empty() ? 0 : random.between(1, 4); left; left--) {
        const uint8_t other = input[random.between(0, input.size() - 1)];
        input[random.between(0, input.size() - 1)] = random.chance(0.5) ? other : random.next();
    }
    return input;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 2) {
        fprintf(stderr, "usage: %s COUNT [DIRECTORY...]\n", argv[0]);
        return 2;
    }
    std::vector<Bytes> kept;
    for (const auto& path : files_in(std::span(argv, argc).subspan(2))) {
        std::ifstream file(path, std::ios::binary);
        run(path, kept.emplace_back(std::istreambuf_iterator<char>(file),
                                    std::istreambuf_iterator<char>()));
    }
    for (uint64_t seed = 1; seed <= std::stoull(argv[1]); seed++) {
        Random random(seed);
        run("seed " + std::to_string(seed), draw_input(random, kept));
    }
    return 0;
} catch (const std::exception& error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}
