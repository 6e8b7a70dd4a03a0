"""Prometheus metrics. They are read from SQL, so one scrape covers every worker."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from topoglot_storage.counts import Gauge, read_gauges
from topoglot_storage.errors import Unavailable
from topoglot_tasks.backend import Backend


class ServiceCollector(Collector):
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = read_gauges(self.backend.database)
        except Unavailable:
            gauges = []
        up = Gauge("database_up", "Whether the job database answers.", (), {(): bool(gauges)})
        for gauge in (up, *gauges):
            family = GaugeMetricFamily(f"topoglot_{gauge.name}", gauge.help, labels=gauge.labels)
            for labels, value in gauge.values.items():
                family.add_metric(labels, value)
            yield family


def render_metrics(backend: Backend) -> bytes:
    """The metrics in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(ServiceCollector(backend))
    return generate_latest(registry)
