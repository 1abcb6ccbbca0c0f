#include "scheduler/htcondor/attributes.h"

#include <string.h>

#define PRIVATE_PREFIX "_condor_priv"

static const char left_out[] =
    /* Whoever has one of these can take over the slot or the job's files. */
    "Capability ChildClaimIds ClaimId ClaimIdList ClaimIds PairedClaimId PublicClaimId PublicClaimIds "
    "TransferKey "
    /* Arguments and variables have their own rules of redaction. */
    "Args Arguments Env EnvDelim Environment Err GlobalJobId Out ProcId "
    /* The schedd's own */
    "ActivationDuration ActivationExecutionDuration ActivationSetupDuration ActivationTeardownDuration "
    "AutoClusterAttrs AutoClusterId BytesRecvd BytesSent ClusterId CommittedSlotTime CommittedSuspensionTime "
    "CommittedTime CompletionDate CumulativeRemoteSysCpu CumulativeRemoteUserCpu CumulativeSlotTime "
    "CumulativeSuspensionTime CurrentHosts DiskUsage_RAW EnteredCurrentStatus ExecutableSize_RAW "
    "ExitBySignal "
    "ExitCode ExitSignal ExitStatus ImageSize_RAW JobCurrentStartDate JobCurrentStartExecutingDate "
    "JobFinishedHookDone JobLastStartDate JobRunCount JobStartDate JobStatus LastJobLeaseRenewal "
    "LastJobStatus "
    "LastMatchTime LastPublicClaimId LastRejMatchReason LastRejMatchTime LastRemoteHost "
    "LastRemoteWallClockTime "
    "LastSuspensionTime LastVacateTime MyType NumCkpts NumCkpts_RAW NumJobCompletions NumJobMatches "
    "NumJobStarts "
    "NumRestarts NumShadowStarts NumSystemHolds OrigMaxHosts QDate RemoteHost RemoteSlotID RemoteSysCpu "
    "RemoteUserCpu RemoteWallClockTime ResidentSetSize_RAW ShadowBday StartdIpAddr StartdPrincipal "
    "TargetType "
    "TotalSuspensions";

gboolean attributes_include(const char *name)
{
    static GHashTable *index;
    return !classad_name_is_among(name, left_out, &index) &&
           g_ascii_strncasecmp(name, PRIVATE_PREFIX, strlen(PRIVATE_PREFIX)) != 0;
}

static gboolean append(void *name, void *expression, void *list)
{
    if (attributes_include(name))
        g_string_append_printf(list, "%c%s=%s%c", ATTRIBUTE_MARK, (char *)name, (char *)expression, '\0');
    return FALSE;
}

gboolean attributes_append(GString *list, const ClassAd *ad)
{
    return classad_list(ad, append, list);
}
