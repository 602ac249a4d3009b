// What libFuzzer calls. MUSTER_FUZZ names the target; without it, the program lists them.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>

#include "base/json.h"
#include "tests/fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming)
// Weak, so that the unit tests can compile and link this file without libFuzzer.
extern "C" [[gnu::weak]] std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,
                                                      std::size_t most);
// NOLINTEND(readability-identifier-naming)

namespace muster::fuzz {
namespace {

Target& chosenTarget() {
  static Target target;
  return target;
}

void collectNodes(Json& json, std::vector<Json*>& nodes) {
  nodes.push_back(&json);
  if (JsonArray* list = json.if_array()) {
    for (Json& item : *list) collectNodes(item, nodes);
  } else if (JsonObject* object = json.if_object()) {
    for (auto& member : *object) collectNodes(member.value(), nodes);
  }
}

std::string mutatedText(std::string text) {
  const std::size_t size = text.size();
  text.resize(size + 32);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
  std::erase_if(text, [](unsigned char letter) { return letter > '~'; });
  return text;
}

void mutateTree(Json& root, unsigned seed) {
  static const Json kOdd = *parseJson(
      R"([null, true, false, 0, -1, 3, 2147483647, 9223372036854775807, 0.5, 1e300, "", "true", [], {}, [{}]])");
  std::minstd_rand random(seed);
  std::vector<Json*> nodes;
  collectNodes(root, nodes);
  Json& node = *nodes[random() % nodes.size()];
  const Json other = *nodes[random() % nodes.size()];
  const bool keepsItsType = random() % 2 == 0;
  if (keepsItsType && node.is_string()) {
    node = mutatedText(std::string(asText(node)));
  } else if (keepsItsType && node.is_array()) {
    node.get_array().push_back(items(node).empty() ? other : items(node).front());
  } else if (keepsItsType && node.is_object()) {
    node.get_object()[mutatedText("")] = other;
  } else {
    node = random() % 4 == 0 ? other : items(kOdd)[random() % items(kOdd).size()];
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* name = std::getenv("MUSTER_FUZZ");
  for (Target& target : allTargets()) {
    if (name == nullptr) std::cout << target.name << '\n';
    if (name != nullptr && target.name == name) chosenTarget() = std::move(target);
  }
  const Target& target = chosenTarget();
  if (target.name.empty()) std::exit(name == nullptr ? 0 : 2);
  const std::filesystem::path corpus = "corpus/" + target.name;
  std::filesystem::create_directories(corpus);
  for (std::size_t index = 0; index < target.seeds.size(); ++index) {
    std::ofstream(corpus / ("seed-" + std::to_string(index))) << target.seeds[index];
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosenTarget().check({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  if (!chosenTarget().takesJson) return LLVMFuzzerMutate(data, size, most);
  auto json = parseJson({reinterpret_cast<const char*>(data), size});
  if (!json) return size;
  mutateTree(*json, seed);
  const std::string text = serialize(*json);
  if (text.size() > most) return size;
  std::ranges::copy(text, data);
  return text.size();
}
// NOLINTEND(readability-identifier-naming)

}  // namespace muster::fuzz
