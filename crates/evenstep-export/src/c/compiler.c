/* What this code asks of a compiler. */

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "This code needs IEEE 754 arithmetic: compile it without -ffast-math."
#endif

/* A compiler may otherwise fuse a*b + c into one rounding. GCC ignores the standard pragma. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER) && !defined(__clang__)
#pragma fp_contract(off)
#else
#pragma STDC FP_CONTRACT OFF
#endif

/* For a function that some models do not call, and for one that is seldom called. */
#if defined(__GNUC__)
#define EVENSTEP_HELPER static inline __attribute__((unused))
#define EVENSTEP_COLD static __attribute__((unused, noinline, cold))
#else
#define EVENSTEP_HELPER static inline
#define EVENSTEP_COLD static inline
#endif

/* A step that is written out is several times as quick as the method's loop, but takes more room. */
#if !defined(EVENSTEP_SMALL) && defined(__OPTIMIZE_SIZE__)
#define EVENSTEP_SMALL
#endif
