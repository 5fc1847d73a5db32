// The control for one_thread.sh: a program that does what Runnel must not.

#include <iostream>
#include <system_error>
#include <thread>

int main() {
  try {
    std::thread([] {}).join();
  } catch (const std::system_error& error) {
    std::cerr << "no thread: " << error.what() << '\n';
    return 1;
  }
}
