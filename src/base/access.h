// The library's own way into its public classes, whose headers show only an opaque `Impl`.
#pragma once

#include <memory>
#include <utility>

namespace skipstone {

struct Access {
  template <typename Public>
  static auto& Of(const Public& object) {
    return *object.impl_;
  }

  // `parts` are the members of Public::Impl.
  template <typename Public, typename... Parts>
  static Public Make(Parts&&... parts) {
    using Impl = typename Public::Impl;
    return Public(std::make_shared<Impl>(Impl{std::forward<Parts>(parts)...}));
  }
};

}  // namespace skipstone
