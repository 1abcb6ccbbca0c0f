/* What to do at the end of each kind of call, whichever hook has seen it. `result` is set. */
#pragma once

#include "counts.bpf.h"
#include "failures.bpf.h"

/* A name that the process wrote, and the descriptor of the directory that it starts from. */
struct text {
    int directory;
    __u64 address;
    int in_kernel;
};

static __always_inline int aim_at_name(struct call *call, struct text text)
{
    return aim_at_text(call->slot, text.directory, text.address, text.in_kernel);
}

static __always_inline int found_no_room(const struct call *call)
{
    return call->result == -ENOSPC || call->result == -EDQUOT;
}

static __always_inline void take_read(struct call *call, struct file *file, __s64 offset)
{
    call->offset = offset;
    if (aim_at_file(call, file) && !call->is_directory)
        count_call(call->slot, KIND_READ);
}

/* A write, or a KIND_METADATA call such as fsync, which is where NFS says that a write has failed. */
static __always_inline void take_change(struct call *call, struct file *file, int kind, int counted)
{
    if (!aim_at_file(call, file))
        return;
    if (found_no_room(call))
        keep_failure(call->slot, FAILED_WRITE);
    if (counted)
        count_call(call->slot, kind);
}

/* An error is taken for the writing side's, and so is the time, unless that side is no file. */
static __always_inline void take_transfer(struct call *call, struct file *from, __s64 end, struct file *to,
                                          int counted)
{
    take_change(call, to, KIND_WRITE, counted);
    if ((BPF_CORE_READ(to, f_inode, i_mode) & S_IFMT) == S_IFREG)
        call->io_ns = 0;
    if (counted && call->result >= 0)
        take_read(call, from, end < 0 ? end : end - call->result);
}

static __always_inline void take_open(struct call *call, struct file *file, struct text text)
{
    if (endings[0].mask)
        note_open((void *)bpf_get_current_task(), call->group, file);
    if (!is_counted(call))
        return;
    if (call->searching)
        end_search(call->slot, text.address, text.in_kernel);
    call->searching = call->last_file.fingerprint = 0;
    if (aim_at_file(call, file))
        count_call(call->slot, KIND_OPEN);
}

/* Looking for the translation of an error message is the last thing that many a failing program does. */
static __always_inline int is_translation(const struct call *call)
{
    __u64 size = call->name.text_size;
    const char *end = call->data + ((size - 3) & (TEXT_BYTES - 1));
    return size > 3 && end[0] == '.' && end[1] == 'm' && end[2] == 'o';
}

static __always_inline void take_failed_open(struct call *call, struct text text)
{
    int counted = is_counted(call);
    if (!counting || call->result <= -FIRST_RESTART || (!counted && call->result == -ENOENT) ||
        aim_at_name(call, text) <= 0)
        return;
    call->searching = 1;
    if (!is_translation(call))
        keep_failure(call->slot, found_no_room(call) ? FAILED_WRITE : FAILED_OPEN);
    if (counted)
        count_call(call->slot, KIND_OPEN);
}

static __always_inline void take_failed_exec(struct call *call, struct text text)
{
    if (counting && call->result > -FIRST_RESTART && aim_at_name(call, text) > 0)
        keep_failure(call->slot, FAILED_EXEC);
}

/* A call on a name counts for the directory, so that looking at many files names none. */
static __always_inline int aim_at_named(struct call *call, struct text text)
{
    int size = text.address ? aim_at_name(call, text) : 0;
    return size > 0 ? aim_at_directory(call) : size == 0 && aim_at_file(call, file_of(text.directory));
}

/* The dynamic loader marks all its mappings of a library with MAP_DENYWRITE. */
static __always_inline int mapping_matters(__u64 protection, __u64 flags)
{
    if (flags & MAP_ANONYMOUS)
        return 0;
    return protection & PROT_EXEC ? endings[0].mask != 0 : counting && !(flags & MAP_DENYWRITE);
}

static __always_inline void take_mapping(struct call *call, struct file *file, __u64 protection)
{
    if (protection & PROT_EXEC)
        note_library((void *)bpf_get_current_task(), call->group, file);
    else if (is_counted(call) && aim_at_file(call, file))
        count_call(call->slot, KIND_MAP);
}
