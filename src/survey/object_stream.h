#pragma once

#include <functional>
#include <string_view>

#include "survey/pruning_parser.h"

// Reads objects and lists of them one object at a time, so that a list of any size fits in memory.
namespace muster::survey {

// The next bytes, valid until the next call. Empty at the end. It may be called on another thread.
using Chunks = std::function<std::string_view()>;

struct ObjectSink {
  // It may change the object, and must keep no part of it.
  std::function<void(Json& object)> object;
  // After the items of each list, with the list's other members.
  std::function<void(const Json& head, std::size_t items)> listEnded;
  // What may be left out of the objects.
  Unwanted unwanted = nullptr;
};

// Any number of JSON documents.
Result<> streamJson(const Chunks& next, const ObjectSink& sink);
// Any number of YAML documents. Only lists in kubectl's layout are read item by item.
Result<> streamYaml(const Chunks& next, const ObjectSink& sink);
// Reads all at once, and so understands every encoding and all of YAML.
Result<> readWhole(std::string_view text, const ObjectSink& sink);

inline constexpr std::size_t kLargestWhole = std::size_t{32} << 20;

}  // namespace muster::survey
