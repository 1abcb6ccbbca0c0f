#include "sample/device_filter.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/files.h"

enum {
    MOST_PROGRAMS = 64,
    MOST_INSTRUCTIONS = 8192,
    REGISTERS = 16
};

/* Stands for the address of the program's context. */
#define CONTEXT G_GUINT64_CONSTANT(0xc0de000000000000)

static int call_bpf(int command, union bpf_attr *request)
{
    return (int)syscall(SYS_bpf, command, request, sizeof *request);
}

static guint32 query(int cgroup, guint32 flags, guint32 *ids)
{
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.query.target_fd = cgroup;
    request.query.attach_type = BPF_CGROUP_DEVICE;
    request.query.query_flags = flags;
    request.query.prog_ids = (guintptr)ids;
    request.query.prog_cnt = MOST_PROGRAMS;
    return call_bpf(BPF_PROG_QUERY, &request) == 0 ? request.query.prog_cnt : 0;
}

static GBytes *load_program(guint32 id)
{
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_id = id;
    auto_descriptor program = call_bpf(BPF_PROG_GET_FD_BY_ID, &request);
    g_autofree struct bpf_insn *code = g_new0(struct bpf_insn, MOST_INSTRUCTIONS);
    struct bpf_prog_info info;
    memset(&info, 0, sizeof info);
    info.xlated_prog_len = MOST_INSTRUCTIONS * sizeof *code;
    info.xlated_prog_insns = (guintptr)code;
    memset(&request, 0, sizeof request);
    request.info.bpf_fd = program;
    request.info.info_len = sizeof info;
    request.info.info = (guintptr)&info;
    if (call_bpf(BPF_OBJ_GET_INFO_BY_FD, &request) != 0 || !info.xlated_prog_insns ||
        info.xlated_prog_len > MOST_INSTRUCTIONS * sizeof *code)
        return NULL;
    return g_bytes_new(code, info.xlated_prog_len);
}

GPtrArray *device_filters_load(const char *directory)
{
    guint32 ids[MOST_PROGRAMS];
    auto_descriptor cgroup = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    guint32 count = query(cgroup, 0, ids) ? query(cgroup, BPF_F_QUERY_EFFECTIVE, ids) : 0;
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (guint32 i = 0; i < count; i++) {
        GBytes *program = load_program(ids[i]);
        if (!program)
            return NULL;
        g_ptr_array_add(programs, program);
    }
    return count ? g_steal_pointer(&programs) : NULL;
}

static gboolean calculate(int operation, guint64 *target, guint64 operand)
{
    switch (operation) {
    case BPF_MOV:
        *target = operand;
        return TRUE;
    case BPF_AND:
        *target &= operand;
        return TRUE;
    case BPF_OR:
        *target |= operand;
        return TRUE;
    case BPF_XOR:
        *target ^= operand;
        return TRUE;
    case BPF_LSH:
        *target <<= operand & 63;
        return TRUE;
    case BPF_RSH:
        *target >>= operand & 63;
        return TRUE;
    default:
        return FALSE;
    }
}

/* 1 to jump, 0 not to, and -1 for what it does not know. */
static int compare(int operation, guint64 left, guint64 right)
{
    switch (operation) {
    case BPF_JA:
        return 1;
    case BPF_JEQ:
        return left == right;
    case BPF_JNE:
        return left != right;
    default:
        return -1;
    }
}

/* Returns how many instructions to skip, or -1. */
static int step(const struct bpf_insn *instruction, guint64 *registers, const guint32 context[3])
{
    int class = BPF_CLASS(instruction->code), operation = BPF_OP(instruction->code),
        offset = instruction->off;
    guint64 *target = &registers[instruction->dst_reg], source = registers[instruction->src_reg];
    guint64 operand = BPF_SRC(instruction->code) == BPF_X ? source : (guint64)(gint64)instruction->imm;
    if (instruction->code == (BPF_LDX | BPF_MEM | BPF_W) && source == CONTEXT &&
        (offset == 0 || offset == 4 || offset == 8)) {
        *target = context[offset / 4];
        return 0;
    }
    if ((class == BPF_ALU || class == BPF_ALU64) && offset == 0) {
        guint64 mask = class == BPF_ALU ? G_MAXUINT32 : G_MAXUINT64;
        *target &= mask;
        gboolean known = calculate(operation, target, operand & mask);
        *target &= mask;
        return known ? 0 : -1;
    }
    int jumps = class == BPF_JMP && offset >= 0 ? compare(operation, *target, operand) : -1;
    return jumps > 0 ? offset : jumps;
}

DeviceVerdict device_filter_judge(const struct bpf_insn *program, gsize length, dev_t device)
{
    const guint32 context[] = {(BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE) << 16 | BPF_DEVCG_DEV_CHAR,
                               major(device), minor(device)};
    guint64 registers[REGISTERS] = {[BPF_REG_1] = CONTEXT};
    for (gsize next = 0; next < length; next++) {
        if (program[next].code == (BPF_JMP | BPF_EXIT))
            return registers[BPF_REG_0] & 1 ? DEVICE_ALLOWED : DEVICE_DENIED;
        int skipped = step(&program[next], registers, context);
        if (skipped < 0)
            break;
        next += skipped;
    }
    return DEVICE_UNKNOWN;
}
