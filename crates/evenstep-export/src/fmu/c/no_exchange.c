/* This model has no model exchange, so no instance reaches these. */

struct exchange {
    double next_event;
};

static void begin_exchange(struct exchange *exchange) { (void)exchange; }
static void note_new_input(struct exchange *exchange) { (void)exchange; }

static void find_derivatives(run_type *run, const struct exchange *exchange, double t, double *derivatives) {
    (void)run, (void)exchange, (void)t, (void)derivatives;
}

static void find_indicators(run_type *run, const struct exchange *exchange, double t, double *indicators) {
    (void)run, (void)exchange, (void)t, (void)indicators;
}

static int complete_host_move(run_type *run, struct exchange *exchange, double t) {
    (void)run, (void)exchange, (void)t;
    return 0;
}

static enum status handle_events(run_type *run, struct exchange *exchange, double t) {
    (void)run, (void)exchange, (void)t;
    return DONE;
}
