#pragma once

#include <boost/container/set.hpp>
#include <functional>

namespace muster {

// For a set with an element for each object: its nodes are a word smaller than those of std::set.
template <class T>
using CompactSet = boost::container::set<T, std::less<>>;

}  // namespace muster
