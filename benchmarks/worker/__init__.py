"""The worker, from Kafka to Kafka, beside its peers."""
