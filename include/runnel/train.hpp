#pragma once

// All that training takes, beside <runnel/runnel.hpp>.

#include <runnel/builder.hpp>
#include <runnel/data.hpp>
#include <runnel/train/checkpoint.hpp>
#include <runnel/train/events.hpp>
#include <runnel/train/optimizers.hpp>
#include <runnel/train/saved_model.hpp>
