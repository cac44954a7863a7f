// The whole public API.
#pragma once

#include "skipstone/context.h"
#include "skipstone/error.h"
#include "skipstone/filter.h"
#include "skipstone/gather.h"
#include "skipstone/graph.h"
#include "skipstone/hosts.h"
#include "skipstone/index.h"
#include "skipstone/lake.h"
#include "skipstone/pending_append.h"
#include "skipstone/plan_driver.h"
#include "skipstone/report.h"
#include "skipstone/scan.h"
#include "skipstone/shards.h"
#include "skipstone/table.h"
#include "skipstone/text.h"
