#include "record/role.h"

#include <glib.h>
#include <string.h>

/* Each name has a space on both sides. */
static const char *const names[] = {
    [ROLE_SHELL] = " sh bash dash zsh ksh ksh93 mksh csh tcsh ",
    [ROLE_LAUNCHER] = " srun mpirun mpiexec mpirun.openmpi mpiexec.openmpi mpirun.mpich mpiexec.mpich orterun"
                      " orted prterun prted prte mpiexec.hydra hydra_pmi_proxy hydra_bstrap_proxy mpirun_rsh"
                      " aprun jsrun ibrun mpprun blaunch pbsdsh pbs_tmrsh qrsh qrsh_starter ",
    [ROLE_RELAY] = " env time timeout nice ionice nohup stdbuf taskset numactl setsid flock xargs make gmake"
                   " ninja apptainer singularity starter starter-suid ",
    [ROLE_TOOL] =
        " awk basename cat chmod cp cut date dirname echo gawk head ln mawk mktemp mv printf sed seq"
        " sleep sort sync tail tee touch tr true uniq wc yes ",
    [ROLE_PROBE] =
        " [ cmp df diff du egrep expr false fgrep file find free getent git grep hostname ibstat"
        " ibv_devinfo id kill killall ldd ldconfig locale ls lsb_release lscpu lspci mkdir nproc"
        " nvidia-smi pgrep pidof ping pkg-config pkgconf pkill printenv ps quota readlink realpath rg"
        " rm rmdir rocm-smi rocminfo stat stty test top tput tty uname uptime whereis which whoami"
        " zgrep ",
};

Role role_of(const char *name)
{
    gsize length = strlen(name);
    for (Role role = ROLE_SHELL; length > 0 && role < G_N_ELEMENTS(names); role++) {
        for (const char *found = names[role]; (found = strstr(found + 1, name));) {
            if (found[-1] == ' ' && found[length] == ' ')
                return role;
        }
    }
    return ROLE_PROGRAM;
}
