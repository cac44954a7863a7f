// What a Lake holds.
#pragma once

#include <memory>

#include "skipstone/lake.h"
#include "sources/ducklake/catalog/catalog.h"
#include "sources/ducklake/catalog/create_catalog.h"

namespace skipstone {

struct Lake::Impl {
  ducklake::Catalog catalog;
  std::shared_ptr<Context> context;
  std::shared_ptr<const ducklake::Creation> creation;  // Null in a lake that was deserialized.
};

}  // namespace skipstone
