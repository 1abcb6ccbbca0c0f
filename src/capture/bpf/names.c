#include "capture/bpf/names.h"

#include <string.h>

G_STATIC_ASSERT((int)FAILED_EXEC == (int)CALL_EXEC && (int)FAILED_OPEN == (int)CALL_OPEN &&
                (int)FAILED_WRITE == (int)CALL_WRITE);

static void descend(GString *path, const char *name, gsize length)
{
    if (length == 2 && name[0] == '.' && name[1] == '.') {
        const char *slash = strrchr(path->str, '/');
        g_string_truncate(path, slash ? slash - path->str : 0);
    } else if (length > 1 || (length == 1 && name[0] != '.' && name[0] != '/')) {
        g_string_append_len(g_string_append_c(path, '/'), name, (gssize)length);
    }
}

char *names_join(const char *data, gsize text_size, gsize base_size)
{
    const char *base = data + text_size, *text_end = data + strnlen(data, text_size);
    GString *path = g_string_sized_new(text_size + base_size + 1);
    for (const char *end = base + base_size; end > base;) {
        const char *before = memrchr(base, '\0', --end - base), *name = before ? before + 1 : base;
        descend(path, name, end - name);
        end = name;
    }
    for (const char *name = data, *slash; name < text_end; name = slash + 1) {
        if (!(slash = memchr(name, '/', text_end - name)))
            slash = text_end;
        descend(path, name, slash - name);
    }
    return g_string_free(path->len ? path : g_string_append_c(path, '/'), FALSE);
}

void names_report_failure(const FileListener *listener, const struct failure_message *message)
{
    gboolean is_relative = !message->base_size && message->data[0] != '/';
    g_autofree char *path = is_relative ? g_strndup(message->data, message->text_size)
                                        : names_join(message->data, message->text_size, message->base_size);
    const struct identity *identity = &message->identity;
    FailedCallEvent event = {identity->head.group,
                             (gint64)(identity->head.time_ns / 1000),
                             identity->process,
                             message->call,
                             path,
                             (int)message->error,
                             (gint64)message->count};
    if (listener->failed_call)
        listener->failed_call(listener->context, &event);
}
