#include <utility>

#include "ops/join.h"
#include "skipstone/shards.h"

namespace skipstone {

struct GroupJoin::Impl {
  ops::Join join;
};

Result<GroupJoin> GroupJoin::Make(std::shared_ptr<arrow::Schema> left,
                                  std::shared_ptr<arrow::Schema> right,
                                  const JoinOptions& options) {
  ARROW_ASSIGN_OR_RAISE(ops::Join join,
                        ops::Join::Make(std::move(left), std::move(right), options));
  return GroupJoin(std::make_shared<Impl>(Impl{std::move(join)}));
}

std::shared_ptr<arrow::Schema> GroupJoin::schema() const { return impl_->join.schema(); }

bool GroupJoin::Needs(bool left, bool right) const {
  return (left && (right || impl_->join.keeps_left())) || (right && impl_->join.keeps_right());
}

Result<std::shared_ptr<arrow::Table>> GroupJoin::Join(const arrow::Table& left,
                                                      const arrow::Table& right,
                                                      std::shared_ptr<Context> context) const {
  Operation operation(std::move(context));
  return CatchExceptions([&] { return impl_->join.Run(left, right, operation); });
}

}  // namespace skipstone
