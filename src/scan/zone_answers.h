// Aggregating fully matched zones from their evidence, without reading their rows.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "ops/sink.h"
#include "plan/aggregation.h"
#include "plan/planner.h"

namespace skipstone::scan {

// To counts, minimums and maximums, a zone is as good as two rows: one of its least values, and one
// of its greatest that stands for all the other rows. Evidence must prove, of each input:
//
//   in a key, a DISTINCT or a call     that it is constant
//   in min or max                      that, or exact bounds and no deleted row
//   in count                           that no row is null, or that all are
class ZoneAnswers final : public plan::ZoneTaker {
 public:
  // Is given the inputs of such rows, and how many rows each stands for. One thread at a time.
  using Consume = std::function<Status(ops::Columns inputs, std::span<const int64_t> repeats)>;

  // False if no zone could be answered, as for a sum.
  static bool CanServe(const plan::Aggregation& aggregation);

  // REQUIRES: CanServe(), and both outlive this.
  ZoneAnswers(const plan::Aggregation& aggregation, Operation& operation, Consume consume);

  Status TakeFiles(const table::TableState& table, std::span<prune::Verdict> verdicts) override;
  Status TakeGroups(plan::FilePlan& plan) override;

 private:
  // What must be known of an input.
  struct Need {
    bool constant = false;
    bool min = false;
    bool max = false;
    bool nullness = false;
  };
  // Where the evidence that serves for an input is.
  struct Proof {
    std::shared_ptr<const prune::Evidence> evidence;
    int64_t part = 0;
  };
  struct Zone {
    int64_t index = 0;          // Of the file, or of the row group.
    int64_t rows = 0;           // Live ones.
    bool whole = false;         // None is deleted.
    std::vector<Proof> proofs;  // For the first inputs.
  };

  const expr::ColumnPath& input(size_t index) const;
  // Adds the proof for the zone's next input, if `evidence` has it.
  void Prove(const std::shared_ptr<const prune::Evidence>& evidence, Zone& zone) const;
  Result<expr::Vector> TwoRowsEach(std::span<const Zone> zones, size_t index) const;
  Status Answer(std::span<const Zone> zones);

  const plan::Query& query_;
  Operation& operation_;
  Consume consume_;
  std::vector<Need> needs_;
  std::mutex mutex_;
};

}  // namespace skipstone::scan
