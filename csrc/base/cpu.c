#include "base/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

bool rs_cpu_has_crc32c(void) {
#if defined(__x86_64__)
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_SSE4_2);
#elif defined(__aarch64__) && defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
#elif defined(__aarch64__) && defined(__APPLE__)
    return true; /* every ARM Mac */
#else
    return false;
#endif
}

#ifdef __x86_64__
bool rs_cpu_has_avx2;

/* A CPU may have the wide registers under a kernel or hypervisor that does not save them. */
static bool system_saves_avx_registers(void) {
    enum { SSE_AND_AVX_STATE = 6 };
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSXSAVE)) return false;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return (eax & SSE_AND_AVX_STATE) == SSE_AND_AVX_STATE;
}

__attribute__((constructor)) static void detect_avx2(void) {
    unsigned eax, ebx, ecx, edx;
    rs_cpu_has_avx2 = system_saves_avx_registers() &&
                      __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_AVX2) &&
                      (ebx & bit_BMI2);
}
#endif
