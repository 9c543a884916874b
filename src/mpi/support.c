#include "mpi/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 4096 };

const weft_services_ *wf_services(void)
{
    return weft_extension_services(WEFT_EXTENSION_VERSION_);
}

void wf_mpi_set_message(const char *format, ...)
{
    char text[MESSAGE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)wf_services()->fail(WEFT_ERR_INVALID, text);
}

weft_status wf_mpi_prefix_message(const char *function, weft_status status)
{
    if (status != WEFT_OK && wf_services())
        wf_mpi_set_message("%s: %s", function, weft_error());
    return status;
}

weft_status wf_mpi_list_grow(void *items, size_t *capacity, size_t item_size)
{
    void *memory = NULL;
    memcpy((void *)&memory, items, sizeof memory);
    const size_t more = 2 * *capacity + 4;
    memory = realloc(memory, more * item_size);
    if (!memory)
        return wf_mpi_no_memory();
    memcpy(items, (void *)&memory, sizeof memory);
    *capacity = more;
    return WEFT_OK;
}
