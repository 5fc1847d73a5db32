#pragma once

// Input pipelines. <runnel/runnel.hpp> does not include them.

#include <runnel/data/dataset.hpp>
#include <runnel/data/example.hpp>
#include <runnel/data/records.hpp>
