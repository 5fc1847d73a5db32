#include "event_file.hpp"
#include "support.hpp"

namespace runnel::test {

TEST_CASE("a scalar is in the event file at once") {
  const ScratchFolder folder;
  EventWriter events(folder / "logs/run");
  events.scalar("loss", 1, 0.5);
  events.scalar("größe", std::int64_t{1} << 40, -0.25);
  check_error([&] { events.scalar("\xff", 2, 0); }, Code::invalid_argument, {"UTF-8"});
  check_error([&] { events.scalar("", 2, 0); }, Code::invalid_argument, {"empty"});
  CHECK(scalars_in(events.file()) == std::vector<std::string>{"1 loss 0.5", "1099511627776 größe -0.25"});
}

TEST_CASE("each event writer has a file of its own, whose name sorts after the earlier ones") {
  const ScratchFolder folder;
  const EventWriter first(folder.path());
  const EventWriter second(folder.path());
  CHECK(first.file().filename().string().starts_with("events.out.tfevents."));
  CHECK(first.file().string() < second.file().string());
  CHECK(scalars_in(first.file()).empty());
  check_error([&] { const EventWriter third(first.file()); }, Code::already_exists, {"cannot make the folder"});
}

}  // namespace runnel::test
