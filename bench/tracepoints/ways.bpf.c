/* The least that each way must do to learn a read's descriptor and result. Neither keeps anything. */
#include <linux/types.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "../../src/capture/bpf/kernel_files.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define IS_X86 bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax)

const volatile __u64 number_of_read;
__u64 marked_reads; /* those of the benchmark's own descriptor, which show that a hook has run */
const volatile __u64 descriptor;

static __always_inline int take_read(void *registers, long result)
{
    __u64 its =
        IS_X86 ? ((struct pt_regs___x86 *)registers)->di : ((struct pt_regs___arm64 *)registers)->orig_x0;
    if (its == descriptor && result == 0)
        marked_reads++;
    return 0;
}

SEC("tp_btf/sys_exit")
int on_any_call(__u64 *arguments)
{
    void *registers = (void *)arguments[0];
    __u64 number = IS_X86 ? ((struct pt_regs___x86 *)registers)->orig_ax
                          : (__u32)((struct pt_regs___arm64 *)registers)->syscallno;
    return number == number_of_read ? take_read(registers, arguments[1]) : 0;
}

/* This has no arguments to give. Before Linux 5.15, it would take a second hook at the call's start. */
SEC("tracepoint/syscalls/sys_exit_read")
int on_one_call(__u64 *record)
{
    return take_read((void *)bpf_task_pt_regs(bpf_get_current_task_btf()), record[2]);
}
