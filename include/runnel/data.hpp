#pragma once

// Input pipelines. <runnel/runnel.hpp> does not include them.

#include <runnel/data/dataset.hpp>
