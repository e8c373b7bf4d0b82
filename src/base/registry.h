/* Lists that the linker gathers, so that a new finding, section, format, subcommand or API is one new file.
 * A list's order is that of linking: sort it where order matters. */
#ifndef GW_BASE_REGISTRY_H
#define GW_BASE_REGISTRY_H

/* Adds the address of `variable`, a constant of type `struct type`, to the list of that type. */
#define GW_REGISTER(type, variable)                                                                                    \
    __attribute__((used, section(#type "_list"))) static const struct type *const registered_##variable = &(variable)

/* Makes a list known in this file. */
#define GW_DECLARE_LIST(type) extern const struct type *const __start_##type##_list[], *const __stop_##type##_list[]

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* Declares `entry` as a pointer to each registered address in turn. */
#define GW_EACH_REGISTERED(entry, type)                                                                                \
    for (const struct type *const *entry = __start_##type##_list; (entry) < __stop_##type##_list; (entry)++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
