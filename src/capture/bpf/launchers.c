#include "capture/bpf/launchers.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "capture/proc_reader.h"

G_STATIC_ASSERT(LINEAGE_BIT == LINEAGE_GROUPS);
G_STATIC_ASSERT((int)ROLE_LAUNCHER == (int)KIN_LAUNCHER && (int)ROLE_HELPER == (int)KIN_HELPER &&
                (int)ROLE_JOB == (int)KIN_JOB);

/* The second finds what was forked and orphaned during the first, and what a job's marks have told since. */
enum {
    ADOPTION_ROUNDS = 2
};

#define MAP(launchers, name) bpf_map__fd((launchers)->files->hooks->maps.name)

static void offer_for_adoption(const Launchers *launchers, const Kin *kin)
{
    if (kin->role == KIN_LAUNCHER)
        bpf_map_update_elem(MAP(launchers, groups), &kin->group, &(struct group){0}, BPF_NOEXIST);
    bpf_map_update_elem(MAP(launchers, adoptions), &kin->process, &(struct descendant){kin->group, kin->role},
                        BPF_ANY);
}

void launchers_adopt(const Launchers *launchers, void (*sweep)(void *source), void *source)
{
    for (int round = 0; round < ADOPTION_ROUNDS; round++) {
        lineages_search(launchers->lineages);
        g_autoptr(GArray) found = lineages_list(launchers->lineages);
        if (found->len == 0)
            return;
        for (guint i = 0; i < found->len; i++)
            offer_for_adoption(launchers, &g_array_index(found, Kin, i));
        launchers->files->hooks->bss->adopting = 1;
        sweep(source);
        launchers->files->hooks->bss->adopting = 0;
        for (guint i = 0; i < found->len; i++)
            bpf_map_delete_elem(MAP(launchers, adoptions), &g_array_index(found, Kin, i).process);
        file_hooks_announce_change(launchers->files);
    }
}

gboolean launchers_add(const Launchers *launchers, GroupId group, const Program *program)
{
    if (lineages_add(launchers->lineages, lineage_launcher(group), program))
        return TRUE;
    bpf_map_delete_elem(MAP(launchers, groups), &group);
    file_hooks_announce_change(launchers->files);
    return FALSE;
}

void launchers_recover(const Launchers *launchers, GroupId group)
{
    if (lineages_has(launchers->lineages, group))
        return;
    g_autoptr(Description) description = proc_describe(lineage_launcher(group));
    if (description)
        launchers_add(launchers, group, &description->program);
}

void launchers_end(const Launchers *launchers, const GArray *groups)
{
    for (guint i = 0; i < groups->len; i++) {
        GroupId key = g_array_index(groups, GroupId, i);
        struct group group;
        if (bpf_map_lookup_elem(MAP(launchers, groups), &key, &group) == 0 && !group.removed_ns) {
            group.removed_ns = clock_boot_us() * 1000;
            bpf_map_update_elem(MAP(launchers, groups), &key, &group, BPF_EXIST);
        }
        lineages_end(launchers->lineages, key);
    }
}

/* A key that goes meanwhile starts the listing over, so its length is bounded. */
void launchers_tidy(const Launchers *launchers)
{
    int map = MAP(launchers, descendants);
    guint64 next;
    gboolean more = bpf_map_get_next_key(map, NULL, &next) == 0;
    for (int left = MOST_DESCENDANTS; more && left > 0; left--) {
        guint64 key = next;
        struct descendant descendant;
        more = bpf_map_get_next_key(map, &key, &next) == 0;
        if (bpf_map_lookup_elem(map, &key, &descendant) == 0 &&
            bpf_map_lookup_elem(MAP(launchers, groups), &descendant.group, &(struct group){0}) != 0)
            bpf_map_delete_elem(map, &key);
    }
}
