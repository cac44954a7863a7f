#include "ops/distinct.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "ops/key_table.h"

namespace skipstone::ops {
namespace {

class Distinct final : public Accumulator {
 public:
  Distinct(TypePtr argument, Allowance allowance, std::unique_ptr<Accumulator> inner, bool packed)
      : Accumulator(std::move(argument), std::move(allowance)),
        inner_(std::move(inner)),
        packed_(packed) {}

  Status Resize(int64_t groups) override {
    groups_ = groups;
    return Status::OK();
  }

  Status Add(Groups groups, const Cells& values) override {
    ARROW_RETURN_NOT_OK(Account(groups.rows));
    numbers_.resize(groups.rows);
    grouped_ = groups.numbers != nullptr;
    std::array keys = {values, Cells{.words = reinterpret_cast<const int64_t*>(groups.numbers)}};
    if (grouped_ && packed_) {
      pairs_.resize(groups.rows);
      for (int64_t i = 0; i < groups.rows; ++i) {
        pairs_[i] = (keys[1].words[i] << 32) | static_cast<uint32_t>(values.words[i]);
      }
      keys[0].words = pairs_.data();
    }
    seen_.Insert(std::span(keys).first(grouped_ && !packed_ ? 2 : 1), numbers_);
    return Status::OK();
  }

  Status Merge(const Accumulator& other, Groups groups) override {
    return static_cast<const Distinct&>(other).EachBlock(
        groups, [&](Groups owners, const Cells& values) { return Add(owners, values); });
  }

  Status Finish() override {
    ARROW_RETURN_NOT_OK(Account(0));
    ARROW_RETURN_NOT_OK(inner_->Resize(groups_));
    rows_.resize(groups_);
    ARROW_RETURN_NOT_OK(EachBlock({}, [&](Groups owners, const Cells& values) {
      CountRows(owners, rows_);
      return inner_->Add(owners, values);
    }));
    seen_ = KeyTable();
    ARROW_RETURN_NOT_OK(Account(0));
    return inner_->Finish();
  }

  Result<ArrayPtr> Results(AggregateKind kind, int64_t begin,
                           std::span<const int64_t> rows) const override {
    return inner_->Results(kind, begin, std::span(rows_).subspan(begin, rows.size()));
  }

 private:
  Status Account(int64_t more) {
    return allowance_.Hold(seen_.memory_bytes(more) + BytesWithRoom(rows_, groups_));
  }

  // Calls use(groups, values) for all pairs. `renumbered` gives their groups new numbers, if it has
  // any.
  template <typename Use>
  Status EachBlock(Groups renumbered, const Use& use) const {
    std::vector<uint64_t> owners;
    std::vector<int64_t> words;
    for (int64_t begin = 0; begin < seen_.size(); begin += kBlockRows) {
      ARROW_RETURN_NOT_OK(runtime::PollThisThread());
      const int64_t rows = std::min(kBlockRows, seen_.size() - begin);
      Cells values = seen_.column(0).From(begin);
      if (!grouped_) {
        ARROW_RETURN_NOT_OK(use(Groups{nullptr, rows}, values));
        continue;
      }
      owners.resize(rows);
      const int64_t* const groups = packed_ ? values.words : seen_.column(1).words + begin;
      for (int64_t i = 0; i < rows; ++i) {
        const int64_t group = groups[i] >> (packed_ ? 32 : 0);
        owners[i] = renumbered.numbers == nullptr ? group : renumbered[group];
      }
      if (packed_) {
        words.resize(rows);
        for (int64_t i = 0; i < rows; ++i) words[i] = values.words[i] & UINT32_MAX;
        values.words = words.data();
      }
      ARROW_RETURN_NOT_OK(use(Groups{owners.data(), rows}, values));
    }
    return Status::OK();
  }

  std::unique_ptr<Accumulator> inner_;
  bool packed_;
  bool grouped_ = false;
  int64_t groups_ = 0;
  KeyTable seen_;
  std::vector<int64_t> rows_;  // How many pairs each group has.
  std::vector<uint64_t> numbers_;
  std::vector<int64_t> pairs_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeDistinct(TypePtr argument, Allowance allowance,
                                          std::unique_ptr<Accumulator> inner, bool packed) {
  return std::make_unique<Distinct>(std::move(argument), std::move(allowance), std::move(inner),
                                    packed);
}

}  // namespace skipstone::ops
