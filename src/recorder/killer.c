#include "recorder/killer.h"

static const char *find_executable(const Tracker *tracker, const Stay *stay, ProcessId id)
{
    const Process *process = tracker_find(tracker, id);
    if (process)
        return process->stay == stay ? process_executable(process) : NULL;
    for (guint back = 1; back <= MIN(stay->recent_end_count, RECENT_ENDS); back++) {
        guint slot = (stay->recent_end_count - back) % RECENT_ENDS;
        if (stay->recent_ends[slot].process == id)
            return stay->recent_ends[slot].executable;
    }
    return NULL;
}

void killer_name(const Tracker *tracker, const Process *victim, const SignalSender *sender, RunEnd *end)
{
    if (sender->kind != SENDER_PROCESS) {
        if (sender->kind != SENDER_UNKNOWN)
            end->killer = sender->kind == SENDER_KERNEL ? KILLER_KERNEL : KILLER_OUT_OF_MEMORY;
        return;
    }
    const char *executable = find_executable(tracker, victim->stay, sender->process);
    const Membership *membership = tracker_find_group(tracker, sender->group);
    end->killer_uid = sender->uid;
    if (executable) {
        end->killer = sender->process == victim->id ? KILLER_SELF : KILLER_JOB;
        end->killer_pid = process_id_pid(sender->process);
        end->killer_executable = executable;
    } else if (!membership || membership->stay != victim->stay) {
        end->killer = KILLER_OUTSIDE;
    } else {
        end->killer = sender->uid == 0 && victim->stay->scheduler ? KILLER_SCHEDULER : KILLER_JOB;
    }
}
