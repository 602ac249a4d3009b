#pragma once

#include <fmt/core.h>

#include <atomic>
#include <boost/json/string_view.hpp>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace muster {

// Immutable text of which the process holds one copy, however many objects and tables name it. It
// is the size of a pointer, reads as a string, and is safe on any thread. Boost.Flyweight does the
// same, with headers too heavy for a type that every file includes.
class Symbol {
 public:
  Symbol() = default;
  Symbol(std::string_view text);
  Symbol(const std::string& text) : Symbol(std::string_view(text)) {}
  Symbol(const char* text) : Symbol(std::string_view(text)) {}
  Symbol(boost::json::string_view text) : Symbol(std::string_view(text)) {}
  Symbol(const Symbol& other) noexcept : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->users.fetch_add(1, std::memory_order_relaxed);
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr) release();
  }

  // How many different texts are held.
  static std::size_t inUse();

  // These stay valid while any Symbol has this text.
  const std::string& str() const { return entry_ != nullptr ? entry_->text : none(); }
  operator const std::string&() const { return str(); }
  operator std::string_view() const { return str(); }
  operator boost::json::string_view() const { return str(); }

  bool empty() const { return entry_ == nullptr; }
  std::size_t size() const { return str().size(); }
  bool starts_with(std::string_view prefix) const { return str().starts_with(prefix); }
  bool ends_with(std::string_view suffix) const { return str().ends_with(suffix); }
  std::size_t find(std::string_view part) const { return str().find(part); }
  std::size_t find(char letter) const { return str().find(letter); }
  std::string substr(std::size_t from, std::size_t count = std::string::npos) const {
    return str().substr(from, count);
  }
  // Of the text, so that nothing depends on addresses.
  std::size_t hash() const { return entry_ != nullptr ? entry_->hash : 0; }
  friend std::size_t hash_value(const Symbol& symbol) { return symbol.hash(); }

  bool operator==(const Symbol& other) const { return entry_ == other.entry_; }
  std::strong_ordering operator<=>(const Symbol& other) const {
    return entry_ == other.entry_ ? std::strong_ordering::equal : str() <=> other.str();
  }
  // Templates, so that a comparison never makes a Symbol of its other side.
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& text) const {
    return str() == std::string_view(text);
  }
  template <std::convertible_to<std::string_view> Text>
  std::strong_ordering operator<=>(const Text& text) const {
    return str() <=> std::string_view(text);
  }

 private:
  struct Entry {
    const std::string text;
    const std::uint32_t hash;
    std::atomic<std::uint32_t> users = 1;
  };
  struct Table;

  static const std::string& none();
  static Table& table();
  void release() noexcept;

  Entry* entry_ = nullptr;
};

template <class Left, class Right>
  requires(std::same_as<Left, Symbol> || std::same_as<Right, Symbol>)
std::string operator+(const Left& left, const Right& right) {
  std::string joined;
  joined += left;
  joined += right;
  return joined;
}

template <class Text>
concept PlainText = std::same_as<Text, std::string> || std::same_as<Text, std::string_view>;

}  // namespace muster

// The algorithms of std::ranges compare only types that have a common reference.
template <muster::PlainText Text, template <class> class Left, template <class> class Right>
struct std::basic_common_reference<muster::Symbol, Text, Left, Right> {
  using type = std::string_view;
};
template <muster::PlainText Text, template <class> class Left, template <class> class Right>
struct std::basic_common_reference<Text, muster::Symbol, Left, Right> {
  using type = std::string_view;
};

template <>
struct std::hash<muster::Symbol> {
  std::size_t operator()(const muster::Symbol& symbol) const noexcept { return symbol.hash(); }
};

template <>
struct fmt::formatter<muster::Symbol> : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const muster::Symbol& symbol, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(symbol.str(), context);
  }
};
