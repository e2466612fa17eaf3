/* Saving and restoring. As bytes, a state is a snapshot and then a checksum, which also covers the token. */

enum { CHECKSUM_BYTES = 8 };

static int get_snapshot(struct instance *instance, void **saved) {
    if (!*saved) *saved = allocate(sizeof instance->now);
    if (!*saved) return refuse(instance, "There is no memory for a copy of the state.");
    *(struct snapshot *)*saved = instance->now;
    return FMI_OK;
}

static int set_snapshot(struct instance *instance, const void *saved) {
    if (!saved) return refuse(instance, "The saved state is null.");
    instance->now = *(const struct snapshot *)saved;
    instance->is_shown = 0;
    return FMI_OK;
}

static int free_snapshot(void **saved) {
    if (saved && *saved) release(*saved);
    if (saved) *saved = 0;
    return FMI_OK;
}

static int measure_snapshot(size_t *size) {
    *size = sizeof(struct snapshot) + CHECKSUM_BYTES;
    return FMI_OK;
}

/* Fowler, Noll and Vo's hash. */
static uint64_t checksum_of(const unsigned char *snapshot) {
    const uint64_t prime = UINT64_C(0x100000001b3);
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < sizeof TOKEN; i++) hash = (hash ^ (unsigned char)TOKEN[i]) * prime;
    for (size_t i = 0; i < sizeof(struct snapshot); i++) hash = (hash ^ snapshot[i]) * prime;
    return hash;
}

static int serialise(struct instance *instance, const void *saved, unsigned char *bytes, size_t size) {
    const size_t length = sizeof(struct snapshot);
    if (!saved || size < length + CHECKSUM_BYTES) return refuse(instance, "The state is null, or there is no room for it.");
    for (size_t i = 0; i < length; i++) bytes[i] = ((const unsigned char *)saved)[i];
    const uint64_t checksum = checksum_of(bytes);
    for (int i = 0; i < CHECKSUM_BYTES; i++) bytes[length + (size_t)i] = (unsigned char)(checksum >> 8 * i);
    return FMI_OK;
}

static int deserialise(struct instance *instance, const unsigned char *bytes, size_t size, void **saved) {
    const size_t length = sizeof(struct snapshot);
    uint64_t checksum = 0;
    for (int i = 0; size >= length + CHECKSUM_BYTES && i < CHECKSUM_BYTES; i++) checksum |= (uint64_t)bytes[length + (size_t)i] << 8 * i;
    if (size < length + CHECKSUM_BYTES || checksum != checksum_of(bytes)) return refuse(instance, "The saved state is damaged, or is from another FMU.");
    *saved = allocate(length);
    if (!*saved) return refuse(instance, "There is no memory for a copy of the state.");
    for (size_t i = 0; i < length; i++) ((unsigned char *)*saved)[i] = bytes[i];
    return FMI_OK;
}
