/* Goes through the C API, and prints what it sees. tour.txt is what it prints on TensorFlow's own library.
 *
 *     tour FIXTURES SCRATCH_FOLDER */
#include "tour.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  TF_Status* s = TF_NewStatus();
  printf("the version starts with %.2s\n", TF_Version());
  tour_tensors(s);
  tour_nodes(s);
  tour_imports(s);
  tour_sessions(argv[1], argv[2], s);
  tour_functions(s);
  tour_eager(argv[2], s);
  TF_DeleteStatus(s);
  return 0;
}
