"""Talking to Kafka: connecting, creating topics, writing batches, following a topic."""
