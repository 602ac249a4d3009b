#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/container/options.hpp>
#include <boost/container/vector.hpp>
#include <cstdint>
#include <functional>
#include <utility>

namespace muster {

// A sorted vector in two words, for the small maps of which each cached object has several.
template <class Key, class Value>
using CompactMap = boost::container::flat_map<
    Key, Value, std::less<>,
    boost::container::vector<
        std::pair<Key, Value>, void,
        boost::container::vector_options_t<boost::container::stored_size<std::uint32_t>>>>;

}  // namespace muster
