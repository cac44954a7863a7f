// Keeps what footers showed, so that a warm table need not open a file to skip it again.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/memo.h"
#include "table/table_state.h"

namespace skipstone::table {

// The only evidence that depends on which queries came before. It lies in the context's cache,
// and takes far less room there than the footers. Bounds that were learnt by reading values are too
// dear to learn again, so they also serve later handles on the same version of the table.
// Thread-safe, also across fork().
class FooterMemory final : public EvidenceSource {
 public:
  // The evidence given here also repeats that of zone maps, so that it has no gaps where those
  // cover some files and footers the rest: only then can runs of files be judged at once.
  // REQUIRES: `table` outlives this.
  explicit FooterMemory(const TableState& table);

  // `groups` has a zone for each row group of the file.
  void Note(const filter::ColumnPath& column, int64_t file, const prune::Evidence& groups,
            Operation& operation) const;

  std::string evidence_name() const override { return "footers read before"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& column,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const override;

 private:
  std::string KeyOf(const filter::ColumnPath& column) const;

  const TableState& table_;
  Memo<std::string> name_;  // Tells its entries in a cache from those of every other table.
};

}  // namespace skipstone::table
