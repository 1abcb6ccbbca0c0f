#include "insight/finding.h"

#define FINDING_NAME(name, text, kind) text,
const char *const finding_code_names[] = {FINDING_CODES(FINDING_NAME) NULL};
const char *const finding_kind_names[] = {"failure", "waste", "note", NULL};

FindingKind finding_code_kind(FindingCode code)
{
#define FINDING_KIND(name, text, kind) FINDING_##kind,
    static const FindingKind kinds[] = {FINDING_CODES(FINDING_KIND)};
    return kinds[code];
}

static void finding_free(void *data)
{
    Finding *finding = data;
    g_free(finding->summary);
    g_free(finding->evidence);
    g_free(finding->advice);
    g_free(finding->node);
    g_free(finding->executable);
    g_free(finding->subject);
    g_free(finding->request);
    g_free(finding);
}

Finding *findings_add(Findings *findings, FindingCode code)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){code, .pid = UNKNOWN, .time_us = UNKNOWN, .wasted_core_us = UNKNOWN,
                         .wasted_gpu_us = UNKNOWN};
    g_ptr_array_add(findings, finding);
    return finding;
}

static int compare_kinds(const void *a, const void *b)
{
    const Finding *const *first = a, *const *second = b;
    return (int)finding_code_kind((*first)->code) - (int)finding_code_kind((*second)->code);
}

Findings *findings_for(const Case *subject)
{
    Findings *findings = g_ptr_array_new_with_free_func(finding_free);
    examine_failures(subject, findings);
    examine_directives(subject, findings);
    examine_waste(subject, findings);
    g_ptr_array_sort(findings, compare_kinds); /* which is stable */
    return findings;
}
