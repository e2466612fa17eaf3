/* What the FMU asks of its machine: memory, and whether the processor has fused multiply-adds. */

#include <stddef.h>
#include <stdint.h>

/* A library for another system is built with no C library at all. Elsewhere than on Windows, it finds these
 * two in the program that loads it. */
#if defined(_WIN32) && !__STDC_HOSTED__
__declspec(dllimport) void *GetProcessHeap(void);
__declspec(dllimport) void *HeapAlloc(void *heap, unsigned long flags, size_t size);
__declspec(dllimport) int HeapFree(void *heap, unsigned long flags, void *memory);
enum { HEAP_ZERO_MEMORY = 8 };
static void *allocate(size_t size) { return HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, size); }
static void release(void *memory) { HeapFree(GetProcessHeap(), 0, memory); }

/* The compiler and the linker expect the C library to define the rest. */
int _fltused;
int DllMainCRTStartup(void) { return 1; }

void *memset(void *to, int byte, size_t count) {
    for (size_t i = 0; i < count; i++) ((unsigned char *)to)[i] = (unsigned char)byte;
    return to;
}

void *memcpy(void *to, const void *from, size_t count) {
    for (size_t i = 0; i < count; i++) ((unsigned char *)to)[i] = ((const unsigned char *)from)[i];
    return to;
}

#if defined(__x86_64__)
/* Windows grows a stack a page at a time, so this touches each page of a large frame. Its size is in rax. */
__asm__(".text\n"
        ".globl ___chkstk_ms\n"
        "___chkstk_ms:\n"
        "    push %rcx\n"
        "    xor %ecx, %ecx\n"
        "1:  sub $4096, %rcx\n"
        "    testb $0, 8(%rsp, %rcx)\n"
        "    push %rcx\n"
        "    add %rax, %rcx\n"
        "    pop %rcx\n"
        "    jg 1b\n"
        "    pop %rcx\n"
        "    ret\n");
#endif
#else
void *calloc(size_t count, size_t size);
void free(void *memory);
static void *allocate(size_t size) { return calloc(1, size); }
static void release(void *memory) { free(memory); }
#endif

#if defined(__GNUC__) && defined(__x86_64__) && !defined(EVENSTEP_HAS_FMA)
/* It only ever changes from 0 to 1, and either gives the same bits. */
static int has_fma;
#define EVENSTEP_HAS_FMA has_fma

static void ask_processor(void) {
    /* The processor must have FMA and AVX, and the system must save their registers. */
    const uint32_t needed = 1u << 12 | 1u << 27 | 1u << 28;
    uint32_t a = 1;
    uint32_t b;
    uint32_t c = 0;
    uint32_t d;
    if (has_fma) return;
    __asm__ volatile("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d));
    if ((c & needed) != needed) return;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    has_fma = (a & 6) == 6;
}
#else
static void ask_processor(void) {}
#endif

#if defined(_WIN32)
#define EVENSTEP_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define EVENSTEP_EXPORT __attribute__((visibility("default")))
#else
#define EVENSTEP_EXPORT
#endif
#define EVENSTEP_JOIN(first, second) EVENSTEP_PASTE(first, second)
#define EVENSTEP_PASTE(first, second) first##second
