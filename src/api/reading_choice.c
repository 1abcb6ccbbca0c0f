#include "api/reading_choice.h"

#include "base/error.h"

/* A step or task, unless the request wants each. */
static const char *named(const Request *request, const char *name)
{
    const char *text = request_text(request, name);
    return g_strcmp0(text, "all") == 0 ? NULL : text;
}

gboolean reading_choice_read(const Request *request, ReadingChoice *choice, GError **error)
{
    *choice = (ReadingChoice){.filter = SERIES_FILTER_INIT, .source = UNKNOWN};
    SeriesFilter *filter = &choice->filter;
    if (!request_read_selector(request, &choice->job, error) ||
        !request_word(request, "source", sample_source_names, &choice->source, error) ||
        !request_span(request, &filter->since_us, &filter->until_us, error) ||
        (named(request, "task") && !request_count(request, "task", &filter->task, error)))
        return FALSE;
    filter->node = request_text(request, "node");
    filter->step = named(request, "step");
    filter->subject = request_text(request, "subject");
    filter->kinds = request_text(request, "task")   ? SERIES_TASK
                    : request_text(request, "step") ? SERIES_STEP
                                                    : SERIES_JOB;
    if (choice->source == UNKNOWN)
        return !filter->subject ||
               fail(error, ERROR_USAGE, "--subject belongs to a source (add one, such as --source mount)");
    if (filter->kinds != SERIES_JOB)
        return fail(error, ERROR_USAGE, "a source has no steps or tasks (leave out --step and --task)");
    filter->kinds = SERIES_SOURCE(choice->source);
    return TRUE;
}

typedef struct {
    Choices nodes, steps, tasks, subjects;
    guint kinds;
} Survey;

static gboolean survey_series(void *context, G_GNUC_UNUSED const Job *job, const Series *series,
                              G_GNUC_UNUSED GError **error)
{
    Survey *survey = context;
    g_autofree char *task =
        series->task == UNKNOWN ? NULL : g_strdup_printf("%" G_GINT64_FORMAT, series->task);
    choices_offer(&survey->nodes, series->node);
    choices_offer(&survey->steps, series->step);
    choices_offer(&survey->tasks, task);
    choices_offer(&survey->subjects, series_kind(series) & survey->kinds ? series->subject : NULL);
    return TRUE;
}

gboolean reading_choice_check(const Request *request, const ReadingChoice *choice, GError **error)
{
    Survey survey = {{"node", choice->filter.node},
                     {"step", choice->filter.step},
                     {"task", named(request, "task")},
                     {"subject", choice->filter.subject},
                     choice->filter.kinds};
    SeriesFilter filter = SERIES_FILTER_INIT;
    filter.kinds = SERIES_JOB | SERIES_STEP | choice->filter.kinds;
    filter.without_rows = TRUE;
    gboolean sound = store_visit_series(request->store, request->viewer, &choice->job, &filter, survey_series,
                                        &survey, error);
    Choices *all[] = {&survey.nodes, &survey.steps, &survey.tasks, &survey.subjects};
    for (gsize i = 0; i < G_N_ELEMENTS(all); i++) {
        sound = sound && choices_check(all[i], request, "samples", error);
        choices_clear(all[i]);
    }
    return sound;
}
