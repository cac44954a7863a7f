// How one stage of a query gets at the properties of one variable, whichever table each row is of.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/bind/bound_query.h"
#include "graph/run/element_reader.h"

namespace skipstone::graph {

// What all the stages of a query run on.
struct QuerySources {
  std::span<const GraphTable> tables;
  std::vector<const LoadedTable*> loaded;  // Parallel to `tables`, and set for the query's.
  Lookup lookup = Lookup::kAuto;
  Operation& operation;
};

// Its functions are ElementReader's, for ids, and so are its rules for threads.
class VariableReader {
 public:
  // The elements of one table among some rows, with their properties once those are fetched.
  struct Part {
    size_t table = 0;               // Into the variable's tables.
    std::vector<uint32_t> rows;     // Empty if it has all of them.
    std::vector<uint64_t> numbers;  // Of the elements.
    scan::StoredRows stored;
  };

  // Read() will be asked for `properties`. REQUIRES: the sources outlive the result.
  static Result<std::shared_ptr<VariableReader>> Make(const QuerySources& sources,
                                                      const CypherType& type,
                                                      std::span<const Variable* const> properties,
                                                      const Filter& filter);
  // Whether the property is read from a table's rows, as a node's key is not.
  static bool IsFetched(const QuerySources& sources, const Variable& property);

  bool has_columns() const;
  bool takes() const;
  bool can_test() const;
  bool Holds(std::span<const Variable* const> properties) const;

  Status Expect(double rows, double requests);
  std::string Report() const;
  Result<std::string> Forecast(double rows, double requests);

  // The elements that match the filter, ascending.
  Result<const std::vector<ElementId>*> Select();
  // The rows that do. REQUIRES: can_test()
  Result<std::vector<uint32_t>> Test(std::span<const ElementId> ids) const;

  std::vector<Part> Split(std::span<const ElementId> ids) const;
  // For the `rows` ids that were split into `parts`.
  Result<expr::Vector> Read(const Variable& property, std::span<Part> parts, int64_t rows) const;

 private:
  VariableReader(const QuerySources& sources, std::vector<int> tables)
      : sources_(sources), tables_(std::move(tables)) {}

  std::vector<int> FetchedColumns(size_t table, std::span<const Variable* const> properties) const;
  Result<expr::Vector> Read(const Variable& property, Part& part) const;
  // Of the elements, if rows are spread as the tables' sizes are.
  double ShareOf(size_t table) const;

  const QuerySources& sources_;
  std::vector<int> tables_;
  std::vector<std::shared_ptr<ElementReader>> readers_;
  std::optional<std::vector<ElementId>> selected_;
};

}  // namespace skipstone::graph
