/* Reads the hooks' messages that name a file as its process did. */
#pragma once

#include "capture/bpf/count_messages.h"
#include "capture/file_event.h"

/* Joins a message's text and the directory that follows it, and resolves "." and ".." by the text alone. */
char *names_join(const char *data, gsize text_size, gsize base_size);

void names_report_failure(const FileListener *listener, const struct failure_message *message);
