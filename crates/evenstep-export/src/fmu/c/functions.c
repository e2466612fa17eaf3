/* The standard's functions, first those that both versions have alike. To link several FMUs into one program,
 * define FMI2_FUNCTION_PREFIX or FMI3_FUNCTION_PREFIX for each. */

#if EVENSTEP_FMI == 2 && defined(FMI2_FUNCTION_PREFIX)
#define EVENSTEP_PREFIX EVENSTEP_JOIN(FMI2_FUNCTION_PREFIX, fmi2)
#elif EVENSTEP_FMI == 3 && defined(FMI3_OVERRIDE_FUNCTION_PREFIX) && defined(FMI3_ACTUAL_FUNCTION_PREFIX)
#define EVENSTEP_PREFIX EVENSTEP_JOIN(FMI3_ACTUAL_FUNCTION_PREFIX, fmi3)
#elif EVENSTEP_FMI == 3 && !defined(FMI3_OVERRIDE_FUNCTION_PREFIX) && defined(FMI3_FUNCTION_PREFIX)
#define EVENSTEP_PREFIX EVENSTEP_JOIN(FMI3_FUNCTION_PREFIX, fmi3)
#else
#define EVENSTEP_PREFIX EVENSTEP_JOIN(fmi, EVENSTEP_FMI)
#endif
#define FMI(result, name) EVENSTEP_EXPORT result EVENSTEP_JOIN(EVENSTEP_PREFIX, name)

/* Hosts look up every function, whatever the FMU offers. These read none of their later arguments. */
#define NOT_OFFERED(name) \
    FMI(int, name)(struct instance *instance) { return refuse(instance, "This FMU does not offer " #name "."); }
#define HAS_NO_VARIABLES(name)                                                            \
    FMI(int, name)(struct instance *instance, const uint32_t *references, size_t count) { \
        (void)references;                                                                 \
        return count == 0 ? FMI_OK : refuse(instance, "All variables are doubles.");      \
    }
#define DOES_NOTHING(name) \
    FMI(int, name)(struct instance *instance) { return instance ? FMI_OK : FMI_ERROR; }

FMI(void, FreeInstance)(struct instance *instance) {
    if (instance) release(instance);
}
FMI(int, ExitInitializationMode)(struct instance *instance) { return start_running(instance); }
FMI(int, Reset)(struct instance *instance) { return reset(instance); }
FMI(int, SetTime)(struct instance *instance, double time) { return set_time(instance, time); }
FMI(int, SetContinuousStates)(struct instance *instance, const double *states, size_t count) { return set_states(instance, states, count); }
FMI(int, GetContinuousStates)(struct instance *instance, double *states, size_t count) { return get_states(instance, states, count); }
FMI(int, GetEventIndicators)(struct instance *instance, double *values, size_t count) { return get_indicators(instance, values, count); }
FMI(int, GetNominalsOfContinuousStates)(struct instance *instance, double *values, size_t count) { return get_nominals(instance, values, count); }

DOES_NOTHING(SetDebugLogging)
DOES_NOTHING(Terminate)
DOES_NOTHING(EnterEventMode)
DOES_NOTHING(EnterContinuousTimeMode)
NOT_OFFERED(GetDirectionalDerivative)
HAS_NO_VARIABLES(GetBoolean)
HAS_NO_VARIABLES(SetBoolean)
HAS_NO_VARIABLES(GetString)
HAS_NO_VARIABLES(SetString)
