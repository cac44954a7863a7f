// SKIPSTONE_VECTORIZED compiles a function once more for AVX2. The loader picks the copy that the
// processor can run.
#pragma once

#include <cstdint>  // Defines __GLIBC__.

// The loader does so before ThreadSanitizer is ready, which crashes a program built with that.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define SKIPSTONE_TSAN
#endif
#endif

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(SKIPSTONE_TSAN) && \
    !defined(__SANITIZE_THREAD__)
#define SKIPSTONE_VECTORIZED [[gnu::target_clones("avx2", "default")]]
#else
#define SKIPSTONE_VECTORIZED
#endif
