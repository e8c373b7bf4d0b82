-- Made after the rows are in, which is faster. They serve the joins that walk the graph.
CREATE INDEX edges_by_later ON edges (later);
CREATE INDEX waits_by_call ON waits (call);
COMMIT;
