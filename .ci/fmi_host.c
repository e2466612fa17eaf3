/* A host for the checks that need millions of calls. It is compiled with the sources of an FMI 2 FMU, whose
 * `calloc` and `free` are renamed to the counting ones here. Usage: fmi_host TOKEN OUTPUT_REFERENCE [CALLS] */

#undef calloc
#undef free
#include <stdio.h>
#include <stdlib.h>

void *fmi2Instantiate(const char *, int, const char *, const char *, const void *, int, int);
int fmi2ExitInitializationMode(void *);
int fmi2DoStep(void *, double, double, int);
int fmi2GetReal(void *, const unsigned *, size_t, double *);
int fmi2GetFMUstate(void *, void **);
int fmi2FreeFMUstate(void *, void **);
void fmi2FreeInstance(void *);

static long allocations, releases;
void *counted_calloc(size_t count, size_t size) { return allocations++, calloc(count, size); }
void counted_free(void *memory) { releases++, free(memory); }

static void *start(const char *token) {
    void *instance = fmi2Instantiate("host", 1, token, "", 0, 0, 0);
    if (!instance || fmi2ExitInitializationMode(instance)) exit(1);
    return instance;
}

enum style { SUMMED, MULTIPLIED, DIFFERENCES_OF_SUMS };

/* Prints the output after so many calls. It fails if any allocates. */
static void drive(const char *token, unsigned output, long calls, double length, enum style style) {
    void *instance = start(token);
    const long before = allocations;
    double time = 0.0;
    double value;
    for (long call = 0; call < calls; call++) {
        const double next = style == MULTIPLIED ? (double)(call + 1) * length : time + length;
        if (fmi2DoStep(instance, time, style == SUMMED ? length : next - time, 1)) exit(2);
        time = next;
    }
    if (fmi2GetReal(instance, &output, 1, &value) || allocations != before) exit(3);
    printf("%a\n", value);
    fmi2FreeInstance(instance);
}

int main(int count, char **arguments) {
    const long calls = count > 3 ? atol(arguments[3]) : 10000000;
    for (int style = SUMMED; style <= DIFFERENCES_OF_SUMS; style++) {
        drive(arguments[1], (unsigned)atoi(arguments[2]), calls, 0.04, (enum style)style);
        drive(arguments[1], (unsigned)atoi(arguments[2]), calls, 1.0 / 60.0, (enum style)style);
    }
    for (int i = 0; i < 1000; i++) {
        void *instance = start(arguments[1]);
        void *saved = 0;
        if (fmi2DoStep(instance, 0.0, 1.0, 1) || fmi2GetFMUstate(instance, &saved)) return 4;
        fmi2FreeFMUstate(instance, &saved);
        fmi2FreeInstance(instance);
    }
    return allocations == releases && allocations >= 2000 ? 0 : 5;
}
