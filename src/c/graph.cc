#include "c/handles.h"
#include "c/options.h"
#include "c/stream.h"

using namespace skipstone;
using namespace skipstone::c;

skipstone_code skipstone_graph_load(const skipstone_context* context, skipstone_string path,
                                    const skipstone_option* options, size_t n_options,
                                    skipstone_graph** out, skipstone_error** error) {
  context = OrDefault(context);
  return Call(context, {out}, error, [&] {
    Options given(options, n_options);
    const auto mode = given.Choice<GraphMode>(
        "mode", {{"lazy", GraphMode::kLazy}, {"memory", GraphMode::kMemory}});
    ARROW_RETURN_NOT_OK(given.Check());
    const GraphOptions wanted{.mode = mode.value_or(GraphMode::kLazy), .context = context->value};
    return PutHandle(Graph::Load(View(path), wanted), *context, out);
  });
}

skipstone_code skipstone_graph_query(const skipstone_graph* graph, skipstone_string cypher,
                                     const skipstone_param* params, size_t n_params,
                                     const skipstone_option* options, size_t n_options,
                                     ArrowArrayStream* out, skipstone_error** error) {
  return Call(graph, {Items(params, n_params), out}, error, [&] {
    Options given(options, n_options);
    const auto lookup = given.Choice<Lookup>(
        "lookup", {{"auto", Lookup::kAuto}, {"take", Lookup::kTake}, {"scan", Lookup::kScan}});
    ARROW_RETURN_NOT_OK(given.Check());
    CypherOptions wanted{.lookup = lookup.value_or(Lookup::kAuto)};
    ARROW_ASSIGN_OR_RAISE(wanted.params, Params(params, n_params));
    return PutRows(graph->value.Query(View(cypher), wanted), out);
  });
}

void skipstone_graph_free(skipstone_graph* graph) { delete graph; }
