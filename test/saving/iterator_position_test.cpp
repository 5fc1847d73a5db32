#include "../../detail/data/pipeline_iterator.hpp"
#include "../../detail/files/model_files.hpp"
#include "support.hpp"
#include "support/datasets.hpp"

namespace runnel::test {

TEST_CASE("a checkpoint brings an iterator of the host to the next element") {
  const auto odd = [](Index i) { return i % 2 == 1; };
  const auto tens = [](Index i) { return data::range(10 * i, 11 * i); };
  const auto source = GENERATE_COPY(data::range(11), data::range(20).filter(odd), data::range(9).map(failing_at({4})),
                                    data::range(5).parallel_interleave(tens, 2));
  const auto batches = source.shuffle(5, 1).map_and_batch(std::negate(), 3, data::Remainder::drop).repeat(3).prefetch();
  const SmallSession session = trained_network(0);
  const ScratchFolder folder;
  const CheckpointFolder checkpoints(folder.path());
  ThreadPool pool(2);
  data::Iterator unbroken = batches.iterate(pool);
  for (int step = 0; step < 11; ++step) {
    checkpoints.save(session, step, {{"train", unbroken}});
    data::Iterator resumed = batches.iterate(pool);
    CHECK(checkpoints.restore_latest(session, {{"train", resumed}}) == step);
    CHECK(next_as_text(resumed) == next_as_text(unbroken));
  }
}

TEST_CASE("resuming calls no map on the elements that are done, even if their number is unknown") {
  int calls = 0;
  const auto counted = [&](Index i) {
    ++calls;
    return i;
  };
  const auto source = data::range(9).filter([](Index i) { return i > 0; }).shuffle(4, 1);
  const auto batches = source.parallel_map(counted).map(counted).batch(2).prefetch().repeat();
  const SmallSession session = trained_network(0);
  const ScratchFolder folder;
  data::Iterator iterator = batches.iterate();
  for (int step = 0; step < 9; ++step) iterator.next();
  save_checkpoint(session, folder / "saved", {{"train", iterator}});
  const std::string expected = next_as_text(iterator);
  restore_checkpoint(session, folder / "saved", {{"train", iterator}});
  calls = 0;
  CHECK(next_as_text(iterator) == expected);
  CHECK(calls == 4);
}

TEST_CASE("an iterator stays where it is if the checkpoint has no position for it, or the restore fails") {
  const SmallSession session = trained_network(0);
  const ScratchFolder folder;
  data::Iterator numbers = data::range(9).iterate();
  save_checkpoint(session, folder / "without");
  save_checkpoint(session, folder / "with", {{"numbers", numbers}});
  numbers.next();
  restore_checkpoint(session, folder / "without", {{"numbers", numbers}});
  restore_checkpoint(session, folder / "with", {{"other", numbers}});
  check_error([&] { restore_checkpoint(session, folder / "with", {{"numbers", numbers}, {"numbers", numbers}}); },
              Code::invalid_argument, {"two iterators", "\"numbers\""});
  CHECK(numbers.next() == 1);
}

TEST_CASE("another rank's position brings the seeds of a shuffle only if all ranks share them") {
  const bool is_shared = GENERATE(false, true);
  const auto iterator_on = [&](Index rank, std::uint64_t seed) {
    const auto stream = std::make_shared<detail::ShuffleStream>(seed, seed);
    stream->is_same_on_all_ranks = is_shared;
    const auto order = detail::shuffle_stage(detail::range_stage(0, 100, 1), 100, {.stream = stream});
    return detail::PipelineIterator(detail::batch_stage(order, 10, data::Remainder::keep), std::nullopt, {}, {},
                                    {"init", rank});
  };
  auto first = iterator_on(0, 1);
  auto second = iterator_on(1, 2);
  auto resumed = iterator_on(1, 2);
  first.next();
  second.next();
  resumed.move_to(first.position());
  CHECK(difference(resumed.next().value()[0], (is_shared ? first : second).next().value()[0]) == "");
}

TEST_CASE("a position that makes no sense is DataLoss") {
  const Tensor position = GENERATE(Tensor::scalar(1), Tensor(DType::uint64, {0, 3}),
                                   Tensor::of<std::uint64_t>({1, 3}, {~std::uint64_t{0}, 0, 0}));
  const ScratchFolder folder;
  detail::Files files;
  files.writable = detail::real_folders({folder.path()});
  const std::vector<std::string> keys{"_RUNNEL/iterators", "_RUNNEL/iterator_positions/0"};
  detail::save_tensors(&files, folder / "saved", keys, std::vector<std::string>(2),
                       std::vector{Tensor(DType::string, {1, 2}), position});
  check_error([&] { restore_checkpoint(SmallSession(Model(Graph())), folder / "saved"); }, Code::data_loss, {keys[1]});
}

}  // namespace runnel::test
