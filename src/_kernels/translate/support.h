/* What the translated loops need from C: a processor test, a bounds check and short vectors. */
#include <math.h>

#if defined(_M_X64)
__declspec(dllimport) int __stdcall IsProcessorFeaturePresent(unsigned long);
#define HAS_AVX2() IsProcessorFeaturePresent(40)
#elif defined(__x86_64__)
#include <immintrin.h>
#define HAS_AVX2() __builtin_cpu_supports("avx2")
#else
#define HAS_AVX2() 0
#endif

static inline Py_ssize_t within(Py_ssize_t i, Py_ssize_t n) {
    if (i < 0 || i >= n) Py_FatalError("a kernel index is out of bounds");
    return i;
}

typedef double v1;
#define at1(p, i) ((double*)(p) + (i))
#define splat1(x) (x)
#define sqrt1 sqrt
static inline v1 max1(v1 a, v1 b) { return a > b ? a : b; }
static inline double add_lanes1(double sum, v1 x) { return sum + x; }

/* Lanes are added in order, so that vectors of every length give the same bits. */
#if defined(__GNUC__)
typedef double v2 __attribute__((vector_size(16), aligned(8)));
#define at2(p, i) ((v2*)((p) + (i)))
#define splat2(x) ((x) - (v2){0})
static inline double add_lanes2(double sum, v2 x) { return sum + x[0] + x[1]; }
#if defined(__x86_64__)
#define max2(a, b) ((v2)_mm_max_pd(a, b))
#define sqrt2(x) ((v2)_mm_sqrt_pd(x))
#else
static inline v2 max2(v2 a, v2 b) { return (v2){max1(a[0], b[0]), max1(a[1], b[1])}; }
static inline v2 sqrt2(v2 x) { return (v2){sqrt(x[0]), sqrt(x[1])}; }
#endif
#endif

#if defined(__GNUC__) && defined(__AVX2__)
typedef double v4 __attribute__((vector_size(32), aligned(8)));
#define at4(p, i) ((v4*)((p) + (i)))
#define splat4(x) ((x) - (v4){0})
#define max4(a, b) ((v4)_mm256_max_pd(a, b))
#define sqrt4(x) ((v4)_mm256_sqrt_pd(x))
static inline double add_lanes4(double sum, v4 x) { return sum + x[0] + x[1] + x[2] + x[3]; }
#endif
