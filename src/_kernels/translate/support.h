/* What the translated loops need from C: a processor test, their arrays, a bounds check, prefetching, Python's
   integer arithmetic and short vectors. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(_M_X64)
__declspec(dllimport) int __stdcall IsProcessorFeaturePresent(unsigned long);
#define HAS_AVX2() IsProcessorFeaturePresent(40)
#elif defined(__x86_64__)
#include <immintrin.h>
#define HAS_AVX2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define HAS_AVX2() 0
#endif

static void let_go(Py_buffer* views, Py_ssize_t n) {
    while (n) PyBuffer_Release(views + --n);
}

/* The buffers of a kernel's arrays. `kinds` has four letters for each: d for doubles or i for integers,
   the bytes of an item, the number of axes, and w if it is written to. Memoryviews take far longer to build. */
static int hold(PyObject* arrays, const char* kinds, Py_buffer* views) {
    for (Py_ssize_t i = 0; *kinds; i++, kinds += 4) {
        int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (kinds[3] == 'w' ? PyBUF_WRITABLE : 0);
        if (PyObject_GetBuffer(PyTuple_GetItem(arrays, i), views + i, flags) < 0) return let_go(views, i), -1;
        const char* format = views[i].format + (views[i].format[0] == '=');
        if (views[i].itemsize != kinds[1] - '0' || views[i].ndim != kinds[2] - '0'
            || !strchr(kinds[0] == 'd' ? "d" : "Bilq", format[0])) {
            PyErr_Format(PyExc_ValueError, "array %zd of a kernel has the wrong type or shape", i);
            return let_go(views, i + 1), -1;
        }
    }
    return 0;
}

static inline Py_ssize_t within(Py_ssize_t i, Py_ssize_t n) {
    if (i < 0 || i >= n) Py_FatalError("a kernel index is out of bounds");
    return i;
}

#if defined(__GNUC__)
#define prefetch(p, i) __builtin_prefetch((p) + (i))
#else
#define prefetch(p, i) ((void)0)
#endif

#define wide(i) ((Py_ssize_t)(i))
static inline Py_ssize_t int_abs(Py_ssize_t i) { return i < 0 ? -i : i; }
static inline Py_ssize_t floor_div(Py_ssize_t a, Py_ssize_t b) { return a / b - (a % b != 0 && (a ^ b) < 0); }
static inline Py_ssize_t floor_mod(Py_ssize_t a, Py_ssize_t b) { return a % b + (a % b != 0 && (a ^ b) < 0 ? b : 0); }

typedef double v1;
#define at1(p, i) ((double*)(p) + (i))
#define splat1(x) (x)
#define sqrt1v sqrt
static inline v1 max1v(v1 a, v1 b) { return a > b ? a : b; }
static inline double add_lanes1(double sum, v1 x) { return sum + x; }

#if defined(__GNUC__)
typedef double v2 __attribute__((vector_size(16), aligned(8)));
#define at2(p, i) ((v2*)((p) + (i)))
#define splat2(x) ((x) - (v2){0})
static inline double add_lanes2(double sum, v2 x) { return sum + (x[0] + x[1]); }
#if defined(__x86_64__)
#define max2v(a, b) ((v2)_mm_max_pd(a, b))
#define sqrt2v(x) ((v2)_mm_sqrt_pd(x))
#else
static inline v2 max2v(v2 a, v2 b) { return (v2){max1v(a[0], b[0]), max1v(a[1], b[1])}; }
static inline v2 sqrt2v(v2 x) { return (v2){sqrt(x[0]), sqrt(x[1])}; }
#endif
#endif

#if defined(__GNUC__) && defined(__AVX2__)
typedef double v4 __attribute__((vector_size(32), aligned(8)));
#define at4(p, i) ((v4*)((p) + (i)))
#define splat4(x) ((x) - (v4){0})
#define max4v(a, b) ((v4)_mm256_max_pd(a, b))
#define sqrt4v(x) ((v4)_mm256_sqrt_pd(x))
static inline double add_lanes4(double sum, v4 x) { return add_lanes2(sum, (v2){x[0], x[1]} + (v2){x[2], x[3]}); }
#endif

/* exp for |x| < 700, to about 1 ulp: x = n log 2 + r, a Taylor series in r, and n put in the
   exponent. Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits. */
#if defined(__GNUC__)
#define DEFINE_EXP(n) \
static inline v##n exp##n##v(v##n x) { \
    typedef uint64_t bits __attribute__((vector_size(8 * n))); \
    v##n shifted = x * 1.4426950408889634 + 6755399441055744.0; \
    v##n whole = shifted - 6755399441055744.0; \
    v##n r = x - whole * 0.693147180369123816490 - whole * 1.90821492927058770002e-10; \
    v##n r2 = r * r, r4 = r2 * r2; \
    v##n low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120)); \
    v##n mid = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880)); \
    v##n top = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800)); \
    v##n series = 1.0 + (r + r2 * (low + r4 * (mid + r4 * top))); \
    return (v##n)((bits)series + ((bits)shifted << 52)); \
}
DEFINE_EXP(2)
#if defined(__AVX2__)
DEFINE_EXP(4)
#endif
static inline v1 exp1v(v1 x) { return exp2v((v2){x, x})[0]; }
#endif
