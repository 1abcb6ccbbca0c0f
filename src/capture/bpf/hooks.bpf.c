/* The kernel side of capture. It only reads, and never makes a task wait. */
#include "../link_names.h"
#include "descent.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define SIGKILL 9
#define SIGPIPE 13
#define SIGXFSZ 25
#define SIGNALS_THAT_KILL_NOBODY                                                                             \
    (1 << 17 | 1 << 18 | 1 << 19 | 1 << 20 | 1 << 21 | 1 << 22 | 1 << 23 | 1 << 28)

struct signal_key {
    __u64 process;
    __u64 signal;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct signal_key);
    __type(value, struct sender);
} senders SEC(".maps");

/* Messages too large for the stack. The kernel never runs a hook twice at once on one CPU. */
struct scratch {
    struct cgroup_message cgroup;
    char path[PATH_BYTES + NAME_BYTES + sizeof(__u64)];
    char exec[sizeof(struct exec_message) + 2 * PATH_BYTES + ARGUMENT_BYTES];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *get_scratch(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&scratches, &zero);
}

/* The exec's message has been sent by then, and only its start is still needed. */
static __always_inline __u64 *piece_buffer(void)
{
    struct scratch *scratch = get_scratch();
    return scratch ? (__u64 *)(scratch->exec + PATH_BYTES) : 0;
}

/* Only root's cgroups count, so a user can neither pass as a job nor fill the map. */
SEC("tp_btf/cgroup_mkdir")
int on_cgroup_mkdir(__u64 *arguments)
{
    struct cgroup *cgroup = (void *)arguments[0];
    struct scratch *scratch = get_scratch();
    __u64 root = watched_root(cgroup);
    if (!root || !scratch || (__u32)bpf_get_current_uid_gid() != 0)
        return 0;
    struct cgroup_message *message = &scratch->cgroup;
    __u64 key = cgroup_key(cgroup, root >> 32), parent = cgroup_key(cgroup_parent(cgroup), root >> 32);
    if (!bpf_map_lookup_elem(&groups, &parent) && !is_anchor(cgroup, root, message->path))
        return 0;
    struct group group = {.depth = depth_below(cgroup, root)};
    if (!group.depth)
        return 0;
    if (bpf_map_update_elem(&groups, &key, &group, BPF_ANY))
        return count_loss(0);
    fill_head(&message->head, MESSAGE_CGROUP_ADDED, key);
    message->depth = group.depth;
    bpf_probe_read_kernel_str(message->path, sizeof message->path, (void *)arguments[1]);
    return send(&message->head, sizeof *message, 1);
}

SEC("tp_btf/cgroup_rmdir")
int on_cgroup_rmdir(__u64 *arguments)
{
    struct cgroup *cgroup = (void *)arguments[0];
    __u64 key = cgroup_key(cgroup, BPF_CORE_READ(cgroup, root, hierarchy_id));
    struct group *group = bpf_map_lookup_elem(&groups, &key);
    if (!group)
        return 0;
    struct head message;
    fill_head(&message, MESSAGE_CGROUP_REMOVED, key);
    group->removed_ns = message.time_ns;
    return send(&message, sizeof message, 1);
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_attach(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[2];
    int matters = watched_root((void *)arguments[0]) != 0, descends = HAS_LAUNCHERS && find_descendant(task);
    __u64 group = matters || descends ? group_of(task) : 0;
    struct thread_message message = {0};
    if (!group || task->pid != task->tgid || !fill_identity(&message.identity, MESSAGE_MOVE, group, task))
        return 0;
    fill_thread(&message, task);
    return send(&message.identity.head, sizeof message, descends);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
    if (child->pid != child->tgid)
        return 0;
    if (FOLLOWS_DESCENT)
        follow_fork(parent, child);
    __u64 group = group_of(child);
    struct identity message;
    if (!group || !fill_identity(&message, MESSAGE_FORK, group, child))
        return 0;
    /* After CLONE_PARENT, the parent on record is not the one whose program the child runs. */
    message.parent = process_id(BPF_CORE_READ(parent, group_leader));
    return send(&message.head, sizeof message, 0);
}

/* Global, so that the verifier does not try each length of one path with each of another. */
__noinline __u64 write_scratch_path(__u64 mount, __u64 entry)
{
    struct scratch *scratch = get_scratch();
    return scratch ? write_path(scratch->path, (void *)mount, (void *)entry) : PATH_WAS_CUT;
}

static __always_inline __u64 append_path(struct scratch *scratch, __u64 offset, const struct path *path)
{
    struct exec_message *message = (void *)scratch->exec;
    __u64 size = write_scratch_path((__u64)BPF_CORE_READ(path, mnt), (__u64)BPF_CORE_READ(path, dentry));
    if (size & PATH_WAS_CUT)
        message->thread.identity.head.flags |= FLAG_CUT;
    size &= PATH_BYTES - 1;
    bpf_probe_read_kernel(message->data + offset, size, scratch->path);
    return size;
}

/* The size of a reservation must be a constant. */
static __always_inline int send_exec_within(__u64 room, const struct exec_message *draft, void *start,
                                            __u64 size)
{
    struct exec_message *message = bpf_ringbuf_reserve(&ring, sizeof *message + 2 * PATH_BYTES + room, 0);
    if (!message)
        return 0;
    __u64 paths = (draft->executable_size + draft->directory_size) & (2 * PATH_BYTES - 1);
    bpf_probe_read_kernel(message, sizeof *message + paths, draft);
    barrier_var(size);
    if (size > room) {
        size = room;
        message->thread.identity.head.flags |= FLAG_CUT;
    }
    message->arguments_size = size;
    if (bpf_probe_read_user(message->data + paths, size, start)) {
        bpf_ringbuf_discard(message, BPF_RB_NO_WAKEUP);
        return 0;
    }
    bpf_ringbuf_submit(message, wakeup(0));
    return 1;
}

/* Global, so that the verifier checks its loop once. */
__noinline int exec_is_link_tool(void)
{
    struct scratch *scratch = get_scratch();
    return scratch &&
           link_name_has_tool_word(((struct exec_message *)scratch->exec)->data, (__u64 *)scratch->path);
}

/* Returns whether it has sent the message, with arguments that the scratch space has no room for. */
static __noinline int send_long_link(const struct exec_message *draft, void *start, __u64 size)
{
    int is_short = size <= MOST_LINK_ARGUMENT_BYTES / 8;
    if (!endings[0].mask || !exec_is_link_tool() ||
        !ring_admits(draft->thread.identity.head.group, MOST_LINK_ARGUMENT_BYTES / (is_short ? 8 : 1),
                     LIMIT_OF_DETAILS))
        return 0;
    if (is_short)
        return send_exec_within(MOST_LINK_ARGUMENT_BYTES / 8, draft, start, size);
    return send_exec_within(MOST_LINK_ARGUMENT_BYTES, draft, start, size);
}

static __always_inline int send_exec(struct exec_message *message, __u64 paths, struct mm_struct *mm,
                                     int urgent)
{
    struct head *head = &message->thread.identity.head;
    void *start = (void *)BPF_CORE_READ(mm, arg_start);
    __u64 size = BPF_CORE_READ(mm, arg_end) - (__u64)start;
    barrier_var(size);
    if (size > ARGUMENT_BYTES) {
        if (send_long_link(message, start, size))
            return 0;
        size = ARGUMENT_BYTES;
        head->flags |= FLAG_CUT;
    }
    if (bpf_probe_read_user(message->data + paths, size, start)) {
        size = 0;
        head->flags |= FLAG_CUT;
    }
    message->arguments_size = size;
    return send(head, sizeof *message + paths + size, urgent);
}

/* A scheduler moves each task out of its own cgroups. */
static __always_inline int may_start_task(struct task_struct *task)
{
    return task->cgroups != task->real_parent->cgroups;
}

/* A task has its number in its environment. So that is sent, under a stamp like no other's, while the ring
 * has room to spare. */
static __always_inline void single_out(struct exec_message *message)
{
    if (ring_admits(message->thread.identity.head.group, 0, LIMIT_OF_TASKS))
        message->stamp.modified_ns = message->thread.key;
}

/* A job can fail before the agent has had time to look in /proc. */
static __always_inline void note_error_file(struct task_struct *task, __u64 group)
{
    struct file *file = 0;
    if (endings[0].mask)
        bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(task, files, fdt, fd) + 2);
    if (file)
        send_new_file(task, group, file, MESSAGE_ERROR_FILE);
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct descendant *descendant = HAS_LAUNCHERS ? find_descendant(task) : 0;
    int joins = descendant && follow_exec(descendant);
    __u64 launched = HAS_LAUNCHERS && !descendant ? follow_launcher() : 0;
    __u64 group = launched ? launched : group_of(task);
    struct scratch *scratch = group ? get_scratch() : 0;
    if (!scratch)
        return 0;
    struct exec_message *message = (void *)scratch->exec;
    struct identity *identity = &message->thread.identity;
    if (!fill_identity(identity, launched ? MESSAGE_LAUNCHER_ADDED : MESSAGE_EXEC, group, task))
        return 0;
    fill_thread(&message->thread, task);

    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    struct file *file = BPF_CORE_READ(mm, exe_file);
    struct fs_struct *fs = BPF_CORE_READ(task, fs);
    fill_stamp(&message->stamp, BPF_CORE_READ(file, f_inode));
    if (endings[0].mask && !watching_files)
        identity->head.flags |= FLAG_FILES_UNWATCHED;
    __u64 executable = append_path(scratch, 0, __builtin_preserve_access_index(&file->f_path));
    __u64 directory = append_path(scratch, executable, __builtin_preserve_access_index(&fs->pwd));
    message->executable_size = executable;
    message->directory_size = directory;
    int starts_task = joins || launched || may_start_task(task);
    send_exec(message, executable + directory, mm, starts_task);
    if (launched)
        return 0;
    if (starts_task) {
        single_out(message);
        note_error_file(task, group);
    }
    return send_new_environment(identity, &message->stamp, task);
}

/* A null `info` stands for the current task, which the kernel also names for the signals of a failed write.
 * 1 stands for the kernel. Of the codes, those of kill, sigqueue and tgkill are a process's doing. */
static __always_inline int sent_by_process(const struct siginfo_start *info, __u32 signal, int to_itself)
{
    int code = 1;
    if (!info)
        return !to_itself || (signal != SIGPIPE && signal != SIGXFSZ);
    if ((__u64)info > 1)
        bpf_probe_read_kernel(&code, sizeof code, &info->code);
    return code == 0 || code == -1 || code == -6;
}

SEC("tp_btf/signal_generate")
int on_signal(__u64 *arguments)
{
    __u32 signal = arguments[0];
    struct task_struct *target = (void *)arguments[2], *current = (void *)bpf_get_current_task();
    int delivered = (int)arguments[4] == 0;
    if (!delivered || (signal < 32 && SIGNALS_THAT_KILL_NOBODY >> signal & 1) || !group_of(target))
        return 0;
    struct task_struct *leader = BPF_CORE_READ(target, group_leader);
    int to_itself = BPF_CORE_READ(current, group_leader) == leader;
    struct sender sender = {.flags = FLAG_SENT_BY_KERNEL};
    if (sent_by_process((void *)arguments[1], signal, to_itself)) {
        sender.flags = FLAG_SENT_BY_PROCESS;
        sender.uid = bpf_get_current_uid_gid();
        struct descendant *descendant = HAS_LAUNCHERS ? find_descendant(current) : 0;
        sender.group = descendant ? descendant->group : group_of(current);
        sender.process = sender.group ? process_id(BPF_CORE_READ(current, group_leader)) : 0;
    }
    /* A handler that raises its signal again is not the cause, and neither is a second SIGKILL. */
    struct signal_key key = {process_key(leader), signal};
    int secondary = signal == SIGKILL || (to_itself && sender.flags == FLAG_SENT_BY_PROCESS);
    bpf_map_update_elem(&senders, &key, &sender, secondary ? BPF_NOEXIST : BPF_ANY);
    return 0;
}

static __always_inline void fill_ending(struct exit_message *message, struct task_struct *task)
{
    struct head *head = &message->thread.identity.head;
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    message->wait_status = BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT
                               ? BPF_CORE_READ(signal, group_exit_code)
                               : BPF_CORE_READ(task, group_leader, exit_code);
    head->flags |= FLAG_LAST_THREAD;
    if (BPF_CORE_READ(signal, oom_mm))
        head->flags |= FLAG_OUT_OF_MEMORY;
    if (head->group != LAUNCHED_KEY && group_of(BPF_CORE_READ(task, real_parent)) != head->group)
        head->flags |= FLAG_GROUP_ENDING;
    struct signal_key key = {message->thread.key, message->wait_status & 0x7f};
    struct sender *sender = key.signal ? bpf_map_lookup_elem(&senders, &key) : 0;
    if (sender)
        message->sender = *sender;
}

/* Each thread reports its own I/O and delays. The kernel's sum of I/O for a process includes its children's,
 * and it has no sum of waits. */
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    if (HAS_LAUNCHERS)
        follow_exit(task);
    __u64 group = group_of(task);
    if (FOLLOWS_DESCENT && frees_unseen && BPF_CORE_READ(task, signal, live.counter) == 0)
        follow_free(BPF_CORE_READ(task, group_leader));
    struct exit_message message = {0};
    struct thread_message *thread = &message.thread;
    if (!group || !fill_identity(&thread->identity, MESSAGE_THREAD_EXIT, group, task))
        return 0;
    fill_thread(thread, task);
    if (BPF_CORE_READ(task, signal, live.counter) == 0)
        fill_ending(&message, task);
    return send(&thread->identity.head, sizeof message, thread->identity.head.flags & FLAG_GROUP_ENDING);
}

/* CPU time is brought up to date only when a task leaves its CPU, so it is whole here and not at the exit. */
SEC("tp_btf/sched_process_free")
int on_free(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    if (task->pid != task->tgid)
        return 0;
    __u64 group = group_of(task);
    if (FOLLOWS_DESCENT)
        follow_free(task);
    if (!group)
        return 0;
    struct free_message message = {.key = process_key(task),
                                   .cpu_ns = BPF_CORE_READ(task, signal, sum_sched_runtime)};
    fill_head(&message.head, MESSAGE_FREE, group);
    if (BPF_CORE_READ(task, signal, oom_mm))
        message.head.flags |= FLAG_OUT_OF_MEMORY;
    return send(&message.head, sizeof message, 0);
}

SEC("iter/task")
int on_sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (HAS_LAUNCHERS && adopting && task)
        adopt(BPF_CORE_READ(task, group_leader));
    __u64 group = task ? group_of(task) : 0;
    struct thread_message message = {0};
    if (!group || !fill_identity(&message.identity, MESSAGE_THREAD, group, task))
        return 0;
    fill_thread(&message, task);
    message.virtual_pages = BPF_CORE_READ(task, mm, total_vm);
    message.processor = last_processor(task);
    bpf_seq_write(context->meta->seq, &message, sizeof message);
    return 0;
}
