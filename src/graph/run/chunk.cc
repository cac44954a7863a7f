#include "graph/run/chunk.h"

#include <algorithm>
#include <utility>

#include "graph/values/arrays.h"

namespace skipstone::graph {

void Chunk::SetValues(int variable, expr::Vector column) {
  values.resize(ids.size());
  values[variable] = std::move(column);
}

void Chunk::Set(int variable, expr::Vector column, bool of_elements) {
  if (of_elements) {
    ids[variable] = IdsOf(column);
  } else {
    SetValues(variable, std::move(column));
  }
}

void Chunk::KeepOnly(std::span<const int> variables) {
  bool has_values = false;
  for (int i = 0; i < std::ssize(ids); ++i) {
    const bool is_kept = !variables.empty() && variables[0] == i;
    variables = variables.subspan(is_kept ? 1 : 0);
    if (!is_kept) ids[i].clear();
    if (HasValues(i) && (!is_kept || !ids[i].empty())) values[i] = {};
    has_values = has_values || HasValues(i);
  }
  if (!has_values) values.clear();
}

Status Chunk::Fill(const Chunk& from, std::span<const uint32_t> rows,
                   std::span<const int> variables) {
  ArrayPtr selection;
  for (const int variable : variables) {
    if (!from.ids[variable].empty()) {
      ids[variable] = Pick(from.ids[variable], rows);
    } else if (from.HasValues(variable)) {
      if (!selection) {
        ARROW_ASSIGN_OR_RAISE(selection, expr::MakeSelection(rows));
      }
      ARROW_ASSIGN_OR_RAISE(expr::Vector picked, from.values[variable].Select(selection));
      SetValues(variable, std::move(picked));
    }
  }
  return Status::OK();
}

Result<Chunk> Chunk::Select(std::span<const uint32_t> rows) const {
  Chunk out(std::ssize(rows), ids.size());
  ARROW_RETURN_NOT_OK(out.Fill(*this, rows, Sequence<int>(0, std::ssize(ids))));
  return out;
}

Result<Chunk> Chunk::Slice(int64_t begin, int64_t end) const {
  return end - begin == size ? *this : Select(Sequence(begin, end));
}

Result<Chunk> Chunk::Concatenate(std::vector<Chunk> pieces) {
  Chunk all = std::move(pieces[0]);
  for (int variable = 0; pieces.size() > 1 && variable < std::ssize(all.ids); ++variable) {
    std::vector<ElementId>& ids = all.ids[variable];
    std::vector<expr::Vector> columns;
    if (all.HasValues(variable)) columns.push_back(std::exchange(all.values[variable], {}));
    for (const Chunk& piece : std::span(pieces).subspan(1)) {
      ids.insert(ids.end(), piece.ids[variable].begin(), piece.ids[variable].end());
      if (piece.HasValues(variable)) columns.push_back(piece.values[variable]);
    }
    if (!ids.empty() || columns.size() < pieces.size()) continue;
    ARROW_ASSIGN_OR_RAISE(all.values[variable], Join(columns));
  }
  for (const Chunk& piece : std::span(pieces).subspan(1)) all.size += piece.size;
  return all;
}

std::vector<ElementId> Pick(std::span<const ElementId> ids, std::span<const uint32_t> rows) {
  std::vector<ElementId> picked(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) picked[i] = ids[rows[i]];
  return picked;
}

}  // namespace skipstone::graph
