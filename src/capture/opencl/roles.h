/* The vocabulary of calls.def: the roles a parameter can have, and the macros that walk a row's parameters. */
#ifndef GW_CAPTURE_OPENCL_ROLES_H
#define GW_CAPTURE_OPENCL_ROLES_H

/* How an argument becomes a value of the record. */
enum gw_cl_encoding {
    GW_CL_AS_NUMBER,
    GW_CL_AS_SIGNED,
    GW_CL_AS_BLOCKING,
    GW_CL_AS_QUEUE,
    GW_CL_AS_GIVEN,      /* whether the pointer is non-null */
    GW_CL_AS_EVENT_OUT,  /* the same; the event is the call's result */
    GW_CL_AS_STATUS_OUT, /* the same; the error code is the call's status */
    GW_CL_AS_ANSWER,     /* the same; an answer of up to 8 bytes is the call's result */
    GW_CL_AS_TEXT,
    GW_CL_AS_LIST,       /* as long as the argument before it says */
    GW_CL_AS_WORK,       /* one size for each dimension of a launch */
    GW_CL_AS_PAIR,       /* offset, size */
    GW_CL_AS_TRIPLE,     /* x, y, z */
    GW_CL_AS_PROPERTIES, /* name, value, name, value... */
    GW_CL_AS_FORMAT,     /* channel order, channel type */
    GW_CL_AS_IMAGE,      /* type, width, height, depth, array size, row pitch, slice pitch, buffer */
    GW_CL_AS_ARGUMENT,   /* absent if NULL; one item if it has the size of a handle; otherwise empty */
};

/* A role is the kind of the record's field, and an encoding. */
#define GW_CL_ROLE_NUMBER "u", GW_CL_AS_NUMBER
#define GW_CL_ROLE_SIGNED "i", GW_CL_AS_SIGNED
#define GW_CL_ROLE_BITS "x", GW_CL_AS_NUMBER
#define GW_CL_ROLE_ADDRESS "p", GW_CL_AS_NUMBER
#define GW_CL_ROLE_BLOCKING "u", GW_CL_AS_BLOCKING
#define GW_CL_ROLE_PLATFORM "P", GW_CL_AS_NUMBER
#define GW_CL_ROLE_DEVICE "D", GW_CL_AS_NUMBER
#define GW_CL_ROLE_CONTEXT "C", GW_CL_AS_NUMBER
#define GW_CL_ROLE_QUEUE "Q", GW_CL_AS_QUEUE
#define GW_CL_ROLE_MEMORY "M", GW_CL_AS_NUMBER
#define GW_CL_ROLE_PROGRAM "G", GW_CL_AS_NUMBER
#define GW_CL_ROLE_KERNEL "K", GW_CL_AS_NUMBER
#define GW_CL_ROLE_EVENT "E", GW_CL_AS_NUMBER
#define GW_CL_ROLE_SAMPLER "S", GW_CL_AS_NUMBER
#define GW_CL_ROLE_COMMAND_BUFFER "B", GW_CL_AS_NUMBER
#define GW_CL_ROLE_GIVEN "u", GW_CL_AS_GIVEN
#define GW_CL_ROLE_EVENT_OUT "u", GW_CL_AS_EVENT_OUT
#define GW_CL_ROLE_STATUS_OUT "u", GW_CL_AS_STATUS_OUT
#define GW_CL_ROLE_ANSWER "u", GW_CL_AS_ANSWER
#define GW_CL_ROLE_TEXT "s", GW_CL_AS_TEXT
#define GW_CL_ROLE_DEVICES "D*", GW_CL_AS_LIST
#define GW_CL_ROLE_QUEUES "Q*", GW_CL_AS_LIST
#define GW_CL_ROLE_MEMORIES "M*", GW_CL_AS_LIST
#define GW_CL_ROLE_PROGRAMS "G*", GW_CL_AS_LIST
#define GW_CL_ROLE_EVENTS "E*", GW_CL_AS_LIST
#define GW_CL_ROLE_ADDRESSES "p*", GW_CL_AS_LIST
#define GW_CL_ROLE_WORK "u*", GW_CL_AS_WORK
#define GW_CL_ROLE_PAIR "u*", GW_CL_AS_PAIR
#define GW_CL_ROLE_TRIPLE "u*", GW_CL_AS_TRIPLE
#define GW_CL_ROLE_PROPERTIES "x*", GW_CL_AS_PROPERTIES
#define GW_CL_ROLE_FORMAT "x*", GW_CL_AS_FORMAT
#define GW_CL_ROLE_IMAGE "u*", GW_CL_AS_IMAGE
#define GW_CL_ROLE_ARGUMENT "x*", GW_CL_AS_ARGUMENT

#define GW_CL_FIRST(a, b) a
#define GW_CL_SECOND(a, b) b
#define GW_CL_PART(part, role) part(role)
#define GW_CL_KIND(role) GW_CL_PART(GW_CL_FIRST, GW_CL_ROLE_##role)
#define GW_CL_ENCODING(role) GW_CL_PART(GW_CL_SECOND, GW_CL_ROLE_##role)

/* clang-format off */
/* Parameters that many rows share. */
#define GW_CL_QUEUE (cl_command_queue, queue, QUEUE)
#define GW_CL_CONTEXT (cl_context, context, CONTEXT)
#define GW_CL_STATUS (cl_int *, status, STATUS_OUT)
#define GW_CL_EVENTS (cl_uint, wait_count, NUMBER), (const cl_event *, wait_list, EVENTS), (cl_event *, event, EVENT_OUT)
#define GW_CL_QUERY(type) (type, what, BITS), (size_t, size, NUMBER), (void *, value, ANSWER), (size_t *, size_out, GIVEN)

/* GW_CL_MAP(f, between, parameters...) is f(position, type, name, role) for each, with between() in between. */
#define GW_CL_COMMA() ,
#define GW_CL_SPACE() " "
#define GW_CL_OPEN(...) __VA_ARGS__
#define GW_CL_APPLY(f, ...) f(__VA_ARGS__)
#define GW_CL_MAP1(f, s, i, p) GW_CL_APPLY(f, i, GW_CL_OPEN p)
#define GW_CL_MAP2(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP1(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP3(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP2(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP4(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP3(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP5(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP4(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP6(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP5(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP7(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP6(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP8(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP7(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP9(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP8(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP10(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP9(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP11(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP10(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP12(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP11(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP13(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP12(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_MAP14(f, s, i, p, ...) GW_CL_MAP1(f, s, i, p) s() GW_CL_MAP13(f, s, (i) + 1, __VA_ARGS__)
#define GW_CL_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, picked, ...) picked
#define GW_CL_COUNT(...) GW_CL_PICK(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define GW_CL_PASTE(a, b) a##b
#define GW_CL_MAPPER(count) GW_CL_PASTE(GW_CL_MAP, count)
#define GW_CL_MAP(f, between, ...) GW_CL_MAPPER(GW_CL_COUNT(__VA_ARGS__))(f, between, 0, __VA_ARGS__)
/* clang-format on */

#endif
