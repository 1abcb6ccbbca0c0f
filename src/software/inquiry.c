#include "software/inquiry.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/files.h"
#include "record/wire.h"
#include "software/seats.h"

enum {
    MOST_WAITING = 4096,
    MOST_WAITING_BYTES = 32 << 20,
    MOST_HUNG_READERS = 3, /* after which the job's storage is left alone */
    LARGEST_REPLY = 8 << 20,
};
static const gint64 spread_us = 3 * SECOND_US, linger_us = 2 * SECOND_US;
static const gint64 patience_us = INSPECTION_DEADLINE_US + SECOND_US;

typedef struct {
    Query query;
    Seat *seat;
    GBytes *question;
    GBytes *cache_key; /* NULL if the answer is not to be cached */
    gint64 asked_us;
    gboolean retried;
} Pending;

struct Inquiry {
    Desk *desk;
    InquiryListener listener;
    void *context;
    GQueue waiting; /* Pending; the first has been asked if `watch` is set */
    gsize waiting_bytes;
    GPtrArray *seats;
    gint64 begins_us;
    int hung_readers;
    gboolean keeps_readers;
    guint timer, watch;
    gsize written;
    GString *reply;
};

/* The host's database of packages knows the files of every namespace but a container's. */
static Seat *take_seat(Inquiry *inquiry, const Query *query)
{
    Identity identity = *query->identity;
    if (desk_shares_mounts(inquiry->desk, &identity) ||
        (query->inspection == INSPECT_SYSTEM_PACKAGE && !query->contained))
        identity.mount_namespace = 0;
    Seat *seat = seats_take(inquiry->seats, &identity, query->pid);
    seat->contained |= query->contained && seat->mounts >= 0;
    return seat;
}

static void pending_free(void *data)
{
    Pending *pending = data;
    seat_release(pending->seat);
    g_bytes_unref(pending->question);
    g_bytes_unref(pending->cache_key);
    g_free(pending);
}

Inquiry *inquiry_new(Desk *desk, InquiryListener listener, void *context)
{
    Inquiry *inquiry = g_new(Inquiry, 1);
    *inquiry = (Inquiry){desk,
                         listener,
                         context,
                         G_QUEUE_INIT,
                         0,
                         seats_new(),
                         g_get_monotonic_time() + g_random_int_range(0, (gint32)spread_us),
                         .reply = g_string_new(NULL)};
    return inquiry;
}

void inquiry_keep_readers(Inquiry *inquiry)
{
    inquiry->keeps_readers = TRUE;
}

static void cancel_sources(Inquiry *inquiry)
{
    g_clear_handle_id(&inquiry->timer, g_source_remove);
    g_clear_handle_id(&inquiry->watch, g_source_remove);
}

void inquiry_free(Inquiry *inquiry)
{
    cancel_sources(inquiry);
    while (inquiry->waiting.length)
        pending_free(g_queue_pop_head(&inquiry->waiting));
    g_ptr_array_unref(inquiry->seats);
    g_string_free(inquiry->reply, TRUE);
    g_free(inquiry);
}

static void set_timer(Inquiry *inquiry, gint64 wait_us, GSourceFunc function)
{
    g_clear_handle_id(&inquiry->timer, g_source_remove);
    inquiry->timer = g_timeout_add((guint)(MAX(wait_us, 0) / MILLISECOND_US), function, inquiry);
}

static gboolean on_turn(void *data);

/* A container that has ended must not wait for its questions. */
static gint64 wait_for_turn_us(const Inquiry *inquiry)
{
    if (((const Pending *)inquiry->waiting.head->data)->seat->contained)
        return 0;
    return MAX(inquiry->begins_us, desk_next_turn_us(inquiry->desk)) - g_get_monotonic_time();
}

static void plan_turn(Inquiry *inquiry)
{
    if (!inquiry->watch)
        set_timer(inquiry, inquiry->waiting.length ? wait_for_turn_us(inquiry) : linger_us, on_turn);
}

static void hand_over(Inquiry *inquiry, const RecordBatch *answer)
{
    Pending *pending = g_queue_pop_head(&inquiry->waiting);
    inquiry->waiting_bytes -= g_bytes_get_size(pending->question);
    g_string_truncate(inquiry->reply, 0);
    inquiry->listener(inquiry->context, &pending->query, answer);
    pending_free(pending);
}

static void conclude(Inquiry *inquiry, const RecordBatch *answer)
{
    cancel_sources(inquiry);
    hand_over(inquiry, answer);
    plan_turn(inquiry);
}

static gboolean on_reader_failed(void *data)
{
    Inquiry *inquiry = data;
    Pending *pending = g_queue_peek_head(&inquiry->waiting);
    cancel_sources(inquiry);
    descriptor_clear(&pending->seat->reader);
    gboolean hung = g_get_monotonic_time() - pending->asked_us >= INSPECTION_DEADLINE_US;
    inquiry->hung_readers += hung;
    if (hung || pending->retried) {
        conclude(inquiry, NULL);
    } else {
        /* Someone may have killed it while it was idle. */
        pending->retried = TRUE;
        g_string_truncate(inquiry->reply, 0);
        plan_turn(inquiry);
    }
    return G_SOURCE_REMOVE;
}

static void take_reply(Inquiry *inquiry, const Pending *pending)
{
    const GString *reply = inquiry->reply;
    g_autoptr(RecordBatch) answer = record_batch_new();
    gboolean answered = g_str_has_prefix(reply->str, "1\n") &&
                        wire_decode_lines(reply->str + 2, reply->len - 3, answer, NULL);
    if (answered && pending->cache_key)
        desk_keep_answer(inquiry->desk, pending->cache_key, answer);
    hand_over(inquiry, answered ? answer : NULL);
}

static void begin_question(Inquiry *inquiry, Pending *pending)
{
    pending->asked_us = g_get_monotonic_time();
    if (!pending->seat->contained)
        desk_count_question(inquiry->desk, pending->asked_us);
    inquiry->written = 0;
}

/* Returns how many bytes of the question are left, or -1 if the reader has gone. */
static gssize send_more(Inquiry *inquiry)
{
    const Pending *pending = g_queue_peek_head(&inquiry->waiting);
    gsize size;
    const char *question = g_bytes_get_data(pending->question, &size);
    ssize_t length = send(pending->seat->reader, question + inquiry->written, size - inquiry->written,
                          MSG_DONTWAIT | MSG_NOSIGNAL);
    inquiry->written += MAX(length, 0);
    return length < 0 && errno != EAGAIN ? -1 : (gssize)(size - inquiry->written);
}

static gboolean on_writable(int reader, GIOCondition condition, void *data);

/* Changing the watch and the timer costs more than most questions, so the same reader's next one keeps both.
 */
static gboolean go_on(Inquiry *inquiry, const Seat *seat)
{
    Pending *next = g_queue_peek_head(&inquiry->waiting);
    if (!next || next->seat != seat || wait_for_turn_us(inquiry) > 0 ||
        desk_find_answer(inquiry->desk, next->cache_key)) {
        cancel_sources(inquiry);
        plan_turn(inquiry);
        return G_SOURCE_REMOVE;
    }
    begin_question(inquiry, next);
    if (send_more(inquiry) == 0)
        return G_SOURCE_CONTINUE;
    inquiry->watch = g_unix_fd_add(seat->reader, G_IO_OUT, on_writable, inquiry);
    return G_SOURCE_REMOVE;
}

static gboolean on_readable(int reader, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Inquiry *inquiry = data;
    GString *reply = inquiry->reply;
    char buffer[16384];
    ssize_t length = recv(reader, buffer, sizeof buffer, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN)
        return G_SOURCE_CONTINUE;
    if (length <= 0 || reply->len > LARGEST_REPLY)
        return on_reader_failed(inquiry);
    g_string_append_len(reply, buffer, length);
    if (reply->len < 3 || memcmp(reply->str + reply->len - 2, "\n\n", 2) != 0)
        return G_SOURCE_CONTINUE;
    Pending *pending = g_queue_peek_head(&inquiry->waiting);
    const Seat *seat = pending->seat;
    take_reply(inquiry, pending);
    return go_on(inquiry, seat);
}

static gboolean on_writable(int reader, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Inquiry *inquiry = data;
    gssize left = send_more(inquiry);
    if (left < 0)
        return on_reader_failed(inquiry);
    if (left > 0)
        return G_SOURCE_CONTINUE;
    inquiry->watch = g_unix_fd_add(reader, G_IO_IN, on_readable, inquiry);
    return G_SOURCE_REMOVE;
}

/* A reader that cannot be killed gives no end of file, so the wait has a deadline of its own. */
static gboolean on_deadline(void *data)
{
    Inquiry *inquiry = data;
    const Pending *pending = g_queue_peek_head(&inquiry->waiting);
    gint64 left_us = pending->asked_us + patience_us - g_get_monotonic_time();
    if (left_us < MILLISECOND_US)
        return on_reader_failed(inquiry);
    set_timer(inquiry, left_us, on_deadline);
    return G_SOURCE_REMOVE;
}

static void put_question(Inquiry *inquiry, Pending *pending)
{
    Seat *seat = pending->seat;
    Identity identity = seat->identity;
    if (seat->reader < 0 && !desk_screen(inquiry->desk, &identity)) {
        set_timer(inquiry, DESK_PACE_US, on_turn);
        return;
    }
    begin_question(inquiry, pending);
    if (seat->reader < 0)
        seat->reader = desk_open_reader(inquiry->desk, &identity, seat->mounts);
    if (seat->reader < 0) {
        on_reader_failed(inquiry);
        return;
    }
    inquiry->watch = g_unix_fd_add(seat->reader, G_IO_OUT, on_writable, inquiry);
    set_timer(inquiry, patience_us, on_deadline);
}

static gboolean on_turn(void *data)
{
    Inquiry *inquiry = data;
    Pending *pending = g_queue_peek_head(&inquiry->waiting);
    const RecordBatch *cached = pending ? desk_find_answer(inquiry->desk, pending->cache_key) : NULL;
    inquiry->timer = 0;
    if ((!pending && !inquiry->keeps_readers) || inquiry->seats->len > 8)
        seats_leave_idle(inquiry->seats);
    if (pending && (cached || inquiry->hung_readers >= MOST_HUNG_READERS))
        conclude(inquiry, cached);
    else if (pending)
        put_question(inquiry, pending);
    return G_SOURCE_REMOVE;
}

static GBytes *make_cache_key(const Query *query)
{
    g_autofree char *users_path = g_strdup_printf("%u %s", query->identity->uid, query->path);
    return inspections_ask(query->inspection, users_path, &query->stamp, query->details);
}

/* Containers' questions go before all others that have not been asked. */
static void enqueue(Inquiry *inquiry, Pending *pending)
{
    GList *later =
        pending->seat->contained ? g_queue_peek_nth_link(&inquiry->waiting, inquiry->watch != 0) : NULL;
    while (later && ((const Pending *)later->data)->seat->contained)
        later = later->next;
    if (later)
        g_queue_insert_before(&inquiry->waiting, later, pending);
    else
        g_queue_push_tail(&inquiry->waiting, pending);
}

void inquiry_ask(Inquiry *inquiry, const Query *query)
{
    g_autoptr(GBytes) cache_key = query->stamp.inode ? make_cache_key(query) : NULL;
    const RecordBatch *cached = desk_find_answer(inquiry->desk, cache_key);
    if (cached || inquiry->waiting.length >= MOST_WAITING || inquiry->waiting_bytes > MOST_WAITING_BYTES) {
        inquiry->listener(inquiry->context, query, cached);
        return;
    }
    Seat *seat = take_seat(inquiry, query);
    gboolean displaced = seat->mounts < 0 && !desk_shares_mounts(inquiry->desk, query->identity);
    if (displaced && !query->stamp.inode && query->inspection != INSPECT_LINK) {
        seat_release(seat);
        inquiry->listener(inquiry->context, query, NULL);
        return;
    }
    /* Python rewrites stale bytecode as it imports it. */
    gboolean checks_stamp = displaced || !g_str_has_suffix(query->path, ".pyc");
    Pending *pending = g_new(Pending, 1);
    *pending = (Pending){
        {query->inspection, .identity = &seat->identity, .subject = query->subject,
         .time_us = query->time_us},
        seat,
        inspections_ask(query->inspection, query->path, checks_stamp ? &query->stamp : NULL, query->details),
        g_steal_pointer(&cache_key)};
    enqueue(inquiry, pending);
    inquiry->waiting_bytes += g_bytes_get_size(pending->question);
    if (query->urgent || query->contained)
        inquiry_hurry(inquiry);
    if (inquiry->waiting.head->data == pending)
        plan_turn(inquiry);
}

guint inquiry_hurry(Inquiry *inquiry)
{
    if (inquiry->begins_us) {
        inquiry->begins_us = 0;
        plan_turn(inquiry);
    }
    return inquiry->waiting.length;
}
