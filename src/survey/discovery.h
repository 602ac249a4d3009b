#pragma once

#include <string>

#include "base/result.h"
#include "kube/api_server.h"

// Finds where a kind is served: get discoveryPath(), and hand the reply to resourceIn().
namespace muster::survey {

std::string discoveryPath(const std::string& apiVersion);
Result<api::Resource> resourceIn(const kube::Reply& reply, const std::string& apiVersion,
                                 const std::string& kind);

}  // namespace muster::survey
