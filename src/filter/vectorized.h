// SKIPSTONE_VECTORIZED compiles a function once more for AVX2. The loader picks the copy that the
// processor can run.
#pragma once

#include <cstdint>  // Defines __GLIBC__.

#if defined(__x86_64__) && defined(__GLIBC__)
#define SKIPSTONE_VECTORIZED [[gnu::target_clones("avx2", "default")]]
#else
#define SKIPSTONE_VECTORIZED
#endif
