// The types that no single footer settles: the unit of an INT96 timestamp, and the form of a
// variant that files shred in different ways.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "format/file_schema.h"
#include "io/file.h"
#include "runtime/operation.h"

namespace skipstone::parquet {

class SchemaReading {
 public:
  // `schemas` are those that the table's schema is made from, all of Parquet files. Reads nothing
  // unless one of them has an INT96 whose unit is in doubt, and then a sample of `files`.
  static Result<SchemaReading> Of(
      std::span<const io::FileIdentity> files,
      std::span<const std::shared_ptr<const format::FileSchema>> schemas, Operation& operation);

  // In place of schema.ToArrow().
  std::shared_ptr<arrow::Schema> ToArrow(const format::FileSchema& schema) const;

 private:
  TypePtr TypeOf(const format::FileField& field, const std::string& path) const;

  // By the paths of fields.
  std::map<std::string, arrow::TimeUnit::type> units_;
  std::set<std::string> unshredded_;
};

}  // namespace skipstone::parquet
