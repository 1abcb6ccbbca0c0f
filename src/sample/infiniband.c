#include <unistd.h>

#include "base/files.h"
#include "sample/traffic.h"

#define CLASS "sys/class/infiniband"

static const char *const names[] = {"port_rcv_data", "port_xmit_data", "port_rcv_packets",
                                    "port_xmit_packets", "port_rcv_errors"};

static gboolean is_down(const char *port)
{
    g_autofree char *path = g_build_filename(port, "state", NULL);
    char state[32];
    file_read_small(AT_FDCWD, path, state, sizeof state);
    return g_str_has_prefix(state, "1:");
}

/* Older drivers keep 32 bits in counters/, and 64 in counters_ext/. */
static void read_port(const char *port, TrafficRow *row)
{
    for (gsize i = 0; row && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *wide = g_strconcat(port, "/counters_ext/", names[i], "_64", NULL);
        g_autofree char *plain = g_strconcat(port, "/counters/", names[i], NULL);
        row->values[i] = counter_read(access(wide, F_OK) == 0 ? wide : plain, NULL);
    }
}

static void read_ports(const char *root, GPtrArray *rows)
{
    g_autofree char *class = g_build_filename(root, CLASS, NULL);
    g_autoptr(GDir) devices = g_dir_open(class, 0, NULL);
    for (const char *device; devices && (device = g_dir_read_name(devices));) {
        g_autofree char *directory = g_build_filename(class, device, "ports", NULL);
        g_autoptr(GDir) ports = g_dir_open(directory, 0, NULL);
        for (const char *number; ports && (number = g_dir_read_name(ports));) {
            g_autofree char *port = g_build_filename(directory, number, NULL);
            g_autofree char *subject = g_build_filename(device, number, NULL);
            if (!is_down(port))
                read_port(port, traffic_add_row(rows, subject, subject));
        }
    }
}

/* Data is counted in words of four bytes. */
const TrafficType infiniband_traffic = {
    SOURCE_INFINIBAND,
    {CLASS},
    {{METRIC_RECEIVED_BYTES, 4},
     {METRIC_SENT_BYTES, 4},
     {METRIC_RECEIVED_PACKETS, 1},
     {METRIC_SENT_PACKETS, 1},
     {METRIC_ERRORS, 1}},
    read_ports,
};
