#include "skipstone/graph.h"

#include <arrow/record_batch.h>

#include "api/graph_file.h"
#include "api/wide_ids.h"
#include "call.h"
#include "classes.h"
#include "convert.h"

namespace skipstone::python {
namespace {

GraphSource ToSource(nb::handle source) {
  if (nb::isinstance<TableHandle>(source)) return nb::cast<const TableHandle&>(source).table;
  if (nb::isinstance<Scan>(source)) return nb::cast<const Scan&>(source);
  return Check(ImportStream(source)->ToTable());
}

// Each declaration is its source, and a list of its names in the order of the struct's.
Graph MakeGraph(const nb::list& nodes, const nb::list& relationships, GraphMode mode,
                const ContextHandle& in, bool wide_ids) {
  std::vector<Nodes> all_nodes;
  for (const nb::handle each : nodes) {
    const std::vector<std::string> names = Strings(each[1]);
    all_nodes.push_back(
        {names.at(0), ToSource(each[0]), names.at(1), {names.begin() + 2, names.end()}});
  }
  std::vector<Relationships> all_relationships;
  for (const nb::handle each : relationships) {
    const std::vector<std::string> names = Strings(each[1]);
    all_relationships.push_back(
        {names.at(0), ToSource(each[0]), names.at(1), names.at(2), names.at(3), names.at(4)});
  }
  Graph graph =
      Blocking([&] { return Graph::Make(all_nodes, all_relationships, {mode, in.context}); });
  if (wide_ids) WidenIds(graph);
  return graph;
}

// The graph, its labels and types, its tables, and its lake's address.
nb::tuple LoadGraph(const nb::bytes& path, GraphMode mode, const ContextHandle& in, bool wide_ids) {
  const std::string_view view = View(path);
  const GraphFile file = Blocking([&] { return GraphFile::Read(view, in.context); });
  const Graph graph =
      Blocking([&] { return Graph::Make(file.nodes, file.relationships, {mode, in.context}); });
  if (wide_ids) WidenIds(graph);
  nb::list names = ListOf(file.nodes, [](const Nodes& each) { return Text(each.label); });
  for (const Relationships& each : file.relationships) names.append(Text(each.type));
  const nb::list tables = ListOf(file.tables, [](const auto& table) { return TableHandle{table}; });
  return nb::make_tuple(graph, names, tables, Path(file.lake_address));
}

// Returns (graph.*verb)(text, options). A query and its parameters arrive as a filter does.
template <typename Verb>
auto Ask(const Graph& graph, Verb verb, const nb::tuple& query, Lookup lookup, nb::handle untyped) {
  const std::vector<std::string> names = Strings(untyped);
  Filter parts = ToFilter(query);
  const CypherOptions options{std::move(parts.params), lookup, {names.begin(), names.end()}};
  return Blocking([&] { return (graph.*verb)(parts.sql, options); });
}

nb::dict StepFields(const GraphStep& step) {
  nb::dict lookups;
  for (const auto& [variable, lookup] : step.lookups) lookups[Text(variable)] = Text(lookup);
  nb::dict fields;
  fields["description"] = Text(step.description);
  fields["estimated_rows"] = step.estimated_rows;
  fields["rows_reached"] = CountOrNone(step.rows_reached);
  fields["rows"] = CountOrNone(step.rows);
  fields["lookups"] = lookups;
  return fields;
}

nb::dict TableFields(const GraphTableInfo& table) {
  nb::dict fields;
  fields["name"] = Text(table.name);
  fields["from_label"] = table.from.empty() ? nb::none() : nb::object(Text(table.from));
  fields["to_label"] = table.to.empty() ? nb::none() : nb::object(Text(table.to));
  fields["rows"] = table.rows;
  fields["null_ends"] = table.null_ends;
  fields["dangling_ends"] = table.dangling_ends;
  fields["bytes_held"] = table.bytes_held;
  fields["rows_saved"] = table.rows_saved;
  return fields;
}

}  // namespace

void BindGraph(nb::module_& module) {
  nb::enum_<GraphMode>(module, "GraphMode")
      .value("lazy", GraphMode::kLazy)
      .value("memory", GraphMode::kMemory);
  using Self = const Graph&;
  nb::class_<Graph>(module, "Graph")
      .def_static("make", MakeGraph)
      .def_static("load", LoadGraph)
      .def("query",
           [](Self self, const nb::tuple& query, Lookup lookup, const nb::list& untyped) {
             return ExportTable(Ask(self, &Graph::Query, query, lookup, untyped));
           })
      .def("profile",
           [](Self self, const nb::tuple& query, Lookup lookup, const nb::list& untyped) {
             const GraphProfile profile = Ask(self, &Graph::Profile, query, lookup, untyped);
             return nb::make_tuple(ExportTable(profile.result), ListOf(profile.steps, StepFields),
                                   StatsFields(profile.stats));
           })
      .def("explain",
           [](Self self, const nb::tuple& query, Lookup lookup, const nb::list& untyped) {
             return ListOf(Ask(self, &Graph::Explain, query, lookup, untyped), StepFields);
           })
      .def("save_index", [](Self self) { Blocking([&] { return self.SaveIndex(); }); })
      .def("info",
           [](Self self) { return ListOf(Blocking([&] { return self.Info(); }), TableFields); });
}

}  // namespace skipstone::python
