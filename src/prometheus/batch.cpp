#include "prometheus/batch.h"

namespace muster::prom {
namespace {

constexpr std::size_t kQueriesAtOnce = 8;

struct Batch {
  Client& client;
  std::vector<std::string> queries;
  std::function<void(Result<std::vector<Answer>>)> done;
  std::vector<Answer> answers;
  std::vector<net::Handle> calls;
  std::size_t answered = 0;

  void sendNext() {
    const std::size_t position = calls.size();
    if (position == queries.size()) return;
    calls.push_back(client.query(queries[position], [this, position](const Result<Answer>& answer) {
      if (!answer) return finish(answer.error());
      answers[position] = *answer;
      if (++answered == queries.size()) return finish(std::move(answers));
      sendNext();
    }));
  }

  // The callback may destroy this.
  void finish(Result<std::vector<Answer>> result) {
    calls.clear();
    std::exchange(done, nullptr)(std::move(result));
  }
};

}  // namespace

net::Handle queryAll(Client& client, std::vector<std::string> queries,
                     std::function<void(Result<std::vector<Answer>>)> done) {
  const auto batch = std::make_shared<Batch>(Batch{client, std::move(queries), std::move(done)});
  batch->answers.resize(batch->queries.size());
  for (std::size_t i = 0; i < kQueriesAtOnce; ++i) batch->sendNext();
  return net::Handle([batch] { batch->calls.clear(); });
}

}  // namespace muster::prom
