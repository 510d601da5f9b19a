#include "protocol/sql/classifier.hpp"
