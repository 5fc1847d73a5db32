#include "../../detail/core/made_once.hpp"
#include "support/checks.hpp"

#include <new>
#include <string>
#include <thread>
#include <vector>

namespace runnel::test {

TEST_CASE("a value whose making has thrown is made by the next to ask, and only once") {
  const detail::MadeOnce<std::string> value;
  CHECK_THROWS_AS(value.get([]() -> std::string { throw std::bad_alloc(); }), std::bad_alloc);

  int makings = 0;
  std::vector<std::string> seen(4);
  std::vector<std::jthread> threads;
  threads.reserve(seen.size());
  for (std::string& text : seen) {
    threads.emplace_back([&] { text = value.get([&] { return "making " + std::to_string(++makings); }); });
  }
  threads.clear();
  CHECK(seen == std::vector<std::string>(4, "making 1"));
  CHECK(makings == 1);
}

}  // namespace runnel::test
