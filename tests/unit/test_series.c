/* Which commands capture times, on a clock that the test keeps. */
#include "capture/series.h"
#include "script.h"
#include "trace/clock.h"

enum { ROUNDS = 20000 };

static int64_t now_ns = GW_SECOND;

struct load {
    unsigned series_count; /* that each have one command in a round */
    int64_t round_ns, duration_ns;
    int64_t every_fourth_ns; /* a duration for every fourth round, or 0 */
    bool input_changes;
    enum gw_sample_price price;
};

static struct gw_series *new_series(void)
{
    static uint64_t count;
    return gw_series_find(++count * UINT64_C(0x9e3779b97f4a7c15));
}

/* Returns how many commands were timed; `least` is the count of the series that had fewest. */
static unsigned run(struct load load, unsigned *least)
{
    struct gw_series *series[8];
    unsigned counts[8] = {0}, total = 0;
    for (unsigned i = 0; i < load.series_count; i++)
        series[i] = new_series();
    for (unsigned round = 0; round < ROUNDS; round++, now_ns += load.round_ns)
        for (unsigned i = 0; i < load.series_count; i++)
            if (gw_series_due(series[i], load.input_changes ? round : 0, now_ns, load.price)) {
                gw_series_learn(series[i],
                                load.every_fourth_ns && round % 4 == 0 ? load.every_fourth_ns : load.duration_ns);
                counts[i]++;
            }
    *least = ROUNDS;
    for (unsigned i = 0; i < load.series_count; i++) {
        total += counts[i];
        *least = counts[i] < *least ? counts[i] : *least;
    }
    return total;
}

static void queues_that_overlap_share_one_budget_and_none_goes_without(void **state)
{
    (void)state;
    struct load load = {.series_count = 3, .round_ns = 50 * GW_US, .duration_ns = 45 * GW_US};
    unsigned least;
    assert_in_range(run(load, &least), 2000, 2500); /* one for each 1.2 ms of 2.7 s of work */
    load.price = GW_SAMPLE_OF_EVENT;
    assert_in_range(run(load, &least), 600, 1100); /* one for each 1.5 ms of 1 s, and those that were overdue */
    assert_true(least >= 150);
    load.input_changes = true;
    assert_in_range(run(load, &least), 600, 1100);
    assert_true(least >= 150);
}

static void long_and_unsteady_commands_are_timed_whatever_the_budget(void **state)
{
    (void)state;
    struct load load = {.series_count = 1, .round_ns = 10 * GW_US, .price = GW_SAMPLE_OF_SWITCH};
    unsigned least;
    load.duration_ns = 600 * GW_US;
    assert_int_equal(run(load, &least), ROUNDS);
    load.duration_ns = 20 * GW_US;
    load.every_fourth_ns = 120 * GW_US;
    assert_int_equal(run(load, &least), ROUNDS);
}

static void a_rare_change_of_input_is_timed(void **state)
{
    (void)state;
    struct gw_series *series = new_series();
    for (unsigned i = 1; i <= ROUNDS; i++) {
        bool is_due = gw_series_due(series, i / 100, now_ns, GW_SAMPLE_OF_EVENT);
        assert_true(is_due || i % 100);
        if (is_due)
            gw_series_learn(series, 5 * GW_US);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queues_that_overlap_share_one_budget_and_none_goes_without),
        cmocka_unit_test(long_and_unsteady_commands_are_timed_whatever_the_budget),
        cmocka_unit_test(a_rare_change_of_input_is_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
