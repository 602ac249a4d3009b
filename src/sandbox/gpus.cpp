#include "sandbox/gpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/quantity.h"
#include "promql/text.h"

namespace muster::sandbox {
namespace {

constexpr std::string_view kWholeGpu = "nvidia.com/gpu";
constexpr std::string_view kMigPrefix = "nvidia.com/mig-";
constexpr std::size_t kSlicesPerCard = 7;
constexpr double kBusy = 85;

std::size_t deviceCount(const Json& amount) {
  constexpr std::int64_t kMost = 1024;
  const auto quantity = Quantity::fromJson(amount);
  return quantity ? std::clamp<std::int64_t>(quantity->wholeValue(), 0, kMost) : 0;
}

Key keyOfPod(const Json& pod) {
  return {std::string(asText(at(pod, "metadata", "namespace"))),
          std::string(asText(at(pod, "metadata", "name")))};
}

std::optional<double> annotatedNumber(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<double> loadOf(const NodeGpus::Tenant& tenant) {
  for (const Json* object : {tenant.pod, tenant.ns}) {
    if (object == nullptr) continue;
    const Json& given = at(*object, "metadata", "annotations", annotations::kGpuUtilization);
    if (!given.is_null()) return annotatedNumber(asText(given));
  }
  return kBusy;
}

struct DeviceState {
  std::string labels;
  bool isSlice = false;
  bool held = false;
  double load = 0;
  double xid = 0;
};

std::string deviceSeries(const DeviceState& device) {
  const double memory = device.isSlice ? 9984 : 81000;
  const double used = device.held ? memory / 2 : 0;
  std::string text;
  const auto add = [&](std::string_view name, double value) {
    text += fmt::format("DCGM_FI_{}{{{}}} {}\n", name, device.labels, value);
  };
  if (!device.isSlice) add("DEV_GPU_UTIL", device.load);
  add("PROF_GR_ENGINE_ACTIVE", device.load / 100);
  add("DEV_FB_USED", used);
  add("DEV_FB_FREE", memory - used);
  add("DEV_POWER_USAGE", 70 + 6 * device.load);
  add("DEV_GPU_TEMP", 30 + device.load / 2);
  add("DEV_XID_ERRORS", device.xid);
  return text;
}

}  // namespace

void NodeGpus::assign(const std::string& resource, std::size_t count,
                      const std::vector<Tenant>& tenants) {
  std::map<Holder, std::size_t> wanted;
  for (const Tenant& tenant : tenants) {
    if (at(*tenant.pod, "status", "phase") != "Running") continue;
    for (const Json& container : items(at(*tenant.pod, "spec", "containers"))) {
      wanted[{keyOfPod(*tenant.pod), std::string(asText(at(container, "name")))}] =
          deviceCount(at(container, "resources", "limits", resource));
    }
  }
  std::vector<Holder>& holders = holders_[resource];
  holders.resize(count);
  for (Holder& holder : holders) {
    if (wanted[holder] == 0) {
      holder = {};
    } else {
      --wanted[holder];
    }
  }
  auto free = holders.begin();
  for (auto& [holder, missing] : wanted) {
    for (; missing > 0 && (free = std::find(free, holders.end(), Holder())) != holders.end();
         --missing) {
      *free = holder;
    }
  }
}

std::string NodeGpus::series(const Json& node, const std::vector<Tenant>& tenants) {
  const std::string_view name = asText(at(node, "metadata", "name"));
  const double xid =
      annotatedNumber(asText(at(node, "metadata", "annotations", annotations::kXid))).value_or(0);
  std::map<Key, std::optional<double>> loads{{Key(), 0}};
  for (const Tenant& tenant : tenants) loads[keyOfPod(*tenant.pod)] = loadOf(tenant);

  std::string text;
  std::size_t firstCard = 0;
  for (const auto& [resource, amount] : asStringMap(at(node, "status", "capacity"))) {
    const bool sliced = resource.starts_with(kMigPrefix);
    if (!sliced && resource != kWholeGpu) continue;
    const std::size_t count = deviceCount(Json(amount));
    const std::size_t perCard = sliced ? kSlicesPerCard : 1;
    assign(resource, count, tenants);
    for (std::size_t i = 0; i < count; ++i) {
      const Holder& holder = holders_[resource][i];
      if (!loads[holder.pod]) continue;
      const std::size_t card = firstCard + i / perCard;
      DeviceState device{.labels = fmt::format(R"(gpu="{0}",UUID="GPU-{1}-{0}",device="nvidia{0}",)"
                                               R"(modelName="Simulated GPU",Hostname="{1}")",
                                               card, name),
                         .isSlice = sliced,
                         .held = !holder.container.empty(),
                         .load = *loads[holder.pod],
                         .xid = card == 0 ? xid : 0};
      if (sliced) {
        device.labels += fmt::format(R"(,GPU_I_ID="{}",GPU_I_PROFILE={})", i % perCard + 1,
                                     promql::quote(resource.substr(kMigPrefix.size())));
      }
      if (device.held) {
        device.labels += fmt::format(R"(,namespace="{}",pod="{}",container="{}")", holder.pod.ns,
                                     holder.pod.name, holder.container);
      }
      text += deviceSeries(device);
    }
    firstCard += (count + perCard - 1) / perCard;
  }
  return text;
}

}  // namespace muster::sandbox
