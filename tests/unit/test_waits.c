/* Wait attribution, on traces whose answer is exact. */
#include "script.h"

enum { ONE = 1, TWO, THREE };

static struct script *open_with_queues(bool out_of_order)
{
    struct script *script = script_open();
    for (uint64_t queue = ONE; queue <= THREE; queue++)
        script_queue(script, AT(.at_us = queue, .queue = queue), SCRIPT_DEVICE, out_of_order);
    return script;
}

static void a_read_is_split_into_earlier_work_its_own_and_the_rest(void **state)
{
    (void)state;
    struct script *s = open_with_queues(false);
    script_launch(s, AT(.line = 1, .at_us = 10, .queue = ONE, .start_us = 20, .end_us = 3020), "convolve");
    script_launch(s, AT(.line = 2, .at_us = 12, .queue = ONE, .start_us = 3030, .end_us = 4030), "pool");
    script_enqueue(s,
                   AT(.line = 3, .at_us = 120, .until_us = 4300, .queue = ONE, .blocking = true, .size = 4096,
                      .start_us = 4040, .end_us = 4290),
                   "clEnqueueReadBuffer");
    script_load(s);
    const struct gw_call_row *row = script_row(s, 3);
    assert_int_equal(script_waited_us(s, 3, "convolve"), 2900);
    assert_int_equal(script_waited_us(s, 3, "pool"), 1000);
    assert_us(row->reason_ns[GW_REASON_OWN], 250);
    assert_us(gw_row_other_ns(row), 30);
    assert_int_equal(row->total_ns, 4180 * GW_US);
    assert_non_null(strstr(script_finding(s, "wait-misattributed", 3)->detail.text, "convolve, enqueued at test.c:1"));
    script_close(s);
}

static void a_read_that_is_slow_itself_is_not_called_misattributed(void **state)
{
    (void)state;
    struct script *s = open_with_queues(false);
    script_launch(s, AT(.line = 1, .at_us = 10, .queue = ONE, .start_us = 20, .end_us = 1020), "convolve");
    script_enqueue(s,
                   AT(.line = 3, .at_us = 20, .until_us = 9000, .queue = ONE, .blocking = true, .size = 1 << 26,
                      .start_us = 1030, .end_us = 8990),
                   "clEnqueueReadBuffer");
    script_load(s);
    assert_int_equal(script_count_findings(s, "wait-misattributed"), 0);
    script_close(s);
}

static void events_lead_to_other_queues_but_not_to_bystanders(void **state)
{
    (void)state;
    struct script *s = open_with_queues(false);
    script_launch(s, AT(.line = 1, .at_us = 10, .queue = ONE, .event = 0xe1, .start_us = 20, .end_us = 5000),
                  "producer");
    script_launch(s, AT(.line = 2, .at_us = 12, .queue = THREE, .start_us = 20, .end_us = 5005), "bystander");
    script_enqueue(s, AT(.at_us = 14, .queue = TWO, .after = {0xe1}), "clEnqueueMarkerWithWaitList");
    script_finish(s, AT(.line = 3, .at_us = 100, .until_us = 5010, .queue = TWO));
    script_load(s);
    assert_int_equal(script_waited_us(s, 3, "producer"), 4900);
    assert_int_equal(script_waited_us(s, 3, "bystander"), 0);
    script_close(s);
}

static void the_chain_that_ended_last_is_blamed_and_the_others_fill_its_gaps(void **state)
{
    (void)state;
    struct script *s = open_with_queues(false);
    script_launch(s, AT(.at_us = 10, .queue = ONE, .start_us = 1000, .end_us = 5000), "first");
    script_launch(s, AT(.at_us = 12, .queue = ONE, .event = 0xe1, .start_us = 6000, .end_us = 9000), "second");
    script_launch(s, AT(.at_us = 14, .queue = TWO, .event = 0xe2, .start_us = 100, .end_us = 8000), "beside");
    script_wait(s, AT(.line = 3, .at_us = 100, .until_us = 9010, .after = {0xe2, 0xe1}));
    script_load(s);
    assert_int_equal(script_waited_us(s, 3, "second"), 3000);
    assert_int_equal(script_waited_us(s, 3, "first"), 4000);
    assert_int_equal(script_waited_us(s, 3, "beside"), 1900);
    script_close(s);
}

static void out_of_order_a_barrier_holds_back_and_a_marker_does_not(void **state)
{
    (void)state;
    for (int barrier = 0; barrier < 2; barrier++) {
        struct script *s = open_with_queues(true);
        script_launch(s, AT(.at_us = 10, .queue = ONE, .start_us = 20, .end_us = 5000), "long");
        script_enqueue(s, AT(.at_us = 12, .queue = ONE),
                       barrier ? "clEnqueueBarrierWithWaitList" : "clEnqueueMarkerWithWaitList");
        script_launch(s, AT(.at_us = 14, .queue = ONE, .event = 0xe1, .start_us = 5010, .end_us = 5100), "short");
        script_wait(s, AT(.line = 3, .at_us = 100, .until_us = 5110, .after = {0xe1}));
        script_load(s);
        assert_int_equal(script_waited_us(s, 3, "long"), barrier ? 4900 : 0);
        assert_us(script_row(s, 3)->reason_ns[GW_REASON_DEVICE_BUSY] + 10 * GW_US, barrier ? 10 : 4920);
        script_close(s);
    }
}

static void finishing_an_out_of_order_queue_waits_for_all_of_it(void **state)
{
    (void)state;
    struct script *s = open_with_queues(true);
    script_launch(s, AT(.at_us = 10, .queue = ONE, .start_us = 20, .end_us = 5000), "long");
    script_launch(s, AT(.at_us = 14, .queue = ONE, .start_us = 20, .end_us = 300), "short");
    script_finish(s, AT(.line = 3, .at_us = 100, .until_us = 5010, .queue = ONE));
    script_load(s);
    assert_int_equal(script_waited_us(s, 3, "long"), 4900);
    assert_int_equal(script_waited_us(s, 3, "short"), 0);
    script_close(s);
}

static void a_user_event_is_the_hosts_time_not_a_commands(void **state)
{
    (void)state;
    struct script *s = open_with_queues(false);
    script_call(s, AT(.at_us = 5), "clCreateUserEvent", "context:C", 0xe1,
                (struct gw_value[]){gw_number(SCRIPT_CONTEXT)});
    script_launch(s, AT(.at_us = 10, .queue = ONE, .after = {0xe1}, .start_us = 7010, .end_us = 8000), "gated");
    script_call(s, AT(.thread = 1, .at_us = 7000), "clSetUserEventStatus", "event:E state:i", 0,
                (struct gw_value[]){gw_number(0xe1), gw_number(0)});
    script_finish(s, AT(.line = 3, .at_us = 100, .until_us = 8010, .queue = ONE));
    script_load(s);
    assert_us(script_row(s, 3)->reason_ns[GW_REASON_USER_EVENT], 6900);
    assert_us(script_row(s, 3)->reason_ns[GW_REASON_WAITED], 990);
    script_close(s);
}

static void release(struct script *script, struct step step)
{
    script_call(script, step, "clReleaseMemObject", "memory:M", 0, (struct gw_value[]){gw_number(0xb0)});
}

static void a_release_that_ends_with_the_work_is_a_hidden_wait(void **state)
{
    (void)state;
    struct script *s = open_with_queues(false);
    script_launch(s, AT(.line = 1, .at_us = 10, .queue = ONE, .start_us = 20, .end_us = 50000), "draw");
    release(s, AT(.line = 2, .at_us = 100, .until_us = 50200));
    script_load(s);
    assert_int_equal(script_waited_us(s, 2, "draw"), 49900);
    assert_int_equal(script_row(s, 2)->causes.items[0].inferred_ns, script_row(s, 2)->causes.items[0].ns);
    assert_int_equal(script_finding(s, "hidden-sync", 2)->count, 1);
    script_close(s);
}

static void a_slow_call_that_merely_overlaps_work_is_none(void **state)
{
    (void)state;
    const int64_t ends_us[] = {20000, 90000};
    for (size_t i = 0; i < GW_LENGTH(ends_us); i++) {
        struct script *s = open_with_queues(false);
        script_launch(s, AT(.line = 1, .at_us = 10, .queue = ONE, .start_us = 20, .end_us = ends_us[i]), "draw");
        release(s, AT(.line = 2, .at_us = 100, .until_us = 50200));
        script_load(s);
        assert_false(script_row(s, 2)->waits);
        assert_int_equal(script_count_findings(s, "hidden-sync"), 0);
        script_close(s);
    }
}

static void one_match_among_calls_that_did_not_block_is_chance(void **state)
{
    (void)state;
    struct script *s = open_with_queues(false);
    for (int64_t round = 0, at_us = 10; round < 6; round++, at_us += 10000) {
        script_launch(
            s, AT(.at_us = at_us, .queue = ONE, .start_us = at_us + 5, .end_us = at_us + (round == 3 ? 2000 : 6000)),
            "draw");
        release(s, AT(.line = 2, .at_us = at_us + 10, .until_us = at_us + 2010));
    }
    script_load(s);
    assert_false(script_row(s, 2)->waits);
    script_close(s);
}

/* Launches 100 us kernels back to back, onto a queue that holds `room` of them. */
static struct script *flood(int64_t room)
{
    struct script *s = open_with_queues(false);
    for (int64_t i = 0, at_us = 10; i < 1000; i++) {
        int64_t free_us = 20 + (i - room + 1) * 100 + 2, until_us = free_us > at_us + 4 ? free_us : at_us + 4;
        script_launch(s,
                      AT(.line = 1, .at_us = at_us, .until_us = until_us, .queue = ONE, .start_us = 20 + i * 100,
                         .end_us = 120 + i * 100),
                      "step");
        at_us = until_us;
    }
    script_load(s);
    return s;
}

static void a_full_queue_blocks_its_enqueues_and_a_long_one_does_not(void **state)
{
    (void)state;
    struct script *s = flood(256);
    assert_in_range(script_waited_us(s, 1, "step"), 72000, 75000);
    assert_non_null(strstr(script_finding(s, "hidden-sync", 1)->message.text, "queue was full"));
    script_close(s);
    s = flood(5000);
    assert_false(script_row(s, 1)->waits);
    script_close(s);
}

static void a_first_launch_that_compiles_is_pointed_out(void **state)
{
    (void)state;
    for (int64_t compile_us = 0; compile_us <= 80000; compile_us += 80000) {
        struct script *s = open_with_queues(false);
        for (int64_t round = 0, at_us = 10; round < 4; round++) {
            int64_t start_us = at_us + 10 + (round ? 0 : compile_us);
            script_launch(
                s, AT(.line = 1, .at_us = at_us, .queue = ONE, .start_us = start_us, .end_us = start_us + 500), "step");
            script_finish(s, AT(.line = 2, .at_us = at_us + 2, .until_us = start_us + 505, .queue = ONE));
            at_us = start_us + 510;
        }
        script_load(s);
        assert_int_equal(script_count_findings(s, "first-call-slow"), compile_us != 0);
        assert_int_equal(script_row(s, 2)->reason_ns[GW_REASON_FIRST_LAUNCH] / GW_MS, compile_us / 1000);
        script_close(s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_is_split_into_earlier_work_its_own_and_the_rest),
        cmocka_unit_test(a_read_that_is_slow_itself_is_not_called_misattributed),
        cmocka_unit_test(events_lead_to_other_queues_but_not_to_bystanders),
        cmocka_unit_test(the_chain_that_ended_last_is_blamed_and_the_others_fill_its_gaps),
        cmocka_unit_test(out_of_order_a_barrier_holds_back_and_a_marker_does_not),
        cmocka_unit_test(finishing_an_out_of_order_queue_waits_for_all_of_it),
        cmocka_unit_test(a_user_event_is_the_hosts_time_not_a_commands),
        cmocka_unit_test(a_release_that_ends_with_the_work_is_a_hidden_wait),
        cmocka_unit_test(a_slow_call_that_merely_overlaps_work_is_none),
        cmocka_unit_test(one_match_among_calls_that_did_not_block_is_chance),
        cmocka_unit_test(a_full_queue_blocks_its_enqueues_and_a_long_one_does_not),
        cmocka_unit_test(a_first_launch_that_compiles_is_pointed_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
