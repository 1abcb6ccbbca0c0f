#include "recorder/observer.h"

#include "recorder/observers/error_output.h"
#include "recorder/roster.h"

struct Observer {
    const ObserverType *type;
    void *self;
};

const ObserverType *const observer_types[] = {
    &budget_observer, &files_observer,   &health_observer,       &gpu_observer,
    &energy_observer, &network_observer, &error_output_observer, NULL,
};

gboolean observers_open(Roster *roster, const Config *config, CaptureSettings *capture, GError **error)
{
    Observer *next = roster->host.observers = g_new0(Observer, G_N_ELEMENTS(observer_types));
    for (const ObserverType *const *type = observer_types; *type; type++) {
        GError *failure = NULL;
        void *self = (*type)->open(roster, config, capture, &failure);
        if (failure) {
            g_propagate_error(error, failure);
            return FALSE;
        }
        if (self)
            *next++ = (Observer){*type, self};
    }
    return TRUE;
}

void observers_look(const Host *host)
{
    for (const Observer *observer = host->observers; observer && observer->type; observer++) {
        if (observer->type->look)
            observer->type->look(observer->self);
    }
}

void observers_tick(const Host *host, gint64 now_us)
{
    for (const Observer *observer = host->observers; observer && observer->type; observer++) {
        if (observer->type->tick)
            observer->type->tick(observer->self, now_us);
    }
}

void observers_sample(Stay *stay, SampleRecord *job_sample, gint64 time_us)
{
    for (const Observer *observer = stay->host->observers; observer && observer->type; observer++) {
        if (observer->type->sample)
            observer->type->sample(observer->self, stay, job_sample, time_us);
    }
}

void observers_report(Stay *stay, NodeTotalsRecord *totals, gboolean final)
{
    for (const Observer *observer = stay->host->observers; observer && observer->type; observer++) {
        if (observer->type->report)
            observer->type->report(observer->self, stay, totals, final);
    }
}

void observers_described(const Process *process, const ProcessEvent *event)
{
    for (const Observer *observer = process->stay->host->observers; observer && observer->type; observer++) {
        if (observer->type->described)
            observer->type->described(observer->self, process, event);
    }
}

void observers_run_ended(const Process *process, const RunEnd *end)
{
    for (const Observer *observer = process->stay->host->observers; observer && observer->type; observer++) {
        if (observer->type->run_ended)
            observer->type->run_ended(observer->self, process, end);
    }
}

void observers_leaving(Stay *stay)
{
    for (const Observer *observer = stay->host->observers; observer && observer->type; observer++) {
        if (observer->type->leaving)
            observer->type->leaving(observer->self, stay);
    }
}

void observers_forget(Stay *stay)
{
    for (const Observer *observer = stay->host->observers; observer && observer->type; observer++) {
        if (observer->type->forget)
            observer->type->forget(observer->self, stay);
    }
}

void observers_close(Host *host)
{
    for (const Observer *observer = host->observers; observer && observer->type; observer++)
        observer->type->close(observer->self);
    g_clear_pointer(&host->observers, g_free);
}
