// Making a thing once: for the context, or if its cache has no room, for the operation.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "runtime/operation.h"

namespace skipstone::runtime {

// `make` gives a Result<std::shared_ptr<const T>>, and T::memory_bytes its size.
template <typename T, typename Make>
Result<std::shared_ptr<const T>> Cached(Operation& operation, std::string key, const Make& make) {
  Cache& cache = operation.runtime().cache;
  if (auto known = cache.Find<T>(key)) return known;
  if (auto known = operation.overflow().Find<T>(key)) return known;
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<const T> made, make());
  const int64_t bytes = std::invoke(&T::memory_bytes, *made);
  cache.Insert(key, made, bytes);
  if (!cache.Find<T>(key)) operation.overflow().Insert(std::move(key), made, bytes);
  return made;
}

}  // namespace skipstone::runtime
