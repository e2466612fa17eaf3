/* The calls of model exchange that both versions of the standard share. */

/* Starts the model if need be. Says whether a list of so many values is the `expected` one. */
static int check_exchange(struct instance *instance, size_t count, size_t expected) {
    if (!instance->is_for_exchange || instance->now.mode == FAILED) return refuse(instance, "The instance is not ready for model exchange.");
    if (count != expected) return refuse(instance, "The list has the wrong length.");
    return outcome_of(instance, start_if_needed(&instance->now));
}

static int set_time(struct instance *instance, double time) {
    instance->now.time = time;
    instance->is_shown = 0;
    return FMI_OK;
}

static int set_states(struct instance *instance, const double *states, size_t count) {
    if (check_exchange(instance, count, STATE_COUNT) != FMI_OK) return FMI_ERROR;
    copy(instance->now.model.state.cells, states, STATE_COUNT);
    instance->is_shown = 0;
    return FMI_OK;
}

static int get_states(struct instance *instance, double *states, size_t count) {
    if (check_exchange(instance, count, STATE_COUNT) != FMI_OK) return FMI_ERROR;
    copy(states, instance->now.model.state.cells, STATE_COUNT);
    return FMI_OK;
}

static int get_nominals(struct instance *instance, double *nominals, size_t count) {
    if (check_exchange(instance, count, STATE_COUNT) != FMI_OK) return FMI_ERROR;
    fill(nominals, 1.0, STATE_COUNT);
    return FMI_OK;
}

static int get_derivatives(struct instance *instance, double *derivatives, size_t count) {
    struct snapshot *now = &instance->now;
    if (check_exchange(instance, count, STATE_COUNT) != FMI_OK) return FMI_ERROR;
    find_derivatives(&now->model.state, &now->exchange, now->time, derivatives);
    return FMI_OK;
}

static int get_indicators(struct instance *instance, double *indicators, size_t count) {
    struct snapshot *now = &instance->now;
    if (check_exchange(instance, count, INDICATOR_COUNT) != FMI_OK) return FMI_ERROR;
    find_indicators(&now->model.state, &now->exchange, now->time, indicators);
    return FMI_OK;
}

static int needs_event(struct instance *instance) {
    struct snapshot *now = &instance->now;
    return instance->is_for_exchange && complete_host_move(&now->model.state, &now->exchange, now->time);
}

/* `has_changed` is whether any state has jumped, and `next_event` is infinite if none is foreseen. */
static int update_events(struct instance *instance, int *has_changed, double *next_event) {
    struct snapshot *now = &instance->now;
    double before[STATE_ROOM] = {0};
    *has_changed = 0;
    *next_event = of_bits(EVENSTEP_INFINITY);
    if (get_states(instance, before, STATE_COUNT) != FMI_OK) return FMI_ERROR;
    const enum status status = handle_events(&now->model.state, &now->exchange, now->time);
    for (int i = 0; i < STATE_COUNT; i++) *has_changed |= before[i] != now->model.state.cells[i];
    *next_event = now->exchange.next_event;
    instance->is_shown = 0;
    return outcome_of(instance, status);
}
