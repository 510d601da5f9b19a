#include "outbox/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace tidemark::outbox {

std::string render_metrics(std::span<const Figures> servers, const Figures* source) {
  using prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families;
  const auto add = [&](const char* name, MetricType type, const char* help, std::atomic<double> Figures::* figure) {
    prometheus::ClientMetric metric;  // the serializer reads the value that belongs to the type
    for (const Figures& server : servers) metric.counter.value += server.*figure;
    if (source != nullptr) metric.gauge.value = source->*figure;
    families.push_back({name, help, type, {metric}});
  };
#define TIDEMARK_FAMILY(name, type, help) add("tidemark_outbox_" #name, MetricType::type, help, &Figures::name);
  TIDEMARK_OUTBOX_METRICS(TIDEMARK_FAMILY)
#undef TIDEMARK_FAMILY
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace tidemark::outbox
