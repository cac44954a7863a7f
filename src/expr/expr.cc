#include "skipstone/expr.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compare.h>
#include <arrow/compute/expression.h>
#include <arrow/type.h>

#include <algorithm>
#include <new>
#include <utility>

namespace skipstone {
namespace {

template <typename T>
std::shared_ptr<arrow::Buffer> BufferOfItems(std::vector<T> items) {
  return arrow::Buffer::FromVector(std::move(items));
}

Expr LiteralOfBuffers(std::shared_ptr<arrow::DataType> type, arrow::BufferVector buffers,
                      arrow::ArrayDataVector children = {}) {
  return Expr::Literal(arrow::MakeArray(
      arrow::ArrayData::Make(std::move(type), 1, std::move(buffers), std::move(children), 0)));
}

}  // namespace

struct Expr::Node {
  Kind kind = Kind::kLiteral;
  int height = 1;
  std::string name;
  std::vector<std::string> path;
  std::shared_ptr<arrow::Array> value;
  std::vector<Expr> args;
  std::unique_ptr<arrow::compute::Expression> opaque;
};

// A tree of any height can be built, so one is not destroyed by recursion.
Expr::Expr(Node node)
    : node_(new Node(std::move(node)), [](Node* dying) {
        static thread_local std::vector<Node*>* queue = nullptr;
        if (queue != nullptr) return queue->push_back(dying);
        std::vector<Node*> waiting;
        queue = &waiting;
        delete dying;
        while (!waiting.empty()) {
          const Node* const next = waiting.back();
          waiting.pop_back();
          delete next;
        }
        queue = nullptr;
      }) {}

Expr Expr::Column(std::vector<std::string> path) {
  return Expr({.kind = Kind::kColumn, .path = std::move(path)});
}

Expr Expr::Literal(std::shared_ptr<arrow::Array> value) {
  return Expr({.kind = Kind::kLiteral, .value = std::move(value)});
}

Expr Expr::Null() { return Literal(std::make_shared<arrow::NullArray>(1)); }

Expr Expr::Boolean(bool value) {
  return LiteralOfBuffers(arrow::boolean(), {nullptr, BufferOfItems<uint8_t>({value})});
}

Expr Expr::Integer(int64_t value) {
  if (const auto narrow = static_cast<int32_t>(value); narrow == value) {
    return LiteralOfBuffers(arrow::int32(), {nullptr, BufferOfItems<int32_t>({narrow})});
  }
  return LiteralOfBuffers(arrow::int64(), {nullptr, BufferOfItems<int64_t>({value})});
}

Expr Expr::Text(std::string_view value) {
  auto bytes = arrow::Buffer::FromString(std::string(value));
  if (const auto size = static_cast<int32_t>(value.size()); std::cmp_equal(size, value.size())) {
    return LiteralOfBuffers(arrow::utf8(), {nullptr, BufferOfItems<int32_t>({0, size}), bytes});
  }
  return LiteralOfBuffers(arrow::large_utf8(),
                          {nullptr, BufferOfItems<int64_t>({0, std::ssize(value)}), bytes});
}

Expr Expr::List(const std::shared_ptr<arrow::Array>& values) {
  if (const auto size = static_cast<int32_t>(values->length()); size == values->length()) {
    return LiteralOfBuffers(arrow::list(values->type()),
                            {nullptr, BufferOfItems<int32_t>({0, size})}, {values->data()});
  }
  return LiteralOfBuffers(arrow::large_list(values->type()),
                          {nullptr, BufferOfItems<int64_t>({0, values->length()})},
                          {values->data()});
}

Expr Expr::Parameter(std::string name) {
  return Expr({.kind = Kind::kParameter, .name = std::move(name)});
}

Expr Expr::Call(std::string function, std::vector<Expr> args) {
  int below = 0;
  for (const Expr& arg : args) below = std::max(below, arg.height());
  return Expr({.kind = Kind::kCall,
               .height = below + 1,
               .name = std::move(function),
               .args = std::move(args)});
}

Expr Expr::Cast(Expr value, const std::shared_ptr<arrow::DataType>& type, bool or_null) {
  auto null = arrow::MakeArrayOfNull(type, 1);
  if (!null.ok()) throw std::bad_alloc();
  return Call(or_null ? "try_cast" : "cast", {std::move(value), Literal(*std::move(null))});
}

Expr Expr::Opaque(arrow::compute::Expression expression) {
  return Expr({.kind = Kind::kOpaque,
               .opaque = std::make_unique<arrow::compute::Expression>(std::move(expression))});
}

Expr Expr::At(std::shared_ptr<const SourceText> source, size_t position) const& {
  return Expr(*this).At(std::move(source), position);
}

Expr Expr::At(std::shared_ptr<const SourceText> source, size_t position) && {
  source_ = std::move(source);
  position_ = position;
  return std::move(*this);
}

Expr::Kind Expr::kind() const { return node_->kind; }
const std::vector<std::string>& Expr::path() const { return node_->path; }
const std::shared_ptr<arrow::Array>& Expr::value() const { return node_->value; }
const std::string& Expr::name() const { return node_->name; }
std::span<const Expr> Expr::args() const { return node_->args; }
const arrow::compute::Expression* Expr::opaque() const { return node_->opaque.get(); }
int Expr::height() const { return node_->height; }

bool Expr::is_call(std::string_view function) const {
  return kind() == Kind::kCall && name() == function;
}

bool Expr::Equals(const Expr& other) const {
  if (node_ == other.node_) return true;
  if (kind() != other.kind() || name() != other.name() || path() != other.path()) return false;
  if (kind() == Kind::kOpaque) return opaque()->Equals(*other.opaque());
  if (kind() == Kind::kLiteral) {
    return value()->Equals(
        other.value(), arrow::EqualOptions::Defaults().nans_equal(true).signed_zeros_equal(false));
  }
  return std::ranges::equal(args(), other.args(), &Expr::Equals);
}

}  // namespace skipstone
