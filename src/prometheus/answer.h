#pragma once

#include <string>
#include <vector>

#include "net/http_client.h"
#include "promql/sample.h"

namespace muster::prom {

// One series over time.
struct Course {
  StringMap labels;
  // Seconds since 1970, and a finite value.
  std::vector<std::pair<double, double>> points;
};

struct Answer {
  // Without those that are NaN or infinite. A scalar is one sample with no labels. A series that is
  // only listed has the value 0, and a name that is listed has no other label.
  std::vector<promql::Sample> samples;
  std::vector<std::string> warnings;
  // Only for a range.
  std::vector<Course> courses;
};

// Reads the reply to a query or a listing. An error continues a sentence about the server.
Result<Answer> readAnswer(const net::HttpResponse& response, bool range = false);

}  // namespace muster::prom
