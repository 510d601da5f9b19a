#include "outbox/relay.hpp"

#include <stdexcept>

namespace tidemark::outbox {

int run(const Config&, const Command&) { throw std::runtime_error("this build has no relay"); }

}  // namespace tidemark::outbox
