/* A fast 128-bit hash that tells files apart. It is no defence against forgery. */
#ifndef PROFD_BINARY_DIGEST_H
#define PROFD_BINARY_DIGEST_H

#include <stdint.h>
#include <string.h>

/* Starts zeroed. */
struct digest {
    uint64_t low, high;
};

static inline void digest_add_word(struct digest *digest, uint64_t word)
{
    __uint128_t product = (__uint128_t)(digest->low ^ word) * 0x9e3779b97f4a7c15ull;
    digest->low = digest->high + (uint64_t)(product >> 64) + 0x2545f4914f6cdd1dull;
    digest->high = (uint64_t)product;
}

static inline void digest_add(struct digest *digest, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t word, rest = 0;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        digest_add_word(digest, word);
    }
    memcpy(&rest, at, size);
    digest_add_word(digest, rest);
    digest_add_word(digest, size);
}

static inline uint64_t digest_of(const void *bytes, size_t size)
{
    struct digest digest = {0};
    digest_add(&digest, bytes, size);
    return digest.low ^ digest.high;
}

#endif
