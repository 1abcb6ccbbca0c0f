/* libmicrohttpd, which is loaded on first use so that the command line starts without it and its TLS. */
#pragma once

#include <glib.h>
#include <microhttpd.h>

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result Outcome;
#else
typedef int Outcome;
#endif

/* clang-format off */
#define MHD_FUNCTIONS(each) \
    each(start_daemon) each(stop_daemon) each(suspend_connection) each(resume_connection) \
    each(get_connection_info) each(get_connection_values) each(lookup_connection_value) \
    each(create_response_from_buffer) each(add_response_header) each(queue_response) each(destroy_response)
/* clang-format on */

#define MHD_DECLARE(name) __typeof__ (&MHD_##name)(name);
typedef struct {
    MHD_FUNCTIONS(MHD_DECLARE)
} Mhd;

extern Mhd mhd;

gboolean mhd_load(GError **error);
