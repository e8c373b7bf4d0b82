/* Hashes numbers that are in registers. Stored as an array and hashed from there, they would stall the processor. */
#ifndef GW_CAPTURE_HASH_H
#define GW_CAPTURE_HASH_H

#include <stdint.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* `before` is the hash of what came earlier, or any number. */
__attribute__((flatten)) static inline uint64_t gw_hash_pair(uint64_t first, uint64_t second, uint64_t before)
{
    const uint64_t pair[] = {first, second};
    return XXH3_64bits_withSeed(pair, sizeof pair, before);
}

#endif
