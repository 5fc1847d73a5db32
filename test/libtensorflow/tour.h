#ifndef RUNNEL_TEST_LIBTENSORFLOW_TOUR_H
#define RUNNEL_TEST_LIBTENSORFLOW_TOUR_H

#include "support.h"

void tour_tensors(TF_Status* s);
void tour_nodes(TF_Status* s);
void tour_imports(TF_Status* s);
void tour_sessions(const char* fixtures, const char* scratch, TF_Status* s);
void tour_functions(TF_Status* s);
void tour_eager(const char* scratch, TF_Status* s);

#endif
