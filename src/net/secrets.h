#pragma once

#include <string>
#include <string_view>

namespace muster::net {

// Some proxies repeat a credential in their refusal, which then goes into messages and logs.
inline void hideSecret(std::string& text, std::string_view secret) {
  constexpr std::string_view kHidden = "(hidden)";
  // A shorter one would take letters out of ordinary words.
  constexpr std::size_t kShortest = 6;
  if (secret.size() < kShortest) return;
  std::string rest;
  std::size_t from = 0;
  for (std::size_t found = 0; (found = text.find(secret, from)) != std::string::npos;) {
    rest.append(text, from, found - from).append(kHidden);
    from = found + secret.size();
  }
  if (from > 0) text = rest.append(text, from);
}

}  // namespace muster::net
