#include "tests/engine/model.h"

#include <algorithm>

namespace muster::engine::test {

Book plus(Book book, int queue, const Amounts& usage, int sign) {
  for (int pair = 0; pair < kPairs; ++pair) book[queue][pair] += sign * usage[pair];
  return book;
}

bool overlap(const Amounts& a, const Amounts& b) {
  return !std::ranges::equal(a, b, [](long x, long y) { return x == 0 || y == 0; });
}

std::vector<int> Model::childrenOf(int node) const {
  std::vector<int> children;
  for (int i = node + 1; i < std::ssize(nodes); ++i) {
    if (nodes[i].parent == node) children.push_back(i);
  }
  return children;
}

std::vector<int> Model::pathOf(int node) const {
  std::vector<int> path;
  for (; node >= 0; node = nodes[node].parent) path.push_back(node);
  return path;
}

int Model::heightOf(int node) const {
  int height = 0;
  for (const int child : childrenOf(node)) height = std::max(height, heightOf(child) + 1);
  return height;
}

Book Model::bookOf(std::initializer_list<Phase> phases) const {
  Book book(nodes.size());
  for (const ModelJob& job : jobs) {
    if (std::find(phases.begin(), phases.end(), job.phase) == phases.end()) continue;
    book = plus(std::move(book), job.queue, job.placement.usage);
  }
  return book;
}

long Model::quota(int node, int pair) const {
  long sum = nodes[node].nominal[pair];
  if (nodes[node].isQueue) return sum;
  for (const int child : childrenOf(node)) sum += quota(child, pair) - unlent(child, pair);
  return sum;
}

long Model::unlent(int node, int pair) const {
  const long limit = nodes[node].lendingLimit[pair];
  return limit == kNoLimit ? 0 : std::max(0L, quota(node, pair) - limit);
}

long Model::used(const Book& book, int node, int pair) const {
  if (nodes[node].isQueue) return book[node][pair];
  long sum = 0;
  for (const int child : childrenOf(node)) {
    sum += std::max(0L, used(book, child, pair) - unlent(child, pair));
  }
  return sum;
}

long Model::available(const Book& book, int node, int pair) const {
  const long q = quota(node, pair);
  const long u = used(book, node, pair);
  if (nodes[node].parent < 0) return q - u;
  const long l = unlent(node, pair);
  return std::max(0L, l - u) +
         std::min(available(book, nodes[node].parent, pair),
                  q - l - std::max(0L, u - l) + nodes[node].borrowingLimit[pair]);
}

long Model::capacity(int node, int pair) const {
  if (nodes[node].parent < 0) return quota(node, pair);
  return std::min(unlent(node, pair) + capacity(nodes[node].parent, pair),
                  quota(node, pair) + nodes[node].borrowingLimit[pair]);
}

bool Model::fits(const Book& book, int queue, const Amounts& usage) const {
  for (int pair = 0; pair < kPairs; ++pair) {
    if (usage[pair] > 0 && usage[pair] > available(book, queue, pair)) return false;
  }
  return true;
}

bool Model::exceeds(const Book& book, int node, const Amounts& pairs) const {
  for (int pair = 0; pair < kPairs; ++pair) {
    if (pairs[pair] > 0 && used(book, node, pair) > quota(node, pair)) return true;
  }
  return false;
}

ModelShare Model::share(const Book& book, int node) const {
  if (nodes[node].parent < 0) return {};
  double ratio = 0;
  for (const std::vector<int>& pairs : {std::vector{0, 2}, {1, 3}, {kLicence}}) {
    long borrowed = 0;
    long lendable = 0;
    for (const int pair : pairs)
      borrowed += std::max(0L, used(book, node, pair) - quota(node, pair));
    if (borrowed == 0) continue;
    for (const int pair : pairs) lendable += capacity(nodes[node].parent, pair);
    if (lendable == 0) continue;
    ratio = std::max(ratio, static_cast<double>(borrowed) * 1000 / static_cast<double>(lendable));
  }
  const double weight = Quantity::parse(nodes[node].weight)->approximate();
  if (ratio == 0) return {};
  return weight == 0 ? ModelShare{true, ratio} : ModelShare{false, ratio / weight};
}

}  // namespace muster::engine::test
