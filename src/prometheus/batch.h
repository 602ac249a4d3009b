#pragma once

#include <functional>
#include <string>
#include <vector>

#include "prometheus/client.h"

namespace muster::prom {

// Runs one or more queries, a few at a time, and gives their answers in order, or the first error.
net::Handle queryAll(Client& client, std::vector<std::string> queries,
                     std::function<void(Result<std::vector<Answer>>)> done);

}  // namespace muster::prom
