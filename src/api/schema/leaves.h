#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "api/schema/type.h"
#include "base/quantity.h"
#include "base/symbol.h"
#include "base/time.h"

// The types that need no table.
namespace muster::api::schema {

template <class T>
using NamedValues = std::map<std::string, T, std::less<>>;

extern const Leaf<std::string> kText;
extern const Leaf<Symbol> kSymbol;
extern const Leaf<bool> kBoolean;
extern const Leaf<std::int32_t> kInt32;
extern const Leaf<std::int64_t> kInt64;
extern const Leaf<Quantity> kQuantity;
extern const Leaf<Time> kTime;
extern const Leaf<StringMap> kTextMap;
extern const Leaf<ResourceList> kQuantityMap;
// These are only read.
extern const Leaf<double> kNumber;
extern const Leaf<Duration> kDuration;
extern const Leaf<NamedValues<bool>> kBooleanMap;
extern const Leaf<NamedValues<double>> kNumberMap;

// clang-format off
constexpr const auto& leafFor(const std::string* /*tag*/) { return kText; }
constexpr const auto& leafFor(const Symbol* /*tag*/) { return kSymbol; }
constexpr const auto& leafFor(const bool* /*tag*/) { return kBoolean; }
constexpr const auto& leafFor(const std::int32_t* /*tag*/) { return kInt32; }
constexpr const auto& leafFor(const std::int64_t* /*tag*/) { return kInt64; }
constexpr const auto& leafFor(const Quantity* /*tag*/) { return kQuantity; }
constexpr const auto& leafFor(const Time* /*tag*/) { return kTime; }
constexpr const auto& leafFor(const StringMap* /*tag*/) { return kTextMap; }
constexpr const auto& leafFor(const ResourceList* /*tag*/) { return kQuantityMap; }
constexpr const auto& leafFor(const double* /*tag*/) { return kNumber; }
constexpr const auto& leafFor(const Duration* /*tag*/) { return kDuration; }
constexpr const auto& leafFor(const NamedValues<bool>* /*tag*/) { return kBooleanMap; }
constexpr const auto& leafFor(const NamedValues<double>* /*tag*/) { return kNumberMap; }
// clang-format on

}  // namespace muster::api::schema
