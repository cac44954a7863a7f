// Turns a host's filter into one of ours that loses none of its rows.
#pragma once

#include <string_view>

#include "hosts/host_columns.h"
#include "skipstone/host_options.h"

namespace skipstone::hosts {

bool IsComparison(std::string_view function);

// skipstone/hosts.h lists the calls that `filter` may have.
HostFilter TranslateFilter(const HostColumns& columns, const Expr& filter);

}  // namespace skipstone::hosts
