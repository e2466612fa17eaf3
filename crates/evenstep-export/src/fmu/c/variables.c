/* A variable's value reference is its place in the table of these. */
struct variable {
    enum { OF_TIME, OF_PARAMETER, OF_INPUT, OF_OUTPUT, OF_SLOT, OF_STATE, OF_DERIVATIVE, OF_INDICATOR } kind;
    /* For a parameter or an output, its offset in the model. Otherwise its number among those of its kind. */
    size_t place;
};

struct input {
    size_t offset;
    double start;
    /* Whether each value that the host sets counts as one sample. */
    int is_sample;
    /* The ticks at which it is read, which for a sensor's sample are not all. */
    uint64_t period;
    uint64_t phase;
};
