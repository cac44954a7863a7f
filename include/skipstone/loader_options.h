// What a loader is asked for, and how far it has come. See docs/reference/training.md.
#pragma once

#include <cstdint>
#include <optional>

namespace skipstone {

struct LoaderOptions {
  int64_t batch_size = 256;
  bool shuffle = true;
  uint64_t seed = 0;
  // This process is number `rank` of `world_size`, which share each epoch's rows.
  int64_t rank = 0;
  int64_t world_size = 1;
};

// Some of a rank's batches of one epoch: `first_batch`, and every `stride`-th after it.
struct EpochOptions {
  int64_t epoch = 0;
  int64_t first_batch = 0;
  int64_t stride = 1;
};

// With an epoch and the number of a batch, all that a checkpoint needs. The same on every rank.
struct LoaderState {
  int64_t version = 1;  // Of the order that a seed gives.
  std::optional<int64_t> snapshot_id;
  int64_t rows = 0;
  uint64_t fingerprint = 0;  // Of which rows those are.
  int64_t batch_size = 0;
  bool shuffle = false;
  uint64_t seed = 0;
  int64_t world_size = 0;
};

}  // namespace skipstone
