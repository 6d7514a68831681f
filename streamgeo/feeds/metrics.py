"""Every metric of a feeder."""

from prometheus_client import CollectorRegistry, Counter, Gauge

from streamgeo.feeds.backoff import Trouble


class FeedMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.events = Counter(
            "streamgeo_feed_events_total",
            "Events read, by outcome. Sent means that Kafka has acknowledged it.",
            ["outcome"],
            registry=registry,
        )
        self.reconnects = Counter(
            "streamgeo_feed_reconnects_total",
            "Connections lost or refused, by cause.",
            ["cause"],
            registry=registry,
        )
        self.waiting = Gauge(
            "streamgeo_feed_waiting_messages",
            "Messages received and not yet handed to Kafka.",
            registry=registry,
        )
        self.last_message = Gauge(
            "streamgeo_feed_last_message_timestamp_seconds",
            "When messages were last read and acknowledged.",
            registry=registry,
        )
        for outcome in ("sent", "skipped", "rejected"):
            self.events.labels(outcome)
        for trouble in Trouble:
            self.reconnects.labels(trouble)
