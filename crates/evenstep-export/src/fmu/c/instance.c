/* One instance, in the terms that both versions of the standard share.
 *
 * A host sets the inputs of a time after the step that leads there. So the blocks of a tick wait until the next
 * step, and outputs that are read before then come from a copy in which they have run. */

enum { FMI_OK, FMI_WARNING, FMI_ERROR = 3 };

/* All that an instance remembers. It has no pointers, so its bytes are the saved state. */
struct snapshot {
    model_type model;
    enum { BEFORE_START, RUNNING, FAILED } mode;
    /* Before the start: whether the model has been started from the present parameters and inputs. */
    int is_started;
    int have_blocks_run;
    double inputs[INPUT_ROOM];
    char is_fresh[INPUT_ROOM];
    /* The host's time, how far that is past the model's tick in steps, and how much of that may be rounding. */
    double time;
    double fraction;
    double slack;
    struct exchange exchange;
};

typedef void logger(void *environment, const char *name, int status, const char *category, const char *text, ...);
typedef void plain_logger(void *environment, int status, const char *category, const char *text);

struct instance {
    struct snapshot now;
    /* The copy in which the blocks have run, and whether the outputs are up to date. */
    model_type preview;
    int is_shown;
    int is_for_exchange;
    /* FMI 2 has the first of these, and FMI 3 the second. */
    logger *formatting_logger;
    plain_logger *plain_logger;
    void *environment;
    char name[64];
};

static int report(const struct instance *instance, int status, const char *text) {
    const char *category = status == FMI_WARNING ? "logStatusWarning" : "logStatusError";
    if (instance->formatting_logger) instance->formatting_logger(instance->environment, instance->name, status, category, "%s", text);
    if (instance->plain_logger) instance->plain_logger(instance->environment, status, category, text);
    return status;
}

static int refuse(const struct instance *instance, const char *text) { return report(instance, FMI_ERROR, text); }

/* Turns the model's status into the standard's. */
static int outcome_of(struct instance *instance, enum status status) {
    static const char *const reasons[] = {
        "",
        "A state or a parameter is infinite, or NaN. Check the parameters and the inputs, or export with a shorter step.",
        "The implicit method found no solution. Export with a shorter step.",
        "An event fires without end, cannot come to rest, or has a NaN in its condition.",
        "The rates jump too often in one step. Export with a shorter step.",
        "A delayed signal jumps too often for the memory of its past. Export with a shorter step.",
    };
    if (status == DONE) return FMI_OK;
    instance->now.mode = FAILED;
    return refuse(instance, reasons[status]);
}

static double *field_of(model_type *model, size_t offset) { return (double *)(void *)((char *)model + offset); }

static int reset(struct instance *instance) {
    struct snapshot *now = &instance->now;
    for (size_t i = 0; i < sizeof *now; i++) ((char *)now)[i] = 0;
    set_default_values(&now->model);
    for (int i = 0; i < INPUT_COUNT; i++) now->inputs[i] = INPUTS[i].start;
    now->time = time_at(0);
    instance->is_shown = 0;
    return FMI_OK;
}

static int is_same_text(const char *a, const char *b) {
    for (; *a && *a == *b; a++) b++;
    return *a == *b;
}

static struct instance *instantiate(const char *name, const char *token, int is_for_exchange, logger *formatting, plain_logger *plain, void *environment) {
    struct instance *instance = (struct instance *)allocate(sizeof *instance);
    if (!instance) return 0;
    ask_processor();
    for (size_t i = 0; name && name[i] && i + 1 < sizeof instance->name; i++) instance->name[i] = name[i];
    instance->is_for_exchange = is_for_exchange;
    instance->formatting_logger = formatting;
    instance->plain_logger = plain;
    instance->environment = environment;
    reset(instance);
    if (!token || !is_same_text(token, TOKEN)) {
        refuse(instance, "This library is not the one of that modelDescription.xml.");
    } else if (is_for_exchange && !EVENSTEP_HAS_EXCHANGE) {
        refuse(instance, "This FMU is only for co-simulation.");
    } else {
        return instance;
    }
    release(instance);
    return 0;
}

static int set_start_time(struct instance *instance, double time) {
    instance->now.time = time;
    instance->is_shown = 0;
    if (instance->is_for_exchange || size_of(time - time_at(0)) <= 1e-6 * STEP_LENGTH) return FMI_OK;
    return report(instance, FMI_WARNING, "The start time is not the model's. Its own `t`, and any logs, count from its own start.");
}

/* Until the run begins, each new parameter or input starts the model afresh. */
static enum status start_if_needed(struct snapshot *now) {
    if (now->is_started) return DONE;
    for (int i = 0; i < INPUT_COUNT; i++) *field_of(&now->model, INPUTS[i].offset) = now->inputs[i];
    EVENSTEP_TRY(start_run(&now->model));
    now->is_started = 1;
    now->have_blocks_run = 0;
    begin_exchange(&now->exchange);
    return DONE;
}

static int is_input_due(int input, uint64_t tick) { return tick % INPUTS[input].period == INPUTS[input].phase; }

static void pass_inputs_to(const struct snapshot *now, run_type *run) {
    double given[INPUT_ROOM] = {0};
    for (int i = 0; i < INPUT_COUNT; i++) {
        const int is_read = (now->is_fresh[i] || !INPUTS[i].is_sample) && is_input_due(i, run->tick);
        given[i] = is_read ? now->inputs[i] : of_bits(EVENSTEP_NAN);
    }
    receive_given(run, given);
}

/* After this, new inputs wait for the next tick. */
static void finish_tick(struct instance *instance) {
    struct snapshot *now = &instance->now;
    if (now->have_blocks_run) return;
    if (instance->is_shown) {
        now->model = instance->preview;
    } else {
        pass_inputs_to(now, &now->model.state);
        run_blocks(&now->model.state);
    }
    /* A sensor's sample waits for a tick at which the sensor is read. */
    for (int i = 0; i < INPUT_COUNT; i++) {
        if (is_input_due(i, now->model.state.tick)) now->is_fresh[i] = 0;
    }
    now->have_blocks_run = 1;
}

/* The model whose outputs are those of the present time and inputs. */
static model_type *model_to_show(struct instance *instance) {
    struct snapshot *now = &instance->now;
    if (instance->is_for_exchange) {
        if (!instance->is_shown) show_values(&now->model, now->time);
        instance->is_shown = 1;
        return &now->model;
    }
    if (INPUT_COUNT == 0) finish_tick(instance);
    model_type *model = now->have_blocks_run ? &now->model : &instance->preview;
    if (instance->is_shown) return model;
    if (!now->have_blocks_run) {
        *model = now->model;
        pass_inputs_to(now, &model->state);
        run_blocks(&model->state);
    }
    show_values(model, time_at(model->state.tick));
    instance->is_shown = 1;
    return model;
}

static int start_running(struct instance *instance) {
    if (instance->now.mode != BEFORE_START) return refuse(instance, "The instance has started already.");
    instance->now.mode = RUNNING;
    return outcome_of(instance, start_if_needed(&instance->now));
}

static int get_values(struct instance *instance, const uint32_t *references, size_t count, double *values) {
    struct snapshot *now = &instance->now;
    double slots[SLOT_COUNT];
    double derivatives[STATE_ROOM] = {0};
    double indicators[INDICATOR_ROOM] = {0};
    unsigned computed_kinds = 0;
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= sizeof VARIABLES / sizeof *VARIABLES) return refuse(instance, "No variable has that value reference.");
        const struct variable variable = VARIABLES[references[i]];
        const int is_first_of_kind = !(computed_kinds >> variable.kind & 1);
        computed_kinds |= 1u << variable.kind;
        if (variable.kind >= OF_OUTPUT && start_if_needed(now) != DONE) return refuse(instance, "A parameter or an initial value is infinite, or NaN.");
        switch (variable.kind) {
        case OF_TIME: values[i] = now->time; break;
        case OF_PARAMETER: values[i] = *field_of(&now->model, variable.place); break;
        case OF_INPUT: values[i] = now->inputs[variable.place]; break;
        case OF_OUTPUT: values[i] = *field_of(model_to_show(instance), variable.place); break;
        case OF_STATE: values[i] = now->model.state.cells[variable.place]; break;
        case OF_SLOT:
            if (is_first_of_kind) evaluate_slots(&now->model, slots);
            values[i] = slots[variable.place];
            break;
        case OF_DERIVATIVE:
            if (is_first_of_kind) find_derivatives(&now->model.state, instance->is_for_exchange ? &now->exchange : 0, now->time, derivatives);
            values[i] = derivatives[variable.place];
            break;
        case OF_INDICATOR:
            if (is_first_of_kind) find_indicators(&now->model.state, &now->exchange, now->time, indicators);
            values[i] = indicators[variable.place];
            break;
        }
    }
    return FMI_OK;
}

static int set_values(struct instance *instance, const uint32_t *references, size_t count, const double *values) {
    struct snapshot *now = &instance->now;
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= sizeof VARIABLES / sizeof *VARIABLES) return refuse(instance, "No variable has that value reference.");
        const struct variable variable = VARIABLES[references[i]];
        if (variable.kind == OF_INPUT) {
            if (is_nan(values[i])) continue;
            const int is_new = bits_of(values[i]) != bits_of(now->inputs[variable.place]);
            now->inputs[variable.place] = values[i];
            now->is_fresh[variable.place] = 1;
            if (!is_new && !INPUTS[variable.place].is_sample) continue;
            if (instance->is_for_exchange) {
                note_new_input(&now->exchange);
                pass_inputs_to(now, &now->model.state);
            }
        } else if (variable.kind == OF_STATE && instance->is_for_exchange && now->mode == RUNNING) {
            /* Some hosts find a Jacobian in this way. */
            now->model.state.cells[variable.place] = values[i];
        } else if (variable.kind != OF_PARAMETER) {
            return refuse(instance, "Only inputs and parameters can be set. Export again to change a constant or a calculated parameter.");
        } else if (now->mode == BEFORE_START) {
            *field_of(&now->model, variable.place) = values[i];
        } else {
            return refuse(instance, "A parameter can be set only before initialisation ends.");
        }
        if (now->mode == BEFORE_START) now->is_started = 0;
        instance->is_shown = 0;
    }
    return FMI_OK;
}

/* Takes all the steps that end by the host's new time. It counts the lengths of the host's steps, and not its
 * times, in which rounding may pile up. */
static int step_onward(struct instance *instance, double time, double length) {
    struct snapshot *now = &instance->now;
    const double steps = length / STEP_LENGTH;
    if (now->mode != RUNNING || instance->is_for_exchange) return refuse(instance, "The instance is not ready for a step.");
    if (!(steps >= 0.0 && steps < 1e15)) return refuse(instance, "The step is negative, too long or NaN.");
    if (!(size_of(time - now->time) <= 0.5 * STEP_LENGTH + 1e-6 * size_of(time))) {
        return refuse(instance, "The step does not start where the last one ended.");
    }
    /* A length may have been rounded to a float, or be the difference of two rounded times. */
    now->slack = lesser(now->slack + 1e-7 * steps + 4.0 * DBL_EPSILON * (size_of(time) + length) / STEP_LENGTH, 0.01);
    const double whole = floor_of(now->fraction + steps + now->slack);
    now->fraction = now->fraction + steps - whole;
    if (whole > 0.0 && now->fraction <= now->slack) {
        now->fraction = 0.0;
        now->slack = 0.0;
    }
    for (uint64_t left = (uint64_t)whole; left > 0; left--) {
        finish_tick(instance);
        now->have_blocks_run = 0;
        instance->is_shown = 0;
        const enum status status = advance_plant(&now->model.state);
        if (status != DONE) return outcome_of(instance, status);
    }
    /* An input that is set between two ticks must not reach back to the first. */
    if (now->fraction > 0.0) finish_tick(instance);
    now->time = time + length;
    return FMI_OK;
}
