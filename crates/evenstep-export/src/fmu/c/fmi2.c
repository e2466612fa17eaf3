/* Those that are particular to FMI 2. */

/* Its `fmi2CallbackFunctions`. The three in the middle manage memory and signal the end of a step. */
struct callbacks {
    logger *logger;
    void (*unused[3])(void);
    void *environment;
};

/* Its `fmi2EventInfo`. */
struct event_info {
    int needs_another_update;
    int ends_run;
    int have_nominals_changed;
    int have_states_changed;
    int has_next_event;
    double next_event;
};

enum { MODEL_EXCHANGE = 0, FMI_DISCARD = 2 };

FMI(const char *, GetVersion)(void) { return "2.0"; }
FMI(const char *, GetTypesPlatform)(void) { return "default"; }

FMI(void *, Instantiate)(const char *name, int kind, const char *token, const char *resources, const struct callbacks *callbacks, int is_visible, int is_logging) {
    (void)resources, (void)is_visible, (void)is_logging;
    return instantiate(name, token, kind == MODEL_EXCHANGE, callbacks ? callbacks->logger : 0, 0, callbacks ? callbacks->environment : 0);
}

FMI(int, SetupExperiment)(struct instance *instance, int has_tolerance, double tolerance, double start, int has_end, double end) {
    (void)has_tolerance, (void)tolerance, (void)has_end, (void)end;
    return set_start_time(instance, start);
}

FMI(int, GetReal)(struct instance *instance, const uint32_t *references, size_t count, double *values) {
    return get_values(instance, references, count, values);
}

FMI(int, SetReal)(struct instance *instance, const uint32_t *references, size_t count, const double *values) {
    return set_values(instance, references, count, values);
}

FMI(int, DoStep)(struct instance *instance, double time, double length, int will_not_go_back) {
    (void)will_not_go_back;
    return step_onward(instance, time, length);
}

FMI(int, GetDerivatives)(struct instance *instance, double *values, size_t count) { return get_derivatives(instance, values, count); }

FMI(int, CompletedIntegratorStep)(struct instance *instance, int will_not_go_back, int *is_event_due, int *ends_run) {
    (void)will_not_go_back;
    *is_event_due = needs_event(instance);
    *ends_run = 0;
    return FMI_OK;
}

FMI(int, NewDiscreteStates)(struct instance *instance, struct event_info *info) {
    const int status = update_events(instance, &info->have_states_changed, &info->next_event);
    info->needs_another_update = 0;
    info->ends_run = 0;
    info->have_nominals_changed = 0;
    info->has_next_event = is_finite(info->next_event);
    return status;
}

FMI(int, GetFMUstate)(struct instance *instance, void **saved) { return get_snapshot(instance, saved); }
FMI(int, SetFMUstate)(struct instance *instance, void *saved) { return set_snapshot(instance, saved); }
FMI(int, FreeFMUstate)(struct instance *instance, void **saved) { return (void)instance, free_snapshot(saved); }
FMI(int, SerializedFMUstateSize)(struct instance *instance, void *saved, size_t *size) {
    return (void)instance, (void)saved, measure_snapshot(size);
}
FMI(int, SerializeFMUstate)(struct instance *instance, void *saved, unsigned char *bytes, size_t size) {
    return serialise(instance, saved, bytes, size);
}
FMI(int, DeSerializeFMUstate)(struct instance *instance, const unsigned char *bytes, size_t size, void **saved) {
    return deserialise(instance, bytes, size, saved);
}

/* The standard's answer for a status that an FMU does not have. */
#define HAS_NO_STATUS(name) \
    FMI(int, name)(struct instance *instance) { return instance ? FMI_DISCARD : FMI_ERROR; }

HAS_NO_STATUS(GetStatus)
HAS_NO_STATUS(GetRealStatus)
HAS_NO_STATUS(GetIntegerStatus)
HAS_NO_STATUS(GetBooleanStatus)
HAS_NO_STATUS(GetStringStatus)
DOES_NOTHING(EnterInitializationMode)
HAS_NO_VARIABLES(GetInteger)
HAS_NO_VARIABLES(SetInteger)
NOT_OFFERED(SetRealInputDerivatives)
NOT_OFFERED(GetRealOutputDerivatives)
NOT_OFFERED(CancelStep)
