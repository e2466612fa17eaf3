/* Times the exported `examples/motor.toml`: exported_motor STEPS. It prints the seconds and the final outputs. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "motor.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char **arguments) {
    const long steps = count > 1 ? atol(arguments[1]) : 0;
    motor_model model;
    motor_defaults(&model);
    int status = motor_init(&model);
    const double began = now();
    for (long step = 0; step < steps && status == MOTOR_STATUS_OK; step++) status = motor_step(&model);
    const double seconds = now() - began;
    const motor_outputs *shown = &model.outputs;
    printf("{\"seconds\": %g, \"state\": [%.17g, %.17g, %.17g]}\n", seconds, shown->i, shown->angle, shown->angle_dot);
    return status;
}
