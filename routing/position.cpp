#include "routing/policy.hpp"
