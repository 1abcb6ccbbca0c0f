/* Signed passes, the memory of those that are spent, and the dashboard's addresses. */
#include "unit.h"

#include <string.h>

#include "base/clock.h"
#include "server/places.h"
#include "server/spent.h"

#define KEY "0123456789abcdef0123456789abcdef"

TEST(a_pass_of_any_length_is_read_as_it_was_signed)
{
    for (const char *const *path = (const char *[]){"/", "/~/", "/~~/", "/a~~/", "/~~~~~/", NULL}; *path;
         path++) {
        Pass sent = {PASS_SESSION, NULL, "access.far", 4000000000, 1800000000000000, (char *)*path, TRUE};
        g_autofree char *text = pass_sign(&sent, KEY);
        g_auto(Pass) got = {0};
        assert_true(g_regex_match_simple("^[\\w.-]+$", text, 0, 0));
        assert_true(pass_read(text, PASS_SESSION, KEY, &got));
        assert_string_equal(got.realm, sent.realm);
        assert_string_equal(got.path, sent.path);
        assert_true(got.uid == sent.uid && got.expiry_us == sent.expiry_us && got.secure);
    }
}

TEST(a_pass_fails_with_another_kind_key_or_character)
{
    g_autofree char *text = pass_sign(&(Pass){PASS_LINK, NULL, "access", 1000, 1, "/"}, KEY);
    Pass got = {0};
    assert_false(pass_read(text, PASS_SESSION, KEY, &got));
    assert_false(pass_read(text, PASS_LINK, KEY "0", &got));
    for (gsize i = 0; text[i]; i++) {
        g_autofree char *changed = g_strdup(text);
        changed[i] ^= 1;
        assert_false(pass_read(changed, PASS_LINK, KEY, &got));
        changed[i] = '\0';
        assert_false(pass_read(changed, PASS_LINK, KEY, &got));
    }
}

static Pass numbered(PassKind kind, gint64 uid, gint64 expiry_us)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, expiry_us);
    return (Pass){kind, (char *)g_intern_string(id), "access", uid, expiry_us};
}

TEST(a_users_spent_passes_stay_spent_in_bounded_room_and_cost_nobody_else)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "spent", NULL);
    gint64 soon_us = g_get_real_time() + HOUR_US;
    Spent *spent = spent_open(path, NULL);
    Pass old = numbered(PASS_LINK, 3, soon_us - DAY_US);
    assert_true(spent_add(spent, &old, NULL));
    for (int i = 0; i < SPENT_PER_USER + 10; i++) {
        Pass pass = numbered(PASS_LINK, 1, soon_us + i);
        assert_true(spent_add(spent, &pass, NULL));
    }
    spent_close(spent);

    spent = spent_open(path, NULL);
    for (int i = 0; i < SPENT_PER_USER + 10; i++) {
        Pass pass = numbered(PASS_LINK, 1, soon_us + i);
        assert_false(spent_add(spent, &pass, NULL));
    }
    const Pass others[] = {numbered(PASS_LINK, 2, soon_us), numbered(PASS_SESSION, 1, soon_us),
                           numbered(PASS_LINK, 1, soon_us + SECOND_US)};
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        assert_false(spent_has(spent, &others[i], NULL));
    spent_close(spent);
    g_autoptr(json_t) saved = json_load_file(path, 0, NULL);
    assert_int_equal(json_object_size(saved), 1);
    assert_int_equal(json_object_size(json_object_get(saved, "link access 1")), SPENT_PER_USER + 1);
}

TEST(a_damaged_memory_is_not_taken_for_an_empty_one)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "spent", "{\"link", -1);
    g_autoptr(GError) error = NULL;
    assert_null(spent_open(path, &error));
    assert_error_contains(error, "change the key");
}

TEST(an_address_is_split_as_a_browser_would)
{
    static const char *const cases[][2] = {
        {"HTTPS://Portal.Example.org:443/Job/trail/", "https://portal.example.org /Job/trail secure"},
        {"http://[::1]:7788", "http://[::1]:7788  loopback"},
        {"http://localhost:80/", "http://localhost  loopback"},
        {"http://127.0.0.1.example.org:443", "http://127.0.0.1.example.org:443 "},
        {"unix:/run/socket"},
        {"https://anna@example.org"},
        {"https://example.org/a;Domain=org"},
        {"https://example.org/../a"},
        {"https://example.org//a"},
        {"https://example.org/?a"},
        {"https://example.org/caf\xe9"},
        {"https://example.org\n"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Place) place = place_parse(cases[i][0]);
        g_autofree char *found =
            place ? g_strconcat(place->origin, " ", place->path, place->secure ? " secure" : "",
                                place->loopback ? " loopback" : "", NULL)
                  : NULL;
        if (g_strcmp0(found, cases[i][1]) != 0)
            fail_msg("%s gave %s", cases[i][0], found ? found : "nothing");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_of_any_length_is_read_as_it_was_signed),
        cmocka_unit_test(a_pass_fails_with_another_kind_key_or_character),
        cmocka_unit_test(a_users_spent_passes_stay_spent_in_bounded_room_and_cost_nobody_else),
        cmocka_unit_test(a_damaged_memory_is_not_taken_for_an_empty_one),
        cmocka_unit_test(an_address_is_split_as_a_browser_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
