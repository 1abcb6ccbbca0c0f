/* Finds out which file or directory a call is about, and on which file system. */
#pragma once

#include "call.bpf.h"

#define EACH_BYTE 0x0101010101010101ULL

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 16384);
    __type(key, struct mount_key);
    __type(value, struct mount_value);
} known_mounts SEC(".maps");

/* The name's hash tells files apart whose entry's memory and inode's number are both used again. */
static __always_inline __u64 place_of(struct vfsmount *mount, struct dentry *entry)
{
    return mix(mix((__u64)mount, (__u64)entry), BPF_CORE_READ(entry, d_name.hash));
}

static __always_inline void aim_at_subject(struct call *call, struct vfsmount *mount, struct dentry *entry,
                                           __u64 subject, int is_directory)
{
    call->mount = mount;
    call->entry = entry;
    call->subject = subject;
    call->is_directory = is_directory;
    call->has_text = call->device = 0;
}

static __always_inline void aim_at(struct call *call, struct vfsmount *mount, struct dentry *entry,
                                   struct inode *inode, int is_directory)
{
    aim_at_subject(call, mount, entry, mix(place_of(mount, entry), BPF_CORE_READ(inode, i_ino)),
                   is_directory);
}

/* Returns 0 for anything but a regular file or a directory. */
static __noinline int aim_at_file(struct call *call, struct file *file)
{
    void *path[2]; /* a mount and an entry, in every kernel */
    read_kernel(path, sizeof path, __builtin_preserve_access_index(&file->f_path));
    __u64 place = place_of(path[0], path[1]), fingerprint = mix(place, (__u64)file) | 1;
    if (fingerprint != call->last_file.fingerprint) {
        struct inode *inode = BPF_CORE_READ(file, f_inode);
        int type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
        call->last_file.fingerprint = fingerprint;
        call->last_file.is_directory = type == S_IFDIR;
        call->last_file.subject =
            type == S_IFREG || type == S_IFDIR ? mix(place, BPF_CORE_READ(inode, i_ino)) : 0;
    }
    call->file = file;
    aim_at_subject(call, path[0], path[1], call->last_file.subject, call->last_file.is_directory);
    return call->subject != 0;
}

/* Turns from a name to the directory that holds it. */
static __noinline int aim_at_directory(struct call *call)
{
    struct dentry *entry = call->entry, *parent = BPF_CORE_READ(entry, d_parent);
    struct vfsmount *mount = call->mount;
    if (call->has_text) {
        call->subject = call->directory_hash;
        call->name.text_size = call->slash_at;
    } else if (entry != BPF_CORE_READ(mount, mnt_root)) {
        aim_at(call, mount, parent, BPF_CORE_READ(parent, d_inode), 1);
    } else {
        return 0;
    }
    return call->is_directory = 1;
}

/* Hashes the text in `data` as a whole, up to its last slash, and after that, a word at a time. */
static __always_inline void hash_text(struct call *call, __u64 size, __u64 hash)
{
    const __u64 low_bits = 0x7f * EACH_BYTE;
    volatile struct call *kept = call; /* so that the verifier need not follow where the slashes are */
    kept->slash_at = kept->slash_word = kept->slash_bits = 0;
    kept->directory_hash = hash;
    for (__u64 at = 0; at < TEXT_BYTES && at < size; at += sizeof(__u64)) {
        __u64 word = *(__u64 *)(call->data + at), other = word ^ '/' * EACH_BYTE;
        __u64 slashes = ~(((other & low_bits) + low_bits) | other | low_bits);
        if (slashes) {
            kept->slash_at = at;
            kept->slash_word = word;
            kept->slash_bits = slashes;
            kept->directory_hash = hash;
        }
        hash = mix(hash, word);
    }
    __u64 before = kept->slash_bits >> 7;
    before |= before >> 8;
    before |= before >> 16;
    before |= before >> 32;
    kept->slash_at += before * EACH_BYTE >> 56;
    call->directory_hash = mix(mix(kept->directory_hash, kept->slash_word & before * 0xff), 1);
    call->text_hash = hash;
    __u64 *name = (__u64 *)(call->data + (kept->slash_at & (TEXT_BYTES - 1)));
    call->name_hash = mix(mix(mix(name[0], name[1]), name[2]), size - kept->slash_at);
}

/* Aims at the name that the process wrote, which is in its own memory or else the kernel's. Returns the
 * length, or less than 0 if it cannot be read. */
__noinline int aim_at_text(__u32 slot, int directory, __u64 text, int in_kernel)
{
    struct call *call = call_in(slot);
    if (!call)
        return -1;
    long size = in_kernel ? bpf_probe_read_kernel_str(call->data, TEXT_BYTES, (void *)text)
                          : bpf_probe_read_user_str(call->data, TEXT_BYTES, (void *)text);
    if (size <= 1)
        return size == 1 ? 0 : -1;
    call->name.text_size = size - 1;
    size = *(volatile __u32 *)&call->name.text_size & (TEXT_BYTES - 1);
    __builtin_memset((__u64 *)(call->data + size), 0, 3 * sizeof(__u64));
    call->entry = 0;
    call->subject = call->device = call->is_directory = 0;
    if (call->data[0] != '/' && directory == AT_FDCWD) {
        struct fs_struct *fs = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), fs);
        struct dentry *entry = BPF_CORE_READ(fs, pwd.dentry);
        aim_at(call, BPF_CORE_READ(fs, pwd.mnt), entry, BPF_CORE_READ(entry, d_inode), 0);
    } else if (call->data[0] != '/' && !aim_at_file(call, file_of(directory))) {
        return -1;
    }
    hash_text(call, *(volatile __u32 *)&call->name.text_size, call->subject);
    call->subject = call->text_hash;
    call->is_directory = 0;
    call->has_text = 1;
    return call->name.text_size;
}

static __always_inline int stores_nothing(struct vfsmount *mount)
{
    switch ((__u32)BPF_CORE_READ(mount, mnt_sb, s_magic)) {
    case 0x9fa0:     /* proc */
    case 0x62656572: /* sysfs */
    case 0x27e0eb:   /* cgroup */
    case 0x63677270: /* cgroup2 */
    case 0x64626720: /* debugfs */
    case 0x74726163: /* tracefs */
    case 0x73636673: /* securityfs */
    case 0xf97cff8c: /* selinuxfs */
    case 0x62656570: /* configfs */
    case 0xcafe4a11: /* bpf */
    case 0x19800202: /* mqueue */
    case 0x1cd1:     /* devpts */
    case 0x187:      /* autofs */
    case 0x6e736673: /* nsfs */
        return 1;
    }
    return BPF_CORE_READ(mount, mnt_flags) & MNT_INTERNAL;
}

/* A `device` that the call itself gave is believed if the reader knows of such a mount. */
static __always_inline struct mount_value *find_mount(struct call *call)
{
    struct mount_key key = {.bits = 8 * (1 + sizeof call->device)};
    struct mount_value *found = 0;
    if (call->device) {
        __builtin_memcpy(key.text + 1, &call->device, sizeof call->device);
        found = bpf_map_lookup_elem(&known_mounts, &key);
    }
    if (found || call->entry)
        return found;
    __u32 size = call->name.text_size;
    key.bits = 8 * (size < MOUNT_PATH_BYTES ? size : MOUNT_PATH_BYTES);
    bpf_probe_read_kernel(key.text, sizeof key.text, call->data);
    return bpf_map_lookup_elem(&known_mounts, &key);
}

/* A search of a path asks about the same few directories again and again. Only a device that is known is kept
 * as a question, since the answer for any other depends on the text. */
static __always_inline struct mount_value *recall_mount(struct call *call)
{
    __u64 question = call->device ? call->device : call->directory_hash | 1ULL << 63;
    struct mount_answer *kept = &call->last_mounts[(question * GOLDEN_RATIO >> 32) % KEPT_MOUNTS];
    if (kept->question == question)
        return &kept->mount;
    struct mount_value *found = find_mount(call);
    if (found && (!call->device || found->device == call->device))
        *kept = (struct mount_answer){question, *found};
    return found;
}

/* Sets `device`. Returns 0 for a file system that stores nothing. */
__noinline int find_device(__u32 slot)
{
    struct call *call = call_in(slot);
    if (!call)
        return 0;
    struct mount_value *known = call->has_text ? recall_mount(call) : 0;
    struct vfsmount *mount = call->mount;
    if (known) {
        call->device = known->device;
        return !known->pseudo;
    }
    call->device = BPF_CORE_READ(mount, mnt_sb, s_dev);
    return call->entry && !stores_nothing(mount);
}

/* Leaves it empty where the device was found by a name, and so is one that the reader knows. */
static __always_inline void fill_file_system(char *name, const struct call *call)
{
    struct vfsmount *mount = call->mount;
    name[0] = 0;
    if (!call->has_text)
        bpf_probe_read_kernel_str(name, FILE_SYSTEM_BYTES, BPF_CORE_READ(mount, mnt_sb, s_type, name));
}

/* Completes `data` and its two sizes. Returns their sum, which is 0 for the root, or -1 for a path that is
 * too long. */
__noinline int write_name(__u32 slot)
{
    struct call *call = call_in(slot);
    if (!call)
        return -1;
    if (!call->has_text)
        call->name.text_size = 0;
    __u64 text_size = *(volatile __u32 *)&call->name.text_size & (TEXT_BYTES - 1);
    __u64 size = call->entry ? write_path(call->data + text_size, call->mount, call->entry) : 0;
    call->name.base_size = size & PATH_WAS_CUT ? 0 : size;
    return size & PATH_WAS_CUT ? -1 : text_size + size;
}
