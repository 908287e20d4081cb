/* cpu.h: instructions beyond the baseline of the architecture, for which the library is built.
 * They are enabled for single functions, which run if the CPU turns out to have them. */
#ifndef RS_CPU_H
#define RS_CPU_H

#include "base/status.h"

bool rs_cpu_has_crc32c(void);

/* Begins the definition of a static void function that loops over 64-bit words:
 *
 *   RS_KERNEL(add, (uint64_t *words, size_t count), (words, count)) { ... }
 *
 * The baseline of x86-64 can neither compare such words in vectors nor shift by any register but
 * one, so there the body is compiled a second time, for AVX2 and BMI2. That of aarch64 can do both.
 * What the body calls must be inlined to gain. Compilers do all this by `target_clones`, but only
 * with glibc. */
#ifdef __x86_64__
extern bool rs_cpu_has_avx2; /* and BMI2; set as the library is loaded */

#define RS_KERNEL(name, parameters, arguments)                                                     \
    RS_INLINE void name##_body parameters;                                                         \
    __attribute__((target("avx2,bmi2"))) static void name##_avx2 parameters {                      \
        name##_body arguments;                                                                     \
    }                                                                                              \
    static void name parameters {                                                                  \
        if (rs_cpu_has_avx2)                                                                       \
            name##_avx2 arguments;                                                                 \
        else                                                                                       \
            name##_body arguments;                                                                 \
    }                                                                                              \
    RS_INLINE void name##_body parameters
#else
#define RS_KERNEL(name, parameters, arguments) static void name parameters
#endif

#endif
