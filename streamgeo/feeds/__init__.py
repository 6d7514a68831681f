"""Firehoses and files into an input topic, as plain messages keyed by author."""
