#include "capture/capture.h"

#include "capture/preload/drop_directory.h"

const ConfigKey capture_keys[] = {
    {"capture", "source", CONFIG_CHOICE, "auto", "auto bpf procfs"},
    {"capture", "software", CONFIG_BOOLEAN, "yes"},
    {"capture", "drop_directory", CONFIG_TEXT, DROP_DEFAULT_DIRECTORY},
    {0},
};

/* The best first. */
static const CaptureType *const capture_types[] = {&bpf_capture, &procfs_capture};

ProcessEvent process_event_new(EventType type)
{
    return (ProcessEvent){
        .type = type,
        .uid = UNKNOWN,
        .usage = USAGE_UNKNOWN,
        .delays = DELAYS_UNKNOWN,
        .memory = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
        .threads = UNKNOWN,
        .processor = UNKNOWN,
        .sender.uid = UNKNOWN,
    };
}

static gint oldest_first(gconstpointer a, gconstpointer b)
{
    ProcessId first = ((const ProcessEvent *)a)->process, second = ((const ProcessEvent *)b)->process;
    return (first > second) - (first < second);
}

void capture_report_sweep(const CaptureListener *listener, GArray *events)
{
    g_array_sort(events, oldest_first);
    for (guint i = 0; i < events->len; i++)
        listener->process(listener->context, &g_array_index(events, ProcessEvent, i));
}

gboolean capture_open(Capture *capture, const Config *config, const CaptureSettings *settings, GError **error)
{
    const char *wanted = config_text(config, "capture", "source");
    CaptureSettings completed = *settings;
    completed.drop_directory = config_text(config, "capture", "drop_directory");
    g_autoptr(GError) failure = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(capture_types); i++) {
        const CaptureType *type = capture_types[i];
        if (!g_str_equal(wanted, "auto") && !g_str_equal(wanted, type->name))
            continue;
        g_autofree char *passed_over = failure ? g_strdup(failure->message) : NULL;
        g_clear_error(&failure);
        void *source = type->open(&completed, &failure);
        if (source && type->exact && !settings->launched)
            drop_directory_remove_stale(completed.drop_directory);
        if (source) {
            *capture = (Capture){type, source, type->counter && type->counter(source),
                                 g_steal_pointer(&passed_over)};
            gboolean hides_processes = FALSE;
            capture->lack = type->describe_lack ? type->describe_lack(source, &hides_processes) : NULL;
            capture->sees_all = type->exact && !hides_processes;
            return TRUE;
        }
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

void capture_close(Capture *capture)
{
    if (capture->source)
        capture->type->close(capture->source);
    g_free(capture->passed_over);
    g_free(capture->lack);
    *capture = (Capture){0};
}
