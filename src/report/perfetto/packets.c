#include "report/perfetto/packets.h"
#include "base/numbers.h"
#include <trace.pb-c.h>

enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum table { CATEGORIES, NAMES, ANNOTATION_NAMES, ANNOTATION_TEXTS, LOCATIONS };

static void put(struct gw_packets *packets, Pf__Packet *packet)
{
    Pf__Trace trace = PF__TRACE__INIT;
    uint8_t small[512];
    packet->sequence = packets->sequence;
    packet->flags = packets->begun ? FLAG_NEEDS_STATE : FLAG_STATE_CLEARED;
    packets->begun = true;
    trace.packets = &packet;
    trace.n_packets = 1;
    size_t size_bytes = pf__trace__get_packed_size(&trace);
    uint8_t *large = size_bytes > sizeof small ? gw_alloc(size_bytes, 1) : NULL, *bytes = large ? large : small;
    fwrite_unlocked(bytes, 1, pf__trace__pack(&trace, bytes), packets->out);
    free(large);
}

static void put_interned(struct gw_packets *packets, Pf__Interned *interned)
{
    Pf__Packet packet = PF__PACKET__INIT;
    packet.interned = interned;
    put(packets, &packet);
}

static uint64_t text_id(struct gw_packets *packets, enum table table, const char *text)
{
    uint32_t *id = gw_map_at(&packets->interned, table, (uintptr_t)text);
    if (*id)
        return *id;
    Pf__Interned interned = PF__INTERNED__INIT;
    Pf__Text entry = PF__TEXT__INIT, *entries = &entry;
    size_t *const counts[] = {&interned.n_categories, &interned.n_names, &interned.n_annotation_names,
                              &interned.n_annotation_texts};
    entry.id = *id = packets->interned.count;
    entry.text = gw_printable(text);
    interned.categories = interned.names = interned.annotation_names = interned.annotation_texts = &entries;
    *counts[table] = 1;
    put_interned(packets, &interned);
    free(entry.text);
    return entry.id;
}

static uint64_t location_id(struct gw_packets *packets, gw_id site)
{
    uint32_t *id = gw_map_at(&packets->interned, LOCATIONS, site);
    if (*id)
        return *id;
    const struct gw_frame *frame = &packets->model->sites.items[site].frame;
    Pf__Interned interned = PF__INTERNED__INIT;
    Pf__Location location = PF__LOCATION__INIT, *locations = &location;
    location.id = *id = packets->interned.count;
    location.file = gw_printable(frame->file ? frame->file : gw_site_words(packets->model, site).text);
    location.function = frame->function ? gw_printable(frame->function) : NULL;
    location.has_line = frame->line != 0;
    location.line = frame->line;
    interned.locations = &locations;
    interned.n_locations = 1;
    put_interned(packets, &interned);
    free(location.file);
    free(location.function);
    return location.id;
}

static void put_track(struct gw_packets *packets, Pf__Track *track)
{
    Pf__Packet packet = PF__PACKET__INIT;
    packet.track = track;
    put(packets, &packet);
}

void gw_packets_process(struct gw_packets *packets, uint64_t track, uint32_t pid, const char *name)
{
    Pf__Track descriptor = PF__TRACK__INIT;
    Pf__Process process = PF__PROCESS__INIT;
    process.pid = (int32_t)pid;
    process.name = gw_printable(name);
    descriptor.uuid = track;
    descriptor.process = &process;
    put_track(packets, &descriptor);
    free(process.name);
}

void gw_packets_track(struct gw_packets *packets, uint64_t track, uint64_t parent, const char *name)
{
    Pf__Track descriptor = PF__TRACK__INIT;
    descriptor.uuid = track;
    descriptor.has_parent = true;
    descriptor.parent = parent;
    descriptor.name = gw_printable(name);
    put_track(packets, &descriptor);
    free(descriptor.name);
}

static void put_event(struct gw_packets *packets, Pf__Event *event, uint64_t track, int64_t time_ns, uint64_t *flow_in)
{
    Pf__Packet packet = PF__PACKET__INIT;
    event->track = track;
    event->flows_in = flow_in;
    event->n_flows_in = *flow_in != 0;
    packet.has_timestamp = true;
    packet.timestamp = gw_max(0, time_ns + packets->shift_ns);
    packet.event = event;
    put(packets, &packet);
}

void gw_packets_begin(struct gw_packets *packets, uint64_t track, int64_t time_ns, const struct gw_slice *slice)
{
    Pf__Event event = PF__EVENT__INIT;
    Pf__Annotation annotations[GW_MAX_NOTES], *list[GW_MAX_NOTES];
    uint64_t category = text_id(packets, CATEGORIES, slice->category), flow_in = slice->flow_in;
    for (const struct gw_note *note = slice->notes; note < slice->notes + GW_MAX_NOTES && note->name; note++) {
        Pf__Annotation *annotation = list[event.n_annotations] = &annotations[event.n_annotations];
        pf__annotation__init(annotation);
        annotation->name = text_id(packets, ANNOTATION_NAMES, note->name);
        annotation->has_text = note->text != NULL;
        annotation->text = note->text ? text_id(packets, ANNOTATION_TEXTS, note->text) : 0;
        annotation->has_number = !note->text;
        annotation->number = note->number;
        event.n_annotations++;
    }
    event.type = PF__EVENT__TYPE__BEGIN;
    event.annotations = list;
    event.categories = &category;
    event.n_categories = 1;
    event.has_name = true;
    event.name = text_id(packets, NAMES, slice->name);
    event.has_location = slice->site != 0;
    event.location = slice->site ? location_id(packets, slice->site) : 0;
    event.flows_out = slice->flows_out.items;
    event.n_flows_out = slice->flows_out.count;
    put_event(packets, &event, track, time_ns, &flow_in);
}

void gw_packets_end(struct gw_packets *packets, uint64_t track, int64_t time_ns, uint64_t flow_in)
{
    Pf__Event event = PF__EVENT__INIT;
    event.type = PF__EVENT__TYPE__END;
    put_event(packets, &event, track, time_ns, &flow_in);
}
