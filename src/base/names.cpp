#include "base/names.h"

#include <algorithm>

#include "base/scan.h"

namespace muster {
namespace {

constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestSubdomain = 253;

bool isLowerOrDigit(char letter) {
  return isDigit(letter) || (letter >= 'a' && letter <= 'z');
}

bool isLetterOrDigit(char letter) {
  return isLowerOrDigit(letter) || (letter >= 'A' && letter <= 'Z');
}

// Letters, with `punctuation` allowed anywhere but at the ends.
bool isWord(std::string_view text, bool (*isLetter)(char), std::string_view punctuation) {
  return !text.empty() && isLetter(text.front()) && isLetter(text.back()) &&
         std::all_of(text.begin(), text.end(), [&](char letter) {
           return isLetter(letter) || punctuation.find(letter) != std::string_view::npos;
         });
}

}  // namespace

bool isDnsLabel(std::string_view text) {
  return text.size() <= kLongestLabel && isWord(text, isLowerOrDigit, "-");
}

bool isDnsSubdomain(std::string_view text) {
  if (text.size() > kLongestSubdomain) return false;
  // Kubernetes sets no limit on the length of each part.
  for (;;) {
    const std::size_t dot = text.find('.');
    if (!isWord(text.substr(0, dot), isLowerOrDigit, "-")) return false;
    if (dot == std::string_view::npos) return true;
    text.remove_prefix(dot + 1);
  }
}

bool isQualifiedName(std::string_view text) {
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!isDnsSubdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && isLabelValue(text);
}

bool isLabelValue(std::string_view text) {
  return text.empty() || (text.size() <= kLongestLabel && isWord(text, isLetterOrDigit, "-_."));
}

std::vector<std::string_view> splitList(std::string_view text) {
  std::vector<std::string_view> entries;
  if (text.empty()) return entries;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(',', begin), text.size());
    std::string_view entry = text.substr(begin, end - begin);
    while (entry.starts_with(' ')) entry.remove_prefix(1);
    while (entry.ends_with(' ')) entry.remove_suffix(1);
    entries.push_back(entry);
    begin = end + 1;
  }
  return entries;
}

}  // namespace muster
