/* Those that are particular to FMI 3. */

FMI(const char *, GetVersion)(void) { return "3.0"; }

FMI(void *, InstantiateModelExchange)(const char *name, const char *token, const char *resources, _Bool is_visible, _Bool is_logging, void *environment, plain_logger *logger) {
    (void)resources, (void)is_visible, (void)is_logging;
    return instantiate(name, token, 1, 0, logger, environment);
}

FMI(void *, InstantiateCoSimulation)(const char *name, const char *token, const char *resources, _Bool is_visible, _Bool is_logging, _Bool uses_events,
                                     _Bool may_return_early, const uint32_t *watched, size_t watched_count, void *environment, plain_logger *logger,
                                     void (*on_update)(void)) {
    (void)resources, (void)is_visible, (void)is_logging, (void)uses_events, (void)may_return_early, (void)watched, (void)watched_count, (void)on_update;
    return instantiate(name, token, 0, 0, logger, environment);
}

FMI(void *, InstantiateScheduledExecution)(void) { return 0; }

FMI(int, EnterInitializationMode)(struct instance *instance, _Bool has_tolerance, double tolerance, double start, _Bool has_end, double end) {
    (void)has_tolerance, (void)tolerance, (void)has_end, (void)end;
    return set_start_time(instance, start);
}

FMI(int, GetFloat64)(struct instance *instance, const uint32_t *references, size_t count, double *values, size_t value_count) {
    return count == value_count ? get_values(instance, references, count, values) : refuse(instance, "Each variable is one number.");
}

FMI(int, SetFloat64)(struct instance *instance, const uint32_t *references, size_t count, const double *values, size_t value_count) {
    return count == value_count ? set_values(instance, references, count, values) : refuse(instance, "Each variable is one number.");
}

FMI(int, DoStep)(struct instance *instance, double time, double length, _Bool will_not_go_back, _Bool *is_event_due, _Bool *ends_run,
                 _Bool *has_returned_early, double *reached) {
    const int status = step_onward(instance, time, length);
    (void)will_not_go_back;
    *is_event_due = 0;
    *ends_run = 0;
    *has_returned_early = 0;
    *reached = instance->now.time;
    return status;
}

FMI(int, GetContinuousStateDerivatives)(struct instance *instance, double *values, size_t count) { return get_derivatives(instance, values, count); }

FMI(int, GetNumberOfContinuousStates)(struct instance *instance, size_t *count) {
    *count = STATE_COUNT;
    return instance ? FMI_OK : FMI_ERROR;
}

FMI(int, GetNumberOfEventIndicators)(struct instance *instance, size_t *count) {
    *count = INDICATOR_COUNT;
    return instance ? FMI_OK : FMI_ERROR;
}

FMI(int, CompletedIntegratorStep)(struct instance *instance, _Bool will_not_go_back, _Bool *is_event_due, _Bool *ends_run) {
    (void)will_not_go_back;
    *is_event_due = needs_event(instance);
    *ends_run = 0;
    return FMI_OK;
}

FMI(int, UpdateDiscreteStates)(struct instance *instance, _Bool *needs_another_update, _Bool *ends_run, _Bool *have_nominals_changed,
                               _Bool *have_states_changed, _Bool *has_next_event, double *next_event) {
    int has_changed;
    const int status = update_events(instance, &has_changed, next_event);
    *needs_another_update = 0;
    *ends_run = 0;
    *have_nominals_changed = 0;
    *have_states_changed = has_changed;
    *has_next_event = is_finite(*next_event);
    return status;
}

FMI(int, GetFMUState)(struct instance *instance, void **saved) { return get_snapshot(instance, saved); }
FMI(int, SetFMUState)(struct instance *instance, void *saved) { return set_snapshot(instance, saved); }
FMI(int, FreeFMUState)(struct instance *instance, void **saved) { return (void)instance, free_snapshot(saved); }
FMI(int, SerializedFMUStateSize)(struct instance *instance, void *saved, size_t *size) {
    return (void)instance, (void)saved, measure_snapshot(size);
}
FMI(int, SerializeFMUState)(struct instance *instance, void *saved, unsigned char *bytes, size_t size) {
    return serialise(instance, saved, bytes, size);
}
FMI(int, DeserializeFMUState)(struct instance *instance, const unsigned char *bytes, size_t size, void **saved) {
    return deserialise(instance, bytes, size, saved);
}

DOES_NOTHING(EnterStepMode)
DOES_NOTHING(EvaluateDiscreteStates)
HAS_NO_VARIABLES(GetFloat32)
HAS_NO_VARIABLES(SetFloat32)
HAS_NO_VARIABLES(GetInt8)
HAS_NO_VARIABLES(SetInt8)
HAS_NO_VARIABLES(GetUInt8)
HAS_NO_VARIABLES(SetUInt8)
HAS_NO_VARIABLES(GetInt16)
HAS_NO_VARIABLES(SetInt16)
HAS_NO_VARIABLES(GetUInt16)
HAS_NO_VARIABLES(SetUInt16)
HAS_NO_VARIABLES(GetInt32)
HAS_NO_VARIABLES(SetInt32)
HAS_NO_VARIABLES(GetUInt32)
HAS_NO_VARIABLES(SetUInt32)
HAS_NO_VARIABLES(GetInt64)
HAS_NO_VARIABLES(SetInt64)
HAS_NO_VARIABLES(GetUInt64)
HAS_NO_VARIABLES(SetUInt64)
HAS_NO_VARIABLES(GetBinary)
HAS_NO_VARIABLES(SetBinary)
HAS_NO_VARIABLES(GetClock)
HAS_NO_VARIABLES(SetClock)
NOT_OFFERED(GetNumberOfVariableDependencies)
NOT_OFFERED(GetVariableDependencies)
NOT_OFFERED(GetAdjointDerivative)
NOT_OFFERED(EnterConfigurationMode)
NOT_OFFERED(ExitConfigurationMode)
NOT_OFFERED(GetIntervalDecimal)
NOT_OFFERED(GetIntervalFraction)
NOT_OFFERED(GetShiftDecimal)
NOT_OFFERED(GetShiftFraction)
NOT_OFFERED(SetIntervalDecimal)
NOT_OFFERED(SetIntervalFraction)
NOT_OFFERED(SetShiftDecimal)
NOT_OFFERED(SetShiftFraction)
NOT_OFFERED(GetOutputDerivatives)
NOT_OFFERED(ActivateModelPartition)
