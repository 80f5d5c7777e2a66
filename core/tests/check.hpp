// What the core's tests assert with. Unlike assert, it stays in an optimized build.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

inline void check(bool holds, std::string_view claim) {
    if (holds) return;
    std::fprintf(stderr, "failed: %.*s\n", static_cast<int>(claim.size()), claim.data());
    std::exit(1);
}
