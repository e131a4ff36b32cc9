/* What `text.pyx` needs from C: 64 bytes as bit masks, and wide arithmetic. */
#include <stdint.h>
#include <string.h>

#if defined(_MSC_VER)
#include <intrin.h>
#define PREFETCH(p) ((void)0)
static inline int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return (int)i; }
#else
#define PREFETCH(p) __builtin_prefetch(p)
#define lowest_bit(x) __builtin_ctzll(x)
#endif

#define GOLDEN 0x9E3779B97F4A7C15ULL /* 2^64 over the golden ratio */

/* Eight bytes, the first one lowest. */
static inline uint64_t word_at(const uint8_t *p) {
    uint64_t word;
    memcpy(&word, p, 8);
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

/* Bit i is set if p[i] == byte, for 64 bytes. */
#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
static inline uint64_t places_of(const uint8_t *p, uint8_t byte) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 16) {
        __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(p + i)), _mm_set1_epi8((char)byte));
        mask |= (uint64_t)(uint32_t)_mm_movemask_epi8(equal) << i;
    }
    return mask;
}
#else
static inline uint64_t places_of(const uint8_t *p, uint8_t byte) {
    const uint64_t low = 0x7F7F7F7F7F7F7F7FULL;
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 8) {
        uint64_t x = word_at(p + i) ^ (0x0101010101010101ULL * byte);
        uint64_t zero = ~(((x & low) + low) | x | low); /* the top bit of each byte that is 0 */
        mask |= ((zero >> 7) * 0x0102040810204080ULL >> 56) << i;
    }
    return mask;
}
#endif

/* LF, CR, or both in a row. Counting in single bytes lets the compiler take 16 at once. */
static inline int64_t breaks_in(const uint8_t *p, int64_t size) {
    int64_t n = 0, at = 0;
    for (; at + 128 < size; at += 128) {
        uint8_t some = 0;
        for (int64_t i = at; i < at + 128; i++) some += (p[i] == 10) | ((p[i] == 13) & (p[i + 1] != 10));
        n += some;
    }
    for (; at < size; at++) n += p[at] == 10 || (p[at] == 13 && (at + 1 == size || p[at + 1] != 10));
    return n;
}

static inline int count_bits(uint64_t x) {
    x -= (x >> 1) & 0x5555555555555555ULL;
    x = (x & 0x3333333333333333ULL) + ((x >> 2) & 0x3333333333333333ULL);
    return (int)(((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56);
}

/* The two halves of the 128-bit product, xored, so that every bit of a and b reaches every bit. */
static inline uint64_t folded(uint64_t a, uint64_t b) {
#if defined(__SIZEOF_INT128__)
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#else
    return (a * b) ^ ((a >> 32) * (b >> 32) + ((a >> 32) * (uint32_t)b >> 32) + ((uint32_t)a * (b >> 32) >> 32));
#endif
}
