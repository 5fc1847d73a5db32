// What the recordings cannot show: very long input, and where Runnel refuses what TensorFlow does.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <string>

namespace runnel::test {
namespace {

Tensor run_on_text(const std::string& op, const std::string& text, const Attributes& attributes) {
  const Session session(
      Model(graph_of({placeholder("text", {}, DType::string), {"result", op, {"text"}, attributes}})));
  return session.run({{"text", Tensor::scalar(text)}}, {"result"})[0];
}

bool matches(const std::string& text, const std::string& pattern) {
  return run_on_text("StaticRegexFullMatch", text, {{"pattern", pattern}}).item<bool>();
}

std::string replaced(const std::string& text, const std::string& pattern, const std::string& rewrite = "#") {
  return run_on_text("StaticRegexReplace", text, {{"pattern", pattern}, {"rewrite", rewrite}}).item<std::string>();
}

TEST_CASE("Regular expressions neither recurse nor backtrack on long text") {
  const std::string text(300'000, 'a');
  CHECK(matches(text, "(a|b)*"));
  CHECK_FALSE(matches(text, "(a*)*b"));
  CHECK_FALSE(matches(text, "(a|aa)+b"));
  CHECK(replaced(text, "(a)a", "\\1") == std::string(150'000, 'a'));
}

TEST_CASE("A remembered move of a regular expression holds only where its assertions do") {
  CHECK(replaced("aa a\naa aa", "\\ba") == "#a #\n#a #a");
  CHECK(replaced("aa a\naa aa", "a\\b") == "a# #\na# a#");
  CHECK(replaced("aa a\naa aa", "(?m)^a|a$") == "#a #\n#a a#");
  CHECK(replaced("aa a\naa aa", "^a|a$") == "#a a\naa a#");
  CHECK(replaced("\u00e9\u00e8\u00e9\xff\u00e9", "\u00e9") == "#\u00e8#\xff#");
  CHECK(replaced("abab abab", "a|ab") == "#b#b #b#b");
  CHECK(replaced("<a><b> <a><b>", "<.*?>") == "## ##");
}

TEST_CASE("Regular expressions stay right and linear where their automaton gives up") {
  // This pattern has 2^16 states, and a text of random letters visits more than there is room for.
  std::string text;
  for (const float draw : elements<float>(random_floats({6000}))) text += draw > 0 ? 'a' : 'b';
  const std::string pattern = "[ab]*a[ab]{15}";
  const std::string tail(15, 'b');
  CHECK(matches(text + 'a' + tail, pattern));
  CHECK_FALSE(matches(text + 'b' + tail, pattern));
  CHECK(replaced('-' + text + 'a' + tail + "bb", pattern) == "-#bb");

  // Every start reads to the end of the run before it fails.
  const std::string run(200'000, 'a');
  CHECK(replaced(run + "-aab", "a*b") == run + "-#");
}

TEST_CASE("Regular expressions that are too large or not implemented are refused") {
  check_error([] { matches("a", std::string(10'000, '(')); }, Code::invalid_argument, {"nested"});
  check_error([] { matches("a", std::string(20'000, 'a')); }, Code::resource_exhausted, {"16384 bytes"});
  check_error([] { matches("a", "((a{1000}){1000}){1000}"); }, Code::invalid_argument, {"too large"});
  check_error([] { matches("a", "\\p{Greek}"); }, Code::unimplemented, {"Greek"});
  check_error([] { run_on_text("StaticRegexReplace", "a", {{"pattern", "a"}, {"rewrite", "\\n"}}); },
              Code::invalid_argument, {"rewrite", "backslash"});
}

TEST_CASE("A model may not print to a file") {
  const Session session(Model(graph_of({constant("text", Tensor::scalar<std::string>("a")),
                                        {"print", "PrintV2", {"text"}, {{"output_stream", "file://log.txt"}}}})));
  check_error([&] { session.run({}, {}, {"print"}); }, Code::permission_denied, {"log.txt"});
}

}  // namespace
}  // namespace runnel::test
