/* slow_fs DIRECTORY: mounts a FUSE file system that passes for shared storage, and serves one request at a
 * time until it is unmounted. Every name that starts with "data" is a file of zeros. Looking up "delay=N"
 * makes each later request take N ms, and "error=N" makes lookups fail with that errno. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MOST_READ_BYTES = 128 << 10,
    FILE_BYTES = 1 << 30
};

static int device;
static long delay_ms, lookup_error = ENOENT;

static void reply(const struct fuse_in_header *request, int error, const void *data, size_t size)
{
    struct fuse_out_header head = {sizeof head + size, -error, request->unique};
    if (writev(device, (struct iovec[]){{&head, sizeof head}, {(void *)data, size}}, 2) < 0 &&
        errno != ENOENT)
        perror("slow_fs: reply");
}

static struct fuse_attr attributes(uint64_t node)
{
    if (node == FUSE_ROOT_ID)
        return (struct fuse_attr){.ino = node, .mode = S_IFDIR | 0755, .nlink = 2};
    return (struct fuse_attr){
        .ino = node, .mode = S_IFREG | 0644, .nlink = 1, .size = FILE_BYTES, .mtime = 1};
}

static void look_up(const struct fuse_in_header *request, const char *name)
{
    uint64_t node = 0;
    for (const char *letter = name; *letter; letter++)
        node = (node * 31 + (unsigned char)*letter) % 1000000007;
    if (strncmp(name, "delay=", 6) == 0)
        delay_ms = strtol(name + 6, NULL, 10);
    if (strncmp(name, "error=", 6) == 0)
        lookup_error = strtol(name + 6, NULL, 10);
    struct fuse_entry_out entry = {.nodeid = node + 2, .attr = attributes(node + 2)};
    if (strncmp(name, "data", 4) == 0)
        reply(request, 0, &entry, sizeof entry);
    else
        reply(request, strchr(name, '=') ? ENOENT : (int)lookup_error, NULL, 0);
}

static void read_zeros(const struct fuse_in_header *request, const struct fuse_read_in *wanted)
{
    static const char zeros[MOST_READ_BYTES];
    uint64_t left = wanted->offset < FILE_BYTES ? FILE_BYTES - wanted->offset : 0;
    reply(request, 0, zeros, wanted->size < left ? wanted->size : left);
}

static void serve(const struct fuse_in_header *request)
{
    if (request->opcode == FUSE_FORGET || request->opcode == FUSE_BATCH_FORGET ||
        request->opcode == FUSE_INTERRUPT)
        return;
    if (delay_ms > 0)
        usleep(delay_ms * 1000);
    switch (request->opcode) {
    case FUSE_INIT:
        reply(
            request, 0,
            &(struct fuse_init_out){
                .major = FUSE_KERNEL_VERSION, .minor = 26, .flags = FUSE_PARALLEL_DIROPS, .max_write = 4096},
            sizeof(struct fuse_init_out));
        break;
    case FUSE_LOOKUP:
        look_up(request, (const char *)(request + 1));
        break;
    case FUSE_GETATTR:
        reply(request, 0, &(struct fuse_attr_out){.attr = attributes(request->nodeid)},
              sizeof(struct fuse_attr_out));
        break;
    case FUSE_OPEN:
        reply(request, 0, &(struct fuse_open_out){.open_flags = FOPEN_DIRECT_IO},
              sizeof(struct fuse_open_out));
        break;
    case FUSE_READ:
        read_zeros(request, (const void *)(request + 1));
        break;
    default:
        reply(request, ENOSYS, NULL, 0);
    }
}

int main(int count, char **arguments)
{
    char options[128];
    device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,max_read=%d",
             device, MOST_READ_BYTES);
    if (count != 2 || device < 0 ||
        mount("server:/export", arguments[1], "fuse.ceph-fuse", MS_NOSUID | MS_NODEV, options) != 0) {
        perror("slow_fs DIRECTORY");
        return 1;
    }
    printf("%d\n", getpid());
    fflush(stdout);
    static uint64_t request[MOST_READ_BYTES / sizeof(uint64_t)];
    while (read(device, request, sizeof request) > 0 || errno == EINTR || errno == ENOENT)
        serve((const void *)request);
    return 0;
}
