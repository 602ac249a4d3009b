#pragma once

#include "controllers/runtime/context.h"
#include "insight/usage/meter.h"
#include "prometheus/client.h"

namespace muster::controllers {

// Tells the meter how busy each holder's GPUs are. It asks nothing while none is held.
class LoadSampler {
 public:
  LoadSampler(Context& context, prom::Client& prometheus, insight::Meter& meter);

 private:
  void ask();
  void note(const Result<prom::Answer>& answer);
  void rest();

  Context& context_;
  prom::Client& prometheus_;
  insight::Meter& meter_;
  Duration period_;
  bool failing_ = false;
  net::Handle question_;
  net::Handle timer_;
};

}  // namespace muster::controllers
