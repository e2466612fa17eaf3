/* Another tool's FMU, for the tests: a tank whose level rises at `gain` times the sum of its inflows.
 * VERSION is 2 or 3. Loading it creates the file MARKER. */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEVEL, INFLOW, GAIN, LIMIT, VALVES, IS_OPEN, IS_FULL, STEPS, LABEL, RATE, RESOURCE, VARIABLES };
enum { OK, WARNING, ERROR = 3 };

struct tank {
    double values[VARIABLES], second_inflow, time;
    void (*logger)();
    void *environment;
};

__attribute__((constructor)) static void leave_marker(void) { fclose(fopen(MARKER, "w")); }

static int complain(struct tank *tank, int status, const char *what) {
#if VERSION == 2
    ((void (*)(void *, const char *, int, const char *, const char *, ...))tank->logger)(
        tank->environment, "tank", status, "all", "the tank %s at %.1f m", what, tank->values[LEVEL]);
#else
    char text[80];
    snprintf(text, sizeof text, "the tank %s at %.1f m", what, tank->values[LEVEL]);
    ((void (*)(void *, int, const char *, const char *))tank->logger)(tank->environment, status, "all", text);
#endif
    return status;
}

/* It reads a number from its resources, whose place is a path or a URI. */
static void *instantiate(const char *resources, void (*logger)(), void *environment) {
    struct tank *tank = calloc(1, sizeof *tank);
    char path[999];
    snprintf(path, sizeof path, VERSION == 2 ? "%s/number" : "%snumber", resources + (VERSION == 2 ? strlen("file://") : 0));
    FILE *file = fopen(path, "r");
    if (!file || fscanf(file, "%lf", &tank->values[RESOURCE]) != 1) return 0;
    fclose(file);
    tank->values[GAIN] = tank->values[VALVES] = tank->values[IS_OPEN] = 1;
    tank->values[LIMIT] = 1e9;
    tank->logger = logger;
    tank->environment = environment;
    return tank;
}

static double *place_of(struct tank *tank, unsigned reference) {
    double *values = tank->values;
    values[RATE] = values[GAIN] * values[VALVES] * values[IS_OPEN] * (values[INFLOW] + tank->second_inflow);
    values[IS_FULL] = values[LEVEL] >= 1;
    return &values[reference];
}

static int step(struct tank *tank, double time, double length) {
    if (time != tank->time) return complain(tank, ERROR, "lost its time");
    tank->values[LEVEL] += length * *place_of(tank, RATE);
    tank->values[STEPS]++;
    tank->time = time + length;
    if (tank->values[LEVEL] > tank->values[LIMIT]) return complain(tank, ERROR, "burst");
    return tank->values[LEVEL] < 0 ? complain(tank, WARNING, "is dry") : OK;
}

#define JOIN(a, b, c) PASTE(a, b, c)
#define PASTE(a, b, c) a##b##c
#define FMI(name) JOIN(fmi, VERSION, name)
#define ACCESS(name, type) \
    int FMI(Get##name)(struct tank *tank, const unsigned *at, size_t count, type *value) { return *value = (type)*place_of(tank, *at), OK; } \
    int FMI(Set##name)(struct tank *tank, const unsigned *at, size_t count, type *value) { return *place_of(tank, *at) = *value, OK; }

int FMI(SetString)(struct tank *tank, const unsigned *at, size_t count, const char **text) { return tank->values[LEVEL] = (double)strlen(*text), OK; }
int FMI(ExitInitializationMode)(struct tank *tank) { return OK; }
int FMI(Terminate)(struct tank *tank) { return OK; }
void FMI(FreeInstance)(struct tank *tank) { free(tank); }

#if VERSION == 2
struct callbacks { void (*logger)(), (*others[3])(); void *environment; };
void *fmi2Instantiate(const char *name, int kind, const char *token, const char *resources, const struct callbacks *given) {
    return kind == 1 && !strcmp(token, "{token}") ? instantiate(resources, given->logger, given->environment) : 0;
}
int fmi2SetupExperiment(struct tank *tank, int has_tolerance, double tolerance, double start) { return tank->time = start, OK; }
int fmi2EnterInitializationMode(struct tank *tank) { return OK; }
int fmi2DoStep(struct tank *tank, double time, double length) { return step(tank, time, length); }
ACCESS(Real, double) ACCESS(Integer, int) ACCESS(Boolean, int)
#else
void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool is_visible, bool logs, bool has_events,
                                  bool may_return, const unsigned *watched, size_t count, void *environment, void (*logger)()) {
    return !strcmp(token, "{token}") ? instantiate(resources, logger, environment) : 0;
}
int fmi3EnterInitializationMode(struct tank *tank, bool has_tolerance, double tolerance, double start) { return tank->time = start, OK; }
int fmi3DoStep(struct tank *tank, double time, double length) { return step(tank, time, length); }
ACCESS(Float64, double) ACCESS(Int16, short) ACCESS(UInt64, unsigned long long) ACCESS(Boolean, bool)
/* The inflow is an array of two. */
int fmi3SetFloat32(struct tank *tank, const unsigned *at, size_t count, const float *values, size_t length) {
    tank->values[INFLOW] = values[0];
    tank->second_inflow = values[1];
    return length == 2 ? OK : ERROR;
}
#endif
