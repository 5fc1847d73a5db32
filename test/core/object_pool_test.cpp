#include "../../detail/core/object_pool.hpp"
#include "support/checks.hpp"

#include <memory>

namespace runnel::test {

TEST_CASE("a pool lends a shared object again once its copies are gone, the oldest first") {
  detail::ObjectPool<std::shared_ptr<int>> pool;
  int made = 0;
  const auto borrow = [&] { return pool.find_or_add([&] { return std::make_shared<int>(made++); }); };
  std::shared_ptr<int> first = borrow();
  std::shared_ptr<int> second = borrow();
  CHECK(*second == 1);
  CHECK(pool.find() == nullptr);
  CHECK_FALSE(pool.take());
  second.reset();
  CHECK(*borrow() == 1);
  first.reset();
  CHECK(*borrow() == 0);
  CHECK(made == 2);
}

TEST_CASE("a pool gives up the entry that fits best, and of equals the one that was added last") {
  detail::ObjectPool<int> pool;
  for (const int size : {3, 9, 6, 7, 1}) pool.add(size);
  const auto at_least_five = [](int size) { return size >= 5 ? detail::Misfit(size - 5) : detail::Misfit(); };
  for (const int expected : {6, 7, 9}) CHECK(pool.take(at_least_five) == expected);
  CHECK_FALSE(pool.take(at_least_five));
  CHECK(pool.total_bytes([](int size) { return size; }) == 4);
  CHECK(pool.take() == 1);
  CHECK(pool.take() == 3);
}

}  // namespace runnel::test
