// Values that an immutable object learns late.
#pragma once

#include <map>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/short_lock.h"

namespace skipstone {

// Thread-safe, also across fork(), because no lock is held while a value is made. Threads that
// race may each make one.
template <typename T>
class Memo {
 public:
  // Null until it is set.
  std::shared_ptr<const T> Get() const {
    const ShortLock lock(this);
    return value_;
  }
  void Set(std::shared_ptr<const T> value) const {
    const ShortLock lock(this);
    value_.swap(value);
  }
  // `make` returns a Result<std::shared_ptr<const T>>. An error or a null is not kept.
  template <typename Make>
  Result<std::shared_ptr<const T>> GetOrMake(const Make& make) const {
    if (auto known = Get()) return known;
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<const T> made, make());
    const ShortLock lock(this);
    if (!value_) value_ = std::move(made);
    return value_;
  }
  // The same for a `make` that returns a T.
  template <typename Make>
  std::shared_ptr<const T> GetOrSet(const Make& make) const {
    return *GetOrMake(
        [&]() -> Result<std::shared_ptr<const T>> { return std::make_shared<T>(make()); });
  }

 private:
  mutable std::shared_ptr<const T> value_;
};

// A Memo for each key.
template <typename T, typename Key = int64_t>
class Memos {
 public:
  const Memo<T>& operator[](const Key& key) const {
    const ShortLock lock(this);
    return memos_[key];
  }

 private:
  mutable std::map<Key, Memo<T>> memos_;
};

}  // namespace skipstone
