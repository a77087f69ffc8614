#pragma once

#include "build/backend.h"
#include "ir/graph.h"
#include "lower/schedule.h"

namespace swage::lower {

// Layout and fusion for one back end. It may rewrite `graph` for that back end first.
Schedule lower_graph(Graph& graph, const StoragePolicy& policy);

}  // namespace swage::lower
