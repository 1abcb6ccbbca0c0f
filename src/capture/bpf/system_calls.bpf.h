/* Sees files through one tracepoint, at the end of every system call on the node. */
#pragma once

#include "file_calls.bpf.h"

#define STATX_DEVICE_OFFSET 136

const volatile struct call_shape call_shapes[CALL_NUMBERS]; /* set by the loader */

#define IS_X86 bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax)

/* On arm64, the result has taken the first argument's register. */
static __always_inline void read_arguments(__u64 *arguments, void *registers)
{
    struct pt_regs___x86 *x86 = registers;
    struct pt_regs___arm64 *arm64 = registers;
    arguments[1] = IS_X86 ? x86->di : arm64->orig_x0;
    arguments[2] = IS_X86 ? x86->si : arm64->regs[1];
    arguments[3] = IS_X86 ? x86->dx : arm64->regs[2];
    arguments[4] = IS_X86 ? x86->r10 : arm64->regs[3];
    arguments[5] = IS_X86 ? x86->r8 : arm64->regs[4];
}

/* Those have other numbers. A 64-bit program on x86 can make them too. */
static __always_inline int is_32_bit(void *registers)
{
    if (!IS_X86)
        return ((struct pt_regs___arm64 *)registers)->pstate & PSR_MODE32_BIT;
    if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_get_current_task_btf))
        return ((struct task_struct___files *)bpf_get_current_task_btf())->thread_info.status & TS_COMPAT;
    return BPF_CORE_READ((struct task_struct___files *)bpf_get_current_task(), thread_info.status) &
           TS_COMPAT;
}

static __always_inline __u64 argument(const struct call *call, __u64 number, __u64 otherwise)
{
    barrier_var(number);
    return number && number <= 5 ? call->arguments[number] : otherwise;
}

/* What a stat has found is the one sure word on where a name leads. */
static __always_inline __u32 answered_device(const struct call *call, struct call_shape shape)
{
    void *answer = (void *)argument(call, shape.extra, 0);
    __u32 numbers[2] = {0};
    if (!answer || call->result < 0)
        return 0;
    bpf_probe_read_user(numbers, sizeof numbers,
                        answer + (shape.kind == KIND_STATX ? STATX_DEVICE_OFFSET : 0));
    if (shape.kind == KIND_STATX)
        return numbers[0] << 20 | numbers[1];
    return (numbers[0] >> 8 & 0xfff) << 20 | (numbers[0] & 0xff) | (numbers[0] >> 12 & 0xfff00);
}

static __always_inline struct text text_of(const struct call *call, struct call_shape shape)
{
    return (struct text){argument(call, shape.descriptor, AT_FDCWD), argument(call, shape.text, 0), 0};
}

static __always_inline void take_on_descriptor(struct call *call, struct call_shape shape)
{
    int counted = is_counted(call);
    if (!counted && !found_no_room(call))
        return;
    struct file *file = file_of(argument(call, shape.descriptor, -1));
    __s64 end = -1;
    if (shape.kind == KIND_READ) {
        take_read(call, file, argument(call, shape.extra, -1));
    } else if (shape.kind == KIND_TRANSFER) {
        void *offset = (void *)argument(call, shape.extra, 0);
        if (offset)
            bpf_probe_read_user(&end, sizeof end, offset);
        take_transfer(call, file, end, file_of(argument(call, shape.text, -1)), counted);
    } else {
        take_change(call, file, shape.kind == KIND_WRITE ? KIND_WRITE : KIND_METADATA, counted);
    }
}

__noinline int take_system_call(__u32 slot, __u64 number)
{
    struct call *call = call_in(slot);
    const volatile struct call_shape *known = &call_shapes[number % CALL_NUMBERS];
    struct call_shape shape = {known->kind, known->descriptor, known->text, known->extra};
    if (!call)
        return 0;
    switch (shape.kind) {
    case KIND_OPEN:
        if (call->result >= 0)
            take_open(call, file_of(call->result), text_of(call, shape));
        else
            take_failed_open(call, text_of(call, shape));
        break;
    case KIND_METADATA:
    case KIND_STAT:
    case KIND_STATX:
        if (!is_counted(call) || !aim_at_named(call, text_of(call, shape)))
            break;
        call->device = call->has_text ? answered_device(call, shape) : 0;
        count_call(slot, KIND_METADATA);
        break;
    case KIND_MAP:
        if (call->result >= 0 && mapping_matters(call->arguments[3], call->arguments[4]))
            take_mapping(call, file_of(call->arguments[5]), call->arguments[3]);
        break;
    case KIND_EXEC:
        if (call->result < 0)
            take_failed_exec(call, text_of(call, shape));
        break;
    case KIND_QUEUE:
        if (call->result >= 0)
            ADD_TO_LEDGER(call, queues, 1);
        break;
    default:
        take_on_descriptor(call, shape);
    }
    return 0;
}

SEC("tp_btf/sys_exit")
int on_call(__u64 *arguments)
{
    void *registers = (void *)arguments[0];
    __u64 number = IS_X86 ? ((struct pt_regs___x86 *)registers)->orig_ax
                          : (__u32)((struct pt_regs___arm64 *)registers)->syscallno;
    barrier_var(number);
    int matters = number < CALL_NUMBERS && call_shapes[number].kind;
    struct call *call = begin_call(matters);
    if (!call)
        return 0;
    if (matters && is_32_bit(registers)) {
        ADD_TO_LEDGER(call, foreign_calls, 1);
    } else if (matters) {
        call->result = arguments[1];
        read_arguments(call->arguments, registers);
        take_system_call(call->slot, number);
    }
    return end_call(call);
}
