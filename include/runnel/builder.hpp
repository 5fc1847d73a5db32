#pragma once

// Building graphs, and their gradients.

#include <runnel/builder/array.hpp>
#include <runnel/builder/backward.hpp>
#include <runnel/builder/gradients.hpp>
#include <runnel/builder/graph_builder.hpp>
#include <runnel/builder/layers.hpp>
#include <runnel/builder/math.hpp>
#include <runnel/builder/value.hpp>
