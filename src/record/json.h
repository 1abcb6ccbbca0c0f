/* Bytes in JSON. A value that is not UTF-8 is a readable string under NAME, beside its exact bytes under
 * NAME_base64. For a list, both are arrays. Unknown is null. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

void json_put_text(json_t *object, const char *name, const char *text);
void json_put_bytes(json_t *object, const char *name, GBytes *bytes);
void json_put_list(json_t *object, const char *name, GBytes *list);
void json_put_number(json_t *object, const char *name, gint64 number);

/* Each adds an empty value and returns it, still owned by its parent. */
json_t *json_put_object(json_t *object, const char *name);
json_t *json_put_array(json_t *object, const char *name);
json_t *json_add_object(json_t *array);

/* The reverse of json_put_text and its like. Each returns NULL, or UNKNOWN, for a value that is absent or of
 * another type. */
char *json_dup_text(const json_t *object, const char *name);
GBytes *json_dup_bytes(const json_t *object, const char *name);
GBytes *json_dup_list(const json_t *object, const char *name);
gint64 json_get_number(const json_t *object, const char *name);

/* The readable string, which the object owns, or NULL. */
const char *json_get_text(const json_t *object, const char *name);
