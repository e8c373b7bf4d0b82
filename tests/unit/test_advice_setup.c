/* repeated-setup. */
#include "advice.h"

enum { ROUNDS = 10, PROGRAM = 0x200, KERNEL = 0x300, CONTEXT = 0x400, BUFFER = 0x500 };

static enum variant {
    PLAIN,
    LEAKS,
    ONE_OBJECT,
    OTHER_TEXT,
    OTHER_OPTIONS,
    NEW_CONTEXT,
    LIVING_CONTEXTS,
    ALL_KEPT,
    CHEAP
} variant;

static void call_with(struct machine *m, unsigned line, int64_t us, const char *name, const char *signature,
                      uint64_t result, uint64_t handle)
{
    machine_call(m, line, us, name, signature, result, (struct gw_value[]){gw_number(handle)});
}

static void make_program(struct machine *m, uint64_t context, uint64_t program, uint64_t hash)
{
    call_with(m, 2, 20, "clCreateProgramWithSource", "context:C", program, context);
    script_fact(m->script, AT(.at_us = m->now_us - 1), "program", "program:G hash:x",
                (struct gw_value[]){gw_number(program), gw_number(hash)});
}

static void build_each_round(struct machine *m, bool fixed)
{
    bool has_contexts = variant == NEW_CONTEXT || variant == LIVING_CONTEXTS;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t context = has_contexts ? CONTEXT + (fixed ? 0 : round) : SCRIPT_CONTEXT;
        uint64_t program = PROGRAM + (fixed || variant == ONE_OBJECT ? 0 : round);
        if (!fixed || !round) {
            if (has_contexts)
                machine_call(m, 1, 9000, "clCreateContext", "", context, NULL);
            if (variant != ONE_OBJECT || !round)
                make_program(m, context, program, variant == OTHER_TEXT ? 7 + round : 7);
            machine_call(
                m, 3, 5000, "clBuildProgram", "program:G options:s", 0,
                (struct gw_value[]){gw_number(program),
                                    gw_text(gw_words("-DN=%d", variant == OTHER_OPTIONS ? (int)round : 0).text)});
            if (variant != ONE_OBJECT)
                machine_call(m, 4, 100, "clCreateKernel", "program:G name:s", KERNEL,
                             (struct gw_value[]){gw_number(program), gw_text("blur")});
        }
        machine_launch(m, 5, Q1, "blur", B1, 1000);
        machine_read(m, 6, Q1, OF(.memory = B1, .size = 4, .host = PAGEABLE, .blocking = true));
        if ((fixed && round < ROUNDS - 1) || variant == ONE_OBJECT)
            continue;
        call_with(m, 7, 30, "clReleaseKernel", "kernel:K", 0, KERNEL);
        if (variant != LEAKS)
            call_with(m, 8, 40, "clReleaseProgram", "program:G", 0, program);
        if (variant == NEW_CONTEXT)
            call_with(m, 9, 500, "clReleaseContext", "context:C", 0, context);
    }
}

static void a_program_is_built_again_whether_or_not_it_was_released(void **state)
{
    (void)state;
    const enum variant variants[] = {PLAIN, LEAKS, ONE_OBJECT};
    for (size_t i = 0; i < GW_LENGTH(variants); i++) {
        variant = variants[i];
        expect_advice(build_each_round, "repeated-setup", 3, 2, "9 times, with the same text and options");
    }
}

static void a_context_is_charged_with_all_that_is_made_in_it(void **state)
{
    (void)state;
    variant = NEW_CONTEXT;
    expect_advice(build_each_round, "repeated-setup", 1, 2, "Make the context once");
    struct script *s = machine_run(build_each_round, false);
    assert_int_equal(script_count_findings(s, "repeated-setup"), 1);
    script_close(s);
}

static void other_text_options_or_contexts_need_their_own_builds(void **state)
{
    (void)state;
    const enum variant variants[] = {OTHER_TEXT, OTHER_OPTIONS, LIVING_CONTEXTS};
    for (size_t i = 0; i < GW_LENGTH(variants); i++) {
        variant = variants[i];
        expect_none(build_each_round, "repeated-setup");
    }
}

static void buffer_each_round(struct machine *m, bool fixed)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t buffer = BUFFER + (fixed ? 0 : round);
        if (!fixed || !round)
            machine_call(m, 1, 300, "clCreateBuffer", "context:C flags:x size:u", buffer,
                         (struct gw_value[]){gw_number(SCRIPT_CONTEXT), gw_number(0), gw_number(5000 + round)});
        machine_launch(m, 2, Q1, "blur", buffer, variant == CHEAP ? 40000 : 1000);
        machine_read(m, 3, Q1, OF(.memory = buffer, .size = 4, .host = PAGEABLE, .blocking = true));
        if (variant != ALL_KEPT && (!fixed || round == ROUNDS - 1))
            machine_release(m, 4, buffer);
    }
}

static void a_buffer_is_kept_only_if_the_last_was_dropped_and_it_matters(void **state)
{
    (void)state;
    variant = PLAIN;
    expect_advice(buffer_each_round, "repeated-setup", 1, 2, "Make the buffer once");
    variant = ALL_KEPT;
    expect_none(buffer_each_round, "repeated-setup");
    variant = CHEAP;
    expect_none(buffer_each_round, "repeated-setup");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_is_built_again_whether_or_not_it_was_released),
        cmocka_unit_test(a_context_is_charged_with_all_that_is_made_in_it),
        cmocka_unit_test(other_text_options_or_contexts_need_their_own_builds),
        cmocka_unit_test(a_buffer_is_kept_only_if_the_last_was_dropped_and_it_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
