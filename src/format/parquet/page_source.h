// A file of ours, from which another file takes whole column chunks without decoding them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "format/parquet/file_splicer.h"
#include "format/parquet/footer.h"
#include "format/parquet/leaf_summary.h"
#include "io/file.h"
#include "prune/row_selection.h"
#include "skipstone/write.h"

namespace skipstone::parquet {

// One column of one row group. Both have an entry for each leaf.
struct CopiedColumn {
  // What the footer says of a leaf's values. Its bounds are of `type`.
  struct Summary {
    TypePtr type;
    LeafSummary values;
  };

  std::vector<ChunkBytes> chunks;
  std::vector<std::optional<Summary>> summaries;  // Unset where it says too little.
};

class PageSource {
 public:
  // `schema` is the new file's, from EncodeSchema(). Null if we did not write `file`: a file of
  // ours vouches for page indexes, checksums and statistics that another writer's may lack.
  // REQUIRES: `operation` outlives the result.
  static Result<std::unique_ptr<PageSource>> Open(const io::FileIdentity& file,
                                                  int64_t footer_bytes,
                                                  const std::shared_ptr<arrow::Buffer>& schema,
                                                  Operation& operation);
  PageSource(const io::FileIdentity& file, Operation& operation) : file_(file, operation) {}

  Layout layout() const;
  const std::vector<RowGroup>& groups() const { return footer_->row_groups(); }
  // For the new file's top-level `column`, which is found by its field id. Unset if this file lacks
  // it, or stores it in another way. If `rows`, which count from the start of the group, are not
  // all of it, it is set only for vectors, and for values so large that each has a page.
  // REQUIRES: this outlives the result, and there are rows.
  Result<std::optional<CopiedColumn>> Take(int column, int group, const prune::RowSelection& rows);

 private:
  bool IsStoredAlike(const FileField& stored, const FileField& wanted) const;
  Result<bool> AddLeaves(const FileField& stored, const FileField& wanted, int group,
                         const prune::RowSelection& rows, CopiedColumn& out);

  io::InputFile file_;
  std::shared_ptr<const Footer> footer_;
  std::shared_ptr<const Footer> wanted_;
  std::vector<ChunkPlace> places_;  // The first row group's leaves, and so on.
};

}  // namespace skipstone::parquet
