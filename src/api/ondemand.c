#include "api/ondemand.h"

/* An app is the site's, its developer's, or shared by a user. What follows its name is a variant of it. */
#define APP "(?:sys|dev|usr/[^/]+)/([^/]+)"

/* A site may keep each cluster's sessions in a directory of its own. */
#define SESSION_PATH "/batch_connect/(?:[^/]+/)??" APP "/(?:[^/]+/)*output/"
#define COMPOSER_PATH "/sys/(myjobs)/projects/"
#define SESSION_NAME "^(?:[^/]+/)?(?:sys|dev)/dashboard/" APP

static char *capture(const GRegex *regex, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

char *ondemand_app(const JobStateRecord *state)
{
    static GRegex *in_path, *in_name;
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        in_path = g_regex_new("(?|" SESSION_PATH "|" COMPOSER_PATH ")", G_REGEX_RAW, 0, NULL);
        in_name = g_regex_new(SESSION_NAME, G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&ready, 1);
    }
    char *app = capture(in_name, state->name);
    app = app ? app : capture(in_path, state->directory);
    return app ? app : capture(in_path, state->stdout_path);
}
