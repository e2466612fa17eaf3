/* Steps a model that was exported as `model.c`: exported_steps STEPS. */

#include <stdlib.h>

#include "model.h"

int main(int count, char **arguments) {
    const long steps = count > 1 ? atol(arguments[1]) : 0;
    static model_model model;
    model_defaults(&model);
    int status = model_init(&model);
    for (long step = 0; step < steps && status == MODEL_STATUS_OK; step++) status = model_step(&model);
    return status;
}
