#include "model/stacks.h"
#include "model/sites.h"

enum { LOCAL_MODULE, LOCAL_STACK };

void gw_stacks_add_module(struct gw_stacks *stacks, struct gw_model *model, uint32_t stream,
                          const struct gw_arguments *fields)
{
    const struct gw_module module = {.path = gw_argument_text(fields, "path", &model->names),
                                     .size_bytes = gw_argument(fields, "size_bytes"),
                                     .modified_ns = gw_argument(fields, "modified_ns"),
                                     .is_program = gw_argument(fields, "is_program")};
    if (!module.path)
        return;
    gw_id *id = gw_map_at(&stacks->modules, (uintptr_t)module.path, module.modified_ns);
    if (!*id)
        *id = GW_PUSH(model->modules, module);
    *gw_map_at(&stacks->local, gw_pair(stream, LOCAL_MODULE), gw_argument(fields, "id")) = *id;
}

gw_id gw_stacks_find_module(const struct gw_stacks *stacks, const char *path, uint64_t modified_ns)
{
    return gw_map_get(&stacks->modules, (uintptr_t)path, modified_ns);
}

struct gw_place *gw_stacks_find_place(struct gw_stacks *stacks, gw_id module, uint64_t offset)
{
    uint32_t position = gw_map_get(&stacks->place_positions, module, offset);
    return position ? &stacks->places.items[position - 1] : NULL;
}

void gw_stacks_add_stack(struct gw_stacks *stacks, struct gw_model *model, uint32_t stream,
                         const struct gw_arguments *fields)
{
    struct gw_field modules = gw_argument_list(fields, "modules"), offsets = gw_argument_list(fields, "offsets");
    struct gw_stack stack = {.first_frame = stacks->stack_places.count};
    uint64_t hash = 0;
    for (; offsets.number; stack.frame_count++) {
        const struct gw_place place = {
            .module = gw_map_get(&stacks->local, gw_pair(stream, LOCAL_MODULE), gw_field_take(&modules)),
            .offset = gw_field_take(&offsets)};
        uint32_t *position = gw_map_at(&stacks->place_positions, place.module, place.offset);
        if (!*position)
            *position = 1 + GW_PUSH(stacks->places, place);
        GW_PUSH(stacks->stack_places, *position - 1);
        hash = gw_hash(position, sizeof *position, hash);
    }
    gw_id *id = gw_map_at(&stacks->stacks, hash, stack.frame_count);
    if (*id)
        stacks->stack_places.count = stack.first_frame;
    else
        *id = GW_PUSH(model->stacks, stack);
    *gw_map_at(&stacks->local, gw_pair(stream, LOCAL_STACK), gw_argument(fields, "id")) = *id;
}

gw_id gw_stacks_find(const struct gw_stacks *stacks, uint32_t stream, uint64_t number)
{
    return gw_map_get(&stacks->local, gw_pair(stream, LOCAL_STACK), number);
}

void gw_stacks_finish(struct gw_stacks *stacks, struct gw_model *model)
{
    GW_EACH_ID(id, model->stacks) {
        struct gw_stack *stack = &model->stacks.items[id];
        uint32_t first_frame = model->frames.count;
        for (uint32_t i = 0; i < stack->frame_count; i++) {
            const struct gw_place *place = &stacks->places.items[stacks->stack_places.items[stack->first_frame + i]];
            GW_EACH(frame, place->frames)
                GW_PUSH(model->frames, *frame);
            if (place->frames.count == 0)
                GW_PUSH(model->frames, (struct gw_frame){.module = place->module, .offset = place->offset});
        }
        *stack = (struct gw_stack){first_frame, model->frames.count - first_frame, 0};
    }
    gw_sites_choose(model);
    GW_EACH(place, stacks->places)
        free(place->frames.items);
    free(stacks->places.items);
    free(stacks->stack_places.items);
    gw_map_free(&stacks->modules);
    gw_map_free(&stacks->place_positions);
    gw_map_free(&stacks->stacks);
    gw_map_free(&stacks->local);
}
