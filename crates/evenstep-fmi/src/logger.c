/* FMI 2's logger takes a format and its arguments, and Rust cannot define such a function. */

#include <stdarg.h>
#include <stdio.h>

/* The first field of the `Log` in log.rs. */
typedef void receiver(void *log, int status, const char *category, const char *message);

void evenstep_fmi2_logger(void *log, const char *instance, int status, const char *category, const char *format, ...) {
    char message[1024] = "";
    va_list arguments;
    (void)instance;
    if (!log || !format) return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (*(receiver **)log)(log, status, category, message);
}
